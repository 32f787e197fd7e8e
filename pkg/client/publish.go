package client

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/eclipse/paho.golang/packets"
	"github.com/eclipse/paho.golang/paho/session"

	"example.com/mq/internal/mqtt/wire"
)

// The most that awaits a verdict at once, where the broker does not ask for less.
const (
	windowMessages = 1024
	windowBytes    = 4 << 20
	// legacyQoS2Window is mosquitto's default limit. MQTT 3 gives it no way to
	// announce that, or to refuse what goes past it.
	legacyQoS2Window = 20
)

// A Receipt is the outcome of one publish.
type Receipt struct {
	client *Client // nil at QoS 0
	topic  string
	size   int
	reply  <-chan packets.ControlPacket
	awaits wire.Type // the acknowledgement that comes next
	// message is kept only with Fallbacks, to be sent again in the order of sequence.
	message  *Message
	sequence uint64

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
	if err := c.await(ctx, func() bool { return r.settled }); err != nil {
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

// outbox holds the publishes that await a verdict.
type outbox struct {
	pending map[uint16]*Receipt
	// orphans lost their session, and are yet to be sent in another.
	orphans []*Receipt
	// leftOpen holds the identifiers that QoS 2 orphans had.
	leftOpen  map[uint16]struct{}
	bytes     int // of both pending and orphans
	published uint64
	// outages counts the connections that were lost with publishes pending, since the broker last took one.
	outages int
	// unconfirmed is set when a connection that carried QoS 0 did not close cleanly.
	unconfirmed error
}

func (o *outbox) unsettled() int { return len(o.pending) + len(o.orphans) }

var noVerdict = &Receipt{}

// Publish sends m without waiting for the verdict, which the receipt gives.
// Messages go out in the order of the calls, and m is not used after the return.
// Publish blocks while the client reconnects, or too much is on its way already.
func (c *Client) Publish(ctx context.Context, m Message) (*Receipt, error) {
	if err := m.Check(); err != nil {
		return nil, err
	}
	if c.config.MaxUnread > 0 {
		stop := c.watchForStall()
		defer stop()
	}
	if c.publishing.Acquire(ctx, 1) != nil {
		return nil, context.Cause(ctx)
	}
	defer c.publishing.Release(1)
	receipt := noVerdict
	if m.QoS > 0 {
		if receipt = (&Receipt{client: c, topic: m.Topic}); c.roster.failsOver() {
			receipt.message = m.clone()
		}
	}
	var lost *connection
	for {
		conn, err := c.awaitWindow(ctx, m.QoS, lost)
		if err != nil {
			return nil, err
		}
		if err = c.publishOn(ctx, conn, &m, receipt); err == nil {
			return receipt, nil
		} else if !errors.Is(err, session.ErrNoConnection) {
			return nil, err
		}
		lost = conn // before the message left, so it can go on the next one
	}
}

func (c *Client) awaitWindow(ctx context.Context, qos byte, lost *connection) (*connection, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.awaitConnection(ctx, func(conn *connection) bool {
		return conn != lost && (qos == 0 || len(c.outbox.pending) < conn.window(qos, c.config.MaxInFlight) && c.outbox.bytes < windowBytes)
	})
}

func (conn *connection) window(qos byte, asked uint16) int {
	usual := uint16(windowMessages)
	if conn.version != V5 && qos == 2 {
		usual = legacyQoS2Window
	}
	// A few packet identifiers stay free for subscribing.
	return int(min(conn.receiveMaximum, uint32(cmp.Or(asked, usual)), wire.MaxInFlight-256))
}

func (c *Client) publishOn(ctx context.Context, conn *connection, m *Message, receipt *Receipt) error {
	packet := m.packet()
	size := packet.Size(wire.Version(conn.version))
	if err := conn.checkPublish(m, size); err != nil {
		return err
	}
	if open, err := conn.link.awaitRoom(ctx, m.QoS); err != nil {
		return err
	} else if !open {
		return session.ErrNoConnection
	}
	if m.QoS == 0 {
		conn.link.sendPublish(&packet)
		return nil
	}
	receipt.size, receipt.awaits, receipt.unmatched = cmp.Or(receipt.size, size), wire.TypePuback, false
	if m.QoS == 2 {
		receipt.awaits = wire.TypePubrec
	}
	return c.sendInSession(conn, &sessionPublish{packet}, receipt)
}

func (conn *connection) checkPublish(m *Message, size int) error {
	switch {
	case conn.version != V5 && !m.Properties.isZero():
		return errNeedsV5("a message with properties", conn.version)
	case size >= wire.MaxPacketSize: // paho's session holds it as MQTT 5, which can take one byte more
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

func (c *Client) expectVerdict(id uint16, r *Receipt, reply <-chan packets.ControlPacket) {
	out := &c.outbox
	if !out.adopt(r) {
		out.published++
		r.sequence, out.bytes = out.published, out.bytes+r.size
	}
	r.reply, out.pending[id] = reply, r
	if c.inbox.unreadBytes >= inboxLimit {
		c.changed.Broadcast() // the reader may go on now, to find the verdict
	}
}

// checkAck comes before paho, which takes a reply of any type as the end of the
// publish that has its identifier.
func (c *Client) checkAck(ack *packets.ControlPacket) error {
	r, got := c.outbox.pending[ack.PacketID()], wire.Type(ack.Type)
	repeated := r != nil && got == wire.TypePubrec && r.awaits == wire.TypePubcomp
	if r == nil || got == r.awaits || repeated {
		return nil
	}
	puback, isPuback := ack.Content.(*packets.Puback)
	if isPuback && r.awaits == wire.TypePubrec && !wire.Code(puback.ReasonCode).Failed() {
		return ErrNoQoS2
	}
	return errProtocol("a %v where a %v was due", got, r.awaits)
}

// settle is called after paho has handled an acknowledgement.
func (c *Client) settle(conn *connection, ack *packets.ControlPacket) {
	id := ack.PacketID()
	r := c.outbox.pending[id]
	if r == nil {
		return
	}
	var code wire.Code
	var properties *packets.Properties
	switch p := ack.Content.(type) {
	case *packets.Puback:
		code, properties = wire.Code(p.ReasonCode), p.Properties
	case *packets.Pubrec:
		if r.awaits = wire.TypePubcomp; r.message == nil { // the message will not be sent again
			c.outbox.outages = 0
		}
		code, properties = wire.Code(p.ReasonCode), p.Properties
	}
	if code == wire.NoMatchingSubscribers {
		r.unmatched = true
	}
	if code.Failed() {
		r.err = refused(OpPublish, r.topic, code, properties.ReasonString)
	}
	if len(r.reply) > 0 { // not yet after a PUBREC that says yes
		conn.acknowledged.Store(true)
		r.address = conn.link.address
		c.conclude(id, r.err)
	}
}

// settleAll deals with the publishes that paho dropped along with a session.
func (c *Client) settleAll() {
	for id, r := range c.outbox.pending {
		switch {
		case len(r.reply) == 0:
		case r.message != nil:
			c.outbox.orphan(id)
		default:
			c.abandon(id, c.lostBecause)
		}
	}
	c.outbox.sortOrphans()
}

func (r *Receipt) unconfirmed(cause error) error {
	return fmt.Errorf("the publish to %.200q was not confirmed: %w", r.topic, cause)
}

func (c *Client) abandon(id uint16, cause error) {
	c.conclude(id, c.outbox.pending[id].unconfirmed(cause))
}

func (c *Client) conclude(id uint16, verdict error) {
	c.outbox.close(c.outbox.pending[id], verdict)
	delete(c.outbox.pending, id)
}

func (o *outbox) close(r *Receipt, verdict error) {
	o.bytes -= r.size
	o.outages = 0
	r.settled, r.err, r.message = true, verdict, nil
}
