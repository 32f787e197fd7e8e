package work

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"example.com/mq/internal/connect/debuglog"
	"example.com/mq/internal/connect/target"
	"example.com/mq/internal/consume"
	"example.com/mq/internal/ui"
	"example.com/mq/pkg/client"
)

// maxUnread bounds the messages that wait for a job while the job waits for a reply that is behind them.
const maxUnread = 512 << 20

// explainFullInbox replaces the client's error for a full inbox with one that says what to do.
func (w *worker) explainFullInbox(err error) error {
	if !errors.Is(err, client.ErrInboxFull) {
		return err
	}
	advice := "use MQTT 5 and QoS 1, so that it holds them back"
	if w.Batch.Size > 0 {
		advice = "work those off without --dead-letter, and then lower --batch"
	}
	return fmt.Errorf("the broker's reply is behind more than %d MiB of messages; %s", maxUnread>>20, advice)
}

// A consumer is one connection, and the jobs for its messages. One goroutine runs the
// receive loop and starts the jobs, or hands the messages to the batcher. Another
// acknowledges them in the order of arrival.
type consumer struct {
	*worker
	slot           int
	receiveMaximum int
	// running and unacknowledged are semaphores, which count jobs. The second bounds
	// what a crash repeats, even where the broker does not keep to Receive Maximum.
	running, unacknowledged chan struct{}
	// started has the jobs that are yet to be acknowledged, in order.
	started chan job
	batcher *batcher // nil without --batch
	// blocked is set once a message is left undone, so that no later one can be acknowledged.
	blocked   atomic.Bool
	latestJob atomic.Pointer[runningJob]

	client             *client.Client // nil if it never connected
	log                *debuglog.Log
	offline, published atomic.Bool
	grantedQoS         byte
	dialTime           time.Duration

	// Once the consumer runs, these belong to acknowledgeInOrder.
	subscribed   bool
	hasClaim     bool // see quota
	acknowledged bool // it has acknowledged a message at QoS 1 or 2
}

// A job is the work on one message, or on a batch.
type job struct {
	messages    []message
	inFlight    *load         // a batch's part of the broker's window; the batcher's lock guards it
	isPartBatch bool          // it started before it had reached a bound
	ended       chan struct{} // once it is closed, each message's done may be read
}

// A message is one of a job's.
type message struct {
	consume.Message
	done bool // it is to be acknowledged

	// In a batch, it has either a place in the input, or a fault that keeps it from being run.
	lineStart, lineEnd int
	fault              error
}

func (w *worker) newConsumer(slot, jobs int) *consumer {
	c := &consumer{worker: w, slot: slot, receiveMaximum: w.receiveMaximum(jobs), hasClaim: true}
	maxUnacknowledged := c.receiveMaximum
	if w.Content.Where != nil && w.Target.Config.ReceiveMaximum == 0 { // the wider window is not for more jobs
		maxUnacknowledged = min(maxUnacknowledged, windowPerJob*jobs)
	}
	if w.Batch.Size > 0 {
		maxUnacknowledged = batchesPerJob * jobs
		c.batcher = newBatcher(c, jobs)
	}
	c.running = make(chan struct{}, jobs)
	c.unacknowledged = make(chan struct{}, maxUnacknowledged)
	c.started = make(chan job, maxUnacknowledged)
	return c
}

func (c *consumer) connect(ctx context.Context) (err error) {
	own := *c.Target
	config := &own.Config
	config.ReceiveMaximum = uint16(c.receiveMaximum)
	if !c.worksWhileSubscribing() {
		config.MaxUnread = maxUnread
	}
	if c.slot > 1 && config.ClientID != "" {
		config.ClientID += fmt.Sprint("-slot", c.slot)
	}
	if c.Filter.Shared() {
		config.BeforeReconnect = c.stayAwayIfKicked
	}
	c.outages.watch(c, config)
	if c.NewLog != nil {
		c.log = c.NewLog()
		own.Wrap(c.log.Tap)
	}
	began := time.Now()
	c.client, err = own.Dial(ctx)
	c.dialTime = time.Since(began)
	return err
}

func (c *consumer) subscribe(ctx context.Context) error {
	subscription := client.Subscription{Filter: c.Filter.String(), QoS: c.QoS, ID: c.SubscriptionID, RetainAsPublished: c.RetainAsPublished}
	grants, err := c.client.Subscribe(ctx, subscription)
	if err != nil {
		return c.explainFullInbox(err)
	}
	c.subscribed = true
	c.grantedQoS = grants[0].QoS
	return nil
}

func (c *consumer) run() {
	var err error
	if c.client != nil {
		c.startReceiving()
		c.acknowledgeInOrder()
		err = c.disconnect()
	}
	err = c.log.Finish(c.alive, err)
	if err != nil && c.alive.Err() == nil {
		c.fail(err)
	}
}

// startReceiving starts the goroutines that turn messages into jobs. They close
// started when no more messages are wanted.
func (c *consumer) startReceiving() {
	if c.batcher == nil {
		go c.receive(consume.Loop{AwaitRoom: c.awaitRoom, Handle: c.startJob, HandleSkipped: c.skip}, func() { close(c.started) })
		return
	}
	c.batcher.window = newWindow(c.client.Version(), c.dialTime)
	go c.receive(consume.Loop{Handle: c.batcher.add, HandleSkipped: c.batcher.skip}, c.batcher.end)
	go c.batcher.startBatches()
}

func (c *consumer) receive(loop consume.Loop, atEnd func()) {
	defer atEnd()
	loop.Client, loop.Content = c.client, c.Content
	err := loop.Run(c.taking)
	if c.taking.Err() == nil {
		c.fail(err)
	}
}

