package client

import (
	"bytes"
	"context"

	"example.com/mq/internal/mqtt/wire"
)

// A delivery counts towards the inbox's limit with its topic, payload and properties, and with these.
const (
	deliveryOverhead = 256
	propertyOverhead = 32 // for each property
)

// A Delivery is a message that the broker sent.
type Delivery struct {
	Message
	// Duplicate is set when the broker may have sent this message before.
	Duplicate bool
	// SubscriptionIDs holds the ID of each matching [Subscription] that has one.
	SubscriptionIDs []int
	// PacketID is zero at QoS 0. The broker reuses it after the acknowledgement.
	PacketID uint16
	// PropertyOrder holds the MQTT identifier of each property, in the order sent.
	PropertyOrder []byte
	// MidSubscribe is set if it came while the broker had yet to answer the last packet
	// of a Subscribe that took several. Other filters' retained messages may then follow it.
	MidSubscribe bool

	client *Client
	conn   *connection // the one to acknowledge on
	// These two are copies, since the application is free to change the exported fields.
	packetID uint16
	ackQoS   byte
	acked    bool
	size     int    // what it counts for in the inbox
	digest   uint64 // of its topic and payload, at QoS 1 and 2
}

// Receive returns the next delivery. Once the client has ended, it returns what
// had arrived before, and then the reason. A delivery that is there already is
// returned even if ctx has ended. One that the broker repeats on the same connection,
// before it is acknowledged, is returned once.
//
// The client reads only so far ahead of Receive, and the broker's replies come
// behind unread deliveries. So under heavy traffic, keep receiving while you
// wait for a receipt or a subscription. If you cannot, set [Config.MaxUnread].
// If you want no more deliveries, call [Client.StopReceiving].
func (c *Client) Receive(ctx context.Context) (*Delivery, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	in := &c.inbox
	if err := c.mu.Await(ctx, func() bool { return in.unread.Len() > 0 || c.err != nil }); err != nil {
		return nil, err
	}
	if in.unread.Len() == 0 {
		return nil, c.err
	}
	wasFull := in.isFull()
	d := in.next()
	// The reader may be waiting for room. To wake it before there is any would cost a thread switch for each message.
	if wasFull && (c.conn == nil || in.unreadBytes < c.unreadLimit(c.conn)) {
		c.mu.Broadcast()
	}
	return d, nil
}

// StopReceiving drops the deliveries that are unread and all that come later, so that
// no reply can wait behind them. They are not acknowledged, and so a session that
// outlives the client keeps them. Those that were received can still be acknowledged.
// From then on, Receive returns only when its context or the client ends.
func (c *Client) StopReceiving() {
	c.mu.Update(func() {
		c.inbox.discarding = true
		c.inbox.unread.Clear()
		c.inbox.unreadBytes = 0
	})
}

// Buffered returns how many deliveries Receive can return without waiting.
func (c *Client) Buffered() int {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.inbox.unread.Len()
}

// Ack tells the broker that the delivery has been dealt with. Every delivery at
// QoS 1 or 2 needs it, and at QoS 0 it does nothing. MQTT wants acknowledgements
// in the order of arrival, so this one is held until all before it are made.
//
// It returns [ErrConnectionLost] when it is too late. The broker then delivers
// the message again, if the session or a shared group outlived the connection.
func (d *Delivery) Ack() error {
	if d.ackQoS == 0 {
		return nil
	}
	c := d.client
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.disconnecting { // nothing can follow the DISCONNECT
		return ErrConnectionLost
	}
	d.acked = true
	if d.conn != c.conn {
		if d.ackQoS == 2 && c.err == nil && c.config.keepsSession() {
			return nil // it is acknowledged when it comes again
		}
		return ErrConnectionLost
	}
	c.inbox.sendAcks(c.conn)
	return nil
}

// newDelivery copies a PUBLISH out of the read buffer. Its topic is a copy already.
func newDelivery(c *Client, conn *connection, p *wire.Publish) *Delivery {
	d := &Delivery{
		Message:   Message{Topic: p.Topic, Payload: bytes.Clone(p.Payload), QoS: p.QoS, Retain: p.Retain},
		Duplicate: p.Duplicate,
		PacketID:  p.PacketID,
		client:    c,
		conn:      conn,
		packetID:  p.PacketID,
		ackQoS:    p.QoS,
		size:      deliveryOverhead + len(p.Topic) + len(p.Payload) + len(p.Properties),
	}
	if p.QoS > 0 {
		d.digest = digest(p.Topic, p.Payload)
	}
	for id, v := range p.Properties.All() {
		d.size += propertyOverhead
		d.PropertyOrder = append(d.PropertyOrder, byte(id))
		if id == wire.SubscriptionID {
			d.SubscriptionIDs = append(d.SubscriptionIDs, int(v.Int))
		} else {
			d.Properties.set(id, v)
		}
	}
	return d
}
