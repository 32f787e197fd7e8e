package journal

import (
	"example.com/mq/internal/broker/message"
	"example.com/mq/internal/store"
)

// maxBatchBytes is how much may gather for one commit before publishers must wait for the disk.
// It bounds the memory of the batch, and how long others' acknowledgements wait for it.
const maxBatchBytes = 4 << 20

// A QueueID names the stored deliveries of a session or a group.
type QueueID store.Number

// A Position is a delivery's place among all those that were ever stored.
type Position store.Number

// PositionOf returns the place of a delivery that is stored.
func PositionOf(d message.Delivery) Position { return Position(d.Stored.Number) }

// LastPosition is at or after every delivery so far, and before every later one.
func (j *Journal) LastPosition() Position { return Position(j.batch.Last()) }

// MarkForQueue marks d as a stored session's or group's copy. It is stored for as long as a
// backlog or a flight keeps it.
func MarkForQueue(d message.Delivery, id QueueID) message.Delivery {
	d.Stored = &message.DeliveryRecord{Queue: uint64(id)}
	return d
}

// Append stores a marked delivery that nothing is to keep in memory. It comes back in a [Page].
// Its message must own its bytes.
func (j *Journal) Append(d message.Delivery) {
	if !j.isRecording() {
		return
	}
	j.Request()
	d.Stored.Cost = int32(d.Cost())
	j.disk.Add(int64(d.Cost()))
	record := j.recordInBatch(d.Message)
	j.batchSize.bytes += d.OwnCost()
	d.Stored.Number = uint64(j.batch.AddDelivery(store.Number(d.Stored.Queue), record, stateOf(d)))
}

// batchSize is about the deliveries that have been added to a batch.
type batchSize struct {
	bytes  int   // in memory
	shared int64 // what they save on disk by sharing messages
}

// recordInBatch gives the copies of a message one record, so that it is stored once. They
// always come one after the other.
func (j *Journal) recordInBatch(m *message.Message) *store.Message {
	if m != j.lastMessage {
		j.lastMessage, j.lastRecord = m, j.messageRecord(m)
		j.batchSize.bytes += m.Size()
		return j.lastRecord
	}
	if size := j.lastRecord.Size(); size >= store.MinSharedSize {
		j.batchSize.shared += int64(size)
		j.disk.Add(-int64(size))
	}
	return j.lastRecord
}

// IsBehind reports whether so much waits for the next commit that no more should be added.
func (j *Journal) IsBehind() bool { return j.batchSize.bytes > maxBatchBytes }

// Ref notes that a backlog or a flight keeps a marked delivery, and stores it the first
// time. When a delivery moves, its new place must call Ref before the old one calls Unref.
func (j *Journal) Ref(d message.Delivery) {
	d.Stored.References++
	if d.Stored.Number == 0 {
		j.Append(d)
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
	if j.isRecording() {
		j.Request()
		j.disk.Add(-int64(d.Stored.Cost))
		j.batch.RemoveDelivery(store.Number(d.Stored.Queue), store.Number(d.Stored.Number))
	}
}

// DropQueue removes the deliveries of a queue that have never been sent, however many they
// are. bytes is the cost of those that are not in memory. The others still need Unref.
// The queue may take more afterwards.
func (j *Journal) DropQueue(id QueueID, bytes int64) {
	if j.isRecording() {
		j.Request()
		j.disk.Add(-bytes)
		j.batch.DropQueue(store.Number(id))
	}
}

// SaveSent stores to which session a marked delivery was sent, under which packet
// identifier, and at QoS 2 whether the PUBREC has come.
func (j *Journal) SaveSent(d message.Delivery, to SessionID, packetID uint16, received bool) {
	s := stateOf(d)
	s.Taken, s.Session, s.PacketID, s.Received = true, store.Number(to), packetID, received
	j.setState(d, s)
}

// SaveReturned stores that a group's marked delivery is back in its backlog.
func (j *Journal) SaveReturned(d message.Delivery) { j.setState(d, store.State{Taken: true}) }

func (j *Journal) setState(d message.Delivery, s store.State) {
	if j.isRecording() {
		j.Request()
		j.batch.SetState(store.Number(d.Stored.Queue), store.Number(d.Stored.Number), s)
	}
}

func stateOf(d message.Delivery) store.State {
	return store.State{QoS: d.QoS, Retain: d.Retain, Identifiers: d.IDs.Encoded()}
}

// deliveryOf is the reverse of Append.
func (j *Journal) deliveryOf(queue store.Number, stored *store.Delivery) message.Delivery {
	d := message.Delivery{
		Message: j.messageOf(stored.Message),
		IDs:     message.NewSubscriptionIDs(stored.Identifiers),
		Flags:   message.Flags{QoS: stored.QoS, Retain: stored.Retain},
	}
	d.Stored = &message.DeliveryRecord{Number: uint64(stored.Number), Queue: uint64(queue), Cost: int32(d.Cost())}
	return d
}
