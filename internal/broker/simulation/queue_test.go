package simulation

import (
	"cmp"
	"slices"
	"sort"
	"time"

	"example.com/mq/internal/mqtt/wire"
)

// smallQueue is the size up to which a queue never gives up room, and at which every queue is full when all are.
const smallQueue = 64 << 10

// A queue is a plain subscriber's or a group's, as far as the history shows it.
type queue struct {
	*history
	wire.Subscription
	name        string // in the log
	subscribers []*client

	lifetimes []period // in which it existed
	connected []period // in which it had a connected subscriber
	copies    []*delivery
	byMessage map[*message]*delivery
	receipts  []*receipt // by time
	progress  []moment   // at which the broker certainly handled an acknowledgement, in order
}

// A delivery is one queue's copy of a message.
type delivery struct {
	*message
	queue *queue
	qos   byte   // at which it is sent
	made  period // in which it met the queue
	// The broker made between least and most of these. It is none or one if the queue began or
	// ended at that very moment. A watcher gets another for each attempt that a group refuses.
	least, most int
	receipts    []*receipt

	// goneBy is when it had certainly left the queue and the connection, one way or another.
	goneBy moment
	// droppedOnArrival says that it is missing, and can only have met a full queue. So it took no room.
	droppedOnArrival bool
}

func (q *queue) isGroup() bool { return isShared(q.Filter) }

// newQueues returns every queue of a history, with all that it was given and all that came out of it.
func newQueues(h *history) (all []*queue) {
	byName := map[string]*queue{}
	for _, c := range h.clients {
		for i, s := range c.subscriptions {
			name := c.id
			if isShared(s.Filter) {
				name = s.Filter
			}
			if byName[name] == nil {
				byName[name] = &queue{history: h, Subscription: s, name: name, byMessage: map[*message]*delivery{}}
				all = append(all, byName[name])
			}
			byName[name].addSubscriber(c, i)
		}
	}
	for _, q := range all {
		q.lifetimes, q.connected = union(q.lifetimes), union(q.connected)
		slices.SortStableFunc(q.receipts, func(x, y *receipt) int { return cmp.Compare(x.at, y.at) })
		slices.Sort(q.progress)
		q.addCopies()
		q.addReceipts()
		q.findWhenGone()
	}
	return all
}

func (q *queue) addSubscriber(c *client, subscription int) {
	q.subscribers = append(q.subscribers, c)
	for _, s := range c.sessions {
		if s.subscribedAt == never {
			continue
		}
		q.lifetimes = append(q.lifetimes, period{s.subscribedAt, s.endedAt})
		for _, conn := range s.connections {
			if conn.open.to >= s.subscribedAt {
				q.connected = append(q.connected, period{max(conn.open.from, s.subscribedAt), conn.open.to})
			}
		}
	}
	for _, r := range c.receipts {
		if c.subscriptionFor(r.topic) != subscription {
			continue
		}
		q.receipts = append(q.receipts, r)
		if r.handledBy == r.ackedAt && r.ackedAt != never {
			q.progress = append(q.progress, r.ackedAt)
		}
	}
}

// union joins the periods that overlap by more than a moment.
func union(periods []period) (joined []period) {
	slices.SortFunc(periods, func(x, y period) int { return cmp.Compare(x.from, y.from) })
	for _, p := range periods {
		if last := len(joined) - 1; last >= 0 && p.from < joined[last].to {
			joined[last].to = max(joined[last].to, p.to)
		} else {
			joined = append(joined, p)
		}
	}
	return joined
}

func anySurrounds(periods []period, p period) bool {
	return slices.ContainsFunc(periods, func(each period) bool { return each.surrounds(p) })
}

func (q *queue) addCopies() {
	for _, m := range q.messages {
		if m.acceptedAt != never && matches(q.Filter, m.topic) {
			q.addCopy(m, instant(m.acceptedAt), true)
		}
	}
	for _, r := range q.refusals() {
		isWatcher := q.subscribers[0].watches(wire.Subscription{Filter: q.Filter, QoS: q.QoS})
		if isWatcher && matches(q.Filter, r.topic) {
			// Only a group's refusal leaves watchers their copies, and there is no other while all queues have room.
			q.addCopy(r.message, r.when, r.isCertain && q.crowding(r.when) == hasRoom)
		}
	}
	slices.SortStableFunc(q.copies, func(x, y *delivery) int { return cmp.Compare(x.made.from, y.made.from) })
}

func (q *queue) addCopy(m *message, made period, isCertain bool) {
	if !slices.ContainsFunc(q.lifetimes, made.overlaps) {
		return
	}
	d := q.byMessage[m]
	if d == nil {
		d = &delivery{message: m, queue: q, qos: min(m.qos, q.QoS), made: made}
		q.byMessage[m] = d
		q.copies = append(q.copies, d)
	}
	d.made = period{min(d.made.from, made.from), max(d.made.to, made.to)}
	d.most++
	if isCertain && anySurrounds(q.lifetimes, made) {
		d.least++
	}
}

