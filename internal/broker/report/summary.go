package report

import (
	"log/slog"
	"time"

	"example.com/mq/internal/broker/clock"
)

// A summary sums up drops and refused publishes, so that a flood of them costs one line
// a second. The first one after a quiet second is logged at once.
type summary struct {
	events  map[event]tally
	leftOut int          // warnings past the quota
	timer   *clock.Timer // nil after a quiet second
	closed  bool
}

// An event is what one line of the summary counts.
type event struct {
	subject      Subject
	text, reason string
}

type tally struct {
	count  int
	detail string // of the latest one
}

func (r *Reporter) summarize(e event, count int, detail string) {
	if !r.Logs(slog.LevelWarn) {
		return
	}
	s := &r.summary
	if s.events == nil {
		s.events = map[event]tally{}
	}
	s.events[e] = tally{s.events[e].count + count, detail}
	if s.timer == nil {
		r.logSummaryEachSecond()
	}
}

func (r *Reporter) leaveOutWarning() {
	s := &r.summary
	s.leftOut++
	if s.timer == nil && !s.closed {
		s.timer = r.clock.After(time.Second, r.logSummaryEachSecond)
	}
}

// logSummaryEachSecond goes on until a second has nothing to report.
func (r *Reporter) logSummaryEachSecond() {
	s := &r.summary
	s.timer = nil
	if len(s.events)+s.leftOut > 0 {
		s.timer = r.clock.After(time.Second, r.logSummaryEachSecond)
		r.logSummary()
	}
}

func (r *Reporter) logSummary() {
	s := &r.summary
	for e, t := range s.events {
		args := []any{e.subject.key(), e.subject.name, "reason", e.reason, "count", t.count}
		if t.detail != "" {
			args = append(args, "detail", t.detail)
		}
		r.Log(slog.LevelWarn, e.text, args...)
	}
	if s.leftOut > 0 {
		r.addLine(slog.LevelWarn, "left out warnings; the counters have them all", "count", s.leftOut)
	}
	s.events, s.leftOut = nil, 0
}

// Close logs the last summary, and stops its timer.
func (r *Reporter) Close() {
	r.summary.closed = true
	r.logSummary()
	r.summary.timer.Stop()
}
