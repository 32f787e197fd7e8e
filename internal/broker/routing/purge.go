package routing

import (
	"github.com/gammazero/deque"

	"example.com/mq/internal/broker/backlog"
	"example.com/mq/internal/broker/journal"
	"example.com/mq/internal/broker/message"
	"example.com/mq/internal/broker/report"
)

// This file empties a queue that goes on being used. The queue is empty at once, however long it
// was. What was in memory is freed in steps; see [Router.UntilDisposed].

// Purge drops what waits for the session's plain subscriptions.
func (s *Session) Purge() {
	s.queue.countPurge(s.Waiting())
	s.queue.purge(s.backlog.Take())
	s.offline.update(s)
}

// Purge drops what waits for a member.
func (g *Group) Purge() {
	g.queue.countPurge(g.Waiting())
	g.asideTimer.Stop()
	g.asideTimer = nil
	old, empty := g.dispatcher.replaceBacklog()
	g.queue.backlog = empty
	g.queue.purge(old)
	g.disposeOf(g.undeliverable.Take(), g.free)
	g.disposeOf(g.returning.Take(), func(d message.Delivery) {
		g.dispatcher.onComplete(d.Message)
		g.free(d)
	})
}

func (q *queue) countPurge(count int) {
	if count > 0 {
		q.report.DropMany(q.owner, report.Purged, count)
	}
}

// purge is given what the owner has taken out of the queue's backlog.
func (q *queue) purge(head backlog.Backlog) {
	if q.tail != nil {
		q.purgeTail()
	}
	q.disposeOf(head, q.free)
	q.endExemption()
	q.pressure.Emptied()
}

func (q *queue) purgeTail() {
	t := q.tail
	q.journal.DropQueue(t.id, t.bytes)
	q.growTail(-t.length, -t.bytes)
	t.headLength, t.headBytes, t.mayExpire = 0, 0, false
	t.after = q.journal.LastPosition()
	if t.skips != nil {
		t.skips = newSkips(t.skips.keyed)
	}
	q.disposeOf(t.unstored.Take(), q.free)
	t.unstoredPositions = deque.Deque[journal.Position]{}
}
