package embedbroker

import (
	"cmp"
	"slices"

	"example.com/mq/internal/store"
	"example.com/mq/pkg/match"
)

// A retained message is the last one that was published to its topic with the retain flag.
type retained struct {
	*message
	sequence uint64
	expiry   *timer
	record   store.Number
}

func (m *message) clearsRetained() bool { return m.retain && len(m.payload) == 0 } // [MQTT-3.3.1-6]

func (b *Broker) retain(m *message) {
	if m.clearsRetained() {
		b.forgetRetained(m.topic)
		return
	}
	var record store.Number
	if m = m.keep(); b.journal != nil {
		b.holdMessage(m)
		record = b.journal.add(&store.Retained{Message: m.record})
	}
	b.setRetained(m, record)
}

func (b *Broker) setRetained(m *message, record store.Number) {
	old, _ := b.retained.Get(m.topic)
	b.releaseRetained(old)
	b.sequence++
	r := retained{message: m, sequence: b.sequence, record: record}
	if m.mortal {
		r.expiry = b.after(m.arrived+seconds(m.lifetime)-b.now, func() { b.forgetRetained(m.topic) })
	}
	b.retained.Set(m.topic, r)
	b.stats.RetainedBytes += retainedCost(m)
}

func (b *Broker) forgetRetained(topic string) {
	if old, found := b.retained.Get(topic); found {
		b.releaseRetained(old)
		b.retained.Delete(topic)
	}
}

func (b *Broker) releaseRetained(r retained) {
	if r.message != nil {
		b.stats.RetainedBytes -= retainedCost(r.message)
	}
	if r.expiry.stop(); r.record != 0 {
		b.journal.remove(store.Retains, r.record)
		b.releaseMessage(r.message)
	}
}

// queueRetained queues all that a new subscription matches, oldest first, even
// past the queue's limit: the bytes are shared with the store. It returns false
// when the queue already has more entries than that excuses, or all queues do.
func (b *Broker) queueRetained(sub *subscription) bool {
	if b.like.NoRetainedForWildcards && sub.filter.HasWildcard() {
		return true
	}
	var found []retained
	for _, r := range b.retained.Matches(sub.filter) {
		switch {
		case r.expired(b.now) || sub.excludes(r.message):
		case sub.mayReceive(r.message):
			found = append(found, r)
		default:
			b.countDenied(1)
		}
	}
	if b.watchesSys(sub.filter) {
		for i, m := range b.sysMessages(sub.filter) {
			if sub.mayReceive(m) {
				found = append(found, retained{message: m, sequence: uint64(i)})
			}
		}
	}
	excused := max(b.config.MaxQueueBytes, DefaultMaxQueueBytes) / deliveryOverhead
	if len(found) > 0 && sub.session.queue.waiting.Len() > excused || !b.hasRoomToQueue(deliveryOverhead*len(found)) {
		return false
	}
	slices.SortFunc(found, func(x, y retained) int { return cmp.Compare(x.sequence, y.sequence) })
	for _, r := range found {
		d := sub.deliveryOf(r.message)
		d.retain = true // [MQTT-3.3.1-9]
		sub.session.enqueue(sub.session.withSlip(d), nil)
	}
	return true
}

// clearRetained stops the timers that would keep a closed broker in memory.
func (b *Broker) clearRetained() {
	for _, r := range b.retained.All() {
		r.expiry.stop()
	}
	b.retained, b.stats.RetainedBytes = match.TopicIndex[retained]{}, 0
}
