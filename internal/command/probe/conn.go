package probe

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"example.com/mq/internal/mqtt/wire"
	"example.com/mq/internal/net/netio"
)

// maxPacket is far over what an experiment sends. It bounds what a broker can make a conn hold.
const maxPacket = 256 << 10

// A conn is one MQTT connection of an experiment. It makes one request at a time.
type conn struct {
	exp     *experiment
	nc      net.Conn
	socket  net.Conn // under any TLS or WebSocket
	login   *wire.Connect
	connack *wire.Connack
	// withholdAcks makes it leave the messages that it receives unacknowledged.
	withholdAcks atomic.Bool
	packetID     uint16
	replies      chan wire.Packet
	writeMu      sync.Mutex

	closed bool          // by the experiment, and not by the broker
	ended  chan struct{} // closed when the reader has stopped
	cause  error         // why the reader stopped
}

// open makes a connection, which ends with the experiment at the latest.
func (e *experiment) open(login *wire.Connect) (*conn, error) {
	needsV5 := login.Properties.Has(wire.AuthenticationMethod) || login.Password != nil && login.Username == nil
	if needsV5 && login.Version != wire.V5 {
		return nil, errors.New("this login needs MQTT 5")
	}
	ctx, cancel := context.WithTimeoutCause(e.ctx, e.replyTimeout, missing("connection"))
	defer cancel()
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	nc, err := e.server.Dial(ctx)
	if err != nil {
		if op, ok := errors.AsType[*net.OpError](err); ok {
			err = op.Err
		}
		return nil, connectError{cmp.Or(context.Cause(ctx), err)}
	}
	c := &conn{
		exp: e, nc: e.withLog(nc), socket: netio.Innermost(nc), login: login, replies: make(chan wire.Packet, 4),
		ended: make(chan struct{}),
	}
	e.conns = append(e.conns, c)
	go c.read()
	if err := c.handshake(); err != nil {
		c.abort()
		return nil, connectError{err}
	}
	if seconds := c.connack.Properties.Int(wire.ServerKeepAlive, uint32(login.KeepAlive)); seconds > 0 {
		go c.keepAlive(time.Duration(seconds) * time.Second)
	}
	return c, nil
}

// handshake sends the CONNECT and awaits the CONNACK. It has the run remember a
// session that the CONNECT may create.
func (c *conn) handshake() error {
	session := leftover{session: c.login.ClientID, version: c.login.Version}
	isNew := false
	if c.login.Properties.Has(wire.SessionExpiry) {
		isNew = c.exp.remember(session)
	}
	connack, err := roundTrip[*wire.Connack](c, c.login, "CONNACK")
	if err != nil {
		return err
	}
	c.connack = connack
	err = refusalIn(connack.Code, connack.Properties)
	if err != nil && isNew {
		c.exp.forget(session)
	}
	return err
}

// write reports no error. The reader reports a broken connection, with what the broker said last.
func (c *conn) write(packet wire.Packet) {
	c.writeMu.Lock()
	defer c.writeMu.Unlock()
	_ = c.nc.SetWriteDeadline(time.Now().Add(c.exp.replyTimeout / 2))
	_, err := c.nc.Write(packet.Append(nil, c.login.Version))
	if errors.Is(err, os.ErrDeadlineExceeded) {
		c.socket.Close()
	}
}

func (c *conn) keepAlive(interval time.Duration) {
	ticks := time.Tick(interval / 2)
	for {
		select {
		case <-ticks:
			c.write(&wire.Ping{Type: wire.TypePingreq})
		case <-c.ended:
			return
		}
	}
}

// read handles packets until the connection ends.
func (c *conn) read() {
	defer c.exp.wake()
	defer close(c.ended)
	in := netio.NewReader(c.nc)
	for c.cause == nil {
		c.cause = c.readNext(in)
	}
}

// readNext handles one packet, or reads more bytes if no whole packet is buffered.
func (c *conn) readNext(in *netio.Reader) error {
	_, size, fault := wire.Split(in.Buffered(), maxPacket)
	if fault != nil {
		return protocolError(fault)
	}
	if size == 0 {
		if err := in.Fill(); err != nil {
			return errHungUp
		}
		return nil
	}
	// A decoded packet points into its bytes, and the reader reuses its buffer.
	frame, _, _ := wire.Split(slices.Clone(in.Buffered()[:size]), maxPacket)
	in.Discard(size)
	packet, fault := wire.Decode(frame, c.login.Version)
	if fault != nil {
		return protocolError(fault)
	}
	return c.handle(packet)
}

func (c *conn) handle(packet wire.Packet) error {
	switch packet := packet.(type) {
	case *wire.Ping:
		return nil
	case *wire.Disconnect:
		return cmp.Or(refusalIn(packet.Code, packet.Properties), errHungUp)
	case *wire.Publish:
		if packet.QoS > 0 && !c.withholdAcks.Load() {
			kind := wire.TypePuback
			if packet.QoS == 2 {
				kind = wire.TypePubrec
			}
			c.write(&wire.Ack{Type: kind, PacketID: packet.PacketID})
		}
		return c.exp.record(arrival{c, string(packet.Payload[:min(len(packet.Payload), maxLabel)]), packet.QoS})
	case *wire.Ack:
		if packet.Type == wire.TypePubrel {
			c.write(&wire.Ack{Type: wire.TypePubcomp, PacketID: packet.PacketID})
			return nil
		}
	}
	select {
	case c.replies <- packet:
		return nil
	default:
		return errors.New("the broker sent replies to nothing")
	}
}

