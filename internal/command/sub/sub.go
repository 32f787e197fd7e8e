// Package sub is the work of mq sub and mq rr: it subscribes, writes each
// message, and acknowledges only what it has written.
package sub

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync/atomic"
	"time"

	"example.com/mq/internal/connect/target"
	"example.com/mq/internal/process/child"
	"example.com/mq/pkg/client"
	"example.com/mq/pkg/match"
)

// Options says what to subscribe to, what to write, and when to stop.
type Options struct {
	Target *target.Target
	// Template has the options for all of Filters.
	Template    client.Subscription
	Filters     []match.Filter
	Unsubscribe []match.Filter
	// Subscribed is called once, with a grant for each filter.
	Subscribed func(context.Context, *client.Client, []client.Grant) error
	OnReady    string
	// Witness may be nil.
	Witness Witness

	Out io.Writer
	// Reader ends when nobody reads Out any more. That fails only a run with more to write.
	Reader context.Context
	// Format writes one message. Its writer keeps any error.
	Format func(*bufio.Writer, *client.Delivery)
	// Preface, if set, returns what to write before each message, skipped or not.
	Preface        func(*client.Delivery) string
	SkipRetained   bool
	Skip           []match.Filter
	RemoveRetained bool

	Count         int // stop after this many messages; 0 for never
	RetainedOnly  bool
	SubscribeOnly bool
	Timeout, Idle time.Duration
	ExpectNone    bool

	publishes bool // Subscribed does, and so QoS 0 depends on a clean close
}

// A Witness follows a run, and has no say in its outcome. Only AwaitReady may block.
type Witness interface {
	Connected(*client.Client)
	// Answered gets a grant for each filter, refusals included, or none if no SUBACK came.
	Answered([]client.Grant)
	// AwaitReady holds back what would cause traffic: OnReady, and a hosted broker's clients.
	AwaitReady(context.Context)
	// Received gets each message that is written or skipped.
	Received(d *client.Delivery, skipped bool)
	// Stopped says that messages are no longer taken.
	Stopped()
	// Ending says that only the goodbye to the broker is left. Not every run calls it.
	Ending()
}

var (
	// ErrTimedOut is in the chain of the error when Timeout runs out.
	ErrTimedOut   = errors.New("timed out")
	errUnexpected = errors.New("a message came, and --expect-none allows none")
	// errDone is the cause of an end that is a success.
	errDone = errors.New("done")
	// errWritten ends the writing once the last message that was asked for is out.
	errWritten = errors.New("written")
)

const (
	// parting bounds the goodbye, so that a dead broker cannot hold up an exit.
	parting = 5 * time.Second
	// briefParting does that when nothing depends on the goodbye.
	briefParting = 2 * time.Second
	// leastSetup is the time to connect and subscribe, when Timeout is for the silence after.
	leastSetup = 10 * time.Second
)

var errNoAnswer = errors.New("the broker did not answer")

type run struct {
	Options
	client *client.Client
	hook   *child.Hook
	fail   context.CancelCauseFunc
	clock  clock
	opened bool // the hook has started
	// holdLast is how many of the last messages stay unacknowledged until the
	// groups have been left. It needs the window that only MQTT 5 can ask for.
	holdLast int
	written  chan outcome
	wrote    atomic.Bool // a message that the broker wants acknowledged
	remover  remover
}

// An outcome is how the writing ended, with the messages that it held.
type outcome struct {
	held []*client.Delivery
	err  error
}

// Run returns nil when the work is done, and otherwise the context's cause or
// what went wrong.
func Run(parent context.Context, options Options) error {
	ctx, fail := context.WithCancelCause(parent)
	defer fail(nil)
	r := &run{Options: options, hook: child.NewHook(options.OnReady), fail: fail, written: make(chan outcome, 1)}
	defer r.hook.Stop()
	r.adjustConfig()
	r.startClock()
	defer r.clock.stop()

	var err error
	if r.client, err = r.Target.Dial(ctx); err != nil {
		return err
	}
	if r.Witness != nil {
		r.Witness.Connected(r.client)
	}
	if err = r.finish(r.receive(ctx)); err != nil {
		return err
	}
	if !r.opened { // the last message came before the witness was ready
		r.open(ctx)
	}
	if err = r.hook.Wait(ctx); errors.Is(err, ErrTimedOut) {
		err = fmt.Errorf("the --on-ready command has not ended: %w", err)
	}
	return err
}

