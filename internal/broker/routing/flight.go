package routing

import (
	"example.com/mq/internal/broker/flight"
	"example.com/mq/internal/broker/message"
	"example.com/mq/internal/broker/report"
	"example.com/mq/internal/mqtt/wire"
)

// This file follows a QoS 1 or 2 delivery once Session.send, in deliver.go, has sent it.

// track keeps a delivery that has been sent, until it is acknowledged.
func (s *Session) track(packetID uint16, d message.Delivery, from *Group) {
	f := s.flights.Track(packetID, s.keep(d), from, flight.TickAt(s.clock.Now()))
	s.countFlight(f)
	s.saveFlight(f)
}

// restoreFlight is track for a delivery that an earlier run of the broker sent.
func (s *Session) restoreFlight(packetID uint16, d message.Delivery, from *Group, received bool) {
	f := s.flights.Restore(packetID, s.keep(d), from, flight.TickAt(s.clock.Now()))
	s.countFlight(f)
	f.Received = received
}

// countFlight adds f to the figures of the broker and of its group, until it is complete.
func (s *Session) countFlight(f *flight.Flight[Group]) {
	s.unacknowledged.Add(f.Sent)
	if f.Group != nil {
		f.Group.flights.Add(f.Sent)
	}
}

// HandleAck takes the client's PUBACK, PUBREC or PUBCOMP. One that names no flight is
// harmless: it may be for a message that has gone back to its group. One of the wrong
// type is an error, since it would leave its flight in the window for ever.
func (s *Session) HandleAck(ack *wire.Ack) *wire.Error {
	f := s.flights.Find(ack.PacketID)
	if f != nil {
		s.noteProgress(f.Group)
	}
	isGoodPubrec := ack.Type == wire.TypePubrec && !ack.Code.Failed()
	switch {
	case f == nil:
		if isGoodPubrec {
			s.client.Outbox.ReplyAck(wire.Ack{Type: wire.TypePubrel, PacketID: ack.PacketID, Code: wire.PacketIDNotFound})
		}
		return nil
	case !f.Accepts(ack.Type): // [MQTT-4.3.2-4], [MQTT-4.3.3-8]
		return wire.Errorf(wire.ProtocolError, "%v for packet %d, a QoS %d message that awaits %v", ack.Type, f.ID, f.QoS, f.Awaits())
	case isGoodPubrec:
		s.flights.MarkAnswered(f)
		s.markReceived(f)
	default:
		if ack.Code.Failed() && !f.Received { // [MQTT-4.8.2-6]
			s.queue.countDrop(report.Rejected)
		}
		if f.Group != nil {
			f.Group.completed++
		}
		s.complete(f)
	}
	return nil
}

// markReceived takes a QoS 2 flight into the second half of its exchange.
func (s *Session) markReceived(f *flight.Flight[Group]) {
	f.Received = true
	s.saveFlight(f)
	s.client.Outbox.Pubrel(f.Delivery, f.ID)
}

func (s *Session) saveFlight(f *flight.Flight[Group]) {
	if f.Stored != nil {
		s.journal.SaveSent(f.Delivery, s.stored, f.ID, f.Received)
	}
}

// complete ends f, which must not be used again.
func (s *Session) complete(f *flight.Flight[Group]) {
	d, g := f.Delivery, f.Group
	s.untrack(f)
	if g != nil {
		g.dispatcher.onComplete(d.Message)
	}
	s.free(d)
}

// untrack is the part of complete that concerns the session. The delivery is still kept.
func (s *Session) untrack(f *flight.Flight[Group]) {
	s.unacknowledged.Remove(f.Sent)
	if f.Group != nil {
		f.Group.flights.Remove(f.Sent)
	}
	s.flights.Complete(f)
}

// resendFlights repeats what an earlier connection left open [MQTT-4.4.0-1],
// within the Receive Maximum of the new one.
func (s *Session) resendFlights() {
	c, all := s.client, &s.flights
	for all.Stale() > 0 && all.Len()-all.Stale() < c.Window && c.Outbox.HasRoom() {
		s.resend(all.TakeStale())
	}
}

func (s *Session) resend(f *flight.Flight[Group]) {
	out := &s.client.Outbox
	if f.Received {
		out.Pubrel(f.Delivery, f.ID)
		return
	}
	if !s.mayReceive(f.Message) {
		s.abandon(f, report.Denied)
		return
	}
	fits := out.Publish(f.Delivery, f.ID, true)
	if !fits {
		s.abandon(f, report.TooLarge)
		return
	}
	s.report.Redelivered++
}

// abandon drops a flight that cannot be sent again. At QoS 2 the client may hold its
// identifier, and without a PUBREL would take the next message with it for a repeat.
func (s *Session) abandon(f *flight.Flight[Group], reason report.DropReason) {
	s.queue.countDrop(reason)
	if f.QoS == 2 {
		s.markReceived(f)
	} else {
		s.complete(f)
	}
}

// dropFlights is for a session that has ended. What it had at QoS 2 from a group never
// goes to another member [MQTT-4.8.2-5].
func (s *Session) dropFlights() {
	for _, f := range s.flights.InOrder() {
		if !f.Received {
			s.countDiscard(f.Delivery, s.queue.owner, report.SessionEnded)
		}
		s.complete(f)
	}
}
