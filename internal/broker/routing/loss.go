package routing

// A Loss is what the end of a connection, or of a session, would do to the session's messages.
// embedbroker.Outcome says what each field means.
type Loss struct {
	Subscriptions           int
	Returned, Kept, Dropped int
	EndedGroups             map[*Group]int // and how many messages each drops
	HasWill                 bool
}

// Dropping returns how many messages are dropped in all.
func (l Loss) Dropping() int {
	count := l.Dropped
	for _, dropped := range l.EndedGroups {
		count += dropped
	}
	return count
}

// Loss foresees [Router.Disconnect] if the session is connected, and with ends also [Router.EndSession].
func (s *Session) Loss(ends bool) Loss {
	loss := Loss{EndedGroups: map[*Group]int{}, HasWill: s.will != nil}
	switch t := s.queue.tail; {
	case ends:
		loss.Subscriptions, loss.Dropped = len(s.subscriptions), s.Waiting()
		for g := range s.groups {
			if len(g.members()) == 1 {
				loss.EndedGroups[g] = g.Waiting()
			}
		}
	case t != nil: // see queue.leaveOnDisk
		loss.Kept = t.headLength + t.length
		loss.Dropped = s.Waiting() - loss.Kept
	default:
		loss.Kept = s.Waiting()
	}
	for f := range s.flights.All {
		_, groupEnds := loss.EndedGroups[f.Group]
		switch {
		case f.Received: // the client has it, and owes only the last packet of the exchange
		case returnsToGroup(f) && groupEnds:
			loss.EndedGroups[f.Group]++
		case returnsToGroup(f):
			loss.Returned++
		case ends:
			loss.Dropped++
		default:
			loss.Kept++
		}
	}
	return loss
}
