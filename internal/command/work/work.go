// Package work is the work of mq work: it runs a command for each message, and
// acknowledges a message only when its job is done.
//
// A consumer is one connection with its jobs, and a slot is room for one job of --jobs.
// A shared filter gets a consumer for each slot, so that the broker hands out work only
// as slots come free. A plain filter gets one consumer, since each further connection
// would get its own copy. Under --batch a job has many messages, which a batcher gathers.
package work

import (
	"cmp"
	"context"
	"errors"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"example.com/mq/internal/connect/debuglog"
	"example.com/mq/internal/connect/target"
	"example.com/mq/internal/consume"
	"example.com/mq/internal/process/child"
	"example.com/mq/internal/ui"
	"example.com/mq/pkg/client"
	"example.com/mq/pkg/match"
)

// Options says what to subscribe to, what to run, and what to do about a failure.
type Options struct {
	Target            *target.Target
	Filter            match.Filter
	QoS               byte
	SubscriptionID    int
	RetainAsPublished bool
	Content           consume.Content
	OnReady           string
	// NewLog, if set, returns the packet log for one connection.
	NewLog func() *debuglog.Log

	Program *child.Program
	Stderr  *ui.Output
	// OutputOpen ends when nobody reads standard output any more.
	OutputOpen context.Context
	// Response has the properties for each response, but for its correlation data.
	Response client.Properties
	NoReply  bool
	Batch    BatchOptions

	Jobs, Retries int
	JobTimeout    time.Duration
	DeadLetter    string
	KeepGoing     bool

	Count   int // stop after this many messages; 0 for never
	Timeout time.Duration
}

const (
	// windowPerJob is how many messages on a plain filter may be unacknowledged, for each
	// of Jobs. More would keep the others busy behind a slower job, and repeat more
	// after a crash.
	windowPerJob = 8
	// whereFactor widens the window under --where. Acknowledgements go in order, so
	// the messages that it leaves out stay in the window behind a job or a batch.
	whereFactor = 16
	// MaxJobs keeps the window within what MQTT can ask for.
	MaxJobs = 1024
	// dialsAtOnce spares a broker a storm of handshakes.
	dialsAtOnce = 16
)

type worker struct {
	Options
	// The end of each of these contexts also ends those below it.
	alive   context.Context // when it ends, the running jobs are killed
	working context.Context // when it ends, the running jobs are left to finish, and none is tried again
	taking  context.Context // when it ends, no more messages are wanted
	// stopWorking ends working.
	stopWorking context.CancelCauseFunc

	consumers    []*consumer
	opened       chan struct{} // closed when they have all subscribed, or have failed to
	env          []string      // every job's, before the message's variables replace theirs
	keepsSession bool          // the session outlasts its connection
	quota        *quota
	warnings     warnings
	outages      outages

	failure   atomic.Pointer[error] // the first
	told      sync.Map              // the text of each failure
	abandoned atomic.Bool           // a job was started, and left undone
	undone    atomic.Int64          // messages that were left, and that no session holds
	toRepeat  atomic.Int64          // finished jobs that the session will send again
}

// Run works until Count is reached or something fails. When drain ends it takes no
// more messages and lets the running jobs finish. When stop ends it kills them.
func Run(drain, stop context.Context, options Options) error {
	w := &worker{Options: options, alive: stop, opened: make(chan struct{}), keepsSession: KeepsSession(options.Target.Config)}
	w.warnings.warn = options.Stderr.Warn
	if w.Timeout > 0 {
		var cancel context.CancelFunc
		w.alive, cancel = context.WithTimeoutCause(stop, w.Timeout, consume.TimedOut(w.Timeout))
		defer cancel()
	}
	w.working, w.stopWorking = context.WithCancelCause(w.alive)
	defer w.stopWorking(nil)
	forgetDrain := context.AfterFunc(drain, func() { w.stopWorking(context.Cause(drain)) })
	defer forgetDrain()

	var stopTaking context.CancelFunc
	w.taking, stopTaking = context.WithCancel(w.working)
	defer stopTaking()
	forgetOutput := context.AfterFunc(w.OutputOpen, stopTaking)
	defer forgetOutput()
	w.quota = newQuota(w.Count, stopTaking)
	return w.run()
}

func (w *worker) run() error {
	hook := child.NewHook(w.OnReady)
	defer hook.Stop()
	w.consumers = w.newConsumers()
	var running sync.WaitGroup
	startConsumers := sync.OnceFunc(func() {
		for _, c := range w.consumers {
			running.Go(c.run)
		}
	})
	err := w.open(hook, startConsumers)
	if err != nil && w.working.Err() == nil {
		w.fail(err)
	}
	close(w.opened)
	startConsumers() // after a failure they still run, to leave the broker
	running.Wait()
	w.warnings.atEnd(w)
	return w.outcome(hook)
}

