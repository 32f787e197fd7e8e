package store

// A Number names one record or delivery, and is never used again. Numbers rise, so they also
// give the order of messages. Zero is none.
type Number uint64

// A Kind is a kind of record. Its text is part of the stored format.
type Kind string

// The kinds, each with the type of its records.
const (
	KindRetained     Kind = "retained"      // [Retained]
	KindSession      Kind = "sessions"      // [Session]
	KindGroup        Kind = "groups"        // [Group]
	KindSubscription Kind = "subscriptions" // [Subscription]
	KindUnreleased   Kind = "unreleased"    // [Unreleased]
)

// Kinds returns every kind of record.
func Kinds() []Kind {
	return []Kind{KindRetained, KindSession, KindGroup, KindSubscription, KindUnreleased}
}

// Times are in nanoseconds since 1970, and properties are encoded as in MQTT 5. The bolt
// back end writes a record as a CBOR map, so the keys in the tags are part of its format.

// A Message is what a client published. It is part of a record or of a [Delivery].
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

// Size returns the length of the parts that vary.
func (m *Message) Size() int {
	return len(m.Topic) + len(m.Payload) + len(m.Properties) + len(m.Publisher)
}

// Retained is the retained message of a topic.
type Retained struct {
	Message *Message `cbor:"1,keyasint"`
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

// Unreleased is a QoS 2 publish from a session that awaits its PUBREL.
type Unreleased struct {
	Session  Number `cbor:"1,keyasint"`
	PacketID uint16 `cbor:"2,keyasint"`
}

// A Record is a pointer to one of the types that have a [Kind]. It must not change once it is in a [Batch].
type Record interface{ Kind() Kind }

// Kind returns [KindRetained].
func (*Retained) Kind() Kind { return KindRetained }

// Kind returns [KindSession].
func (*Session) Kind() Kind { return KindSession }

// Kind returns [KindGroup].
func (*Group) Kind() Kind { return KindGroup }

// Kind returns [KindSubscription].
func (*Subscription) Kind() Kind { return KindSubscription }

// Kind returns [KindUnreleased].
func (*Unreleased) Kind() Kind { return KindUnreleased }
