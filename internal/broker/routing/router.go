// Package routing is the broker without its network: it decides who gets each message,
// and keeps what they have yet to get. The broker's lock guards all of it.
//
// A [Session] is what the broker holds for one client id, connected or not. While it is
// connected it has a [Client], which routing writes packets to. A [Subscription] ties a
// session to a route, which is one filter in the index. The route of a shared filter has a
// [Group], and its subscriptions are the group's members. Each session and each group has
// a queue, which joins a backlog to its back-pressure.
//
// To follow a message, read [Router.Publish] in publish.go, and then Session.deliver in
// deliver.go or Group.deliver in group.go.
package routing

import (
	"log/slog"

	"example.com/mq/internal/broker/backpressure"
	"example.com/mq/internal/broker/budget"
	"example.com/mq/internal/broker/clock"
	"example.com/mq/internal/broker/journal"
	"example.com/mq/internal/broker/report"
	"example.com/mq/internal/broker/retained"
	"example.com/mq/internal/mqtt/dialect"
	"example.com/mq/internal/mqtt/wire"
)

// Config is what a [Router] works with.
type Config struct {
	Strategy         Strategy
	WhenFull         backpressure.Mode
	Like             *dialect.Dialect
	NoSys            bool // $SYS is an ordinary branch
	MaxSubscriptions int  // of one session

	Budget   *budget.Budget
	Clock    *clock.Clock
	Journal  *journal.Journal // nil without storage
	Reporter *report.Reporter
}

// A Router does what involves more than one of the sessions, the routes and the retained
// messages. None of those refers back to it.
type Router struct {
	*services
	like             *dialect.Dialect
	noSys            bool
	maxSubscriptions int
	logsPublishes    bool // asked once, to keep the logger off the hot path

	sessions sessionTable
	routes   routeTable
	retained *retained.Store
	sys      sysState

	overdueTimer *clock.Timer // see [Router.watchFlights]
}

// New returns a router that holds nothing.
func New(c Config) *Router {
	sv := &services{
		budget:    c.Budget,
		clock:     c.Clock,
		timetable: c.Clock.NewTimetable(),
		journal:   c.Journal,
		report:    c.Reporter,
		policy:    backpressure.Policy{Mode: c.WhenFull, Clock: c.Clock, Journal: c.Journal, Report: c.Reporter, MaxSelfHeld: c.Budget.Limits().AllQueues},
		offline:   offlineQueues{pool: &c.Budget.Memory},
	}
	if c.Journal != nil {
		sv.offline.pool = &c.Budget.Disk
	}
	return &Router{
		services:         sv,
		like:             c.Like,
		noSys:            c.NoSys,
		maxSubscriptions: c.MaxSubscriptions,
		logsPublishes:    c.Reporter.Logs(slog.LevelDebug),
		sessions:         sessionTable{byID: map[string]*Session{}},
		routes:           routeTable{services: sv, strategy: c.Strategy, groups: map[*Group]struct{}{}},
		retained:         retained.New(c.Budget, c.Clock, c.Journal),
	}
}

var errMissedMessages = &wire.Error{Code: wire.QuotaExceeded, Detail: "the client fell too far behind, and messages to it were dropped"}

// RunDeferred does the work that could not be done in the middle of routing a message.
// It must be called before the lock is given up.
func (r *Router) RunDeferred() {
	for len(r.deferred.evictions)+len(r.deferred.groups) > 0 {
		work := r.deferred
		r.deferred = deferred{}
		for _, g := range work.groups {
			g.Dispatch()
		}
		for _, c := range work.evictions {
			c.Conn.End(errMissedMessages)
		}
	}
	r.watchFlights()
	r.reclaim()
}

// ResumeAfterDisk lets the publishers go on that were paused while the journal was behind.
func (r *Router) ResumeAfterDisk() { r.policy.ResumeAfterDisk() }

// BeginShutdown cancels every will, and stops groups from handing out more, so that the
// connections can be ended one by one without causing new deliveries.
func (r *Router) BeginShutdown() {
	r.stopping = true
	for s := range r.Sessions() {
		s.CancelWill()
	}
}

// Close ends every session, once all are offline, and stops the timers.
func (r *Router) Close() {
	for s := range r.Sessions() {
		r.EndSession(s)
	}
	r.overdueTimer.Stop()
	r.finishUnsubscribing()
	r.finishDisposals()
	r.retained.Close()
}
