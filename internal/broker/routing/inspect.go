package routing

import (
	"iter"
	"maps"
	"slices"
	"time"

	"example.com/mq/internal/broker/clock"
	"example.com/mq/internal/broker/flight"
	"example.com/mq/internal/broker/message"
	"example.com/mq/internal/broker/report"
	"example.com/mq/internal/mqtt/wire"
	"example.com/mq/pkg/match"
)

// This file is what an operator can see of sessions and groups. A caller may give up the lock
// while it ranges over any of them.

// Since returns how long the session has been connected, or offline.
func (s *Session) Since() time.Duration {
	if s.client == nil {
		return s.clock.Now() - s.left
	}
	return s.overdue.connected.Age(s.clock.Now())
}

// ExpiresAfter returns how long the session may be offline, or zero if it either ends at once or never does.
func (s *Session) ExpiresAfter() time.Duration {
	if s.expiry == wire.NeverExpires {
		return 0
	}
	return clock.Seconds(s.expiry)
}

// ClaimedUser is that of the session's last [Terms].
func (s *Session) ClaimedUser() string { return s.claimedUser }

// Waiting returns how many messages wait for the session's plain subscriptions.
func (s *Session) Waiting() int { return s.queue.len() }

// Unacknowledged returns how many messages the session has been sent and has not finished with.
func (s *Session) Unacknowledged() int { return s.flights.Len() }

// Flights sums up all of those. It reads every slot for a flight.
func (s *Session) Flights() Flights {
	var all Flights
	if s.flights.Len() > 0 {
		for f := range s.flights.All {
			all.add(s, f)
		}
	}
	return all
}

// FlightsByGroup is Flights for those from each group.
func (s *Session) FlightsByGroup() map[*Group]Flights {
	if s.flights.Shared() == 0 {
		return nil
	}
	groups := map[*Group]Flights{}
	var current *Group // most often all are from one, which then needs no lookups
	var sum Flights
	for f := range s.flights.All {
		if f.Group != current {
			groups[current] = sum
			current, sum = f.Group, groups[f.Group]
		}
		sum.add(s, f)
	}
	groups[current] = sum
	return groups
}

// Flights sums up some of one session's.
type Flights struct {
	Count, QoS2 int
	OldestAge   time.Duration
	Silent      time.Duration // the part of OldestAge since the client last connected or acknowledged anything
}

func (sum *Flights) add(s *Session, f *flight.Flight[Group]) {
	now := s.clock.Now()
	sum.Count++
	if f.QoS == 2 && !f.Received {
		sum.QoS2++
	}
	sum.OldestAge = max(sum.OldestAge, f.Sent.Age(now))
	sum.Silent = min(sum.OldestAge, s.overdue.lastSign().Age(now))
}

// DescribeFull returns nil unless the session's queue is one of [Router.FullQueues].
func (s *Session) DescribeFull() *report.FullQueue { return s.queue.pressure.DescribeFull() }

// Subscriptions ranges over the session's, in no order.
func (s *Session) Subscriptions() iter.Seq[*Subscription] { return maps.Values(s.subscriptions) }

// Session returns the one that has subscribed.
func (sub *Subscription) Session() *Session { return sub.session }

// Filter returns what it has subscribed to.
func (sub *Subscription) Filter() match.Filter { return sub.filter }

// Delivered returns how many messages a member's group has sent it.
func (sub *Subscription) Delivered() uint64 { return sub.delivered }

// Unread returns how long a member's group has waited for it to read its connection, or zero.
// At QoS 0 that is the only sign of a member that is stuck.
func (sub *Subscription) Unread() time.Duration {
	s := sub.session
	if !sub.awaitsRoom || s.client == nil || s.client.Outbox.HasRoom() {
		return 0
	}
	return max(s.overdue.passedOver, s.overdue.lastSign()).Age(s.clock.Now())
}

// HasLeft reports whether a member has unsubscribed.
func (sub *Subscription) HasLeft() bool { return sub.removed }

// WouldBring reports whether a QoS 1 message on a topic could reach the session this way, now or
// when it connects again.
func (sub *Subscription) WouldBring(topic string) bool {
	isKept := sub.session.client != nil || sub.QoS > 0 || sub.Group() != nil && !sub.Group().bindsAtOnce
	return isKept && sub.filter.Match(topic) && sub.mayReceive(&message.Message{Topic: topic})
}

// Group returns nil unless the filter, with its prefix, has one.
func (r *Router) Group(filter string) *Group {
	parsed, err := r.like.Rules.Parse(filter)
	if err != nil {
		return nil
	}
	route, found := r.routes.index.Get(parsed)
	if !found {
		return nil
	}
	return route.group
}

// Groups ranges over all of them, in no order.
func (r *Router) Groups() iter.Seq[*Group] { return maps.Keys(r.routes.groups) }

// Filter returns the group's, with its prefix.
func (g *Group) Filter() string { return g.filter.String() }

// Members returns a list of the present ones, in no order.
func (g *Group) Members() []*Subscription { return slices.Clone(g.members()) }

// BindsAtOnce is as in [Strategy].
func (g *Group) BindsAtOnce() bool { return g.bindsAtOnce }

// Unacknowledged returns how many messages members have been sent and have not finished with.
func (g *Group) Unacknowledged() int { return g.flights.Len() }

// Throughput returns how many messages the group has taken, and how many its members have finished with.
func (g *Group) Throughput() (received, completed uint64) { return g.received, g.completed }

// DescribeFull returns nil unless the group's queue is one of [Router.FullQueues].
func (g *Group) DescribeFull() *report.FullQueue { return g.queue.pressure.DescribeFull() }
