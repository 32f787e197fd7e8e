// Package why is the work of mq sub --why. On a second connection it watches the
// traffic around the filters, compares that with what sub gets, and says what it
// finds on stderr. Nothing here can fail the run.
package why

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"sync/atomic"
	"syscall"
	"time"

	"example.com/mq/internal/command/sub"
	"example.com/mq/internal/connect/target"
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
	// beat is how long a message has to reach sub once the watcher has seen it.
	beat = 250 * time.Millisecond
	// leastWatch is for the brokers that look up retained messages after they have answered.
	leastWatch = 100 * time.Millisecond
	// firstWord is when a user who has seen nothing is told so.
	firstWord = 5 * time.Second
)

// Options says what to explain, and to whom.
type Options struct {
	Sub      sub.Options
	Notices  *ui.Output
	Duration time.Duration
	// Untapped returns Sub's target, with connections that leave no trace on stdout.
	Untapped func() (*target.Target, error)
}

// An Inquiry is the [sub.Witness] of one run. End it with Finish.
type Inquiry struct {
	Options
	sub      *client.Client
	subjects []*subject
	stopped  atomic.Bool // sub takes no more messages

	ready    chan struct{} // closed when the watcher has subscribed, or never will
	ending   chan struct{} // closed by Ending
	done     chan struct{}
	late     bool               // AwaitReady gave up
	abort    context.CancelFunc // nil until the watcher starts
	deadline *time.Timer        // nil until Ending

	// The rest belongs to the watcher's goroutine.
	server   client.Server
	broker   broker
	refused  bool // a filter was, which ends sub
	scout    scout
	wanted   match.Index[struct{}] // the filters, and those of -T
	began    time.Time
	watched  time.Duration // zero if there was no watch
	messages int
	bytes    int
	shown    int // near misses
}

// New connects to nothing until the run calls it.
func New(options Options) *Inquiry {
	// A report that nobody reads any more must not kill sub.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	q := &Inquiry{Options: options, ready: make(chan struct{}), ending: make(chan struct{}), done: make(chan struct{})}
	for _, f := range q.Sub.Filters {
		if len(q.subjects) < maxFilters && q.subjectOf(f) == nil {
			q.subjects = append(q.subjects, newSubject(f))
		}
		q.wanted.Set(f, struct{}{})
	}
	for _, f := range q.Sub.Skip {
		q.wanted.Set(f, struct{}{})
	}
	return q
}

func (q *Inquiry) subjectOf(f match.Filter) *subject {
	for _, s := range q.subjects {
		if s.filter == f {
			return s
		}
	}
	return nil
}

// Connected takes note of sub's client.
func (q *Inquiry) Connected(c *client.Client) { q.sub = c }

// Answered starts the watcher. It comes second, so that it cannot use up a
// connection or a subscription that sub needs.
func (q *Inquiry) Answered(grants []client.Grant) {
	ctx, abort := context.WithCancel(context.Background())
	q.abort = abort
	go func() {
		defer close(q.done)
		q.investigate(ctx, grants)
	}()
}

// AwaitReady returns when the watcher would see a message, or has taken too long.
func (q *Inquiry) AwaitReady(ctx context.Context) {
	select {
	case <-q.ready:
	case <-ctx.Done():
	case <-time.After(readyWait):
		q.late = true
		q.Notices.Warn("the watcher is not ready after %v, and may miss the first messages", readyWait)
	}
}

// Received counts a message that sub got.
func (q *Inquiry) Received(d *client.Delivery, skipped bool) {
	for _, s := range q.subjects {
		if s.filter.Match(d.Topic) {
			s.got.add(d, skipped, &q.Sub)
		}
	}
}

// Stopped ends the comparison of the two connections.
func (q *Inquiry) Stopped() { q.stopped.Store(true) }

// Ending tells the watcher to catch up and give its summary.
func (q *Inquiry) Ending() {
	if q.abort == nil || q.deadline != nil {
		return
	}
	q.deadline = time.AfterFunc(endWait, q.abort)
	close(q.ending)
	select {
	case <-q.ready:
	default:
		if q.late { // it has had its time
			q.abort()
		}
	}
}

