package bench

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/HdrHistogram/hdrhistogram-go"

	"example.com/mq/internal/mqtt/wire"
	"example.com/mq/pkg/client"
)

const (
	// silence is how long nothing must arrive before what is missing counts as lost.
	silence = 2 * time.Second
	// maxDrain bounds the wait for a backlog that is still arriving.
	maxDrain = 30 * time.Second
	// lastCall bounds it after a signal.
	lastCall = time.Second
	tick     = 5 * time.Millisecond
)

// A flow numbers messages, deals them to publishers as the window allows, and
// accounts for their deliveries.
type flow struct {
	Options
	crowd       *crowd
	root        string
	topics      []string
	publishers  []*publisher
	subscribers []*subscriber
	subscribing time.Duration
	began       time.Time

	mu        sync.Mutex
	room      sync.Cond // a publisher may be able to go on
	limit     int       // of messages; lowered to sent when the time is up
	sent      int
	forgiven  int // messages that no longer take up the window, though they have not arrived
	books     books
	latencies *hdrhistogram.Histogram
	// The times of the last delivery, and of the last packet or batch of any kind.
	lastDelivery, lastEvent time.Duration
	lastCalm                time.Duration // when there had been no signal yet
	refused                 int
	reads, readBytes        int // of the subscribers
	err                     error
}

func newFlow(o Options, c *crowd, root string) *flow {
	f := &flow{Options: o, crowd: c, root: root, latencies: newHistogram()}
	f.room.L = &f.mu
	return f
}

func (f *flow) now() time.Duration { return time.Since(f.began) }

func (f *flow) prepare(ctx context.Context, group string) error {
	topics, filters := f.topicsAndFilters(f.root, group)
	f.topics, f.books = topics, newBooks(1)
	if f.Scenario != Share && f.Scenario != Wild { // where each gets every message
		f.books = newBooks(f.Subscribers)
	}
	f.limit = min(cmp.Or(f.Count, maxDeliveries), maxDeliveries/len(f.books.ledgers))
	began := time.Now()
	for i, own := range filters {
		p, err := f.crowd.connect(ctx)
		if err == nil {
			err = p.subscribe(ctx, own, f.QoS)
		}
		if err != nil {
			return err
		}
		f.subscribers = append(f.subscribers, &subscriber{peer: p, flow: f, ledger: &f.books.ledgers[i%len(f.books.ledgers)]})
	}
	f.subscribing = time.Since(began)
	for range f.Publishers {
		p, err := f.crowd.connect(ctx)
		if err != nil {
			return err
		}
		largest := wire.Publish{Topic: topics[0], QoS: f.QoS, Payload: make([]byte, f.Size)}
		if size, most := largest.Size(p.version), p.maxPacketSize(); size > most {
			return &client.RefusedError{Op: client.OpPublish, Subject: topics[0], Code: byte(wire.PacketTooLarge), Detail: fmt.Sprintf("its limit is %d bytes", most)}
		}
		f.publishers = append(f.publishers, &publisher{peer: p, flow: f, room: p.receiveMaximum(f.QoS)})
	}
	return nil
}

func (f *flow) run(ctx context.Context) (*Report, error) {
	f.Started()
	var workers sync.WaitGroup
	cpuBefore := cpuTime()
	f.began = time.Now()
	start := func(work func() error) { workers.Go(func() { f.fail(work()) }) }
	for _, s := range f.subscribers {
		start(s.receive)
	}
	for _, p := range f.publishers {
		start(p.publish)
		start(p.collectVerdicts)
	}
	// The wait for what is lost is no part of the generator's effort.
	var cpu, busy time.Duration
	for delivered, over := int64(0), false; !over; {
		time.Sleep(tick)
		if over = f.finished(ctx); f.Done.Load() > delivered {
			delivered, cpu, busy = f.Done.Load(), cpuTime()-cpuBefore, f.now()
		}
	}
	f.mu.Lock()
	report, err := f.report(cpu, busy), cmp.Or(context.Cause(ctx), f.err)
	f.mu.Unlock()
	f.crowd.close()
	workers.Wait()
	if err == nil && report.Received == 0 {
		err = errors.New("nothing was delivered; if the broker has access rules, choose a --prefix that they allow")
	}
	return report, err
}

// fail stops the publishers at the first error.
func (f *flow) fail(err error) {
	if err != nil {
		f.mu.Lock()
		defer f.mu.Unlock()
		f.err, f.limit = cmp.Or(f.err, err), f.sent
		f.room.Broadcast()
	}
}

// finished keeps the time. It ends the publishing, and then waits for the rest.
func (f *flow) finished(ctx context.Context) bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	now := f.now()
	if now >= f.Duration || ctx.Err() != nil {
		f.limit = f.sent
		f.room.Broadcast()
	}
	if ctx.Err() == nil {
		f.lastCalm = now
	}
	silent := now-f.lastEvent > silence
	if f.sent < f.limit {
		if silent { // losses must not use up the window
			f.forgiven = f.sent - f.books.slowest
			f.room.Broadcast()
		}
		return false
	}
	complete := f.books.slowest+f.refused >= f.sent
	for _, p := range f.publishers {
		complete = complete && p.room == p.receiveMaximum(f.QoS)
	}
	return complete || silent || now > f.Duration+maxDrain || ctx.Err() != nil && (now-f.lastEvent > 20*tick || now-f.lastCalm > lastCall)
}

// windowRoom needs the lock.
func (f *flow) windowRoom() int {
	if f.Window == 0 {
		return f.limit - f.sent
	}
	return min(f.limit, min(f.books.slowest+f.forgiven, f.sent)+f.Window) - f.sent
}
