// Package probe is mq probe: it finds out by experiment what a broker does.
//
// A check is a question about the broker, and an experiment answers it with
// connections and topics of its own. Each message has a label as its payload, which
// tells it from the others of its experiment. A control is a plain message sent after
// the one under test: if it arrives and that one does not, the path works and the
// feature is missing. A run is all the experiments on one broker, and leftovers are
// the sessions and retained messages that it must remove at the end.
//
// The first connection is pkg/client's, for its failover and its errors. The
// experiments speak through internal/mqtt/wire, since they do what a good client will
// not. To add a check, write its experiment and add a row to allChecks.
package probe

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"example.com/mq/internal/connect/debuglog"
	"example.com/mq/internal/connect/target"
	"example.com/mq/internal/mqtt/wire"
	"example.com/mq/internal/ui"
	"example.com/mq/pkg/client"
)

const (
	// DefaultPrefix is where the experiments take place, unless the user names a topic.
	DefaultPrefix = "mq-probe"
	// maxParallel is how many experiments run at once. None holds over four connections.
	maxParallel = 4
)

// Options say what to probe, and how to show the result.
type Options struct {
	Target *target.Target
	// Prefix is a topic that can be published to. A random level is added to it.
	Prefix string
	// NewLog, if set, makes the packet log of one connection.
	NewLog func() *debuglog.Log
	// Required names the checks that must say yes.
	Required []string

	ui.Streams
	JSON bool
}

// ErrUnmet ends a run that has reported a required check that did not say yes.
var ErrUnmet = errors.New("a required check did not say yes")

// Run examines the broker and prints the report. It warns of leftovers even after a failure.
func Run(ctx context.Context, o Options) error {
	report, err := Examine(ctx, o)
	if err == nil {
		err = o.print(report)
	}
	if report != nil {
		for _, leftover := range report.Leftovers {
			o.Stderr.Warn("%v", leftover)
		}
	}
	if err != nil {
		return err
	}
	if report.Blocked != nil {
		o.Stderr.Warn("no message got through under %q: %v", report.Prefix, report.Blocked)
		o.Stderr.Hint("give --prefix a topic under which this user may publish and subscribe, with room for three more levels")
	}
	unmet := report.Unmet(o.Required)
	for _, name := range unmet {
		answer := report.Answers[name]
		o.Stderr.Error(fmt.Errorf("%s is required, but the answer is %q: %s", name, answer.Result, answer.Detail))
	}
	if len(unmet) > 0 {
		return ErrUnmet
	}
	return nil
}

// A run is what the experiments on one broker have in common.
type run struct {
	Options
	timeouts
	token   string // in every topic, group and client id
	root    string
	server  client.Server
	version wire.Version
	qos     byte // 1, unless the broker has only 0
	clients atomic.Int32

	mu        sync.Mutex
	report    Report
	leftovers []leftover
	logs      []*debuglog.Log
}

// Examine makes the experiments, and cleans up after them. There is a report unless
// the broker cannot be reached. If ctx ends first there is an error too, and only
// the report's Leftovers are complete.
func Examine(ctx context.Context, o Options) (*Report, error) {
	began := time.Now()
	r := &run{Options: o, token: strings.ToLower(rand.Text()[:10])}
	r.root = o.Prefix + "/" + r.token
	r.timeouts = loopbackTimeouts()
	defer r.finishLogs(ctx)
	if err := r.findBroker(ctx); err != nil {
		return nil, cmp.Or(context.Cause(ctx), err)
	}
	r.report = Report{Broker: r.server.Address, Protocol: r.version.String(), Prefix: r.root, Answers: map[string]Answer{}}

	experimentCtx, cancel := context.WithDeadlineCause(ctx, began.Add(r.experimentTime),
		errors.New("the time for experiments ran out"))
	defer cancel()
	r.runChecks(experimentCtx)
	r.report.Leftovers = r.cleanUp(context.WithoutCancel(ctx))
	return &r.report, context.Cause(ctx)
}

// A job is an experiment that records its own findings, or returns why it has none.
type job struct {
	name   string
	work   func(*experiment) error
	failed func(reason string)
}

