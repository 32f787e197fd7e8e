package topictree

import (
	"hash/maphash"

	"example.com/mq/pkg/client"
)

// A TopicSet keeps a hash in place of each name, so a million take about 20 MB. The zero value is empty.
type TopicSet struct {
	seed   maphash.Seed
	hashes map[uint64]struct{}
}

// Add puts a topic in the set.
func (s *TopicSet) Add(topic string) {
	if s.hashes == nil {
		s.seed, s.hashes = maphash.MakeSeed(), map[uint64]struct{}{}
	}
	s.hashes[maphash.String(s.seed, topic)] = struct{}{}
}

// Has reports whether a topic has been added.
func (s *TopicSet) Has(topic string) bool {
	if s.hashes == nil {
		return false
	}
	_, found := s.hashes[maphash.String(s.seed, topic)]
	return found
}

// Pass is [Tree.Add] for a message that does not count, since --where left it out. A topic
// that has a row keeps it, as superseded. It loses its mark if the retained message is replaced.
func (t *Tree) Pass(m *client.Message) (first bool) { return t.pass(m, false) }

// PassAgain is Pass for a retained message that may have come already, and so supersedes nothing.
func (t *Tree) PassAgain(m *client.Message) (first bool) { return t.pass(m, true) }

func (t *Tree) pass(m *client.Message, again bool) (first bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	e := t.list.find(m.Topic)
	if e == nil {
		first = !t.passed.Has(m.Topic) && len(t.passed.hashes) < t.limits.Topics
		if first {
			t.passed.Add(m.Topic)
		}
		return first
	}
	if !again {
		e.set(supersededFlag, true)
	}
	if m.Retain {
		e.set(retainedFlag, false)
	}
	return false
}

// Passed counts the topics whose first message did not count.
func (t *Tree) Passed() int {
	t.mu.Lock()
	defer t.mu.Unlock()
	return len(t.passed.hashes)
}

// IsRetained reports whether a topic is marked as retained.
func (t *Tree) IsRetained(topic string) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	e := t.list.find(topic)
	return e != nil && e.has(retainedFlag)
}

// Unmark notes that a topic is no longer retained.
func (t *Tree) Unmark(topic string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if e := t.list.find(topic); e != nil {
		e.set(retainedFlag, false)
	}
}
