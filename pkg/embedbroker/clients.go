package embedbroker

import (
	"context"
	"errors"
	"time"
)

// ClientInfo is a snapshot of one session, connected or not.
type ClientInfo struct {
	ID        string
	User      string // empty if it is anonymous
	Connected bool
	Address   string // of its connection; empty while it is offline
	Protocol  string // "3.1", "3.1.1" or "5"; empty while it is offline
	// Since is how long it has been connected, or offline.
	Since time.Duration
	// Persistent says that the session outlasts its connection.
	Persistent bool

	// Subscriptions are in the order of their filters.
	Subscriptions []SubscriptionInfo
	// Queued counts the messages that wait for it alone. Those of its groups are in [GroupInfo].
	Queued int
	// These are as in [Stats], for the messages that it has been sent.
	Unacknowledged       int
	OldestUnacknowledged time.Duration

	// Pressure is that of its own queue.
	Pressure
}

// SubscriptionInfo is one subscription of a session.
type SubscriptionInfo struct {
	Filter string // with its prefix, if it is shared
	QoS    byte
	// Matches says that it would bring a message on the Topic of the [ClientQuery].
	Matches bool
}

// Pressure says whether a queue is full, and who waits for it, as [FullQueue] does.
type Pressure struct {
	Full, Stalled  bool
	HeldPublishers []string
}

// A ClientQuery narrows [Broker.Clients]. A field that is empty narrows nothing.
type ClientQuery struct {
	// ID and User must match the whole name. A * stands for any text.
	ID, User string
	// Topic keeps the sessions that could get a QoS 1 message on it: a subscription
	// matches, the access rules allow it, and an offline session would keep it for later.
	// It keeps every member of a group, though only one would get the message.
	Topic string
	// Full keeps those whose own queue is full while they are connected. It is quick however many sessions there are.
	Full bool
}

// Clients returns the sessions that fit a query, in the order of their ids. Traffic goes on
// meanwhile, so a session that begins or ends during the call may be missing. An ID without
// a * that has no session gives a [*NotFoundError].
func (b *Broker) Clients(ctx context.Context, query ClientQuery) ([]ClientInfo, error) {
	return nil, errors.ErrUnsupported
}
