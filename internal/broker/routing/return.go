package routing

import (
	"slices"

	"example.com/mq/internal/broker/flight"
	"example.com/mq/internal/broker/message"
)

// This file gives a group back what a member has not acknowledged when its connection ends. That
// can be 65,535 messages, so many go back in steps. The group hands out nothing meanwhile, since
// it would overtake them.

// maxReturns is how many go back in one step.
const maxReturns = 256

// returnSharedFlights puts unacknowledged QoS 1 messages back at the head of
// their groups, in order, and returns those groups. QoS 2 stays with the
// session [MQTT-4.8.2-4].
func (s *Session) returnSharedFlights() (groups []*Group) {
	if s.flights.Shared() == 0 {
		return nil
	}
	areMany := s.flights.Shared() > 4*maxReturns
	for _, f := range slices.Backward(s.flights.InOrder()) {
		g, d := f.Group, f.Delivery
		if !returnsToGroup(f) {
			continue
		}
		s.untrack(f)
		if d.Stored != nil {
			s.journal.SaveReturned(d)
		}
		if areMany {
			g.takeBackLater(d)
		} else {
			g.takeBack(d)
		}
		if len(groups) == 0 || groups[len(groups)-1] != g {
			groups = append(groups, g)
		}
	}
	return groups
}

func returnsToGroup(f *flight.Flight[Group]) bool {
	return f.QoS == 1 && f.Group != nil && !f.Group.hasEnded()
}

// takeBack puts the delivery of a flight that has been untracked at the head of the backlog.
func (g *Group) takeBack(d message.Delivery) {
	g.retryUndeliverable() // or else d could be set aside behind messages that came after it
	g.queue.putBack(d.Unbound())
	g.dispatcher.onComplete(d.Message)
	g.free(d)
	g.report.Redelivered++
	g.redelivered++
}

func (g *Group) takeBackLater(d message.Delivery) {
	g.returning.PushBack(d)
	if g.returning.Len() == 1 {
		g.clock.After(0, g.takeBackSome)
	}
}

func (g *Group) takeBackSome() {
	for range min(g.returning.Len(), maxReturns) {
		g.takeBack(g.returning.Pop())
	}
	if g.returning.Len() > 0 {
		g.clock.After(0, g.takeBackSome)
	} else {
		g.Dispatch()
	}
}
