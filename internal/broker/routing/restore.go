package routing

import (
	"fmt"

	"example.com/mq/internal/broker/journal"
	"example.com/mq/internal/broker/report"
	"example.com/mq/pkg/match"
)

// RestoreOptions apply the broker's present settings to what an earlier run stored.
type RestoreOptions struct {
	Authorize   func(user, clientID string) Permissions
	LimitExpiry func(seconds uint32) uint32
}

// Restore fills a new router from storage, as if every client had just gone offline. It fails,
// having changed nothing, if a stored filter does not mean what it did.
func (r *Router) Restore(from *journal.Snapshot, o RestoreOptions) error {
	filters, err := parseFilters(from, r.like.Rules)
	if err != nil {
		return err
	}
	x := restorer{
		Router:       r,
		sessionsByID: map[journal.SessionID]*Session{},
		groupsByID:   map[journal.GroupID]*Group{},
		endedGroups:  map[journal.GroupID]string{},
	}
	var sessions []*Session
	var wereConnected []*Session
	for id, stored := range from.Sessions() {
		s := x.restoreSession(id, stored, o)
		sessions = append(sessions, s)
		if stored.Connected {
			wereConnected = append(wereConnected, s)
		}
	}
	for id, stored := range from.Subscriptions() {
		x.restoreSubscription(id, stored, filters[id])
	}
	for id, u := range from.Unreleased() {
		x.sessionsByID[u.Session].setUnreleased(u.PacketID, unreleased{stored: id})
	}
	for id, m := range from.Retained() {
		r.retained.Put(m, id)
	}

	// So far all was as it is on disk. What follows changes it.
	r.journal.StartRecording()
	for id, filter := range from.Groups() {
		if x.groupsByID[id] == nil { // none of its members had a stored session
			x.endedGroups[id] = filter
			r.journal.RemoveGroup(id)
		}
	}
	for id, b := range from.Backlogs() {
		x.restoreBacklog(id, b)
	}
	for _, d := range from.Deliveries() {
		x.restoreDelivery(d)
	}
	r.resetOwnStates()
	for _, s := range wereConnected {
		s.save()
	}
	for _, s := range sessions {
		s.updateOfflineBytes()
		r.startTimers(s)
	}
	return nil
}

func parseFilters(from *journal.Snapshot, rules match.Rules) (map[journal.SubscriptionID]match.Filter, error) {
	filters := map[journal.SubscriptionID]match.Filter{}
	for id, sub := range from.Subscriptions() {
		filter, err := rules.Parse(sub.Filter)
		if err != nil {
			return nil, err
		}
		if filter.Shared() != (sub.Group != 0) {
			return nil, fmt.Errorf("%.120q is shared under one and not under the other", sub.Filter)
		}
		filters[id] = filter
	}
	return filters, nil
}

// A restorer finds what has been restored so far by its id in storage.
type restorer struct {
	*Router
	sessionsByID map[journal.SessionID]*Session
	groupsByID   map[journal.GroupID]*Group
	endedGroups  map[journal.GroupID]string // their filters, for the log
}

// restoreSession counts a client that was connected as having left just now, since it had
// no way to come back sooner.
func (x *restorer) restoreSession(id journal.SessionID, stored journal.Session, o RestoreOptions) *Session {
	s := x.sessions.add(x.services, stored.ClientID, stored.User)
	s.setStored(id)
	s.permissions = o.Authorize(s.user, s.id)
	s.expiry = o.LimitExpiry(stored.Expiry)
	s.will, s.willDelay = stored.Will, stored.WillDelay
	s.left = stored.Left
	if stored.Connected {
		s.left = x.clock.Now()
	}
	x.sessionsByID[id] = s
	return s
}

func (x *restorer) restoreSubscription(id journal.SubscriptionID, stored journal.Subscription, filter match.Filter) {
	s := x.sessionsByID[stored.Session]
	sub := s.Subscription(filter.String())
	if sub == nil {
		sub = x.addSubscription(s, filter)
	}
	sub.stored = id
	sub.Options = Options{ID: stored.IDs, QoS: stored.QoS, NoLocal: stored.NoLocal, RetainAsPublished: stored.RetainAsPublished}
	if g := sub.Group(); g != nil {
		g.setStored(stored.Group)
		x.groupsByID[stored.Group] = g
	}
}

func (x *restorer) restoreBacklog(id journal.QueueID, b journal.Backlog) {
	switch s, g := x.sessionsByID[journal.SessionID(id)], x.groupsByID[journal.GroupID(id)]; {
	case b.Length == 0:
	case s != nil:
		s.queue.restoreTail(b)
		x.offline.update(s)
	case g != nil:
		g.queue.restoreTail(b)
	default:
		x.journal.DropQueue(id, b.Bytes)
		x.report.DropMany(x.subjectFor(id), report.SessionEnded, b.Length)
	}
}

// restoreDelivery puts a copy that had been sent where the end of every connection would have left it.
func (x *restorer) restoreDelivery(d journal.Delivery) {
	s, g := x.sessionsByID[d.Session], x.groupsByID[journal.GroupID(d.Queue)]
	switch {
	case g != nil && d.QoS < 2: // it was back in the backlog, where it has QoS 0, or goes back there
		if d.PacketID != 0 {
			x.journal.SaveReturned(d.Delivery)
		}
		g.queue.pushToHead(d.Unbound())
	case s == nil:
		x.journal.Remove(d.Delivery)
		if !d.Received {
			x.report.Drop(x.subjectFor(d.Queue), report.SessionEnded)
		}
	default:
		x.restoreFlight(s, g, d)
	}
}

// restoreFlight ties a flight to its group g only if the session is still a member.
func (x *restorer) restoreFlight(s *Session, g *Group, d journal.Delivery) {
	var member *Subscription
	if g != nil {
		member = s.Subscription(g.filter.String())
	}
	if member == nil {
		g = nil
	}
	s.restoreFlight(d.PacketID, d.Delivery, g, d.Received)
	if member != nil {
		g.dispatcher.onSent(member, d.Message)
	}
}

func (x *restorer) subjectFor(queue journal.QueueID) report.Subject {
	id := journal.GroupID(queue)
	if g := x.groupsByID[id]; g != nil {
		return g.queue.owner
	}
	if filter, found := x.endedGroups[id]; found {
		return report.Group(filter)
	}
	return report.Group("(ended)")
}
