// Package consume has the one receive loop, on which mq sub, rr, tree, work and bridge run.
//
// A [Loop] takes each message through five steps: receive, decode, filter, hand over
// and acknowledge. A command supplies the middle three. An acknowledgement means that
// the message has been dealt with, so it waits until the output has been flushed, or
// until the command says that a job is done.
//
// A batch is the messages that are acknowledged after one flush.
package consume

import (
	"context"

	"example.com/mq/pkg/client"
)

// maxBatch is the most messages that wait for one flush before they are acknowledged.
const maxBatch = 256

// A Handler is a command's work on one message. It says who is to acknowledge it.
type Handler func(Message) Ack

// An Ack says when a message that has been handed over is acknowledged.
type Ack int

const (
	// AckAfterFlush has the loop acknowledge the message, once its Output is flushed.
	AckAfterFlush Ack = iota
	// AckByHandler leaves it to the command, which calls the message's Ack when its job is
	// done, or never. Until then the client holds back every later acknowledgement.
	AckByHandler
)

// An Output is a buffer that a [Handler] writes to.
type Output interface {
	// Full reports whether it is time to flush, although more messages are waiting.
	Full() bool
	Flush() error
}

// A Loop consumes the messages of one client. Only Client and Handle are required.
// All of its functions but WhileIdle are called from the goroutine of [Loop.Run].
type Loop struct {
	Client *client.Client

	// AwaitRoom returns when the command can take another message. Its error ends the loop.
	// Nothing is flushed while it blocks, so it suits a loop that has no Output.
	AwaitRoom func(context.Context) error
	// WhileIdle runs beside each wait for a message, and its context ends when one comes.
	// If it returns before that, its error ends the loop. The time that a blocked output
	// takes is no part of such a wait.
	WhileIdle func(context.Context) error

	// Content decodes each message, and judges those that MessageFilters keep.
	Content Content
	// MessageFilters judge each message in order, until one does not keep it.
	MessageFilters []MessageFilter
	// OnFailure decides on a message that has an Err, and must report it unless it keeps it.
	// Without OnFailure such a message is kept, and Handle must deal with it.
	OnFailure MessageFilter
	// Observe sees every message with its decision, before the decision takes effect.
	Observe func(Message, Decision)

	// Handle gets each message that the filters keep.
	Handle Handler
	// HandleSkipped, if set, gets each message that is skipped or rejected. It is for a
	// command that must keep track of every acknowledgement.
	HandleSkipped Handler
	// Count, unless zero, ends the loop once so many messages have been handed over.
	Count int

	// Output is flushed before each batch is acknowledged. Without one, a batch is one message.
	Output Output
	// AfterBatch is called when a batch has been flushed and acknowledged.
	AfterBatch func()

	handled  int
	windowed int // how many deliveries have come at QoS 1 or 2
	toAck    []*client.Delivery
}

// Run returns nil when Count is reached or a filter says [Stop]. Otherwise it returns the
// cause of ctx, the reason that the client ended, or the error of one of the loop's functions.
func (l *Loop) Run(ctx context.Context) error {
	for ctx.Err() == nil {
		done, err := l.fillBatch(ctx)
		if err != nil {
			return err
		}
		if err := l.finishBatch(); err != nil {
			return err
		}
		if done {
			return nil
		}
	}
	return context.Cause(ctx)
}

// fillBatch waits for one message, and goes on with those that have arrived already.
// So no output stays in its buffer during a wait for the broker.
func (l *Loop) fillBatch(ctx context.Context) (done bool, err error) {
	for {
		d, err := l.receive(ctx)
		if err != nil {
			return false, err
		}
		done := l.process(d)
		if done || l.batchIsComplete() {
			return done, nil
		}
	}
}

func (l *Loop) batchIsComplete() bool {
	return l.Output == nil || len(l.toAck) >= maxBatch || l.Output.Full() || l.Client.Buffered() == 0
}

func (l *Loop) receive(ctx context.Context) (*client.Delivery, error) {
	if l.AwaitRoom != nil {
		if err := l.AwaitRoom(ctx); err != nil {
			return nil, err
		}
	}
	if l.WhileIdle != nil && l.Client.Buffered() == 0 {
		return l.receiveWhileIdle(ctx)
	}
	return l.Client.Receive(ctx)
}

func (l *Loop) receiveWhileIdle(parent context.Context) (*client.Delivery, error) {
	ctx, cancel := context.WithCancelCause(parent)
	defer cancel(nil)
	whileIdle := l.WhileIdle // the goroutine may outlive this call
	go func() { cancel(whileIdle(ctx)) }()
	return l.Client.Receive(ctx)
}

// process decodes, filters and hands over one delivery, and reports whether it was the last.
func (l *Loop) process(d *client.Delivery) (done bool) {
	if d.QoS > 0 {
		l.windowed++
	}
	m := Message{Delivery: d}
	l.Content.decode(&m) // even one that a filter skips may explain later ones
	decision := Decide(l.MessageFilters, m)
	if decision == Keep && l.Content.CanSkip() {
		decision = l.judgeContent(&m)
	}
	if l.Observe != nil {
		l.Observe(m, decision)
	}
	switch {
	case decision == Stop:
		return true
	case decision == Keep:
		l.handOver(m, l.Handle)
		l.handled++
		return l.handled == l.Count
	case l.HandleSkipped != nil:
		l.handOver(m, l.HandleSkipped)
	default:
		l.toAck = append(l.toAck, d)
	}
	return false
}

func (l *Loop) judgeContent(m *Message) Decision {
	wanted := l.Content.evaluate(m)
	switch {
	case m.Err != nil && l.OnFailure != nil:
		return l.OnFailure(*m)
	case m.Err != nil || wanted:
		return Keep
	}
	return Reject
}

func (l *Loop) handOver(m Message, handle Handler) {
	ack := handle(m)
	if ack == AckAfterFlush {
		l.toAck = append(l.toAck, m.Delivery)
	}
}

// finishBatch flushes the output, and only then tells the broker.
func (l *Loop) finishBatch() error {
	if l.Output != nil {
		if err := l.Output.Flush(); err != nil {
			return err
		}
	}
	for _, d := range l.toAck {
		_ = d.Ack() // the client reports a lost connection itself, and it only means a repeat
	}
	clear(l.toAck)
	l.toAck = l.toAck[:0]
	if l.AfterBatch != nil {
		l.AfterBatch()
	}
	return nil
}
