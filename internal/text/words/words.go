// Package words helps to name the choices in help and in errors.
package words

import (
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
)

// Nearest returns the candidate that takes the fewest edits to reach from word. Candidates must not be empty.
func Nearest(word string, candidates []string) string {
	word = compared(word)
	distances := make([]int, len(candidates))
	for i, candidate := range candidates {
		distances[i] = levenshtein.ComputeDistance(word, compared(candidate))
	}
	return candidates[slices.Index(distances, slices.Min(distances))]
}

// compared is the part of a text that Nearest looks at, since the time grows with both lengths.
func compared(text string) string { return strings.ToLower(text[:min(len(text), 100)]) }

// Of returns the values of a string type as plain strings.
func Of[T ~string](values []T) []string {
	words := make([]string, len(values))
	for i, value := range values {
		words[i] = string(value)
	}
	return words
}

// Or lists two or more choices as "a, b or c".
func Or[T ~string](choices []T) string {
	last := len(choices) - 1
	return strings.Join(Of(choices[:last]), ", ") + " or " + string(choices[last])
}
