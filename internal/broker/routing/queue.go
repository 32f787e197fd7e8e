package routing

import (
	"example.com/mq/internal/broker/backlog"
	"example.com/mq/internal/broker/backpressure"
	"example.com/mq/internal/broker/message"
	"example.com/mq/internal/broker/report"
)

// A queue is a session's or a group's backlog, with the back-pressure on those who add
// to it. Deliveries enter through push or putBack. The owner pops them from the backlog
// itself, since it knows which is next, and passes each to afterPop or discard.
type queue struct {
	*services
	owner    report.Subject
	backlog  backlog.Backlog
	pressure backpressure.Queue
}

func (q *queue) init(sv *services, owner report.Subject, b backlog.Backlog) {
	q.services, q.owner, q.backlog = sv, owner, b
	q.pressure.Init(&sv.policy, b)
}

// makeRoom reports whether the queue takes another delivery. One that is not draining
// first drops what has expired, since no subscriber is going to.
func (q *queue) makeRoom() (hasRoom bool) {
	if !q.pressure.IsDraining() {
		q.dropExpired()
	}
	return q.pressure.HasRoom()
}

// push adds a delivery, and slows its publisher if the queue is full. The publisher
// is nil for what no client is sending just now, such as a will or a retained message.
func (q *queue) push(d message.Delivery, publisher *backpressure.Publisher) {
	d = q.keep(d)
	q.backlog.PushBack(d)
	full := q.pressure.Added()
	if full && publisher != nil {
		publisher.HoldFor(&q.pressure, d.Message)
	}
}

// putBack returns a delivery to the head of the queue, however full that is.
func (q *queue) putBack(d message.Delivery) { q.backlog.PushFront(q.keep(d)) }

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

func (q *queue) dropExpired() { // [MQTT-3.3.2-5]
	for {
		d, found := q.backlog.PopExpired(q.clock.Now())
		if !found {
			return
		}
		q.discard(d, report.Expired)
	}
}

// dropAll empties the queue of an owner that has ended.
func (q *queue) dropAll() {
	for q.backlog.Len() > 0 {
		q.discard(q.backlog.Pop(), report.SessionEnded)
	}
}
