package store

// Deliveries are too many to load, so they are not records. Each belongs to a queue, which has
// the number of its owner: a session or a group. A delivery waits until it is first sent. From
// then on it is taken, and the broker keeps it in memory until it is removed.

// A Delivery is a session's or a group's copy of a message.
type Delivery struct {
	Number  Number
	Message *Message // it must not change once it is in a [Batch]
	State
}

// State is the part of a delivery that can change.
type State struct {
	Identifiers []byte // Subscription Identifier properties
	QoS         byte
	Retain      bool

	// Taken never becomes false again. The fields below are zero without it, and also for a
	// delivery that has gone back to its group.
	Taken    bool
	Received bool // QoS 2: the PUBREC has come
	PacketID uint16
	Session  Number // whom it was sent to; zero for a member that is not stored
}

// Size returns the length of the parts that vary.
func (d *Delivery) Size() int { return d.Message.Size() + len(d.Identifiers) }

// MinSharedSize is the [Message.Size] from which a message is stored only once for all the
// deliveries of one batch that point to it.
const MinSharedSize = 512

// A Queue is what [Backend.Load] says of one.
type Queue struct {
	Taken    []Delivery // in the order of their numbers
	Waiting  int        // how many deliveries wait
	Bytes    int64      // the sum of the sizes of those that wait
	Expiring int        // how many of those have an expiry
}
