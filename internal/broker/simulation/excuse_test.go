package simulation

import (
	"slices"
	"time"

	"example.com/mq/pkg/embedbroker"
)

// This file is the rules of docs/broker.md, read as the only ways in which a copy may go missing.
// Where the history leaves a fact open, it decides for the broker.

// An excuse is a rule that allows a copy to be dropped.
type excuse struct {
	reason embedbroker.DropReason
	shows  situation // if it is a missing copy's only excuse; may be empty
	// onArrival says that the copy was never queued.
	onArrival bool
}

func (l *ledger) excusesFor(d *delivery) []excuse {
	all := l.excusesOnceQueued(d)
	if len(d.receipts) > 0 && d.most == 1 {
		return all
	}
	if shows, allowed := l.mayMeetFullQueue(d); allowed {
		all = append(all, excuse{embedbroker.DropQueueFull, shows, true})
	}
	return all
}

func (l *ledger) excusesOnceQueued(d *delivery) (all []excuse) {
	q := d.queue
	allow := func(allowed bool, reason embedbroker.DropReason, shows situation) {
		if allowed {
			all = append(all, excuse{reason: reason, shows: shows})
		}
	}
	allow(d.expiry > 0 && d.made.from+d.expiry <= d.goneBy, embedbroker.DropExpired, messageExpired)
	allow(slices.ContainsFunc(d.receipts, func(r *receipt) bool { return r.rejected }), embedbroker.DropRejected, messageRejected)
	allow(d.qos == 0 && !q.isGroup() && q.wasOffline(period{d.made.from, min(d.goneBy, never-1)}), embedbroker.DropOffline, "")
	allow(d.mayEndWithQueue() || d.mayEndWithMember() || !d.isStored() && d.met(stop.isOrderly), embedbroker.DropSessionEnded, endedWithBacklog)
	isReclaimed := l.mayBeReclaimed(d)
	allow(isReclaimed && !d.isStored(), embedbroker.DropQueueFull, reclaimed)
	allow(isReclaimed && d.isStored(), embedbroker.DropQueueFull, reclaimedOnDisk)
	return all
}

func (s stop) isOrderly() bool { return !s.isCrash }

// met reports whether the broker stopped in some way while it may have had the copy.
func (d *delivery) met(way func(stop) bool) bool {
	return slices.ContainsFunc(d.queue.stopped, func(s stop) bool { return way(s) && d.stay().overlaps(instant(s.at)) })
}

func (d *delivery) mayEndWithQueue() bool {
	return slices.ContainsFunc(d.queue.lifetimes, func(p period) bool { return p.to != never && d.stay().overlaps(instant(p.to)) })
}

// mayEndWithMember is for a group's QoS 2 message, which stays with the session that it was sent to.
func (d *delivery) mayEndWithMember() bool {
	if !d.queue.isGroup() || d.qos < 2 {
		return false
	}
	if len(d.receipts) > 0 {
		return d.receipts[0].connection.session.endedAt != never
	}
	return d.mayBeUnread(func(conn *connection) bool { return conn.session.endedAt != never })
}

// mayBeUnread reports whether the copy can have been written to one of some connections, and never read.
func (d *delivery) mayBeUnread(among func(*connection) bool) bool {
	return slices.ContainsFunc(d.queue.subscribers, func(c *client) bool {
		return slices.ContainsFunc(c.connections(), func(conn *connection) bool {
			return conn.lostOutput && conn.open.overlaps(d.stay()) && among(conn)
		})
	})
}

// mayBeLostUncounted names the two losses that the broker cannot know of: at QoS 0 in a socket that
// closes, and what was only in memory in a crash.
func (d *delivery) mayBeLostUncounted() bool {
	return d.qos == 0 && d.mayBeUnread(func(*connection) bool { return true }) ||
		!d.isStored() && d.met(func(s stop) bool { return s.isCrash })
}

// mayBeReclaimed requires an offline session, while all queues are full. The oldest copy goes
// first, so this one and those after it must have made more than a small queue.
func (l *ledger) mayBeReclaimed(d *delivery) bool {
	q := d.queue
	if q.isGroup() || d.isStored() && len(d.receipts) >= d.most { // in memory, one that was sent can go too
		return false
	}
	latest, found := q.lastOfflineAndFull(d.stay())
	if !found {
		return false
	}
	bytes := 0
	for _, later := range q.copies[q.firstAfter(d.made.from-1):q.firstAfter(latest)] {
		bytes += later.most * later.cost()
	}
	return bytes > l.smallQueue(period{d.made.from, latest})
}

