package store

import (
	"cmp"
	"iter"
	"slices"
)

// QueueChanges are one batch's changes to one queue. A back end applies them in this order:
// Changed, Drops, and then Added.
type QueueChanges struct {
	added   []Delivery // one without a message has been removed again
	changed map[Number]DeliveryChange
	// droppedThrough was the batch's last number when the queue was dropped, or is zero.
	droppedThrough Number
}

// A DeliveryChange gives a delivery a new state, or removes it. One to a delivery that is not
// stored does nothing.
type DeliveryChange struct {
	State
	Removed bool
}

// Added ranges over the new deliveries, in order. One whose number is not above the stored
// [Batch.Last] must be skipped: a commit that reported a failure has stored it all the same.
func (q *QueueChanges) Added() iter.Seq[*Delivery] { return q.AddedAfter(0) }

// AddedAfter is Added, for the numbers above n. It may be called on nil.
func (q *QueueChanges) AddedAfter(n Number) iter.Seq[*Delivery] {
	return func(yield func(*Delivery) bool) {
		if q == nil {
			return
		}
		first, _ := q.search(n + 1)
		for i := first; i < len(q.added); i++ {
			if q.added[i].Message != nil && !yield(&q.added[i]) {
				return
			}
		}
	}
}

// Changed ranges over the changes to deliveries of earlier batches, in order.
func (q *QueueChanges) Changed() iter.Seq2[Number, DeliveryChange] { return InOrder(q.changed) }

// ChangedCount returns how many changes Changed has.
func (q *QueueChanges) ChangedCount() int { return len(q.changed) }

// HasChanged reports whether Changed has a number. It may be called on nil.
func (q *QueueChanges) HasChanged(n Number) bool {
	if q == nil {
		return false
	}
	_, found := q.changed[n]
	return found
}

// Drops reports whether all the stored deliveries that wait are removed. Those that are taken stay,
// and can still change. It needs the stored [Batch.Last], since a commit that reported a failure may
// have made the drop all the same, and stored later deliveries.
func (q *QueueChanges) Drops(storedLast Number) bool {
	return q.droppedThrough != 0 && storedLast <= q.droppedThrough
}

// DroppedThrough returns the number up to which nothing waits any more, or zero. It may be called on nil.
func (q *QueueChanges) DroppedThrough() Number {
	if q == nil {
		return 0
	}
	return q.droppedThrough
}

// drop is for the deliveries up to a number, which is at or after all that have been added.
func (q *QueueChanges) drop(through Number) {
	q.droppedThrough = through
	q.added = slices.DeleteFunc(q.added, func(d Delivery) bool { return !d.Taken })
}

func (q *QueueChanges) search(n Number) (at int, found bool) {
	return slices.BinarySearchFunc(q.added, n, func(d Delivery, n Number) int { return cmp.Compare(d.Number, n) })
}

// Queues ranges over the queues that have changes, in the order of their numbers.
func (b *Batch) Queues() iter.Seq2[Number, *QueueChanges] { return InOrder(b.queues) }

// QueueCount returns how many queues have changes.
func (b *Batch) QueueCount() int { return len(b.queues) }

// Queue returns nil for a queue that has no changes.
func (b *Batch) Queue(queue Number) *QueueChanges { return b.queues[queue] }

func (b *Batch) changesOf(queue Number) *QueueChanges {
	q := b.queues[queue]
	if q == nil {
		q = &QueueChanges{}
		b.queues[queue] = q
	}
	return q
}

// AddDelivery puts a delivery at the end of a queue, and returns its number.
func (b *Batch) AddDelivery(queue Number, m *Message, s State) Number {
	b.last++
	q := b.changesOf(queue)
	q.added = append(q.added, Delivery{b.last, m, s})
	return b.last
}

// SetState changes a delivery. The state must be one that is taken.
func (b *Batch) SetState(queue, n Number, s State) { b.change(queue, n, DeliveryChange{State: s}) }

// RemoveDelivery removes a delivery, whether it waits or is taken.
func (b *Batch) RemoveDelivery(queue, n Number) { b.change(queue, n, DeliveryChange{Removed: true}) }

// DropQueue removes all the deliveries that wait in a queue, and none that is added later.
func (b *Batch) DropQueue(queue Number) { b.changesOf(queue).drop(b.last) }

func (b *Batch) change(queue, n Number, c DeliveryChange) {
	q := b.changesOf(queue)
	at, isAdded := q.search(n)
	if isAdded {
		q.added[at].State = c.State
		if c.Removed {
			q.added[at].Message = nil
		}
	}
	if (!isAdded || n <= b.uncertain) && !q.changed[n].Removed {
		if q.changed == nil {
			q.changed = map[Number]DeliveryChange{}
		}
		q.changed[n] = c
	}
}

// putBackQueues repeats the changes made since a failed batch was taken, on top of that one's.
func (b *Batch) putBackQueues(failed Batch) {
	since := b.queues
	b.queues, b.uncertain = failed.queues, failed.last
	for queue, later := range since {
		q := b.changesOf(queue)
		for n, c := range later.changed {
			b.change(queue, n, c)
		}
		if later.droppedThrough != 0 {
			q.drop(later.droppedThrough)
		}
		q.added = append(q.added, later.added...)
	}
}