// awaitRoom returns when another job may start.
func (c *consumer) awaitRoom(ctx context.Context) error {
	if err := c.acquire(ctx, c.unacknowledged); err != nil {
		return err
	}
	return c.acquire(ctx, c.running)
}

func (c *consumer) acquire(ctx context.Context, semaphore chan<- struct{}) error {
	select {
	case semaphore <- struct{}{}:
	case <-ctx.Done():
	case <-c.client.Done():
	}
	if err := c.client.Err(); err != nil {
		c.fail(err) // this ends ctx, so the result is an error
	}
	return ctx.Err()
}

func (c *consumer) startJob(m consume.Message) consume.Ack {
	if err := c.quota.awaitStart(c.taking); err != nil {
		c.countUndone(m.Delivery)
		return consume.AckByHandler
	}
	messages := []message{{Message: m}}
	c.start(job{messages: messages}, func() { messages[0].done = c.process(m) })
	return consume.AckByHandler
}

// skip gives back the room that awaitRoom took, for a message that --where leaves out.
func (c *consumer) skip(m consume.Message) consume.Ack {
	<-c.running
	<-c.unacknowledged
	m.Payload = nil // the client keeps the delivery until those before it are acknowledged
	return consume.AckAfterFlush
}

// start calls process in a goroutine, to deal with the job's messages. The caller has acquired both semaphores.
func (c *consumer) start(j job, process func()) {
	j.ended = make(chan struct{})
	c.started <- j
	endJob := c.beginJob()
	go func() {
		c.warnings.checkVersion(c.client.Version()) // a failover can change it
		process()
		endJob()
		if slices.ContainsFunc(j.messages, isUndone) {
			c.blocked.Store(true)
		}
		close(j.ended)
		<-c.running
	}()
}

func isUndone(m message) bool { return !m.done }

// acknowledgeInOrder stops acknowledging at a message that is left undone, since MQTT
// lets nothing overtake it [MQTT-4.6.0-2].
func (c *consumer) acknowledgeInOrder() {
	stopped := false
	for j := range c.started {
		c.useClaim(len(j.messages))
		c.awaitJob(j)
		if c.batcher != nil {
			c.batcher.release(j)
		}
		ready := slices.IndexFunc(j.messages, isUndone)
		switch {
		case stopped:
			ready = 0
		case ready < 0:
			ready = len(j.messages)
		default:
			stopped = true
		}
		c.acknowledge(j.messages[:ready])
		c.leaveUnacknowledged(j.messages[ready:])
		<-c.unacknowledged
	}
}

// awaitJob returns when the job has ended. If no more messages are wanted, it leaves the group meanwhile.
func (c *consumer) awaitJob(j job) {
	select {
	case <-j.ended:
	case <-c.taking.Done():
		c.leaveGroup()
		<-j.ended
	}
}

func (c *consumer) acknowledge(messages []message) {
	if len(messages) == 0 {
		return
	}
	c.updateMembership() // this comes first, because an acknowledgement invites the next message
	late := 0
	for _, m := range messages {
		err := m.Ack()
		switch {
		case err == nil:
			c.acknowledged = c.acknowledged || m.QoS > 0
		case c.keepsSession || c.Filter.Shared(): // otherwise nothing is left that could send it again
			late++
		}
	}
	if late > 0 {
		c.warnOfLateJob(messages, late)
		c.quota.refund(late)
		c.updateMembership()
	}
	c.quota.Finish(len(messages) - late)
}

func (c *consumer) warnOfLateJob(messages []message, late int) {
	if len(messages) == 1 {
		c.Stderr.Warn("the job for %.200q outlasted its connection, so it is not acknowledged and may run again", messages[0].Topic)
		return
	}
	c.Stderr.Warn("a batch outlasted its connection, so %s not acknowledged and may run again",
		ui.Count(late, "message is", "messages are"))
}

func (c *consumer) leaveUnacknowledged(messages []message) {
	for _, m := range messages {
		switch {
		case !m.done:
			c.abandoned.Store(true)
			c.countUndone(m.Delivery)
		case c.keepsSession && m.QoS > 0:
			c.toRepeat.Add(1)
		}
	}
}

// isTransient reports whether err is a lost connection that the client is making again.
func (c *consumer) isTransient(err error) bool {
	return errors.Is(err, client.ErrConnectionLost) && c.client.Err() == nil
}

// countUndone counts a message that is left undone, unless the session will send it again.
func (c *consumer) countUndone(d *client.Delivery) {
	if !c.keepsSession || d.QoS == 0 {
		c.undone.Add(1)
	}
}

// disconnect fails only if something depended on a clean close, or the client had failed before.
func (c *consumer) disconnect() error {
	c.leaveGroup()
	for range c.client.Buffered() {
		d, err := c.client.Receive(c.taking)
		if err == nil {
			c.countUndone(d)
		}
	}
	if c.worksWhileSubscribing() {
		c.client.StopReceiving() // the SUBACK may still be behind messages
		<-c.opened
	}
	if err := c.client.Err(); err != nil {
		return err
	}
	options := target.DisconnectOptions{Shutdown: c.Target.Shutdown, Timeout: target.DisconnectTimeout}
	err := target.Disconnect(context.Background(), c.client, options)
	if err != nil && c.acknowledged {
		return fmt.Errorf("the connection did not close cleanly, so the last jobs may run again: %w", err)
	}
	if c.published.Load() || c.Target.Shutdown.SessionExpiry != 0 {
		return err
	}
	return nil
}
