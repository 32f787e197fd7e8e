// Package report counts and logs what the broker does, above all each message that it
// gives up on and each request that it refuses.
package report

import (
	"log/slog"
	"strings"
	"time"

	"example.com/mq/internal/broker/budget"
	"example.com/mq/internal/broker/clock"
	"example.com/mq/internal/mqtt/wire"
)

// A Reporter is guarded by the broker's lock. It only gathers the lines of the log:
// they are written once the lock has been given up.
type Reporter struct {
	Counters
	logger   *slog.Logger
	clock    *clock.Clock
	lines    []slog.Record
	warnings warningQuota
	summary  summary
}

// New returns a reporter whose counters are zero.
func New(logger *slog.Logger, c *clock.Clock) *Reporter {
	counters := Counters{Dropped: map[DropReason]uint64{}, Refused: map[Refusal]uint64{}}
	return &Reporter{Counters: counters, logger: logger, clock: c}
}

// Counters only ever rise. embedbroker.Stats says what each means.
type Counters struct {
	Accepted, ExpiredSessions        uint64
	Received, Delivered, Redelivered uint64
	Held                             uint64
	Kicks, Forgets, Purges, Backups  uint64

	In, Out Traffic
	Dropped map[DropReason]uint64
	Refused map[Refusal]uint64
}

// Traffic counts the packets in one direction.
type Traffic struct{ Packets, Bytes, PayloadBytes uint64 }

// Count adds one packet, given the bytes of its payload and of the rest.
func (t *Traffic) Count(head, payload int) {
	t.Packets++
	t.Bytes += uint64(head + payload)
	t.PayloadBytes += uint64(payload)
}

// Stats is the counters, with the figures that rise and fall.
type Stats struct {
	Counters
	budget.Usage
	Uptime time.Duration

	Connections, PeakConnections, Sessions       int
	Subscriptions, SharedSubscriptions, Retained int

	Unacknowledged       int
	OldestUnacknowledged time.Duration
	HeldPublishers       int
	CannotStore          bool
}

// GroupStats is the figures of one shared group. embedbroker.GroupStats says what each means.
type GroupStats struct {
	Filter      string
	Members     int
	Connected   int
	Backlog     int
	Redelivered uint64

	Unacknowledged       int
	OldestUnacknowledged time.Duration
}

// A DropReason says why the broker gave up on one copy of a message.
type DropReason string

// The reasons for a drop. Package embedbroker exports and explains each.
const (
	QueueFull    DropReason = "queue-full"
	Expired      DropReason = "expired"
	TooLarge     DropReason = "too-large"
	Offline      DropReason = "offline"
	Rejected     DropReason = "rejected"
	SessionEnded DropReason = "session-ended"
	Denied       DropReason = "denied"
	NotRetained  DropReason = "not-retained"
	Purged       DropReason = "purged"
)

// A Refusal is what the broker refused to do, and why.
type Refusal struct{ Op, Reason string }

// ReasonFor names a reason code as a [Refusal] does, such as "not-authorized".
func ReasonFor(code wire.Code) string {
	return strings.ToLower(strings.ReplaceAll(code.Words(), " ", "-"))
}

// A Subject is the client or the group that a line of the log is about.
type Subject struct {
	name    string
	isGroup bool
}

// key is the attribute under which the log gives the name.
func (s Subject) key() string {
	if s.isGroup {
		return "group"
	}
	return "client"
}

// Client returns the subject for a client id.
func Client(id string) Subject { return Subject{name: id} }

// Group returns the subject for a shared filter.
func Group(filter string) Subject { return Subject{name: filter, isGroup: true} }

// Drop counts and logs a copy of a message that the broker has given up on.
func (r *Reporter) Drop(whose Subject, reason DropReason) { r.DropMany(whose, reason, 1) }

// DropMany is Drop for a number of copies.
func (r *Reporter) DropMany(whose Subject, reason DropReason, copies int) {
	r.Dropped[reason] += uint64(copies)
	r.summarize(event{whose, "dropped messages", string(reason)}, copies, "")
}

// CountDenied counts copies that the access rules kept back. That is the rules at
// work, so nothing is logged.
func (r *Reporter) CountDenied(copies int) {
	if copies > 0 {
		r.Dropped[Denied] += uint64(copies)
	}
}

// LogRefusedPublish logs a publish that was refused on a connection that stays open.
func (r *Reporter) LogRefusedPublish(clientID string, refusal *wire.Error) {
	r.summarize(event{Client(clientID), "refused publishes", refusal.Code.String()}, 1, refusal.Detail)
}
