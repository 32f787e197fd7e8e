package embedbroker

import (
	"sync/atomic"
	"time"

	"github.com/gammazero/deque"
)

const (
	// A full queue is stalled when it frees less than minDrain in a stallWindow.
	stallWindow = time.Second
	minDrain    = 16 << 10
	// reserve is what a queue that has a reader may hold while the broker as a
	// whole is over budget, so that others' backlogs cannot stop a healthy one.
	reserve = 64 << 10
)

// A queue holds the deliveries that wait for a session or a group.
//
// When it is full it still takes each message, and holds up the publisher until
// it has drained a little. When it is stalled it holds up nobody, and its owner
// drops new messages.
type queue struct {
	broker        *Broker
	owner         party
	waiting       deque.Deque[delivery]
	bytes, length int // also of those that admit left to its caller
	readers       int // connected sessions that take from it

	watch      *timer       // non-nil while full
	freed      atomic.Int64 // in this stallWindow; a blocked writer adds to it without the lock
	stalled    bool
	publishers map[*conn]struct{} // those held up
}

func (q *queue) empty() bool { return q.waiting.Len() == 0 }

func (q *queue) limit() int {
	if q.broker.overBudget() {
		return min(q.broker.config.MaxQueueBytes, reserve)
	}
	return q.broker.config.MaxQueueBytes
}

func (q *queue) drainTarget() int { return min(minDrain, q.limit()/4+1) }

// refuses reports whether the queue is stalled, which it is at once when it is
// full and has no reader, or the broker is overflowing.
func (q *queue) refuses() bool {
	if q.readers > 0 && !q.stalled {
		return q.bytes >= q.limit() && q.broker.overflowing()
	}
	q.dropExpired()
	if q.readers > 0 {
		return q.stalled
	}
	return q.bytes >= q.limit() || q.broker.overBudget()
}

// push adds a delivery. The publisher is nil for a will or a retained message.
func (q *queue) push(d delivery, publisher *conn) { q.waiting.PushBack(q.admit(d, publisher)) }

// admit is push for a caller that stores the delivery itself, until it calls release.
func (q *queue) admit(d delivery, publisher *conn) delivery {
	if d = q.count(d); q.readers == 0 || q.watch == nil && q.bytes < q.limit() {
		return d
	}
	if q.watch == nil {
		q.startWindow()
	}
	if publisher != nil {
		q.holdUp(publisher)
		publisher.slowDown(d.message)
	}
	return d
}

func (q *queue) holdUp(publisher *conn) {
	if q.publishers == nil {
		q.publishers = map[*conn]struct{}{}
	}
	if publisher.hold.queues == nil {
		publisher.hold.queues = map[*queue]struct{}{}
	}
	q.publishers[publisher], publisher.hold.queues[q] = struct{}{}, struct{}{}
}

func (q *queue) count(d delivery) delivery {
	q.bytes, q.length = q.bytes+d.cost(), q.length+1
	return q.broker.charge(d)
}

// putBack returns a delivery to the head of the queue, whatever its size.
func (q *queue) putBack(d delivery) { q.waiting.PushFront(q.count(d)) }

// peek returns the first delivery that has not expired.
func (q *queue) peek() (d delivery, found bool) {
	if q.dropExpired(); q.empty() {
		return d, false
	}
	return q.waiting.Front(), true
}

func (q *queue) dropExpired() {
	for !q.empty() && q.waiting.Front().expired(q.broker.now) { // [MQTT-3.3.2-5]
		q.dropFirst(DropExpired)
	}
}

func (q *queue) dropFirst(reason DropReason) {
	q.broker.countDiscard(q.waiting.Front(), q.owner, reason)
	q.pop()
}

func (q *queue) pop() { q.release(q.waiting.PopFront()) }

func (q *queue) release(d delivery) {
	q.broker.refund(d)
	q.length--
	if q.bytes -= d.cost(); q.watch == nil {
		return
	}
	if q.hasRecovered() {
		q.relax()
	} else if q.freed.Add(int64(d.cost())) >= int64(q.drainTarget()) {
		q.stalled = false
	}
}

// hasRecovered asks for a margin below the limit. Without one, a reader that
// takes one message a second could hold its publishers to that pace for ever.
func (q *queue) hasRecovered() bool { return q.bytes <= q.limit()-q.drainTarget() }

func (q *queue) startWindow() {
	q.freed.Store(0)
	commit := q.broker.journal.running()
	q.watch = q.broker.after(stallWindow, func() {
		if q.hasRecovered() {
			q.relax()
			return
		}
		// A reader that had to wait for the disk all along is not to blame.
		diskHung := commit != 0 && commit == q.broker.journal.running()
		if q.stalled = q.freed.Load() < int64(q.drainTarget()) && (q.stalled || !diskHung); q.stalled {
			q.releasePublishers()
		}
		q.startWindow()
	})
}

// relax ends a spell of being full.
func (q *queue) relax() {
	q.watch.stop()
	q.watch, q.stalled = nil, false
	q.releasePublishers()
}

func (q *queue) releasePublishers() {
	for publisher := range q.publishers {
		if delete(publisher.hold.queues, q); len(publisher.hold.queues) == 0 {
			publisher.resume()
		}
	}
	clear(q.publishers)
}

func (q *queue) removeReader() {
	if q.readers--; q.readers == 0 {
		q.relax()
	}
}

func (q *queue) dropAll(reason DropReason) {
	for !q.empty() {
		q.dropFirst(reason)
	}
}
