package client

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"example.com/mq/internal/mqtt/pahoconn"
	"example.com/mq/internal/mqtt/wire"
)

// The window is the most that awaits a verdict at once, where the broker does not ask for less.
const (
	windowMessages = 1024
	windowBytes    = 4 << 20
	// legacyQoS2Window is mosquitto's default limit. MQTT 3 gives it no way to
	// announce that, or to refuse what goes past it.
	legacyQoS2Window = 20
)

// A Receipt is the outcome of one publish.
type Receipt struct {
	client   *Client // nil at QoS 0
	topic    string
	size     int
	exchange pahoconn.Exchange
	awaits   wire.Type // the reply that comes next
	sequence uint64    // its place in the order of publishing
	message  *Message  // a copy to send again, kept only with Fallbacks or Resend

	settled   bool
	unmatched bool
	address   string
	err       error
}

// Wait returns the broker's verdict: nil when it took the message, a
// [*RefusedError] when it did not, and [ErrConnectionLost] in the chain when
// that will never be known. QoS 0 has no verdict, so Wait returns nil at once;
// see [Client.Shutdown].
func (r *Receipt) Wait(ctx context.Context) error {
	c := r.client
	if c == nil {
		return nil
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if err := c.mu.Await(ctx, func() bool { return r.settled }); err != nil {
		return err
	}
	return r.err
}

// Unmatched reports, once Wait has returned nil, whether the broker said that
// nobody subscribes to the topic. Only some MQTT 5 brokers do.
func (r *Receipt) Unmatched() bool { return r.unmatched }

// Address returns, once Wait has returned nil, that of the broker which took the
// message. It is empty at QoS 0.
func (r *Receipt) Address() string { return r.address }

// noVerdict is the receipt of every publish at QoS 0.
var noVerdict = &Receipt{}

// Publish sends m without waiting for the verdict, which the receipt gives.
// Messages go out in the order of the calls, and m is not used after the return.
// Publish blocks while the client reconnects, or too much is on its way already.
func (c *Client) Publish(ctx context.Context, m Message) (*Receipt, error) {
	if err := m.Check(); err != nil {
		return nil, err
	}
	if c.config.MaxUnread > 0 {
		stop := c.watchIfBlocked()
		defer stop()
	}
	if err := c.publishing.Acquire(ctx, 1); err != nil {
		return nil, context.Cause(ctx)
	}
	defer c.publishing.Release(1)
	receipt := noVerdict
	if m.QoS > 0 {
		receipt = &Receipt{client: c, topic: m.Topic}
		if c.config.Resend || c.servers.hasFallbacks() {
			receipt.message = m.clone()
		}
	}
	var lost *connection
	for {
		conn, err := c.awaitWindow(ctx, m.QoS, lost)
		if err != nil {
			return nil, err
		}
		err = c.publishOn(ctx, conn, &m, receipt)
		if err == nil {
			return receipt, nil
		}
		if !errors.Is(err, pahoconn.ErrNoConnection) {
			return nil, err
		}
		lost = conn // it ended before the message left, so the message can go on the next one
	}
}

// awaitWindow waits for a connection, other than the lost one, that can take a publish at this QoS.
func (c *Client) awaitWindow(ctx context.Context, qos byte, lost *connection) (*connection, error) {
	return c.awaitConnection(ctx, func(conn *connection) bool {
		return conn != lost && (qos == 0 || c.windowHasRoom(conn, qos) && c.receipts.bytes < windowBytes)
	})
}

func (c *Client) windowHasRoom(conn *connection, qos byte) bool {
	return len(c.receipts.pending) < conn.window(qos, c.config.MaxInFlight)
}

// window returns how many publishes may await a verdict. It is never over the broker's
// Receive Maximum, which is what keeps the session from blocking.
func (conn *connection) window(qos byte, asked uint16) int {
	usual := uint16(windowMessages)
	if conn.version != V5 && qos == 2 {
		usual = legacyQoS2Window
	}
	// A few packet identifiers stay free for subscribing.
	return int(min(conn.receiveMaximum, uint32(cmp.Or(asked, usual)), wire.MaxInFlight-256))
}

// publishOn sends a message on one connection. If that has ended, the message is not sent
// and the error is [pahoconn.ErrNoConnection].
func (c *Client) publishOn(ctx context.Context, conn *connection, m *Message, receipt *Receipt) error {
	packet := m.packet()
	size := packet.Size(wire.Version(conn.version))
	if err := conn.checkPublish(m, size); err != nil {
		return err
	}
	if err := conn.pahoConn.AwaitRoom(ctx, m.QoS, c.config.MaxUnsent); err != nil {
		return err
	}
	if m.QoS == 0 {
		conn.pahoConn.SendPublish(&packet)
		return nil
	}
	receipt.size = cmp.Or(receipt.size, size) // the receipt table counts a message that is sent again at its first size
	receipt.unmatched = false
	receipt.awaits = wire.TypePuback
	if m.QoS == 2 {
		receipt.awaits = wire.TypePubrec
	}
	return c.sendInSession(conn, &packet, receipt)
}

// sendInSession numbers a publish at QoS 1 or 2, records it in the receipt table, and sends it.
func (c *Client) sendInSession(conn *connection, p *wire.Publish, receipt *Receipt) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.conn != conn {
		return pahoconn.ErrNoConnection
	}
	exchange, err := c.session.AddPublish(p)
	if err != nil {
		return err
	}
	c.receipts.add(p.PacketID, receipt, exchange)
	if c.inbox.isFull() {
		c.mu.Broadcast() // the reader may go on now, to find the verdict
	}
	conn.pahoConn.SendPublish(p)
	return nil
}

// checkPublish checks a message of this encoded size against the connection's version and limits.
func (conn *connection) checkPublish(m *Message, size int) error {
	switch {
	case conn.version != V5 && !m.Properties.isZero():
		return errNeedsV5("a message with properties", conn.version)
	case size >= wire.MaxPacketSize: // the session stores it as MQTT 5, which can take one byte more
		return fmt.Errorf("the message to %.200q is over MQTT's limit of 256 MiB", m.Topic)
	case size > conn.maxPacketSize:
		return tooLarge(OpPublish, m.Topic, size, conn.maxPacketSize)
	case uint32(m.QoS) > conn.maxQoS:
		return refused(OpPublish, m.Topic, wire.QoSNotSupported, fmt.Sprintf("its highest QoS is %d", conn.maxQoS))
	case uint32(m.Properties.TopicAlias) > conn.maxAlias:
		return refused(OpPublish, m.Topic, wire.TopicAliasInvalid, fmt.Sprintf("it allows %d", conn.maxAlias))
	case m.Retain && !conn.retains:
		return refused(OpPublish, m.Topic, wire.RetainNotSupported, "")
	}
	return nil
}
