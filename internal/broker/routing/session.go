package embedbroker

import (
	"maps"
	"time"

	"github.com/gammazero/deque"

	"example.com/mq/internal/mqtt/wire"
	"example.com/mq/internal/store"
)

// A session is what the broker holds for one client id, connected or not.
type session struct {
	broker *Broker
	id     string
	user   string        // its owner; empty if it is anonymous
	conn   *conn         // nil while offline
	left   time.Duration // when it went offline

	permissions       Permissions // nil allows everything
	subscriptionBytes int
	charged           int // to Stats.OfflineBytes

	record      store.Number // zero unless it is stored
	firstCommit uint64       // the one that first stores it

	expiry      uint32 // in seconds
	expiryTimer *timer
	will        *message
	willDelay   uint32
	willTimer   *timer

	subscriptions map[string]*subscription
	parked        deque.Deque[*subscription] // memberships that missed a turn
	groupsFirst   bool                       // the last message sent was not a group's
	recipientAt   int                        // while a message is routed: 1 + its place among the recipients
	deniedIn      uint64                     // the last round of routing whose message it may not read

	queue      queue
	flights    flights
	unreleased map[uint16]unreleased
}

func (b *Broker) newSession(id, user string) *session {
	s := &session{broker: b, id: id, user: user, queue: queue{broker: b, owner: party{"client", id}}}
	b.sessions[id] = s
	return s
}

func (s *session) groups(yield func(*group) bool) {
	for _, sub := range s.subscriptions {
		if g := sub.route.group; g != nil && !yield(g) {
			return
		}
	}
}

func (s *session) attach(c *conn) {
	s.expiryTimer.stop()
	s.cancelWill() // [MQTT-3.1.3-9]
	s.conn, c.session = c, s
	stats := &s.broker.stats
	stats.Connections, stats.Accepted = stats.Connections+1, stats.Accepted+1
	stats.PeakConnections = max(stats.PeakConnections, stats.Connections)
	s.queue.readers++
	s.flights.markStale()
	for g := range s.groups {
		g.memberArrived()
	}
}

// detach takes the session offline, and starts the clocks of its will and its end.
func (s *session) detach() {
	b := s.broker
	s.conn.session, s.conn, s.left = nil, nil, b.now
	b.stats.Connections--
	s.queue.removeReader()
	returnedTo := s.returnSharedFlights()
	for g := range s.groups {
		g.memberDeparted()
		returnedTo = append(returnedTo, g)
	}
	for _, g := range returnedTo {
		g.dispatch()
	}
	s.shrink()
	s.save()
	s.announceState()
	s.startClocks()
}

// shrink gives back the memory of a busy time, which a map would keep.
func (s *session) shrink() {
	s.flights.shrink()
	s.flights.stale, s.flights.resend = nil, nil
	s.unreleased = compacted(s.unreleased)
	s.recharge()
}

func compacted[V any](m map[uint16]V) map[uint16]V {
	if len(m) == 0 {
		return nil
	}
	return maps.Collect(maps.All(m))
}

// startClocks times the will and the end of a session that is offline.
func (s *session) startClocks() {
	b := s.broker
	untilEnd, untilWill := s.left+seconds(s.expiry)-b.now, s.left+seconds(s.willDelay)-b.now
	if untilEnd <= 0 {
		s.end()
		return
	}
	if s.expiry != wire.NeverExpires {
		s.expiryTimer = b.after(untilEnd, func() { b.stats.ExpiredSessions++; s.end() })
	}
	if untilWill <= 0 {
		s.publishWill()
	} else if s.will != nil {
		s.willTimer = b.after(untilWill, s.publishWill)
	}
}

// end discards a session that is offline.
func (s *session) end() {
	b := s.broker
	s.expiryTimer.stop()
	delete(b.sessions, s.id)
	s.recharge()
	b.journal.remove(store.Sessions, s.record)
	s.record = 0
	for _, u := range s.unreleased {
		b.journal.remove(store.Unreleaseds, u.record)
	}
	s.parked.Clear()
	for _, sub := range s.subscriptions {
		s.unsubscribe(sub)
	}
	s.queue.dropAll(DropSessionEnded)
	for _, f := range s.flights.inOrder() {
		d, received := f.delivery, f.received
		if s.land(f); !received {
			b.countDiscard(d, s.queue.owner, DropSessionEnded) // and never another member's [MQTT-4.8.2-5]
		}
	}
	s.publishWill() // at the latest when the session ends [MQTT-3.1.2-8]
}

func (s *session) publishWill() {
	if will := s.will; will != nil {
		s.cancelWill()
		s.recharge()
		s.save()
		if s.broker.checkPermission(s.id, s.permissions, will.topic) != nil {
			s.broker.countDrop(s.queue.owner, DropDenied)
			return
		}
		_, _ = s.broker.publish(will, nil)
	}
}

func (s *session) cancelWill() {
	s.willTimer.stop()
	s.will, s.willTimer = nil, nil
}

// isOwed reports whether a message waits for the session or is on its way there.
func (s *session) isOwed() bool {
	for g := range s.groups {
		if g.backlog.bytes > 0 {
			return true
		}
	}
	return !s.queue.empty() || s.flights.count > 0
}
