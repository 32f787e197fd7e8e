package work

import (
	"context"
	"time"

	"example.com/mq/internal/consume"
	"example.com/mq/internal/process/condlock"
	"example.com/mq/pkg/client"
)

// A batcher gathers one consumer's messages into batches. The receive loop adds to the open
// batch. Another goroutine starts that once it is due and a job may start, so until then it
// goes on growing, up to its bounds.
type batcher struct {
	*consumer
	size int // the most messages in a batch
	// maxInFlight is a batch's share of Receive Maximum, which counts what --where leaves out too.
	maxInFlight int
	lines       *lineWriter // it belongs to the receive loop

	mu     condlock.Mutex // guards the rest
	open   openBatch
	ended  bool // the receive loop has ended
	window window
	// newest is the load of the last batch that has a message, until that is released.
	newest *load
}

func newBatcher(c *consumer, jobs int) *batcher {
	size := min(c.Batch.Size, c.receiveMaximum)
	return &batcher{
		consumer: c, size: size, maxInFlight: max(size, c.receiveMaximum/(batchesPerJob*jobs)),
		lines: newLineWriter(c.Batch.Template, c.Stderr.Warn),
	}
}

// An openBatch is the batch that is gathering.
type openBatch struct {
	batch
	bytes    int   // what counts towards BatchOptions.Bytes
	inFlight *load // its part of the broker's window
	first    time.Time
	due      time.Time // zero while it is empty
	complete bool      // it waits for no more messages
}

// add is the [consume.Handler] under --batch. It blocks while the open batch has no room.
func (b *batcher) add(m consume.Message) consume.Ack {
	line, fault := b.lines.render(m)
	err := b.quota.awaitStart(b.taking)
	if err == nil {
		err = b.append(message{Message: m, fault: fault}, line)
	}
	if err != nil {
		b.countUndone(m.Delivery)
	}
	if b.quota.AllStarted() { // -C allows no more, in any slot
		for _, c := range b.consumers {
			c.batcher.completeOpenBatch()
		}
	}
	return consume.AckByHandler
}

func (b *batcher) append(m message, line []byte) error {
	// The message is kept for a dead letter, so it counts even if its line is short.
	bytes := max(len(line), consume.Size(m.Delivery))
	b.mu.Lock()
	defer b.mu.Unlock()
	if err := b.awaitRoom(bytes); err != nil {
		return err
	}
	open := &b.open
	now := time.Now()
	if len(open.messages) == 0 {
		open.first = now
		open.inFlight = &load{}
		b.newest = open.inFlight
	}
	m.lineStart = len(open.input)
	open.input = append(open.input, line...)
	m.lineEnd = len(open.input)
	open.messages = append(open.messages, m)
	open.bytes += bytes
	if m.QoS > 0 {
		open.inFlight.add(m.Delivery)
		b.noteArrival(m.Delivery, now)
	}
	b.schedule(now)
	return nil
}

// skip takes a message that --where leaves out. Its acknowledgement cannot overtake a
// batch, so it is a part of that batch's load.
func (b *batcher) skip(m consume.Message) consume.Ack {
	b.mu.Lock()
	defer b.mu.Unlock()
	now := time.Now()
	switch {
	case m.QoS == 0:
	case b.newest == nil:
		b.window.lastArrival = now
	default:
		b.newest.add(m.Delivery)
		b.noteArrival(m.Delivery, now)
		if len(b.open.messages) > 0 {
			b.schedule(now)
		}
	}
	m.Payload = nil // the client keeps the delivery until those before it are acknowledged
	return consume.AckAfterFlush
}

// awaitRoom returns when the open batch can take a message of so many bytes. An empty one takes any.
func (b *batcher) awaitRoom(bytes int) error {
	open := &b.open
	if len(open.messages) < b.size && open.bytes+bytes <= b.Batch.Bytes {
		return nil
	}
	b.complete()
	return b.mu.Await(b.taking, func() bool { return len(open.messages) == 0 })
}

func (b *batcher) noteArrival(d *client.Delivery, now time.Time) {
	found := b.window.arrive(d, now)
	if found {
		b.warnings.onSmallWindow(b.consumer, b.window.limit.messages, b.window.inBytes)
	}
}

