package routing

import (
	"example.com/mq/internal/broker/backpressure"
	"example.com/mq/internal/broker/outbox"
)

// A Client is a connection, as routing sees it.
type Client struct {
	Outbox    outbox.Outbox          // where its deliveries go
	Publisher backpressure.Publisher // how it is slowed
	Conn      Conn

	// The most deliveries that it may have unacknowledged: in all, from groups, and at QoS 2.
	Window, GroupWindow, QoS2Window int

	number     uint64 // tells it from the session's earlier connections
	unreleased int    // its QoS 2 publishes that count towards Receive Maximum
	evicted    bool   // it is about to be ended for falling behind
}

// A Conn is the connection behind a [Client].
type Conn interface {
	// End closes the connection, and calls [Router.Disconnect].
	End(cause error)
}

// Unacknowledged returns how many of the client's publishes count towards the broker's
// Receive Maximum.
func (c *Client) Unacknowledged() int { return c.unreleased + c.Publisher.WithheldPubacks() }
