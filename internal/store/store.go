// Package store says what the broker asks of storage: the [Backend] interface,
// the records that go through it, and the [Batch] of one commit. It knows nothing
// of routing, and the broker's journal is its only user.
//
// A back end is a package below this one, as bolt is. To add one, implement [Backend], pass
// storetest.Run, and open it in openBackend in pkg/embedbroker/storage.go.
package store

import (
	"errors"
	"fmt"
)

// A Backend keeps records from one run of a broker to the next, in any format. One goroutine
// uses it at a time. Opening it must fail while another broker has the same storage open.
type Backend interface {
	// Load returns every record that was committed, and of each queue only the deliveries that
	// are taken. It changes nothing, and fails rather than return what is damaged, or leave it out.
	Load() (*Contents, error)
	// Read returns the waiting deliveries of a queue whose numbers are above after, in order.
	// It stops after the one that reaches the limit, and reports whether more wait. It fails rather
	// than return a delivery that is damaged, or leave one out. Each message has memory of its own.
	Read(queue, after Number, limit Limit) (page []Delivery, more bool, err error)
	// Commit returns nil once all of the batch would survive a crash. After an error,
	// either all of it or none of it is stored, and its changes may be committed again.
	// The error names the storage.
	Commit(Batch) error
	// Tidy does a few milliseconds of the work that no commit should wait for, such as giving
	// space back. It is called between commits, and again at once for as long as there is more.
	Tidy() (more bool, err error)
	// SharedBytes returns how much less the deliveries take than the sum of their sizes, because
	// they share messages: see [MinSharedSize]. It may count a dropped queue until Tidy is done.
	SharedBytes() int64
	// Backup begins a copy of what has been committed, and ends any earlier one. It needs no room
	// in the storage, and works while commits fail.
	Backup() (Backup, error)
	// Close gives up the storage, so that it can be opened again.
	Close() error
	// Location names the storage in logs and errors.
	Location() string
}

// A Limit bounds one [Backend.Read]. Each delivery counts as its Size and Overhead more.
type Limit struct{ Bytes, Overhead int }

// ErrDamaged is wrapped by the error for storage that does not hold what was committed.
var ErrDamaged = errors.New("damaged")

// ExplainDamage turns such an error into one that says what the user can do.
func ExplainDamage(location string, err error) error {
	return fmt.Errorf("%s is %w; restore it from a backup, or move it away to start empty", location, err)
}

// Load is [Backend.Load], with a check that no record refers to one that is missing.
func Load(b Backend) (*Contents, error) {
	contents, err := b.Load()
	if err != nil {
		return nil, err
	}
	if !contents.isComplete() {
		return nil, ExplainDamage(b.Location(), fmt.Errorf("%w (a record refers to one that is missing)", ErrDamaged))
	}
	return contents, nil
}

// Contents is what a back end holds, without the deliveries that wait. A map that is empty may be nil.
type Contents struct {
	Last          Number // the highest that was ever used
	Retained      map[Number]*Retained
	Sessions      map[Number]*Session
	Groups        map[Number]*Group
	Subscriptions map[Number]*Subscription
	Unreleased    map[Number]*Unreleased
	Queues        map[Number]*Queue // those that have a delivery
}

// isComplete reports whether every record that another one needs is there. A
// queue's owner is not needed, nor a delivery's session, since either may have ended.
func (c *Contents) isComplete() bool {
	for _, s := range c.Subscriptions {
		if c.Sessions[s.Session] == nil || s.Group != 0 && c.Groups[s.Group] == nil {
			return false
		}
	}
	for _, u := range c.Unreleased {
		if c.Sessions[u.Session] == nil {
			return false
		}
	}
	return true
}
