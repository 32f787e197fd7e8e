package routing

import (
	"iter"
	"time"

	"example.com/mq/internal/broker/journal"
	"example.com/mq/internal/broker/message"
	"example.com/mq/internal/broker/picker"
)

// PeekLimits say how much a [Peek] wants, and how much it may read to find that.
type PeekLimits struct {
	Count        int
	KeepsExpired bool
	// These also count the expired deliveries that are passed over.
	MaxRead, MaxBytes int
}

// A Peek gathers the first deliveries of a queue, and leaves them there. It has those in memory
// at once. For those on disk it is a [journal.Reader] of its own, beside the queue.
type Peek struct {
	Found    []message.Delivery
	TooLarge bool // it has ended at a limit
	Failed   bool // the disk could not be read

	*services
	limits      PeekLimits
	began       time.Duration
	read, bytes int

	// The rest is the tail, as it was when the peek began.
	isReading  bool
	queue      journal.QueueID
	after, end journal.Position
	isInTail   func(message.Delivery) bool
	unstored   []unstoredDelivery
}

type unstoredDelivery struct {
	message.Delivery
	after journal.Position
}

// Peek begins to gather what waits for the session's plain subscriptions.
func (s *Session) Peek(limits PeekLimits) *Peek { return s.queue.peek(limits, s.backlog.All()) }

// Peek begins to gather what waits for a member.
func (g *Group) Peek(limits PeekLimits) *Peek {
	return g.queue.peek(limits, g.returning.Backward(), g.undeliverable.All(), g.queue.backlog.All())
}

func (q *queue) peek(limits PeekLimits, inMemory ...iter.Seq[message.Delivery]) *Peek {
	p := &Peek{services: q.services, limits: limits, began: q.clock.Now()}
	p.Found = make([]message.Delivery, 0, min(limits.Count, limits.MaxRead, q.len()))
	for _, part := range inMemory {
		for d := range part {
			if !p.wantsMore() {
				return p
			}
			p.add(d)
		}
	}
	if q.hasTail() && p.wantsMore() {
		p.startReading(q.tail)
	}
	return p
}

// IsDone reports whether Found is complete.
func (p *Peek) IsDone() bool { return !p.isReading }

// Cancel has it read no further.
func (p *Peek) Cancel() { p.isReading = false }

func (p *Peek) wantsMore() bool { return len(p.Found) < p.limits.Count && !p.TooLarge }

func (p *Peek) add(d message.Delivery) {
	p.read++
	p.bytes += len(d.Topic) + len(d.Properties) + len(d.Payload)
	// The first is always allowed, or else a message could be too large to look at.
	p.TooLarge = p.read > 1 && (p.read > p.limits.MaxRead || p.bytes > p.limits.MaxBytes)
	if p.limits.KeepsExpired || !d.Expired(p.began) {
		p.Found = append(p.Found, d)
	}
}

func (p *Peek) startReading(t *tail) {
	p.isReading, p.queue, p.end = true, t.id, p.journal.LastPosition()
	p.after, p.isInTail = t.extent()
	for d := range t.unstored.All() {
		at := len(p.unstored)
		if at > p.limits.MaxRead {
			break
		}
		p.unstored = append(p.unstored, unstoredDelivery{d, t.unstoredPositions.At(at)})
	}
	p.journal.RequestPage(p)
}

// extent returns the position after which the tail begins, and what tells its deliveries from the
// head's, which lie among them where some have been skipped.
func (t *tail) extent() (after journal.Position, isInTail func(message.Delivery) bool) {
	after, unread := t.after, t.after
	skipped := map[picker.Slot]journal.Position{}
	skips := t.skips
	if skips != nil {
		for number, slot := range skips.slots {
			skipped[number] = slot.after
			after = min(after, slot.after)
		}
	}
	return after, func(d message.Delivery) bool {
		at := journal.PositionOf(d)
		if at > unread {
			return true
		}
		slotAfter, wasSkipped := skipped[picker.SlotOf(skips.keyed.keyOf(d.Message))]
		return wasSkipped && at > slotAfter
	}
}

// WantedPage implements [journal.Reader].
func (p *Peek) WantedPage() journal.PageRequest {
	request := journal.PageRequest{Queue: p.queue, After: p.after, InParts: true}
	switch {
	case !p.isReading:
	case p.limits.Count == 1 && p.read == 0:
		request.Bytes = 1 // this is how a listing finds the oldest message of each group
	default:
		request.Bytes = maxPageBytes
	}
	return request
}

// TakePage implements [journal.Reader].
func (p *Peek) TakePage(page journal.Page) {
	if !p.isReading {
		return
	}
	for _, d := range page.Deliveries {
		at := journal.PositionOf(d)
		p.addUnstored(at)
		if at <= p.end && p.wantsMore() && p.isInTail(d) {
			p.add(d)
		}
	}
	p.after, p.Failed = page.Through, page.Failed
	isAtEnd := page.IsLast || p.after >= p.end
	if isAtEnd {
		p.addUnstored(p.end + 1)
	}
	p.isReading = !isAtEnd && !p.Failed && p.wantsMore()
	if p.isReading && !page.IsPart {
		p.journal.RequestPage(p)
	}
}

func (p *Peek) addUnstored(before journal.Position) {
	for len(p.unstored) > 0 && p.unstored[0].after < before && p.wantsMore() {
		p.add(p.unstored[0].Delivery)
		p.unstored = p.unstored[1:]
	}
}
