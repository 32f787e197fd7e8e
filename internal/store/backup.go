package store

import (
	"io"
	"maps"
	"slices"
)

// A Backup reads as a copy of what had been committed when it began, whatever is committed later.
//
// It is read on another goroutine than its back end's, and holds that one up at no pace of reading.
// Read fails before the end if the storage is damaged, if the back end has been closed, or if it
// has had to give the backup up. Close may be called more than once, and during a Read.
type Backup interface {
	io.ReadCloser
}

// Fork returns the changes so far, and leaves them in b too. So the state of this moment can
// be committed first, and b after it as one whose commit had failed would be.
func (b *Batch) Fork() Batch {
	fork := *b
	fork.changes = maps.Clone(b.changes)
	fork.queues = make(map[Number]*QueueChanges, len(b.queues))
	for queue, changes := range b.queues {
		q := *changes
		q.added, q.changed = slices.Clone(q.added), maps.Clone(q.changed)
		fork.queues[queue] = &q
	}
	for n, c := range b.changes {
		c.IsNew = false
		b.changes[n] = c
	}
	b.uncertain = b.last
	return fork
}
