package embedbroker

import (
	"context"
	"errors"
	"time"
)

// GroupInfo is a snapshot of one shared group, with its members.
type GroupInfo struct {
	Filter  string // with its prefix
	Backlog int    // messages that wait for a member
	// OldestWaiting is the time since the first of them was published, or zero for none.
	OldestWaiting time.Duration
	// These are as in [Stats], for the messages that the group has sent to its members.
	Unacknowledged       int
	OldestUnacknowledged time.Duration

	// These count from when the group began, or the broker started.
	Received    uint64 // messages that it has taken
	Completed   uint64 // those that a member has acknowledged, or was sent at QoS 0
	Redelivered uint64 // those that came back from a member

	// BindsAtOnce says that the group keeps no backlog, as under the dialect of mosquitto.
	// Its messages wait in its members' own queues, and the figures here are sums of those.
	BindsAtOnce bool

	Pressure
	// Members are in the order of their ids.
	Members []MemberInfo
}

// MemberInfo is one session's part in a group.
type MemberInfo struct {
	ID        string
	Connected bool
	// Persistent says that it stays a member when its connection ends.
	Persistent bool
	// Delivered counts the messages that the group has sent it since it joined, or the broker started.
	Delivered uint64
	// These are as in [Stats], for the messages that it has from this group.
	Unacknowledged       int
	OldestUnacknowledged time.Duration
	// Silent is how long it has held such messages without acknowledging anything. It
	// tells a member that is stuck from one that is working through many slow jobs.
	Silent time.Duration
}

// Group describes the group of a filter such as "$share/workers/jobs". If there is none,
// the error is a [*NotFoundError].
func (b *Broker) Group(ctx context.Context, filter string) (GroupInfo, error) {
	return GroupInfo{}, errors.ErrUnsupported
}

// AllGroups is [Broker.Group] for each, in the order of their filters. [Broker.Groups] is
// cheaper, and leaves out the members.
func (b *Broker) AllGroups(ctx context.Context) ([]GroupInfo, error) {
	return nil, errors.ErrUnsupported
}
