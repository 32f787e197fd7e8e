package client

import (
	"bytes"
	"context"
	"hash/maphash"

	"github.com/gammazero/deque"

	"example.com/mq/internal/mqtt/wire"
)

// deliveryOverhead is what a delivery takes in the inbox besides its topic, payload and properties.
const deliveryOverhead = 256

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
	// The application is free to change the exported fields.
	packetID uint16
	ackQoS   byte
	acked    bool
	size     int
	digest   uint64 // at QoS 1 and 2
}

// inbox holds deliveries from their arrival until they are acknowledged.
type inbox struct {
	unread      deque.Deque[*Delivery]
	unreadBytes int
	discarding  bool // StopReceiving has been called
	unacked     deque.Deque[*Delivery]
	// A QoS 2 delivery is unanswered until its PUBREC is sent, and then unreleased
	// until its PUBREL comes. Both last as long as the session, because the broker
	// may send the message again, and it must not be received twice.
	unanswered map[uint16]*Delivery
	unreleased map[uint16]uint64 // digests
	// doubtful holds what was unreleased when an MQTT 3.1 connection ended. That
	// version does not say whether the session is still there, so no PUBREL is awaited.
	doubtful map[uint16]uint64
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
	if err := c.await(ctx, func() bool { return in.unread.Len() > 0 || c.err != nil }); err != nil {
		return nil, err
	}
	if in.unread.Len() == 0 {
		return nil, c.err
	}
	d := in.unread.PopFront()
	if in.unreadBytes -= d.size; in.unreadBytes+d.size >= inboxLimit {
		c.changed.Broadcast()
	}
	return d, nil
}

// StopReceiving drops the deliveries that are unread and all that come later, so that
// no reply can wait behind them. They are not acknowledged, and so a session that
// outlives the client keeps them. Those that were received can still be acknowledged.
// From then on, Receive returns only when its context or the client ends.
func (c *Client) StopReceiving() {
	c.update(func() {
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
	if c.leaving { // nothing can follow the DISCONNECT
		return ErrConnectionLost
	}
	d.acked = true
	if d.conn != c.conn {
		if d.ackQoS == 2 && c.err == nil && c.resumes() {
			return nil // it is acknowledged when it comes again
		}
		return ErrConnectionLost
	}
	c.sendAcks()
	return nil
}

func (c *Client) sendAcks() {
	in := &c.inbox
	for in.unacked.Len() > 0 && in.unacked.Front().acked && in.unacked.Front().conn == c.conn {
		d := in.unacked.PopFront()
		d.conn.acknowledged.Store(true)
		if d.ackQoS == 2 {
			delete(in.unanswered, d.packetID)
			in.unreleased[d.packetID] = d.digest
			d.conn.link.sendAck(wire.TypePubrec, d.packetID)
		} else {
			delete(d.conn.awaitingPuback, d.packetID)
			d.conn.link.sendAck(wire.TypePuback, d.packetID)
		}
	}
}

// release ends a QoS 2 delivery.
func (c *Client) release(conn *connection, pubrel wire.Ack) {
	c.update(func() {
		delete(c.inbox.unreleased, pubrel.PacketID)
		if delete(c.inbox.doubtful, pubrel.PacketID); !pubrel.Code.Failed() {
			conn.link.sendAck(wire.TypePubcomp, pubrel.PacketID)
		}
	})
}

// accept never blocks: the link stops reading instead.
func (c *Client) accept(conn *connection, d *Delivery) {
	d.client, d.conn = c, conn
	c.mu.Lock()
	defer c.mu.Unlock()
	in := &c.inbox
	d.MidSubscribe = len(conn.splitSubscribes) > 0
	if d.QoS == 2 && c.absorbRepeat(d) || c.closing || in.discarding {
		return
	}
	switch d.QoS {
	case 1:
		// MQTT 3 lets a broker that tires of waiting send a message again. The first
		// copy's acknowledgement answers both.
		if first, inUse := conn.awaitingPuback[d.packetID]; inUse && d.Duplicate && first == d.digest {
			return
		}
		conn.awaitingPuback[d.packetID] = d.digest
	case 2:
		in.unanswered[d.packetID] = d
	}
	if d.QoS > 0 {
		in.unacked.PushBack(d)
	}
	in.unread.PushBack(d)
	if in.unreadBytes += d.size; in.unread.Len() == 1 {
		c.changed.Broadcast()
	}
}

var digestSeed = maphash.MakeSeed()

func digest(topic string, payload []byte) uint64 {
	return maphash.Comparable(digestSeed, [2]uint64{maphash.String(digestSeed, topic), maphash.Bytes(digestSeed, payload)})
}

// absorbRepeat reports whether a QoS 2 message has been delivered already. MQTT 3
// lets a broker repeat one on the same connection too. DUP alone does not tell: a
// broker that has restarted may leave it off a repeat [MQTT-4.3.3-10], and one with
// a session of its own may set it on another message.
func (c *Client) absorbRepeat(d *Delivery) bool {
	in, conn, id := &c.inbox, d.conn, d.packetID
	known, inUse := in.unreleased[id]
	if !inUse {
		known, inUse = in.doubtful[id]
	}
	first := in.unanswered[id]
	if first != nil {
		known, inUse = first.digest, true
	}
	if !inUse {
		return false
	}
	sameSession := conn.resumed && !conn.moved && conn.version != V31
	switch d.Duplicate = (d.Duplicate || sameSession) && known == d.digest; {
	case !d.Duplicate:
		return false
	case first == nil:
		in.unreleased[id] = known
		conn.link.sendAck(wire.TypePubrec, id)
	case first.conn != conn:
		first.conn = conn
		in.unacked.PushBack(first)
		c.sendAcks()
		c.changed.Broadcast() // Shutdown may be waiting for it
	}
	return true
}

// awaitsRelease reports whether a QoS 2 delivery that the application has
// acknowledged would come again, were the client to leave now.
func (c *Client) awaitsRelease() bool {
	if len(c.inbox.unreleased) > 0 {
		return true
	}
	for _, d := range c.inbox.unanswered {
		// MQTT 3.1 does not say whether the session, and so the message, is still there.
		if d.acked && d.conn != c.conn && c.last.version != V31 {
			return true
		}
	}
	return false
}

// newDelivery copies all but the topic.
func newDelivery(p *wire.Publish) *Delivery {
	d := &Delivery{
		Message:   Message{Topic: p.Topic, Payload: bytes.Clone(p.Payload), QoS: p.QoS, Retain: p.Retain},
		Duplicate: p.Duplicate, PacketID: p.PacketID, packetID: p.PacketID, ackQoS: p.QoS,
		size: deliveryOverhead + len(p.Topic) + len(p.Payload) + len(p.Properties),
	}
	if p.QoS > 0 {
		d.digest = digest(p.Topic, p.Payload)
	}
	for id, v := range p.Properties.All() {
		d.size += deliveryOverhead / 8
		if d.PropertyOrder = append(d.PropertyOrder, byte(id)); id == wire.SubscriptionID {
			d.SubscriptionIDs = append(d.SubscriptionIDs, int(v.Int))
		} else {
			d.Properties.set(id, v)
		}
	}
	return d
}

// forgetSession drops what the broker will never send again.
func (in *inbox) forgetSession() {
	clear(in.unanswered)
	clear(in.unreleased)
	clear(in.doubtful)
}
