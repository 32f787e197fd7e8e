package why

import (
	"math"
	"sync/atomic"

	"example.com/mq/internal/command/sub"
	"example.com/mq/internal/mqtt/nearmiss"
	"example.com/mq/pkg/client"
	"example.com/mq/pkg/match"
)

// The most near misses that are shown: of one kind for one filter, and in all.
const maxOfAKind, maxShown = 3, 20

// A subject is one of sub's filters, with the evidence about it.
type subject struct {
	filter, branch match.Filter
	finder         *nearmiss.Finder
	granted        bool
	got            arrivals

	seen sightings
	// earlier and gotEarlier are the counts of one beat ago.
	earlier    sightings
	gotEarlier int64
	// missed is how many live messages had the time to come to sub, and did not.
	missed                   int
	toldMissed, toldRetained bool

	inBranch, elsewhere int // messages that neither match nor nearly do
	near, nearUnshown   int
	fixes               map[match.Filter]struct{} // those that were shown
	kinds               map[string]int
}

func newSubject(f match.Filter) *subject {
	return &subject{filter: f, branch: branchOf(f), finder: nearmiss.NewFinder(f), fixes: map[match.Filter]struct{}{}, kinds: map[string]int{}}
}

// arrivals are the matching messages that came to sub.
type arrivals struct {
	all, live, retained atomic.Int64
	// These did not show: because of -R, of -T, or for want of a payload.
	skippedRetained, skippedTopic, empty atomic.Int64
}

func (a *arrivals) add(d *client.Delivery, skipped bool, sub *sub.Options) {
	a.all.Add(1)
	if d.Retain {
		a.retained.Add(1)
	}
	if !d.Retain || sub.Template.RetainAsPublished { // then the flag does not tell
		a.live.Add(1)
	}
	switch {
	case skipped && d.Retain && sub.SkipRetained:
		a.skippedRetained.Add(1)
	case skipped:
		a.skippedTopic.Add(1)
	case len(d.Payload) == 0:
		a.empty.Add(1)
	}
}

// sightings are the matching messages that came to the watcher.
type sightings struct {
	// A broker may send a copy for each watched filter that matches, so each copy
	// counts as its share. That errs towards too few.
	shares                   float64
	liveTopic, retainedTopic string // the first of each
}

func (s sightings) live() int { return int(math.Ceil(s.shares - 1e-6)) }

func (s *sightings) add(d *client.Delivery, copies int) {
	first := &s.retainedTopic
	if !d.Retain {
		first = &s.liveTopic
		s.shares += 1 / float64(max(copies, 1))
	}
	if *first == "" {
		*first = d.Topic
	}
}

// observe weighs one message of the watcher.
func (q *Inquiry) observe(d *client.Delivery) {
	copies := 0
	for _, f := range q.scout.watched {
		if f.Match(d.Topic) {
			copies++
		}
	}
	wanted := len(q.wanted.AppendMatches(nil, d.Topic)) > 0
	for _, s := range q.subjects {
		switch {
		case s.filter.Match(d.Topic):
			s.seen.add(d, copies)
		case !wanted && q.noteNearMiss(s, d):
		case s.branch.Match(d.Topic):
			s.inBranch++
		case !match.Reserved(d.Topic): // the broker's own chatter says nothing of publishers
			s.elsewhere++
		}
	}
}

// noteNearMiss shows a near miss unless one like it was shown, and reports whether d is one.
func (q *Inquiry) noteNearMiss(s *subject, d *client.Delivery) bool {
	miss, near := s.finder.Find(d.Topic)
	if !near {
		return false
	}
	s.near++
	if _, shown := s.fixes[miss.Fix]; shown {
		return true
	}
	kind := listOf(miss.Causes)
	if s.kinds[kind] == maxOfAKind || q.shown == maxShown {
		s.nearUnshown++
		return true
	}
	s.fixes[miss.Fix] = struct{}{}
	s.kinds[kind]++
	q.shown++
	q.reportNearMiss(s, d, miss)
	return true
}

// compare runs at each beat. A message is missed only if sub has since spent a whole
// beat waiting for one, so that a slow output or a backlog does not pass for a loss.
func (q *Inquiry) compare() {
	waiting := q.sub.Buffered() == 0 && !q.stopped.Load()
	for _, s := range q.subjects {
		waiting = waiting && s.got.all.Load() == s.gotEarlier
	}
	for _, s := range q.subjects {
		if waiting && s.granted {
			if s.missed = s.earlier.live() - int(s.got.live.Load()); s.missed > 0 && !s.toldMissed {
				s.toldMissed = true
				q.reportMissed(s)
			}
			if s.earlier.retainedTopic != "" {
				q.reportRetained(s, true)
			}
		}
		s.earlier, s.gotEarlier = s.seen, s.got.all.Load()
	}
}
