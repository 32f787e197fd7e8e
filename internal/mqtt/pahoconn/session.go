package pahoconn

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/eclipse/paho.golang/packets"
	"github.com/eclipse/paho.golang/paho/session"
	"github.com/eclipse/paho.golang/paho/session/state"

	"example.com/mq/internal/mqtt/wire"
	"example.com/mq/internal/net/netio"
)

// A Session is the client's side of an MQTT session, for the packets that the client starts.
//
// No method blocks, provided that the owner keeps the unanswered publishes within the
// broker's Receive Maximum. So the owner may hold its own lock over any of them.
type Session struct{ state *state.State }

// NewSession returns an empty session, which is kept in memory.
func NewSession() *Session { return &Session{state.NewInMemory()} }

// A Connack is a CONNACK that accepts a connection.
type Connack struct {
	SessionPresent bool
	Properties     wire.Properties

	// These are what paho's session needs to start.
	output  io.Writer
	connect *packets.Connect
	packet  *packets.Connack
}

// Start moves the session to a connection that was just accepted. With resume, it sends
// each unanswered PUBLISH and PUBREL again. Without, it ends their exchanges.
func (s *Session) Start(connack Connack, resume bool) error {
	connack.packet.SessionPresent = resume
	return s.state.ConAckReceived(connack.output, connack.connect, connack.packet)
}

// Suspend records the end of the connection. That ends the exchanges of all requests,
// and those of publishes too unless the session outlives its connection.
func (s *Session) Suspend() error { return s.state.ConnectionLost(nil) }

// Close ends every exchange.
func (s *Session) Close() { _ = s.state.Close() } // its stores are in memory, and cannot fail

// AddPublish gives a PUBLISH at QoS 1 or 2 its packet identifier, and keeps a copy to send again.
// The caller then sends it. Between connections, the error is [ErrNoConnection].
//
// This goes to paho's session and not to its client, which would set a timer for each
// message, encode it twice, and keep the outcome to itself.
func (s *Session) AddPublish(p *wire.Publish) (Exchange, error) {
	stored := &sessionPublish{*p}
	exchange, err := s.add(stored)
	p.PacketID = stored.PacketID
	return exchange, err
}

// AddRequest gives a SUBSCRIBE or an UNSUBSCRIBE its packet identifier, and returns that too.
// The caller then sends it. Between connections, the error is [ErrNoConnection].
func (s *Session) AddRequest(p wire.Packet) (uint16, Exchange, error) {
	var r *sessionRequest
	switch p := p.(type) {
	case *wire.Subscribe:
		r = &sessionRequest{p, packets.SUBSCRIBE, &p.PacketID}
	case *wire.Unsubscribe:
		r = &sessionRequest{p, packets.UNSUBSCRIBE, &p.PacketID}
	default:
		return 0, Exchange{}, fmt.Errorf("a %T is not a request", p)
	}
	exchange, err := s.add(r)
	return *r.packetID, exchange, err
}

func (s *Session) add(p session.Packet) (Exchange, error) {
	end, err := s.state.AddToSession(context.Background(), p)
	if errors.Is(err, session.ErrNoConnection) {
		return Exchange{}, ErrNoConnection
	}
	return Exchange{end}, err
}

// Record passes a reply to the session. A PUBREC that accepts its message is answered with a
// PUBREL. Any other reply ends the exchange that has its identifier, even if it is of the
// wrong type for that exchange.
func (s *Session) Record(reply Reply) error {
	return s.state.PacketReceived(reply.packet, nil) // the channel is for deliveries, and a Reply is never one
}

// A Reply is a PUBACK, PUBREC, PUBCOMP, SUBACK or UNSUBACK.
type Reply struct {
	Type     wire.Type
	PacketID uint16
	Code     wire.Code // of a PUBACK or a PUBREC; that of a PUBCOMP says nothing about the message
	Codes    []byte    // of a SUBACK or an UNSUBACK, one for each filter
	Reason   string

	packet *packets.ControlPacket
}

