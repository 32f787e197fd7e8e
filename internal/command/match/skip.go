package match

import (
	"slices"
	"strings"

	"example.com/mq/pkg/match"
)

// Most lines of a long list match nothing. A search for one rare byte of the filter
// passes over them much faster than matching each would.

// neededBytes returns bytes that every selected topic holds, or nil if no line may be skipped.
func (s *selector) neededBytes() (needed []byte) {
	if !s.maySkip || s.invert || len(s.filters) != 1 {
		return nil
	}
	for _, level := range s.filters[0].Levels() {
		if level != match.SingleLevel && level != match.MultiLevel {
			needed = append(needed, level...)
		}
	}
	slices.Sort(needed)
	return slices.Compact(needed)
}

// rareByte returns the candidate that is rarest at the start of some lines. It returns
// "" if each is in a third of them, since a search then costs more than it saves.
func rareByte(candidates []byte, lines string) (rarest string) {
	sample := lines[:min(len(lines), 4<<10)]
	fewest := strings.Count(sample, "\n") / 3
	for i := range candidates {
		if n := strings.Count(sample, string(candidates[i:i+1])); n < fewest {
			rarest = string(candidates[i : i+1])
			fewest = n
		}
	}
	return rarest
}
