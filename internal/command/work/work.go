// Package work is the work of mq work: it runs a command for each message, and
// acknowledges a message only when its job is done.
//
// A lane is one connection with its jobs. A shared filter gets a lane for each
// slot, so that the broker hands out work only as slots come free. A plain filter
// gets one lane, since each further connection would get its own copy.
package work

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"example.com/mq/internal/command/sub"
	"example.com/mq/internal/connect/debuglog"
	"example.com/mq/internal/connect/target"
	"example.com/mq/internal/process/child"
	"example.com/mq/pkg/client"
	"example.com/mq/pkg/match"
)

// Options says what to subscribe to, what to run, and what to do about a failure.
type Options struct {
	Target         *target.Target
	Filter         match.Filter
	QoS            byte
	SubscriptionID int
	// Subscribed is called once, with the first lane's client, when every lane has subscribed.
	Subscribed func(*client.Client)
	OnReady    string
	// NewLog, if set, returns the packet log for one connection.
	NewLog func() *debuglog.Log

	Program *child.Program
	Out     *os.File
	// Reader ends when nobody reads Out any more.
	Reader context.Context
	// Response has the properties for each response, but for its correlation data.
	Response client.Properties

	Jobs, Retries int
	JobTimeout    time.Duration
	DeadLetter    string
	KeepGoing     bool

	Count   int // stop after this many messages; 0 for never
	Timeout time.Duration
	Warn    func(format string, args ...any)
}

const (
	// RunAhead is how many messages on a plain filter may be unacknowledged, for each
	// of Jobs. More would keep the others busy behind a slower job, and repeat more
	// after a crash.
	RunAhead = 8
	// MaxJobs keeps the window within what MQTT can ask for.
	MaxJobs = 1024
	// dialsAtOnce spares a broker a storm of handshakes.
	dialsAtOnce = 16
)

type worker struct {
	Options
	// Each of these contexts ends the next: jobs are killed, jobs are left to
	// finish, and no more messages are wanted.
	alive, working, taking context.Context
	drain                  context.CancelCauseFunc

	env     []string // every job's, before the message's variables replace theirs
	kept    bool     // the session outlasts its connection
	quota   *quota
	caveats caveats
	outages outages

	failure   atomic.Pointer[error] // the first
	told      sync.Map              // the text of each failure
	abandoned atomic.Bool           // a job was started, and left undone
	unkept    atomic.Int64          // messages that were left, and that no session holds
	heldBack  atomic.Int64          // finished jobs that the session will send again
}

// Run works until Count is reached or something fails. When drain ends it takes no
// more messages and lets the running jobs finish. When stop ends it kills them.
func Run(drain, stop context.Context, options Options) error {
	w := &worker{Options: options, kept: Keeps(options.Target.Config), caveats: caveats{warn: options.Warn}}
	if w.alive = stop; w.Timeout > 0 {
		var cancel context.CancelFunc
		w.alive, cancel = context.WithTimeoutCause(stop, w.Timeout, fmt.Errorf("%w after %v (-W)", sub.ErrTimedOut, w.Timeout))
		defer cancel()
	}
	w.working, w.drain = context.WithCancelCause(w.alive)
	defer w.drain(nil)
	defer context.AfterFunc(drain, func() { w.drain(context.Cause(drain)) })()
	taking, enough := context.WithCancel(w.working)
	defer enough()
	w.taking, w.quota = taking, newQuota(w.Count, enough)
	defer context.AfterFunc(w.Reader, enough)()

	hook := child.NewHook(w.OnReady)
	defer hook.Stop()
	lanes := w.newLanes()
	if err := w.open(lanes); err == nil {
		w.caveats.atStart(w, lanes[0])
		w.Subscribed(lanes[0].client)
		brokers := w.Target.Environment(lanes[0].client)
		w.env = append(os.Environ(), brokers...)
		hook.Start(brokers, w.fail)
	} else if w.working.Err() == nil {
		w.fail(err)
	}
	var running sync.WaitGroup
	for _, l := range lanes {
		running.Go(l.run)
	}
	running.Wait()
	w.caveats.atEnd(w)
	return w.outcome(hook)
}

// Keeps reports whether a session with this configuration outlasts its connection.
func Keeps(config client.Config) bool {
	return config.SessionExpiry > 0 || config.Persistent && config.SessionExpiry == 0
}

func (w *worker) newLanes() []*lane {
	if !w.Filter.Shared() {
		return []*lane{w.newLane(1, w.Jobs, cmp.Or(int(w.Target.Config.ReceiveMaximum), RunAhead*w.Jobs))}
	}
	var lanes []*lane
	for slot := 1; slot <= w.Jobs; slot++ {
		// A slot that Count leaves nothing for stays out of the group, unless it has a
		// session, which may hold messages.
		if w.kept || w.quota.claim() {
			lanes = append(lanes, w.newLane(slot, 1, 1))
		}
	}
	return lanes
}

// open subscribes only when every lane has connected, so that a broker's limit on
// connections shows before any message is taken.
func (w *worker) open(lanes []*lane) error {
	// One goes first, so that a wrong password is tried only once.
	if err := lanes[0].connect(w.working); err != nil {
		return err
	}
	if err := w.each(lanes[1:], (*lane).connect); err != nil {
		return err
	}
	return w.each(lanes, (*lane).subscribe)
}

func (w *worker) each(lanes []*lane, step func(*lane, context.Context) error) error {
	group, ctx := errgroup.WithContext(w.working)
	group.SetLimit(dialsAtOnce)
	for _, l := range lanes {
		group.Go(func() error { return step(l, ctx) })
	}
	return group.Wait()
}

// fail drains, and makes err the outcome. One that comes later is only told,
// and only once, since every slot may meet it.
func (w *worker) fail(err error) {
	err = explainFullInbox(err)
	if _, told := w.told.LoadOrStore(err.Error(), nil); !told && !w.failure.CompareAndSwap(nil, &err) {
		w.Warn("%v", err)
	}
	w.drain(err)
}

func (w *worker) outcome(hook *child.Hook) error {
	cause := cmp.Or(context.Cause(w.alive), context.Cause(w.working), context.Cause(w.Reader))
	_, signalled := errors.AsType[child.Interruption](cause)
	switch {
	case w.failure.Load() != nil:
		return *w.failure.Load()
	case w.quota.met():
		err := hook.Wait(w.working)
		if errors.Is(err, sub.ErrTimedOut) {
			return fmt.Errorf("the --on-ready command has not ended: %w", err)
		}
		return err
	case signalled && w.Count == 0 && !w.abandoned.Load():
		return nil
	}
	return cause
}
