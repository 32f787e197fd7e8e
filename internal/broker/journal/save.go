package journal

import (
	"time"

	"example.com/mq/internal/broker/message"
	"example.com/mq/internal/store"
)

// These name what is stored. Zero means that it is not.
type (
	// A SessionID names a session that can outlast its connection.
	SessionID store.Number
	// A SubscriptionID names a subscription of a stored session.
	SubscriptionID store.Number
	// A GroupID names a shared group.
	GroupID store.Number
	// A RetainedID names the retained message of a topic.
	RetainedID store.Number
	// An UnreleasedID names a client's QoS 2 publish that awaits its PUBREL.
	UnreleasedID store.Number
)

// A Session is what is stored of a session itself.
type Session struct {
	ClientID  string
	User      string
	Expiry    uint32 // in seconds
	Connected bool
	Left      time.Duration // when it went offline, unless it is connected
	Will      *message.Message
	WillDelay uint32 // in seconds
}

// AddSession returns the id for a new session. SaveSession must follow.
func (j *Journal) AddSession() SessionID { return SessionID(j.add(&store.Session{})) }

// SaveSession stores a session as it is now. Only a will that has a delay is stored with it.
func (j *Journal) SaveSession(id SessionID, s Session) {
	if id == 0 {
		return
	}
	r := &store.Session{ClientID: s.ClientID, User: s.User, Expiry: s.Expiry}
	if !s.Connected {
		r.Left = j.clock.ToUnixNano(s.Left)
	}
	if s.Will != nil && s.WillDelay > 0 {
		r.Will, r.WillDelay = j.messageRecord(s.Will), s.WillDelay
	}
	j.replace(store.Number(id), r)
}

// RemoveSession removes the session itself. Its caller removes what the session holds.
func (j *Journal) RemoveSession(id SessionID) { j.remove(store.KindSession, store.Number(id)) }

// A Subscription is what is stored of one.
type Subscription struct {
	Session           SessionID
	Group             GroupID // zero unless the filter is shared
	Filter            string
	IDs               message.SubscriptionIDs
	QoS               byte
	NoLocal           bool
	RetainAsPublished bool
}

// SaveSubscription stores a subscription, and returns its id. For a new one, id is zero.
func (j *Journal) SaveSubscription(id SubscriptionID, s Subscription) SubscriptionID {
	r := &store.Subscription{
		Session: store.Number(s.Session), Group: store.Number(s.Group), Filter: s.Filter,
		Identifier: s.IDs.Encoded(), QoS: s.QoS, NoLocal: s.NoLocal, RetainAsPublished: s.RetainAsPublished,
	}
	if id == 0 {
		return SubscriptionID(j.add(r))
	}
	j.replace(store.Number(id), r)
	return id
}

// RemoveSubscription undoes SaveSubscription.
func (j *Journal) RemoveSubscription(id SubscriptionID) {
	j.remove(store.KindSubscription, store.Number(id))
}

// AddGroup stores a new group.
func (j *Journal) AddGroup(filter string) GroupID {
	return GroupID(j.add(&store.Group{Filter: filter}))
}

// RemoveGroup undoes AddGroup.
func (j *Journal) RemoveGroup(id GroupID) { j.remove(store.KindGroup, store.Number(id)) }

// AddUnreleased stores the packet identifier of a QoS 2 publish from a session.
func (j *Journal) AddUnreleased(session SessionID, packetID uint16) UnreleasedID {
	return UnreleasedID(j.add(&store.Unreleased{Session: store.Number(session), PacketID: packetID}))
}

// RemoveUnreleased undoes AddUnreleased.
func (j *Journal) RemoveUnreleased(id UnreleasedID) { j.remove(store.KindUnreleased, store.Number(id)) }

// AddRetained stores m as its topic's retained message. It must own its bytes.
func (j *Journal) AddRetained(m *message.Message) RetainedID {
	if j == nil {
		return 0
	}
	return RetainedID(j.add(&store.Retained{Message: j.messageRecord(m)}))
}

// RemoveRetained undoes AddRetained.
func (j *Journal) RemoveRetained(id RetainedID) { j.remove(store.KindRetained, store.Number(id)) }

func (j *Journal) messageRecord(m *message.Message) *store.Message {
	return &store.Message{
		Topic: m.Topic, Payload: m.Payload, Properties: m.Properties, QoS: m.QoS, Retain: m.Retain,
		Publisher: m.PublisherID, Arrived: j.clock.ToUnixNano(m.Arrived), HasExpiry: m.HasExpiry, Lifetime: m.Lifetime,
	}
}

// messageOf is the reverse of messageRecord. It shares the record's bytes, which never change.
func (j *Journal) messageOf(r *store.Message) *message.Message {
	m := &message.Message{
		Topic: r.Topic, Payload: r.Payload, Properties: r.Properties, Flags: message.Flags{QoS: r.QoS, Retain: r.Retain},
		PublisherID: r.Publisher, Arrived: j.clock.FromUnixNano(r.Arrived), HasExpiry: r.HasExpiry, Lifetime: r.Lifetime,
	}
	m.MarkKept()
	return m
}
