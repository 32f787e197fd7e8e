// Package why is the work of mq sub --why. On a second connection it watches the
// traffic around the filters, compares that with what sub gets, and says what it
// finds on stderr. Nothing here can fail the run.
//
// The watcher is the client on that second connection. A near miss is a topic that
// a filter only just fails to match.
package why

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"sync/atomic"
	"syscall"
	"time"

	"example.com/mq/internal/connect/target"
	"example.com/mq/internal/consume"
	"example.com/mq/internal/consume/printer"
	"example.com/mq/internal/text/words"
	"example.com/mq/internal/ui"
	"example.com/mq/pkg/client"
	"example.com/mq/pkg/match"
)

// The bounds of a watch, which docs/troubleshooting.md states.
const (
	maxMessages = 100_000
	maxBytes    = 64 << 20
	maxFilters  = 32
	// readyWait is the longest that --on-ready is held back.
	readyWait = 3 * time.Second
	// endWait is the longest that the watcher goes on after sub, and signalWait after a signal.
	endWait, signalWait = 2 * time.Second, 500 * time.Millisecond
)

const (
	// compareInterval is how long a message has to reach sub once the watcher has seen it.
	compareInterval = 250 * time.Millisecond
	// minWatch gives time to brokers that look up retained messages after they have answered.
	minWatch = 100 * time.Millisecond
	// progressAfter is when a user who has seen nothing is told so.
	progressAfter = 5 * time.Second
)

// Options says how to watch, and whom to tell.
type Options struct {
	Notices  *ui.Output
	Duration time.Duration
	// Untapped returns sub's target, with connections that leave no trace on stdout.
	Untapped func() (*target.Target, error)
}

// A Run is the run of mq sub that is to be explained.
type Run struct {
	printer.Options
	SubscribeOnly bool
}

// An Explainer follows one run, and has no say in its outcome. The run calls its methods
// as it goes, and Finish at the end. Of the others, only AwaitReady blocks.
type Explainer struct {
	Options
	run      Run
	client   *client.Client // sub's
	evidence []*evidence    // one for each filter that is explained
	stopped  atomic.Bool    // sub takes no more messages

	ready    chan struct{}      // closed when the watcher has subscribed, or never will
	ending   chan struct{}      // closed by Ending
	done     chan struct{}      // closed after the summary
	late     bool               // AwaitReady gave up
	abort    context.CancelFunc // nil until the watcher starts
	deadline *time.Timer        // nil until Ending

	// The rest belongs to the watcher's goroutine.
	server   client.Server
	broker   broker
	refused  bool // the broker refused a filter, which ends sub
	search   filterSearch
	wanted   match.Index[struct{}] // the filters, and those of -T
	began    time.Time
	watched  time.Duration // zero if there was no watch
	messages int
	bytes    int
	shown    int // near misses
}

// New connects to nothing until the run calls it. It has the process catch SIGPIPE from then on.
func New(options Options, run Run) *Explainer {
	// A report that nobody reads any more must not kill sub.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	e := &Explainer{Options: options, run: run, ready: make(chan struct{}), ending: make(chan struct{}), done: make(chan struct{})}
	for _, f := range e.run.Filters {
		if len(e.evidence) < maxFilters && e.evidenceFor(f) == nil {
			e.evidence = append(e.evidence, newEvidence(f))
		}
		e.wanted.Set(f, struct{}{})
	}
	for _, f := range e.run.Skip {
		e.wanted.Set(f, struct{}{})
	}
	return e
}

func (e *Explainer) evidenceFor(f match.Filter) *evidence {
	for _, ev := range e.evidence {
		if ev.filter == f {
			return ev
		}
	}
	return nil
}

// Connected takes note of sub's client.
func (e *Explainer) Connected(c *client.Client) { e.client = c }

// Answered takes a grant for each filter, refusals included, or none if no SUBACK came.
// Only now does the watcher start, so that it cannot use up a connection or a
// subscription that sub needs.
func (e *Explainer) Answered(grants []client.Grant) {
	ctx, abort := context.WithCancel(context.Background())
	e.abort = abort
	go func() {
		defer close(e.done)
		e.explain(ctx, grants)
	}()
}

// AwaitReady returns when the watcher would see a message, or has taken too long.
func (e *Explainer) AwaitReady(ctx context.Context) {
	select {
	case <-e.ready:
	case <-ctx.Done():
	case <-time.After(readyWait):
		e.late = true
		e.Notices.Warn("the watcher is not ready after %v, and may miss the first messages", readyWait)
	}
}

