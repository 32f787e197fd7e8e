package routing

import (
	"slices"

	"github.com/gammazero/deque"

	"example.com/mq/internal/broker/message"
	"example.com/mq/pkg/match"
)

// A route is what the index holds for one filter.
type route struct {
	subscriptions []*Subscription
	group         *Group // nil unless the filter is shared
	// first is room for the first of subscriptions. Most routes have no other, and
	// in a large index each further object on the way to it is a cache miss.
	first [1]*Subscription
}

// A routeTable finds the subscriptions that match a topic. It has no cache of matches,
// since topics that hold device ids would miss it.
type routeTable struct {
	services *services // for new groups
	strategy Strategy

	index                              match.Index[*route]
	groups                             map[*Group]struct{}
	subscriptions, sharedSubscriptions int

	ended deque.Deque[*Session] // those whose subscriptions have yet to be removed

	searches uint64 // counts the calls of findRecipients
	matched  int    // see [Router.Matched]
	// Every search reuses this memory.
	matches []*route
	found   recipients
}

// recipients is who gets one message.
type recipients struct {
	sessions []recipient // with a plain subscription
	groups   []*Group
	denied   int // sessions that have subscribed to it, and may not read it
}

type recipient struct {
	session  *Session
	delivery message.Delivery
	reserved bool // it was found to have room before the publish was taken
}

func (r *recipients) count() int { return len(r.sessions) + len(r.groups) }

// add makes a subscription, and the route and the group for it if it is the first.
func (t *routeTable) add(s *Session, filter match.Filter) *Subscription {
	r, found := t.index.Get(filter)
	if !found {
		r = &route{}
		r.subscriptions = r.first[:0]
		if filter.Shared() {
			r.group = newGroup(t.services, r, filter, t.strategy)
			t.groups[r.group] = struct{}{}
		}
		t.index.Set(filter, r)
	}
	sub := &Subscription{session: s, route: r, filter: filter, routeAt: len(r.subscriptions)}
	r.subscriptions = append(r.subscriptions, sub)
	if cap(r.subscriptions) > len(r.first) {
		clear(r.first[:]) // the list has moved, and this must not keep a subscription in memory
	}
	t.subscriptions++
	if r.group != nil {
		t.sharedSubscriptions++
	}
	return sub
}

// remove undoes add.
func (t *routeTable) remove(sub *Subscription) {
	r := sub.route
	last := len(r.subscriptions) - 1
	r.subscriptions[sub.routeAt] = r.subscriptions[last]
	r.subscriptions[sub.routeAt].routeAt = sub.routeAt
	r.subscriptions = slices.Delete(r.subscriptions, last, last+1)
	t.subscriptions--
	if r.group != nil {
		t.sharedSubscriptions--
	}
	if len(r.subscriptions) == 0 {
		t.index.Delete(sub.filter)
		delete(t.groups, r.group)
	}
}

// findRecipients returns the matching groups, and one delivery for each session that has a
// matching plain subscription. The caller must pass the result to finish before the next search.
func (t *routeTable) findRecipients(m *message.Message) *recipients {
	t.searches++
	t.matches = t.index.AppendMatches(t.matches[:0], m.Topic)
	sessions, groups, denied := t.found.sessions[:0], t.found.groups[:0], 0
	for _, r := range t.matches {
		if r.group != nil {
			groups = append(groups, r.group)
			continue
		}
		t.matched += len(r.subscriptions)
		for _, sub := range r.subscriptions {
			s := sub.session
			if s.ended || sub.excludes(m) || s.deniedIn == t.searches {
				continue
			}
			if !sub.mayReceive(m) {
				s.deniedIn = t.searches
				denied++
				continue
			}
			if s.recipientAt > 0 {
				sessions[s.recipientAt-1].delivery.Merge(sub.deliveryOf(m))
				continue
			}
			sessions = append(sessions, recipient{session: s})
			sessions[len(sessions)-1].delivery = sub.deliveryOf(m)
			s.recipientAt = int32(len(sessions))
		}
	}
	t.matched += len(groups)
	t.found.sessions, t.found.groups, t.found.denied = sessions, groups, denied
	return &t.found
}

// finish clears the marks of the search, and its references to sessions and messages.
func (r *recipients) finish() {
	for i := range r.sessions {
		r.sessions[i].session.recipientAt = 0
		r.sessions[i] = recipient{}
	}
}

// HasSubscriber reports whether some subscription matches a topic.
func (r *Router) HasSubscriber(topic string) bool {
	return slices.ContainsFunc(r.routes.index.AppendMatches(r.routes.matches[:0], topic), (*route).isInUse)
}

// HasRoute reports whether some session has subscribed to this very filter.
func (r *Router) HasRoute(f match.Filter) bool {
	route, found := r.routes.index.Get(f)
	return found && route.isInUse()
}

// isInUse reports whether the route has a subscription of a session that has not ended.
func (r *route) isInUse() bool {
	return slices.ContainsFunc(r.subscriptions, func(sub *Subscription) bool { return !sub.session.ended })
}

// Matched returns how many subscriptions have matched since ResetMatched. It tells the caller
// when it is worth looking at how long the lock has been held.
func (r *Router) Matched() int { return r.routes.matched }

// ResetMatched sets Matched to zero.
func (r *Router) ResetMatched() { r.routes.matched = 0 }
