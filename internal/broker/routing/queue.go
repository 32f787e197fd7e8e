package routing

import (
	"example.com/mq/internal/broker/backlog"
	"example.com/mq/internal/broker/backpressure"
	"example.com/mq/internal/broker/budget"
	"example.com/mq/internal/broker/message"
	"example.com/mq/internal/broker/report"
)

// maxDiscards is how many deliveries are given up on at once. The rest wait until others have had the lock.
const maxDiscards = 1024

// A queue is a session's or a group's backlog, with the back-pressure on those who add
// to it. Deliveries enter through push or putBack. The owner pops them from the backlog
// itself, since it knows which is next, and passes each to afterPop or discard.
type queue struct {
	*services
	owner    report.Subject
	taker    taker
	backlog  backlog.Backlog
	pressure backpressure.Queue
}

// A taker is the session or the group that takes from a queue.
type taker interface {
	// hasUnreadSubscriber reports whether the broker is not reading a subscriber that owes it acknowledgements.
	hasUnreadSubscriber() bool
}

func (q *queue) init(sv *services, owner report.Subject, t taker, b backlog.Backlog) {
	q.services, q.owner, q.taker, q.backlog = sv, owner, t, b
	q.pressure.Init(&sv.policy, q)
}

// Subject implements [backpressure.Owner].
func (q *queue) Subject() report.Subject { return q.owner }

// Fill implements [backpressure.Owner].
func (q *queue) Fill() (bytes int64, in *budget.Pool) { return q.bytes(), &q.budget.Memory }

// WaitsForBroker implements [backpressure.Owner].
func (q *queue) WaitsForBroker() bool { return q.taker.hasUnreadSubscriber() }

// len returns how many deliveries wait.
func (q *queue) len() int { return q.backlog.Len() }

func (q *queue) bytes() int64 { return int64(q.backlog.Bytes()) }

// makeRoom reports whether the queue takes another delivery of a QoS. One that is not draining
// first drops what has expired, since no subscriber is going to.
func (q *queue) makeRoom(qos byte) (hasRoom bool) {
	if q.pressure.IsDraining() && q.policy.Mode != backpressure.Drop {
		return q.pressure.HasRoom(qos)
	}
	moreExpired := q.dropExpired()
	return moreExpired || q.pressure.HasRoom(qos)
}

// push adds a delivery of a QoS, and slows its publisher if the queue is full. The publisher
// is nil for what no client is sending just now, such as a will or a retained message.
func (q *queue) push(d message.Delivery, qos byte, publisher *backpressure.Publisher) {
	wasEmpty := q.len() == 0
	d = q.keep(d)
	q.backlog.PushBack(d)
	full := q.pressure.Added(d.Cost(), wasEmpty)
	if full && publisher != nil {
		publisher.HoldFor(&q.pressure, d, qos)
	}
}

// putBack returns a delivery to the head of the queue, however full that is.
func (q *queue) putBack(d message.Delivery) {
	q.backlog.PushFront(q.keep(d))
	q.pressure.Returned(d.Cost())
}

// afterPop must be called for a delivery that has been popped from the backlog and passed on.
func (q *queue) afterPop(d message.Delivery) {
	q.free(d)
	q.pressure.Removed(d.Cost())
}

// discard takes the place of afterPop for a delivery that goes nowhere, and counts it as dropped.
func (q *queue) discard(d message.Delivery, reason report.DropReason) {
	q.countDiscard(d, q.owner, reason)
	q.afterPop(d)
}

// countDrop counts a delivery to the owner that is given up on outside the backlog.
func (q *queue) countDrop(reason report.DropReason) { q.report.Drop(q.owner, reason) }

// dropExpired reports whether it has left some for the next time.
func (q *queue) dropExpired() (more bool) { // [MQTT-3.3.2-5]
	for range maxDiscards {
		d, found := q.backlog.PopExpired(q.clock.Now())
		if !found {
			return false
		}
		q.discard(d, report.Expired)
	}
	return true
}

// dropAll empties the queue of an owner that has ended.
func (q *queue) dropAll() { q.purge(q.backlog, q.owner) }
