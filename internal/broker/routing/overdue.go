package routing

import (
	"log/slog"
	"reflect"
	"time"

	"example.com/mq/internal/broker/flight"
)

// This file warns of connected clients that leave messages unacknowledged. Nothing is timed for
// each flight or session: the sessions are searched only while the oldest flight of all is overdue.

const (
	overdueAfter = 30 * time.Second
	// overdueWarningInterval is the least time between two warnings about one session.
	overdueWarningInterval = 10 * time.Minute
	overdueSearchInterval  = 5 * time.Second

	// A search gives up the lock for overdueSearchPause after each overdueSearchStep
	// of work, which is counted in the sessions and slots for flights that it has read.
	overdueSearchStep  = 500
	overdueSearchPause = time.Millisecond
)

// overdueHistory is what decides whether a session seems stuck, and may be warned of.
type overdueHistory struct {
	connected  flight.Tick
	answered   flight.Tick // when it last acknowledged anything
	passedOver flight.Tick // when a group last began to wait for it to have room
	warned     flight.Tick // zero for never
}

// lastSign returns when the client last showed that it is not stuck.
func (h overdueHistory) lastSign() flight.Tick { return max(h.connected, h.answered) }

// watchFlights times the next search, if there is a flight. When the last flight ends, the timer
// is left to lapse: stopping it would make a client that takes one message at a time pay for
// a new timer with each.
func (r *Router) watchFlights() {
	if r.overdueTimer == nil && r.unacknowledged.Len() > 0 {
		untilOverdue := overdueAfter - r.unacknowledged.OldestAge(r.clock.Now())
		r.overdueTimer = r.clock.After(max(untilOverdue, overdueSearchInterval), r.startOverdueSearch)
	}
}

func (r *Router) startOverdueSearch() {
	r.overdueTimer = nil
	if r.unacknowledged.OldestAge(r.clock.Now()) >= overdueAfter && r.report.Logs(slog.LevelWarn) {
		// Unlike iter.Pull, this iterator needs no goroutine that Shutdown would have to end.
		r.searchForOverdue(reflect.ValueOf(r.sessions.byID).MapRange())
	}
}

// searchForOverdue does one step, and times the next. Sessions may come and go between two.
// The last step leaves no timer, so that watchFlights sets the one for the next search.
func (r *Router) searchForOverdue(sessions *reflect.MapIter) {
	r.overdueTimer = nil
	for work := 0; work < overdueSearchStep; work++ {
		hasNext := sessions.Next()
		if !hasNext {
			return
		}
		s, _ := reflect.TypeAssert[*Session](sessions.Value())
		if s.flights.Len() > 0 && s.mayWarnOfOverdue() {
			work += s.flights.Slots()
			s.warnIfOverdue()
		}
	}
	r.overdueTimer = r.clock.After(overdueSearchPause, func() { r.searchForOverdue(sessions) })
}

// mayWarnOfOverdue gives a client that has resumed its session the whole time to answer for old flights.
func (s *Session) mayWarnOfOverdue() bool {
	now, h := s.clock.Now(), s.overdue
	warnedLately := h.warned != 0 && h.warned.Age(now) < overdueWarningInterval
	return s.client != nil && h.connected.Age(now) >= overdueAfter && !warnedLately
}

// warnIfOverdue is silent for as long as the client holds a message that it held at the last warning.
func (s *Session) warnIfOverdue() {
	now, oldest := s.clock.Now(), s.flights.Oldest()
	age := oldest.Sent.Age(now)
	wasReported := s.overdue.warned != 0 && oldest.Sent <= s.overdue.warned
	if age < overdueAfter || wasReported {
		return
	}
	s.overdue.warned = flight.TickAt(now)
	args := []any{"client", s.id}
	if g := oldest.Group; g != nil {
		args = append(args, "group", g.filter.String())
	}
	args = append(args, "count", s.flights.Len(), "oldest", age.Truncate(time.Second).String())
	s.report.Log(slog.LevelWarn, "holds unacknowledged messages", args...)
}
