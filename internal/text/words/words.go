// Package words helps to name the choices in help and in errors.
package words

import (
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
)

// Nearest returns the candidate that takes the fewest edits to reach from word. Candidates must not be empty.
func Nearest(word string, candidates []string) string {
	word = strings.ToLower(word[:min(len(word), 100)])
	distance := func(candidate string) int { return levenshtein.ComputeDistance(word, strings.ToLower(candidate)) }
	return slices.MinFunc(candidates, func(a, b string) int { return distance(a) - distance(b) })
}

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
