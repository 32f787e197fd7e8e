package backlog

import (
	"container/heap"
	"iter"
	"slices"
	"strings"
	"time"

	"github.com/gammazero/deque"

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
}

// A Partition is the waiting deliveries of one key. It leaves its backlog when it
// becomes empty, and is never used again.
type Partition struct {
	key        string
	deliveries deque.Deque[message.Delivery]
	expiry     time.Duration // of the first delivery
	heapIndex  int

	// Scheduled is for whoever takes from the backlog, to mark the partitions that it knows of.
	Scheduled bool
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

// PartitionCount returns the number of keys that have something waiting.
func (k *Keyed) PartitionCount() int { return len(k.partitions) }

// Partitions ranges over them, in no order. The backlog must not change meanwhile.
func (k *Keyed) Partitions() iter.Seq[*Partition] { return slices.Values(k.partitions) }

// PushBack adds d as the last delivery of its key.
func (k *Keyed) PushBack(d message.Delivery) {
	p := k.partitionFor(d)
	p.deliveries.PushBack(d)
	k.count(p, d)
}

// PushFront adds d as the first delivery of its key.
func (k *Keyed) PushFront(d message.Delivery) {
	p := k.partitionFor(d)
	p.deliveries.PushFront(d)
	k.count(p, d)
}

func (k *Keyed) partitionFor(d message.Delivery) *Partition {
	key := k.keyOf(d.Message)
	p := k.byKey[key]
	if p == nil {
		p = &Partition{key: strings.Clone(key), expiry: never} // a copy, or the key would keep the message in memory
		k.byKey[p.key] = p
		heap.Push(&k.partitions, p)
	}
	return p
}

func (k *Keyed) count(p *Partition, added message.Delivery) {
	k.length++
	k.bytes += added.Cost()
	k.updateExpiry(p)
}

// PopFrom removes the first delivery of a partition.
func (k *Keyed) PopFrom(p *Partition) message.Delivery {
	d := p.deliveries.PopFront()
	k.length--
	k.bytes -= d.Cost()
	if p.Len() > 0 {
		k.updateExpiry(p)
		return d
	}
	delete(k.byKey, p.key)
	heap.Remove(&k.partitions, p.heapIndex)
	return d
}

// Pop removes the first delivery of some key.
func (k *Keyed) Pop() message.Delivery { return k.PopFrom(k.partitions[0]) }

// PopExpired removes the first delivery of some key whose first delivery has expired.
func (k *Keyed) PopExpired(now time.Duration) (d message.Delivery, found bool) {
	if k.length == 0 || !k.partitions[0].Front().Expired(now) {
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
type expiryHeap []*Partition

func (h expiryHeap) Len() int           { return len(h) }
func (h expiryHeap) Less(i, j int) bool { return h[i].expiry < h[j].expiry }

func (h expiryHeap) Swap(i, j int) {
	h[i], h[j] = h[j], h[i]
	h[i].heapIndex, h[j].heapIndex = i, j
}

func (h *expiryHeap) Push(x any) {
	p := x.(*Partition)
	p.heapIndex = len(*h)
	*h = append(*h, p)
}

func (h *expiryHeap) Pop() any {
	last := len(*h) - 1
	p := (*h)[last]
	*h = slices.Delete(*h, last, last+1)
	return p
}
