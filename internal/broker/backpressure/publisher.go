package backpressure

import (
	"log/slog"
	"time"

	"example.com/mq/internal/broker/message"
	"example.com/mq/internal/mqtt/wire"
)

const (
	// maxHeldBytes bounds what one publisher adds to full queues before the
	// broker stops reading from it, whatever its protocol version.
	maxHeldBytes = 16 << 20
	// maxTakeoverBytes is that bound with all of the client's takeovers counted in.
	maxTakeoverBytes = 2 * maxHeldBytes
	// maxDeadlock is how long a client is read further in the hope of its acknowledgements.
	maxDeadlock = 10 * time.Second
	// The log names a queue again once it has not held the publisher for quietTime.
	quietTime       = time.Minute
	maxLoggedCauses = 256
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
// Withholding acknowledgements is the gentler, since the client's pings and its own
// acknowledgements are still read. But it does not slow QoS 0, or a client that sends on without
// them. Such a client is paused: the broker stops reading from it.
type Publisher struct {
	Conn     Conn
	ClientID string
	Own      *Queue // its session's

	reached [2]*Queue // the last two that were passed to Reached
	*slowed           // nil until it is first held

	inTakeover, paused, awaitsDisk bool
}

// slowed is what only a publisher that has been held needs.
type slowed struct {
	hold      hold
	last      *message.Message // what it was last held for, which counts once for all queues
	allowance int              // bytes that it may be held for without a pause, if over the usual
	resumeAt  int              // bytes at which a pause ends
	resumed   time.Duration    // when the last one did
	causes    map[*Queue]time.Duration
}

// Paused reports whether the connection's reader must wait.
func (p *Publisher) Paused() bool { return p.paused || p.awaitsDisk }

func (p *Publisher) isHeld() bool { return p.slowed != nil && !p.hold.isEmpty() }

// WithheldPubacks returns how many QoS 1 publishes have not been acknowledged yet.
func (p *Publisher) WithheldPubacks() int {
	if p.slowed == nil {
		return 0
	}
	return p.hold.pubacks
}

// HoldFor slows the publisher, whose message has gone into the full queue q as d. qos is that of the copy.
func (p *Publisher) HoldFor(q *Queue, d message.Delivery, qos byte) {
	bytes, limit, pool := q.fill()
	s := step{episode: q.episode, generation: q.episode.generation, size: d.OwnCost(), isQoS0: qos == 0}
	s.due = q.episode.drained + bytes - limit + 1
	isAcknowledged := d.Message.QoS > 0
	if !isAcknowledged {
		s.due += recovery(limit)
	}
	if q.IsStalled() || !s.mustWait() { // nothing would end a wait for a stalled queue
		return
	}
	p.prepare(q.policy)
	if p.last != d.Message {
		s.size += d.Size()
		q.policy.Report.Held++
	}
	p.last = d.Message
	p.hold.add(s)
	p.logCause(q)
	if qos == 0 && q.policy.Mode == Wait {
		q.watchPace()
	}
	switch isCrowded := pool.IsCrowded(); {
	case q == p.Own && qos > 0 && !isCrowded && p.hold.bytes < q.policy.MaxSelfHeld:
		// Only the acknowledgements that it sends can make room.
		p.allowance = p.hold.bytes + maxHeldBytes
	case isAcknowledged && !isCrowded:
		p.pauseOver(max(p.allowance, maxHeldBytes))
	default:
		p.pauseOver(p.allowance)
	}
}

func (p *Publisher) prepare(policy *Policy) {
	if p.slowed == nil {
		p.slowed = &slowed{hold: hold{publisher: p, policy: policy}, causes: map[*Queue]time.Duration{}}
	}
}

func (p *Publisher) logCause(q *Queue) {
	now := q.policy.Clock.Now()
	last, logged := p.causes[q]
	if !logged && len(p.causes) >= maxLoggedCauses {
		return
	}
	p.causes[q] = now
	if !logged || now-last > quietTime {
		q.policy.Report.LogAbout(slog.LevelWarn, "a full queue slows a publisher", q.owner.Subject(), "publisher", p.ClientID)
	}
}

// pauseOver stops the reading of the connection if it is held for more than so many bytes.
// During a takeover it reads further, since then it is the new connection that would have to wait.
func (p *Publisher) pauseOver(bytes int) {
	if p.inTakeover {
		bytes = maxTakeoverBytes
	}
	if p.hold.bytes > bytes {
		p.paused, p.resumeAt = true, bytes/2
	}
}

func (p *Publisher) resumeIfRoom() {
	if p.hold.isEmpty() {
		p.allowance, p.last = 0, nil
	}
	if p.paused && p.hold.bytes <= p.resumeAt {
		p.resume()
	}
}

func (p *Publisher) resume() {
	p.paused, p.resumed = false, p.hold.policy.Clock.Now()
	p.Conn.WakeReader()
}

// Acknowledge sends a PUBACK or PUBREC, now or when its message is within every queue's limit.
// Those behind a withheld one wait too [MQTT-4.6.0-2], [MQTT-4.6.0-3].
func (p *Publisher) Acknowledge(ack wire.Ack) {
	if !p.isHeld() {
		p.Conn.SendAck(ack)
		return
	}
	p.hold.add(step{ack: ack, size: ackSize})
	if !p.paused {
		p.pauseOver(max(p.allowance, maxHeldBytes))
	}
}

// IsUnread is for a client that owes acknowledgements. It reports whether the broker has kept
// itself from reading them. If what the client waits for does not move either, the two may be
// waiting for each other, so it is read further. Should that make memory overflow, its publishes are refused.
func (p *Publisher) IsUnread() bool {
	if p.slowed == nil {
		return p.awaitsDisk
	}
	now := p.hold.policy.Clock.Now()
	if !p.paused {
		return p.awaitsDisk || p.resumed > 0 && now-p.resumed < stallPeriod
	}
	waited := now - p.hold.advanced
	if waited >= maxDeadlock {
		return false
	}
	if waited >= stallPeriod/2 {
		p.allowance = p.hold.bytes + maxHeldBytes
		p.resume()
	}
	return true
}

// PauseForDisk stops the reading of the connection until [Policy.ResumeAfterDisk].
func (p *Publisher) PauseForDisk(policy *Policy) {
	if !p.awaitsDisk {
		p.awaitsDisk = true
		policy.awaitingDisk = append(policy.awaitingDisk, p)
	}
}

// DiscardWithheld drops the acknowledgements that wait, because they would not be true. End must follow.
func (p *Publisher) DiscardWithheld() {
	if p.isHeld() {
		p.hold.cancel()
	}
}

// A Hold is what a connection was still waiting for when it ended.
type Hold struct{ steps []step }

// add makes one step of those in a row that wait for the same thing.
func (h *Hold) add(s step) {
	if n := len(h.steps); n > 0 {
		if last := &h.steps[n-1]; last.episode == s.episode && last.generation == s.generation && last.isQoS0 == s.isQoS0 {
			last.due, last.size = s.due, last.size+s.size
			return
		}
	}
	h.steps = append(h.steps, s)
}

// End must be called when the connection ends. It sends what was withheld, since those messages
// are in their queues. It returns the hold, for the client's next connection.
func (p *Publisher) End() (h Hold) {
	if p.isHeld() {
		for _, s := range p.hold.cancel() {
			if s.episode != nil {
				h.add(s)
			} else {
				p.Conn.SendAck(s.ack)
			}
		}
	}
	p.slowed, p.reached = nil, [2]*Queue{}
	p.paused, p.awaitsDisk = false, false
	p.Conn.WakeReader()
	return h
}

// BeginTakeover lifts a pause, since a new connection now waits for this one to be read.
func (p *Publisher) BeginTakeover() {
	p.inTakeover = true
	if p.paused && p.hold.bytes <= maxTakeoverBytes {
		p.resume()
	}
}

// Inherit keeps a client from escaping back-pressure by connecting again and again.
func (p *Publisher) Inherit(from Hold) {
	for _, s := range from.steps {
		if s.mustWait() {
			q := s.episode.queue
			p.prepare(q.policy)
			p.hold.add(s)
		}
	}
}
