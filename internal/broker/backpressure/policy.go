// Package backpressure decides who is slowed when a queue is full. It holds no messages.
//
// A queue that has a connected subscriber is in one of three states:
//
//   - Below its limit, it affects nobody.
//   - Full, it still takes each message. It holds the publisher until as much has drained as
//     was over the limit with that message, so publishers go on in turn, at the queue's pace.
//   - Stalled, it is full and has stopped draining (stall.go). It holds nobody, and takes nothing.
//
// Besides, a queue can lag (pace.go): it has kept other subscribers waiting over QoS 0 messages.
// It then holds nobody for those, and takes them only while it is under half of its limit.
//
// A queue with no subscriber cannot drain, so it takes nothing once it is at its limit.
//
// A [Queue] tracks that state for one backlog, and a [Publisher] is what being held
// means for one connection. The broker's lock guards both.
package backpressure

import (
	"example.com/mq/internal/broker/clock"
	"example.com/mq/internal/broker/journal"
	"example.com/mq/internal/broker/report"
)

// A Mode says what a full queue does. embedbroker.WhenFull describes each.
type Mode byte

// The modes.
const (
	Wait    Mode = iota
	WaitAll      // no queue ever lags
	Drop         // no queue holds anybody, so none takes anything at its limit
)

// A Policy is what all the queues and publishers of a broker share.
type Policy struct {
	Mode    Mode
	Clock   *clock.Clock
	Journal *journal.Journal // a wait for it is no stall; nil without storage
	Report  *report.Reporter
	// MaxSelfHeld bounds the bytes that a client is held for by its own queue. If that is on
	// disk, nothing else bounds the memory of the acknowledgements that are withheld.
	MaxSelfHeld int

	full         map[*Queue]struct{}
	held         int          // publishers that wait for a queue
	awaitingDisk []*Publisher // see [Publisher.PauseForDisk]
}

// HeldPublishers returns how many publishers wait for a queue.
func (p *Policy) HeldPublishers() int { return p.held }

// FullQueues returns the queues that are full and have a subscriber, in no order.
func (p *Policy) FullQueues() []report.FullQueue {
	all := make([]report.FullQueue, 0, len(p.full))
	for q := range p.full {
		all = append(all, *q.DescribeFull())
	}
	return all
}

// DescribeFull returns nil unless the queue is one of [Policy.FullQueues].
func (q *Queue) DescribeFull() *report.FullQueue {
	if q.episode == nil {
		return nil
	}
	bytes, _, _ := q.fill()
	full := &report.FullQueue{Subject: q.owner.Subject(), Bytes: bytes, Stalled: q.episode.stalled}
	for _, h := range q.episode.holds {
		full.Held = append(full.Held, h.publisher.ClientID)
	}
	return full
}

// ResumeAfterDisk ends every pause that [Publisher.PauseForDisk] has begun.
func (p *Policy) ResumeAfterDisk() {
	for _, publisher := range p.awaitingDisk {
		publisher.awaitsDisk = false
		publisher.Conn.WakeReader()
	}
	p.awaitingDisk = nil
}
