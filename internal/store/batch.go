package store

import (
	"iter"
	"maps"
	"slices"
)

// A Batch is the changes for one commit. Only the last change to each record
// counts, so a message that is acknowledged before the commit never reaches the disk.
type Batch struct {
	last    Number
	changes map[Number]Change
	queues  map[Number]*QueueChanges
	// uncertain is the highest number of a commit that failed, and so may or may not be stored.
	uncertain Number
}

// A Change writes or deletes one record. Deleting one that is not stored does nothing.
type Change struct {
	Kind   Kind
	Record Record // nil to delete
	IsNew  bool   // the record is certainly not stored yet, which saves looking for it
}

// NewBatch returns the first batch for a store that has used numbers up to last.
func NewBatch(last Number) Batch {
	return Batch{last: last, changes: map[Number]Change{}, queues: map[Number]*QueueChanges{}}
}

// Add returns the number of a new record.
func (b *Batch) Add(r Record) Number {
	b.last++
	b.changes[b.last] = Change{Kind: r.Kind(), Record: r, IsNew: true}
	return b.last
}

// Replace changes a record.
func (b *Batch) Replace(n Number, r Record) {
	b.changes[n] = Change{Kind: r.Kind(), Record: r, IsNew: b.changes[n].IsNew}
}

// Delete removes a record.
func (b *Batch) Delete(kind Kind, n Number) {
	if b.changes[n].IsNew {
		delete(b.changes, n)
	} else {
		b.changes[n] = Change{Kind: kind}
	}
}

// Take returns the changes so far, and leaves b ready for more.
func (b *Batch) Take() Batch {
	taken := *b
	*b = NewBatch(b.last)
	return taken
}

// PutBack undoes Take after a commit has failed. That commit may have been stored
// all the same, so none of its records counts as new any more.
func (b *Batch) PutBack(failed Batch) {
	for n, c := range failed.changes {
		if _, changedSince := b.changes[n]; !changedSince {
			c.IsNew = false
			b.changes[n] = c
		}
	}
	b.putBackQueues(failed)
}

// IsEmpty reports whether there is nothing to commit.
func (b *Batch) IsEmpty() bool { return len(b.changes) == 0 && len(b.queues) == 0 }

// Last returns the highest number in use. A back end stores it with the changes.
func (b *Batch) Last() Number { return b.last }

// Changes returns the changes to records, in the order of their numbers.
func (b *Batch) Changes() iter.Seq2[Number, Change] { return InOrder(b.changes) }

// InOrder ranges over a map in the order of its numbers, which is the order in which
// the records were added.
func InOrder[V any](records map[Number]V) iter.Seq2[Number, V] {
	return func(yield func(Number, V) bool) {
		if len(records) == 0 {
			return
		}
		numbers := slices.AppendSeq(make([]Number, 0, len(records)), maps.Keys(records))
		slices.Sort(numbers)
		for _, n := range numbers {
			if !yield(n, records[n]) {
				return
			}
		}
	}
}
