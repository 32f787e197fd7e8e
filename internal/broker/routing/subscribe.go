package routing

import (
	"slices"

	"example.com/mq/internal/broker/budget"
	"example.com/mq/internal/mqtt/wire"
	"example.com/mq/pkg/match"
)

// Subscribe adds a subscription to a connected session, or replaces the options of one that
// it has. [Session.SendAfterSuback] must follow.
func (r *Router) Subscribe(s *Session, filter match.Filter, o Options) (sub *Subscription, refusal *wire.Error) {
	allReadable, refusal := r.CheckSubscribe(s, filter)
	if refusal != nil {
		return nil, refusal
	}
	sub = s.subscriptions[filter.String()]
	if sub == nil {
		sub = r.addSubscription(s, filter)
	}
	sub.allReadable, sub.checkedAt = allReadable, s.permissionChanges
	sub.setOptions(o)
	return sub, nil
}

// CheckSubscribe returns why Subscribe would refuse a filter just now, or else whether the
// session may receive all that it matches.
func (r *Router) CheckSubscribe(s *Session, filter match.Filter) (allReadable bool, refusal *wire.Error) {
	someReadable, allReadable := true, true
	if s.permissions != nil {
		someReadable, allReadable = s.permissions.Readable(filter)
	}
	switch {
	case !someReadable:
		return false, wire.Errorf(wire.NotAuthorized, "it may read nothing that %.120q matches", filter)
	case s.subscriptions[filter.String()] == nil:
		return allReadable, r.checkRoomForSubscription(s, filter)
	}
	return allReadable, nil
}

func (r *Router) checkRoomForSubscription(s *Session, f match.Filter) *wire.Error {
	if len(s.subscriptions) >= r.maxSubscriptions {
		return wire.Errorf(wire.QuotaExceeded, "%.120q is past the limit of %d subscriptions", f, r.maxSubscriptions)
	}
	if refusal := r.budget.CheckSubscription(f, s.subscriptionBytes); refusal != nil {
		return refusal
	}
	if s.expiry != 0 {
		return r.budget.CheckOffline(budget.SubscriptionCost(f))
	}
	return nil
}

// Subscription returns nil unless the session has one whose filter is the same
// text, character for character [MQTT-3.10.4-1].
func (s *Session) Subscription(filter string) *Subscription { return s.subscriptions[filter] }

func (r *Router) addSubscription(s *Session, filter match.Filter) *Subscription {
	sub := r.routes.add(s, filter)
	if s.subscriptions == nil {
		s.subscriptions = map[string]*Subscription{}
	}
	s.subscriptions[filter.String()] = sub
	s.addSubscriptionBytes(budget.SubscriptionCost(filter))
	if r.reachesSys(filter) {
		r.addSysWatcher()
	}
	if g := sub.Group(); g != nil {
		s.addMembership(sub)
		if s.client != nil {
			g.memberArrived()
		}
		s.awaitRoom(sub) // so that the group sends it nothing ahead of the SUBACK
	}
	return sub
}

// Unsubscribe removes a subscription. If it is the last of a group, the group's backlog is dropped.
func (r *Router) Unsubscribe(sub *Subscription) {
	s := sub.session
	r.routes.remove(sub)
	delete(s.subscriptions, sub.filter.String())
	r.journal.RemoveSubscription(sub.stored)
	s.addSubscriptionBytes(-budget.SubscriptionCost(sub.filter))
	if r.reachesSys(sub.filter) {
		r.removeSysWatcher()
	}
	if g := sub.Group(); g != nil {
		s.removeMembership(sub)
		s.stopAwaitingRoom(sub)
		g.remove(sub)
	}
}

func (s *Session) addMembership(member *Subscription) {
	member.memberAt = len(s.memberships)
	s.memberships = append(s.memberships, member)
}

func (s *Session) removeMembership(member *Subscription) {
	last := len(s.memberships) - 1
	s.memberships[member.memberAt] = s.memberships[last]
	s.memberships[member.memberAt].memberAt = member.memberAt
	s.memberships = slices.Delete(s.memberships, last, last+1)
}

func (s *Session) addSubscriptionBytes(n int) {
	s.subscriptionBytes += n
	s.budget.AddSubscriptions(n)
	s.updateOfflineBytes()
}
