package flight

import (
	"cmp"
	"slices"
	"time"
)

// A Tally counts the flights of many sessions by when they were sent, so that the age of
// the oldest is known without a search. The zero Tally is empty.
type Tally struct {
	// cohorts are in order of time. The last is never empty. Others that are stay until
	// they are the greater part, so that removing one does not move the rest each time.
	cohorts []cohort
	oldest  int // the index of the first that is not empty
	empty   int // how many are
	count   int
}

// A cohort counts the flights that were sent in one tick.
type cohort struct {
	sent  Tick
	count uint32
}

// Len returns the number of flights.
func (t *Tally) Len() int { return t.count }

// OldestAge returns how long ago the oldest flight was sent, or zero if there is none.
func (t *Tally) OldestAge(now time.Duration) time.Duration {
	if t.count == 0 {
		return 0
	}
	return t.cohorts[t.oldest].sent.Age(now)
}

// Add counts a flight, which must not have been sent before any that is counted.
func (t *Tally) Add(sent Tick) {
	t.count++
	if last := len(t.cohorts) - 1; last >= 0 && t.cohorts[last].sent == sent {
		t.cohorts[last].count++
		return
	}
	t.cohorts = append(t.cohorts, cohort{sent, 1})
}

// Remove undoes one Add.
func (t *Tally) Remove(sent Tick) {
	t.count--
	c := &t.cohorts[len(t.cohorts)-1]
	if c.sent != sent {
		c = t.find(sent)
	}
	c.count--
	if c.count == 0 {
		t.onEmptied()
	}
}

func (t *Tally) find(sent Tick) *cohort {
	rest := t.cohorts[t.oldest:]
	if rest[0].sent == sent { // most clients acknowledge in order
		return &rest[0]
	}
	at, _ := slices.BinarySearchFunc(rest, sent, func(c cohort, sent Tick) int { return cmp.Compare(c.sent, sent) })
	return &rest[at]
}

// onEmptied is called when a cohort has lost its last flight.
func (t *Tally) onEmptied() {
	if t.count == 0 {
		t.cohorts, t.oldest, t.empty = t.cohorts[:0], 0, 0
		return
	}
	t.empty++
	for t.cohorts[len(t.cohorts)-1].count == 0 {
		t.cohorts = t.cohorts[:len(t.cohorts)-1]
		t.empty--
	}
	for t.cohorts[t.oldest].count == 0 {
		t.oldest++
	}
	if 2*t.empty > len(t.cohorts) {
		t.cohorts = slices.DeleteFunc(t.cohorts, func(c cohort) bool { return c.count == 0 })
		t.oldest, t.empty = 0, 0
	}
}