// schedule sets when the open batch is due, after a message has joined it.
func (b *batcher) schedule(now time.Time) {
	open := &b.open
	isFull := len(open.messages) == b.size || open.bytes >= b.Batch.Bytes || open.inFlight.messages >= b.maxInFlight
	if open.complete || isFull || b.window.isFilledBy(*open.inFlight) {
		b.complete()
		return
	}
	due := open.first.Add(b.Batch.Wait)
	if b.window.mayBeFilledBy(*open.inFlight, now.Sub(open.first)) {
		due = now.Add(min(b.window.silence, due.Sub(now)))
	}
	if !due.Equal(open.due) {
		open.due = due
		b.mu.Broadcast()
	}
}

// complete makes the open batch due at once, unless it is empty. The caller holds the lock.
func (b *batcher) complete() {
	if len(b.open.messages) > 0 && !b.open.complete {
		b.open.complete = true
		b.mu.Broadcast()
	}
}

func (b *batcher) completeOpenBatch() { b.mu.Update(b.complete) }

// end says that no more messages will be added.
func (b *batcher) end() { b.mu.Update(func() { b.ended = true }) }

// startBatches starts a job for each batch, until the receive loop has ended and none is left.
func (b *batcher) startBatches() {
	defer close(b.started)
	for {
		// Every job ends, so neither of these can block for ever.
		b.unacknowledged <- struct{}{}
		b.running <- struct{}{}
		next := b.takeBatch()
		if len(next.messages) == 0 {
			return
		}
		mayRun := b.mayRunBatch()
		b.start(job{messages: next.messages, inFlight: next.inFlight, isPartBatch: !next.complete}, func() {
			if mayRun {
				b.processBatch(next.batch)
			}
		})
	}
}

// mayRunBatch is still true after the first signal, so that a drain runs what has been gathered.
func (b *batcher) mayRunBatch() bool {
	if err := b.client.Err(); err != nil {
		b.fail(err)
	}
	return b.alive.Err() == nil && b.failure.Load() == nil && b.OutputOpen.Err() == nil && !b.blocked.Load()
}

// takeBatch returns the open batch when it is due. It is empty only when there will be no other.
func (b *batcher) takeBatch() openBatch {
	b.mu.Lock()
	defer b.mu.Unlock()
	isReady := func() bool { return b.ended || b.open.complete }
	for !isReady() && b.open.due.IsZero() {
		b.mu.Wait()
	}
	for !isReady() && time.Now().Before(b.open.due) {
		due := b.open.due
		ctx, cancel := context.WithDeadline(context.Background(), due)
		_ = b.mu.Await(ctx, func() bool { return isReady() || b.open.due.Before(due) }) // the loop checks the time
		cancel()
	}
	taken := b.open
	// The next batch is likely to be as large as this one.
	b.open = openBatch{batch: batch{
		messages: make([]message, 0, len(taken.messages)),
		input:    make([]byte, 0, min(len(taken.input)+len(taken.input)/8, b.Batch.Bytes)),
	}}
	b.mu.Broadcast()
	return taken
}

// release takes a job's messages out of the window, just before they are acknowledged.
// After a part batch it first tests whether the window held the rest back.
func (b *batcher) release(j job) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if j.isPartBatch && j.inFlight.messages > 0 {
		b.testWindow(*j.inFlight)
	}
	b.window.release(*j.inFlight)
	if b.newest == j.inFlight {
		b.newest = nil
	}
}

// testWindow waits a moment, and begins a test if nothing but these messages is in flight by then.
func (b *batcher) testWindow(messages load) {
	ctx, cancel := context.WithTimeout(b.taking, b.window.delayBeforeTest(time.Now()))
	defer cancel()
	isPointless := func() bool { return b.window.inFlight != messages || b.quota.AllStarted() || b.taking.Err() != nil }
	// A message that comes ends this wait, since it is the first of the open batch.
	_ = b.mu.Await(ctx, isPointless)
	if isPointless() {
		b.window.failTest()
	} else {
		b.window.beginTest(time.Now())
	}
}
