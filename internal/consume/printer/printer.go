// Package printer is what mq sub and mq rr have in common: one connection, whose receive
// loop writes each message to standard output and acknowledges only what it has written.
//
// A command calls Dial, Start, Subscribe, Wait, AwaitLoop and Disconnect, in that order.
// The loop has a goroutine of its own, for two reasons: a resumed session's messages can
// come before the SUBACK, and an output that is blocked must not prevent an exit.
package printer

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"example.com/mq/internal/connect/debuglog"
	"example.com/mq/internal/connect/target"
	"example.com/mq/internal/consume"
	"example.com/mq/internal/payload/format"
	"example.com/mq/internal/ui"
	"example.com/mq/pkg/client"
	"example.com/mq/pkg/match"
)

// Options says what to subscribe to, what to print, and when to stop.
type Options struct {
	Target *target.Target
	// Template has the options for all of Filters.
	Template client.Subscription
	Filters  []match.Filter

	ui.Streams
	// OutputOpen ends when nobody reads Stdout any more. That fails only a run with more to print.
	OutputOpen context.Context
	Format     format.Format
	// Log is nil without -d.
	Log *debuglog.Log

	SkipRetained bool
	Skip         []match.Filter
	Content      consume.Content
	Count        int // stop after this many messages; 0 for never
	// Timeout is that of -W. The command runs its timer.
	Timeout time.Duration
}

// A Printer prints the messages of one connection.
type Printer struct {
	Client *client.Client
	// Loop prints the messages. A command may add to it until it calls Start.
	Loop consume.Loop

	options Options
	write   WriteFunc
	out     output
	printed int
	// mustConfirm is set once a message has been printed that the broker wants acknowledged.
	mustConfirm atomic.Bool
	// delayLast is how many of the last messages stay unacknowledged until the groups have been left.
	delayLast int

	printing  context.Context // ends with the loop
	loopErr   chan error
	loopEnded bool // AwaitLoop has seen the end, so out may be read
}

// Dial connects, and returns a printer that writes each message with write.
func Dial(ctx context.Context, options Options, write WriteFunc) (*Printer, error) {
	p := &Printer{options: options, write: write, delayLast: options.windowForCount(), loopErr: make(chan error, 1)}
	if p.delayLast > 0 {
		options.Target.Config.ReceiveMaximum = uint16(p.delayLast)
	}
	c, err := options.Target.Dial(ctx)
	if err != nil {
		return nil, err
	}
	p.Client = c
	p.out.buffer = bufio.NewWriterSize(options.Stdout, 64<<10)
	p.Loop = consume.Loop{Client: c, Content: options.Content, OnFailure: options.ReportAndGoOn, Handle: p.print, Count: options.Count, Output: &p.out}
	if options.SkipRetained {
		p.Loop.MessageFilters = append(p.Loop.MessageFilters, consume.SkipRetained)
	}
	if len(options.Skip) > 0 {
		p.Loop.MessageFilters = append(p.Loop.MessageFilters, consume.SkipTopics(options.Skip))
	}
	if options.Log != nil {
		p.Loop.Observe = p.logDelivery
	}
	return p, nil
}

// windowForCount returns the Receive Maximum for a member of a group that stops at Count, and
// else zero. The group must not hand it message Count+1. With a window of W, and the last
// W messages unacknowledged, it cannot. A small W is slow, and a large one has more
// repeated after a crash.
func (o *Options) windowForCount() int {
	config := &o.Target.Config
	switch {
	case o.Count == 0 || config.Persistent || !slices.ContainsFunc(o.Filters, match.Filter.Shared):
		return 0
	case o.SkipRetained || len(o.Skip) > 0 || o.Content.CanSkip(): // skipped messages would fill the window, behind a delayed one
		return 1
	}
	return min(max(o.Count/10, 1), 100, int(cmp.Or(config.ReceiveMaximum, 100)))
}

