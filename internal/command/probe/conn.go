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

// maxPacket is far over what an experiment sends. It bounds what a broker can make a peer hold.
const maxPacket = 256 << 10

// A peer is one connection of a trial. It makes one request at a time.
type peer struct {
	trial   *trial
	conn    net.Conn
	socket  net.Conn // under any TLS or WebSocket
	login   *wire.Connect
	connack *wire.Connack
	// hoards is set on a peer that acknowledges nothing.
	hoards   atomic.Bool
	packetID uint16
	replies  chan wire.Packet
	writing  sync.Mutex

	left  bool // of its own accord
	ended chan struct{}
	cause error // once ended
}

// connectWith makes a connection, which ends with the trial at the latest.
func (t *trial) connectWith(login *wire.Connect) (*peer, error) {
	if login.Version != wire.V5 && (login.Properties.Has(wire.AuthenticationMethod) || login.Password != nil && login.Username == nil) {
		return nil, errors.New("this login needs MQTT 5")
	}
	ctx, cancel := context.WithTimeoutCause(t.ctx, t.patience, silence("connection"))
	defer cancel()
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	conn, err := t.server.Dial(ctx)
	if err != nil {
		if op, ok := errors.AsType[*net.OpError](err); ok {
			err = op.Err
		}
		return nil, connectError{cmp.Or(context.Cause(ctx), err)}
	}
	p := &peer{trial: t, conn: t.logged(conn), socket: netio.Innermost(conn), login: login, replies: make(chan wire.Packet, 4), ended: make(chan struct{})}
	t.peers = append(t.peers, p)
	go p.read()
	session := leftover{session: login.ClientID, version: login.Version}
	isNew := login.Properties.Has(wire.SessionExpiry) && t.remember(session)
	if p.connack, err = ask[*wire.Connack](p, login, "CONNACK"); err == nil {
		if err = refusalIn(p.connack.Code, p.connack.Properties); err != nil && isNew {
			t.forget(session)
		}
	}
	if err != nil {
		p.die()
		return nil, connectError{err}
	}
	if seconds := p.connack.Properties.Int(wire.ServerKeepAlive, uint32(login.KeepAlive)); seconds > 0 {
		go p.keepAlive(time.Duration(seconds) * time.Second)
	}
	return p, nil
}

// write leaves it to the reader to report a broken connection, with what the broker said last.
func (p *peer) write(packet wire.Packet) {
	p.writing.Lock()
	defer p.writing.Unlock()
	_ = p.conn.SetWriteDeadline(time.Now().Add(p.trial.patience / 2))
	if _, err := p.conn.Write(packet.Append(nil, p.login.Version)); errors.Is(err, os.ErrDeadlineExceeded) {
		p.socket.Close()
	}
}

func (p *peer) keepAlive(interval time.Duration) {
	for ticks := time.Tick(interval / 2); ; {
		select {
		case <-ticks:
			p.write(&wire.Ping{Type: wire.TypePingreq})
		case <-p.ended:
			return
		}
	}
}

func (p *peer) read() {
	defer p.trial.wake()
	defer close(p.ended)
	for in := netio.NewReader(p.conn); p.cause == nil; {
		_, size, fault := wire.Split(in.Buffered(), maxPacket)
		var packet wire.Packet
		if size > 0 { // a packet points into its bytes, and the reader reuses its own
			frame, _, _ := wire.Split(slices.Clone(in.Buffered()[:size]), maxPacket)
			in.Discard(size)
			packet, fault = wire.Decode(frame, p.login.Version)
		}
		switch {
		case fault != nil:
			p.cause = fmt.Errorf("the broker broke the protocol: %.200q", fault.Detail)
		case size > 0:
			p.cause = p.take(packet)
		case in.Fill() != nil:
			p.cause = errHungUp
		}
	}
}

func (p *peer) take(packet wire.Packet) error {
	switch packet := packet.(type) {
	case *wire.Ping:
		return nil
	case *wire.Disconnect:
		return cmp.Or(refusalIn(packet.Code, packet.Properties), errHungUp)
	case *wire.Publish:
		if packet.QoS > 0 && !p.hoards.Load() {
			p.write(&wire.Ack{Type: [...]wire.Type{1: wire.TypePuback, 2: wire.TypePubrec}[packet.QoS], PacketID: packet.PacketID})
		}
		return p.trial.note(arrival{p, string(packet.Payload[:min(len(packet.Payload), maxLabel)]), packet.QoS})
	case *wire.Ack:
		if packet.Type == wire.TypePubrel {
			p.write(&wire.Ack{Type: wire.TypePubcomp, PacketID: packet.PacketID})
			return nil
		}
	}
	select {
	case p.replies <- packet:
		return nil
	default:
		return errors.New("the broker sent replies to nothing")
	}
}