func (r *run) adjustConfig() {
	config := &r.Target.Config
	// Silence proves nothing across an outage.
	config.NoReconnect = config.NoReconnect || r.ExpectNone || r.Idle > 0
	if r.ExpectNone {
		r.Count = 1
	}
	if r.Count == 0 || config.Persistent || !slices.ContainsFunc(r.Filters, match.Filter.Shared) {
		return
	}
	// A group must not hand this client message Count+1. With a window of W, and
	// the last W messages unacknowledged, it cannot. A small W is slow, and a large
	// one has more repeated after a crash.
	r.holdLast = min(max(r.Count/10, 1), 100, int(cmp.Or(config.ReceiveMaximum, 100)))
	if r.SkipRetained || len(r.Skip) > 0 { // they would fill the window, behind a held message
		r.holdLast = 1
	}
	config.ReceiveMaximum = uint16(r.holdLast)
}

func (r *run) startClock() {
	if r.Timeout == 0 {
		return
	}
	limit := r.Timeout
	if r.ExpectNone {
		limit = max(limit, leastSetup)
	}
	r.clock.start(limit, func() { r.fail(fmt.Errorf("%w after %v (-W)", ErrTimedOut, limit)) })
}

// receive subscribes and writes at the same time, because a resumed session's
// backlog can come before the SUBACK.
func (r *run) receive(ctx context.Context) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	if r.Witness != nil {
		defer r.Witness.Stopped()
	}
	writing, finish := context.WithCancelCause(ctx)
	defer finish(nil)
	go func() {
		held, err := r.writeAll(ctx)
		if r.written <- (outcome{held, err}); err != nil {
			cancel(err)
		} else {
			finish(errWritten)
		}
		r.client.StopReceiving()
	}()

	if err := r.subscribe(ctx); err != nil {
		return err
	}
	// A member that has written its last message must not stay in its group to wait for the witness.
	if r.open(writing); r.ExpectNone && r.opened {
		r.clock.stop()
		go r.afterQuiet(ctx, r.Timeout, cancel)
	}
	<-writing.Done()
	if cause := context.Cause(writing); !errors.Is(cause, errWritten) {
		return cause
	}
	return nil
}

// open lets the traffic begin, unless ctx ends during the wait for the witness.
// That wait does not count towards Timeout, which would change the outcome.
func (r *run) open(ctx context.Context) {
	hosted := r.Target.Hosted
	if r.Witness != nil && (r.OnReady != "" || hosted != nil) {
		if r.clock.pauseFor(func() { r.Witness.AwaitReady(ctx) }); ctx.Err() != nil {
			return
		}
	}
	if r.opened = true; hosted != nil {
		hosted.Accept(r.fail)
	}
	r.hook.Start(r.Target.Environment(r.client), r.fail)
}

// afterQuiet ends a context a while after the --on-ready command has.
func (r *run) afterQuiet(ctx context.Context, quiet time.Duration, cancel context.CancelCauseFunc) {
	select {
	case <-r.hook.Succeeded():
	case <-ctx.Done():
		return
	}
	select {
	case <-time.After(quiet):
		cancel(errDone)
	case <-ctx.Done():
	}
}

func (r *run) subscribe(ctx context.Context) error {
	subscriptions := slices.Repeat([]client.Subscription{r.Template}, len(r.Filters))
	for i, f := range r.Filters {
		subscriptions[i].Filter = f.String()
		// Another broker of a list may speak only MQTT 3, and the writer skips them anyway.
		if r.SkipRetained && r.client.Version() == client.V5 && !r.Target.FailsOver() {
			subscriptions[i].RetainHandling = client.RetainedNever
		}
	}
	grants, err := r.client.Subscribe(ctx, subscriptions...)
	if r.Witness != nil {
		r.Witness.Answered(grants)
	}
	if errors.Is(err, ErrTimedOut) {
		return fmt.Errorf("%w, with no SUBACK yet", err)
	}
	for i := 0; i < len(r.Unsubscribe) && err == nil; i++ { // one packet each, as -d must show
		err = r.unsubscribe(ctx, r.Unsubscribe[i:i+1])
	}
	if errors.Is(err, ErrTimedOut) {
		return fmt.Errorf("%w, with no UNSUBACK yet", err)
	}
	if err != nil {
		return err
	}
	return r.Subscribed(ctx, r.client, grants)
}

func (r *run) unsubscribe(ctx context.Context, filters []match.Filter) error {
	texts := make([]string, len(filters))
	for i, f := range filters {
		texts[i] = f.String()
	}
	return r.client.Unsubscribe(ctx, texts...)
}
