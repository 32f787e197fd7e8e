package outbox

import (
	"math"
	"runtime"
	"sync"

	"example.com/mq/internal/broker/budget"
	"example.com/mq/internal/broker/clock"
	"example.com/mq/internal/broker/journal"
	"example.com/mq/internal/broker/report"
	"example.com/mq/internal/mqtt/wire"
)

const (
	// Before a round writes to minOutboxesToYield or more, it yields the processor once, so
	// that other connections can add their packets to the same writes.
	minOutboxesToYield = 3
	// A round of more than maxOutboxesToAwait does not count against spareRounds, since
	// it takes too long for other output to wait. Nor does it wait for a spare one, or else it
	// would fall to some goroutine other than the one that has caused it.
	maxOutboxesToAwait = 64
)

// Config is what a [Flusher] works with.
type Config struct {
	// Lock is the broker's lock, and Mutex the bare mutex inside it. Giving up Lock starts
	// a round of writes, so the rounds themselves use Mutex.
	Lock  sync.Locker
	Mutex *sync.Mutex

	Budget  *budget.Budget
	Clock   *clock.Clock
	Journal *journal.Journal // nil without storage
	Traffic *report.Traffic  // counts what is buffered
}

// A Flusher writes the outboxes of one broker, in rounds. A round makes one write to each
// outbox that has something. A write costs as much as routing twenty messages, so the fewer
// the better: while enough rounds are under way, output gathers for the next.
type Flusher struct {
	lock    sync.Locker
	mutex   *sync.Mutex
	budget  *budget.Budget
	clock   *clock.Clock
	journal *journal.Journal
	traffic *report.Traffic

	// The broker's lock guards the rest.
	waiting      *Outbox // for the next round, as a list through nextToFlush
	lastWaiting  *Outbox
	waitingCount int
	spareRounds  int                  // how many more may be under way at once
	gated        map[*Outbox]struct{} // those that wait for a commit
	batchBytes   int                  // see ExpectBytes
	properties   wire.Properties      // reused for each PUBLISH
}

// NewFlusher returns a flusher that leaves half of the processors to read and route.
func NewFlusher(c Config) *Flusher {
	return &Flusher{
		lock: c.Lock, mutex: c.Mutex, budget: c.Budget, clock: c.Clock, journal: c.Journal, traffic: c.Traffic,
		spareRounds: max(1, runtime.GOMAXPROCS(0)/2),
		gated:       map[*Outbox]struct{}{},
	}
}

// ExpectBytes says about how much is routed before the lock is given up, so that an
// outbox can size its buffer once.
func (f *Flusher) ExpectBytes(n int) { f.batchBytes = n }

// A Round is the outboxes that one goroutine is to write. It is empty when there is
// nothing to write, or when another round will see to it.
type Round struct {
	first   *Outbox
	counted bool // it has taken one of spareRounds
}

func (o *Outbox) scheduleFlush() {
	if o.flushing {
		return
	}
	f := o.flusher
	o.flushing = true
	switch {
	case f.waitingCount == 0:
		f.waiting, f.lastWaiting = o, o
	case f.waitingCount < maxOutboxesToAwait:
		o.nextToFlush = f.waiting
		f.waiting = o
	default: // those that were waiting before a large fan-out stay ahead of it
		f.lastWaiting.nextToFlush = o
		f.lastWaiting = o
	}
	f.waitingCount++
}

// StartRound is the last step under the lock, and may give up the mutex for a moment.
// The caller passes the result to Write once it has unlocked.
func (f *Flusher) StartRound() Round {
	if f.waitingCount == 0 || f.spareRounds <= 0 && f.waitingCount <= maxOutboxesToAwait {
		return Round{}
	}
	f.spareRounds--
	if f.waitingCount >= minOutboxesToYield && f.waitingCount <= maxOutboxesToAwait {
		f.mutex.Unlock()
		runtime.Gosched()
		f.mutex.Lock()
	}
	r := Round{first: f.waiting, counted: f.waitingCount > 0 && f.waitingCount <= maxOutboxesToAwait}
	f.waiting, f.lastWaiting, f.waitingCount = nil, nil, 0
	if !r.counted {
		f.spareRounds++
	}
	for o := r.first; o != nil; o = o.nextToFlush {
		o.takeOutput()
	}
	return r
}

// Write makes one round of writes, without the lock. It leaves any further rounds to
// another goroutine, since its caller has a client to read.
func (f *Flusher) Write(r Round) {
	if r.first == nil {
		return
	}
	next := f.finishRound(r)
	if next.first != nil {
		go f.writeAll(next)
	}
}

func (f *Flusher) writeAll(r Round) {
	for r.first != nil {
		r = f.finishRound(r)
	}
}

// finishRound waits for no socket: one that does not take everything gets a goroutine.
// It returns the next round.
func (f *Flusher) finishRound(r Round) Round {
	rest := tryWrites(r.first, maxOutboxesToAwait)
	if rest != nil {
		f.releaseEarly(r.first, rest)
		r.first = rest
		tryWrites(rest, math.MaxInt)
	}
	f.mutex.Lock()
	defer f.mutex.Unlock()
	release(r.first, nil)
	if r.counted {
		f.spareRounds++
	}
	return f.StartRound()
}

// releaseEarly lets the first outboxes of a large round be written again before it is over.
// They may have nothing to do with the fan-out that has made it large.
func (f *Flusher) releaseEarly(first, end *Outbox) {
	f.mutex.Lock()
	release(first, end)
	next := f.StartRound()
	f.mutex.Unlock()
	if next.first != nil {
		go f.writeAll(next)
	}
}

// tryWrites writes to at most limit outboxes of a list, and returns the rest of it.
func tryWrites(o *Outbox, limit int) (rest *Outbox) {
	for ; o != nil && limit > 0; limit-- {
		o.sent = o.writer.TryWrite(o.sending)
		o = o.nextToFlush
	}
	return o
}

// release takes the outboxes before end out of their round. It needs the mutex.
func release(first, end *Outbox) {
	for first != end {
		o := first
		first = o.nextToFlush
		o.nextToFlush = nil
		o.afterTryWrite()
	}
}

func (o *Outbox) afterTryWrite() {
	if o.sent < len(o.sending) || o.sendingAttached != nil || o.wasFull || o.IsClosed() {
		go o.keepWriting(o.owner.Progress())
		return
	}
	o.flushing = false
	if o.sendable() > 0 {
		o.scheduleFlush()
	} else {
		o.takeOutput() // gives back the buffer that was written
	}
}
