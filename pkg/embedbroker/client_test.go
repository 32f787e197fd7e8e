package embedbroker_test

import (
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"slices"
	"strconv"
	"strings"

	"example.com/mq/internal/mqtt/wire"
)

// A client speaks raw packets. It reads only when asked to, and acknowledges
// nothing by itself.
type client struct {
	*rig
	nc      net.Conn
	version wire.Version
	connack *wire.Connack
	unread  []byte
	lastID  uint16
}

// An option changes a CONNECT.
type option func(*wire.Connect)

func persistent(p *wire.Connect) { expiring(wire.NeverExpires)(p) }

func cleanStart(p *wire.Connect) { p.CleanStart = true }

func expiring(seconds uint32) option {
	return func(p *wire.Connect) {
		p.CleanStart = false
		p.Properties = p.Properties.WithInt(wire.SessionExpiry, seconds)
	}
}

func with(id wire.Property, n uint32) option {
	return func(p *wire.Connect) { p.Properties = p.Properties.WithInt(id, n) }
}

func speaking(v wire.Version) option { return func(p *wire.Connect) { p.Version = v } }

func keepAlive(seconds uint16) option { return func(p *wire.Connect) { p.KeepAlive = seconds } }

func will(m *wire.Publish) option { return func(p *wire.Connect) { p.Will = m } }

func property(id wire.Property, n uint32) wire.Properties { return wire.Properties(nil).WithInt(id, n) }

func message(topic, payload string, qos byte) *wire.Publish {
	return &wire.Publish{Topic: topic, Payload: []byte(payload), QoS: qos}
}

func retained(m *wire.Publish) *wire.Publish {
	m.Retain = true
	return m
}

func carrying(properties wire.Properties, m *wire.Publish) *wire.Publish {
	m.Properties = properties
	return m
}

// numbers returns the payloads from "from" up to, but without, "to".
func numbers(from, to int) (payloads []string) {
	for i := from; i < to; i++ {
		payloads = append(payloads, strconv.Itoa(i))
	}
	return payloads
}

// padded makes a payload bulky. payloads takes the padding off.
func padded(payload string, size int) string { return payload + strings.Repeat(" ", size-len(payload)) }

func payloads(messages []*wire.Publish) (texts []string) {
	for _, m := range messages {
		texts = append(texts, strings.TrimRight(string(m.Payload), " "))
	}
	return texts
}

func (r *rig) dial() *client {
	r.Helper()
	c := &client{rig: r, version: r.version}
	var err error
	if r.simulated() {
		c.nc, err = r.broker.DialContext(r.Context())
	} else {
		c.nc, err = net.Dial("tcp", r.address)
	}
	r.equal("dialling", err, nil)
	r.conns = append(r.conns, c.nc)
	return c
}

func (r *rig) tryConnect(id string, options ...option) *client {
	r.Helper()
	p := &wire.Connect{Version: r.version, ClientID: id, CleanStart: true}
	for _, apply := range options {
		apply(p)
	}
	c := r.dial()
	c.version = p.Version
	c.send(p)
	c.connack = next[*wire.Connack](c)
	return c
}

func (r *rig) connect(id string, options ...option) *client {
	r.Helper()
	c := r.tryConnect(id, options...)
	r.equal("CONNACK code", c.connack.Code, wire.Success)
	return c
}

// subscriber connects a client that has one subscription.
func (r *rig) subscriber(id, filter string, qos byte, options ...option) *client {
	r.Helper()
	c := r.connect(id, options...)
	c.subscribe(filter, qos)
	return c
}

// send writes the packets in one piece.
func (c *client) send(packets ...wire.Packet) {
	c.Helper()
	var b []byte
	for _, p := range packets {
		b = p.Append(b, c.version)
	}
	c.write(b)
}

func (c *client) write(b []byte) {
	c.Helper()
	if !c.tryWrite(b) {
		c.Fatal("the broker is not reading")
	}
}

