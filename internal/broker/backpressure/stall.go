package backpressure

import (
	"log/slog"
	"time"

	"example.com/mq/internal/broker/clock"
	"example.com/mq/internal/broker/journal"
)

const (
	// stallPeriod is how long a session's full queue may make no progress.
	stallPeriod = time.Second
	// groupStallPeriods is that for a group, whose members may take seconds over one job.
	groupStallPeriods = 5
)

// A stallWatch looks at a full queue once in each stallPeriod.
type stallWatch struct {
	timer       *clock.Timer
	stalled     bool
	idlePeriods int // in a row

	// These are of the present period.
	acknowledged                 bool
	drainedBefore, writtenBefore int64
	commitAtStart                journal.Commit
}

// Acknowledged is told of each answer to a delivery. That is progress even while nothing
// leaves the backlog, which TCP lets happen only in large steps.
func (q *Queue) Acknowledged() {
	if q.episode != nil {
		q.episode.acknowledged = true
		q.endStall()
	}
}

func (q *Queue) startPeriod() {
	e := q.episode
	e.acknowledged = false
	e.drainedBefore, e.writtenBefore = max(e.drained, e.drainedBefore), q.written.Load()
	e.commitAtStart = q.policy.Journal.Running()
	e.timer = q.policy.Clock.After(stallPeriod, q.endPeriod)
}

func (q *Queue) endPeriod() {
	if q.hasRecovered() { // the limit may have risen
		q.endEpisode()
		return
	}
	e := q.episode
	switch {
	case e.acknowledged || e.drained > e.drainedBefore || q.written.Load() > e.writtenBefore:
		e.idlePeriods = 0
		q.endStall()
	case e.stalled || q.waitsForBroker():
	default:
		e.idlePeriods++
		if e.idlePeriods >= groupStallPeriods || !q.owner.Subject().IsGroup() {
			q.stall()
		}
	}
	q.startPeriod()
}

func (q *Queue) waitsForBroker() bool {
	commit := q.episode.commitAtStart
	return commit != 0 && commit == q.policy.Journal.Running() || q.owner.WaitsForBroker()
}

func (q *Queue) stall() {
	q.episode.stalled = true
	q.episode.releaseAll()
	q.policy.Report.LogAbout(slog.LevelWarn, "a full queue has stopped draining", q.owner.Subject())
}

// endStall follows any progress. Each stall lets the publishers go, with all that they had under
// way, so a queue that stalls again and again must not be let grow again and again.
func (q *Queue) endStall() {
	e := q.episode
	if !e.stalled {
		return
	}
	bytes, limit, _ := q.fill()
	e.stalled = bytes-limit >= max(limit, maxHeldBytes)
	e.idlePeriods = 0
}
