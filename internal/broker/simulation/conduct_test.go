package simulation

import (
	"cmp"
	"slices"
	"time"

	"example.com/mq/internal/mqtt/wire"
	"example.com/mq/pkg/embedbroker"
)

// This file holds that the broker refuses, disconnects, slows and blames only whom the rules name.

func (l *ledger) judgeConduct() {
	for _, r := range l.refusals() {
		if r.isCertain && !l.mayRefuse(r) {
			l.fault(r.when.to, r.publisher.id, "%v, sent at %v, is refused for no cause", r.message, r.when.from)
		}
	}
	for _, c := range l.clients {
		for _, conn := range c.connections() {
			if !l.mayEnd(conn) {
				l.fault(conn.open.to, c.id, "it is disconnected with %v for no cause", conn.endCode)
			}
		}
	}
	for _, w := range l.warnings {
		if !l.isTrue(w) {
			l.fault(w.at, w.queue, "the log says without cause: %s", w.text)
		}
	}
	for _, q := range l.queues {
		q.checkBound()
	}
}

// A refusal is an attempt that the broker refused, or may have.
type refusal struct {
	*attempt
	when      period
	isCertain bool
}

func (h *history) refusals() (all []refusal) {
	for _, c := range h.clients {
		for _, conn := range c.connections() {
			all = append(all, conn.refusals()...)
		}
	}
	return all
}

// refusals are in doubt on MQTT 5 if no answer was read, and on MQTT 3 if the close may have been a stalled subscriber's.
func (conn *connection) refusals() (all []refusal) {
	c := conn.client
	for _, a := range conn.attempts {
		switch {
		case a.accepted || a.isRepeat || a.qos == 0 || a.sentAt > conn.open.to:
		case c.version == wire.V5:
			all = append(all, refusal{a, period{a.sentAt, min(a.answeredAt, conn.open.to)}, a.refused})
		case conn.endCode == wire.QuotaExceeded:
			return []refusal{{a, instant(conn.open.to), len(c.subscriptions) == 0}}
		}
	}
	return all
}

func (l *ledger) mayRefuse(r refusal) bool {
	if l.config.WhenFull == embedbroker.DropWhenFull {
		return false
	}
	crowding := l.crowding(r.when)
	var cause situation
	isKept := false
	for _, q := range l.queues {
		if !matches(q.Filter, r.topic) || !slices.ContainsFunc(q.lifetimes, r.when.overlaps) || !q.isGroup() && q.QoS == 0 {
			continue
		}
		isFull := q.mayHaveBeenFull(r.when, nil)
		switch {
		case crowding >= overOneMargin && r.cost() > smallQueue || crowding == overTwoMargins && (isFull || q.isGroup() && q.wasOffline(r.when)):
			cause = cmp.Or(cause, refusedForRoom)
		case !isFull:
			isKept = isKept || q.keeps() && anySurrounds(q.lifetimes, r.when) && crowding < overTwoMargins
		case !q.isGroup():
		case l.wasWarned(lineStalled, q, r.when.to) && slices.ContainsFunc(q.connected, r.when.overlaps) && q.mayHaveStalled(r.when):
			cause = refusedForStalled
		case q.wasOffline(r.when):
			cause = cmp.Or(cause, refusedForOffline)
		}
	}
	if cause == "" || cause == refusedForOffline && isKept && crowding < overOneMargin {
		return false
	}
	l.met[cause]++
	return true
}

func (l *ledger) mayEnd(conn *connection) bool {
	c, at := conn.client, instant(conn.open.to)
	switch conn.endCode {
	case wire.Success:
		return conn.givenUpAt <= conn.open.to || conn.open.to == never
	case wire.ServerShuttingDown:
		return len(l.stopped) > 0
	case wire.SessionTakenOver:
		l.met[takenOver]++
		return conn.givenUpAt <= conn.open.to
	case wire.KeepAliveTimeout:
		l.met[timedOut]++
		return c.wasSilent(at.widened(longestPause + 4*tick)) // its next ping can be a pause and a few turns away
	case wire.QuotaExceeded:
		if c.version != wire.V5 && slices.ContainsFunc(conn.refusals(), l.mayRefuse) {
			l.met[refusedOnMQTT3]++
			return true
		}
		l.met[evicted]++
		q := l.queue(c.id)
		return q != nil && q.QoS > 0 && l.wasWarned(lineStalled, q, at.to) && q.mayHaveBeenFull(at, nil) && q.mayHaveStalled(at)
	}
	return false
}

