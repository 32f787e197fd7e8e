package routing

import (
	"github.com/gammazero/deque"

	"example.com/mq/internal/broker/backpressure"
	"example.com/mq/internal/broker/budget"
	"example.com/mq/internal/broker/clock"
	"example.com/mq/internal/broker/flight"
	"example.com/mq/internal/broker/journal"
	"example.com/mq/internal/broker/message"
	"example.com/mq/internal/broker/report"
)

// services is what every session and group needs from the rest of the broker. It has no
// way to look up a session or a route: what needs that is the Router's to do.
type services struct {
	budget    *budget.Budget
	clock     *clock.Clock
	timetable *clock.Timetable // for the ends and the wills of sessions
	journal   *journal.Journal
	report    *report.Reporter
	policy    backpressure.Policy

	unacknowledged flight.Tally // the flights of all sessions

	offline   offlineQueues
	disposals deque.Deque[disposal]
	disposed  uint64 // counts those that are finished
	deferred  deferred
	stopping  bool // see [Router.BeginShutdown]
}

// deferred is the work for [Router.RunDeferred].
type deferred struct {
	// evictions are the clients to disconnect. That publishes a will, and so cannot
	// happen while another message is being routed.
	evictions []*Client
	groups    []*Group // those that have messages to hand out
}

// keep makes a delivery last after the lock is given up: in memory, and on disk if it is
// marked for that. Every backlog and flight keeps its deliveries, and then frees them.
func (sv *services) keep(d message.Delivery) message.Delivery {
	d = sv.budget.Charge(d)
	if d.Stored != nil {
		sv.journal.Ref(d)
	}
	return d
}

// free undoes keep.
func (sv *services) free(d message.Delivery) {
	sv.budget.Refund(d)
	if d.Stored != nil {
		sv.journal.Unref(d)
	}
}

// countDiscard counts a kept delivery as dropped, unless the broker is stopping and it is
// safe on disk.
func (sv *services) countDiscard(d message.Delivery, whose report.Subject, reason report.DropReason) {
	if d.Stored == nil || !sv.journal.IsFrozen() {
		sv.report.Drop(whose, reason)
	}
}
