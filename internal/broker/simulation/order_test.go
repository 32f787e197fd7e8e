package simulation

import (
	"cmp"

	"example.com/mq/pkg/embedbroker"
)

// A stream is messages whose order is promised: those of one publisher at one QoS, that have one key.
type stream struct {
	publisher *client
	qos       byte
	topic     string // under hash-topic
}

// streamOf reports false where no order is promised.
func (q *queue) streamOf(d *delivery) (s stream, isOrdered bool) {
	s = stream{publisher: d.publisher, qos: d.qos}
	if len(d.attempts) > 1 && !q.keeps() { // a watcher may have seen it among those of an earlier try
		return s, false
	}
	if !q.isGroup() {
		return s, true
	}
	switch q.config.Strategy {
	case embedbroker.HashTopic:
		s.topic = d.topic
	case embedbroker.Sticky, embedbroker.HashClient:
	default:
		return s, false
	}
	return s, true
}

// follows compares two messages of one publisher. One that was refused and tried again has the place of the try that was accepted.
func (m *message) follows(other *message) bool {
	return cmp.Or(cmp.Compare(m.sentAt(), other.sentAt()), m.number-other.number) > 0
}

func (m *message) sentAt() moment {
	for _, a := range m.attempts {
		if a.accepted {
			return a.sentAt
		}
	}
	return m.attempts[0].sentAt
}

// checkOrder holds that a stream is in order on each connection, where redeliveries count too. It
// also holds that across connections and members no message first arrives after a later one.
func (q *queue) checkOrder() {
	type onConnection struct {
		stream
		*connection
	}
	lastOn, last, seen := map[onConnection]*message{}, map[stream]*message{}, map[*message]bool{}
	for _, r := range q.receipts {
		d := q.byMessage[r.message]
		if d == nil {
			continue
		}
		s, isOrdered := q.streamOf(d)
		if !isOrdered {
			continue
		}
		before := lastOn[onConnection{s, r.connection}]
		lastOn[onConnection{s, r.connection}] = r.message
		// A member is free to read late what nobody waits for: QoS 0, and the rest of a connection that has ended.
		isAwaited := !q.isGroup() || d.qos > 0 && r.at <= r.connection.open.to
		if isAwaited && !seen[r.message] {
			if last[s] != nil && last[s].follows(r.message) {
				before = last[s]
			}
			last[s], seen[r.message] = r.message, true
		}
		if before != nil && before.follows(r.message) {
			q.fault(r.at, q.name, "%v arrives after %v", r.message, before)
			return
		}
	}
}
