package groups

import (
	"math"
	"time"

	"example.com/mq/internal/connect/adminapi"
)

const (
	// Rates are over the short window, or the long one for a group with few messages.
	shortWindow, longWindow = 10 * time.Second, time.Minute
	fewMessages             = 40 // in all of the time that is kept
	// keptTime is more than the long window, so that a busy group that stops does not
	// count as slow until its last messages have left that window too.
	keptTime   = 2 * longWindow
	keptPoints = 60 // at least, for the widest sparkline
)

// A point is a group's figures in one sample.
type point struct {
	time                time.Time
	backlog             int
	received, completed uint64
	redelivered         uint64
}

// A history is what has been seen of one group since it, or the broker, last began.
type history struct {
	points  []point // the oldest first
	members map[string]deliveries
}

// deliveries are a member's: all of them, and a count in which each fades with time.
type deliveries struct {
	total  uint64
	recent float64
}

// extended returns the history with one more sample. h may be the zero value.
func (h history) extended(now time.Time, g adminapi.Group) history {
	p := point{now, g.Backlog, g.Received, g.Completed, g.Redelivered}
	if len(h.points) > 0 && p.restartedSince(h.last()) {
		h = history{}
	}
	h.points = append(h.points, p)
	for len(h.points) > keptPoints && now.Sub(h.points[0].time) > keptTime {
		h.points = h.points[1:]
	}
	h.members = h.nextDeliveries(g.Members)
	return h
}

func (p point) restartedSince(before point) bool {
	return p.received < before.received || p.completed < before.completed || p.redelivered < before.redelivered
}

func (h history) last() point { return h.points[len(h.points)-1] }

func (h history) nextDeliveries(members []adminapi.Member) map[string]deliveries {
	next := make(map[string]deliveries, len(members))
	if len(h.points) == 1 {
		for _, m := range members {
			next[m.ID] = deliveries{total: m.Delivered}
		}
		return next
	}
	step := h.last().time.Sub(h.points[len(h.points)-2].time)
	fade := math.Exp(-3 * step.Seconds() / h.window().Seconds())
	for _, m := range members {
		before := h.members[m.ID]
		if m.Delivered < before.total { // It has left and joined again.
			before.total = 0
		}
		next[m.ID] = deliveries{m.Delivered, before.recent*fade + float64(m.Delivered-before.total)}
	}
	return next
}

func (h history) window() time.Duration {
	first, last := h.pointBefore(keptTime), h.last()
	if max(last.received-first.received, last.completed-first.completed) < fewMessages {
		return longWindow
	}
	return shortWindow
}

// pointBefore returns the oldest point within some time of the last, or else the one before the last.
func (h history) pointBefore(d time.Duration) point {
	i := max(len(h.points)-2, 0)
	for i > 0 && h.last().time.Sub(h.points[i-1].time) <= d {
		i--
	}
	return h.points[i]
}

// A trend is the way that a backlog is going.
type trend string

const (
	steady    trend = "steady"
	growing   trend = "growing"
	shrinking trend = "shrinking"
)

// A flow is what has happened to a group lately.
type flow struct {
	in, out float64 // messages a second
	trend   trend
}

// flow reports false until there are two samples.
func (h history) flow() (flow, bool) {
	if len(h.points) < 2 {
		return flow{}, false
	}
	first, last := h.pointBefore(h.window()), h.last()
	seconds := last.time.Sub(first.time).Seconds()
	received := last.received - first.received
	f := flow{in: float64(received) / seconds, out: float64(last.completed-first.completed) / seconds, trend: steady}
	// The backlog of a busy group that keeps up still differs a little between any two moments.
	noise := int(received / 50)
	change := last.backlog - first.backlog
	if change > noise {
		f.trend = growing
	} else if change < -noise {
		f.trend = shrinking
	}
	return f, true
}

// backlogs returns the last n, the oldest first.
func (h history) backlogs(n int) (values []float64) {
	for _, p := range h.points[max(0, len(h.points)-n):] {
		values = append(values, float64(p.backlog))
	}
	return values
}
