package pub

import (
	"context"
	"fmt"
	"sync"

	"example.com/mq/internal/connect/target"
	"example.com/mq/internal/ui"
	"example.com/mq/pkg/client"
	"example.com/mq/pkg/embedbroker"
)

// maxAttempts is the most publishes that wait for their verdicts to be checked.
const maxAttempts = 1024

// A run is the work of one client. It has one goroutine that publishes, and one that checks the verdicts in the same order.
type run struct {
	Options
	source source
	// progress counts the messages as they are confirmed, or at QoS 0 as they are sent.
	progress *ui.Progress
	client   *client.Client
	attempts chan attempt
	// attempting is held from before a publish until it is in attempts.
	attempting sync.Mutex
	sentQoS0   bool
	unmatched  *unmatched
}

// An attempt is an item, with its receipt unless it has an error.
type attempt struct {
	item
	receipt *client.Receipt
}

func (r *run) publishAll(ctx context.Context) error {
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	if err := r.awaitSubscriber(ctx, fail); err != nil {
		return err
	}
	c, err := r.Target.Dial(ctx)
	if err != nil {
		return err
	}
	r.client = c
	defer r.unmatched.summarize()
	if err := r.sendAll(ctx); err != nil {
		r.abandon(ctx)
		return err
	}
	if err := r.leave(ctx); err != nil {
		return err
	}
	return r.awaitDelivery(ctx)
}

// sendAll returns once every message has its verdict, or at the first failure.
func (r *run) sendAll(ctx context.Context) error {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	go r.send(ctx)
	return r.checkVerdicts(ctx)
}

// leave disconnects after the last verdict. Only QoS 0 depends on a clean close,
// and for its sake this wait has no limit of mq's own.
func (r *run) leave(ctx context.Context) error {
	if err := r.client.ShutdownWith(ctx, r.Target.Shutdown); err != nil && r.sentQoS0 {
		return err
	}
	return nil
}

// abandon disconnects after a failure or a signal.
func (r *run) abandon(ctx context.Context) {
	options := target.DisconnectOptions{Shutdown: r.Target.Shutdown, Timeout: target.BriefDisconnectTimeout}
	_ = target.Disconnect(context.WithoutCancel(ctx), r.client, options)
}

// send reads and publishes. It may stay blocked on its input after a failure.
func (r *run) send(ctx context.Context) {
	// A pause must follow the verdict, and the packet log must show each verdict after its message.
	oneByOne := r.Repeat > 1 && (r.RepeatDelay > 0 || r.Log != nil)
	stopped := false
	limit := func() int { return r.client.Limits().MaxPacketSize }
	r.source(ctx, limit, func(it item) bool {
		a, awaited := r.publish(ctx, it)
		if !awaited {
			return true
		}
		stopped = a.Err != nil || ctx.Err() != nil
		if !stopped && oneByOne {
			err := a.receipt.Wait(ctx) // checkVerdicts reports it
			stopped = err != nil
		}
		return !stopped
	})
	if !stopped && ctx.Err() == nil {
		close(r.attempts)
	}
}

// publish sends an item, and passes it on to checkVerdicts unless it has no verdict to wait for.
func (r *run) publish(ctx context.Context, it item) (a attempt, awaited bool) {
	r.attempting.Lock()
	defer r.attempting.Unlock()
	a.item = it
	if a.Err == nil {
		a.receipt, a.Err = r.client.Publish(ctx, it.Message)
	}
	if a.Err == nil && it.Message.QoS == 0 {
		r.sentQoS0 = true
		r.progress.Messages.Add(1)
		return a, false
	}
	a.Message = client.Message{Topic: it.Message.Topic} // the source reuses the payload's memory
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
			r.unmatched.add(a.receipt.Address(), a.Message.Topic)
		}
		r.progress.Messages.Add(1)
	}
}

// next returns the next attempt, or one with the error that ends the run. It prefers
// a real attempt to the end of the client, since that names the message.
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
		if len(r.attempts) == 0 { // the publish that ended the client may not have been passed on yet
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
	if r.Message.Topic != "" {
		return hosted.Broker.AwaitSubscriber(ctx, r.Message.Topic)
	}
	return hosted.Broker.Await(ctx, func(s embedbroker.Stats) bool { return s.Subscriptions > 0 })
}

// awaitDelivery waits until a hosted broker's subscribers have taken everything, or have left.
func (r *run) awaitDelivery(ctx context.Context) error {
	if r.Target.Hosted == nil {
		return nil
	}
	broker := r.Target.Hosted.Broker
	drained := func(s embedbroker.Stats) bool { return s.QueuedBytes == 0 || s.Connections == 0 }
	if err := broker.Await(ctx, drained); err != nil {
		return err
	}
	stats := broker.Stats()
	published := uint64(r.progress.Messages.Load())
	// In a recording, a subscriber may well want only some of the topics.
	wanted := published
	if r.Message.Topic == "" {
		wanted = min(published, 1)
	}
	if stats.QueuedBytes > 0 || len(stats.Dropped) > 0 || stats.Delivered < wanted {
		return fmt.Errorf("not every message was delivered: %d were published, and the subscribers did not take them all", published)
	}
	return nil
}
