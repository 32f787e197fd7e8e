// Package retained holds each topic's retained message: the last one that was published
// to it with the retain flag.
package retained

import (
	"example.com/mq/internal/broker/budget"
	"example.com/mq/internal/broker/clock"
	"example.com/mq/internal/broker/journal"
	"example.com/mq/internal/broker/message"
	"example.com/mq/pkg/match"
)

// levelOverhead estimates the memory that the index takes for one level of a topic.
const levelOverhead = 224

// A Store is guarded by the broker's lock. It forgets a message when that expires.
type Store struct {
	budget  *budget.Budget
	clock   *clock.Clock
	journal *journal.Journal

	topics   match.TopicIndex[entry]
	sequence uint64
	expiries *clock.Timetable
	lookups  []*Lookup // those that are under way
}

type entry struct {
	message  *message.Message
	sequence uint64 // the order of arrival
	expiry   *clock.Event
	stored   journal.RetainedID
}

// New returns an empty store.
func New(b *budget.Budget, c *clock.Clock, j *journal.Journal) *Store {
	return &Store{budget: b, clock: c, journal: j, expiries: c.NewTimetable()}
}

// Len returns the number of topics that have a retained message.
func (s *Store) Len() int { return s.topics.Len() }

// Bytes estimates the memory of the messages and their index.
func (s *Store) Bytes() int {
	return s.budget.Used().RetainedBytes + levelOverhead*s.topics.LevelCount()
}

// cost allows for the allocator's rounding, and for the index's copy of the topic.
func cost(m *message.Message) int { return m.Size() + m.Size()/8 + len(m.Topic) }

// Has reports whether a topic has a retained message.
func (s *Store) Has(topic string) bool {
	_, found := s.topics.Get(topic)
	return found
}

// HasRoomFor reports whether m may be retained. A topic's message can always be
// cleared, or replaced by one that is no larger.
func (s *Store) HasRoomFor(m *message.Message) bool {
	room := s.budget.Limits().Retained - s.Bytes()
	growth := cost(m)
	if m.ClearsRetained() || growth <= room {
		return true
	}
	if old, found := s.topics.Get(m.Topic); found {
		growth -= cost(old.message)
	}
	return growth <= max(room, 0)
}

// Set makes m its topic's retained message, or with an empty payload clears the topic.
func (s *Store) Set(m *message.Message) {
	if m.ClearsRetained() {
		s.remove(m.Topic, m)
		return
	}
	m = m.Keep()
	s.Put(m, s.journal.AddRetained(m))
}

// Put is Set for a message that owns its bytes and is in storage already.
func (s *Store) Put(m *message.Message, stored journal.RetainedID) {
	old, found := s.topics.Get(m.Topic)
	if found {
		s.release(old)
	}
	s.sequence++
	for _, l := range s.lookups {
		l.noteSet(m, old)
	}
	e := entry{message: m, sequence: s.sequence, stored: stored}
	if m.HasExpiry {
		e.expiry = s.expiries.After(m.ExpiresAt()-s.clock.Now(), func() { s.Delete(m.Topic) })
	}
	s.topics.Set(m.Topic, e)
	s.budget.AddRetained(cost(m))
}

// Delete clears a topic.
func (s *Store) Delete(topic string) { s.remove(topic, nil) }

// remove clears a topic. clearedBy is the publish that does so, if it is one.
func (s *Store) remove(topic string, clearedBy *message.Message) {
	old, found := s.topics.Get(topic)
	if !found {
		return
	}
	s.release(old)
	s.topics.Delete(topic)
	s.sequence++
	for _, l := range s.lookups {
		l.noteRemoved(old, clearedBy)
	}
}

func (s *Store) release(e entry) {
	s.budget.AddRetained(-cost(e.message))
	e.expiry.Stop()
	s.journal.RemoveRetained(e.stored)
}

// Close empties the store in memory, and leaves storage as it is. It stops the timers,
// which would keep a closed broker in memory.
func (s *Store) Close() {
	for _, e := range s.topics.All() {
		e.expiry.Stop()
	}
	s.topics = match.TopicIndex[entry]{}
	s.budget.AddRetained(-s.budget.Used().RetainedBytes)
}