func (q *queue) addReceipts() {
	for _, r := range q.receipts {
		d := q.byMessage[r.message]
		if d == nil {
			q.fault(r.at, q.name, "it gets %v, which was %s and not for it", r.message, r.verdict())
			continue
		}
		d.receipts = append(d.receipts, r)
	}
}

// findWhenGone uses that a plain subscriber gets its messages in order: when one arrives, those before it are gone.
func (q *queue) findWhenGone() {
	overtaken := map[byte][]moment{} // for each QoS, the first arrival of any copy from each index on
	for qos := range q.QoS + 1 {
		first := make([]moment, len(q.copies)+1)
		first[len(q.copies)] = never
		for i, d := range slices.Backward(q.copies) {
			first[i] = first[i+1]
			if !q.isGroup() && len(d.receipts) > 0 && (d.qos > 0) == (qos > 0) {
				first[i] = min(first[i], d.receipts[0].at)
			}
		}
		overtaken[qos] = first
	}
	for _, d := range q.copies {
		for _, p := range q.lifetimes {
			if p.overlaps(d.made) {
				d.goneBy = p.to
			}
		}
		last := len(d.receipts) - 1
		switch {
		case d.settled() == d.most && d.qos == 0:
			d.goneBy = min(d.goneBy, d.receipts[last].at)
		case d.settled() == d.most:
			d.goneBy = min(d.goneBy, d.receipts[last].handledBy)
		case last < 0:
			d.goneBy = min(d.goneBy, overtaken[d.qos][q.firstAfter(d.made.to)])
		}
	}
}

// firstAfter returns the index of the first copy that was certainly made after a moment.
func (q *queue) firstAfter(at moment) int {
	return sort.Search(len(q.copies), func(i int) bool { return q.copies[i].made.from > at })
}

// stay is the period in which the copy may have been in the broker.
func (d *delivery) stay() period { return period{d.made.from, d.goneBy} }

// settled returns how often the copy was delivered in such a way that the broker cannot count it as dropped.
func (d *delivery) settled() (n int) {
	for _, r := range d.receipts {
		if d.qos == 0 || r.handledBy != never && !r.rejected {
			n++
		}
	}
	return n
}

// isStored reports whether the copy outlasts a restart.
func (d *delivery) isStored() bool {
	q := d.queue
	return q.isStored && (q.isGroup() && d.message.qos > 0 || d.qos > 0 && q.subscribers[0].sessionExpiry > 0)
}

// wasOffline reports whether the queue may have had no connected subscriber at some time in a period.
func (q *queue) wasOffline(p period) bool { return !anySurrounds(q.connected, p) }

// wasIdle reports whether, at some time in a period, the broker may have handled no acknowledgement for so long.
func (q *queue) wasIdle(length time.Duration, p period) bool {
	next, _ := slices.BinarySearch(q.progress, p.from)
	last := -length
	if next > 0 {
		last = q.progress[next-1]
	}
	for _, at := range q.progress[next:] {
		if at > p.to {
			break
		}
		if at-last >= length {
			return true
		}
		last = at
	}
	return p.to-last >= length
}

// mayHaveHeld reports whether the queue can have held so many bytes at some time in a period, besides one copy.
func (q *queue) mayHaveHeld(bytes int, p period, besides *delivery) bool {
	for _, d := range slices.Backward(q.copies[:q.firstAfter(p.to)]) {
		if d.goneBy >= p.from && !d.droppedOnArrival {
			bytes -= d.most * d.cost()
		}
		if d == besides {
			bytes += d.cost()
		}
		if bytes <= 0 {
			return true
		}
	}
	return false
}

// limitDuring returns the lowest limit that a queue can have had. One that was full finds out within a second that it is not.
func (h *history) limitDuring(p period) int {
	if h.crowding(p.widened(time.Second)) == hasRoom {
		return h.queueLimit()
	}
	return min(h.queueLimit(), smallQueue)
}

// mayHaveBeenFull allows for a full queue's staying so until it is somewhat below its limit.
func (q *queue) mayHaveBeenFull(p period, besides *delivery) bool {
	limit := q.limitDuring(p)
	return q.mayHaveHeld(limit-min(16<<10, limit/4+1), p, besides)
}

// A crowding is how full all queues together are.
type crowding int

const (
	hasRoom crowding = iota
	atLimit
	overOneMargin
	overTwoMargins
)

// crowding returns the worst that it can have been during a period.
func (h *history) crowding(p period) crowding {
	over := h.memory.during(p) - h.config.MaxTotalQueueBytes
	switch {
	case over >= 0:
		return min(atLimit+crowding(over/h.margin()), overTwoMargins)
	case h.disk.during(p) > 0: // its margins are more than any scenario publishes
		return atLimit
	}
	return hasRoom
}

// offlineRoom returns the usage and the limit of where offline sessions have their queues.
func (h *history) offlineRoom() (u usage, limit int) {
	if h.isStored {
		return h.disk, cmp.Or(int(h.config.MaxDiskBytes), ample)
	}
	return h.memory, h.config.MaxTotalQueueBytes
}
