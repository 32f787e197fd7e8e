package protobuf

import (
	"iter"
	"slices"
)

// An occurrence is one field in a payload: a key for the field, above the offset of its tag.
// The values of a field can be anywhere in a message. Sorting brings them together in their
// order, at a cost of only eight bytes each.
type occurrence uint64

func occurrenceOf(key, offset int) occurrence { return occurrence(key)<<32 | occurrence(offset) }

func (o occurrence) key() int { return int(o >> 32) }

func (o occurrence) offset() int { return int(uint32(o)) }

// withKey returns those of some sorted occurrences that have a key.
func withKey(sorted []occurrence, key int) []occurrence {
	start, _ := slices.BinarySearch(sorted, occurrenceOf(key, 0))
	end, _ := slices.BinarySearch(sorted, occurrenceOf(key+1, 0))
	return sorted[start:end]
}

// byKey yields the occurrences of each key in turn.
func byKey(sorted []occurrence) iter.Seq2[int, []occurrence] {
	return func(yield func(int, []occurrence) bool) {
		for rest := sorted; len(rest) > 0; {
			run := withKey(rest, rest[0].key())
			if !yield(run[0].key(), run) {
				return
			}
			rest = rest[len(run):]
		}
	}
}