// tryWrite reports whether the broker took b.
func (c *client) tryWrite(b []byte) bool {
	c.Helper()
	// The writer of the last reply may still want the broker's lock. If this packet had the
	// lock held over fake time, that writer's wait for it would stop the fake clock for ever.
	c.settle()
	_ = c.nc.SetWriteDeadline(c.deadline())
	_, err := c.nc.Write(b)
	if err != nil && !errors.Is(err, os.ErrDeadlineExceeded) {
		c.Fatalf("writing: %v", err)
	}
	c.settle()
	return err == nil
}

// read returns the next packet. It never reuses memory, so earlier packets stay valid.
func (c *client) read() (wire.Packet, error) {
	for {
		frame, size, fault := wire.Split(c.unread, wire.MaxPacketSize)
		if fault != nil {
			return nil, fault
		}
		if size > 0 {
			c.unread = c.unread[size:]
			p, fault := wire.Decode(frame, c.version)
			if fault != nil {
				return nil, fault
			}
			return p, nil
		}
		if err := c.fill(4 << 10); err != nil {
			return nil, err
		}
	}
}

// fill takes up to n bytes off the connection.
func (c *client) fill(n int) error {
	_ = c.nc.SetReadDeadline(c.deadline())
	have := len(c.unread)
	c.unread = slices.Grow(c.unread, n)
	n, err := c.nc.Read(c.unread[have : have+n])
	c.unread = c.unread[:have+n]
	return err
}

// arrived returns the packets that the broker has sent so far, in a simulation.
func (c *client) arrived() (packets []wire.Packet) {
	for {
		p, err := c.read()
		if err != nil {
			return packets
		}
		packets = append(packets, p)
	}
}

// next reads a packet, which must be a P.
func next[P wire.Packet](c *client) P {
	c.Helper()
	p, err := c.read()
	wanted, ok := p.(P)
	if !ok {
		c.Fatalf("want a %T, got %.200s, error %v", wanted, fmt.Sprintf("%T %+v", p, p), err)
	}
	return wanted
}

func (c *client) expect(want wire.Packet) {
	c.Helper()
	c.equal("packet", next[wire.Packet](c), want)
}

func (c *client) receive() *wire.Publish {
	c.Helper()
	return next[*wire.Publish](c)
}

// pending returns the messages that arrive before the answer to a ping.
func (c *client) pending() (messages []*wire.Publish) {
	c.Helper()
	c.send(&wire.Ping{Type: wire.TypePingreq})
	for {
		switch p := next[wire.Packet](c).(type) {
		case *wire.Ping:
			return messages
		case *wire.Publish:
			messages = append(messages, p)
		default:
			c.Fatalf("unexpected %T %+v", p, p)
		}
	}
}

// wantPending checks what has been sent to the client, and acknowledges nothing.
func (c *client) wantPending(want ...string) []*wire.Publish {
	c.Helper()
	messages := c.pending()
	c.equal("payloads", payloads(messages), want)
	return messages
}

// drain takes and acknowledges QoS 0 and 1 messages until no more come.
func (c *client) drain() (all []*wire.Publish) {
	c.Helper()
	for messages := c.pending(); len(messages) > 0; messages = c.pending() {
		c.ack(messages...)
		all = append(all, messages...)
	}
	return all
}

func (c *client) wantDrained(want ...string) {
	c.Helper()
	c.equal("payloads", payloads(c.drain()), want)
}

func (c *client) ack(messages ...*wire.Publish) {
	c.Helper()
	var acks []wire.Packet
	for _, m := range messages {
		if m.QoS == 1 {
			acks = append(acks, &wire.Ack{Type: wire.TypePuback, PacketID: m.PacketID})
		}
	}
	if len(acks) > 0 {
		c.send(acks...)
	}
}

