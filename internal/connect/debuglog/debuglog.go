// Package debuglog writes the packet log of -d, in mosquitto's words. It never
// shows a payload or a password.
package debuglog

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"net"
	"strings"
	"sync"

	"example.com/mq/internal/mqtt/wire"
	"example.com/mq/internal/net/transport"
	"example.com/mq/pkg/client"
)

// A Log follows one client through its connections.
type Log struct {
	// ShowGrants adds mosquitto_sub's line after each SUBACK.
	ShowGrants bool
	// JoinSubscribes shows SUBSCRIBE packets that go out together as one, with one SUBACK.
	JoinSubscribes bool
	// Unsubscribes is how many of them follow the first SUBSCRIBE. The replies are
	// held back until the last has gone, since mosquitto_sub sends all before it reads.
	Unsubscribes int
	// HideDisconnect leaves out a normal DISCONNECT, which mosquitto_rr never sends.
	HideDisconnect bool
	// Live logs deliveries and their acknowledgements as they pass, in place of
	// [Log.Delivery]. It also logs every ping.
	Live bool
	// Escape makes topics and ids safe for the output.
	Escape func(string) string

	out      queue
	mu       sync.Mutex
	clientID string
	version  wire.Version
	requests uint16 // it numbers QoS 0 publishes, which have no packet id, as mosquitto does
	held     string // the replies that wait for the last of Unsubscribes
	pings    pingFilter

	subscription *subscription // nil unless one is being joined
	answered     sync.Cond     // signalled when its last SUBACK has come, or is late
	hiddenIDs    uint16        // the packet identifiers that joining has left out
}

// New returns a log that writes to out. End it with [Log.Finish].
func New(out io.Writer) *Log {
	l := &Log{out: newQueue(out), Escape: func(s string) string { return s }}
	l.answered.L = &l.mu
	return l
}

// Tap returns conn with its packets logged.
func (l *Log) Tap(conn net.Conn) net.Conn {
	sent := &stream{log: l, describe: l.sent}
	received := &stream{log: l, describe: l.received}
	return transport.Tap(conn, sent.write, received.write)
}

// A stream cuts the bytes of one direction into packets, and logs them.
type stream struct {
	log      *Log
	describe func(wire.Packet) string
	pending  []byte // the start of a packet that is not complete
	broken   bool   // a packet was malformed, so nothing after it can be read
}

func (s *stream) write(b []byte) {
	s.log.mu.Lock()
	defer s.log.mu.Unlock()
	if s.broken {
		return
	}
	s.pending = append(s.pending, b...)
	var text strings.Builder
	if err := s.describePending(&text); err != nil {
		// The client meets the same fault, and reports it.
		s.broken = true
		s.pending = nil
	}
	if text.Len() > 0 {
		s.log.out.entries <- entry{text: text.String()}
	}
}

// describePending takes each whole packet from pending.
func (s *stream) describePending(text *strings.Builder) *wire.Error {
	for {
		frame, size, err := wire.Split(s.pending, wire.MaxPacketSize)
		if size == 0 {
			return err
		}
		if frame.Type() == wire.TypeAuth { // wire does not decode AUTH, so describe never gets one.
			text.WriteString(s.log.line("received AUTH"))
		}
		packet, err := wire.Decode(frame, s.log.version)
		if err != nil {
			return err
		}
		text.WriteString(s.describe(packet))
		s.pending = s.pending[size:]
	}
}

func (l *Log) line(format string, args ...any) string {
	return l.Escape("Client "+cmp.Or(l.clientID, "null")+" "+fmt.Sprintf(format, args...)) + "\n"
}

// sent notes a packet that goes out, and returns its lines, if it has any.
func (l *Log) sent(packet wire.Packet) (text string) {
	show := l.pings.noteSent(packet)
	if !show && !l.Live {
		return ""
	}
	switch p := packet.(type) {
	case *wire.Connect:
		l.clientID, l.version = p.ClientID, p.Version
		l.subscription = nil
		return l.line("sending CONNECT")
	case *wire.Publish:
		l.requests++
		return l.line("sending %s", describePublish(p, cmp.Or(p.PacketID, l.requests)))
	case *wire.Ack:
		if p.Type == wire.TypePubrel {
			return l.line("sending PUBREL (m%d)", p.PacketID)
		}
		if l.Live { // Otherwise the acknowledgements of a delivery are among the lines of Delivery.
			return l.line("sending %v (m%d, rc%d)", p.Type, p.PacketID, byte(p.Code))
		}
	case *wire.Subscribe:
		id := l.joinSubscribe(p.PacketID)
		for _, s := range p.Subscriptions {
			text += l.line("sending SUBSCRIBE (Mid: %d, Topic: %s, QoS: %d, Options: 0x%02x)", id, s.Filter, s.QoS, s.Options()&^3)
		}
	case *wire.Unsubscribe:
		l.requests++
		for _, filter := range p.Filters {
			text += l.line("sending UNSUBSCRIBE (Mid: %d, Topic: %s)", p.PacketID-l.hiddenIDs, filter)
		}
		l.Unsubscribes--
		if l.Unsubscribes == 0 {
			text += l.release()
		}
	case *wire.Ping:
		return l.line("sending %v", p.Type)
	case *wire.Disconnect:
		text = l.release()
		if !l.HideDisconnect || p.Code != wire.Success {
			text += l.line("sending DISCONNECT")
		}
	}
	return text
}

