package routing

import (
	"example.com/mq/internal/broker/budget"
	"example.com/mq/internal/broker/message"
	"example.com/mq/internal/mqtt/wire"
	"example.com/mq/pkg/match"
)

// Subscribe adds a subscription to a connected session, or replaces the options of one that
// it has. [Session.SendAfterSuback] must follow.
func (r *Router) Subscribe(s *Session, filter match.Filter, o Options) (sub *Subscription, isNew bool, refusal *wire.Error) {
	someReadable, allReadable := true, true
	if s.permissions != nil {
		someReadable, allReadable = s.permissions.Readable(filter)
	}
	if !someReadable {
		return nil, false, wire.Errorf(wire.NotAuthorized, "it may read nothing that %.120q matches", filter)
	}
	sub = s.subscriptions[filter.String()]
	isNew = sub == nil
	if isNew {
		if refusal := r.checkRoomForSubscription(s, filter); refusal != nil {
			return nil, false, refusal
		}
		sub = r.addSubscription(s, filter)
	}
	sub.allReadable = allReadable
	sub.setOptions(o)
	return sub, isNew, nil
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
		s.stopAwaitingRoom(sub)
		g.remove(sub)
	}
}

func (s *Session) addSubscriptionBytes(n int) {
	s.subscriptionBytes += n
	s.budget.AddSubscriptions(n)
	s.updateOfflineBytes()
}

// minRetainedEntries is how many deliveries may wait, at the least, in a queue that is to take
// retained messages as well.
const minRetainedEntries = 32 << 20 / message.DeliveryOverhead

// QueueRetained queues the retained messages that a plain subscription matches, oldest first.
// They may go past the queue's limit, since their bytes are in memory already. But each takes
// an entry, so it returns false and queues nothing when the queue has too many of those, or
// all queues together have no room for them.
func (r *Router) QueueRetained(sub *Subscription) (hadRoom bool) {
	if r.like.NoRetainedForWildcards && sub.filter.HasWildcard() {
		return true
	}
	s := sub.session
	found := r.retainedFor(sub)
	maxEntries := max(r.budget.Limits().Queue/message.DeliveryOverhead, minRetainedEntries)
	if len(found) > 0 && s.backlog.Len() > maxEntries || !r.budget.HasRoomToQueue(message.DeliveryOverhead*len(found)) {
		return false
	}
	for _, m := range found {
		d := sub.deliveryOf(m)
		d.Retain = true // [MQTT-3.3.1-9]
		s.enqueueRetained(d)
	}
	return true
}

// retainedFor returns the retained messages that a subscription may get, and counts those
// that it may not read. The topics under $SYS behave as if retained, and come first.
func (r *Router) retainedFor(sub *Subscription) []*message.Message {
	denied := 0
	retained := r.retained.Matching(sub.filter, func(m *message.Message) bool {
		if m.Expired(r.clock.Now()) || sub.excludes(m) {
			return false
		}
		if !sub.mayReceive(m) {
			denied++
			return false
		}
		return true
	})
	r.report.CountDenied(denied)
	if !r.reachesSys(sub.filter) {
		return retained
	}
	var all []*message.Message
	for _, m := range r.sysMessages(sub.filter) {
		if sub.mayReceive(m) {
			all = append(all, m)
		}
	}
	return append(all, retained...)
}