// worksWhileSubscribing reports whether jobs start before the SUBACK has come. A kept session's
// messages come before that, and the window of a batch can have more than fits in memory.
// Dead letters rule it out: they need [client.Config.MaxUnread], with which the client
// reads ahead for a SUBACK whether or not its messages are being taken.
func (w *worker) worksWhileSubscribing() bool {
	return w.Batch.Size > 0 && w.keepsSession && w.DeadLetter == ""
}

// announce says that every consumer has subscribed.
func (w *worker) announce(first *consumer) {
	w.warnings.atStart(w, first)
	if w.Stderr.ForPeople {
		w.Stderr.Status("working on %s at %s, with MQTT %v, %d at a time", w.Filter, first.client.Address(), first.client.Version(), w.Jobs)
	}
}

// KeepsSession reports whether a session with this configuration outlasts its connection.
func KeepsSession(config client.Config) bool {
	return config.SessionExpiry > 0 || config.Persistent && config.SessionExpiry == 0
}

func (w *worker) newConsumers() []*consumer {
	if !w.Filter.Shared() {
		return []*consumer{w.newConsumer(1, w.Jobs)}
	}
	var consumers []*consumer
	for slot := 1; slot <= w.Jobs; slot++ {
		// A slot that Count leaves nothing for stays out of the group, unless it has a
		// session, which may hold messages.
		if !w.keepsSession {
			claimed := w.quota.claim()
			if !claimed {
				break
			}
		}
		consumers = append(consumers, w.newConsumer(slot, 1))
	}
	return consumers
}

// receiveMaximum returns how many messages a consumer that runs so many jobs asks for at once.
func (w *worker) receiveMaximum(jobs int) int {
	factor, most := 1, cmp.Or(w.Count, MaxBatch) // what is asked for beyond Count could only be sent back
	if w.Content.Where != nil {
		factor = whereFactor
		if !w.Filter.Shared() { // Count says nothing of how many must come, and no other member waits for them
			most = MaxBatch
		}
	}
	switch asked := int(w.Target.Config.ReceiveMaximum); {
	case asked > 0:
		return asked
	case w.Batch.Size > 0:
		return min(batchesPerJob*jobs*min(factor*w.Batch.Size, MaxBatch), most, MaxBatch)
	case w.Filter.Shared():
		return 1
	}
	return min(factor*windowPerJob*jobs, MaxBatch)
}

// open subscribes only when every consumer has connected, so that a broker's limit on
// connections shows before any message is taken.
func (w *worker) open(hook *child.Hook, startConsumers func()) error {
	// One goes first, so that a wrong password is tried only once.
	first := w.consumers[0]
	if err := first.connect(w.working); err != nil {
		return err
	}
	if err := w.each(w.consumers[1:], (*consumer).connect); err != nil {
		return err
	}
	brokers := w.Target.Environment(first.client)
	w.env = append(os.Environ(), brokers...)
	if w.worksWhileSubscribing() {
		startConsumers()
	}
	if err := w.each(w.consumers, (*consumer).subscribe); err != nil {
		return err
	}
	w.announce(first)
	hook.Start(brokers, w.fail)
	return nil
}

func (w *worker) each(consumers []*consumer, step func(*consumer, context.Context) error) error {
	group, ctx := errgroup.WithContext(w.working)
	group.SetLimit(dialsAtOnce)
	for _, c := range consumers {
		group.Go(func() error { return step(c, ctx) })
	}
	return group.Wait()
}

// fail starts the drain, and makes the first error the outcome. A later error is
// printed as a warning, once for each text, since every consumer may meet it.
func (w *worker) fail(err error) {
	err = w.explainFullInbox(err)
	defer w.stopWorking(err)
	_, told := w.told.LoadOrStore(err.Error(), nil)
	if told {
		return
	}
	first := w.failure.CompareAndSwap(nil, &err)
	if !first {
		w.Stderr.Warn("%v", err)
	}
}

func (w *worker) outcome(hook *child.Hook) error {
	cause := cmp.Or(context.Cause(w.alive), context.Cause(w.working), context.Cause(w.OutputOpen))
	_, signalled := errors.AsType[child.Interruption](cause)
	switch {
	case w.failure.Load() != nil:
		return *w.failure.Load()
	case w.quota.Met():
		return consume.AwaitHook(w.working, hook)
	case signalled && w.Count == 0 && !w.abandoned.Load():
		return nil
	}
	return cause
}