// complete takes a QoS 2 delivery through the rest of its exchange.
func (c *client) complete(m *wire.Publish) {
	c.Helper()
	c.send(&wire.Ack{Type: wire.TypePubrec, PacketID: m.PacketID})
	c.expect(&wire.Ack{Type: wire.TypePubrel, PacketID: m.PacketID})
	c.send(&wire.Ack{Type: wire.TypePubcomp, PacketID: m.PacketID})
}

func (c *client) nextID() uint16 {
	c.lastID = c.lastID%wire.MaxInFlight + 1
	return c.lastID
}

// numbered gives m the client's next packet identifier.
func (c *client) numbered(m *wire.Publish) *wire.Publish {
	m.PacketID = c.nextID()
	return m
}

// publish goes through the whole exchange, and returns the broker's verdict.
func (c *client) publish(m *wire.Publish) wire.Code {
	c.Helper()
	c.send(c.numbered(m))
	if m.QoS == 0 {
		return wire.Success
	}
	ack := next[*wire.Ack](c)
	if want := wire.TypePuback + wire.Type(m.QoS-1); ack.Type != want || ack.PacketID != m.PacketID || len(ack.Properties) > 0 {
		c.Fatalf("got %+v, want a bare %v for packet %d", ack, want, m.PacketID)
	}
	if m.QoS == 2 && !ack.Code.Failed() {
		c.send(&wire.Ack{Type: wire.TypePubrel, PacketID: m.PacketID})
		c.expect(&wire.Ack{Type: wire.TypePubcomp, PacketID: m.PacketID})
	}
	return ack.Code
}

func (c *client) publishAll(topic string, qos byte, payloads ...string) {
	c.Helper()
	for _, payload := range payloads {
		if code := c.publish(message(topic, payload, qos)); code.Failed() {
			c.Fatalf("publishing %.20q: %v", payload, code)
		}
	}
}

// request sends a SUBSCRIBE, and returns the codes of its SUBACK.
func (c *client) request(properties wire.Properties, subscriptions ...wire.Subscription) []wire.Code {
	c.Helper()
	id := c.nextID()
	c.send(&wire.Subscribe{PacketID: id, Properties: properties, Subscriptions: subscriptions})
	results := next[*wire.Results](c)
	c.equal("reply", []any{results.Type, results.PacketID}, []any{wire.TypeSuback, id})
	return results.Codes
}

func (c *client) subscribe(filter string, qos byte) {
	c.Helper()
	c.equal("SUBACK codes", c.request(nil, wire.Subscription{Filter: filter, QoS: qos}), []wire.Code{wire.Code(qos)})
}

func (c *client) unsubscribe(filter string, want wire.Code) {
	c.Helper()
	reply := &wire.Results{Type: wire.TypeUnsuback, PacketID: c.nextID()}
	if c.version == wire.V5 {
		reply.Codes = []wire.Code{want}
	}
	c.send(&wire.Unsubscribe{PacketID: reply.PacketID, Filters: []string{filter}})
	c.expect(reply)
}

func (c *client) disconnect() {
	c.Helper()
	c.send(&wire.Disconnect{})
	c.wantClosed()
}

// die closes the connection without a DISCONNECT.
func (c *client) die() {
	_ = c.nc.Close()
	c.settle()
}

func (c *client) wantClosed() {
	c.Helper()
	if p, err := c.read(); !errors.Is(err, io.EOF) {
		c.Fatalf("want the connection closed, got %T %+v, error %v", p, p, err)
	}
	c.die()
}

// wantEnded expects a close, which in MQTT 5 follows a DISCONNECT with this code.
func (c *client) wantEnded(code wire.Code) (reason string) {
	c.Helper()
	if c.version == wire.V5 {
		p := next[*wire.Disconnect](c)
		c.equal("DISCONNECT code", p.Code, code)
		reason = p.Properties.Text(wire.ReasonString)
	}
	c.wantClosed()
	return reason
}
