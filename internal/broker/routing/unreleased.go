package routing

import (
	"maps"

	"example.com/mq/internal/broker/journal"
)

// unreleased is a client's QoS 2 publish that has been routed and awaits its PUBREL. Until
// then, another publish with its packet identifier may be a repeat.
type unreleased struct {
	sentOn uint64 // the number of the client that last sent it
	stored journal.UnreleasedID
}

// IsRepeat reports whether a QoS 2 publish has been routed already [MQTT-4.3.3-10]. A repeat
// on a new connection must have DUP set. Without it, the client has lost its state, and this
// is another message.
func (s *Session) IsRepeat(packetID uint16, duplicate bool) bool {
	u, found := s.unreleased[packetID]
	return found && (duplicate || u.sentOn == s.client.number)
}

// AwaitRelease remembers a QoS 2 publish. It comes before the PUBREC.
func (s *Session) AwaitRelease(packetID uint16) {
	u := s.unreleased[packetID]
	if s.IsStored() && u.stored == 0 {
		u.stored = s.journal.AddUnreleased(s.stored, packetID)
	}
	s.GateOnChanges()
	if u.sentOn != s.client.number {
		u.sentOn = s.client.number
		s.client.unreleased++
	}
	s.setUnreleased(packetID, u)
}

func (s *Session) setUnreleased(packetID uint16, u unreleased) {
	if s.unreleased == nil {
		s.unreleased = map[uint16]unreleased{}
	}
	s.unreleased[packetID] = u
}

// HandlePubrel forgets a QoS 2 publish, and reports whether there was one. It comes before the
// PUBCOMP, which must wait for the disk: after a crash, the next message with this
// identifier would otherwise be taken for a repeat.
func (s *Session) HandlePubrel(packetID uint16) (found bool) {
	u, found := s.unreleased[packetID]
	if found && u.sentOn == s.client.number {
		s.client.unreleased--
	}
	delete(s.unreleased, packetID)
	s.journal.RemoveUnreleased(u.stored)
	s.GateOnChanges()
	return found
}

// shrinkUnreleased gives back the memory of a busy time, which the map would keep.
func (s *Session) shrinkUnreleased() {
	if len(s.unreleased) == 0 {
		s.unreleased = nil
		return
	}
	s.unreleased = maps.Collect(maps.All(s.unreleased))
}
