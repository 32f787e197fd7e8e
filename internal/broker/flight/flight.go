// Package flight tracks one session's messages in flight: the QoS 1 and 2 deliveries
// that have been sent and are not fully acknowledged. It chooses their packet
// identifiers, and remembers which must be sent again on a new connection. A [Tally] sums
// up the flights of many sessions.
package flight

import (
	"example.com/mq/internal/broker/message"
	"example.com/mq/internal/mqtt/wire"
)

// A Flight is one delivery that awaits an acknowledgement. G is the type of a shared group.
type Flight[G any] struct {
	message.Delivery
	Group    *G     // where it came from; nil for a plain subscription
	sequence uint64 // the order of sending
	Sent     Tick   // when it was first sent to this session, or restored
	ID       uint16
	Received bool // QoS 2: the PUBREC has come, and the PUBCOMP has not
	isStale  bool // it is from an earlier connection, and has been neither answered nor sent again
}

// Awaits returns the type of packet that the client must send next.
func (f *Flight[G]) Awaits() wire.Type {
	switch {
	case f.QoS == 1:
		return wire.TypePuback
	case f.Received:
		return wire.TypePubcomp
	}
	return wire.TypePubrec
}

// Accepts reports whether the client may answer with a type of packet. It may repeat a PUBREC.
func (f *Flight[G]) Accepts(t wire.Type) bool {
	return t == f.Awaits() || t == wire.TypePubrec && f.QoS == 2
}

// A Table is the flights of one session. The zero Table is empty.
//
// A pointer to a flight is valid until Complete is called for it, or FreeID or Shrink at all.
type Table[G any] struct {
	slots[G]
	sequence uint64
	bytes    int
	shared   int32
	qos2     int32

	stale       int
	resendOrder []uint16 // the stale flights, among some that have been answered since
}

// Len returns the number of flights.
func (t *Table[G]) Len() int { return t.count }

// Bytes returns the sum of their costs.
func (t *Table[G]) Bytes() int { return t.bytes }

// Shared returns how many came from groups.
func (t *Table[G]) Shared() int { return int(t.shared) }

// QoS2 returns how many have QoS 2.
func (t *Table[G]) QoS2() int { return int(t.qos2) }

// Stale returns how many have yet to be sent again.
func (t *Table[G]) Stale() int { return t.stale }

// Track adds a flight, with the identifier that FreeID has just returned.
func (t *Table[G]) Track(id uint16, d message.Delivery, from *G, sent Tick) *Flight[G] {
	return t.fill(t.add(id), d, from, sent)
}

// Restore adds a flight with an identifier from storage.
func (t *Table[G]) Restore(id uint16, d message.Delivery, from *G, sent Tick) *Flight[G] {
	return t.fill(t.addEarlier(id), d, from, sent)
}

func (t *Table[G]) fill(f *Flight[G], d message.Delivery, from *G, sent Tick) *Flight[G] {
	t.sequence++
	f.Delivery, f.Group, f.sequence, f.Sent = d, from, t.sequence, sent
	t.bytes += d.Cost()
	if from != nil {
		t.shared++
	}
	if d.QoS == 2 {
		t.qos2++
	}
	return f
}

// Replace gives a flight another delivery of the same QoS.
func (t *Table[G]) Replace(f *Flight[G], d message.Delivery) {
	t.bytes += d.Cost() - f.Cost()
	f.Delivery = d
}

// Complete removes a flight.
func (t *Table[G]) Complete(f *Flight[G]) {
	t.bytes -= f.Cost()
	if f.Group != nil {
		t.shared--
	}
	if f.QoS == 2 {
		t.qos2--
	}
	t.MarkAnswered(f)
	t.remove(f)
}

// MarkAllStale is for a new connection, on which every flight must be sent again [MQTT-4.4.0-1].
func (t *Table[G]) MarkAllStale() {
	t.stale, t.resendOrder = t.count, make([]uint16, t.count)
	for i, f := range t.InOrder() {
		f.isStale = true
		t.resendOrder[i] = f.ID
	}
}

// MarkAnswered notes that a flight need not be sent again, since the client has answered it.
func (t *Table[G]) MarkAnswered(f *Flight[G]) {
	if f.isStale {
		f.isStale = false
		t.stale--
	}
}

// TakeStale returns the oldest stale flight, for the caller to send again. There must be one.
func (t *Table[G]) TakeStale() *Flight[G] {
	for {
		f := t.Find(t.resendOrder[0])
		t.resendOrder = t.resendOrder[1:]
		if f != nil && f.isStale {
			f.isStale = false
			t.stale--
			return f
		}
	}
}

// Shrink gives back the memory of a busy time, once the connection has ended.
func (t *Table[G]) Shrink() {
	t.shrink()
	t.resendOrder = nil
}