// lastOfflineAndFull returns the last moment of a period at which the queue may have been offline while all queues were full.
func (q *queue) lastOfflineAndFull(p period) (at moment, found bool) {
	room, _ := q.offlineRoom()
	for i := len(q.connected) - 1; i >= 0; i-- {
		away := period{max(p.from, q.connected[i].to), p.to}
		if i+1 < len(q.connected) {
			away.to = min(p.to, q.connected[i+1].from)
		}
		if away.from <= away.to && room.during(away) > 0 {
			return away.to, true
		}
	}
	return 0, false
}

// smallQueue is less than usual where the sessions that are offline in a period would take over half of the room.
func (l *ledger) smallQueue(p period) int {
	offline := 0
	for _, q := range l.queues {
		if !q.isGroup() && q.subscribers[0].sessionExpiry > 0 && q.wasOffline(p) {
			offline++
		}
	}
	_, limit := l.offlineRoom()
	return min(smallQueue, limit/(2*max(offline, 1)))
}

// mayMeetFullQueue is the table in "When a queue is full", and the last resorts.
func (l *ledger) mayMeetFullQueue(d *delivery) (shows situation, allowed bool) {
	q, mode := d.queue, l.config.WhenFull
	isPromised := d.qos > 0 || q.isGroup() && d.message.qos > 0
	mayDrop := !isPromised || mode == embedbroker.DropWhenFull
	crowding := l.crowding(d.made)
	switch {
	case mayDrop && crowding >= overOneMargin && d.cost() > smallQueue:
		return "", true
	case mayDrop && crowding == overTwoMargins && q.isGroup() && q.wasOffline(d.made):
		return "", true
	case !isPromised && mode == embedbroker.WaitWhenFull && l.wasWarned(lineFarBehind, q, d.made.to):
		return "", q.mayHaveHeld(l.limitDuring(d.made)/2, d.made, d)
	case !q.mayHaveBeenFull(d.made, d):
		return "", false
	case mode == embedbroker.DropWhenFull:
		return droppedByChoice, true
	case q.wasOffline(d.made): // which includes a stalled subscriber that is disconnected over this very copy
		if isPromised && q.isGroup() {
			return keptByAnother, l.isKeptByAnother(d)
		}
		return "", true
	}
	return "", mayDrop && (crowding == overTwoMargins || l.wasWarned(lineStalled, q, d.made.to) && q.mayHaveStalled(d.made))
}

// isKeptByAnother reports whether another group, or a persistent session at QoS 1 or 2, may have taken the message.
func (l *ledger) isKeptByAnother(missed *delivery) bool {
	return slices.ContainsFunc(l.queues, func(q *queue) bool {
		d := q.byMessage[missed.message]
		return d != nil && d != missed && q.keeps() && (len(d.receipts) > 0 || d.mayBeLostUncounted() || len(l.excusesOnceQueued(d)) > 0)
	})
}

func (q *queue) keeps() bool { return !q.subscribers[0].watches(q.Subscription) }

func (l *ledger) wasWarned(text string, q *queue, by moment) bool {
	return slices.ContainsFunc(l.warnings, func(w warning) bool { return w.text == text && w.queue == q.name && w.at <= by })
}

// The times for which a full queue must take nothing to be stalled.
const (
	sessionStallTime = time.Second
	groupStallTime   = 5 * time.Second
)

// mayHaveStalled never holds of a subscriber that does its part, however slowly.
func (q *queue) mayHaveStalled(p period) bool {
	if q.isGroup() {
		return q.wasIdle(groupStallTime, p) && q.hadTrouble(p.widened(groupStallTime+sessionStallTime))
	}
	return q.wasIdle(sessionStallTime, p) && q.hadTrouble(p.widened(2*sessionStallTime))
}

// hadTrouble reports whether a subscriber was stuck or away.
func (q *queue) hadTrouble(p period) bool {
	return slices.ContainsFunc(q.subscribers, func(c *client) bool {
		wasAway := !slices.ContainsFunc(c.connections(), func(conn *connection) bool { return conn.open.from < p.from && p.to <= conn.open.to })
		return c.wasStuck(p) || q.isGroup() && wasAway
	})
}
