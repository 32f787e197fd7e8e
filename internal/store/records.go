package store

// A Number names one record, and is never used again. Numbers rise, so they also
// give the order of messages. Zero is none.
type Number uint64

// A Kind is a kind of record. Its text is part of the stored format.
type Kind string

// The kinds, each with the type of its records.
const (
	KindMessage      Kind = "messages"      // [Message]
	KindRetained     Kind = "retained"      // [Retained]
	KindSession      Kind = "sessions"      // [Session]
	KindGroup        Kind = "groups"        // [Group]
	KindSubscription Kind = "subscriptions" // [Subscription]
	KindDelivery     Kind = "deliveries"    // [Delivery]
	KindUnreleased   Kind = "unreleased"    // [Unreleased]
)

// Kinds returns every kind of record.
func Kinds() []Kind {
	return []Kind{KindMessage, KindRetained, KindSession, KindGroup, KindSubscription, KindDelivery, KindUnreleased}
}

// Times are in nanoseconds since 1970, and properties are encoded as in MQTT 5. The bolt
// back end writes a record as a CBOR map, so the keys in the tags are part of its format.

// A Message is stored once, however many records refer to it.
type Message struct {
	Topic      string `cbor:"1,keyasint"`
	Payload    []byte `cbor:"2,keyasint,omitempty"`
	Properties []byte `cbor:"3,keyasint,omitempty"`
	QoS        byte   `cbor:"4,keyasint,omitempty"`
	Retain     bool   `cbor:"5,keyasint,omitempty"`
	Publisher  string `cbor:"6,keyasint,omitempty"`
	Arrived    int64  `cbor:"7,keyasint,omitempty"`
	HasExpiry  bool   `cbor:"8,keyasint,omitempty"`
	Lifetime   uint32 `cbor:"9,keyasint,omitempty"` // in seconds
}

// Retained makes a message the retained one of its topic.
type Retained struct {
	Message Number `cbor:"1,keyasint"`
}

// A Session is one that outlives its connection.
type Session struct {
	ClientID  string   `cbor:"1,keyasint"`
	Expiry    uint32   `cbor:"2,keyasint,omitempty"` // in seconds
	Left      int64    `cbor:"3,keyasint,omitempty"` // when it went offline, or zero while connected
	Will      *Message `cbor:"4,keyasint,omitempty"`
	WillDelay uint32   `cbor:"5,keyasint,omitempty"` // in seconds
	User      string   `cbor:"6,keyasint,omitempty"` // its owner, unless it is anonymous
}

// A Group is a shared subscription, whether or not its members are stored.
type Group struct {
	Filter string `cbor:"1,keyasint"`
}

// A Subscription belongs to a stored session.
type Subscription struct {
	Session           Number `cbor:"1,keyasint"`
	Filter            string `cbor:"2,keyasint"`
	Group             Number `cbor:"3,keyasint,omitempty"`
	QoS               byte   `cbor:"4,keyasint,omitempty"`
	NoLocal           bool   `cbor:"5,keyasint,omitempty"`
	RetainAsPublished bool   `cbor:"6,keyasint,omitempty"`
	Identifier        []byte `cbor:"7,keyasint,omitempty"`
}

// A Delivery is a session's or a group's copy of a message. Once it has been
// sent it has a packet identifier, and a group's also names the member's session.
// That session, or the group, may since have ended.
type Delivery struct {
	Message     Number `cbor:"1,keyasint"`
	Session     Number `cbor:"2,keyasint,omitempty"`
	Group       Number `cbor:"3,keyasint,omitempty"`
	QoS         byte   `cbor:"4,keyasint,omitempty"`
	Retain      bool   `cbor:"5,keyasint,omitempty"`
	Identifiers []byte `cbor:"6,keyasint,omitempty"`
	PacketID    uint16 `cbor:"7,keyasint,omitempty"`
	Received    bool   `cbor:"8,keyasint,omitempty"` // QoS 2: the PUBREC has come
}

// Unreleased is a QoS 2 publish from a session that awaits its PUBREL.
type Unreleased struct {
	Session  Number `cbor:"1,keyasint"`
	PacketID uint16 `cbor:"2,keyasint"`
}

// A Record is a pointer to one of the types above. It must not change once it is in a [Batch].
type Record interface{ Kind() Kind }

// Kind returns [KindMessage].
func (*Message) Kind() Kind { return KindMessage }

// Kind returns [KindRetained].
func (*Retained) Kind() Kind { return KindRetained }

// Kind returns [KindSession].
func (*Session) Kind() Kind { return KindSession }

// Kind returns [KindGroup].
func (*Group) Kind() Kind { return KindGroup }

// Kind returns [KindSubscription].
func (*Subscription) Kind() Kind { return KindSubscription }

// Kind returns [KindDelivery].
func (*Delivery) Kind() Kind { return KindDelivery }

// Kind returns [KindUnreleased].
func (*Unreleased) Kind() Kind { return KindUnreleased }
