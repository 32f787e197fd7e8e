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

var (
	errGroupIsFull    = &wire.Error{Code: wire.QuotaExceeded, Detail: "the only recipient is a group whose backlog is full and not draining"}
	errRetainedIsFull = &wire.Error{Code: wire.QuotaExceeded, Detail: "there is no room for more retained messages"}
	errQueuesAreFull  = &wire.Error{Code: wire.QuotaExceeded, Detail: "the queues have no room for a large message"}

	// ErrCannotStore refuses what needs the disk while commits fail.
	ErrCannotStore = &wire.Error{Code: wire.QuotaExceeded, Detail: "the broker's disk is full or failing"}
)

// Publish routes a message from a connected session. It returns the code to acknowledge it
// with, or else why it was not routed at all. It may put a gate in the publisher's outbox, so
// the acknowledgement must be buffered only after it has returned.
func (r *Router) Publish(m *message.Message, from *Session) (wire.Code, *wire.Error) {
	if refusal := r.CheckPermission(from.id, from.permissions, m.Topic); refusal != nil {
		return 0, refusal
	}
	m.Arrived = r.clock.Now()
	to := r.routes.findRecipients(m)
	durable := r.journal != nil && needsDisk(m, from, to)
	refusal := r.makeRoomFor(m, to, durable)
	if refusal != nil {
		to.finish()
		return 0, refusal
	}
	if durable && m.QoS > 0 {
		from.client.Outbox.GateOnChanges()
	}
	if m.Retain {
		r.retained.Set(m)
	}
	r.deliverAll(m, to, &from.client.Publisher)
	if to.count() == 0 {
		return wire.NoMatchingSubscribers, nil
	}
	return wire.Success, nil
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
	r.deliverAll(m, r.routes.findRecipients(m), nil)
}

func (r *Router) deliverAll(m *message.Message, to *recipients, publisher *backpressure.Publisher) {
	r.report.CountDenied(to.denied)
	r.report.Received++
	for i := range to.sessions {
		recipient := &to.sessions[i]
		recipient.session.deliver(recipient.delivery, publisher)
	}
	to.finish()
	for _, g := range to.groups {
		g.deliver(m, publisher)
	}
	if r.logsPublishes {
		r.report.Log(slog.LevelDebug, "published", "client", m.PublisherID, "topic", strings.Clone(m.Topic), "qos", m.QoS,
			"retain", m.Retain, "bytes", len(m.Payload), "subscribers", len(to.sessions), "groups", len(to.groups))
	}
}

// makeRoomFor returns why a client's publish cannot be taken just now. To find out, it may
// drop expired messages from a group.
func (r *Router) makeRoomFor(m *message.Message, to *recipients, durable bool) *wire.Error {
	if onlyGroups := len(to.sessions) == 0 && len(to.groups) > 0; onlyGroups && m.QoS > 0 {
		hasRoom := makeRoomInAny(to.groups)
		if !hasRoom {
			return errGroupIsFull
		}
	}
	switch {
	case m.Retain && !r.retained.HasRoomFor(m):
		return errRetainedIsFull
	case to.count() > 0 && !r.budget.HasRoomToQueue(len(m.Payload)+len(m.Properties)):
		return errQueuesAreFull
	case durable && r.journal.Err() != nil && !m.ClearsRetained():
		return ErrCannotStore
	}
	return nil
}

func makeRoomInAny(groups []*Group) bool {
	for _, g := range groups {
		hasRoom := g.queue.makeRoom()
		if hasRoom {
			return true
		}
	}
	return false
}

// needsDisk reports whether a publish leaves anything to store.
func needsDisk(m *message.Message, from *Session, to *recipients) bool {
	return m.Retain ||
		m.QoS > 0 && len(to.groups) > 0 ||
		m.QoS == 2 && from.IsStored() ||
		slices.ContainsFunc(to.sessions, func(r recipient) bool { return r.session.stores(r.delivery) })
}
