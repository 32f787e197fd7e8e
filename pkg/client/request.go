package client

import (
	"context"
	"errors"
	"io"
	"slices"

	"github.com/eclipse/paho.golang/packets"
	"github.com/eclipse/paho.golang/paho/session"

	"example.com/mq/internal/mqtt/wire"
)

// A request is one SUBSCRIBE or UNSUBSCRIBE, as paho's session takes it to number it.
type request struct {
	wire.Packet
	packetID *uint16 // in Packet
	op       Operation
	filters  []string
	qos      byte // the highest that it asks for
	// answered gets a code for each filter, and the reason string.
	answered func(codes []wire.Code, reason string)
	reply    <-chan packets.ControlPacket
	// readBefore is how many bytes the link had read when this was last sent.
	readBefore int64
	repeats    int
}

func (r *request) repeat(l *link) {
	r.readBefore = l.in.Total()
	r.repeats++
	l.send(r, false)
}

func (r *request) SetIdentifier(id uint16) { *r.packetID = id }

func (r *request) Type() byte {
	if r.op == OpSubscribe {
		return packets.SUBSCRIBE
	}
	return packets.UNSUBSCRIBE
}

func (r *request) WriteTo(w io.Writer) (int64, error) {
	n, err := w.Write(r.Append(nil, wire.V5))
	return int64(n), err
}

func (r *request) replyType() wire.Type {
	if r.op == OpSubscribe {
		return wire.TypeSuback
	}
	return wire.TypeUnsuback
}

// A pipeline is requests that go out in one write.
type pipeline []*request

func (p pipeline) Append(dst []byte, v wire.Version) []byte {
	for _, r := range p {
		dst = r.Append(dst, v)
	}
	return dst
}

// request makes a subscribe or unsubscribe. With Fallbacks, one that loses its
// connection is made again on the next.
func (c *Client) request(ctx context.Context, ask func(*connection) error) error {
	c.update(func() { c.requestCalls++ })
	defer c.update(func() { c.requestCalls-- })
	var conn *connection
	for outages := 1; ; outages++ {
		var err error
		if conn, err = c.connection(ctx, conn); err != nil {
			return err
		}
		if err = ask(conn); !errors.Is(err, ErrConnectionLost) || !c.roster.failsOver() || outages == c.maxOutages() {
			return err
		}
	}
}

// exchange sends requests without waiting between them, so that many filters
// take one round trip, and passes on each reply.
func (c *Client) exchange(ctx context.Context, conn *connection, requests []*request) error {
	c.update(func() { c.requests++ })
	defer c.update(func() {
		c.requests--
		for _, r := range requests {
			delete(conn.splitSubscribes, r)
			if conn.unanswered[*r.packetID] == r { // another request may have the identifier by now
				delete(conn.unanswered, *r.packetID)
			}
		}
	})
	spareIDs := wire.MaxInFlight - conn.window(1, c.config.MaxInFlight)
	for part := range slices.Chunk(requests, spareIDs/2) {
		if err := c.sendRequests(conn, part); err != nil {
			return err
		}
		dropping := false
		for _, r := range part {
			if dropping && len(r.reply) == 0 { // the ping that overtook an earlier one overtook this too
				r.repeat(conn.link)
			}
			reply, err := c.awaitReply(ctx, conn, r)
			dropping = dropping || r.repeats > 0
			if err != nil {
				return err
			}
			if err := r.take(reply, conn.version); err != nil {
				return err
			}
		}
	}
	return nil
}

func (c *Client) sendRequests(conn *connection, requests pipeline) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.conn != conn {
		return c.lostBecause
	}
	for _, r := range requests {
		r.readBefore = conn.link.in.Total()
		var err error
		r.reply, err = c.session.AddToSession(context.Background(), r)
		if errors.Is(err, session.ErrNoConnection) {
			return c.lostBecause
		} else if err != nil {
			return err
		}
		conn.unanswered[*r.packetID] = r
	}
	if last := requests[len(requests)-1]; len(requests) > 1 && last.op == OpSubscribe {
		conn.splitSubscribes[last] = struct{}{}
	}
	c.changed.Broadcast() // the reader may go further now, to find the replies
	conn.link.send(requests, false)
	return nil
}

// noteReply runs as a SUBACK or an UNSUBACK is read, which keeps [Delivery.MidSubscribe]
// and the limit of the inbox in step with the order of arrival.
func (conn *connection) noteReply(id uint16) {
	delete(conn.splitSubscribes, conn.unanswered[id])
	delete(conn.unanswered, id)
}

// take checks a reply, and passes its codes on.
func (r *request) take(reply packets.ControlPacket, v Version) error {
	if got := wire.Type(reply.Type); got != r.replyType() {
		return errProtocol("a %v where a %v was due", got, r.replyType())
	}
	var reasons []byte
	var properties *packets.Properties
	switch p := reply.Content.(type) {
	case *packets.Suback:
		reasons, properties = p.Reasons, p.Properties
	case *packets.Unsuback:
		reasons, properties = p.Reasons, p.Properties
		if v != V5 { // MQTT 3 sends no codes
			reasons = make([]byte, len(r.filters))
		}
	}
	if len(reasons) != len(r.filters) {
		return errProtocol("it answered %d filters with %d codes", len(r.filters), len(reasons))
	}
	codes := make([]wire.Code, len(reasons))
	for i, reason := range reasons {
		codes[i] = wire.Code(reason)
		if r.op == OpSubscribe && reason > 2 && !codes[i].Failed() {
			return errProtocol("it granted QoS %d", reason)
		}
	}
	r.answered(codes, properties.ReasonString)
	return nil
}
