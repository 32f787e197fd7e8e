package backlog

import (
	"container/heap"
	"strings"
	"time"

	"example.com/mq/internal/broker/message"
)

// Keyed is a [Backlog] that keeps order only among the messages that have the same key,
// so that one key's wait holds up no other.
type Keyed struct {
	keyOf func(*message.Message) string
	byKey map[string]*Partition
	// partitions is a heap, with the partition whose first message expires soonest on top.
	partitions    expiryHeap
	length, bytes int

	// The partitions are also in a list, in the order in which they began.
	oldest, newest *Partition
	// A sweep goes from sweepAt to sweepEnd. Both are nil when none is under way.
	sweepAt, sweepEnd *Partition
	// lastTurn counts up for what goes behind the others in a [Line], and firstTurn down.
	firstTurn, lastTurn int64
}

// A Partition is the waiting deliveries of one key. It leaves its backlog when it
// becomes empty, and is never used again.
type Partition struct {
	key        string
	deliveries chain[message.Delivery]
	expiry     time.Duration // of the first delivery
	heapIndex  int

	older, newer *Partition
	line         *Line
	lineIndex    int
	turn         int64 // the lowest is first in a line
}

// Len returns the number of deliveries.
func (p *Partition) Len() int { return p.deliveries.Len() }

// Front returns the first delivery, and leaves it there.
func (p *Partition) Front() message.Delivery { return p.deliveries.Front() }

// NewKeyed returns an empty backlog.
func NewKeyed(keyOf func(*message.Message) string) *Keyed {
	return &Keyed{keyOf: keyOf, byKey: map[string]*Partition{}}
}

// Len returns the number of deliveries, of all keys.
func (k *Keyed) Len() int { return k.length }

// Bytes returns the sum of their costs.
func (k *Keyed) Bytes() int { return k.bytes }

// Partition returns nil for a key that has nothing waiting.
func (k *Keyed) Partition(key string) *Partition { return k.byKey[key] }

// StartSweep has Sweep go through the partitions that there are now, oldest first.
func (k *Keyed) StartSweep() { k.sweepAt, k.sweepEnd = k.oldest, k.newest }

// IsSweeping reports whether Sweep has another partition.
func (k *Keyed) IsSweeping() bool { return k.sweepAt != nil }

// Sweep returns the next partition. The backlog may change between two calls.
func (k *Keyed) Sweep() *Partition {
	p := k.sweepAt
	k.sweepAt = p.newer
	if p == k.sweepEnd {
		k.sweepAt, k.sweepEnd = nil, nil
	}
	return p
}

// PushBack adds d as the last delivery of its key.
func (k *Keyed) PushBack(d message.Delivery) {
	p := k.partitionFor(d)
	p.deliveries.PushBack(d)
	k.count(p, d)
}

// PushFront adds d as the first delivery of its key, and gives that key the first turn.
func (k *Keyed) PushFront(d message.Delivery) {
	p := k.partitionFor(d)
	p.deliveries.PushFront(d)
	k.firstTurn--
	p.setTurn(k.firstTurn)
	k.count(p, d)
}

func (k *Keyed) partitionFor(d message.Delivery) *Partition {
	key := k.keyOf(d.Message)
	p := k.byKey[key]
	if p == nil {
		p = &Partition{key: strings.Clone(key), expiry: never} // a copy, or the key would keep the message in memory
		k.byKey[p.key] = p
		heap.Push(&k.partitions, p)
		k.link(p)
		k.giveLastTurn(p)
	}
	return p
}

func (k *Keyed) giveLastTurn(p *Partition) {
	k.lastTurn++
	p.setTurn(k.lastTurn)
}

func (k *Keyed) link(p *Partition) {
	p.older = k.newest
	if k.newest != nil {
		k.newest.newer = p
	} else {
		k.oldest = p
	}
	k.newest = p
}

func (k *Keyed) unlink(p *Partition) {
	if p == k.sweepAt {
		k.Sweep()
	}
	if p == k.sweepEnd {
		k.sweepEnd = p.older
	}
	if p.older != nil {
		p.older.newer = p.newer
	} else {
		k.oldest = p.newer
	}
	if p.newer != nil {
		p.newer.older = p.older
	} else {
		k.newest = p.older
	}
}

func (k *Keyed) count(p *Partition, added message.Delivery) {
	k.length++
	k.bytes += added.Cost()
	k.updateExpiry(p)
}

// PopFrom removes the first delivery of a partition, which then has the last turn.
func (k *Keyed) PopFrom(p *Partition) message.Delivery {
	d := p.deliveries.PopFront()
	k.length--
	k.bytes -= d.Cost()
	if p.Len() > 0 {
		k.updateExpiry(p)
		k.giveLastTurn(p)
		return d
	}
	delete(k.byKey, p.key)
	heap.Remove(&k.partitions, p.heapIndex)
	k.unlink(p)
	p.leaveLine()
	return d
}

// Pop removes the first delivery of some key.
func (k *Keyed) Pop() message.Delivery { return k.PopFrom(k.partitions.top()) }

// PopExpired removes the first delivery of some key whose first delivery has expired.
func (k *Keyed) PopExpired(now time.Duration) (d message.Delivery, found bool) {
	if k.length == 0 || !k.partitions.top().Front().Expired(now) {
		return message.Delivery{}, false
	}
	return k.Pop(), true
}

// never is the expiry of a message that has none.
const never time.Duration = 1<<63 - 1

// updateExpiry keeps the heap in order when a partition's first delivery may have changed.
func (k *Keyed) updateExpiry(p *Partition) {
	expiry := never
	if first := p.Front(); first.HasExpiry {
		expiry = first.ExpiresAt()
	}
	if expiry != p.expiry {
		p.expiry = expiry
		heap.Fix(&k.partitions, p.heapIndex)
	}
}

// expiryHeap implements [heap.Interface].
type expiryHeap struct{ paged[*Partition] }

func (h *expiryHeap) top() *Partition { return *h.at(0) }

func (h *expiryHeap) Less(i, j int) bool { return (*h.at(i)).expiry < (*h.at(j)).expiry }

func (h *expiryHeap) Swap(i, j int) {
	x, y := h.at(i), h.at(j)
	*x, *y = *y, *x
	(*x).heapIndex, (*y).heapIndex = i, j
}

func (h *expiryHeap) Push(x any) {
	p := x.(*Partition)
	p.heapIndex = h.Len()
	h.push(p)
}

func (h *expiryHeap) Pop() any { return h.pop() }
