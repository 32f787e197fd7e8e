package client

import (
	"cmp"
	"context"
	"io"
	"maps"

	"github.com/eclipse/paho.golang/packets"
	"github.com/eclipse/paho.golang/paho/session"

	"example.com/mq/internal/mqtt/wire"
	"example.com/mq/internal/net/netio"
)

// A sessionHook stands between one connection's paho client and the session
// state, which outlives it. It is how the client learns each publish's verdict.
//
// It holds the client's lock over the inner calls, so that its records change
// in step with paho's. None of them blocks: the client's window is never wider
// than paho's quota, and writing to a link does not wait.
type sessionHook struct {
	session.SessionManager
	client *Client
	conn   *connection
}

func (h sessionHook) ConAckReceived(w io.Writer, connect *packets.Connect, connack *packets.Connack) (err error) {
	c, conn := h.client, h.conn
	// MQTT 3.1 has no flag for this. After a clean start the flag is wrong
	// [MQTT-3.2.2-2], and to believe it would lose the subscriptions.
	present := !connect.CleanStart && (connack.SessionPresent || conn.version == V31)
	c.update(func() {
		connack.SessionPresent = c.continuesSession(conn, present)
		conn.limits, conn.resumed = readLimits(conn.link.connack.Properties), connack.SessionPresent
		conn.moved, conn.resent = c.last != nil && c.last.server != conn.server, c.outbox.unsettled()
		c.clientID = cmp.Or(conn.announced.Text(wire.AssignedClientID), connect.ClientID)
		if !conn.resumed {
			c.inbox.forgetSession()
		} else if conn.version == V31 {
			maps.Copy(c.inbox.doubtful, c.inbox.unreleased)
			clear(c.inbox.unreleased)
		}
		c.conn, c.last = conn, conn
		err = h.SessionManager.ConAckReceived(w, connect, connack)
		if c.settleAll(); present && !conn.resumed {
			c.releaseLeftOpen(conn)
		}
	})
	return err
}

func (h sessionHook) ConnectionLost(p *packets.Disconnect) (err error) {
	c := h.client
	c.update(func() {
		c.conn, c.lostBecause = nil, h.conn.lossError()
		err = h.SessionManager.ConnectionLost(p)
		c.settleAll()
	})
	return err
}

// A sessionPublish is a PUBLISH as paho's session takes it, to number and to keep.
type sessionPublish struct{ wire.Publish }

func (p *sessionPublish) SetIdentifier(id uint16) { p.PacketID = id }

func (*sessionPublish) Type() byte { return packets.PUBLISH }

func (p *sessionPublish) WriteTo(w io.Writer) (int64, error) {
	encoded := p.Append(netio.Grow(nil, p.Size(wire.V5)), wire.V5)
	defer netio.Recycle(encoded)
	n, err := w.Write(encoded)
	return int64(n), err
}

// sendInSession goes to paho's session and not to its client, which would set a
// timer for each message, encode it twice, and keep the verdict to itself.
func (c *Client) sendInSession(conn *connection, p *sessionPublish, r *Receipt) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.conn != conn {
		return session.ErrNoConnection
	}
	reply, err := c.session.AddToSession(context.Background(), p)
	if err == nil {
		c.expectVerdict(p.PacketID, r, reply)
		conn.link.sendPublish(&p.Publish)
	}
	return err
}

func (h sessionHook) PacketReceived(packet *packets.ControlPacket, deliveries chan<- *packets.Publish) (err error) {
	c := h.client
	c.update(func() {
		if h.conn.answersRelease(packet) {
			return
		}
		if err = c.checkAck(packet); err != nil {
			return
		}
		if packet.Type == packets.SUBACK || packet.Type == packets.UNSUBACK {
			h.conn.noteReply(packet.PacketID())
		}
		err = h.SessionManager.PacketReceived(packet, deliveries)
		c.settle(h.conn, packet)
	})
	if err != nil {
		h.conn.link.fail(err)
	}
	return err
}
