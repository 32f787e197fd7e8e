package topictree

import (
	"fmt"
	"hash/maphash"
	"iter"
	"maps"
	"slices"
	"strings"

	"example.com/mq/pkg/match"
)

// maxOddities is how many of each kind are described. The rest are only counted.
const maxOddities = 1000

// Oddities are the rows that look like mistakes, and that a filter is apt to miss.
type Oddities struct {
	Count int
	notes map[string]string
}

// Note says what is odd about a row, if anything.
func (o Oddities) Note(path string) string { return o.notes[path] }

// Paths returns the rows that have a note, in order.
func (o Oddities) Paths() []string { return slices.SortedFunc(maps.Keys(o.notes), compare) }

// After returns the next row with a note, going round at the end.
func (o Oddities) After(path string) (next string, found bool) {
	paths := o.Paths()
	if len(paths) == 0 {
		return "", false
	}
	return paths[max(0, slices.IndexFunc(paths, func(p string) bool { return compare(p, path) > 0 }))], true
}

type oddityKind int

const (
	emptyLevel oddityKind = iota
	letterCase
	oddDepth
)

type survey struct {
	Oddities
	found  [oddDepth + 1]int
	seed   maphash.Seed
	hashes []uint64 // scratch space, since a map of a million names would not fit
}

// Oddities finds siblings that differ only by letter case, empty levels, and
// topics at another depth than their peers.
func (n Names) Oddities() Oddities {
	s := survey{Oddities: Oddities{notes: map[string]string{}}, seed: maphash.MakeSeed(), hashes: make([]uint64, 0, n.Len())}
	s.checkLevels(n.entries, 0)
	for first, branch := range children(n.entries, 0) {
		if !match.Reserved(first) { // a broker's own topics are not the user's to mend
			s.checkDepths(first, branch)
		}
	}
	return s.Oddities
}

func (s *survey) report(kind oddityKind, path, format string, args ...any) {
	s.Count++
	if s.found[kind]++; s.found[kind] > maxOddities {
		return
	}
	note := fmt.Sprintf(format, args...)
	if earlier := s.notes[path]; earlier != "" {
		note = earlier + "; " + note
	}
	s.notes[path] = note
}

// children splits entries by the level that starts at an offset, and yields the
// path of each part.
func children(entries []*entry, offset int) iter.Seq2[string, []*entry] {
	return func(yield func(string, []*entry) bool) {
		for rest := entries; len(rest) > 0; {
			level, _, _ := strings.Cut(rest[0].name[offset:], "/")
			n := 1
			for n < len(rest) && within(rest[n].name[offset:], level) {
				n++
			}
			if !yield(rest[0].name[:offset+len(level)], rest[:n]) {
				return
			}
			rest = rest[n:]
		}
	}
}

func (s *survey) checkLevels(entries []*entry, offset int) {
	if len(entries) > 1 {
		s.checkCase(entries, offset)
	}
	for path, branch := range children(entries, offset) {
		isTopic := branch[0].name == path
		switch {
		case len(path) > offset:
		case offset == 0:
			s.report(emptyLevel, path, "empty level: a leading slash")
		case isTopic:
			s.report(emptyLevel, path, "empty level: a trailing slash")
		default:
			s.report(emptyLevel, path, "empty level: a double slash")
		}
		if isTopic {
			branch = branch[1:]
		}
		if len(branch) > 0 && depthOf(path) < MaxDepth-1 {
			s.checkLevels(branch, len(path)+1)
		}
	}
}

func (s *survey) checkCase(entries []*entry, offset int) {
	hash := func(path string) uint64 { return maphash.String(s.seed, strings.ToLower(path[offset:])) }
	s.hashes = s.hashes[:0]
	for path := range children(entries, offset) {
		s.hashes = append(s.hashes, hash(path))
	}
	slices.Sort(s.hashes)
	repeated := s.hashes[:0]
	for h, n := range runs(s.hashes) {
		if n > 1 {
			repeated = append(repeated, h)
		}
	}
	if len(repeated) == 0 {
		return
	}
	firsts := make([]string, len(repeated))
	for path := range children(entries, offset) {
		switch i, found := slices.BinarySearch(repeated, hash(path)); {
		case !found:
		case firsts[i] == "":
			firsts[i] = path
		default: // capitals sort first, and are the likelier mistake
			s.report(letterCase, firsts[i], "differs from %.60q only by letter case", path[offset:])
			firsts[i] = path
		}
	}
}

// runs yields each value of a sorted slice, and how often it is there.
func runs(sorted []uint64) iter.Seq2[uint64, int] {
	return func(yield func(uint64, int) bool) {
		for start, end := 0, 0; start < len(sorted); start = end {
			for end < len(sorted) && sorted[end] == sorted[start] {
				end++
			}
			if !yield(sorted[start], end-start) {
				return
			}
		}
	}
}

// checkDepths takes the topics of one first level. The peers of each are those
// that end in the same level, and failing that all of them.
func (s *survey) checkDepths(first string, branch []*entry) {
	if len(branch) < 3 {
		return
	}
	last := func(topic string) string { return topic[strings.LastIndexByte(topic, '/')+1:] }
	ending := func(topic string) uint64 { return maphash.String(s.seed, last(topic)) &^ levelsMask }
	byEnding, overall := s.usualLevels(branch, ending, 2), s.usualLevels(branch, func(string) uint64 { return 0 }, 9)[0]
	if len(byEnding) == 0 && overall == 0 {
		return
	}
	for _, e := range branch {
		switch levels, usual := levelsOf(e.name), byEnding[ending(e.name)]; {
		case e.name == first:
		case usual != 0 && levels != usual:
			s.report(oddDepth, e.name, "odd depth: %d levels, where most that end in %.60q have %d", levels, last(e.name), usual)
		case usual == 0 && overall != 0 && levels != overall:
			s.report(oddDepth, e.name, "odd depth: %d levels, where most under %.60q have %d", levels, first, overall)
		}
	}
}

// levelsMask is the part of a hash that holds a number of levels.
const levelsMask = 1<<17 - 1

func levelsOf(topic string) uint64 { return uint64(strings.Count(topic, "/") + 1) }

// usualLevels returns a number of levels for each group of topics in which some
// have another, but are outnumbered by the odds or more.
func (s *survey) usualLevels(branch []*entry, groupOf func(string) uint64, odds int) map[uint64]uint64 {
	s.hashes = s.hashes[:0]
	for _, e := range branch {
		s.hashes = append(s.hashes, groupOf(e.name)|levelsOf(e.name))
	}
	slices.Sort(s.hashes)
	usual := map[uint64]uint64{}
	for rest := s.hashes; len(rest) > 0; {
		group, size := rest[0]&^levelsMask, 1
		for size < len(rest) && rest[size]&^levelsMask == group {
			size++
		}
		for h, n := range runs(rest[:size]) {
			if n < size && n >= odds*(size-n) {
				usual[group] = h & levelsMask
			}
		}
		rest = rest[size:]
	}
	return usual
}
