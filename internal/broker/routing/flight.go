package embedbroker

import (
	"slices"

	"example.com/mq/internal/mqtt/wire"
)

// A flight is a QoS 1 or 2 delivery that was sent and is not fully acknowledged.
type flight struct {
	delivery
	group    *group // nil for a plain subscription
	sequence uint64
	id       uint16
	received bool // QoS 2: the PUBREC has come, and the PUBCOMP has not
}

type flights struct {
	flightTable
	bytes  int
	shared int // how many came from groups
	qos2   int
	// stale holds those left from an earlier connection that the client has
	// neither answered nor been sent again. They go in the order of resend.
	stale  map[uint16]bool
	resend []uint16
}

func (f *flights) markStale() {
	f.resend, f.stale = nil, nil
	if f.count > 0 {
		f.stale = make(map[uint16]bool, f.count)
	}
	for _, open := range f.inOrder() {
		f.resend, f.stale[open.id] = append(f.resend, open.id), true
	}
}

// board fills in a new flight. The group is the one that d came from, if any.
func (s *session) board(f *flight, d delivery, g *group) *flight {
	b := s.broker
	b.sequence++
	d = b.charge(d)
	f.delivery, f.group, f.sequence = d, g, b.sequence
	s.flights.bytes += d.cost()
	if g != nil {
		s.flights.shared++
	}
	if d.qos == 2 {
		s.flights.qos2++
	}
	return f
}

// markReceived takes a QoS 2 flight into the second half of its exchange.
func (s *session) markReceived(f *flight) {
	f.received = true
	s.saveFlight(f)
	s.release(f)
}

// release sends the PUBREL of a QoS 2 flight.
func (s *session) release(f *flight) {
	s.conn.awaitDiskFor(f.delivery)
	s.conn.replyAck(wire.Ack{Type: wire.TypePubrel, PacketID: f.id})
}

// land ends f, which must not be used again.
func (s *session) land(f *flight) {
	d, g := f.delivery, f.group
	s.flights.remove(f)
	s.flights.bytes -= d.cost()
	if d.qos == 2 {
		s.flights.qos2--
	}
	if g != nil {
		s.flights.shared--
		g.members.landed(d.message)
	}
	s.broker.refund(d)
}

// handleAck takes the client's PUBACK, PUBREC or PUBCOMP. One that names no flight
// is harmless: it may be for a message that has gone back to its group. One of the
// wrong kind would leave its flight in the window for ever.
func (s *session) handleAck(ack *wire.Ack) *wire.Error {
	f := s.flights.find(ack.PacketID)
	switch {
	case f == nil:
		if ack.Type == wire.TypePubrec && !ack.Code.Failed() {
			s.conn.replyAck(wire.Ack{Type: wire.TypePubrel, PacketID: ack.PacketID, Code: wire.PacketIDNotFound})
		}
		return nil
	case ack.Type == wire.TypePubrec && f.qos == 2 && !ack.Code.Failed():
		s.markReceived(f)
	case ack.Type == wire.TypePuback && f.qos == 1, ack.Type == wire.TypePubrec && f.qos == 2, ack.Type == wire.TypePubcomp && f.received:
		if ack.Code.Failed() && !f.received { // [MQTT-4.8.2-6]
			s.broker.countDrop(s.queue.owner, DropRejected)
		}
		s.land(f)
	default: // [MQTT-4.3.2-4], [MQTT-4.3.3-8]
		return wire.Errorf(wire.ProtocolError, "%v for packet %d, a QoS %d message that awaits %v", ack.Type, f.id, f.qos, f.awaits())
	}
	if len(s.flights.stale) > 0 {
		delete(s.flights.stale, ack.PacketID)
	}
	return nil
}

func (f *flight) awaits() wire.Type {
	switch {
	case f.qos == 1:
		return wire.TypePuback
	case f.received:
		return wire.TypePubcomp
	}
	return wire.TypePubrec
}

// resendFlights repeats what an earlier connection left open [MQTT-4.4.0-1],
// within the Receive Maximum of the new one.
func (s *session) resendFlights() {
	c, all := s.conn, &s.flights
	for len(all.stale) > 0 && all.count-len(all.stale) < c.window && c.writable() {
		id := all.resend[0]
		if all.resend = all.resend[1:]; !all.stale[id] {
			continue
		}
		delete(all.stale, id)
		switch f := all.find(id); {
		case f.received:
			s.release(f)
		case !s.mayReceive(f.message):
			s.abandon(f, DropDenied)
		case c.writePublish(f.delivery, id, true):
			s.broker.stats.Redelivered++
		default:
			s.abandon(f, DropTooLarge)
		}
	}
}

// abandon drops a flight that cannot be sent again. At QoS 2 the client may hold its
// identifier, and without a PUBREL would take the next message with it for a repeat.
func (s *session) abandon(f *flight, reason DropReason) {
	if s.broker.countDrop(s.queue.owner, reason); f.qos == 2 {
		s.markReceived(f)
	} else {
		s.land(f)
	}
}

// returnSharedFlights puts unacknowledged QoS 1 messages back at the head of
// their groups, in order, and returns those groups. QoS 2 stays with the
// session [MQTT-4.8.2-4].
func (s *session) returnSharedFlights() (groups []*group) {
	for _, f := range slices.Backward(s.flights.inOrder()) {
		if g := f.group; f.qos == 1 && g != nil && !g.disbanded() {
			g.reconsider() // or this could be set aside behind later ones
			s.broker.saveUnbound(f.delivery)
			g.members.putBack(f.unbound())
			s.land(f)
			s.broker.stats.Redelivered++
			g.redelivered++
			groups = append(groups, g)
		}
	}
	return slices.Compact(groups)
}
