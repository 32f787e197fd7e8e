package sub

import (
	"bufio"
	"context"
	"fmt"

	"example.com/mq/pkg/client"
	"example.com/mq/pkg/match"
)

// maxBatch is the most messages that wait for one write before they are acknowledged.
const maxBatch = 256

// A batch is what has been formatted since the last write.
type batch struct {
	out      *bufio.Writer
	toAck    []*client.Delivery
	toHold   []*client.Delivery
	toRemove []string
	held     []*client.Delivery // from earlier batches
}

// writeAll returns nil when the last message that was asked for has been written.
func (r *run) writeAll(ctx context.Context) (held []*client.Delivery, err error) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	defer context.AfterFunc(r.Reader, func() { cancel(context.Cause(r.Reader)) })()
	b := &batch{out: bufio.NewWriterSize(r.Out, 64<<10)}
	var skipped match.Index[struct{}]
	for _, f := range r.Skip {
		skipped.Set(f, struct{}{})
	}
	for count, done := 0, r.SubscribeOnly; !done; {
		d, err := r.next(ctx)
		if err != nil {
			return b.held, err
		}
		if r.Preface != nil {
			b.out.WriteString(r.Preface(d))
		}
		skip := r.SkipRetained && d.Retain || len(skipped.AppendMatches(nil, d.Topic)) > 0
		if r.Witness != nil {
			r.Witness.Received(d, skip)
		}
		switch {
		// More retained messages may follow, so this counts as published before the subscription.
		// A kept session is owed the message, and must not acknowledge it.
		case r.RetainedOnly && !d.Retain && d.MidSubscribe && (d.QoS == 0 || !r.Target.Config.Persistent):
			b.toAck = append(b.toAck, d)
		case r.RetainedOnly && !d.Retain:
			done = true
		case skip:
			b.toAck = append(b.toAck, d)
		default:
			count++
			r.add(b, d, count)
			done = count == r.Count
		}
		if !done && len(b.toAck) < maxBatch && b.out.Buffered() < b.out.Size()/2 && r.client.Buffered() > 0 {
			continue
		}
		if err := r.commit(b); err != nil {
			return b.held, err
		}
		if done && r.ExpectNone {
			return b.held, errUnexpected
		}
		if !done && ctx.Err() != nil {
			return b.held, context.Cause(ctx)
		}
	}
	return b.held, nil
}

// next runs the clock of --idle only while it waits, so that a blocked output
// does not pass for silence.
func (r *run) next(ctx context.Context) (*client.Delivery, error) {
	if r.Idle > 0 && r.client.Buffered() == 0 {
		var cancel context.CancelCauseFunc
		ctx, cancel = context.WithCancelCause(ctx)
		defer cancel(nil)
		go r.afterQuiet(ctx, r.Idle, cancel)
	}
	return r.client.Receive(ctx)
}

func (r *run) add(b *batch, d *client.Delivery, number int) {
	r.Format(b.out, d)
	if r.holdLast > 0 && number > r.Count-r.holdLast && r.client.Version() == client.V5 {
		b.toHold = append(b.toHold, d)
	} else {
		b.toAck = append(b.toAck, d)
	}
	if d.QoS > 0 {
		r.wrote.Store(true)
	}
	// With --retain-as-published, each removal comes back as an empty retained message.
	if r.RemoveRetained && d.Retain && len(d.Payload) > 0 {
		b.toRemove = append(b.toRemove, d.Topic)
	}
}

// commit writes the batch, and only then tells the broker about it.
func (r *run) commit(b *batch) error {
	if err := b.out.Flush(); err != nil {
		return fmt.Errorf("cannot write the output: %w", err)
	}
	for _, d := range b.toAck {
		_ = d.Ack() // a lost connection is reported by itself, and only means a repeat
	}
	r.remover.add(r.client, b.toRemove, r.fail)
	clear(b.toAck)
	b.held, b.toAck, b.toHold, b.toRemove = append(b.held, b.toHold...), b.toAck[:0], nil, nil
	return nil
}
