package routing

import "example.com/mq/internal/broker/message"

// The retained messages that a connected subscriber has asked for do not count towards the limit
// of its queue, or of all queues. They are in memory anyway, so its asking for many must not
// slow others, or take the room of offline sessions.

// exempt comes before push, for a retained message.
func (q *queue) exempt(d message.Delivery) {
	if d.Stored != nil {
		q.tail.exemptBytes += int64(d.Cost())
	} else {
		q.addExemptBytes(int64(d.Cost()))
	}
}

// reduceExemption follows every delivery that leaves, since none says whether it was exempt.
func (q *queue) reduceExemption(d message.Delivery) {
	if d.Stored != nil {
		q.tail.exemptBytes -= min(q.tail.exemptBytes, int64(d.Cost()))
	} else if q.exemptBytes > 0 {
		q.addExemptBytes(-min(q.exemptBytes, int64(d.Cost())))
	}
}

// endExemption is for a session that goes offline.
func (q *queue) endExemption() {
	q.addExemptBytes(-q.exemptBytes)
	if q.tail != nil {
		q.tail.exemptBytes = 0
	}
}

func (q *queue) addExemptBytes(bytes int64) {
	q.exemptBytes += bytes
	q.budget.Memory.AddExempt(bytes)
}