func (p *Printer) logDelivery(m consume.Message, _ consume.Decision) {
	p.out.buffer.WriteString(p.options.Log.Delivery(m.Delivery))
}

func (p *Printer) print(m consume.Message) consume.Ack {
	p.write(p.out.buffer, m)
	p.printed++
	if m.QoS > 0 {
		p.mustConfirm.Store(true)
	}
	// Delaying needs the window, which only MQTT 5 can ask for.
	if p.delayLast > 0 && p.printed > p.options.Count-p.delayLast && p.Client.Version() == client.V5 {
		p.out.toDelay = append(p.out.toDelay, m.Delivery)
		return consume.AckByHandler
	}
	return consume.AckAfterFlush
}

// An output is the [consume.Output] of a printer.
type output struct {
	buffer *bufio.Writer
	// A message in toDelay moves to delayed when it is flushed. Only then may it be acknowledged.
	toDelay, delayed []*client.Delivery
}

func (o *output) Full() bool { return o.buffer.Buffered() >= o.buffer.Size()/2 }

func (o *output) Flush() error {
	if err := ui.Flush(o.buffer); err != nil {
		return err
	}
	o.delayed = append(o.delayed, o.toDelay...)
	o.toDelay = nil
	return nil
}

// errPrinted is the cause of the end of a loop that has printed all that was asked for.
var errPrinted = errors.New("printed")

// Start calls run, which is Loop.Run or wraps it, in a goroutine. If that fails, it passes
// the error to cancel, which must end ctx. The context that it returns ends with the loop.
func (p *Printer) Start(ctx context.Context, cancel context.CancelCauseFunc, run func(context.Context) error) context.Context {
	printing, finish := context.WithCancelCause(ctx)
	p.printing = printing
	go func() {
		err := p.runWhileRead(ctx, run)
		p.loopErr <- err
		if err != nil {
			cancel(err)
		}
		finish(cmp.Or(err, errPrinted))
		p.Client.StopReceiving() // the replies that are still awaited must not wait behind unread messages
	}()
	return printing
}

// runWhileRead ends the context of run when the output has lost its reader.
func (p *Printer) runWhileRead(ctx context.Context, run func(context.Context) error) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	reader := p.options.OutputOpen
	stop := context.AfterFunc(reader, func() { cancel(context.Cause(reader)) })
	defer stop()
	return run(ctx)
}

// Subscribe returns a grant for each filter, refusals included, or none if no SUBACK came.
func (p *Printer) Subscribe(ctx context.Context) ([]client.Grant, error) {
	o := &p.options
	template := o.Template
	// Another broker of a list may speak only MQTT 3, and the loop skips retained messages anyway.
	if o.SkipRetained && p.Client.Version() == client.V5 && !o.Target.FailsOver() {
		template.RetainHandling = client.RetainedNever
	}
	subscriptions := slices.Repeat([]client.Subscription{template}, len(o.Filters))
	for i, f := range o.Filters {
		subscriptions[i].Filter = f.String()
	}
	grants, err := p.Client.Subscribe(ctx, subscriptions...)
	if errors.Is(err, consume.ErrTimedOut) {
		err = fmt.Errorf("%w, with no SUBACK yet", err)
	}
	return grants, err
}

// Wait returns nil when the loop has printed all that was asked for, or the cause of
// Start's context if that ends first. The loop may then still be writing.
func (p *Printer) Wait() error {
	<-p.printing.Done()
	if cause := context.Cause(p.printing); !errors.Is(cause, errPrinted) {
		return cause
	}
	return nil
}

// WriteTimeout is how long the loop usually gets to finish a write, once its context has ended.
const WriteTimeout = 500 * time.Millisecond

// AwaitLoop returns the result of the loop, whose context must have ended. If there is
// none within limit, the output is blocked, and that is the error.
func (p *Printer) AwaitLoop(limit time.Duration) error {
	select {
	case err := <-p.loopErr:
		p.loopEnded = true
		return err
	case <-time.After(limit):
		return errors.New("cannot write the output: it is blocked")
	}
}
