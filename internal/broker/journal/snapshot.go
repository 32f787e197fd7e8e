package journal

import (
	"iter"
	"slices"

	"example.com/mq/internal/broker/message"
	"example.com/mq/internal/store"
)

// A Snapshot is what was stored when the broker last stopped, in the broker's own terms.
// Each method ranges over one kind of thing, oldest first.
type Snapshot struct {
	journal  *Journal
	contents *store.Contents
	messages map[store.Number]*message.Message
}

func newSnapshot(j *Journal, contents *store.Contents) *Snapshot {
	s := &Snapshot{journal: j, contents: contents, messages: map[store.Number]*message.Message{}}
	j.clock.Tick() // loading may have taken long, and stored times count back from the present
	for n, r := range contents.Messages {
		s.messages[n] = s.message(r)
		s.messages[n].Record = uint64(n)
		delete(contents.Messages, n) // so that the bytes are not held twice
	}
	for _, r := range contents.Retained {
		s.messages[r.Message].References++
	}
	for _, r := range contents.Deliveries {
		s.messages[r.Message].References++
	}
	return s
}

func (s *Snapshot) message(r *store.Message) *message.Message {
	borrowed := message.Message{
		Topic: r.Topic, Payload: r.Payload, Properties: r.Properties, Flags: message.Flags{QoS: r.QoS, Retain: r.Retain},
		PublisherID: r.Publisher, Arrived: s.journal.clock.FromUnixNano(r.Arrived), HasExpiry: r.HasExpiry, Lifetime: r.Lifetime,
	}
	return borrowed.Keep()
}

// converted ranges over records in order, under their ids and in another form.
func converted[ID ~uint64, R, V any](records map[store.Number]R, convert func(R) V) iter.Seq2[ID, V] {
	return func(yield func(ID, V) bool) {
		for n, r := range store.InOrder(records) {
			if !yield(ID(n), convert(r)) {
				return
			}
		}
	}
}

// Sessions ranges over the sessions.
func (s *Snapshot) Sessions() iter.Seq2[SessionID, Session] {
	return converted[SessionID](s.contents.Sessions, func(r *store.Session) Session {
		session := Session{ClientID: r.ClientID, User: r.User, Expiry: r.Expiry, Connected: r.Left == 0, WillDelay: r.WillDelay}
		if !session.Connected {
			session.Left = s.journal.clock.FromUnixNano(r.Left)
		}
		if r.Will != nil {
			session.Will = s.message(r.Will)
		}
		return session
	})
}

// Subscriptions ranges over the subscriptions. The session and the group of each are in the snapshot.
func (s *Snapshot) Subscriptions() iter.Seq2[SubscriptionID, Subscription] {
	return converted[SubscriptionID](s.contents.Subscriptions, func(r *store.Subscription) Subscription {
		return Subscription{
			Session: SessionID(r.Session), Group: GroupID(r.Group), Filter: r.Filter,
			IDs: message.NewSubscriptionIDs(slices.Clip(r.Identifier)), QoS: r.QoS, NoLocal: r.NoLocal, RetainAsPublished: r.RetainAsPublished,
		}
	})
}

// Groups ranges over the groups' filters. A group may have had no member that was stored.
func (s *Snapshot) Groups() iter.Seq2[GroupID, string] {
	return converted[GroupID](s.contents.Groups, func(r *store.Group) string { return r.Filter })
}

// Unreleased is a QoS 2 publish from a session that awaits its PUBREL.
type Unreleased struct {
	Session  SessionID
	PacketID uint16
}

// Unreleased ranges over those publishes. The session of each is in the snapshot.
func (s *Snapshot) Unreleased() iter.Seq2[UnreleasedID, Unreleased] {
	return converted[UnreleasedID](s.contents.Unreleased, func(r *store.Unreleased) Unreleased {
		return Unreleased{SessionID(r.Session), r.PacketID}
	})
}

// Retained ranges over the retained messages.
func (s *Snapshot) Retained() iter.Seq2[RetainedID, *message.Message] {
	return converted[RetainedID](s.contents.Retained, func(r *store.Retained) *message.Message { return s.messages[r.Message] })
}

// A Delivery is a stored copy, and where it was. Its session or its group may have ended since.
type Delivery struct {
	message.Delivery
	Session  SessionID // its owner, or the member that a group's copy was sent to
	Group    GroupID
	PacketID uint16 // zero unless it was sent
	Received bool   // QoS 2: the PUBREC had come
}

// Deliveries ranges over the stored copies. The caller must pass each to
// [Journal.Ref] or [Journal.Remove].
func (s *Snapshot) Deliveries() iter.Seq[Delivery] {
	return func(yield func(Delivery) bool) {
		for n, r := range store.InOrder(s.contents.Deliveries) {
			d := message.Delivery{
				Message: s.messages[r.Message],
				IDs:     message.NewSubscriptionIDs(r.Identifiers),
				Stored:  &message.DeliveryRecord{Number: uint64(n), Session: uint64(r.Session), Group: uint64(r.Group)},
				Flags:   message.Flags{QoS: r.QoS, Retain: r.Retain},
			}
			if !yield(Delivery{d, SessionID(r.Session), GroupID(r.Group), r.PacketID, r.Received}) {
				return
			}
		}
	}
}