// Finish waits for the summary. A signal ends ctx.
func (q *Inquiry) Finish(ctx context.Context) {
	if q.abort == nil {
		q.reportNoConnection()
		return
	}
	defer q.abort()
	q.Ending()
	defer q.deadline.Stop()
	defer context.AfterFunc(ctx, func() { time.AfterFunc(signalWait, q.abort) })()
	select {
	case <-q.done:
	case <-time.After(2 * endWait): // stderr is blocked
	}
}

func (q *Inquiry) investigate(ctx context.Context, grants []client.Grant) {
	q.server = q.Sub.Target.ServerAt(q.sub.Address())
	q.reportGrants(grants)
	q.broker = q.identify(ctx)
	q.reportBroker()
	watcher, err := q.connect(ctx)
	q.reportScouting(err)
	close(q.ready)
	if watcher == nil {
		// Sub's own counts are all that there is to tell.
		select {
		case <-q.ending:
		case <-time.After(q.Duration):
		}
		q.summarize()
		return
	}
	q.began = time.Now()
	why := q.watch(ctx, watcher)
	q.watched = time.Since(q.began)
	if leave(ctx, watcher); why != "" {
		q.Notices.Status("stopped watching %s", why)
	}
	q.summarize()
}

// watch returns why it stopped, unless that is because sub has ended.
func (q *Inquiry) watch(life context.Context, watcher *client.Client) string {
	ctx, stop := context.WithCancel(life)
	defer stop()
	var answered atomic.Bool
	go func() {
		defer stop()
		answered.Store(q.catchUp(ctx, watcher))
	}()
	for told := false; ; {
		left := q.Duration - time.Since(q.began)
		if left <= 0 {
			return fmt.Sprintf("after %v; --why-for sets that time", q.Duration)
		}
		if why := q.read(ctx, watcher, min(beat, left)); why != "" {
			return why
		}
		if ctx.Err() != nil && watcher.Buffered() == 0 {
			if !answered.Load() {
				q.Notices.Warn("the broker did not answer the watcher's last request, so it or the network may have stalled")
			}
			return ""
		} else if life.Err() != nil {
			return "with messages still unread, so the summary leaves some out"
		}
		q.compare()
		if !told && time.Since(q.began) >= firstWord {
			told = true
			q.reportSoFar()
		}
	}
}

// catchUp waits for the end of sub, and then for all that the broker has already
// sent to the watcher, which comes before the answer to a request.
func (q *Inquiry) catchUp(ctx context.Context, watcher *client.Client) (answered bool) {
	select {
	case <-q.ending:
	case <-ctx.Done():
		return false
	}
	time.Sleep(leastWatch - time.Since(q.began))
	_ = watcher.Unsubscribe(ctx, texts(q.scout.watched)...) // any answer will do
	return ctx.Err() == nil
}

// read takes messages for a while. It returns why the watch must stop, if it must.
func (q *Inquiry) read(ctx context.Context, watcher *client.Client, while time.Duration) string {
	until := time.Now().Add(while)
	ctx, cancel := context.WithDeadline(ctx, until)
	defer cancel()
	for time.Now().Before(until) {
		d, err := watcher.Receive(ctx)
		if err != nil && watcher.Err() != nil {
			return fmt.Sprintf("early: %v", watcher.Err())
		} else if err != nil {
			break
		}
		q.observe(d)
		if q.messages++; q.messages == maxMessages {
			return fmt.Sprintf("at the limit of %d messages", maxMessages)
		}
		if q.bytes += size(d); q.bytes >= maxBytes {
			return fmt.Sprintf("at the limit of %d MiB", maxBytes>>20)
		}
	}
	return ""
}

func size(d *client.Delivery) int {
	p := &d.Properties
	n := len(d.Topic) + len(d.Payload) + len(p.ContentType) + len(p.ResponseTopic) + len(p.CorrelationData)
	for _, user := range p.User {
		n += len(user.Name) + len(user.Value)
	}
	return n
}
