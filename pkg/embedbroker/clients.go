package embedbroker

import (
	"cmp"
	"context"
	"fmt"
	"iter"
	"net"
	"slices"
	"strings"
	"time"

	"example.com/mq/internal/broker/report"
	"example.com/mq/internal/broker/routing"
	"example.com/mq/pkg/match"
)

// ClientInfo is a snapshot of one session, connected or not.
type ClientInfo struct {
	ID string
	// User is the name that [Access.Authenticate] returned. Without Authenticated it is only the one that
	// the client gave, if any. Such a name is cut to 128 characters, and does not outlast a restart.
	User          string
	Authenticated bool

	Connected bool
	Address   string // of its connection; empty while it is offline
	Protocol  string // "3.1", "3.1.1" or "5"; empty while it is offline
	// Since is how long it has been connected, or offline.
	Since time.Duration
	// Persistent says that the session outlasts its connection.
	Persistent bool
	// ExpiresAfter is how long a persistent session may be offline, or zero for ever.
	ExpiresAfter time.Duration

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
	if query.Topic != "" {
		if err := match.CheckTopic(query.Topic); err != nil {
			return nil, fmt.Errorf("cannot look for the receivers of %q: %w", query.Topic, err)
		}
	}
	var found []*ClientInfo // of pointers, so that growing it takes little time under the lock
	err := b.operate(ctx, func() error {
		sessions, err := b.candidates(ctx, query)
		if err != nil {
			return err
		}
		idPattern, userPattern := strings.Split(query.ID, "*"), strings.Split(query.User, "*")
		for s := range sessions {
			if fits(idPattern, s.ID()) && fits(userPattern, userOf(s)) && b.wouldGet(s, query.Topic) {
				found = append(found, b.describeClient(s, query.Topic))
			}
			b.mu.yield()
			if err := b.checkRunning(ctx); err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	if query.Full {
		found = slices.DeleteFunc(found, func(c *ClientInfo) bool { return !c.Full })
	}
	clients := sortedBy(found, func(c *ClientInfo) string { return c.ID })
	for _, c := range clients {
		slices.SortFunc(c.Subscriptions, func(x, y SubscriptionInfo) int { return strings.Compare(x.Filter, y.Filter) })
		slices.Sort(c.HeldPublishers)
	}
	return clients, nil
}

// candidates ranges over the sessions that may fit a query.
func (b *Broker) candidates(ctx context.Context, query ClientQuery) (iter.Seq[*routing.Session], error) {
	switch {
	case query.ID != "" && !strings.Contains(query.ID, "*"):
		s, err := b.findSession(ctx, query.ID)
		return slices.Values([]*routing.Session{s}), err
	case query.Full:
		var sessions []*routing.Session
		for _, q := range b.router.FullQueues() {
			if s := b.router.Session(q.Name()); s != nil && !q.IsGroup() {
				sessions = append(sessions, s)
			}
		}
		return slices.Values(sessions), nil
	}
	return b.router.Sessions(), nil
}

// fits reports whether a name has the parts that lie between the stars of a pattern. An empty pattern fits all.
func fits(parts []string, name string) bool {
	first, last := parts[0], parts[len(parts)-1]
	if len(parts) == 1 {
		return first == "" || first == name
	}
	rest, found := strings.CutPrefix(name, first)
	for i := 1; found && i < len(parts)-1; i++ {
		_, rest, found = strings.Cut(rest, parts[i])
	}
	return found && strings.HasSuffix(rest, last)
}

// wouldGet is true for no topic. It may give up the lock.
func (b *Broker) wouldGet(s *routing.Session, topic string) bool {
	if topic == "" {
		return true
	}
	for sub := range s.Subscriptions() {
		if sub.WouldBring(topic) {
			return true
		}
		b.mu.yield()
	}
	return false
}

// describeClient may give up the lock.
func (b *Broker) describeClient(s *routing.Session, topic string) *ClientInfo {
	flights := s.Flights()
	info := &ClientInfo{
		ID: s.ID(), User: userOf(s), Authenticated: s.User() != "", Since: s.Since(), Persistent: s.Expiry() != 0, ExpiresAfter: s.ExpiresAfter(),
		Queued: s.Waiting(), Unacknowledged: flights.Count, OldestUnacknowledged: flights.OldestAge,
		Pressure: pressureOf(s.DescribeFull()),
	}
	if c, isConnected := s.Conn().(*conn); isConnected {
		info.Connected, info.Address, info.Protocol = true, c.shownAddress(), c.version().String()
	}
	for sub := range s.Subscriptions() {
		info.Subscriptions = append(info.Subscriptions,
			SubscriptionInfo{Filter: sub.Filter().String(), QoS: sub.QoS, Matches: topic != "" && sub.WouldBring(topic)})
		b.mu.yield()
	}
	return info
}

func userOf(s *routing.Session) string { return cmp.Or(s.User(), s.ClaimedUser()) }

// shownAddress is that of the peer, or on a Unix socket, where peers have none, the socket's path.
func (c *conn) shownAddress() string {
	if socket, isUnix := c.nc.LocalAddr().(*net.UnixAddr); isUnix {
		return socket.Name
	}
	return c.nc.RemoteAddr().String()
}

func pressureOf(q *report.FullQueue) Pressure {
	if q == nil {
		return Pressure{}
	}
	return Pressure{Full: true, Stalled: q.Stalled, HeldPublishers: q.Held}
}
