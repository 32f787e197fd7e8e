package why

import (
	"math"
	"sync/atomic"

	"example.com/mq/internal/consume"
	"example.com/mq/internal/mqtt/nearmiss"
	"example.com/mq/pkg/client"
	"example.com/mq/pkg/match"
)

// The most near misses that are shown: of one kind for one filter, and in all.
const maxOfAKind, maxShown = 3, 20

// evidence is what is known about one of sub's filters.
type evidence struct {
	filter  match.Filter
	branch  match.Filter // where the filter's neighbours are
	finder  *nearmiss.Finder
	granted bool

	bySub     subCounts
	byWatcher watcherCounts
	// byWatcherEarlier and bySubEarlier are the counts at the last comparison.
	byWatcherEarlier watcherCounts
	bySubEarlier     int64
	// missed is how many live messages had the time to come to sub, and did not.
	missed                   int
	toldMissed, toldRetained bool

	inBranch, elsewhere int // messages that neither match nor nearly do
	near, nearUnshown   int
	fixes               map[match.Filter]struct{} // those that were shown
	kinds               map[string]int            // how many were shown for each list of causes
}

func newEvidence(f match.Filter) *evidence {
	return &evidence{
		filter: f, branch: branchOf(f), finder: nearmiss.NewFinder(f),
		fixes: map[match.Filter]struct{}{}, kinds: map[string]int{},
	}
}

// subCounts are the matching messages that came to sub.
type subCounts struct {
	all, live, retained atomic.Int64
	// The user may not have seen these, because of -R, of -T, of their content, or of an empty payload.
	skippedRetained, skippedTopic, rejected, empty atomic.Int64
}

func (a *subCounts) add(d *client.Delivery, decision consume.Decision, run *Run) {
	a.all.Add(1)
	if d.Retain {
		a.retained.Add(1)
	}
	if !d.Retain || run.Template.RetainAsPublished { // with that option, a live message may have the flag
		a.live.Add(1)
	}
	switch {
	case decision == consume.Reject:
		a.rejected.Add(1)
	case decision == consume.Skip && d.Retain && run.SkipRetained:
		a.skippedRetained.Add(1)
	case decision == consume.Skip:
		a.skippedTopic.Add(1)
	case len(d.Payload) == 0:
		a.empty.Add(1)
	}
}

// watcherCounts are the matching messages that came to the watcher.
type watcherCounts struct {
	// weight counts the live messages. A broker may send a copy for each of the n watched
	// filters that match, so each copy counts as 1/n. That errs towards too few.
	weight                   float64
	liveTopic, retainedTopic string // the first of each
}

func (w watcherCounts) live() int { return int(math.Ceil(w.weight - 1e-6)) }

func (w *watcherCounts) add(d *client.Delivery, copies int) {
	first := &w.retainedTopic
	if !d.Retain {
		first = &w.liveTopic
		w.weight += 1 / float64(max(copies, 1))
	}
	if *first == "" {
		*first = d.Topic
	}
}

// observe adds one message of the watcher to the evidence for each filter.
func (e *Explainer) observe(d *client.Delivery) {
	copies := 0
	for _, f := range e.search.watched {
		if f.Match(d.Topic) {
			copies++
		}
	}
	wanted := len(e.wanted.AppendMatches(nil, d.Topic)) > 0
	for _, ev := range e.evidence {
		if ev.filter.Match(d.Topic) {
			ev.byWatcher.add(d, copies)
			continue
		}
		if !wanted {
			if miss, near := ev.finder.Find(d.Topic); near {
				e.noteNearMiss(ev, d, miss)
				continue
			}
		}
		switch {
		case ev.branch.Match(d.Topic):
			ev.inBranch++
		case !match.Reserved(d.Topic): // the broker's own topics say nothing of publishers
			ev.elsewhere++
		}
	}
}

// noteNearMiss counts a near miss, and shows it unless enough like it were shown.
func (e *Explainer) noteNearMiss(ev *evidence, d *client.Delivery, miss nearmiss.Miss) {
	ev.near++
	if _, shown := ev.fixes[miss.Fix]; shown {
		return
	}
	kind := listOf(miss.Causes)
	if ev.kinds[kind] == maxOfAKind || e.shown == maxShown {
		ev.nearUnshown++
		return
	}
	ev.fixes[miss.Fix] = struct{}{}
	ev.kinds[kind]++
	e.shown++
	e.reportNearMiss(ev, d, miss)
}

// compare runs once in each compareInterval. A message is missed only if sub has since spent
// a whole interval waiting for one, so that a slow output or a backlog does not pass for a loss.
func (e *Explainer) compare() {
	waiting := e.client.Buffered() == 0 && !e.stopped.Load()
	for _, ev := range e.evidence {
		waiting = waiting && ev.bySub.all.Load() == ev.bySubEarlier
	}
	for _, ev := range e.evidence {
		if waiting && ev.granted {
			e.noteMissed(ev)
		}
		ev.byWatcherEarlier = ev.byWatcher
		ev.bySubEarlier = ev.bySub.all.Load()
	}
}

// noteMissed tells once of messages that the watcher saw an interval ago, and that sub has not got.
func (e *Explainer) noteMissed(ev *evidence) {
	ev.missed = ev.byWatcherEarlier.live() - int(ev.bySub.live.Load())
	if ev.missed > 0 && !ev.toldMissed {
		ev.toldMissed = true
		e.reportMissed(ev)
	}
	if ev.byWatcherEarlier.retainedTopic != "" {
		e.reportRetained(ev, true)
	}
}
