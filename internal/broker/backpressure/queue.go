// Package backpressure decides who is slowed when a queue is full. It holds no messages.
//
// A queue that has a connected subscriber is in one of three states:
//
//   - Below its limit, it affects nobody.
//   - Full, it still takes each message, and holds the publisher until it has drained a little.
//   - Stalled, it is full and has stopped draining. It holds nobody, and its owner drops new messages.
//
// A queue with no subscriber cannot drain, so its owner drops new messages as soon as it is full.
//
// A [Queue] tracks that state for one backlog, and a [Publisher] is what being held
// means for one connection. The broker's lock guards both.
package backpressure

import (
	"sync/atomic"
	"time"

	"example.com/mq/internal/broker/budget"
	"example.com/mq/internal/broker/clock"
	"example.com/mq/internal/broker/journal"
)

// A full queue is stalled when it frees less than minDrain bytes in a stallPeriod.
const (
	stallPeriod = time.Second
	minDrain    = 16 << 10
)

// A Policy is what all the queues of a broker are judged by.
type Policy struct {
	Budget  *budget.Budget
	Clock   *clock.Clock
	Journal *journal.Journal // a wait for it is no stall; nil without storage
}

// A Backlog is what a [Queue] watches.
type Backlog interface{ Bytes() int }

// A Queue is the back-pressure of one session's or group's backlog.
type Queue struct {
	policy      *Policy
	backlog     Backlog
	subscribers int // the connected sessions that take from the backlog

	stallTimer *clock.Timer // ends the present stallPeriod; it runs only while the queue is full
	freed      atomic.Int64 // bytes, in the present stallPeriod
	stalled    bool
	held       map[*Publisher]struct{}
}

// Init must come before any other method.
func (q *Queue) Init(policy *Policy, backlog Backlog) { q.policy, q.backlog = policy, backlog }

// Subscribers returns the number of connected sessions that take from the backlog.
func (q *Queue) Subscribers() int { return q.subscribers }

// AddSubscriber counts one more subscriber.
func (q *Queue) AddSubscriber() { q.subscribers++ }

// RemoveSubscriber counts one subscriber less. A queue that has none holds nobody.
func (q *Queue) RemoveSubscriber() {
	q.subscribers--
	if q.subscribers == 0 {
		q.endFull()
	}
}

// IsDraining reports whether the queue has a subscriber and is not stalled.
func (q *Queue) IsDraining() bool { return q.subscribers > 0 && !q.stalled }

// HasRoom reports whether the backlog may take one more delivery.
func (q *Queue) HasRoom() bool {
	switch {
	case q.subscribers == 0:
		return !q.isAtLimit() && !q.policy.Budget.QueuesAreFull()
	case q.stalled:
		return false
	}
	return !q.policy.Budget.Overflowing() || !q.isAtLimit()
}

func (q *Queue) isAtLimit() bool { return q.backlog.Bytes() >= q.policy.Budget.QueueLimit() }

// isFull is true from when the backlog reaches its limit until it has recovered.
func (q *Queue) isFull() bool { return q.stallTimer != nil }

// Added follows each delivery that joins the end of the backlog, and reports whether
// the queue is full. If so, its caller passes the queue to [Publisher.HoldFor].
func (q *Queue) Added() (full bool) {
	if q.subscribers > 0 && !q.isFull() && q.isAtLimit() {
		q.startPeriod()
	}
	return q.isFull()
}

// Removed follows each delivery that leaves the backlog.
func (q *Queue) Removed(cost int) {
	if !q.isFull() {
		return
	}
	if q.hasRecovered() {
		q.endFull()
		return
	}
	freed := q.freed.Add(int64(cost))
	if freed >= int64(q.drainTarget()) {
		q.stalled = false
	}
}

// Progress returns the count of bytes by which the queue is seen to drain. A connection
// that is writing something large adds to it, without the lock.
func (q *Queue) Progress() *atomic.Int64 { return &q.freed }

func (q *Queue) drainTarget() int { return min(minDrain, q.policy.Budget.QueueLimit()/4+1) }

// hasRecovered asks for a margin below the limit. Without one, a subscriber that
// takes one message a second could hold its publishers to that pace for ever.
func (q *Queue) hasRecovered() bool {
	return q.backlog.Bytes() <= q.policy.Budget.QueueLimit()-q.drainTarget()
}

func (q *Queue) startPeriod() {
	q.freed.Store(0)
	commit := q.policy.Journal.Running()
	q.stallTimer = q.policy.Clock.After(stallPeriod, func() { q.endPeriod(commit) })
}

// endPeriod decides whether the queue is stalled. commitAtStart is the commit that
// was under way when the period began.
func (q *Queue) endPeriod(commitAtStart journal.Commit) {
	if q.hasRecovered() {
		q.endFull()
		return
	}
	tooSlow := q.freed.Load() < int64(q.drainTarget())
	// A subscriber that had to wait for the disk all along has not stalled the queue itself.
	waitedForDisk := commitAtStart != 0 && commitAtStart == q.policy.Journal.Running()
	q.stalled = tooSlow && (q.stalled || !waitedForDisk)
	if q.stalled {
		q.releasePublishers()
	}
	q.startPeriod()
}

func (q *Queue) endFull() {
	q.stallTimer.Stop()
	q.stallTimer = nil
	q.stalled = false
	q.releasePublishers()
}

func (q *Queue) releasePublishers() {
	for p := range q.held {
		delete(p.hold.queues, q)
		if len(p.hold.queues) == 0 {
			p.EndHold()
		}
	}
	clear(q.held)
}