// queue returns nil if the name has none.
func (l *ledger) queue(name string) *queue {
	at := slices.IndexFunc(l.queues, func(q *queue) bool { return q.name == name })
	if at < 0 {
		return nil
	}
	return l.queues[at]
}

// isTrue reports whether the queue that a warning names can have been as it says.
func (l *ledger) isTrue(w warning) bool {
	q, at := l.queue(w.queue), instant(w.at)
	if q == nil || l.config.WhenFull == embedbroker.DropWhenFull || !q.mayHaveBeenFull(at, nil) {
		return false
	}
	switch {
	case w.text == lineSlows && w.publisher == w.queue:
		l.met[slowedByItself]++
	case w.text == lineStalled && q.isGroup():
		l.met[groupStalled]++
		return q.mayHaveStalled(at)
	case w.text == lineStalled:
		l.met[sessionStalled]++
		return q.mayHaveStalled(at)
	case w.text == lineFarBehind:
		l.met[farBehind]++
		if l.config.WhenFull != embedbroker.WaitWhenFull {
			return false
		}
		if q.mayHaveFallenBehind(at.widened(3 * time.Second)) {
			return true
		}
		l.met[farBehindUnread]++
		return q.mayHaveGoneUnread(w.at)
	}
	return true
}

// mayHaveFallenBehind never holds of subscribers that take all there is in each of their turns.
func (q *queue) mayHaveFallenBehind(p period) bool {
	return q.hadTrouble(p) || slices.ContainsFunc(q.subscribers, func(c *client) bool {
		return c.isSlow() || slices.ContainsFunc(c.paused, p.overlaps)
	})
}

// mayHaveGoneUnread reports whether a subscriber owes acknowledgements that can be stuck behind its own
// publishes. Its queue then waits for the broker, but QoS 0 deliveries to it still may not delay others.
func (q *queue) mayHaveGoneUnread(by moment) bool {
	return q.QoS > 0 && slices.ContainsFunc(q.subscribers, func(c *client) bool {
		return c.load != nil && (slices.Contains(c.load.levels, 0) || q.crowding(instant(by).widened(time.Second)) > hasRoom) &&
			slices.ContainsFunc(q.warnings, func(w warning) bool { return w.publisher == c.id && w.at <= by })
	})
}

// buffered is what a connection can hold of messages that have left their queue, besides large ones.
const buffered = 200<<10 + receiveBuffer

// checkBound holds that slowing works. An acknowledgement is withheld until the queue has room for its
// message, unless the queue stalls or goes offline, or the publisher's connection ends.
func (q *queue) checkBound() {
	if q.config.MaxQueueBytes == 0 && !q.keeps() { // its limit is that for memory, which is out of reach
		return
	}
	if len(q.connected) != 1 || q.connected[0].to != never || slices.ContainsFunc(q.warnings, func(w warning) bool {
		return w.queue == q.name && w.text != lineSlows
	}) {
		return
	}
	waiting := q.mostWaiting(func(d *delivery) moment {
		if d.confirmedAt >= d.attempts[0].connection.open.to {
			return never
		}
		return d.confirmedAt
	})
	connections := 0
	for _, c := range q.subscribers {
		connections += len(c.connections())
	}
	if bound := q.queueLimit() + connections*(buffered+4*q.largestMessage()); waiting > bound {
		q.fault(q.duration, q.name, "%d bytes of confirmed messages waited for it, and its limit with its buffers is %d", waiting, bound)
	}
}

// mostWaiting returns the most bytes of payload that had yet to arrive at any one time. Each copy counts from a given moment.
func (q *queue) mostWaiting(from func(*delivery) moment) (most int) {
	type change struct {
		at    moment
		bytes int
	}
	var changes []change
	for _, d := range q.copies {
		if len(d.receipts) > 0 && from(d) < d.receipts[0].at {
			changes = append(changes, change{from(d), d.size}, change{d.receipts[0].at, -d.size})
		}
	}
	slices.SortFunc(changes, func(x, y change) int { return cmp.Or(cmp.Compare(x.at, y.at), x.bytes-y.bytes) })
	bytes := 0
	for _, c := range changes {
		bytes += c.bytes
		most = max(most, bytes)
	}
	return most
}
