package routing

import (
	"example.com/mq/internal/broker/budget"
	"example.com/mq/internal/broker/clock"
	"example.com/mq/internal/broker/journal"
	"example.com/mq/internal/broker/message"
	"example.com/mq/internal/broker/report"
	"example.com/mq/internal/mqtt/wire"
)

// This file follows a session from CONNECT to its end: Connect, SaveConnect and StartSending,
// then Disconnect, and then either Connect again or EndSession.

// Terms are what a CONNECT has settled about its session.
type Terms struct {
	ClientID string
	User     string
	// ClaimedUser is a name that the client gave and nobody checked. It is only shown, and is not stored.
	ClaimedUser string
	Permissions Permissions
	Expiry      uint32           // in seconds
	Will        *message.Message // nil for none; it must own its bytes
	WillDelay   uint32           // in seconds
}

// CheckRoomForSession returns why the budget has no room for a session on these terms.
// One that replaces a persistent session has that one's room, and may add a small will.
func (r *Router) CheckRoomForSession(t Terms) *wire.Error {
	if t.Expiry == 0 {
		return nil
	}
	cost := budget.SessionCost(t.ClientID, t.User, t.Will)
	if old := r.Session(t.ClientID); old != nil && old.offlineBytes > 0 {
		cost -= budget.SessionCost(old.id, old.user, old.will)
		if cost <= 0 || t.Will == nil || t.Will.Size() <= budget.SessionOverhead {
			return nil
		}
	}
	return r.budget.CheckOffline(cost)
}

// Connect gives c the session of its client id, which must be offline, or else a new one.
// Nothing is sent until StartSending.
func (r *Router) Connect(c *Client, t Terms) (s *Session, resumed bool) {
	s = r.Session(t.ClientID)
	resumed = s != nil
	if !resumed {
		s = r.sessions.add(r.services, t.ClientID, t.User)
	}
	s.expiryTimer.Stop()
	s.CancelWill() // [MQTT-3.1.3-9]
	s.user, s.claimedUser, s.expiry = t.User, t.ClaimedUser, t.Expiry
	s.will, s.willDelay = t.Will, t.WillDelay
	s.SetPermissions(t.Permissions)
	s.updateOfflineBytes()

	r.report.Accepted++
	c.number = r.report.Accepted
	r.sessions.attach(s, c)
	s.queue.pressure.AddSubscriber()
	s.flights.MarkAllStale()
	for g := range s.groups {
		g.memberArrived()
	}
	return s, resumed
}

// SaveConnect stores what Connect has changed, and returns the commit that the CONNACK must
// wait for, or zero. hadStoredSession says that the client id had a stored session before. If
// that one was ended, the CONNACK waits for its removal even when s itself is not stored.
func (s *Session) SaveConnect(hadStoredSession bool) journal.Commit {
	if s.journal != nil && !s.IsStored() && s.expiry != 0 {
		s.setStored(s.journal.AddSession())
		s.firstCommit = s.journal.Request()
	}
	s.save()
	switch {
	case s.IsStored() && s.journal.Err() != nil:
		// While the disk fails, a session that is on it still resumes, so that its queue can drain.
		return s.firstCommit
	case s.IsStored() || hadStoredSession:
		return s.journal.Request()
	}
	return 0
}

// StartSending sends what follows the CONNACK.
func (r *Router) StartSending(s *Session) {
	r.forgetOwnState(s)
	r.announceState(s)
	for g := range s.groups {
		g.Dispatch()
	}
	s.SendWaiting()
	s.queue.refillHead()
}

// UndoConnect comes before Disconnect when the CONNACK could not be sent after all. The
// client believes that it was refused, so its will must not be published, and a session
// that it has only just made must not outlast it.
func (s *Session) UndoConnect() {
	s.CancelWill()
	if !s.journal.IsDone(s.firstCommit) {
		s.expiry = 0
	}
}

// maxFlightsToShrink bounds the time that it takes to move them. More fill a fair part of their table anyway.
const maxFlightsToShrink = 4096

// Disconnect takes a session offline. Its will is published and it is ended, each at once
// or when its time has come.
func (r *Router) Disconnect(s *Session) {
	s.queue.endExemption()
	r.sessions.detach(s)
	s.queue.pressure.RemoveSubscriber()
	affected := s.returnSharedFlights()
	for g := range s.groups {
		g.memberDeparted()
		affected = append(affected, g)
	}
	for _, g := range affected {
		g.Dispatch()
	}
	if s.IsStored() && s.expiry != 0 {
		s.queue.leaveOnDisk(&s.backlog)
	}
	if s.flights.Len() <= maxFlightsToShrink {
		s.flights.Shrink()
	}
	s.offerFlights()
	s.shrinkUnreleased()
	s.updateOfflineBytes()
	s.save()
	r.announceState(s)
	r.startTimers(s)
}

// startTimers times the will and the end of a session that is offline.
func (r *Router) startTimers(s *Session) {
	offlineFor := r.clock.Now() - s.left
	untilEnd := clock.Seconds(s.expiry) - offlineFor
	if untilEnd <= 0 {
		r.EndSession(s)
		return
	}
	if s.expiry != wire.NeverExpires {
		s.expiryTimer = r.timetable.After(untilEnd, func() {
			r.report.ExpiredSessions++
			r.EndSession(s)
		})
	}
	untilWill := clock.Seconds(s.willDelay) - offlineFor
	if untilWill <= 0 {
		r.publishWill(s)
	} else if s.will != nil {
		s.willTimer = r.timetable.After(untilWill, func() { r.publishWill(s) })
	}
}

// EndSession discards a session that is offline, with all that waits for it.
func (r *Router) EndSession(s *Session) {
	s.expiryTimer.Stop()
	r.sessions.remove(s)
	s.awaitingRoom.Clear()
	r.unsubscribeAll(s)
	r.journal.RemoveSession(s.stored)
	s.stored = 0
	for _, u := range s.unreleased {
		r.journal.RemoveUnreleased(u.stored)
	}
	s.queue.dropAll()
	s.dropFlights()
	r.publishWill(s) // at the latest when the session ends [MQTT-3.1.2-8]
}

func (r *Router) publishWill(s *Session) {
	will := s.will
	if will == nil {
		return
	}
	s.CancelWill()
	s.updateOfflineBytes()
	s.save()
	if r.CheckPermission(s.id, s.permissions, will.Topic) != nil {
		s.queue.countDrop(report.Denied)
		return
	}
	r.publishAlways(will)
}
