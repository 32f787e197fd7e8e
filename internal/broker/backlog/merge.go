package backlog

import (
	"cmp"
	"container/heap"
	"iter"
	"time"

	"example.com/mq/internal/broker/message"
)

// mergedAtFirst is how many partitions [Keyed.All] compares for its first delivery. To compare
// them all could take too long.
const mergedAtFirst = 1024

// All ranges over the deliveries in the order of their arrival. With very many keys that holds
// only within each key, since one more partition comes into sight with each delivery.
func (k *Keyed) All() iter.Seq[message.Delivery] {
	return func(yield func(message.Delivery) bool) {
		fronts := make(frontHeap, 0, min(len(k.byKey), mergedAtFirst))
		unseen, seen := k.oldest, 0
		for given := range k.length {
			for ; unseen != nil && seen < mergedAtFirst+given; unseen = unseen.newer {
				fronts = append(fronts, front{startOf(unseen.deliveries.first), unseen.Front().Arrived, seen})
				heap.Fix(&fronts, len(fronts)-1) // heap.Push would allocate
				seen++
			}
			if !yield(fronts.pop()) {
				return
			}
		}
	}
}

// A front is the next delivery of one partition.
type front struct {
	cursor[message.Delivery]
	arrived   time.Duration
	partition int // counts them in the order in which they began
}

// frontHeap implements [heap.Interface], with the earliest on top.
type frontHeap []front

// pop returns the earliest delivery, and moves on in its partition.
func (h *frontHeap) pop() message.Delivery {
	top := &(*h)[0]
	d := top.value()
	top.cursor = top.next()
	if top.page == nil {
		heap.Pop(h)
	} else {
		top.arrived = top.value().Arrived
		heap.Fix(h, 0)
	}
	return d
}

func (h frontHeap) Len() int { return len(h) }

func (h frontHeap) Less(i, j int) bool {
	return cmp.Or(cmp.Compare(h[i].arrived, h[j].arrived), h[i].partition-h[j].partition) < 0
}

func (h frontHeap) Swap(i, j int) { h[i], h[j] = h[j], h[i] }

func (h *frontHeap) Push(x any) { *h = append(*h, x.(front)) }

// Pop returns nothing, since nobody wants a front that has run out.
func (h *frontHeap) Pop() any {
	*h = (*h)[:len(*h)-1]
	return nil
}
