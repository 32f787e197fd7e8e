package routing

import (
	"slices"

	"example.com/mq/internal/broker/backpressure"
	"example.com/mq/internal/broker/message"
	"example.com/mq/internal/broker/report"
	"example.com/mq/internal/mqtt/wire"
)

// This file decides whether a client's publish is taken. An acknowledgement promises the message
// to every group that has a connected member, and if a group is to miss it, to someone who keeps it.

var (
	errGroupIsStalled = &wire.Error{Code: wire.QuotaExceeded, Detail: "it is for a group whose backlog is full and not draining"}
	errGroupIsOffline = &wire.Error{Code: wire.QuotaExceeded, Detail: "it is for a group whose backlog is full and whose members are offline"}
	errRetainedIsFull = &wire.Error{Code: wire.QuotaExceeded, Detail: "there is no room for more retained messages"}
	errQueuesAreFull  = &wire.Error{Code: wire.QuotaExceeded, Detail: "all queues together have no room for it"}

	// ErrCannotStore refuses what needs the disk while commits fail.
	ErrCannotStore = &wire.Error{Code: wire.QuotaExceeded, Detail: "the broker's disk is full or failing"}
)

// checkLimits returns why a publish cannot go to anyone just now.
func (r *Router) checkLimits(m *message.Message, to *recipients, durable bool) *wire.Error {
	switch {
	case m.Retain && !r.retained.HasRoomFor(m):
		return errRetainedIsFull
	case durable && r.journal.Err() != nil && !m.ClearsRetained():
		return ErrCannotStore
	case !r.budget.HasFullPool():
		return nil
	}
	// From here on, only a copy that was never promised may be lost to what others have queued.
	mayRefuse := m.QoS > 0 && r.policy.Mode != backpressure.Drop
	if !r.budget.HasRoomToQueue(len(m.Payload) + len(m.Properties)) {
		if mayRefuse && (len(to.groups) > 0 || slices.ContainsFunc(to.sessions, recipient.isPromised)) {
			return errQueuesAreFull
		}
		to.dropAll()
	}
	if mayRefuse {
		return reserveInDrainingSessions(to)
	}
	return nil
}

func (r recipient) isPromised() bool { return r.delivery.QoS > 0 }

// reserveInDrainingSessions refuses a publish if a subscriber that does its part would lose its copy. Otherwise
// each of those keeps its room, even when the copies for the others make all queues overflow.
func reserveInDrainingSessions(to *recipients) *wire.Error {
	for i := range to.sessions {
		r := &to.sessions[i]
		pressure := &r.session.queue.pressure
		if !r.isPromised() || !pressure.IsDraining() {
			continue
		}
		r.reserved = pressure.HasRoom(r.delivery.QoS)
		if !r.reserved {
			return errQueuesAreFull
		}
	}
	return nil
}

// isWatcher reports whether the recipient does not keep the message while it is away.
func (r recipient) isWatcher() bool { return !r.isPromised() || r.session.expiry == 0 }

// checkGroups returns why a publish at QoS 1 or 2 must be refused for the sake of a group.
// Otherwise it leaves in to.groups only those that have room.
func (r *Router) checkGroups(m *message.Message, to *recipients) *wire.Error {
	var full []*Group
	missed := false // by a group that was promised it
	for _, g := range to.groups {
		hasRoom := g.makeRoom(m)
		if hasRoom {
			continue
		}
		full = append(full, g)
		if g.isDenied(m) {
			continue
		}
		if g.isConnected() {
			return errGroupIsStalled
		}
		// A group that is under its own limit lacks room only for what others have queued, and must not pay for that.
		if bytes, pool := g.queue.FillAt(m.QoS); bytes < pool.QueueLimit() {
			return errQueuesAreFull
		}
		missed = true
	}
	if len(full) == 0 {
		return nil
	}
	to.removeGroups(full)
	if missed && !slices.ContainsFunc(to.groups, func(g *Group) bool { return !g.isDenied(m) }) {
		kept := reserveInPersistentSession(to)
		if !kept {
			return errGroupIsOffline
		}
	}
	for _, g := range full {
		g.queue.countDrop(report.QueueFull)
	}
	return nil
}

// reserveInPersistentSession finds one that takes the message at QoS 1 or 2.
func reserveInPersistentSession(to *recipients) (found bool) {
	for i := range to.sessions {
		r := &to.sessions[i]
		if r.isWatcher() {
			continue
		}
		r.reserved = r.session.queue.makeRoom(r.delivery.QoS)
		if r.reserved {
			return true
		}
	}
	return false
}

// removeGroups leaves some groups out.
func (r *recipients) removeGroups(full []*Group) {
	r.groups = slices.DeleteFunc(r.groups, func(g *Group) bool {
		isFull := len(full) > 0 && g == full[0] // they are in the same order
		if isFull {
			full = full[1:]
		}
		return isFull
	})
}

// dropAll counts every copy as dropped, and leaves no recipient.
func (r *recipients) dropAll() {
	for _, each := range r.sessions {
		each.session.queue.countDrop(report.QueueFull)
	}
	for _, g := range r.groups {
		g.queue.countDrop(report.QueueFull)
	}
	r.finish()
	r.sessions, r.groups = r.sessions[:0], r.groups[:0]
}
