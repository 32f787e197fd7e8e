package client

import (
	"hash/maphash"
	"maps"

	"github.com/gammazero/deque"

	"example.com/mq/internal/mqtt/wire"
)

// The inbox holds deliveries from their arrival until they are acknowledged. The client's lock guards it.
type inbox struct {
	unread      deque.Deque[*Delivery] // not yet returned by Receive
	unreadBytes int
	discarding  bool                   // StopReceiving has been called
	unacked     deque.Deque[*Delivery] // at QoS 1 and 2, in the order of arrival

	// A QoS 2 delivery is unanswered until its PUBREC is sent, and then unreleased
	// until its PUBREL comes. Both last as long as the session, because the broker
	// may send the message again, and it must not be received twice.
	unanswered map[uint16]*Delivery
	unreleased map[uint16]uint64 // the digest of each
	// maybeUnreleased holds what was unreleased when an MQTT 3.1 connection ended. That
	// version does not say whether the session is still there, so no PUBREL is awaited.
	maybeUnreleased map[uint16]uint64
}

func newInbox() inbox {
	return inbox{unanswered: map[uint16]*Delivery{}, unreleased: map[uint16]uint64{}, maybeUnreleased: map[uint16]uint64{}}
}

// add takes a delivery that is not a repeat.
func (in *inbox) add(d *Delivery) {
	switch d.QoS {
	case 1:
		d.conn.awaitingPuback[d.packetID] = d.digest
		in.unacked.PushBack(d)
	case 2:
		in.unanswered[d.packetID] = d
		in.unacked.PushBack(d)
	}
	in.unread.PushBack(d)
	in.unreadBytes += d.size
}

// next removes the oldest unread delivery, of which there must be one.
func (in *inbox) next() *Delivery {
	d := in.unread.PopFront()
	in.unreadBytes -= d.size
	return d
}

// isFull reports whether so much is unread that the reader may have paused. See readahead.go.
func (in *inbox) isFull() bool { return in.unreadBytes >= inboxLimit }

// sendAcks sends the acknowledgements that the application has made on the current
// connection, up to the first delivery that it has not acknowledged.
func (in *inbox) sendAcks(current *connection) {
	for in.unacked.Len() > 0 && in.unacked.Front().acked && in.unacked.Front().conn == current {
		d := in.unacked.PopFront()
		d.conn.acknowledged.Store(true)
		if d.ackQoS == 2 {
			delete(in.unanswered, d.packetID)
			in.unreleased[d.packetID] = d.digest
			d.conn.pahoConn.SendAck(wire.TypePubrec, d.packetID)
		} else {
			delete(d.conn.awaitingPuback, d.packetID)
			d.conn.pahoConn.SendAck(wire.TypePuback, d.packetID)
		}
	}
}

// release ends a QoS 2 delivery, and frees its identifier for a new message.
func (in *inbox) release(id uint16) {
	delete(in.unreleased, id)
	delete(in.maybeUnreleased, id)
}

var digestSeed = maphash.MakeSeed()

// digest stands for a message's content, to tell a repeat from another message with the same identifier.
func digest(topic string, payload []byte) uint64 {
	return maphash.Comparable(digestSeed, [2]uint64{maphash.String(digestSeed, topic), maphash.Bytes(digestSeed, payload)})
}

// repeatsQoS1 reports whether d repeats a QoS 1 delivery that is still unacknowledged on its connection.
// MQTT 3 lets a broker send a message again if the PUBACK is slow. The first copy's PUBACK answers both.
func (d *Delivery) repeatsQoS1() bool {
	if d.QoS != 1 || !d.Duplicate {
		return false
	}
	first, inUse := d.conn.awaitingPuback[d.packetID]
	return inUse && first == d.digest
}

// qos2Digest returns the digest of the unfinished QoS 2 delivery that has this identifier, if there is one.
func (in *inbox) qos2Digest(id uint16) (known uint64, inUse bool) {
	if first := in.unanswered[id]; first != nil {
		return first.digest, true
	}
	if known, inUse := in.unreleased[id]; inUse {
		return known, true
	}
	known, inUse = in.maybeUnreleased[id]
	return known, inUse
}

// repeatsQoS2 reports whether d repeats the message that has its identifier and the known
// digest. MQTT 3 lets a broker repeat one on the same connection too. DUP alone does not tell:
// a broker that has restarted may leave it off a repeat [MQTT-4.3.3-10], and one with a
// session of its own may set it on another message.
func (d *Delivery) repeatsQoS2(known uint64) bool {
	sameSession := d.conn.resumed && !d.conn.moved && d.conn.version != V31
	return (d.Duplicate || sameSession) && known == d.digest
}

// answerRepeat deals with the repeat of a QoS 2 delivery, which the application does not see.
func (in *inbox) answerRepeat(repeat *Delivery, current *connection) {
	id := repeat.packetID
	first := in.unanswered[id]
	if first == nil { // its PUBREC was sent, and must have been lost
		in.unreleased[id] = repeat.digest
		repeat.conn.pahoConn.SendAck(wire.TypePubrec, id)
		return
	}
	if first.conn != repeat.conn { // the first copy's Ack now counts on the new connection
		first.conn = repeat.conn
		in.unacked.PushBack(first)
		in.sendAcks(current)
	}
}

// awaitsRelease reports whether a QoS 2 delivery that the application has acknowledged
// would come again, were the client to leave now. Version is that of the latest connection.
func (in *inbox) awaitsRelease(current *connection, version Version) bool {
	if len(in.unreleased) > 0 {
		return true
	}
	if version == V31 { // it does not say whether the session, and so the message, is still there
		return false
	}
	for _, d := range in.unanswered {
		if d.acked && d.conn != current {
			return true
		}
	}
	return false
}

// stopAwaitingReleases is for a session that may or may not have been resumed. Repeats are still recognised.
func (in *inbox) stopAwaitingReleases() {
	maps.Copy(in.maybeUnreleased, in.unreleased)
	clear(in.unreleased)
}

// forgetSession drops the QoS 2 deliveries of a session that has ended, which the broker will never send again.
func (in *inbox) forgetSession() {
	clear(in.unanswered)
	clear(in.unreleased)
	clear(in.maybeUnreleased)
}