func newReply(packet *packets.ControlPacket) (Reply, error) {
	reply := Reply{Type: wire.Type(packet.Type), PacketID: packet.PacketID(), packet: packet}
	var properties *packets.Properties
	switch p := packet.Content.(type) {
	case *packets.Puback:
		reply.Code, properties = wire.Code(p.ReasonCode), p.Properties
	case *packets.Pubrec:
		reply.Code, properties = wire.Code(p.ReasonCode), p.Properties
	case *packets.Pubcomp:
		properties = p.Properties
	case *packets.Suback:
		reply.Codes, properties = p.Reasons, p.Properties
	case *packets.Unsuback:
		reply.Codes, properties = p.Reasons, p.Properties
	default:
		return Reply{}, fmt.Errorf("paho passed on a %v as a reply", reply.Type)
	}
	if properties != nil {
		reply.Reason = properties.ReasonString
	}
	return reply, nil
}

// An Exchange follows one packet of the client's until its last reply comes, or the session drops it.
type Exchange struct{ end <-chan packets.ControlPacket }

// Ended reports whether the exchange is over. It must not be called once Wait has seen the end.
func (e Exchange) Ended() bool { return len(e.end) > 0 }

// Wait returns the last reply. If a tick comes first, answered is false and Wait may be called
// again. The error is [ErrNoConnection] if the session dropped the packet, or the cause of ctx.
func (e Exchange) Wait(ctx context.Context, ticks <-chan time.Time) (reply Reply, answered bool, err error) {
	select {
	case packet := <-e.end:
		if packet.Type == 0 { // how paho says that there will be no reply
			return Reply{}, false, ErrNoConnection
		}
		reply, err = newReply(&packet)
		return reply, err == nil, err
	case <-ctx.Done():
		return Reply{}, false, context.Cause(ctx)
	case <-ticks:
		return Reply{}, false, nil
	}
}

// A sessionHook is the session manager that one connection's paho client sees. It sends
// three events to the Handler, which passes them on to the Session.
type sessionHook struct {
	session.SessionManager
	c *Conn
}

func (h sessionHook) ConAckReceived(output io.Writer, connect *packets.Connect, packet *packets.Connack) error {
	received := h.c.reader.connack // paho's copy lacks the properties that inspect has hidden
	return h.c.handler.HandleConnack(Connack{
		SessionPresent: received.SessionPresent, Properties: received.Properties,
		output: output, connect: connect, packet: packet,
	})
}

func (h sessionHook) PacketReceived(packet *packets.ControlPacket, _ chan<- *packets.Publish) error {
	reply, err := newReply(packet)
	if err == nil {
		err = h.c.handler.HandleReply(reply)
	}
	if err != nil {
		h.c.Fail(err) // paho would close the connection too, but with its own words around the cause
	}
	return err
}

// ConnectionLost never gets a packet, because inspect keeps every DISCONNECT from paho.
func (h sessionHook) ConnectionLost(*packets.Disconnect) error { return h.c.handler.HandleEnd() }

// A sessionPublish is a PUBLISH as a session.Packet.
type sessionPublish struct{ wire.Publish }

func (p *sessionPublish) SetIdentifier(id uint16) { p.PacketID = id }

func (*sessionPublish) Type() byte { return packets.PUBLISH }

// WriteTo writes to the session's store, which holds packets as MQTT 5.
func (p *sessionPublish) WriteTo(w io.Writer) (int64, error) {
	encoded := p.Append(netio.Grow(nil, p.Size(wire.V5)), wire.V5)
	defer netio.Recycle(encoded)
	n, err := w.Write(encoded)
	return int64(n), err
}

// A sessionRequest is a SUBSCRIBE or an UNSUBSCRIBE as a session.Packet.
type sessionRequest struct {
	wire.Packet
	kind     byte
	packetID *uint16 // in Packet
}

func (r *sessionRequest) SetIdentifier(id uint16) { *r.packetID = id }

func (r *sessionRequest) Type() byte { return r.kind }

func (r *sessionRequest) WriteTo(w io.Writer) (int64, error) {
	n, err := w.Write(r.Append(nil, wire.V5))
	return int64(n), err
}
