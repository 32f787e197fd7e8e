package routing

import (
	"slices"

	"example.com/mq/internal/broker/journal"
	"example.com/mq/internal/broker/message"
	"example.com/mq/pkg/match"
)

// A Subscription ties a session to a route. On a shared route it is a member of the group.
// The fields that routing reads come first, to share a cache line.
type Subscription struct {
	session *Session
	Options
	allReadable bool   // the session could receive whatever the filter matches, at checkedAt
	awaitsRoom  bool   // a member is in its session's awaitingRoom, and so out of the group's sight
	removed     bool   // a member has unsubscribed
	checkedAt   uint64 // the session's permissionChanges when the client last subscribed
	delivered   uint64 // counts what a member's group has sent it

	route    *route
	filter   match.Filter
	routeAt  int // its place in route.subscriptions
	memberAt int // a member's place in its session's memberships
	stored   journal.SubscriptionID
	commit   journal.Commit // the one that stores its options
}

// Options are what a SUBSCRIBE asks for, as far as the broker grants it.
type Options struct {
	ID                message.SubscriptionIDs // it must have no spare capacity, since Merge appends to it
	QoS               byte
	NoLocal           bool
	RetainAsPublished bool
}

func (o Options) equal(other Options) bool {
	return slices.Equal(o.ID.Encoded(), other.ID.Encoded()) &&
		o.QoS == other.QoS && o.NoLocal == other.NoLocal && o.RetainAsPublished == other.RetainAsPublished
}

// Group returns nil unless the filter is shared.
func (sub *Subscription) Group() *Group { return sub.route.group }

// ClientID returns the id of its session.
func (sub *Subscription) ClientID() string { return sub.session.id }

// IsConnected reports whether a member is still subscribed, and its session has a client.
func (sub *Subscription) IsConnected() bool { return !sub.removed && sub.session.client != nil }

func (sub *Subscription) excludes(m *message.Message) bool {
	return sub.NoLocal && m.PublisherID == sub.session.id // [MQTT-3.8.3-3]
}

func (sub *Subscription) deliveryOf(m *message.Message) message.Delivery {
	flags := message.Flags{QoS: min(m.QoS, sub.QoS), Retain: m.Retain && sub.RetainAsPublished}
	return message.Delivery{Message: m, IDs: sub.ID, Flags: flags}
}

// bind applies a member's options to its group's copy.
func (sub *Subscription) bind(d message.Delivery) message.Delivery {
	bound := sub.deliveryOf(d.Message)
	bound.Stored = d.Stored
	return bound
}

// canTake reports whether a member is connected, may read d, and takes packets of its size.
// Whether it has room just now is another matter.
func (sub *Subscription) canTake(d message.Delivery) bool {
	c := sub.session.client
	return c != nil && sub.mayReceive(d.Message) && c.Outbox.Fits(sub.bind(d))
}

// setOptions stores the subscription if its session is stored, and has the SUBACK wait for
// that. One that is repeated unchanged needs no disk, which may be full.
func (sub *Subscription) setOptions(o Options) {
	changed := sub.stored == 0 || !sub.equal(o)
	sub.Options = o
	s := sub.session
	if !s.IsStored() {
		return
	}
	if changed {
		saved := journal.Subscription{
			Session: s.stored, Filter: sub.filter.String(),
			IDs: o.ID, QoS: o.QoS, NoLocal: o.NoLocal, RetainAsPublished: o.RetainAsPublished,
		}
		if g := sub.Group(); g != nil {
			saved.Group = g.stored
		}
		sub.stored = s.journal.SaveSubscription(sub.stored, saved)
		sub.commit = s.journal.Request()
	}
	s.client.Outbox.GateOn(sub.commit)
}
