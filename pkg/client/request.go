package client

import (
	"context"
	"errors"
	"slices"

	"example.com/mq/internal/mqtt/pahoconn"
	"example.com/mq/internal/mqtt/wire"
)

// A request is one SUBSCRIBE or UNSUBSCRIBE.
type request struct {
	packet  wire.Packet
	op      Operation
	filters []string
	qos     byte // the highest that it asks for
	// onReply gets a code for each filter, and the reason string.
	onReply func(codes []wire.Code, reason string)

	// These are set as it is sent.
	packetID   uint16
	exchange   pahoconn.Exchange
	readBefore int64 // how many bytes the connection had read when it was last sent
	repeats    int
}

// repeat sends the request again, with the same identifier.
func (r *request) repeat(pahoConn *pahoconn.Conn) {
	r.readBefore = pahoConn.Status().BytesRead
	r.repeats++
	pahoConn.Send(r.packet)
}

func (r *request) replyType() wire.Type {
	if r.op == OpSubscribe {
		return wire.TypeSuback
	}
	return wire.TypeUnsuback
}

// A requestBatch is requests that go out in one write.
type requestBatch []*request

// Append implements [wire.Packet].
func (b requestBatch) Append(dst []byte, v wire.Version) []byte {
	for _, r := range b {
		dst = r.packet.Append(dst, v)
	}
	return dst
}

// withConnection runs the work of a Subscribe or an Unsubscribe once there is a connection.
// With Fallbacks, work that loses its connection is run again on the next.
func (c *Client) withConnection(ctx context.Context, work func(*connection) error) error {
	var lost *connection
	for outages := 1; ; outages++ {
		conn, err := c.awaitConnection(ctx, func(conn *connection) bool { return conn != lost })
		if err != nil {
			return err
		}
		err = work(conn)
		if !errors.Is(err, ErrConnectionLost) || !c.servers.hasFallbacks() || outages == c.maxOutages() {
			return err
		}
		lost = conn
	}
}

// runRequests sends requests without waiting between them, so that many filters
// take one round trip, and passes each reply to its request's onReply.
func (c *Client) runRequests(ctx context.Context, conn *connection, requests []*request) error {
	c.mu.Update(func() { c.requestRuns++ })
	defer c.mu.Update(func() {
		c.requestRuns--
		conn.forgetRequests(requests)
	})
	spareIDs := wire.MaxInFlight - conn.window(1, c.config.MaxInFlight)
	for batch := range slices.Chunk(requests, spareIDs/2) {
		if err := c.sendRequests(conn, batch); err != nil {
			return err
		}
		if err := c.awaitReplies(ctx, conn, batch); err != nil {
			return err
		}
	}
	return nil
}

func (c *Client) sendRequests(conn *connection, batch requestBatch) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.conn != conn {
		return c.lostBecause
	}
	for _, r := range batch {
		r.readBefore = conn.pahoConn.Status().BytesRead
		var err error
		r.packetID, r.exchange, err = c.session.AddRequest(r.packet)
		if errors.Is(err, pahoconn.ErrNoConnection) {
			return c.lostBecause
		}
		if err != nil {
			return err
		}
		conn.unanswered[r.packetID] = r
	}
	if last := batch[len(batch)-1]; len(batch) > 1 && last.op == OpSubscribe {
		conn.splitSubscribes[last] = struct{}{}
	}
	c.mu.Broadcast() // the reader may go further now, to find the replies
	conn.pahoConn.Send(batch)
	return nil
}

func (c *Client) awaitReplies(ctx context.Context, conn *connection, batch requestBatch) error {
	dropsReplies := false
	for _, r := range batch {
		// The ping that showed an earlier reply to be dropped was sent after this request too.
		if dropsReplies && !r.exchange.Ended() {
			r.repeat(conn.pahoConn)
		}
		reply, err := c.awaitReply(ctx, conn, r)
		if err != nil {
			return err
		}
		dropsReplies = dropsReplies || r.repeats > 0
		codes, err := r.codesOf(reply, conn.version)
		if err != nil {
			return err
		}
		r.onReply(codes, reply.Reason)
	}
	return nil
}

// markAnswered runs as a SUBACK or an UNSUBACK is read, which keeps [Delivery.MidSubscribe]
// and the limit of the inbox in step with the order of arrival.
func (conn *connection) markAnswered(id uint16) {
	delete(conn.splitSubscribes, conn.unanswered[id])
	delete(conn.unanswered, id)
}

// forgetRequests is for requests that nobody waits for any more, answered or not.
func (conn *connection) forgetRequests(requests []*request) {
	for _, r := range requests {
		delete(conn.splitSubscribes, r)
		if conn.unanswered[r.packetID] == r { // another request may have the identifier by now
			delete(conn.unanswered, r.packetID)
		}
	}
}

// codesOf checks the reply to a request, and returns its code for each filter.
func (r *request) codesOf(reply pahoconn.Reply, v Version) ([]wire.Code, error) {
	if reply.Type != r.replyType() {
		return nil, errWrongReply(reply.Type, r.replyType())
	}
	codes := make([]wire.Code, len(r.filters))
	if r.op == OpUnsubscribe && v != V5 { // MQTT 3 sends no codes, and cannot refuse
		return codes, nil
	}
	if len(reply.Codes) != len(r.filters) {
		return nil, pahoconn.ProtocolErrorf("it answered %d filters with %d codes", len(r.filters), len(reply.Codes))
	}
	for i, code := range reply.Codes {
		codes[i] = wire.Code(code)
		if r.op == OpSubscribe && code > 2 && !codes[i].Failed() {
			return nil, pahoconn.ProtocolErrorf("it granted QoS %d", code)
		}
	}
	return codes, nil
}
