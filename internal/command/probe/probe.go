// Package probe finds out by experiment what a broker does.
//
// The first connection is pkg/client's, for its failover and its errors. The
// experiments speak through internal/mqtt/wire, since they do what a good client will
// not. To add a check, write its experiment and add a row to [Checks].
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
	"example.com/mq/pkg/client"
)

const (
	// DefaultPrefix is where the experiments take place, unless the user says.
	DefaultPrefix = "mq-probe"
	// sideBySide is how many experiments run at once. None holds over four connections.
	sideBySide = 4
)

// Options say what to probe.
type Options struct {
	Target *target.Target
	// Prefix is a topic that can be published to. A random level is added to it.
	Prefix string
	// NewLog, if set, makes the packet log of one connection.
	NewLog func() *debuglog.Log
}

// A run is what the experiments on one broker have in common.
type run struct {
	Options
	pace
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

// Run makes the experiments, and cleans up after them. There is a report unless
// the broker cannot be reached. If ctx ends first there is an error too, and only
// the report's Leftovers are complete.
func Run(ctx context.Context, o Options) (*Report, error) {
	began := time.Now()
	r := &run{Options: o, token: strings.ToLower(rand.Text()[:10])}
	r.root, r.pace = o.Prefix+"/"+r.token, loopbackPace()
	defer r.finishLogs(ctx)
	if err := r.makeContact(ctx); err != nil {
		return nil, cmp.Or(context.Cause(ctx), err)
	}
	r.report = Report{Broker: r.server.Address, Protocol: r.version.String(), Prefix: r.root, Answers: map[string]Answer{}}

	working, cancel := context.WithDeadlineCause(ctx, began.Add(r.working), errors.New("the time for experiments ran out"))
	defer cancel()
	r.experiment(working)
	r.report.Leftovers = r.cleanUp(context.WithoutCancel(ctx))
	return &r.report, context.Cause(ctx)
}

// A job is an experiment that records its own findings, or returns why it has none.
type job struct {
	name   string
	work   func(*trial) error
	failed func(reason string)
}

func (r *run) experiment(ctx context.Context) {
	var pending []Check
	for _, c := range Checks() {
		if c.connectsOnly { // alone, or a limit on connections could pass for a missing version
			r.perform(ctx, r.jobOf(c))
		} else {
			pending = append(pending, c)
		}
	}
	if r.report.Answers["mqtt5"].Result == Yes {
		_ = r.try(ctx, "limits", readLimits) // the check has left those of a modest CONNECT
	}
	r.report.Blocked = r.try(ctx, "control", findPath)

	spread := job{"spread", findSpread, func(reason string) { r.report.Spread = Spread{string(Unknown), reason} }}
	for len(pending) > 0 {
		var jobs []job
		var later []Check
		for _, c := range pending {
			if slices.ContainsFunc(c.needs, func(name string) bool { return r.report.Answers[name].Result == "" }) {
				later = append(later, c)
			} else {
				jobs = append(jobs, r.ifReady(r.jobOf(c), c.needs...))
			}
		}
		if pending = later; len(pending) == 0 {
			jobs = append(jobs, r.ifReady(spread, "share"))
		}
		r.perform(ctx, jobs...)
	}
}

func (r *run) jobOf(c Check) job {
	record := func(a Answer) {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.report.Answers[c.Name] = Answer{a.Result, r.stable(a.Detail)}
	}
	return job{c.Name, func(t *trial) error {
		answer, err := c.experiment(t)
		if err == nil {
			record(answer)
		}
		return err
	}, func(reason string) { record(Answer{Unknown, reason}) }}
}

// ifReady returns j, or else a job that says what j lacks.
func (r *run) ifReady(j job, needs ...string) job {
	var lack error
	if r.report.Blocked != nil {
		lack = errors.New("no control message got through: " + r.report.Blocked.Error())
	} else if unmet := r.report.Unmet(needs); len(unmet) > 0 {
		lack = fmt.Errorf("it needs %s, where the answer is %s", unmet[0], r.report.Answers[unmet[0]].Result)
	}
	if lack != nil {
		j.work = func(*trial) error { return lack }
	}
	return j
}

// perform runs jobs side by side. One that was not let in gets a second turn
// alone, since the others may have used up the broker's connections.
func (r *run) perform(ctx context.Context, jobs ...job) {
	faults := make([]error, len(jobs))
	var group errgroup.Group
	group.SetLimit(sideBySide)
	for i, j := range jobs {
		group.Go(func() error {
			faults[i] = r.try(ctx, j.name, j.work)
			return nil
		})
	}
	_ = group.Wait()
	for i, j := range jobs {
		err := faults[i]
		if _, shutOut := errors.AsType[connectError](err); shutOut && len(jobs) > 1 && !isSilence(err) {
			err = r.try(ctx, j.name+"-again", j.work)
		}
		if err != nil {
			j.failed(r.stable(err.Error()))
		}
	}
}

// stable takes the random part out of text that quotes the broker.
func (r *run) stable(text string) string { return strings.ReplaceAll(text, r.token, "RANDOM") }

// newClientID never returns the user's own id, which would take that session over.
// Without one it keeps to the 23 letters and digits that every broker must take.
func (r *run) newClientID() string {
	base := "mqprobe"
	if own := r.Target.Config.ClientID; own != "" {
		base = own + "-"
	}
	return fmt.Sprint(base, r.token, r.clients.Add(1))
}

func (r *run) logged(conn net.Conn) net.Conn {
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
		_ = log.Finish(ctx, nil) // the report goes the same way, and fails too
	}
}
