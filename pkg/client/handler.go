package client

import (
	"cmp"
	"time"

	"example.com/mq/internal/mqtt/pahoconn"
	"example.com/mq/internal/mqtt/wire"
)

// A handler takes what arrives on one connection, as a [pahoconn.Handler]. It holds the
// client's lock over its calls of the session, so that the client's records change in step
// with the session's.
type handler struct {
	client  *Client
	conn    *connection
	connect *wire.Connect
}

func (h *handler) HandleConnack(connack pahoconn.Connack) error {
	c, conn := h.client, h.conn
	// MQTT 3.1 has no Session Present flag, so there the session is assumed. After a clean
	// start a set flag is wrong [MQTT-3.2.2-2], and to believe it would lose the subscriptions.
	present := !h.connect.CleanStart && (connack.SessionPresent || conn.version == V31)

	c.mu.Lock()
	defer c.mu.Unlock()
	defer c.mu.Broadcast()
	conn.limits = readLimits(connack.Properties)
	conn.grantedExpiry = time.Duration(connack.Properties.Int(wire.SessionExpiry, 0)) * time.Second
	conn.moved = c.last != nil && c.last.server != conn.server
	if conn.moved && !present {
		c.separateSessions = true
	}
	conn.resumed = c.continuesSession(conn, present)
	inherited := present && c.last == nil && c.config.ReleaseOldQoS2
	if inherited {
		c.receipts.markAllStale()
	}
	conn.resent = c.receipts.unsettled()
	c.clientID = cmp.Or(connack.Properties.Text(wire.AssignedClientID), h.connect.ClientID)
	if !conn.resumed {
		c.inbox.forgetSession()
	} else if conn.version == V31 {
		c.inbox.stopAwaitingReleases()
	}
	c.conn = conn
	c.last = conn
	err := c.session.Start(connack, conn.resumed)
	c.receipts.removeDropped(c.lostBecause)
	if inherited || present && !conn.resumed {
		c.releaseStaleIDs(conn)
	}
	return err
}

func (h *handler) HandleEnd() error {
	c := h.client
	c.mu.Lock()
	defer c.mu.Unlock()
	defer c.mu.Broadcast()
	c.conn = nil
	c.lostBecause = h.conn.lossError()
	err := c.session.Suspend()
	c.receipts.removeDropped(c.lostBecause)
	return err
}

func (h *handler) HandleDisconnect(p *wire.Disconnect, connected bool) error {
	op := OpConnection
	if !connected { // against [MQTT-3.14.0-1], but its meaning is plain
		op = OpConnect
	}
	return h.client.servers.refusal(op, h.conn.address(), p.Code, p.Properties)
}

func (h *handler) HandleReply(reply pahoconn.Reply) error {
	c, conn := h.client, h.conn
	c.mu.Lock()
	defer c.mu.Unlock()
	defer c.mu.Broadcast()
	if conn.answersStaleRelease(reply) { // the session did not send that PUBREL, and must not see its answer
		delete(conn.releasing, reply.PacketID)
		return nil
	}
	if err := c.receipts.checkReply(reply); err != nil {
		return err
	}
	if reply.Type == wire.TypeSuback || reply.Type == wire.TypeUnsuback {
		conn.markAnswered(reply.PacketID)
	}
	err := c.session.Record(reply)
	settled := c.receipts.recordReply(reply, conn.address())
	if settled {
		conn.acknowledged.Store(true)
	}
	return err
}

func (h *handler) BeforeRead() error { return h.client.awaitInboxRoom(h.conn) }

// HandlePublish never blocks. When too much is unread, BeforeRead does.
func (h *handler) HandlePublish(p *wire.Publish) {
	c, conn := h.client, h.conn
	d := newDelivery(c, conn, p)
	c.mu.Lock()
	defer c.mu.Unlock()
	in := &c.inbox
	d.MidSubscribe = len(conn.splitSubscribes) > 0
	if d.QoS == 2 {
		if known, inUse := in.qos2Digest(d.packetID); inUse {
			d.Duplicate = d.repeatsQoS2(known)
			if d.Duplicate {
				in.answerRepeat(d, c.conn)
				c.mu.Broadcast() // Shutdown may be waiting for it
				return
			}
		}
	}
	if c.closing || in.discarding || d.repeatsQoS1() {
		return
	}
	in.add(d)
	if in.unread.Len() == 1 { // Receive may be waiting
		c.mu.Broadcast()
	}
}

func (h *handler) HandlePubrel(pubrel wire.Ack) {
	h.client.mu.Update(func() {
		h.client.inbox.release(pubrel.PacketID)
		if !pubrel.Code.Failed() {
			h.conn.pahoConn.SendAck(wire.TypePubcomp, pubrel.PacketID)
		}
	})
}
