// Package sub is the work of mq sub: it subscribes and prints messages until a count,
// a silence, a timeout or a signal ends it. What mq rr does too is in package printer.
package sub

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"example.com/mq/internal/command/sub/why"
	"example.com/mq/internal/connect/target"
	"example.com/mq/internal/consume"
	"example.com/mq/internal/consume/printer"
	"example.com/mq/internal/process/child"
	"example.com/mq/internal/process/heap"
	"example.com/mq/pkg/match"
)

// Options says what to subscribe to, what to print, and when to stop.
type Options struct {
	printer.Options
	Unsubscribe []match.Filter
	OnReady     string
	// Why is nil without --why.
	Why *why.Options

	// At most one of these is set.
	JSON, Watch, MessageRate bool
	// Chance, unless zero, is the percentage of messages to print.
	Chance float64
	// Quiet leaves the grants out of the packet log.
	Quiet          bool
	RemoveRetained bool
	// DryRun prints only what RemoveRetained would clear, and clears nothing.
	DryRun bool

	RetainedOnly  bool
	SubscribeOnly bool
	Idle          time.Duration
	ExpectNone    bool
}

// retainedQuiet is the silence after which retained messages are taken to have ended.
const retainedQuiet = 300 * time.Millisecond

// minSetupTime is the time to connect and subscribe, when Timeout is for the silence after that.
const minSetupTime = 10 * time.Second

type run struct {
	Options
	printer   *printer.Printer
	explainer *why.Explainer // nil without --why
	remover   remover
	timer     timer
	// unjudged is the failure on a message that has ended --expect-none. It belongs to the loop.
	unjudged error
	fail     context.CancelCauseFunc

	hook        *child.Hook
	hookStarted bool
}

// Run returns nil when the work is done, and otherwise the context's cause or what went wrong.
// A signal is no failure of a run that has no end of its own.
func Run(ctx context.Context, options Options) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	r := &run{Options: options, hook: child.NewHook(options.OnReady)}
	heap.Pace() // every message is garbage soon, and a small heap would be collected all the time
	r.configure()
	write := r.chooseFormat(ctx, cancel)
	if r.Why != nil {
		r.explainer = why.New(*r.Why, why.Run{Options: r.Options.Options, SubscribeOnly: r.SubscribeOnly})
		defer r.explainer.Finish(ctx)
	}
	err := r.connectAndPrint(ctx, write)
	err = r.Log.Finish(ctx, err)
	_, interrupted := errors.AsType[child.Interruption](err)
	if interrupted && r.Count == 0 && !r.SubscribeOnly {
		return nil
	}
	return err
}

// configure derives the settings of the printer, the client and the packet log from the options.
func (r *run) configure() {
	if r.ExpectNone {
		r.Count = 1
	}
	if r.DryRun { // what is cleared is a topic
		r.Format.Verbose = true
	}
	if r.DryRun && r.RetainedOnly { // a real run ends when its first removal comes back, as a live message
		r.Idle = cmp.Or(r.Idle, retainedQuiet)
	}
	config := &r.Target.Config
	if r.ExpectNone || r.Idle > 0 { // silence proves nothing across an outage
		config.NoReconnect = true
	}
	onReconnect := config.OnReconnect
	config.OnReconnect = func(resumed bool) {
		onReconnect(resumed)
		r.reportOutage(resumed)
	}
	if r.Log != nil {
		r.Log.ShowGrants = !r.Quiet
		r.Log.JoinSubscribes = true
		r.Log.Unsubscribes = len(r.Unsubscribe)
	}
}

