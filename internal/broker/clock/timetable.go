package clock

import (
	"container/heap"
	"slices"
	"time"
)

// These bound the events that a Timetable runs under one hold of the lock.
const (
	maxEventsAtOnce = 256
	maxEventTime    = 500 * time.Microsecond
)

// A Timetable runs functions under the lock, as [Clock.After] does, but with one timer for all.
// It is for what may fall due in great numbers at once. Timers would then have a goroutine
// each, and every client would wait for the lock behind all of those.
type Timetable struct {
	clock  *Clock
	events eventHeap
	timer  *Timer        // nil while there is no event
	wakeAt time.Duration // when timer fires, which is no later than the first event
}

// An Event is a function that waits in a [Timetable].
type Event struct {
	table *Timetable
	due   time.Duration
	run   func()
	index int // in the heap; negative once it has run or been stopped
}

// NewTimetable returns one that has no events.
func (c *Clock) NewTimetable() *Timetable { return &Timetable{clock: c} }

// After runs f once, after a delay.
func (t *Timetable) After(delay time.Duration, f func()) *Event {
	e := &Event{table: t, due: t.clock.Now() + delay, run: f}
	heap.Push(&t.events, e)
	t.setTimer()
	return e
}

// Stop needs the lock. It does nothing to a nil Event.
func (e *Event) Stop() {
	if e != nil && e.index >= 0 {
		heap.Remove(&e.table.events, e.index)
		e.table.setTimer()
	}
}

func (t *Timetable) setTimer() {
	switch {
	case len(t.events) == 0:
		t.timer.Stop()
		t.timer = nil
	case t.timer == nil || t.events[0].due < t.wakeAt:
		t.timer.Stop()
		t.wakeAt = t.events[0].due
		t.timer = t.clock.After(t.wakeAt-t.clock.Now(), t.runDue)
	}
}

func (t *Timetable) runDue() {
	for range maxEventsAtOnce {
		if len(t.events) == 0 || t.events[0].due > t.clock.Now() || t.clock.SinceTick() > maxEventTime {
			break
		}
		heap.Pop(&t.events).(*Event).run()
	}
	t.timer.Stop()
	t.timer = nil
	t.setTimer()
}

// eventHeap implements [heap.Interface], with the earliest event on top.
type eventHeap []*Event

func (h eventHeap) Len() int           { return len(h) }
func (h eventHeap) Less(i, j int) bool { return h[i].due < h[j].due }

func (h eventHeap) Swap(i, j int) {
	h[i], h[j] = h[j], h[i]
	h[i].index, h[j].index = i, j
}

func (h *eventHeap) Push(x any) {
	e := x.(*Event)
	e.index = len(*h)
	*h = append(*h, e)
}

func (h *eventHeap) Pop() any {
	last := len(*h) - 1
	e := (*h)[last]
	*h = slices.Delete(*h, last, last+1)
	e.index = -1
	return e
}