// runChecks runs the experiments in rounds, each check after those that it needs.
func (r *run) runChecks(ctx context.Context) {
	var pending []check
	for _, c := range allChecks() {
		if c.connectsOnly { // These run alone, or a limit on connections could look like a missing version.
			r.runJobs(ctx, r.newJob(c))
		} else {
			pending = append(pending, c)
		}
	}
	if r.report.Answers["mqtt5"].Result == Yes {
		// If this fails, the report keeps the limits that the mqtt5 check saw.
		_ = r.runExperiment(ctx, "limits", readLimits)
	}
	r.report.Blocked = r.runExperiment(ctx, "control", checkDelivery)

	spread := job{"spread", findSpread, func(reason string) { r.report.Spread = Spread{string(Unknown), reason} }}
	for len(pending) > 0 {
		var jobs []job
		var later []check
		for _, c := range pending {
			if slices.ContainsFunc(c.needs, func(name string) bool { return r.report.Answers[name].Result == "" }) {
				later = append(later, c)
			} else {
				jobs = append(jobs, r.ifReady(r.newJob(c), c.needs...))
			}
		}
		pending = later
		if len(pending) == 0 {
			jobs = append(jobs, r.ifReady(spread, "share"))
		}
		r.runJobs(ctx, jobs...)
	}
}

func (r *run) newJob(c check) job {
	record := func(a Answer) {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.report.Answers[c.name] = Answer{a.Result, r.maskToken(a.Detail)}
	}
	work := func(e *experiment) error {
		answer, err := c.perform(e)
		if err == nil {
			record(answer)
		}
		return err
	}
	return job{name: c.name, work: work, failed: func(reason string) { record(Answer{Unknown, reason}) }}
}

// ifReady returns j if it can run, and else a job that fails with the reason why it cannot.
func (r *run) ifReady(j job, needs ...string) job {
	var lack error
	if r.report.Blocked != nil {
		lack = errors.New("no control message got through: " + r.report.Blocked.Error())
	} else if unmet := r.report.Unmet(needs); len(unmet) > 0 {
		lack = fmt.Errorf("it needs %s, where the answer is %s", unmet[0], r.report.Answers[unmet[0]].Result)
	}
	if lack != nil {
		j.work = func(*experiment) error { return lack }
	}
	return j
}

// runJobs runs jobs in parallel. One that could not connect runs again alone,
// since the others may have used up the broker's connections.
func (r *run) runJobs(ctx context.Context, jobs ...job) {
	errs := make([]error, len(jobs))
	var group errgroup.Group
	group.SetLimit(maxParallel)
	for i, j := range jobs {
		group.Go(func() error {
			errs[i] = r.runExperiment(ctx, j.name, j.work)
			return nil
		})
	}
	_ = group.Wait()
	for i, j := range jobs {
		err := errs[i]
		if _, notConnected := errors.AsType[connectError](err); notConnected && len(jobs) > 1 && !isMissing(err) {
			err = r.runExperiment(ctx, j.name+"-again", j.work)
		}
		if err != nil {
			j.failed(r.maskToken(err.Error()))
		}
	}
}

// maskToken takes the random part out of text that quotes the broker.
func (r *run) maskToken(text string) string { return strings.ReplaceAll(text, r.token, "RANDOM") }

// newClientID never returns the user's own id, which would take that session over.
// Without one it keeps to the 23 letters and digits that every broker must take.
func (r *run) newClientID() string {
	base := "mqprobe"
	if own := r.Target.Config.ClientID; own != "" {
		base = own + "-"
	}
	return fmt.Sprint(base, r.token, r.clients.Add(1))
}

// withLog gives a connection a packet log of its own, if the user asked for logs.
func (r *run) withLog(conn net.Conn) net.Conn {
	if r.NewLog == nil {
		return conn
	}
	log := r.NewLog()
	r.mu.Lock()
	defer r.mu.Unlock()
	r.logs = append(r.logs, log)
	return log.Tap(conn)
}

func (r *run) finishLogs(ctx context.Context) {
	for _, log := range r.logs {
		_ = log.Finish(ctx, nil) // The report goes to the same output, and reports the failure.
	}
}
