package embedbroker

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"example.com/mq/internal/broker/routing"
	"example.com/mq/internal/text/words"
)

// A Queue names the messages that wait for a group, or for one client.
type Queue struct {
	// Name is a client id, or with IsGroup a group's filter.
	Name    string
	IsGroup bool
}

// GroupQueue names the backlog of a filter such as "$share/workers/jobs".
func GroupQueue(filter string) Queue { return Queue{Name: filter, IsGroup: true} }

// ClientQueue names what waits for a client's subscriptions that are not shared.
func ClientQueue(id string) Queue { return Queue{Name: id} }

func (q Queue) kind() string {
	if q.IsGroup {
		return "group"
	}
	return "client"
}

// ErrNoBacklog is returned for the queue of a group that has none; see [GroupInfo.BindsAtOnce].
var ErrNoBacklog = errors.New("this broker's groups keep no backlog: their messages wait in their members' own queues")

// A NotFoundError says that a client id has no session, or a filter no group.
type NotFoundError struct {
	Queue
	// Nearest is the most similar name that there is, or empty if there is none at all.
	Nearest string
}

func (e *NotFoundError) Error() string {
	kind := e.kind()
	if e.Nearest == "" {
		return fmt.Sprintf("there is no %s %q; the broker has no %ss", kind, e.Name, kind)
	}
	return fmt.Sprintf("there is no %s %q; the nearest is %q", kind, e.Name, e.Nearest)
}

// A queueOwner is the session or the group that a [Queue] names.
type queueOwner interface {
	Waiting() int
	Unacknowledged() int
	Peek(routing.PeekLimits) *routing.Peek
	Purge()
}

// These three need the lock, and give it up only on the way to an error.

func (b *Broker) findQueue(ctx context.Context, q Queue) (queueOwner, error) {
	if !q.IsGroup {
		return b.findSession(ctx, q.Name)
	}
	g, err := b.findGroup(ctx, q.Name)
	if err == nil && g.BindsAtOnce() {
		return nil, ErrNoBacklog
	}
	return g, err
}

func (b *Broker) findSession(ctx context.Context, id string) (*routing.Session, error) {
	if s := b.router.Session(id); s != nil {
		return s, nil
	}
	var ids []string
	for s := range b.router.Sessions() {
		ids = append(ids, s.ID())
		b.mu.yield()
	}
	return nil, b.notFound(ctx, ClientQueue(id), ids)
}

func (b *Broker) findGroup(ctx context.Context, filter string) (*routing.Group, error) {
	if g := b.router.Group(filter); g != nil {
		return g, nil
	}
	var filters []string
	for g := range b.router.Groups() {
		filters = append(filters, g.Filter())
		b.mu.yield()
	}
	return nil, b.notFound(ctx, GroupQueue(filter), filters)
}

func (b *Broker) notFound(ctx context.Context, q Queue, names []string) error {
	if err := b.checkRunning(ctx); err != nil {
		return err
	}
	notFound := &NotFoundError{Queue: q}
	b.mu.pause(func() { notFound.Nearest = nearest(q.Name, names) })
	return notFound
}

// nearest prefers a name that has the given one in it, as a group's filter has the group's name.
func nearest(given string, names []string) string {
	if len(names) == 0 {
		return ""
	}
	containing := slices.DeleteFunc(slices.Clone(names), func(name string) bool { return !strings.Contains(name, given) })
	if len(containing) > 0 {
		names = containing
	}
	slices.Sort(names) // so that a tie has the same outcome each time
	return words.Nearest(given, names)
}
