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
//
// If the owner is stored, backlog is only the head of what waits, and the rest is in tail.
type queue struct {
	*services
	owner    report.Subject
	taker    taker
	backlog  backlog.Backlog
	tail     *tail // nil unless the owner is stored
	pressure backpressure.Queue

	exemptBytes int64 // of the deliveries that are not stored; see exempt.go
}

// A taker is the session or the group that takes from a queue.
type taker interface {
	// hasUnreadSubscriber reports whether the broker is not reading a subscriber that owes it acknowledgements.
	hasUnreadSubscriber() bool
	// headLimit returns how many bytes of stored deliveries to keep in memory while a subscriber is connected.
	headLimit() int
	// onQueued is told of each message that joins the backlog in memory.
	onQueued(m *message.Message)
	// afterPage is called once a page from the disk has joined it.
	afterPage()
}

func (q *queue) init(sv *services, owner report.Subject, t taker, b backlog.Backlog) {
	q.services, q.owner, q.taker, q.backlog = sv, owner, t, b
	q.pressure.Init(&sv.policy, q)
}

// Subject implements [backpressure.Owner].
func (q *queue) Subject() report.Subject { return q.owner }

// IsEmpty implements [backpressure.Owner].
func (q *queue) IsEmpty() bool { return q.len() == 0 }

// FillAt implements [backpressure.Owner].
func (q *queue) FillAt(qos byte) (bytes int64, in *budget.Pool) {
	switch t := q.tail; {
	case t == nil:
		return int64(q.backlog.Bytes()) - q.exemptBytes, &q.budget.Memory
	case qos == 0:
		return int64(q.backlog.Bytes()-t.headBytes+t.unstored.Bytes()) - q.exemptBytes, &q.budget.Memory
	default:
		return t.bytes + int64(t.headBytes) - t.exemptBytes, &q.budget.Disk
	}
}

// Fill implements [backpressure.Owner].
func (q *queue) Fill() (bytes int64, in *budget.Pool) {
	inMemory, memory := q.FillAt(0)
	if q.tail == nil {
		return inMemory, memory
	}
	onDisk, disk := q.FillAt(1)
	if onDisk-disk.QueueLimit() > inMemory-memory.QueueLimit() {
		return onDisk, disk
	}
	return inMemory, memory
}

// WaitsForBroker implements [backpressure.Owner].
func (q *queue) WaitsForBroker() bool {
	q.refillHead() // the head's limit may have risen since it last made room
	awaitsPage := q.hasTail() && q.tail.requested && q.backlog.Len() == 0
	return awaitsPage || q.taker.hasUnreadSubscriber()
}

// len returns how many deliveries wait, in memory and on disk.
func (q *queue) len() int {
	if q.tail == nil {
		return q.backlog.Len()
	}
	return q.backlog.Len() + q.tail.length + q.tail.unstored.Len()
}

// makeRoom reports whether the queue takes another delivery of a QoS. One that is not draining
// first drops what has expired, since no subscriber is going to.
func (q *queue) makeRoom(qos byte) (hasRoom bool) {
	if q.pressure.IsDraining() && q.policy.Mode != backpressure.Drop {
		return q.pressure.HasRoom(qos)
	}
	moreExpired := q.dropExpired()
	return moreExpired || q.pressure.HasRoom(qos) || qos > 0 && q.lookForExpiredOnDisk()
}

// push adds a delivery of a QoS, and slows its publisher if the queue is full. The publisher
// is nil for what no client is sending just now, such as a will or a retained message.
func (q *queue) push(d message.Delivery, qos byte, publisher *backpressure.Publisher) {
	wasEmpty := q.len() == 0
	d.Message = d.Keep()
	if q.tail != nil && q.belongsInTail(d) {
		q.pushToTail(d)
	} else {
		q.pushToHead(d)
	}
	full := q.pressure.Added(d.Cost(), wasEmpty)
	if full && publisher != nil {
		publisher.HoldFor(&q.pressure, d, qos)
	}
}

func (q *queue) pushToHead(d message.Delivery) {
	q.backlog.PushBack(q.keep(d))
	q.afterJoiningHead(d)
}

// putBack returns a delivery to the head of the queue, however full that is.
func (q *queue) putBack(d message.Delivery) {
	q.backlog.PushFront(q.keep(d))
	q.afterJoiningHead(d)
	q.pressure.Returned(d.Cost())
}

func (q *queue) afterJoiningHead(d message.Delivery) {
	if d.Stored != nil {
		q.tail.addToHead(d)
	}
	q.taker.onQueued(d.Message)
}

// afterPop must be called for a delivery that has been popped from the backlog and passed on.
func (q *queue) afterPop(d message.Delivery) {
	q.free(d)
	if d.Stored != nil {
		q.tail.removeFromHead(d)
		q.refillHead()
	}
	q.reduceExemption(d)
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
func (q *queue) dropAll() {
	q.discardAll(q.backlog, q.owner)
	if q.hasTail() {
		q.dropTail()
	}
}