// ask sends a request, and returns the next reply.
func ask[Reply wire.Packet](p *peer, request wire.Packet, name string) (Reply, error) {
	return askWithin[Reply](p.trial.patience, p, request, name)
}

func askWithin[Reply wire.Packet](limit time.Duration, p *peer, request wire.Packet, name string) (reply Reply, err error) {
	if err := p.checkSize(request); err != nil {
		return reply, err
	}
	p.write(request)
	var packet wire.Packet
	select {
	case packet = <-p.replies:
	case <-p.ended:
		if len(p.replies) == 0 {
			return reply, p.cause
		}
		packet = <-p.replies
	case <-time.After(limit):
		return reply, silence(name)
	case <-p.trial.ctx.Done():
		// Only the reply shows that the clean-up, on another connection, cannot overtake the request.
		select {
		case <-p.replies:
		case <-p.ended:
		case <-time.After(p.trial.grace):
		}
		return reply, context.Cause(p.trial.ctx)
	}
	reply, ok := packet.(Reply)
	if !ok {
		return reply, fmt.Errorf("the broker sent another packet in place of a %s", name)
	}
	return reply, nil
}

// checkSize keeps back a packet that is over the broker's limit. The broker might hang
// up on it, which would pass for the answer to an experiment.
func (p *peer) checkSize(packet wire.Packet) error {
	if p.connack == nil {
		return nil
	}
	size, limit := len(packet.Append(nil, p.login.Version)), p.connack.Properties.Int(wire.MaximumPacketSize, wire.MaxPacketSize)
	if uint32(size) > limit {
		return fmt.Errorf("the packet has %d bytes, and the broker's limit is %d", size, limit)
	}
	return nil
}

// subscribeAt returns the QoS that was granted.
func (p *peer) subscribeAt(filter string, qos byte) (byte, error) {
	p.packetID++
	suback, err := ask[*wire.Results](p, &wire.Subscribe{PacketID: p.packetID, Subscriptions: []wire.Subscription{{Filter: filter, QoS: qos}}}, "SUBACK")
	if err != nil {
		return 0, during("subscribing", err)
	}
	if len(suback.Codes) != 1 {
		return 0, fmt.Errorf("the broker answered one filter with %d codes", len(suback.Codes))
	}
	return byte(suback.Codes[0]), during("subscribing", refusalIn(suback.Codes[0], suback.Properties))
}

func (p *peer) subscribe(filter string) error {
	_, err := p.subscribeAt(filter, p.trial.qos)
	return err
}

func (p *peer) publish(topic, label string) error {
	return p.send(&wire.Publish{Topic: topic, Payload: []byte(label), QoS: p.trial.qos})
}

// send returns once the broker has confirmed m, as far as its QoS allows.
func (p *peer) send(m *wire.Publish) error { return p.sendWithin(p.trial.patience, m) }

func (p *peer) sendWithin(limit time.Duration, m *wire.Publish) error {
	if m.QoS == 0 {
		err := p.checkSize(m)
		if err == nil {
			p.write(m)
		}
		return during("publishing", err)
	}
	confirm := func(request wire.Packet) error {
		ack, err := askWithin[*wire.Ack](limit, p, request, "acknowledgement")
		if err == nil {
			err = refusalIn(ack.Code, ack.Properties)
		}
		return during("publishing", err)
	}
	p.packetID++
	m.PacketID = p.packetID
	if err := confirm(m); err != nil || m.QoS == 1 {
		return err
	}
	return confirm(&wire.Ack{Type: wire.TypePubrel, PacketID: m.PacketID})
}

// lacks reports whether the CONNACK says that a feature is not available.
func (p *peer) lacks(feature wire.Property) bool { return p.connack.Properties.Int(feature, 1) == 0 }

func (p *peer) maxQoS() byte { return byte(p.connack.Properties.Int(wire.MaximumQoS, 2)) }

// leave disconnects.
func (p *peer) leave() {
	if !p.left {
		p.write(&wire.Disconnect{})
		p.die()
	}
}

// die ends the connection as a crash would. It waits a moment for the broker to
// close its side, so that what comes next finds this peer gone and its packets handled.
func (p *peer) die() {
	if p.left = true; netio.CloseWrite(p.socket) {
		select {
		case <-p.ended:
		case <-time.After(2 * p.trial.grace):
		}
	}
	p.socket.Close()
	<-p.ended
	p.conn.Close()
}
