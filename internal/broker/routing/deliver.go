package routing

import (
	"example.com/mq/internal/broker/backpressure"
	"example.com/mq/internal/broker/flight"
	"example.com/mq/internal/broker/journal"
	"example.com/mq/internal/broker/message"
	"example.com/mq/internal/broker/report"
)

// deliver sends, queues or drops the copy for the session's plain subscriptions. reserved
// says that its queue is already known to have room.
func (s *Session) deliver(d message.Delivery, reserved bool, publisher *backpressure.Publisher) {
	d = s.markForStorage(d)
	switch {
	case s.client == nil && d.QoS == 0:
		s.queue.countDrop(report.Offline)
	case s.backlog.Len() == 0 && !s.queue.hasTail() && s.hasRoomFor(d):
		s.sendOrDrop(d)
		publisher.Reached(&s.queue.pressure)
	default:
		s.enqueue(d, reserved, publisher)
	}
}

func (s *Session) stores(d message.Delivery) bool { return s.IsStored() && d.QoS > 0 }

func (s *Session) markForStorage(d message.Delivery) message.Delivery {
	if s.stores(d) {
		return journal.MarkForQueue(d, s.queue.tail.id)
	}
	return d
}

// enqueue leaves d for SendWaiting, or drops it if the queue has no room.
func (s *Session) enqueue(d message.Delivery, reserved bool, publisher *backpressure.Publisher) {
	hasRoom := reserved || s.queue.makeRoom(d.QoS)
	if hasRoom {
		s.queue.push(d, d.QoS, publisher)
	} else {
		s.dropForLackOfRoom(d)
	}
	if s.client == nil {
		s.offline.update(s)
	}
}

// dropForLackOfRoom also disconnects a client that so misses a QoS 1 or 2 message, which is the only
// way to tell it. It does not where the operator has chosen that full queues drop.
func (s *Session) dropForLackOfRoom(d message.Delivery) {
	s.queue.countDrop(report.QueueFull)
	if c := s.client; c != nil && d.QoS > 0 && !c.evicted && s.policy.Mode != backpressure.Drop {
		c.evicted = true
		s.deferred.evictions = append(s.deferred.evictions, c)
	}
}

// enqueueRetained leaves a retained message for SendWaiting, however full the queue is, unless
// memory overflows.
func (s *Session) enqueueRetained(d message.Delivery) {
	if memory := &s.budget.Memory; memory.Overflows() && int64(s.backlog.Bytes()) >= memory.QueueLimit() {
		s.dropForLackOfRoom(d)
		return
	}
	d = s.markForStorage(d)
	s.queue.exempt(d)
	s.enqueue(d, true, nil)
}

// hasUnreadSubscriber implements taker.
func (s *Session) hasUnreadSubscriber() bool {
	return s.client != nil && s.flights.Len() > 0 && s.client.Publisher.IsUnread()
}

// headLimit implements taker.
func (*Session) headLimit() int { return maxHeadBytes }

// onQueued implements taker. A session looks at its backlog whenever it has room.
func (*Session) onQueued(*message.Message) {}

// afterPage implements taker.
func (s *Session) afterPage() {
	if s.client != nil {
		s.SendWaiting()
		return
	}
	s.reclaimDisk()
	s.queue.leaveOnDisk(&s.backlog)
}

// hasRoomFor reports whether d can be sent now.
func (s *Session) hasRoomFor(d message.Delivery) bool {
	return s.client != nil && s.client.Outbox.HasRoom() && (d.QoS == 0 || s.windowIsOpen())
}

// hasRoomForGroups reports whether a group may send the session a message now.
func (s *Session) hasRoomForGroups() bool {
	c := s.client
	return c != nil && c.Outbox.HasRoom() && s.windowIsOpen() && s.flights.Shared() < c.GroupWindow
}

