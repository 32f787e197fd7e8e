package embedbroker

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"example.com/mq/internal/broker/report"
)

// Stats is a snapshot of a broker's gauges and counters.
type Stats struct {
	Uptime time.Duration

	Connections         int // clients that are connected
	PeakConnections     int // at any one time so far
	Sessions            int // connected or not
	Subscriptions       int
	SharedSubscriptions int // those of them in groups
	Retained            int // topics that have a retained message
	// Queued counts the messages that wait or are unacknowledged. One that is in several
	// queues counts once while it is in memory, and once for each queue on disk.
	Queued int
	// HeldPublishers counts the clients that a full queue is slowing. [Broker.FullQueues] names them.
	HeldPublishers int
	// CannotStore says that [Config.DataDir] is full, failing or damaged. The log says which.
	CannotStore bool

	// Unacknowledged counts the copies that have been sent at QoS 1 or 2 and whose
	// exchange has not finished, of all sessions, connected or not.
	Unacknowledged int
	// OldestUnacknowledged is the time since the oldest of them was first sent to the session
	// that has it, or zero for none. It may be a tenth of a second too long. A copy that was
	// restored from storage counts from the broker's start.
	OldestUnacknowledged time.Duration

	// Each of these is what one of the limits in [Config] bounds.
	QueuedBytes, RetainedBytes, SubscriptionBytes, OfflineBytes int
	DiskBytes                                                   int64

	Accepted        uint64 // connections
	ExpiredSessions uint64
	Received        uint64 // publishes that were accepted, wills included
	Held            uint64 // those of them for which a full queue slowed the publisher
	Delivered       uint64 // copies that were sent to subscribers
	Redelivered     uint64 // copies that went back to a group or were sent again
	In, Out         Traffic
	// These count the calls of [Broker.Kick], [Broker.Forget] and [Broker.Purge] that were carried
	// out, and the backups that were written to their end.
	Kicks, Forgets, Purges, Backups uint64
	// Dropped counts the copies that were accepted and then given up on.
	Dropped map[DropReason]uint64
	// Refused counts each time that the broker said no.
	Refused map[Refusal]uint64
}

// Traffic counts the MQTT packets in one direction.
type Traffic struct {
	Packets, Bytes, PayloadBytes uint64
}

// Stats returns the current figures.
func (b *Broker) Stats() Stats {
	stats := newStats()
	b.mu.Lock()
	defer b.mu.Unlock()
	stats.update(b.router.Stats())
	return stats
}

func newStats() Stats { return Stats{Dropped: map[DropReason]uint64{}, Refused: map[Refusal]uint64{}} }

// update copies the figures into the public types, and reuses the maps.
func (s *Stats) update(from report.Stats) {
	s.Uptime = from.Uptime
	s.Connections, s.PeakConnections, s.Sessions = from.Connections, from.PeakConnections, from.Sessions
	s.Subscriptions, s.SharedSubscriptions = from.Subscriptions, from.SharedSubscriptions
	s.Retained, s.RetainedBytes = from.Retained, from.RetainedBytes
	s.Queued, s.QueuedBytes = from.Queued, from.QueuedBytes
	s.Unacknowledged, s.OldestUnacknowledged = from.Unacknowledged, from.OldestUnacknowledged
	s.SubscriptionBytes, s.OfflineBytes = from.SubscriptionBytes, from.OfflineBytes
	s.Accepted, s.ExpiredSessions = from.Accepted, from.ExpiredSessions
	s.Received, s.Delivered, s.Redelivered = from.Received, from.Delivered, from.Redelivered
	s.Held, s.HeldPublishers = from.Held, from.HeldPublishers
	s.DiskBytes, s.CannotStore = from.DiskBytes, from.CannotStore
	s.Kicks, s.Forgets, s.Purges, s.Backups = from.Kicks, from.Forgets, from.Purges, from.Backups
	s.In, s.Out = Traffic(from.In), Traffic(from.Out)
	for reason, n := range from.Dropped {
		s.Dropped[DropReason(reason)] = n
	}
	for refusal, n := range from.Refused {
		s.Refused[Refusal{Operation(refusal.Op), refusal.Reason}] = n
	}
}

// GroupStats is a snapshot of one shared group.
type GroupStats struct {
	Filter      string // with its prefix
	Members     int    // connected or not
	Connected   int
	Backlog     int // messages that wait for a member
	Redelivered uint64

	// These are as in [Stats], for the messages that the group has sent to its members.
	Unacknowledged       int
	OldestUnacknowledged time.Duration
}

// Groups returns the figures of every group, in the order of their filters.
func (b *Broker) Groups() []GroupStats {
	b.mu.Lock()
	all := b.router.GroupStats()
	b.mu.Unlock()
	groups := make([]GroupStats, len(all))
	for i, g := range all {
		groups[i] = GroupStats(g)
	}
	slices.SortFunc(groups, func(x, y GroupStats) int { return strings.Compare(x.Filter, y.Filter) })
	return groups
}

// A FullQueue is a queue that is at its limit, and has a connected subscriber.
type FullQueue struct {
	// Name is the client id of the session that it belongs to, or with IsGroup the group's filter.
	Name    string
	IsGroup bool
	Bytes   int64
	// Stalled says that it has stopped draining. It then slows nobody, and takes nothing.
	Stalled bool
	// HeldPublishers has the client ids of those that wait for it, in order.
	HeldPublishers []string
}

// FullQueues returns them all, the one that slows the most publishers first.
func (b *Broker) FullQueues() []FullQueue {
	b.mu.Lock()
	all := b.router.FullQueues()
	b.mu.Unlock()
	queues := make([]FullQueue, len(all))
	for i, q := range all {
		slices.Sort(q.Held)
		queues[i] = FullQueue{Name: q.Name(), IsGroup: q.IsGroup(), Bytes: q.Bytes, Stalled: q.Stalled, HeldPublishers: q.Held}
	}
	slices.SortFunc(queues, func(x, y FullQueue) int {
		return cmp.Or(cmp.Compare(len(y.HeldPublishers), len(x.HeldPublishers)), strings.Compare(x.Name, y.Name))
	})
	return queues
}
