// Package backlog holds the deliveries that wait for a session or a group. A backlog
// only keeps them in order: it has no limit, slows nobody, and knows no subscriber.
package backlog

import (
	"iter"
	"time"

	"example.com/mq/internal/broker/message"
)

// A Backlog is what [FIFO] and [Keyed] have in common. They differ in how the next
// delivery to send is found.
type Backlog interface {
	// Len returns the number of deliveries.
	Len() int
	// Bytes returns the sum of their costs.
	Bytes() int
	// PushBack adds a delivery behind the others. Its message must own its bytes.
	PushBack(message.Delivery)
	// PushFront adds one ahead of the others.
	PushFront(message.Delivery)
	// Pop removes a delivery that has none ahead of it. The backlog must not be empty.
	Pop() message.Delivery
	// PopExpired is Pop for a delivery that has expired, if there is one.
	PopExpired(now time.Duration) (d message.Delivery, found bool)
	// All ranges over the deliveries from the front. The backlog must not change meanwhile.
	All() iter.Seq[message.Delivery]
}

// A FIFO is a [Backlog] in the order of arrival. The zero FIFO is empty.
type FIFO struct {
	deliveries chain[message.Delivery]
	bytes      int
}

// Len returns the number of deliveries.
func (f *FIFO) Len() int { return f.deliveries.Len() }

// Bytes returns the sum of their costs.
func (f *FIFO) Bytes() int { return f.bytes }

// Front returns the first delivery, and leaves it there.
func (f *FIFO) Front() message.Delivery { return f.deliveries.Front() }

// All ranges over the deliveries, from the first.
func (f *FIFO) All() iter.Seq[message.Delivery] { return f.deliveries.all }

// Backward ranges over them from the last.
func (f *FIFO) Backward() iter.Seq[message.Delivery] { return f.deliveries.backward }

// PushBack adds d as the last delivery.
func (f *FIFO) PushBack(d message.Delivery) {
	f.deliveries.PushBack(d)
	f.bytes += d.Cost()
}

// PushFront adds d as the first delivery.
func (f *FIFO) PushFront(d message.Delivery) {
	f.deliveries.PushFront(d)
	f.bytes += d.Cost()
}

// Pop removes the first delivery.
func (f *FIFO) Pop() message.Delivery {
	d := f.deliveries.PopFront()
	f.bytes -= d.Cost()
	return d
}

// PopBack removes the last delivery.
func (f *FIFO) PopBack() message.Delivery {
	d := f.deliveries.PopBack()
	f.bytes -= d.Cost()
	return d
}

// Take moves all the deliveries to another FIFO.
func (f *FIFO) Take() *FIFO {
	taken := *f
	*f = FIFO{}
	return &taken
}

// PopExpired removes the first delivery if it has expired.
func (f *FIFO) PopExpired(now time.Duration) (d message.Delivery, found bool) {
	if f.Len() == 0 || !f.Front().Expired(now) {
		return message.Delivery{}, false
	}
	return f.Pop(), true
}
