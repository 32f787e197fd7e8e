package routing

import "example.com/mq/internal/broker/report"

// Stats returns the present figures. Their maps are the reporter's own.
func (r *Router) Stats() report.Stats {
	usage := r.budget.Used()
	usage.RetainedBytes = r.retained.Bytes()
	return report.Stats{
		Counters:            r.report.Counters,
		Usage:               usage,
		Uptime:              r.clock.Now(),
		Connections:         r.sessions.connected,
		PeakConnections:     r.sessions.peakConnected,
		Sessions:            len(r.sessions.byID),
		Subscriptions:       r.routes.subscriptions,
		SharedSubscriptions: r.routes.sharedSubscriptions,
		Retained:            r.retained.Len(),

		Unacknowledged:       r.unacknowledged.Len(),
		OldestUnacknowledged: r.unacknowledged.OldestAge(r.clock.Now()),
		HeldPublishers:       r.policy.HeldPublishers(),
		CannotStore:          r.journal.Err() != nil,
	}
}

// FullQueues returns the queues that are full and have a connected subscriber, in no order.
func (r *Router) FullQueues() []report.FullQueue { return r.policy.FullQueues() }

// GroupStats returns the figures of every group, in no order.
func (r *Router) GroupStats() []report.GroupStats {
	all := make([]report.GroupStats, 0, len(r.routes.groups))
	for g := range r.routes.groups {
		all = append(all, g.Stats())
	}
	return all
}

// Stats returns the group's figures.
func (g *Group) Stats() report.GroupStats {
	stats := g.stats()
	stats.Unacknowledged = g.flights.Len()
	stats.OldestUnacknowledged = g.flights.OldestAge(g.clock.Now())
	return stats
}

// stats returns only the figures that $SYS shows, since a change in any of them is published there.
func (g *Group) stats() report.GroupStats {
	return report.GroupStats{
		Filter:      g.filter.String(),
		Members:     len(g.members()),
		Connected:   g.queue.pressure.Subscribers(),
		Backlog:     g.Waiting(),
		Redelivered: g.redelivered,
	}
}
