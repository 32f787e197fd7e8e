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

type oddityFinder struct {
	Oddities
	found  [oddDepth + 1]int
	seed   maphash.Seed
	hashes []uint64 // scratch space, since a map of a million names would not fit
}

// Oddities finds siblings that differ only by letter case, empty levels, and
// topics at another depth than those like them.
func (n Names) Oddities() Oddities {
	f := oddityFinder{Oddities: Oddities{notes: map[string]string{}}, seed: maphash.MakeSeed(), hashes: make([]uint64, 0, n.Len())}
	f.checkLevels(n.entries, 0)
	for first, branch := range children(n.entries, 0) {
		if !match.Reserved(first) { // A broker's own topics are not the user's to mend.
			f.checkDepths(first, branch)
		}
	}
	return f.Oddities
}

func (f *oddityFinder) report(kind oddityKind, path, format string, args ...any) {
	f.Count++
	f.found[kind]++
	if f.found[kind] > maxOddities {
		return
	}
	note := fmt.Sprintf(format, args...)
	if earlier := f.notes[path]; earlier != "" {
		note = earlier + "; " + note
	}
	f.notes[path] = note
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

// checkLevels checks the level that starts at an offset, and then each level below it.
func (f *oddityFinder) checkLevels(entries []*entry, offset int) {
	if len(entries) > 1 {
		f.checkCase(entries, offset)
	}
	for path, branch := range children(entries, offset) {
		isTopic := branch[0].name == path
		if len(path) == offset {
			f.report(emptyLevel, path, "empty level: %s", emptyLevelCause(offset, isTopic))
		}
		if isTopic {
			branch = branch[1:]
		}
		if len(branch) > 0 && depthOf(path) < MaxDepth-1 {
			f.checkLevels(branch, len(path)+1)
		}
	}
}

func emptyLevelCause(offset int, isTopic bool) string {
	switch {
	case offset == 0:
		return "a leading slash"
	case isTopic:
		return "a trailing slash"
	}
	return "a double slash"
}

// checkCase finds siblings whose levels are the same in lower case.
func (f *oddityFinder) checkCase(entries []*entry, offset int) {
	hash := func(path string) uint64 { return maphash.String(f.seed, strings.ToLower(path[offset:])) }
	f.hashes = f.hashes[:0]
	for path := range children(entries, offset) {
		f.hashes = append(f.hashes, hash(path))
	}
	slices.Sort(f.hashes)
	repeated := f.hashes[:0]
	for h, n := range runs(f.hashes) {
		if n > 1 {
			repeated = append(repeated, h)
		}
	}
	if len(repeated) == 0 {
		return
	}
	previous := make([]string, len(repeated))
	for path := range children(entries, offset) {
		i, found := slices.BinarySearch(repeated, hash(path))
		if !found {
			continue
		}
		if previous[i] != "" { // Report the earlier one: capitals sort first, and are the likelier mistake.
			f.report(letterCase, previous[i], "differs from %.60q only by letter case", path[offset:])
		}
		previous[i] = path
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

// checkDepths takes the topics under one first level. It compares the depth of each with
// those that end in the same level, or with all of them if those have no usual depth.
func (f *oddityFinder) checkDepths(first string, branch []*entry) {
	if len(branch) < 3 {
		return
	}
	last := func(topic string) string { return topic[strings.LastIndexByte(topic, '/')+1:] }
	ending := func(topic string) uint64 { return maphash.String(f.seed, last(topic)) &^ levelsMask }
	byEnding := f.usualLevels(branch, ending, 2)
	overall := f.usualLevels(branch, func(string) uint64 { return 0 }, 9)[0]
	if len(byEnding) == 0 && overall == 0 {
		return
	}
	for _, e := range branch {
		if e.name == first {
			continue
		}
		levels := levelsOf(e.name)
		usual := byEnding[ending(e.name)]
		switch {
		case usual != 0 && levels != usual:
			f.report(oddDepth, e.name, "odd depth: %d levels, where most that end in %.60q have %d", levels, last(e.name), usual)
		case usual == 0 && overall != 0 && levels != overall:
			f.report(oddDepth, e.name, "odd depth: %d levels, where most under %.60q have %d", levels, first, overall)
		}
	}
}

// levelsMask is the part of a hash that holds a number of levels.
const levelsMask = 1<<17 - 1

func levelsOf(topic string) uint64 { return uint64(strings.Count(topic, "/") + 1) }

// usualLevels returns the usual number of levels for each group of topics that has exceptions
// to one. A number is usual if its topics outnumber the others by at least odds to one.
func (f *oddityFinder) usualLevels(branch []*entry, groupOf func(string) uint64, odds int) map[uint64]uint64 {
	f.hashes = f.hashes[:0]
	for _, e := range branch {
		f.hashes = append(f.hashes, groupOf(e.name)|levelsOf(e.name))
	}
	slices.Sort(f.hashes)
	usual := map[uint64]uint64{}
	for rest := f.hashes; len(rest) > 0; {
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
