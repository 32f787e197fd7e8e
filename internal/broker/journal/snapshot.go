package journal

import (
	"cmp"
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
}

// newSnapshot counts every stored delivery as taking room on the disk.
func newSnapshot(j *Journal, contents *store.Contents) *Snapshot {
	j.clock.Tick() // loading may have taken long, and stored times count back from the present
	for _, q := range contents.Queues {
		j.disk.Add(backlogOf(q).Bytes)
		for i := range q.Taken {
			j.disk.Add(int64(q.Taken[i].Size() + message.FixedCost))
		}
	}
	j.noteShared(j.backend.SharedBytes())
	return &Snapshot{journal: j, contents: contents}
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
			session.Will = s.journal.messageOf(r.Will)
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
	return converted[RetainedID](s.contents.Retained, func(r *store.Retained) *message.Message { return s.journal.messageOf(r.Message) })
}

// A Backlog is the deliveries of one queue that have never been sent. They stay on disk.
type Backlog struct {
	Length    int
	Bytes     int64 // the sum of their costs
	MayExpire bool
}

func backlogOf(q *store.Queue) Backlog {
	return Backlog{Length: q.Waiting, Bytes: q.Bytes + int64(q.Waiting)*int64(message.FixedCost), MayExpire: q.Expiring > 0}
}

// Backlogs ranges over them. The session or the group of one may have ended, and then the
// caller must pass it to [Journal.DropQueue].
func (s *Snapshot) Backlogs() iter.Seq2[QueueID, Backlog] {
	return converted[QueueID](s.contents.Queues, backlogOf)
}

// A Delivery is a stored copy that has been sent. Its session or its group may have ended since.
type Delivery struct {
	message.Delivery
	Queue    QueueID
	Session  SessionID // whom it was sent to
	PacketID uint16    // zero if it has gone back to its group
	Received bool      // QoS 2: the PUBREC had come
}

// Deliveries returns those copies. The caller must pass each to [Journal.Ref] or [Journal.Remove].
func (s *Snapshot) Deliveries() []Delivery {
	var all []Delivery
	for queue, q := range s.contents.Queues {
		for i := range q.Taken {
			d := &q.Taken[i]
			all = append(all, Delivery{s.journal.deliveryOf(queue, d), QueueID(queue), SessionID(d.Session), d.PacketID, d.Received})
		}
	}
	slices.SortFunc(all, func(x, y Delivery) int { return cmp.Compare(x.Stored.Number, y.Stored.Number) })
	return all
}
