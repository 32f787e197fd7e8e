package work

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"

	"example.com/mq/internal/connect/debuglog"
	"example.com/mq/internal/connect/target"
	"example.com/mq/internal/consume"
	"example.com/mq/pkg/client"
)

// maxUnread bounds the messages that wait for a job while the job waits for a reply that is behind them.
const maxUnread = 512 << 20

var errInboxFull = fmt.Errorf("the broker's reply is behind more than %d MiB of messages; "+
	"use MQTT 5 and QoS 1, so that it holds them back", maxUnread>>20)

// explainFullInbox replaces the client's error for a full inbox with one that says what to do.
func explainFullInbox(err error) error {
	if errors.Is(err, client.ErrInboxFull) {
		return errInboxFull
	}
	return err
}

// A consumer is one connection, and the jobs for its messages. One goroutine runs the
// receive loop and starts the jobs. Another acknowledges them in the order of arrival.
type consumer struct {
	*worker
	slot int
	// running and unacknowledged are semaphores. The second keeps to Receive Maximum
	// even where the broker does not.
	running, unacknowledged chan struct{}
	// started has the jobs that are yet to be acknowledged, in order.
	started chan job

	client             *client.Client // nil if it never connected
	log                *debuglog.Log
	offline, published atomic.Bool
	grantedQoS         byte

	// Once the consumer runs, these belong to acknowledgeInOrder.
	subscribed   bool
	hasClaim     bool // see quota
	acknowledged bool // it has acknowledged a message at QoS 1 or 2
}

// A job is the run of the command for one message.
type job struct {
	*client.Delivery
	done chan bool // whether to acknowledge it
}

func (w *worker) newConsumer(slot, jobs, window int) *consumer {
	return &consumer{
		worker: w, slot: slot, hasClaim: true,
		running: make(chan struct{}, jobs), unacknowledged: make(chan struct{}, window), started: make(chan job, window),
	}
}

func (c *consumer) connect(ctx context.Context) (err error) {
	own := *c.Target
	config := &own.Config
	config.ReceiveMaximum = uint16(cap(c.unacknowledged))
	config.MaxUnread = maxUnread
	if c.slot > 1 && config.ClientID != "" {
		config.ClientID += fmt.Sprint("-slot", c.slot)
	}
	c.outages.watch(c, config)
	if c.NewLog != nil {
		c.log = c.NewLog()
		own.Wrap(c.log.Tap)
	}
	c.client, err = own.Dial(ctx)
	return err
}

func (c *consumer) subscribe(ctx context.Context) error {
	grants, err := c.client.Subscribe(ctx, client.Subscription{Filter: c.Filter.String(), QoS: c.QoS, ID: c.SubscriptionID})
	if err != nil {
		return explainFullInbox(err)
	}
	c.subscribed = true
	c.grantedQoS = grants[0].QoS
	return nil
}

func (c *consumer) run() {
	var err error
	if c.client != nil {
		go c.receive()
		c.acknowledgeInOrder()
		err = c.disconnect()
	}
	err = c.log.Finish(c.alive, err)
	if err != nil && c.alive.Err() == nil {
		c.fail(err)
	}
}

// receive starts a job for each message, until no more are wanted.
func (c *consumer) receive() {
	defer close(c.started)
	loop := consume.Loop{Client: c.client, AwaitRoom: c.awaitRoom, Decode: c.decode, Handle: c.startJob}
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
	j := job{m.Delivery, make(chan bool, 1)}
	c.started <- j
	go func() {
		j.done <- c.process(m)
		<-c.running
	}()
	return consume.AckByHandler
}

// acknowledgeInOrder stops acknowledging at a job that is left undone, since MQTT
// lets nothing overtake it [MQTT-4.6.0-2].
func (c *consumer) acknowledgeInOrder() {
	blocked := false
	for j := range c.started {
		c.useClaim()
		done := c.awaitJob(j)
		switch {
		case !done:
			blocked = true
			c.abandoned.Store(true)
			c.countUndone(j.Delivery)
		case !blocked:
			c.acknowledge(j.Delivery)
		case c.keepsSession && j.QoS > 0:
			c.toRepeat.Add(1)
		}
		<-c.unacknowledged
	}
}

// awaitJob reports whether the job is done. If no more messages are wanted, it leaves the group meanwhile.
func (c *consumer) awaitJob(j job) (done bool) {
	select {
	case done := <-j.done:
		return done
	case <-c.taking.Done():
		c.leaveGroup()
		return <-j.done
	}
}

func (c *consumer) acknowledge(d *client.Delivery) {
	c.updateMembership() // this comes first, because the acknowledgement invites the next message
	err := d.Ack()
	switch {
	case err == nil:
		c.acknowledged = c.acknowledged || d.QoS > 0
		c.quota.finish()
	case !c.keepsSession && !c.Filter.Shared(): // no session or group is left that could send it again
		c.quota.finish()
	default:
		c.Stderr.Warn("the job for %.200q outlasted its connection, so it is not acknowledged and may run again", d.Topic)
		c.quota.refund()
		c.updateMembership()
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
