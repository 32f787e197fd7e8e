package embedbroker

import (
	"slices"
	"time"

	"example.com/mq/internal/store"
)

// A slip stands for the record of one delivery. It goes with the delivery from
// queue to flight and back, and the record lasts as long as one of them holds it.
type slip struct {
	record  store.Number // zero until it is first held
	session store.Number
	group   store.Number
	holders int
}

func (b *Broker) holdSlip(d delivery) {
	if d.slip.holders++; d.slip.record == 0 {
		b.holdMessage(d.message)
		d.slip.record = b.journal.add(d.stored())
	}
}

func (b *Broker) releaseSlip(d delivery) {
	if d.slip.holders--; d.slip.holders == 0 {
		b.journal.remove(store.Deliveries, d.slip.record)
		b.releaseMessage(d.message)
	}
}

func (d delivery) stored() *store.Delivery {
	return &store.Delivery{
		Message: d.record, Session: d.slip.session, Group: d.slip.group,
		QoS: d.qos, Retain: d.retain, Identifiers: d.ids.encoded(),
	}
}

// holdMessage stores a kept message for one more record that refers to it.
func (b *Broker) holdMessage(m *message) {
	if m.references++; m.references == 1 {
		m.record = b.journal.add(b.storedMessage(m))
	}
}

func (b *Broker) releaseMessage(m *message) {
	if m.references--; m.references == 0 {
		b.journal.remove(store.Messages, m.record)
	}
}

func (b *Broker) storedMessage(m *message) *store.Message {
	return &store.Message{
		Topic: m.topic, Payload: m.payload, Properties: m.properties, QoS: m.qos, Retain: m.retain,
		Publisher: m.publisher, Arrived: b.wallClock(m.arrived), HasExpiry: m.mortal, Lifetime: m.lifetime,
	}
}

// wallClock counts back from now, since the system's clock may have been set after the start.
func (b *Broker) wallClock(t time.Duration) int64 { return time.Now().Add(t - b.now).UnixNano() }

// save stores the session itself, if it is one that is stored.
func (s *session) save() {
	if s.record == 0 {
		return
	}
	b, r := s.broker, &store.Session{ClientID: s.id, User: s.user, Expiry: s.expiry}
	if s.conn == nil {
		r.Left = b.wallClock(s.left)
	}
	if s.will != nil && s.willDelay > 0 {
		r.Will, r.WillDelay = b.storedMessage(s.will), s.willDelay
	}
	b.journal.replace(s.record, r)
}

// saveAccepted stores a session that c has just taken, and has the CONNACK wait.
// While the disk fails, a stored session still resumes: its queue must be able to drain.
func (c *conn) saveAccepted(replacesStored bool) {
	j, s := c.broker.journal, c.session
	if j != nil && s.record == 0 && s.expiry != 0 {
		s.record, s.firstCommit = j.add(&store.Session{}), j.want()
	}
	if s.save(); s.record == 0 && !replacesStored {
		return
	}
	if c.greetingCommit = j.want(); j.failing() && s.record != 0 {
		c.greetingCommit = s.firstCommit
	}
	c.awaitCommit(c.greetingCommit)
}

// save stores a subscription whose options were before, and has the SUBACK wait.
// One that is repeated unchanged needs no disk, which may be full.
func (sub *subscription) save(before subscriptionOptions) {
	s, j := sub.session, sub.session.broker.journal
	if s.record == 0 {
		return
	}
	r := &store.Subscription{
		Session: s.record, Filter: sub.filter.String(), QoS: sub.qos,
		NoLocal: sub.noLocal, RetainAsPublished: sub.retainAsPublished, Identifier: sub.id.encoded(),
	}
	if g := sub.route.group; g != nil {
		r.Group = g.record
	}
	if sub.record == 0 {
		sub.record, sub.commit = j.add(r), j.want()
	} else if !sub.equal(before) {
		j.replace(sub.record, r)
		sub.commit = j.want()
	}
	s.conn.awaitCommit(sub.commit)
}

// saveFlight stores the packet identifier of a delivery, and how far it has come.
func (s *session) saveFlight(f *flight) {
	if f.slip != nil {
		r := f.stored()
		r.Session, r.PacketID, r.Received = s.record, f.id, f.received
		s.broker.journal.replace(f.slip.record, r)
	}
}

// saveUnbound stores that a group's copy is no longer with a member.
func (b *Broker) saveUnbound(d delivery) {
	if d.slip != nil {
		b.journal.replace(d.slip.record, &store.Delivery{Message: d.record, Group: d.slip.group})
	}
}

// awaitDiskFor comes before each packet of a delivery. Exactly once rests on both
// sides knowing the same after a crash, so at QoS 2 the disk must know first.
func (c *conn) awaitDiskFor(d delivery) {
	if d.qos == 2 && d.slip != nil {
		c.awaitDisk()
	}
}

// needsDisk reports whether a publish leaves anything to store.
func needsDisk(m *message, publisher *session, recipients []recipient, groups []*group) bool {
	return m.retain || m.qos > 0 && len(groups) > 0 || m.qos == 2 && publisher.record != 0 ||
		slices.ContainsFunc(recipients, func(r recipient) bool { return r.session.stores(r.delivery) })
}

func (s *session) stores(d delivery) bool { return s.record != 0 && d.qos > 0 }

// withSlip has d stored for as long as it is held, if the session stores its kind.
func (s *session) withSlip(d delivery) delivery {
	if s.stores(d) {
		d.slip = &slip{session: s.record}
	}
	return d
}
