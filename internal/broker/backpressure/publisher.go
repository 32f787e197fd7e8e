package backpressure

import (
	"example.com/mq/internal/broker/message"
	"example.com/mq/internal/mqtt/wire"
)

const (
	// maxHeldBytes bounds what one publisher adds to full queues before the
	// broker stops reading from it, whatever its protocol version.
	maxHeldBytes = 16 << 20
	// maxTakeoverBytes is that bound with all of the client's takeovers counted in.
	maxTakeoverBytes = 2 * maxHeldBytes
)

// A Conn is the connection of a [Publisher].
type Conn interface {
	// SendAck buffers an acknowledgement for the client.
	SendAck(wire.Ack)
	// WakeReader tells the connection's reader to look at [Publisher.Paused] again.
	WakeReader()
}

// A Publisher is the back-pressure on one connection. There are two ways to slow it.
//
// Withholding acknowledgements is the gentler, since the client may also be a subscriber
// whose own acknowledgements must still be read. But it slows only a client that obeys a
// Receive Maximum. Any other is paused: the broker stops reading from it.
type Publisher struct {
	Conn              Conn
	HasReceiveMaximum bool

	inTakeover bool
	paused     bool
	hold       Hold

	withheld        []wire.Ack // in order
	withheldPubacks int
}

// A Hold is the full queues that a client has added to, and how many bytes it has added.
type Hold struct {
	queues map[*Queue]struct{}
	bytes  int
}

// Paused reports whether the connection's reader must wait.
func (p *Publisher) Paused() bool { return p.paused }

// WithheldPubacks returns how many QoS 1 publishes have not been acknowledged yet.
func (p *Publisher) WithheldPubacks() int { return p.withheldPubacks }

// HoldFor slows the publisher, whose message m has gone into the full queue q.
func (p *Publisher) HoldFor(q *Queue, m *message.Message) {
	p.join(q)
	p.hold.bytes += m.Size()
	if m.QoS == 0 || !p.HasReceiveMaximum || p.hold.bytes > maxHeldBytes || q.policy.Budget.QueuesAreFull() {
		p.pause()
	}
}

func (p *Publisher) join(q *Queue) {
	if q.held == nil {
		q.held = map[*Publisher]struct{}{}
	}
	if p.hold.queues == nil {
		p.hold.queues = map[*Queue]struct{}{}
	}
	q.held[p] = struct{}{}
	p.hold.queues[q] = struct{}{}
}

// pause stops the reading of the connection. It does not during a takeover, up to
// maxTakeoverBytes, since then it is the new connection that would have to wait.
func (p *Publisher) pause() { p.paused = !p.inTakeover || p.hold.bytes > maxTakeoverBytes }

// Acknowledge sends a PUBACK or PUBREC, now or when the hold ends. Those behind
// a withheld one wait too [MQTT-4.6.0-2], [MQTT-4.6.0-3].
func (p *Publisher) Acknowledge(ack wire.Ack) {
	if len(p.hold.queues) == 0 || !p.HasReceiveMaximum {
		p.Conn.SendAck(ack)
		return
	}
	p.withheld = append(p.withheld, ack)
	if ack.Type == wire.TypePuback {
		p.withheldPubacks++
	}
	// A client that repeats one QoS 2 packet stays under Receive Maximum, so this needs its own bound.
	if len(p.withheld) > wire.MaxInFlight {
		p.pause()
	}
}

// DiscardWithheld drops the acknowledgements that wait, because they would not be true.
func (p *Publisher) DiscardWithheld() { p.withheld = nil }

// EndHold lets the publisher go on, and sends what was withheld. It must be called when the
// connection ends, or the queues would keep that in memory.
func (p *Publisher) EndHold() {
	for q := range p.hold.queues {
		delete(q.held, p)
	}
	for _, ack := range p.withheld {
		p.Conn.SendAck(ack)
	}
	p.hold, p.withheld, p.withheldPubacks = Hold{}, nil, 0
	p.paused = false
	p.Conn.WakeReader()
}

// BeginTakeover lifts a pause, since a new connection now waits for this one to be read.
func (p *Publisher) BeginTakeover() {
	p.inTakeover = true
	if p.paused {
		p.pause()
		p.Conn.WakeReader()
	}
}

// Hold returns the present hold, for the client's next connection to inherit.
func (p *Publisher) Hold() Hold { return p.hold }

// Inherit keeps a client from escaping back-pressure by connecting again and again.
func (p *Publisher) Inherit(from Hold) {
	for q := range from.queues {
		if q.isFull() {
			p.join(q)
			p.hold.bytes = from.bytes
		}
	}
}