func (r *run) connectAndPrint(ctx context.Context, write printer.WriteFunc) error {
	ctx, r.fail = context.WithCancelCause(ctx)
	defer r.fail(nil)
	defer r.hook.Stop()
	r.startTimer()
	defer r.timer.stop()

	p, err := printer.Dial(ctx, r.Options.Options, write)
	if err != nil {
		return err
	}
	r.printer = p
	r.extendLoop()
	if r.explainer != nil {
		r.explainer.Connected(p.Client)
	}
	cause := r.receive(ctx)
	if err := r.finish(cause); err != nil {
		return err
	}
	if !r.hookStarted { // the last message came before the watcher of --why was ready
		r.startTraffic(ctx)
	}
	return consume.AwaitHook(ctx, r.hook)
}

func (r *run) startTimer() {
	if r.Timeout == 0 {
		return
	}
	limit := r.Timeout
	if r.ExpectNone {
		limit = max(limit, minSetupTime)
	}
	r.timer.start(limit, func() { r.fail(consume.TimedOut(limit)) })
}

// receive subscribes and prints. It returns nil when all that was asked for is printed,
// and else the cause of the end.
func (r *run) receive(ctx context.Context) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	if r.explainer != nil {
		defer r.explainer.Stopped()
	}
	printing := r.printer.Start(ctx, cancel, r.printAll)
	if err := r.subscribe(ctx); err != nil {
		return err
	}
	// A member that has printed its last message must not stay in its group to wait
	// for the watcher of --why, so that wait ends with the printing.
	r.startTraffic(printing)
	if r.ExpectNone && r.hookStarted {
		r.timer.stop()
		if !r.silenceHasTraffic() { // or else the loop keeps the time itself
			go func() { cancel(r.awaitQuiet(ctx, r.Timeout)) }()
		}
	}
	return r.printer.Wait()
}

func (r *run) subscribe(ctx context.Context) error {
	grants, err := r.printer.Subscribe(ctx)
	if r.explainer != nil {
		r.explainer.Answered(grants)
	}
	if err != nil {
		return err
	}
	for _, f := range r.Unsubscribe { // one packet each, as -d must show
		err := r.printer.Client.Unsubscribe(ctx, f.String())
		if errors.Is(err, consume.ErrTimedOut) {
			return fmt.Errorf("%w, with no UNSUBACK yet", err)
		}
		if err != nil {
			return err
		}
	}
	if r.explainer == nil { // --why reports the grants itself
		r.reportGrants(grants)
	}
	return nil
}

// startTraffic lets a hosted broker's clients in, and starts the --on-ready command. With
// --why it first waits for the watcher, and starts nothing if ctx ends meanwhile. That
// wait does not count towards Timeout, which would change the outcome.
func (r *run) startTraffic(ctx context.Context) {
	hosted := r.Target.Hosted
	if r.explainer != nil && (r.OnReady != "" || hosted != nil) {
		r.timer.pauseFor(func() { r.explainer.AwaitReady(ctx) })
		if ctx.Err() != nil {
			return
		}
	}
	if hosted != nil {
		hosted.Accept(r.fail)
	}
	r.hook.Start(r.Target.Environment(r.printer.Client), r.fail)
	r.hookStarted = true
}

// finish leaves the broker, and returns what matters most of all that went wrong.
func (r *run) finish(cause error) error {
	wentQuiet := errors.Is(cause, errQuiet)
	limit := printer.WriteTimeout
	if wentQuiet { // the outcome then depends on the loop's result
		limit = target.DisconnectTimeout
	}
	loopErr := r.printer.AwaitLoop(limit)
	if r.explainer != nil && cause != nil { // its wait for a dead broker must not come on top of ours
		r.explainer.Ending()
	}
	if wentQuiet { // only the loop knows of a message that came at the last moment
		cause = loopErr
		if errors.Is(loopErr, errQuiet) {
			cause = nil
		}
	}
	removeErr := r.remover.wait()
	disconnectErr := r.printer.Disconnect(cause, false)
	if printer.CutShort(cause) { // the usual end of --remove-retained, which must not hide its failure
		return cmp.Or(removeErr, cause)
	}
	return cmp.Or(cause, removeErr, disconnectErr)
}
