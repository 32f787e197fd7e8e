package bench

import (
	"cmp"
	"context"
	"errors"
	"sync"
	"time"

	"github.com/HdrHistogram/hdrhistogram-go"

	"example.com/mq/internal/mqtt/wire"
	"example.com/mq/pkg/client"
)

const (
	// lossTimeout is how long nothing must arrive before what is missing counts as lost.
	lossTimeout = 2 * time.Second
	// maxDrain bounds the wait for a backlog that is still arriving.
	maxDrain = 30 * time.Second
	// maxDrainAfterSignal bounds that wait once the user has interrupted the run.
	maxDrainAfterSignal = time.Second
	// tick is how often a run checks whether it is over.
	tick = 5 * time.Millisecond
)

// A flow numbers messages, hands them to publishers as the window allows, and
// accounts for their deliveries.
type flow struct {
	Options
	pool          *connPool
	root          string // the topic that the run stays under
	topics        []string
	publishers    []*publisher
	subscribers   []*subscriber
	subscribeTime time.Duration
	began         time.Time

	// mu guards the fields below it, each publisher's quota and each subscriber's count.
	mu               sync.Mutex
	canSend          sync.Cond // signals that a publisher may be able to go on
	limit            int       // of messages; lowered to sent when the time is up
	sent             int
	refused          int
	writtenOff       int // messages that no longer take up the window, though they have not arrived
	tracker          tracker
	latencies        *hdrhistogram.Histogram
	reads, readBytes int // of the subscribers
	err              error
	// These times count from began.
	lastDelivery     time.Duration
	lastEvent        time.Duration // a batch was sent, or a delivery or an acknowledgement came
	lastBeforeSignal time.Duration // the last poll that found the run uninterrupted
}

func newFlow(o Options, pool *connPool, root string) *flow {
	f := &flow{Options: o, pool: pool, root: root, latencies: newHistogram()}
	f.canSend.L = &f.mu
	return f
}

func (f *flow) now() time.Duration { return time.Since(f.began) }

// prepare connects and subscribes every client.
func (f *flow) prepare(ctx context.Context, group string) error {
	topics, filters := f.topicsAndFilters(f.root, group)
	f.topics = topics
	sets := f.Subscribers // Each subscriber gets every message.
	if f.Scenario == Share || f.Scenario == Wild {
		sets = 1 // Each message goes to one of them.
	}
	f.tracker = newTracker(sets)
	f.limit = min(cmp.Or(f.Count, maxDeliveries), maxDeliveries/sets)

	began := time.Now()
	for i, own := range filters {
		c, err := f.pool.connect(ctx)
		if err != nil {
			return err
		}
		if err := c.subscribe(ctx, own, f.QoS); err != nil {
			return err
		}
		f.subscribers = append(f.subscribers, &subscriber{conn: c, flow: f, seen: &f.tracker.sets[i%sets]})
	}
	f.subscribeTime = time.Since(began)

	for range f.Publishers {
		c, err := f.pool.connect(ctx)
		if err != nil {
			return err
		}
		largest := wire.Publish{Topic: topics[0], QoS: f.QoS, Payload: make([]byte, f.Size)}
		if largest.Size(c.version) > c.maxPacketSize() {
			return c.tooLarge(client.OpPublish, topics[0])
		}
		f.publishers = append(f.publishers, &publisher{conn: c, flow: f, quota: c.receiveMaximum(f.QoS)})
	}
	return nil
}

func (f *flow) run(ctx context.Context) (*Report, error) {
	f.showProgress()
	var workers sync.WaitGroup
	cpuBefore := cpuTime()
	f.began = time.Now()
	start := func(work func() error) { workers.Go(func() { f.fail(work()) }) }
	for _, s := range f.subscribers {
		start(s.receive)
	}
	for _, p := range f.publishers {
		start(p.publish)
		start(p.collectAcks)
	}
	// Measure up to the last delivery only: waiting for what is lost is no part of the generator's effort.
	var cpu, busy time.Duration
	var delivered int64
	for over := false; !over; {
		time.Sleep(tick)
		over = f.poll(ctx)
		if done := f.progress.Messages.Load(); done > delivered {
			delivered = done
			cpu = cpuTime() - cpuBefore
			busy = f.now()
		}
	}
	f.mu.Lock()
	report := f.report(cpu, busy)
	err := cmp.Or(context.Cause(ctx), f.err)
	f.mu.Unlock()
	f.pool.close()
	workers.Wait()
	if err == nil && report.Received == 0 {
		err = errors.New("nothing was delivered; if the broker has access rules, choose a --prefix that they allow")
	}
	return report, err
}

// fail keeps the first error, and stops the publishers. A nil error does nothing.
func (f *flow) fail(err error) {
	if err == nil {
		return
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	f.err = cmp.Or(f.err, err)
	f.limit = f.sent
	f.canSend.Broadcast()
}

// poll stops the publishers when the time is up or ctx has ended, and writes off
// what seems lost. It reports whether the run is over.
func (f *flow) poll(ctx context.Context) (over bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	now := f.now()
	if now >= f.Duration || ctx.Err() != nil {
		f.limit = f.sent
		f.canSend.Broadcast()
	}
	if ctx.Err() == nil {
		f.lastBeforeSignal = now
	}
	silent := now-f.lastEvent > lossTimeout
	if f.sent < f.limit {
		if silent { // Losses must not use up the window.
			f.writtenOff = f.sent - f.tracker.slowest
			f.canSend.Broadcast()
		}
		return false
	}
	if silent || f.allSettled() || now > f.Duration+maxDrain {
		return true
	}
	return ctx.Err() != nil && (now-f.lastEvent > 20*tick || now-f.lastBeforeSignal > maxDrainAfterSignal)
}

// allSettled reports whether every message has been delivered or refused, and
// acknowledged. The caller holds the lock.
func (f *flow) allSettled() bool {
	for _, p := range f.publishers {
		if p.quota != p.receiveMaximum(f.QoS) {
			return false
		}
	}
	return f.tracker.slowest+f.refused >= f.sent
}

// windowRoom returns how many more messages the window and the limit allow. The caller holds the lock.
func (f *flow) windowRoom() int {
	if f.Window == 0 {
		return f.limit - f.sent
	}
	return min(f.limit, min(f.tracker.slowest+f.writtenOff, f.sent)+f.Window) - f.sent
}
