package backpressure

import (
	"container/heap"
	"sync/atomic"
	"time"

	"example.com/mq/internal/broker/budget"
	"example.com/mq/internal/broker/report"
)

// maxRecovery is how far below its limit a queue must drain to stop being full. Without such
// a margin, a paused publisher would be woken for each message.
const maxRecovery = 16 << 10

func recovery(limit int64) int64 { return min(maxRecovery, limit/4+1) }

// An Owner is the session or the group whose backlog a [Queue] watches.
type Owner interface {
	// Subject names it in the log.
	Subject() report.Subject
	// IsEmpty reports whether nothing waits in the backlog.
	IsEmpty() bool
	// FillAt returns the size of the part of the backlog that a delivery of a QoS would join, and
	// the pool that it counts in. There are two parts if QoS 1 and 2 are stored.
	FillAt(qos byte) (bytes int64, in *budget.Pool)
	// Fill is FillAt for the part that is nearer to its limit.
	Fill() (bytes int64, in *budget.Pool)
	// WaitsForBroker is asked when the backlog has not drained, and reports whether that is the
	// broker's own doing. It may make the broker read a subscriber that it had paused.
	WaitsForBroker() bool
}

// A Queue is the back-pressure of one session's or group's backlog.
type Queue struct {
	policy      *Policy
	owner       Owner
	subscribers int // the connected sessions that take from the backlog

	written atomic.Int64 // see Written

	// How many bytes have joined the backlog since it last had nothing to catch up on, and when that was.
	arrived int64
	since   time.Duration

	episode *episode // nil unless it is full
	pace    *pace    // nil unless it has lately held a publisher over a QoS 0 message
}

// An episode lasts from when a queue becomes full until it has recovered.
type episode struct {
	queue   *Queue
	drained int64 // bytes so far, less those that came back
	holds   holdHeap
	// generation rises each time that all holds are let go.
	generation int
	stallWatch
}

// Init must come before any other method.
func (q *Queue) Init(policy *Policy, owner Owner) { q.policy, q.owner = policy, owner }

// Subscribers returns the number of connected sessions that take from the backlog.
func (q *Queue) Subscribers() int { return q.subscribers }

// AddSubscriber counts one more subscriber.
func (q *Queue) AddSubscriber() { q.subscribers++ }

// RemoveSubscriber counts one subscriber less. A queue that has none holds nobody.
func (q *Queue) RemoveSubscriber() {
	q.subscribers--
	if q.subscribers == 0 {
		q.endEpisode()
		q.forgetPace()
	}
}

// Emptied follows the dropping of the whole backlog, and lets its publishers go.
func (q *Queue) Emptied() {
	q.endEpisode()
	q.forgetPace()
}

// IsStalled reports whether the queue has a subscriber, is full, and has stopped draining.
func (q *Queue) IsStalled() bool { return q.episode != nil && q.episode.stalled }

// IsDraining reports whether the queue has a subscriber and is not stalled.
func (q *Queue) IsDraining() bool { return q.subscribers > 0 && !q.IsStalled() }

func (q *Queue) fill() (bytes, limit int64, in *budget.Pool) {
	bytes, in = q.owner.Fill()
	return bytes, in.QueueLimit(), in
}

// HasRoom reports whether the backlog may take one more delivery of a QoS.
func (q *Queue) HasRoom(qos byte) bool {
	slowsPublishers := q.subscribers > 0 && q.policy.Mode != Drop
	if slowsPublishers && q.episode == nil && q.pace == nil {
		return true
	}
	bytes, pool := q.owner.FillAt(qos)
	limit := pool.QueueLimit()
	switch {
	case !slowsPublishers:
		// Reclaiming bounds the queues of offline sessions, but nothing else bounds many offline groups.
		isUnbounded := q.subscribers == 0 && pool.Overflows() && q.owner.Subject().IsGroup()
		return bytes < limit && !isUnbounded
	case qos == 0 && q.lags():
		return q.pace.hasRoom(bytes, limit, q.policy.Clock.Now())
	case q.IsStalled():
		// A backlog that is full only of QoS 0 messages, in memory, still has its room on disk.
		_, _, fullIn := q.fill()
		return qos > 0 && pool != fullIn && bytes < limit
	}
	return bytes < limit || !pool.Overflows()
}

// Added follows each delivery that joins the end of the backlog, and reports whether
// the queue is full. If so, its caller passes the queue to [Publisher.HoldFor].
func (q *Queue) Added(cost int, wasEmpty bool) (full bool) {
	if q.subscribers == 0 || q.policy.Mode == Drop {
		return false
	}
	if wasEmpty {
		q.startCatchingUp()
	}
	q.arrived += int64(cost)
	if q.episode != nil {
		return true
	}
	bytes, limit, _ := q.fill()
	if bytes >= limit {
		q.startEpisode()
	}
	return q.episode != nil
}

// Returned follows each delivery that is put back at the head of the backlog. Its leaving
// was no progress, or a worker that crashes on every job would seem to drain the queue.
func (q *Queue) Returned(cost int) {
	if q.episode != nil {
		q.episode.drained -= int64(cost)
	}
}

// Removed follows each delivery that leaves the backlog.
func (q *Queue) Removed(cost int) {
	if q.pace != nil {
		q.pace.drained += int64(cost)
	}
	e := q.episode
	if e == nil {
		return
	}
	if q.hasRecovered() {
		q.endEpisode()
		return
	}
	e.drained += int64(cost)
	for len(e.holds) > 0 && e.holds[0].due() <= e.drained {
		heap.Pop(&e.holds).(*hold).advance()
	}
	if e.stalled && e.drained > e.drainedBefore {
		q.endStall()
	}
}

// Written returns the count that a connection adds to, without the lock, while it writes
// something large. So one large message on a slow link does not look like a stall.
func (q *Queue) Written() *atomic.Int64 { return &q.written }

func (q *Queue) hasRecovered() bool {
	bytes, limit, _ := q.fill()
	return bytes <= limit-recovery(limit)
}

func (q *Queue) startEpisode() {
	q.episode = &episode{queue: q}
	if q.policy.full == nil {
		q.policy.full = map[*Queue]struct{}{}
	}
	q.policy.full[q] = struct{}{}
	q.startPeriod()
}

func (q *Queue) endEpisode() {
	e := q.episode
	if e == nil {
		return
	}
	q.episode = nil
	delete(q.policy.full, q)
	e.timer.Stop()
	e.releaseAll()
}

func (e *episode) releaseAll() {
	e.generation++
	e.advanceAll()
}

// advanceAll has each publisher that waits for the queue look again at whether it must.
func (e *episode) advanceAll() {
	holds := e.holds
	e.holds = nil
	for _, h := range holds {
		h.advance()
	}
}
