// Package pub is the work of mq pub: it publishes without waiting between
// messages, and checks the broker's verdict on every one.
package pub

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"example.com/mq/internal/connect/target"
	"example.com/mq/pkg/client"
	"example.com/mq/pkg/embedbroker"
)

// Options says what to publish.
type Options struct {
	Target *target.Target
	Source Source
	// Topic is that of every message, or "" when they differ.
	Topic string
	// OneByOne waits for each verdict before the next message.
	OneByOne bool
	// Confirmed counts the messages as they are confirmed, or at QoS 0 sent.
	Confirmed *atomic.Int64
	Warn      func(format string, args ...any)
}

// parting bounds the goodbye after a failure or an interruption.
const parting = 2 * time.Second

type run struct {
	Options
	client   *client.Client
	attempts chan attempt
	// attempting is held from before a publish until it is in attempts.
	attempting sync.Mutex
	sentQoS0   bool
	unheard    unheard
}

// An attempt is an item, with its receipt unless it has an error.
type attempt struct {
	Item
	receipt *client.Receipt
}

// Run returns nil only when every message was confirmed. It stops at the first
// that was not, and names it.
func Run(ctx context.Context, options Options) (err error) {
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	r := &run{Options: options, attempts: make(chan attempt, 1024), unheard: unheard{warn: options.Warn}}
	if err = r.awaitSubscriber(ctx, fail); err != nil {
		return err
	}
	if r.client, err = r.Target.Dial(ctx); err != nil {
		return err
	}
	go r.send(ctx)
	defer r.unheard.summarize()
	if err = r.checkVerdicts(ctx); err != nil {
		fail(err)
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), parting)
		defer cancel()
		_ = r.client.ShutdownWith(ctx, r.Target.Shutdown)
		return err
	}
	// Only QoS 0 depends on a clean close.
	if err = r.client.ShutdownWith(ctx, r.Target.Shutdown); err != nil && r.sentQoS0 {
		return err
	}
	return r.awaitDelivery(ctx)
}

// send reads and publishes. It may stay blocked on its input after a failure.
func (r *run) send(ctx context.Context) {
	stopped := false
	limit := func() int { return r.client.Limits().MaxPacketSize }
	r.Source(ctx, limit, func(item Item) bool {
		a, awaited := r.attempt(ctx, item)
		if !awaited {
			return true
		}
		stopped = a.Err != nil || ctx.Err() != nil || r.OneByOne && a.receipt.Wait(ctx) != nil
		return !stopped
	})
	if !stopped && ctx.Err() == nil {
		close(r.attempts)
	}
}

// attempt publishes an item, and passes it on unless it has no verdict to wait for.
func (r *run) attempt(ctx context.Context, item Item) (a attempt, awaited bool) {
	r.attempting.Lock()
	defer r.attempting.Unlock()
	if a.Item = item; a.Err == nil {
		a.receipt, a.Err = r.client.Publish(ctx, item.Message)
	}
	if a.Err == nil && item.Message.QoS == 0 {
		r.sentQoS0 = true
		r.Confirmed.Add(1)
		return a, false
	}
	a.Message = client.Message{Topic: item.Message.Topic}
	select {
	case r.attempts <- a:
	case <-ctx.Done():
	}
	return a, true
}

func (r *run) checkVerdicts(ctx context.Context) error {
	for {
		a, more := r.next(ctx)
		if !more {
			return nil
		}
		if a.Err == nil {
			a.Err = a.receipt.Wait(ctx)
		}
		if a.Err != nil {
			return a.locate(a.Err)
		}
		if a.receipt.Unmatched() && r.Target.FailsOver() {
			r.unheard.add(a.receipt.Address(), a.Message.Topic)
		}
		r.Confirmed.Add(1)
	}
}

// next prefers an attempt to the end of the client, since it names the message.
func (r *run) next(ctx context.Context) (a attempt, more bool) {
	select {
	case a, more = <-r.attempts:
		return a, more
	default:
	}
	select {
	case a, more = <-r.attempts:
		return a, more
	case <-r.client.Done():
		if len(r.attempts) == 0 { // the message that ended it may be on its way there
			r.attempting.Lock()
			defer r.attempting.Unlock()
		}
		if len(r.attempts) > 0 {
			return <-r.attempts, true
		}
		a.Err = r.client.Err()
	case <-ctx.Done():
		a.Err = context.Cause(ctx)
	}
	return a, true
}

// awaitSubscriber holds a hosted broker's messages back until someone is there for them.
func (r *run) awaitSubscriber(ctx context.Context, fail func(error)) error {
	hosted := r.Target.Hosted
	if hosted == nil {
		return nil
	}
	hosted.Accept(fail)
	if r.Topic != "" {
		return hosted.Broker.AwaitSubscriber(ctx, r.Topic)
	}
	return hosted.Broker.Await(ctx, func(s embedbroker.Stats) bool { return s.Subscriptions > 0 })
}

// awaitDelivery waits until a hosted broker's subscribers have taken everything, or have left.
func (r *run) awaitDelivery(ctx context.Context) error {
	if r.Target.Hosted == nil {
		return nil
	}
	broker := r.Target.Hosted.Broker
	if err := broker.Await(ctx, func(s embedbroker.Stats) bool { return s.QueuedBytes == 0 || s.Connections == 0 }); err != nil {
		return err
	}
	stats, published := broker.Stats(), uint64(r.Confirmed.Load())
	// In a recording, a subscriber may well want only some of the topics.
	wanted := published
	if r.Topic == "" {
		wanted = min(published, 1)
	}
	if stats.QueuedBytes > 0 || len(stats.Dropped) > 0 || stats.Delivered < wanted {
		return fmt.Errorf("not every message was delivered: %d were published, and the subscribers did not take them all", published)
	}
	return nil
}
