package client

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"sync/atomic"

	"example.com/mq/internal/mqtt/wire"
	"example.com/mq/internal/net/netio"
)

// linkReader is the reading half of a link. It checks each packet, and hands it to
// paho as MQTT 5. Deliveries go straight to the client instead: paho would queue
// a thousand of any size, and lose the order and some of their properties.
type linkReader struct {
	in        *netio.Reader
	address   string
	client    *Client
	conn      *connection
	gated     atomic.Bool // whether it waits for an application that is behind
	staged    []byte      // the packet that paho is reading
	taken     int
	connack   *wire.Connack
	publish   wire.Publish
	lastTopic string // the next is often the same, and then needs no memory
	aliases   map[uint32]string
}

func (l *link) Read(b []byte) (int, error) {
	if l.taken == len(l.staged) {
		packet, err := l.nextPacket()
		if err == nil {
			err = l.inspect(packet)
		}
		if err != nil {
			l.fail(err)
			return 0, err
		}
		if cap(l.staged) > sendLimit {
			l.staged = nil
		}
		l.staged, l.taken = packet.Append(l.staged[:0], wire.V5), 0
	}
	n := copy(b, l.staged[l.taken:])
	l.taken += n
	return n, nil
}

func (l *link) nextPacket() (wire.Packet, error) {
	for {
		buffered := l.in.Buffered()
		if err := l.checkStart(buffered); err != nil {
			return nil, err
		}
		frame, size, fault := wire.Split(buffered, wire.MaxPacketSize)
		var packet wire.Packet
		if size > 0 {
			l.in.Discard(size)
			packet, fault = l.take(frame)
		}
		switch {
		case fault != nil:
			return nil, errProtocol("%w", fault)
		case packet != nil:
			return packet, nil
		case size > 0:
			continue
		}
		l.gated.Store(true)
		if err := l.client.awaitInboxRoom(l.conn); err != nil {
			return nil, err
		}
		l.lastHeard.Store(int64(l.age()))
		l.gated.Store(false)
		if err := l.in.Fill(); errors.Is(err, os.ErrDeadlineExceeded) && l.writable.Err() != nil {
			return nil, context.Cause(l.writable) // the failed write that set the deadline
		} else if err != nil {
			return nil, err
		}
		l.lastHeard.Store(int64(l.age()))
	}
}

// checkStart judges a packet by its first byte, since the rest may never come.
func (l *link) checkStart(buffered []byte) error {
	const auth, disconnect = byte(wire.TypeAuth) << 4, byte(wire.TypeDisconnect) << 4
	switch {
	case len(buffered) == 0:
		return nil
	case l.version == wire.V5 && buffered[0] == auth && l.connack == nil:
		return ErrAuthChallenge
	case l.version == wire.V5 && buffered[0] == auth: // section 4.12.1
		return errProtocol("an AUTH, which asks for enhanced authentication; after the CONNACK only a client may start that")
	case l.connack != nil, wire.TypeOf(buffered[0]) == wire.TypeConnack, buffered[0] == disconnect:
		return nil
	}
	return fmt.Errorf("it answered with %.16q, which is not MQTT", buffered)
}

// take returns a packet only if it is for paho.
func (l *link) take(frame wire.Frame) (wire.Packet, *wire.Error) {
	switch frame.Type() {
	case wire.TypePublish:
		p := &l.publish
		fault := p.Decode(frame, l.version)
		if fault == nil {
			fault = l.resolveTopic(p)
		}
		if fault == nil {
			l.client.accept(l.conn, newDelivery(p))
		}
		*p = wire.Publish{}
		return nil, fault
	case wire.TypePubrel:
		var release wire.Ack
		fault := release.Decode(frame, l.version)
		if fault == nil {
			l.client.release(l.conn, release)
		}
		return nil, fault
	}
	return wire.Decode(frame, l.version)
}

// resolveTopic gives p a topic that outlasts the read buffer.
func (l *link) resolveTopic(p *wire.Publish) *wire.Error {
	if p.Topic != l.lastTopic {
		l.lastTopic = strings.Clone(p.Topic)
	}
	p.Topic = l.lastTopic
	switch v, aliased := p.Properties.Get(wire.TopicAlias); {
	case !aliased:
	case v.Int == 0 || v.Int > uint32(l.client.config.Connect.TopicAliasMaximum):
		return wire.Errorf(wire.TopicAliasInvalid, "a PUBLISH with alias %d, which is not allowed", v.Int)
	case p.Topic == "":
		p.Topic = l.aliases[v.Int]
	default:
		l.aliases[v.Int] = p.Topic
	}
	if p.Topic == "" {
		return wire.Errorf(wire.ProtocolError, "a PUBLISH with no topic")
	}
	return nil
}

// inspect takes from a packet what paho would lose, and hides from paho what it
// would get wrong.
func (l *link) inspect(packet wire.Packet) error {
	switch p := packet.(type) {
	case *wire.Connack:
		if l.connack != nil {
			return errProtocol("a second %v", wire.TypeConnack)
		}
		l.connack = &wire.Connack{SessionPresent: p.SessionPresent, Code: p.Code, Properties: append(wire.Properties(nil), p.Properties...)}
		// paho would refuse some subscriptions itself, with no code and by a wrong
		// rule, and panics on an authentication method that it did not ask for.
		p.Properties = p.Properties.Remove(wire.SharedAvailable, wire.WildcardsAvailable, wire.SubscriptionIDsAvailable, wire.AuthenticationMethod)
	case *wire.Connect, *wire.Subscribe, *wire.Unsubscribe:
		return errProtocol("a packet that only a client may send")
	case *wire.Ping:
		l.update(func() { l.pingsAnswered.Add(1) })
	case *wire.Disconnect:
		if !p.Code.Failed() {
			return io.EOF
		}
		if l.connack == nil { // against [MQTT-3.14.0-1], but its meaning is plain
			return l.client.roster.dismissal(OpConnect, l.address, p.Code, p.Properties)
		}
		return l.client.roster.dismissal(OpConnection, l.address, p.Code, p.Properties)
	}
	return nil
}