// roundTrip sends a request, and returns the next reply. Errors call the reply by name.
func roundTrip[Reply wire.Packet](c *conn, request wire.Packet, name string) (Reply, error) {
	return roundTripWithin[Reply](c.exp.replyTimeout, c, request, name)
}

func roundTripWithin[Reply wire.Packet](limit time.Duration, c *conn, request wire.Packet, name string) (reply Reply, err error) {
	if err := c.checkSize(request); err != nil {
		return reply, err
	}
	c.write(request)
	var packet wire.Packet
	select {
	case packet = <-c.replies:
	case <-c.ended:
		if len(c.replies) == 0 {
			return reply, c.cause
		}
		packet = <-c.replies
	case <-time.After(limit):
		return reply, missing(name)
	case <-c.exp.ctx.Done():
		// Wait a little for the reply even now. Until it comes, the clean-up on another
		// connection could overtake the request.
		select {
		case <-c.replies:
		case <-c.ended:
		case <-time.After(c.exp.grace):
		}
		return reply, context.Cause(c.exp.ctx)
	}
	reply, ok := packet.(Reply)
	if !ok {
		return reply, fmt.Errorf("the broker sent another packet in place of a %s", name)
	}
	return reply, nil
}

// checkSize rejects a packet that is over the broker's limit. The broker might hang
// up on it, which would be mistaken for the answer to an experiment.
func (c *conn) checkSize(packet wire.Packet) error {
	if c.connack == nil {
		return nil
	}
	size := len(packet.Append(nil, c.login.Version))
	limit := c.connack.Properties.Int(wire.MaximumPacketSize, wire.MaxPacketSize)
	if uint32(size) > limit {
		return fmt.Errorf("the packet has %d bytes, and the broker's limit is %d", size, limit)
	}
	return nil
}

// subscribeAt returns the QoS that was granted.
func (c *conn) subscribeAt(filter string, qos byte) (byte, error) {
	c.packetID++
	request := &wire.Subscribe{PacketID: c.packetID, Subscriptions: []wire.Subscription{{Filter: filter, QoS: qos}}}
	suback, err := roundTrip[*wire.Results](c, request, "SUBACK")
	if err != nil {
		return 0, during("subscribing", err)
	}
	if len(suback.Codes) != 1 {
		return 0, fmt.Errorf("the broker answered one filter with %d codes", len(suback.Codes))
	}
	return byte(suback.Codes[0]), during("subscribing", refusalIn(suback.Codes[0], suback.Properties))
}

func (c *conn) subscribe(filter string) error {
	_, err := c.subscribeAt(filter, c.exp.qos)
	return err
}

func (c *conn) publish(topic, label string) error {
	return c.send(&wire.Publish{Topic: topic, Payload: []byte(label), QoS: c.exp.qos})
}

// send returns once the broker has confirmed m, as far as its QoS allows.
func (c *conn) send(m *wire.Publish) error { return c.sendWithin(c.exp.replyTimeout, m) }

func (c *conn) sendWithin(limit time.Duration, m *wire.Publish) error {
	if m.QoS == 0 {
		err := c.checkSize(m)
		if err == nil {
			c.write(m)
		}
		return during("publishing", err)
	}
	confirm := func(request wire.Packet) error {
		ack, err := roundTripWithin[*wire.Ack](limit, c, request, "acknowledgement")
		if err == nil {
			err = refusalIn(ack.Code, ack.Properties)
		}
		return during("publishing", err)
	}
	c.packetID++
	m.PacketID = c.packetID
	if err := confirm(m); err != nil || m.QoS == 1 {
		return err
	}
	return confirm(&wire.Ack{Type: wire.TypePubrel, PacketID: m.PacketID})
}

// lacks reports whether the CONNACK says that a feature is not available.
func (c *conn) lacks(feature wire.Property) bool { return c.connack.Properties.Int(feature, 1) == 0 }

func (c *conn) maxQoS() byte { return byte(c.connack.Properties.Int(wire.MaximumQoS, 2)) }

// disconnect sends a DISCONNECT and closes the connection, unless the experiment has closed it already.
func (c *conn) disconnect() {
	if !c.closed {
		c.write(&wire.Disconnect{})
		c.abort()
	}
}

// abort ends the connection as a crash would. It waits a moment for the broker to
// close its side, so that what comes next finds this client gone and its packets handled.
func (c *conn) abort() {
	c.closed = true
	halfClosed := netio.CloseWrite(c.socket)
	if halfClosed {
		select {
		case <-c.ended:
		case <-time.After(2 * c.exp.grace):
		}
	}
	c.socket.Close()
	<-c.ended
	c.nc.Close()
}