// windowIsOpen reports whether one more message may be unacknowledged [MQTT-3.3.4-9].
func (s *Session) windowIsOpen() bool {
	f, c := &s.flights, s.client
	return f.Stale() == 0 && f.Len() < c.Window && f.QoS2() < c.QoS2Window && int64(f.Bytes()) < s.budget.Memory.QueueLimit()
}

// awaitRoom takes one of the session's memberships that its group has had to pass over.
// The session gives it back to the group when it has room.
func (s *Session) awaitRoom(member *Subscription) {
	if !member.awaitsRoom {
		member.awaitsRoom = true
		s.awaitingRoom.PushBack(member)
		s.overdue.passedOver = flight.TickAt(s.clock.Now())
	}
}

func (s *Session) stopAwaitingRoom(member *Subscription) {
	if !member.awaitsRoom {
		return
	}
	at := s.awaitingRoom.Index(func(other *Subscription) bool { return other == member })
	if at >= 0 {
		s.awaitingRoom.Remove(at)
	}
}

// SendWaiting sends whatever has waited for the connected session to have room. It is called
// when acknowledgements have come, and when the outbox has emptied.
func (s *Session) SendWaiting() {
	s.resendFlights()
	// Taking turns keeps either kind of subscription from starving the other.
	if s.groupsFirst {
		s.sendFromGroups()
		s.sendFromBacklog()
	} else {
		s.sendFromBacklog()
		s.sendFromGroups()
	}
}

// SendAfterSuback sends the retained messages of new subscriptions, and makes new
// memberships known to their groups. That must be done before the SUBACK can leave.
func (s *Session) SendAfterSuback() {
	s.sendFromBacklog()
	s.sendFromGroups()
}

func (s *Session) sendFromBacklog() {
	for discards := 0; s.backlog.Len() > 0; {
		d := s.backlog.Front()
		switch {
		case discards == maxDiscards:
			s.clock.After(0, s.sendIfConnected)
			return
		case d.Expired(s.clock.Now()): // [MQTT-3.3.2-5]
			s.queue.discard(s.backlog.Pop(), report.Expired)
			discards++
		case !s.hasRoomFor(d):
			return
		case !s.mayReceive(d.Message): // the rules have changed since it was queued
			s.queue.discard(s.backlog.Pop(), report.Denied)
			discards++
		default:
			s.sendOrDrop(d)
			s.queue.afterPop(s.backlog.Pop())
		}
	}
}

func (s *Session) sendIfConnected() {
	if s.client != nil {
		s.SendWaiting()
	}
}

func (s *Session) sendFromGroups() {
	for n := s.awaitingRoom.Len(); n > 0 && s.hasRoomForGroups(); n-- {
		member := s.awaitingRoom.PopFront()
		member.awaitsRoom = false
		member.route.group.dispatcher.memberHasRoom(member)
	}
}

func (s *Session) sendOrDrop(d message.Delivery) {
	sent := s.send(d, nil)
	if !sent { // [MQTT-3.1.2-25]
		s.queue.countDrop(report.TooLarge)
	}
}

// send puts d in the outbox of a session that has room, and at QoS 1 or 2 tracks it as a
// flight. It returns false if d is too large for the client. from is d's group, if it has one.
func (s *Session) send(d message.Delivery, from *Group) bool {
	var packetID uint16
	if d.QoS > 0 {
		packetID = s.flights.FreeID()
	}
	fits := s.client.Outbox.Publish(d, packetID, false)
	if !fits {
		return false
	}
	if d.QoS > 0 {
		s.track(packetID, d, from)
	} else if from != nil {
		from.completed++
	}
	s.groupsFirst = from == nil
	s.report.Delivered++
	return true
}

// noteProgress is told of the client's answer to a delivery, which came from a group unless that is nil.
func (s *Session) noteProgress(from *Group) {
	s.overdue.answered = flight.TickAt(s.clock.Now())
	s.queue.pressure.Acknowledged()
	if from != nil {
		from.queue.pressure.Acknowledged()
	}
}