// Received counts a message that sub got, with the decision of -R, -T and the flags that read its content.
func (e *Explainer) Received(d *client.Delivery, decision consume.Decision) {
	for _, ev := range e.evidence {
		if ev.filter.Match(d.Topic) {
			ev.bySub.add(d, decision, &e.run)
		}
	}
}

// Stopped says that sub takes no more messages, which ends the comparison of the two connections.
func (e *Explainer) Stopped() { e.stopped.Store(true) }

// Ending tells the watcher to catch up and give its summary. A run may call it before
// Finish, so that the watcher does this while sub disconnects.
func (e *Explainer) Ending() {
	if e.abort == nil || e.deadline != nil {
		return
	}
	e.deadline = time.AfterFunc(endWait, e.abort)
	close(e.ending)
	select {
	case <-e.ready:
	default:
		if e.late { // a watcher that was late and is still not ready gets no more time
			e.abort()
		}
	}
}

// Finish waits for the summary. A signal ends ctx.
func (e *Explainer) Finish(ctx context.Context) {
	if e.abort == nil {
		e.reportNoConnection()
		return
	}
	defer e.abort()
	e.Ending()
	defer e.deadline.Stop()
	stop := context.AfterFunc(ctx, func() { time.AfterFunc(signalWait, e.abort) })
	defer stop()
	select {
	case <-e.done:
	case <-time.After(2 * endWait): // stderr is blocked
	}
}

func (e *Explainer) explain(ctx context.Context, grants []client.Grant) {
	e.server = e.run.Target.ServerAt(e.client.Address())
	e.reportGrants(grants)
	e.broker = e.identify(ctx)
	e.reportBroker()
	watcher, err := e.connect(ctx)
	e.reportSearch(err)
	close(e.ready)
	if watcher == nil {
		// Sub's own counts are all that there is to tell.
		select {
		case <-e.ending:
		case <-time.After(e.Duration):
		}
		e.summarize()
		return
	}
	e.began = time.Now()
	reason := e.watch(ctx, watcher)
	e.watched = time.Since(e.began)
	disconnect(ctx, watcher)
	if reason != "" {
		e.Notices.Status("stopped watching %s", reason)
	}
	e.summarize()
}

// watch returns why it stopped, unless that is because sub has ended.
func (e *Explainer) watch(life context.Context, watcher *client.Client) (stopReason string) {
	ctx, stop := context.WithCancel(life)
	defer stop()
	var answered atomic.Bool
	go func() {
		defer stop()
		answered.Store(e.catchUp(ctx, watcher))
	}()
	toldProgress := false
	for {
		left := e.Duration - time.Since(e.began)
		if left <= 0 {
			return fmt.Sprintf("after %v; --why-for sets that time", e.Duration)
		}
		reason := e.read(ctx, watcher, min(compareInterval, left))
		if reason != "" {
			return reason
		}
		if ctx.Err() != nil && watcher.Buffered() == 0 {
			if !answered.Load() {
				e.Notices.Warn("the broker did not answer the watcher's last request, so it or the network may have stalled")
			}
			return ""
		}
		if life.Err() != nil {
			return "with messages still unread, so the summary leaves some out"
		}
		e.compare()
		if !toldProgress && time.Since(e.began) >= progressAfter {
			toldProgress = true
			e.reportSoFar()
		}
	}
}

// catchUp waits for the end of sub, and then for all that the broker has already
// sent to the watcher, which comes before the answer to a request.
func (e *Explainer) catchUp(ctx context.Context, watcher *client.Client) (answered bool) {
	select {
	case <-e.ending:
	case <-ctx.Done():
		return false
	}
	time.Sleep(minWatch - time.Since(e.began))
	_ = watcher.Unsubscribe(ctx, words.Strings(e.search.watched)...) // any answer will do
	return ctx.Err() == nil
}

// read takes messages for a while. It returns why the watch must stop, if it must.
func (e *Explainer) read(ctx context.Context, watcher *client.Client, while time.Duration) (stopReason string) {
	until := time.Now().Add(while)
	ctx, cancel := context.WithDeadline(ctx, until)
	defer cancel()
	for time.Now().Before(until) {
		d, err := watcher.Receive(ctx)
		if err != nil && watcher.Err() != nil {
			return fmt.Sprintf("early: %v", watcher.Err())
		}
		if err != nil {
			break
		}
		e.observe(d)
		e.messages++
		if e.messages == maxMessages {
			return fmt.Sprintf("at the limit of %d messages", maxMessages)
		}
		e.bytes += consume.Size(d)
		if e.bytes >= maxBytes {
			return fmt.Sprintf("at the limit of %d MiB", maxBytes>>20)
		}
	}
	return ""
}
