package embedbroker

import "example.com/mq/internal/mqtt/wire"

// MQTT 3 has no Receive Maximum, so the broker picks the window. A group
// member's is small, so that one slow worker cannot hoard the backlog.
const (
	legacyWindow      = 1024
	legacyGroupWindow = 64
	// bridgeQoS2Window is mosquitto's default max_inflight_messages. With so many QoS 2
	// messages unfinished, its bridge discards the next, and has not told the limit.
	bridgeQoS2Window = 20
)

var errMissedMessages = &wire.Error{Code: wire.QuotaExceeded, Detail: "the client fell too far behind, and messages to it were dropped"}

// deliver sends, queues or drops the copy for the session's plain subscriptions.
func (s *session) deliver(d delivery, publisher *conn) {
	switch d = s.withSlip(d); {
	case s.conn == nil && d.qos == 0:
		s.broker.countDrop(s.queue.owner, DropOffline)
	case s.queue.empty() && s.hasRoomFor(d):
		s.sendOrDrop(d)
	default:
		s.enqueue(d, publisher)
	}
}

// enqueue leaves d for the next pump, or drops it if the queue is stalled.
func (s *session) enqueue(d delivery, publisher *conn) {
	if !s.queue.refuses() {
		s.queue.push(d, publisher)
		return
	}
	b, c := s.broker, s.conn
	if b.countDrop(s.queue.owner, DropQueueFull); c != nil && d.qos > 0 && !c.evicted {
		c.evicted = true
		b.deferred.evictions = append(b.deferred.evictions, c)
	}
}

func (s *session) hasRoomFor(d delivery) bool {
	return s.conn != nil && s.conn.writable() && (d.qos == 0 || s.windowIsOpen())
}

func (s *session) hasRoomForGroups() bool {
	return s.conn != nil && s.conn.writable() && s.windowIsOpen() && s.flights.shared < s.conn.groupWindow
}

// windowIsOpen reports whether one more message may be unacknowledged [MQTT-3.3.4-9].
func (s *session) windowIsOpen() bool {
	f := &s.flights
	return len(f.stale) == 0 && f.count < s.conn.window && f.qos2 < int(s.conn.qos2Window) && f.bytes < s.queue.limit()
}

func (s *session) park(member *subscription) {
	if !member.parked {
		member.parked = true
		s.parked.PushBack(member)
	}
}

// pump sends whatever has waited for the connected session to have room.
func (s *session) pump() {
	s.resendFlights()
	// Taking turns keeps either kind of subscription from starving the other.
	if s.groupsFirst {
		s.pumpGroups()
		s.pumpQueue()
	} else {
		s.pumpQueue()
		s.pumpGroups()
	}
}

func (s *session) pumpQueue() {
	for {
		d, found := s.queue.peek()
		if !found || !s.hasRoomFor(d) {
			return
		}
		if !s.mayReceive(d.message) { // the rules have changed since it was queued
			s.queue.dropFirst(DropDenied)
			continue
		}
		s.sendOrDrop(d)
		s.queue.pop()
	}
}

func (s *session) pumpGroups() {
	for n := s.parked.Len(); n > 0 && s.hasRoomForGroups(); n-- {
		member := s.parked.PopFront()
		member.parked = false
		member.route.group.members.resume(member)
	}
}

func (s *session) sendOrDrop(d delivery) {
	if !s.send(d, nil) { // [MQTT-3.1.2-25]
		s.broker.countDrop(s.queue.owner, DropTooLarge)
	}
}

// send writes d to a connection that has room, unless it is too large for the
// client. The group is the one that d came from, if any.
func (s *session) send(d delivery, g *group) bool {
	var id uint16
	if d.qos > 0 {
		id = s.flights.freeID()
	}
	if !s.conn.writePublish(d, id, false) {
		return false
	}
	if d.qos > 0 {
		s.saveFlight(s.board(s.flights.add(id), d, g))
	}
	s.groupsFirst = g == nil
	s.broker.stats.Delivered++
	return true
}
