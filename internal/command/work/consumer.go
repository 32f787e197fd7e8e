package work

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"example.com/mq/internal/connect/debuglog"
	"example.com/mq/pkg/client"
)

// parting bounds each step of a goodbye, so that a dead broker cannot hold up an exit.
const parting = 5 * time.Second

var errNoAnswer = errors.New("the broker did not answer")

// maxUnread bounds the messages that wait for a job while the job waits for a reply that is behind them.
const maxUnread = 512 << 20

var errInboxFull = fmt.Errorf("the broker's reply is behind more than %d MiB of messages; use MQTT 5 and QoS 1, so that it holds them back", maxUnread>>20)

// explainFullInbox replaces the client's error for a full inbox with one that says what to do.
func explainFullInbox(err error) error {
	if errors.Is(err, client.ErrInboxFull) {
		return errInboxFull
	}
	return err
}

// A lane is one connection, and the jobs for its messages.
type lane struct {
	*worker
	slot int
	// running and unacknowledged are semaphores. The second does for any broker
	// what Receive Maximum asks of it.
	running, unacknowledged chan struct{}

	client             *client.Client // nil if it never connected
	log                *debuglog.Log
	offline, published atomic.Bool
	granted            byte

	// Once the lane runs, these belong to acknowledgeInOrder.
	subscribed, hasClaim, acknowledged bool
}

// A job is a message that has been started.
type job struct {
	*client.Delivery
	done chan bool // whether to acknowledge it
}

func (w *worker) newLane(slot, jobs, window int) *lane {
	return &lane{worker: w, slot: slot, running: make(chan struct{}, jobs), unacknowledged: make(chan struct{}, window), hasClaim: true}
}

func (l *lane) connect(ctx context.Context) (err error) {
	own := *l.Target
	config := &own.Config
	if config.ReceiveMaximum = uint16(cap(l.unacknowledged)); l.slot > 1 && config.ClientID != "" {
		config.ClientID += fmt.Sprint("-slot", l.slot)
	}
	config.MaxUnread = maxUnread
	l.outages.follow(l, config)
	if l.NewLog != nil {
		l.log = l.NewLog()
		own.Wrap(l.log.Tap)
	}
	l.client, err = own.Dial(ctx)
	return err
}

func (l *lane) subscribe(ctx context.Context) error {
	grants, err := l.client.Subscribe(ctx, client.Subscription{Filter: l.Filter.String(), QoS: l.QoS, ID: l.SubscriptionID})
	if err == nil {
		l.subscribed, l.granted = true, grants[0].QoS
	}
	return explainFullInbox(err)
}

func (l *lane) run() {
	var err error
	if l.client != nil {
		started := make(chan job, cap(l.unacknowledged))
		go l.startJobs(started)
		l.acknowledgeInOrder(started)
		err = l.leave()
	}
	if err = l.log.Finish(l.alive, err); err != nil && l.alive.Err() == nil {
		l.fail(err)
	}
}

func (l *lane) startJobs(started chan<- job) {
	defer close(started)
	for l.acquire(l.unacknowledged) && l.acquire(l.running) {
		d, err := l.client.Receive(l.taking)
		if err != nil {
			if l.taking.Err() == nil {
				l.fail(err)
			}
			return
		}
		if !l.quota.take(l.taking) {
			l.leaveUndone(d)
			return
		}
		j := job{d, make(chan bool, 1)}
		started <- j
		go func() {
			j.done <- l.process(d)
			<-l.running
		}()
	}
}

func (l *lane) acquire(semaphore chan<- struct{}) bool {
	select {
	case semaphore <- struct{}{}:
	case <-l.taking.Done():
	case <-l.client.Done():
	}
	if err := l.client.Err(); err != nil {
		l.fail(err)
	}
	return l.taking.Err() == nil
}

// acknowledgeInOrder stops acknowledging at a job that is left undone, since MQTT
// lets nothing overtake it [MQTT-4.6.0-2].
func (l *lane) acknowledgeInOrder(started <-chan job) {
	blocked := false
	for j := range started {
		if !l.hasClaim {
			l.quota.unclaimed()
		}
		if l.hasClaim = false; l.quota.allTaken() {
			l.leaveGroup()
		}
		var done bool
		select {
		case done = <-j.done:
		case <-l.taking.Done():
			l.leaveGroup()
			done = <-j.done
		}
		switch {
		case !done:
			blocked = true
			l.abandoned.Store(true)
			l.leaveUndone(j.Delivery)
		case !blocked:
			l.acknowledge(j.Delivery)
		case l.kept && j.QoS > 0:
			l.heldBack.Add(1)
		}
		<-l.unacknowledged
	}
}

func (l *lane) acknowledge(d *client.Delivery) {
	l.reviewMembership() // first, because the acknowledgement invites the next message
	if d.Ack() == nil {
		l.acknowledged = l.acknowledged || d.QoS > 0
		l.quota.count()
		return
	}
	if !l.kept && !l.Filter.Shared() { // nothing is left that could send it again
		l.quota.count()
		return
	}
	l.Warn("the job for %.200q outlasted its connection, so it is not acknowledged and may run again", d.Topic)
	l.quota.refund()
	l.reviewMembership()
}

// leavesGroup is false for a kept session, whose membership holds the backlog.
func (l *lane) leavesGroup() bool { return l.Filter.Shared() && !l.kept }

// reviewMembership has the lane in the group only if it wants another message.
func (l *lane) reviewMembership() {
	if !l.leavesGroup() {
		return
	}
	l.hasClaim = l.taking.Err() == nil && (l.hasClaim || l.quota.claim())
	if !l.hasClaim {
		l.leaveGroup()
		return
	}
	for !l.subscribed && l.taking.Err() == nil {
		err := l.subscribe(l.taking)
		if err != nil && l.taking.Err() == nil && !l.mayPass(err) {
			l.fail(err)
		}
	}
}

// mayPass reports whether err is a lost connection that the client is making again.
func (l *lane) mayPass(err error) bool {
	return errors.Is(err, client.ErrConnectionLost) && l.client.Err() == nil
}

// leaveGroup has the broker choose other members from now on. Should it fail, what
// comes all the same is counted as left undone.
func (l *lane) leaveGroup() {
	if l.leavesGroup() && l.subscribed && !l.offline.Load() {
		ctx, cancel := context.WithTimeout(l.alive, parting)
		defer cancel()
		_ = l.client.Unsubscribe(ctx, l.Filter.String())
		l.subscribed = false
	}
}

func (l *lane) leaveUndone(d *client.Delivery) {
	if !l.kept || d.QoS == 0 {
		l.unkept.Add(1)
	}
}

func (l *lane) leave() error {
	l.leaveGroup()
	for range l.client.Buffered() {
		if d, err := l.client.Receive(l.taking); err == nil {
			l.leaveUndone(d)
		}
	}
	if err := l.client.Err(); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeoutCause(context.Background(), parting, errNoAnswer)
	defer cancel()
	err := l.client.ShutdownWith(ctx, l.Target.Shutdown)
	if err != nil && l.acknowledged {
		return fmt.Errorf("the connection did not close cleanly, so the last jobs may run again: %w", err)
	}
	if l.published.Load() || l.Target.Shutdown.SessionExpiry != 0 {
		return err
	}
	return nil // nothing depended on the close
}
