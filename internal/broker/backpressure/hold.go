package backpressure

import (
	"container/heap"
	"time"

	"github.com/gammazero/deque"

	"example.com/mq/internal/mqtt/wire"
)

// A hold is what one publisher waits for. Only its first step is known to a queue.
type hold struct {
	publisher *Publisher
	policy    *Policy
	steps     deque.Deque[step]
	bytes     int           // the sum of their sizes
	pubacks   int           // among them
	advanced  time.Duration // when it began, or last got past a step
	heapIndex int           // in the holds of the first step's episode
}

// A step is a wait for a queue to drain so far, or else an acknowledgement to send.
type step struct {
	episode    *episode // nil for an acknowledgement
	generation int
	due        int64 // in episode.drained
	size       int
	isQoS0     bool
	ack        wire.Ack
}

// ackSize is what a withheld acknowledgement counts as. A client can be owed any number of
// them without filling a queue, so they need a bound too.
const ackSize = 128

func (s *step) mustWait() bool {
	e := s.episode
	return e != nil && s.generation == e.generation && e.drained < s.due && (!s.isQoS0 || !e.queue.lags())
}

func (h *hold) isEmpty() bool { return h.steps.Len() == 0 }

func (h *hold) due() int64 { return h.steps.Front().due }

// add appends a step. The first must be one that has to wait.
func (h *hold) add(s step) {
	h.steps.PushBack(s)
	h.bytes += s.size
	if s.ack.Type == wire.TypePuback {
		h.pubacks++
	}
	if h.steps.Len() == 1 {
		h.policy.held++
		h.advanced = h.policy.Clock.Now()
		heap.Push(&s.episode.holds, h)
	}
}

func (h *hold) pop() step {
	s := h.steps.PopFront()
	h.bytes -= s.size
	if s.ack.Type == wire.TypePuback {
		h.pubacks--
	}
	return s
}

// advance takes every step up to the next that must wait. The hold must have left its queue's heap.
func (h *hold) advance() {
	for h.steps.Len() > 0 {
		first := h.steps.Front()
		if first.mustWait() {
			heap.Push(&first.episode.holds, h)
			break
		}
		h.pop()
		h.advanced = h.policy.Clock.Now()
		if first.ack.Type != 0 {
			h.publisher.Conn.SendAck(first.ack)
		}
	}
	if h.steps.Len() == 0 {
		h.policy.held--
	}
	h.publisher.resumeIfRoom()
}

// cancel takes all the steps out of a hold that has some, and returns them.
func (h *hold) cancel() []step {
	heap.Remove(&h.steps.Front().episode.holds, h.heapIndex)
	h.policy.held--
	steps := make([]step, 0, h.steps.Len())
	for h.steps.Len() > 0 {
		steps = append(steps, h.pop())
	}
	return steps
}

// holdHeap implements [heap.Interface], with the hold that is due first on top.
type holdHeap []*hold

func (h holdHeap) Len() int           { return len(h) }
func (h holdHeap) Less(i, j int) bool { return h[i].due() < h[j].due() }

func (h holdHeap) Swap(i, j int) {
	h[i], h[j] = h[j], h[i]
	h[i].heapIndex, h[j].heapIndex = i, j
}

func (h *holdHeap) Push(x any) {
	added := x.(*hold)
	added.heapIndex = len(*h)
	*h = append(*h, added)
}

func (h *holdHeap) Pop() any {
	last := len(*h) - 1
	removed := (*h)[last]
	(*h)[last] = nil
	*h = (*h)[:last]
	return removed
}
