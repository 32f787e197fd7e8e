package pahoconn

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"example.com/mq/internal/mqtt/wire"
	"example.com/mq/internal/net/netio"
)

// This file is the reading half of a Conn. It runs in paho's goroutine, inside paho's call
// of Read. It checks each packet, and hands it to paho as MQTT 5. Deliveries go straight
// to the Handler instead: paho would queue a thousand of any size, and lose the order
// and some of their properties.

// maxKeptBuffer is the largest buffer for paho's packets that is used again.
const maxKeptBuffer = 256 << 10

// reader is the state of the reading half.
type reader struct {
	in      *netio.Reader
	forPaho []byte        // the packet that paho is reading
	taken   int           // how much of it paho has read
	connack *wire.Connack // nil until it has come

	publish   wire.Publish // used again for each delivery
	lastTopic string       // the next is often the same, and then needs no memory
	aliases   map[uint32]string
	maxAlias  uint32
}

// Read gives paho the next packet that is meant for it.
func (a *adapter) Read(b []byte) (int, error) {
	r := &a.c.reader
	if r.taken == len(r.forPaho) {
		packet, err := a.c.nextForPaho()
		if err == nil {
			err = a.c.inspect(packet)
		}
		if err != nil {
			a.c.Fail(err)
			return 0, err
		}
		if cap(r.forPaho) > maxKeptBuffer {
			r.forPaho = nil
		}
		r.forPaho = packet.Append(r.forPaho[:0], wire.V5)
		r.taken = 0
	}
	n := copy(b, r.forPaho[r.taken:])
	r.taken += n
	return n, nil
}

// nextForPaho reads until a packet comes that is for paho. Those before it go to the Handler.
func (c *Conn) nextForPaho() (wire.Packet, error) {
	in := c.reader.in
	for {
		buffered := in.Buffered()
		if err := c.checkStart(buffered); err != nil {
			return nil, err
		}
		frame, size, fault := wire.Split(buffered, wire.MaxPacketSize)
		if fault != nil {
			return nil, ProtocolErrorf("%w", fault)
		}
		if size == 0 {
			if err := c.fill(); err != nil {
				return nil, err
			}
			continue
		}
		in.Discard(size)
		packet, fault := c.dispatch(frame)
		if fault != nil {
			return nil, ProtocolErrorf("%w", fault)
		}
		if packet != nil {
			return packet, nil
		}
	}
}

// fill reads more from the network, once the Handler allows it.
func (c *Conn) fill() error {
	c.paused.Store(true)
	if err := c.handler.BeforeRead(); err != nil {
		return err
	}
	c.lastHeard.Store(int64(c.Age()))
	c.paused.Store(false)
	err := c.reader.fill()
	if errors.Is(err, os.ErrDeadlineExceeded) && c.writable.Err() != nil {
		return context.Cause(c.writable) // the failed write that set the deadline
	}
	if err != nil {
		return err
	}
	c.lastHeard.Store(int64(c.Age()))
	return nil
}

// fill takes a large buffer only once there have been deliveries. Replies are a few bytes
// each, and a process may have thousands of connections that only publish.
func (r *reader) fill() error {
	if r.lastTopic == "" {
		return r.in.FillSparingly()
	}
	return r.in.Fill()
}

// checkStart judges a packet by its first byte, since the rest may never come.
func (c *Conn) checkStart(buffered []byte) error {
	const auth, disconnect = byte(wire.TypeAuth) << 4, byte(wire.TypeDisconnect) << 4
	connected := c.reader.connack != nil
	switch {
	case len(buffered) == 0:
		return nil
	case c.version == wire.V5 && buffered[0] == auth && !connected:
		return ErrAuthChallenge
	case c.version == wire.V5 && buffered[0] == auth: // section 4.12.1
		return ProtocolErrorf("an AUTH, which asks for enhanced authentication; after the CONNACK only a client may start that")
	case connected, wire.TypeOf(buffered[0]) == wire.TypeConnack, buffered[0] == disconnect:
		return nil
	}
	return fmt.Errorf("it answered with %.16q, which is not MQTT", buffered)
}

// dispatch decodes a frame. It passes a PUBLISH or a PUBREL to the Handler, and returns any other packet.
func (c *Conn) dispatch(frame wire.Frame) (wire.Packet, *wire.Error) {
	switch frame.Type() {
	case wire.TypePublish:
		p := &c.reader.publish
		fault := p.Decode(frame, c.version)
		if fault == nil {
			fault = c.reader.resolveTopic(p)
		}
		if fault == nil {
			c.handler.HandlePublish(p)
		}
		*p = wire.Publish{} // so that it does not keep the read buffer alive
		return nil, fault
	case wire.TypePubrel:
		var pubrel wire.Ack
		fault := pubrel.Decode(frame, c.version)
		if fault == nil {
			c.handler.HandlePubrel(pubrel)
		}
		return nil, fault
	}
	return wire.Decode(frame, c.version)
}

// resolveTopic applies any topic alias, and gives p a topic that outlasts the read buffer.
func (r *reader) resolveTopic(p *wire.Publish) *wire.Error {
	if p.Topic != r.lastTopic {
		r.lastTopic = strings.Clone(p.Topic)
	}
	p.Topic = r.lastTopic
	if v, aliased := p.Properties.Get(wire.TopicAlias); aliased {
		switch alias := v.Int; {
		case alias == 0 || alias > r.maxAlias:
			return wire.Errorf(wire.TopicAliasInvalid, "a PUBLISH with alias %d, which is not allowed", alias)
		case p.Topic == "":
			p.Topic = r.aliases[alias]
		default:
			r.aliases[alias] = p.Topic
		}
	}
	if p.Topic == "" {
		return wire.Errorf(wire.ProtocolError, "a PUBLISH with no topic")
	}
	return nil
}

// inspect takes from a packet what paho would lose, and hides from paho what it
// would get wrong. After an error, the packet does not reach paho.
func (c *Conn) inspect(packet wire.Packet) error {
	r := &c.reader
	switch p := packet.(type) {
	case *wire.Connack:
		if r.connack != nil {
			return ProtocolErrorf("a second %v", wire.TypeConnack)
		}
		whole := append(wire.Properties(nil), p.Properties...)
		r.connack = &wire.Connack{SessionPresent: p.SessionPresent, Code: p.Code, Properties: whole}
		// paho would refuse some subscriptions itself, with no code and by a wrong rule.
		// And it would panic on an authentication method that it did not ask for.
		p.Properties = p.Properties.Remove(
			wire.SharedAvailable, wire.WildcardsAvailable, wire.SubscriptionIDsAvailable, wire.AuthenticationMethod)
	case *wire.Connect, *wire.Subscribe, *wire.Unsubscribe:
		return ProtocolErrorf("a packet that only a client may send")
	case *wire.Ping:
		c.mu.Update(func() { c.pingsAnswered.Add(1) })
	case *wire.Disconnect:
		if !p.Code.Failed() {
			return io.EOF
		}
		return c.handler.HandleDisconnect(p, r.connack != nil)
	}
	return nil
}
