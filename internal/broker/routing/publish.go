package routing

import (
	"log/slog"
	"slices"
	"strings"

	"example.com/mq/internal/broker/backpressure"
	"example.com/mq/internal/broker/message"
	"example.com/mq/internal/broker/report"
	"example.com/mq/internal/mqtt/wire"
)

// Publish routes a message from a connected session. It returns the code to acknowledge it
// with, or else why it is refused. It may put a gate in the publisher's outbox, so
// the acknowledgement must be buffered only after it has returned.
func (r *Router) Publish(m *message.Message, from *Session) (wire.Code, *wire.Error) {
	if refusal := r.CheckPermission(from.id, from.permissions, m.Topic); refusal != nil {
		return 0, refusal
	}
	m.Arrived = r.clock.Now()
	to := r.routes.findRecipients(m)
	durable := r.journal != nil && needsDisk(m, from, to)
	code := wire.Success
	if to.count() == 0 {
		code = wire.NoMatchingSubscribers
	}
	if m.Retain || durable || r.budget.HasFullPool() { // checked here to save a call for each message
		refusal := r.checkLimits(m, to, durable)
		if refusal != nil {
			to.finish()
			return 0, refusal
		}
	}
	publisher := &from.client.Publisher
	groupsHaveRoom := len(to.groups) > 0 && m.QoS > 0 && r.policy.Mode != backpressure.Drop
	if groupsHaveRoom {
		refusal := r.checkGroups(m, to)
		if refusal != nil {
			r.deliverToWatchers(to, publisher)
			return 0, refusal
		}
	}
	if durable && m.QoS > 0 {
		from.client.Outbox.GateOnChanges()
	}
	if m.Retain {
		r.retained.Set(m)
	}
	r.deliverAll(m, to, groupsHaveRoom, publisher)
	if durable && m.QoS > 0 && r.journal.IsBehind() {
		publisher.PauseForDisk(&r.policy)
	}
	return code, nil
}

// publishAlways is Publish for a will, whose client is not there to be refused or slowed.
func (r *Router) publishAlways(m *message.Message) {
	m.Arrived = r.clock.Now()
	if m.Retain {
		if r.retained.HasRoomFor(m) {
			r.retained.Set(m)
		} else {
			r.report.Drop(report.Client(m.PublisherID), report.NotRetained)
		}
	}
	r.deliverAll(m, r.routes.findRecipients(m), false, nil)
}

func (r *Router) deliverAll(m *message.Message, to *recipients, groupsHaveRoom bool, publisher *backpressure.Publisher) {
	r.report.CountDenied(to.denied)
	r.report.Received++
	for i := range to.sessions {
		recipient := &to.sessions[i]
		recipient.session.deliver(recipient.delivery, recipient.reserved, publisher)
	}
	to.finish()
	for _, g := range to.groups {
		g.deliver(m, groupsHaveRoom, publisher)
	}
	if r.logsPublishes {
		r.report.Log(slog.LevelDebug, "published", "client", m.PublisherID, "topic", strings.Clone(m.Topic), "qos", m.QoS,
			"retain", m.Retain, "bytes", len(m.Payload), "subscribers", len(to.sessions), "groups", len(to.groups))
	}
}

// deliverToWatchers is for a publish that a group has refused. Those who only watch the topic
// get it all the same, or else one abandoned group would hide the topic from everybody.
func (r *Router) deliverToWatchers(to *recipients, publisher *backpressure.Publisher) {
	for _, recipient := range to.sessions {
		if recipient.isWatcher() {
			recipient.session.deliver(recipient.delivery, recipient.reserved, publisher)
		}
	}
	to.finish()
}

// needsDisk reports whether a publish leaves anything to store.
func needsDisk(m *message.Message, from *Session, to *recipients) bool {
	return m.Retain ||
		m.QoS > 0 && len(to.groups) > 0 ||
		m.QoS == 2 && from.IsStored() ||
		slices.ContainsFunc(to.sessions, func(r recipient) bool { return r.session.stores(r.delivery) })
}
