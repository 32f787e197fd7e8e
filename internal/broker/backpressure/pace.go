package backpressure

import (
	"log/slog"
	"slices"
	"time"

	"example.com/mq/internal/broker/clock"
)

// A full queue holds a publisher over a QoS 0 message as over any other, so that a fast
// publisher loses nothing. But while it does, it is compared with that publisher's other
// subscribers. If one of those has nothing left to take, and this queue drains at less than half
// of the rate at which it was filled, it runs up a delay. Past maxDelay, it lags.

const (
	paceInterval = 25 * time.Millisecond
	maxDelay     = 150 * time.Millisecond
	// maxCredit is how much longer a queue that has kept pace so far may pause.
	maxCredit = time.Second
	// paceMemory is how long a queue that has caught up is still judged by how it did.
	paceMemory = 2 * time.Second
)

// A pace is how one queue compares with the others.
type pace struct {
	timer   *clock.Timer // runs while the queue holds a publisher
	delay   time.Duration
	lags    bool
	lastUse time.Duration // when it last held a publisher, or had no room for lagging
	// timePerByte is the pace of the others, who have taken all that arrived. It is fixed from when
	// they are first seen to wait, since after that this queue sets the pace.
	timePerByte float64

	// See taken.
	drained, writtenAtStart int64
	takenBefore             int64 // at the start of the present paceInterval
}

func (q *Queue) lags() bool { return q.pace != nil && q.pace.lags }

// hasRoom is for a QoS 0 delivery to a queue that lags. Half of the queue is left to QoS 1 and 2,
// whose publishers would otherwise wait for room that QoS 0 takes first.
func (p *pace) hasRoom(bytes, limit int64, now time.Duration) bool {
	if bytes >= limit/2 {
		p.lastUse = now
		return false
	}
	if bytes <= limit/4 && now-p.lastUse > paceMemory {
		p.lags, p.delay, p.timePerByte = false, 0, 0
	}
	return true
}

// startCatchingUp is called when an empty backlog gets a delivery.
func (q *Queue) startCatchingUp() {
	now := q.policy.Clock.Now()
	if q.pace == nil || now-q.pace.lastUse > paceMemory {
		q.forgetPace()
		q.arrived, q.since = 0, now
	}
}

func (q *Queue) forgetPace() {
	if q.pace != nil {
		q.pace.timer.Stop()
		q.pace = nil
	}
}

// watchPace is called when the queue holds a publisher over a QoS 0 delivery.
func (q *Queue) watchPace() {
	if q.pace == nil {
		q.pace = &pace{writtenAtStart: q.written.Load()}
	}
	q.pace.lastUse = q.policy.Clock.Now()
	if q.pace.timer == nil {
		q.startInterval()
	}
}

// taken returns how many bytes the subscriber has taken since its pace was first watched. They
// show when they leave the backlog, or for a large message as they are written.
func (q *Queue) taken() int64 { return max(q.pace.drained, q.written.Load()-q.pace.writtenAtStart) }

func (q *Queue) startInterval() {
	p := q.pace
	p.takenBefore = q.taken()
	p.timer = q.policy.Clock.After(paceInterval, q.endInterval)
}

// endInterval counts intervals and not time, so that a machine that was itself held up
// blames no subscriber.
func (q *Queue) endInterval() {
	p, e := q.pace, q.episode
	p.timer = nil
	if e == nil || e.stalled {
		return
	}
	p.delay = max(p.delay+q.delayInInterval(), -maxCredit)
	if p.delay < maxDelay {
		q.startInterval()
		return
	}
	p.lags, p.lastUse = true, q.policy.Clock.Now()
	e.advanceAll()
	q.policy.Report.LogAbout(slog.LevelWarn, "a subscriber is far behind the others, and loses QoS 0 messages", q.owner.Subject())
}

// delayInInterval is negative for a queue that has done better than it must.
func (q *Queue) delayInInterval() time.Duration {
	keepsOthersWaiting := slices.ContainsFunc(q.episode.holds, func(h *hold) bool { return h.publisher.hasIdleSubscriber() })
	p := q.pace
	if !keepsOthersWaiting {
		p.timePerByte = 0
		return -paceInterval
	}
	if p.timePerByte == 0 {
		p.timePerByte = float64(q.policy.Clock.Now()-q.since) / float64(max(q.arrived, 1))
	}
	taken := q.taken() - p.takenBefore
	return paceInterval - time.Duration(min(2*p.timePerByte*float64(taken), float64(maxCredit)))
}

// Reached is told of each queue that has taken one of the publisher's messages without
// making it wait. The publisher may be nil.
func (p *Publisher) Reached(q *Queue) {
	if p != nil && p.reached[0] != q {
		p.reached = [2]*Queue{q, p.reached[0]}
	}
}

// hasIdleSubscriber reports whether some subscriber would get more if the publisher were not held.
func (p *Publisher) hasIdleSubscriber() bool {
	return slices.ContainsFunc(p.reached[:], func(q *Queue) bool { return q != nil && q.subscribers > 0 && q.owner.IsEmpty() })
}