// release returns the replies that were held back, and holds no more.
func (l *Log) release() string {
	held := l.held
	l.held = ""
	l.Unsubscribes = 0
	return held
}

// received notes a packet that comes in, and returns its lines, if it has any.
func (l *Log) received(packet wire.Packet) string {
	show := l.pings.noteReceived(packet)
	if !show && !l.Live {
		return ""
	}
	switch p := packet.(type) {
	case *wire.Connack:
		l.clientID = cmp.Or(p.Properties.Text(wire.AssignedClientID), l.clientID)
		code := byte(p.Code)
		if l.version != wire.V5 {
			code = p.Code.ReturnCode()
		}
		// Only this line of mosquitto's has brackets around a missing id.
		return l.Escape(fmt.Sprintf("Client %s received CONNACK (%d)", cmp.Or(l.clientID, "(null)"), code)) + "\n"
	case *wire.Ack:
		switch {
		case p.Type == wire.TypePubrec:
			return l.line("received PUBREC (Mid: %d)", p.PacketID)
		case p.Type != wire.TypePubrel:
			return l.line("received %v (Mid: %d, RC:%d)", p.Type, p.PacketID, byte(p.Code))
		case l.Live:
			return l.line("received PUBREL (Mid: %d)", p.PacketID)
		}
	case *wire.Publish:
		if l.Live {
			return l.line("received %s", describePublish(p, p.PacketID))
		}
	case *wire.Results:
		joined := l.joinSuback(p)
		if joined != nil {
			return l.results(joined)
		}
	case *wire.Ping:
		return l.line("received %v", p.Type)
	case *wire.Disconnect:
		return fmt.Sprintf("Received DISCONNECT (%d)\n", byte(p.Code))
	}
	return ""
}

func (l *Log) results(p *wire.Results) string {
	text := l.line("received %v", p.Type)
	if p.Type == wire.TypeSuback && l.ShowGrants {
		var codes []string
		for _, code := range p.Codes {
			codes = append(codes, fmt.Sprint(byte(code)))
		}
		text += fmt.Sprintf("Subscribed (mid: %d): %s\n", p.PacketID, strings.Join(codes, ", "))
	}
	if l.Unsubscribes > 0 {
		l.held += text
		return ""
	}
	return text
}

// Delivery returns the lines that come before a message. mosquitto acknowledges
// first and prints afterwards. mq does the reverse, and keeps mosquitto's order
// of lines, so those about acknowledgements say what is about to happen.
func (l *Log) Delivery(d *client.Delivery) string {
	l.awaitSuback()
	_ = l.out.flush(context.Background()) // Finish reports a failure.
	l.mu.Lock()
	defer l.mu.Unlock()
	p := wire.Publish{Topic: d.Topic, Payload: d.Payload, QoS: d.QoS, Retain: d.Retain, Duplicate: d.Duplicate}
	id := d.PacketID
	text := l.line("received %s", describePublish(&p, id))
	switch d.QoS {
	case 1:
		text += l.line("sending PUBACK (m%d, rc0)", id)
	case 2:
		text += l.line("sending PUBREC (m%d, rc0)", id)
		text += l.line("received PUBREL (Mid: %d)", id)
		text += l.line("sending PUBCOMP (m%d)", id)
	}
	return text
}

func describePublish(p *wire.Publish, id uint16) string {
	digit := map[bool]int{true: 1}
	return fmt.Sprintf("PUBLISH (d%d, q%d, r%d, m%d, '%s', ... (%d bytes))",
		digit[p.Duplicate], p.QoS, digit[p.Retain], id, p.Topic, len(p.Payload))
}
