package embedbroker

import (
	"slices"

	"example.com/mq/internal/store"
	"example.com/mq/pkg/match"
)

// A subscription ties a session to a route. On a shared route it is a member of the group.
// What routing reads comes first, to share a cache line.
type subscription struct {
	session *session
	subscriptionOptions
	allReadable bool // the session may receive whatever the filter matches
	parked      bool // a member waits in its session's list, not in the group's
	left        bool // a member has unsubscribed

	route   *route
	filter  match.Filter
	routeAt int // its place in route.subscriptions
	record  store.Number
	commit  uint64 // the one that stores its options
}

type subscriptionOptions struct {
	id                subscriptionIDs // clipped, so that merge copies it
	qos               byte
	noLocal           bool
	retainAsPublished bool
}

func (o subscriptionOptions) equal(other subscriptionOptions) bool {
	return slices.Equal(o.id.encoded(), other.id.encoded()) && o.qos == other.qos && o.noLocal == other.noLocal && o.retainAsPublished == other.retainAsPublished
}

func (sub *subscription) isAvailable() bool { return !sub.left && sub.session.conn != nil }

func (sub *subscription) excludes(m *message) bool {
	return sub.noLocal && m.publisher == sub.session.id // [MQTT-3.8.3-3]
}

func (sub *subscription) deliveryOf(m *message) delivery {
	return delivery{m, sub.id, nil, flags{min(m.qos, sub.qos), m.retain && sub.retainAsPublished}}
}

// canTake reports whether a connected member may have d, and has no limit that keeps it out.
func (sub *subscription) canTake(d delivery) bool {
	c := sub.session.conn
	return c != nil && sub.mayReceive(d.message) && c.fits(sub.bind(d))
}

// bind applies a member's options to its group's copy.
func (sub *subscription) bind(d delivery) delivery {
	bound := sub.deliveryOf(d.message)
	bound.slip = d.slip
	return bound
}

// subscribe returns the session's subscription to filter, making it if need be.
func (s *session) subscribe(filter match.Filter) (sub *subscription, isNew bool) {
	if sub := s.subscriptions[filter.String()]; sub != nil {
		return sub, false
	}
	b := s.broker
	r, found := b.routes.Get(filter)
	if !found {
		r = &route{}
		r.subscriptions = r.first[:0]
		if filter.Shared() {
			r.group = newGroup(b, r, filter)
		}
		b.routes.Set(filter, r)
	}
	sub = &subscription{session: s, route: r, filter: filter, routeAt: len(r.subscriptions)}
	if r.subscriptions = append(r.subscriptions, sub); cap(r.subscriptions) > len(r.first) {
		clear(r.first[:])
	}
	if s.subscriptions == nil {
		s.subscriptions = map[string]*subscription{}
	}
	s.subscriptions[filter.String()] = sub
	sub.count(+1)
	if r.group != nil {
		if s.conn != nil {
			r.group.memberArrived()
		}
		s.park(sub) // until the pump that follows the SUBACK
	}
	return sub, true
}

// count adds the subscription to the broker's books, or with -1 takes it off.
func (sub *subscription) count(n int) {
	s, b, cost := sub.session, sub.session.broker, n*subscriptionCost(sub.filter)
	b.stats.Subscriptions += n
	b.stats.SubscriptionBytes += cost
	s.subscriptionBytes += cost
	s.recharge()
	if sub.filter.Shared() {
		b.stats.SharedSubscriptions += n
	}
	if b.watchesSys(sub.filter) {
		b.addSysWatchers(n)
	}
}

func (s *session) unsubscribe(sub *subscription) {
	r := sub.route
	last := len(r.subscriptions) - 1
	r.subscriptions[sub.routeAt] = r.subscriptions[last]
	r.subscriptions[sub.routeAt].routeAt = sub.routeAt
	r.subscriptions = slices.Delete(r.subscriptions, last, last+1)
	delete(s.subscriptions, sub.filter.String())
	s.broker.journal.remove(store.Subscriptions, sub.record)
	sub.count(-1)
	if len(r.subscriptions) == 0 {
		s.broker.routes.Delete(sub.filter)
	}
	if r.group != nil {
		r.group.remove(sub)
	}
}
