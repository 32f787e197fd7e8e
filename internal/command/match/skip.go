package match

import (
	"slices"
	"strings"

	"example.com/mq/pkg/match"
)

// neededBytes returns bytes that every selected topic holds, so that a line without
// one of them needs no look.
func (s *Sieve) neededBytes() (needed []byte) {
	if !s.OnlySelected || s.Invert || len(s.Filters) != 1 {
		return nil
	}
	for _, level := range s.Filters[0].Levels() {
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
			rarest, fewest = string(candidates[i:i+1]), n
		}
	}
	return rarest
}
