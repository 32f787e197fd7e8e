package embedbroker

import (
	"errors"
	"fmt"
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

// ErrNoBacklog is returned for the queue of a group that has none; see [GroupInfo.BindsAtOnce].
var ErrNoBacklog = errors.New("this broker's groups keep no backlog: their messages wait in their members' own queues")

// A NotFoundError says that a client id has no session, or a filter no group.
type NotFoundError struct {
	Queue
	// Nearest is the most similar name that there is, or empty if there is none at all.
	Nearest string
}

func (e *NotFoundError) Error() string {
	kind := "client"
	if e.IsGroup {
		kind = "group"
	}
	if e.Nearest == "" {
		return fmt.Sprintf("there is no %s %q; the broker has no %ss", kind, e.Name, kind)
	}
	return fmt.Sprintf("there is no %s %q; the nearest is %q", kind, e.Name, e.Nearest)
}
