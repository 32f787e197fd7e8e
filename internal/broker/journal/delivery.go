package journal

import (
	"example.com/mq/internal/broker/message"
	"example.com/mq/internal/store"
)

// ForSession marks d as a stored session's copy. It is stored for as long as a backlog or a flight keeps it.
func ForSession(d message.Delivery, id SessionID) message.Delivery {
	d.Stored = &message.DeliveryRecord{Session: uint64(id)}
	return d
}

// ForGroup is ForSession for a group's copy.
func ForGroup(d message.Delivery, id GroupID) message.Delivery {
	d.Stored = &message.DeliveryRecord{Group: uint64(id)}
	return d
}

// Ref notes that a backlog or a flight keeps a marked delivery, and stores it the first
// time. When a delivery moves, its new place must call Ref before the old one calls Unref.
func (j *Journal) Ref(d message.Delivery) {
	d.Stored.References++
	if d.Stored.Number == 0 {
		j.addReference(d.Message)
		d.Stored.Number = uint64(j.add(deliveryRecord(d)))
	}
}

// Unref undoes Ref, and removes the delivery when nothing keeps it any more.
func (j *Journal) Unref(d message.Delivery) {
	d.Stored.References--
	if d.Stored.References == 0 {
		j.Remove(d)
	}
}

// Remove removes a stored delivery that nothing keeps.
func (j *Journal) Remove(d message.Delivery) {
	j.remove(store.KindDelivery, store.Number(d.Stored.Number))
	j.removeReference(d.Message)
}

// SaveSent stores to which session a marked delivery was sent, under which packet
// identifier, and at QoS 2 whether the PUBREC has come.
func (j *Journal) SaveSent(d message.Delivery, to SessionID, packetID uint16, received bool) {
	r := deliveryRecord(d)
	r.Session, r.PacketID, r.Received = store.Number(to), packetID, received
	j.replace(store.Number(d.Stored.Number), r)
}

// SaveReturned stores that a group's marked delivery is back in its backlog.
func (j *Journal) SaveReturned(d message.Delivery) {
	r := &store.Delivery{Message: store.Number(d.Record), Group: store.Number(d.Stored.Group)}
	j.replace(store.Number(d.Stored.Number), r)
}

func deliveryRecord(d message.Delivery) *store.Delivery {
	return &store.Delivery{
		Message: store.Number(d.Record), Session: store.Number(d.Stored.Session), Group: store.Number(d.Stored.Group),
		QoS: d.QoS, Retain: d.Retain, Identifiers: d.IDs.Encoded(),
	}
}
