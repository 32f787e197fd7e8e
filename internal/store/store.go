// Package store says what the broker asks of storage: the [Backend] interface,
// the records that go through it, and the [Batch] of one commit. It knows nothing
// of routing, and the broker's journal is its only user.
//
// A back end is a package below this one, as bolt is. To add one, implement
// [Backend], pass storetest.Run, and open it in pkg/embedbroker/storage.go.
package store

// A Backend keeps records from one run of a broker to the next. One goroutine uses
// it at a time.
type Backend interface {
	// Load returns every record that was committed. It changes nothing, and fails
	// rather than return contents that are damaged or incomplete.
	Load() (*Contents, error)
	// Commit returns nil once all of the batch would survive a crash. After an error,
	// either all of it or none of it is stored, and its changes may be committed again.
	Commit(Batch) error
	// Close gives up the storage, so that it can be opened again.
	Close() error
	// Location names the storage in logs and errors.
	Location() string
}

// Contents is all that a back end holds.
type Contents struct {
	Last          Number // the highest that was ever used
	Messages      map[Number]*Message
	Retained      map[Number]*Retained
	Sessions      map[Number]*Session
	Groups        map[Number]*Group
	Subscriptions map[Number]*Subscription
	Deliveries    map[Number]*Delivery
	Unreleased    map[Number]*Unreleased
}

// IsComplete reports whether every record that another one needs is there. A
// delivery's session or group is not needed, since either may have ended.
func (c *Contents) IsComplete() bool {
	for _, r := range c.Retained {
		if c.Messages[r.Message] == nil {
			return false
		}
	}
	for _, d := range c.Deliveries {
		if c.Messages[d.Message] == nil {
			return false
		}
	}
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
