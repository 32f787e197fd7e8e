package embedbroker

import (
	"log/slog"
	"slices"
	"strings"

	"example.com/mq/internal/mqtt/wire"
)

// A route is what the index holds for one filter.
type route struct {
	subscriptions []*subscription
	group         *group // nil unless the filter is shared
	// first is room for the first of subscriptions. Most routes have no other, and
	// in a large index each further object on the way to it is a cache miss.
	first [1]*subscription
}

// scratch is memory that every publish reuses.
type scratch struct {
	routes     []*route
	recipients []recipient
	groups     []*group
	properties wire.Properties
	effort     int    // matches since the clock was last looked at
	round      uint64 // numbers the messages that are routed
}

type recipient struct {
	session  *session
	delivery delivery
}

var (
	errGroupIsFull    = &wire.Error{Code: wire.QuotaExceeded, Detail: "the only recipient is a group whose backlog is full and not draining"}
	errRetainedIsFull = &wire.Error{Code: wire.QuotaExceeded, Detail: "there is no room for more retained messages"}
	errQueuesAreFull  = &wire.Error{Code: wire.QuotaExceeded, Detail: "the queues have no room for a large message"}
)

// checkRoom returns why a client's publish cannot be taken just now.
func (b *Broker) checkRoom(m *message, recipients []recipient, groups []*group, durable bool) *wire.Error {
	switch {
	case len(recipients) == 0 && len(groups) > 0 && m.qos > 0 && !slices.ContainsFunc(groups, (*group).accepts):
		return errGroupIsFull
	case m.retain && !b.hasRoomToRetain(m):
		return errRetainedIsFull
	case !b.hasRoomToQueue(len(m.payload)+len(m.properties)) && len(recipients)+len(groups) > 0:
		return errQueuesAreFull
	case durable && b.journal.failing() && !m.clearsRetained():
		return errCannotStore
	}
	return nil
}

// publish gives m to everyone who has subscribed to it, and returns the code to
// acknowledge it with. The publisher is nil for a will, which is never refused.
func (b *Broker) publish(m *message, publisher *conn) (wire.Code, *wire.Error) {
	m.arrived = b.now
	recipients, groups, denied := b.findRecipients(m)
	if publisher != nil {
		durable := b.journal != nil && needsDisk(m, publisher.session, recipients, groups)
		if refusal := b.checkRoom(m, recipients, groups, durable); refusal != nil {
			for _, r := range recipients {
				r.session.recipientAt = 0
			}
			clear(recipients)
			return 0, refusal
		}
		if durable && m.qos > 0 {
			publisher.awaitDisk()
		}
	}
	b.countDenied(denied)
	b.stats.Received++
	if m.retain && publisher == nil && !b.hasRoomToRetain(m) {
		b.countDrop(party{"client", m.publisher}, DropNotRetained)
	} else if m.retain {
		b.retain(m)
	}
	for i := range recipients {
		r := &recipients[i]
		r.session.recipientAt = 0
		r.session.deliver(r.delivery, publisher)
		*r = recipient{}
	}
	for _, g := range groups {
		g.deliver(m, publisher)
	}
	if b.logsPublishes {
		b.log(slog.LevelDebug, "published", "client", m.publisher, "topic", strings.Clone(m.topic), "qos", m.qos,
			"retain", m.retain, "bytes", len(m.payload), "subscribers", len(recipients), "groups", len(groups))
	}
	if len(recipients)+len(groups) == 0 {
		return wire.NoMatchingSubscribers, nil
	}
	return wire.Success, nil
}

// findRecipients returns one delivery for each session with a matching plain
// subscription, the matching groups, and how many sessions may not have m.
func (b *Broker) findRecipients(m *message) (recipients []recipient, groups []*group, denied int) {
	s := &b.scratch
	s.routes = b.routes.AppendMatches(s.routes[:0], m.topic)
	recipients, groups = s.recipients[:0], s.groups[:0]
	s.round++
	for _, r := range s.routes {
		if r.group != nil {
			groups = append(groups, r.group)
			continue
		}
		s.effort += len(r.subscriptions)
		for _, sub := range r.subscriptions {
			if sub.excludes(m) || sub.session.deniedIn == s.round {
				continue
			}
			if !sub.mayReceive(m) {
				denied, sub.session.deniedIn = denied+1, s.round
				continue
			}
			if at := sub.session.recipientAt; at > 0 {
				recipients[at-1].delivery.merge(sub.deliveryOf(m))
				continue
			}
			recipients = append(recipients, recipient{session: sub.session})
			recipients[len(recipients)-1].delivery = sub.deliveryOf(m)
			sub.session.recipientAt = len(recipients)
		}
	}
	s.recipients, s.groups = recipients, groups
	s.effort += len(groups)
	return recipients, groups, denied
}

// merge folds in the copy of an overlapping subscription [MQTT-3.3.4-2], [MQTT-3.3.4-4].
func (d *delivery) merge(other delivery) {
	d.qos, d.retain = max(d.qos, other.qos), d.retain || other.retain
	d.ids = newSubscriptionIDs(append(d.ids.encoded(), other.ids.encoded()...))
}
