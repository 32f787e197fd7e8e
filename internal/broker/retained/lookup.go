package retained

import (
	"container/list"
	"runtime"
	"slices"
	"strings"

	"example.com/mq/internal/broker/message"
	"example.com/mq/pkg/match"
)

const (
	takeStep = 512      // messages that are taken under one hold of the lock
	sortStep = 16 << 10 // comparisons
)

// A Lookup hands out the retained messages that a filter matches, oldest first, in steps between
// which the store may change. Call Search until it is done, then Sort and BeginTaking, then Take
// until it is done, and last Close.
//
// A message is handed out only while it is its topic's newest. What is set after the start follows
// the rest, and so does the clearing of a topic whose message was handed out. So whoever takes it
// all has the store as it is at the last step.
type Lookup struct {
	store  *Store
	filter match.Filter
	wanted func(*message.Message) bool
	start  uint64 // the store's sequence when the lookup began
	taken  uint64 // the sequence of the last message that was handed out

	isTaking bool

	search *match.TopicSearch[entry]
	steps  []Matches // what each step has found; one slice would have to be copied to grow
	found  Matches   // all of that once it is sorted, less what has been taken

	changes    list.List // of *change, oldest first, with only the last for each topic
	changeOf   map[string]*list.Element
	newChanges int  // since the last Take
	hasChanged bool // so something in found may be out of date
}

// A change is a message that has been published since the lookup began.
type change struct {
	numbered
	corrects bool // an earlier message of its topic has been handed out
}

// StartLookup starts a lookup for the messages that f matches and wanted accepts.
func (s *Store) StartLookup(f match.Filter, wanted func(*message.Message) bool) *Lookup {
	l := &Lookup{
		store: s, filter: f, wanted: wanted, start: s.sequence,
		search: s.topics.Search(f), changeOf: map[string]*list.Element{},
	}
	s.lookups = append(s.lookups, l)
	return l
}

// Close stops the store from telling the lookup of changes.
func (l *Lookup) Close() {
	l.store.lookups = slices.DeleteFunc(l.store.lookups, func(other *Lookup) bool { return other == l })
}

// Search does one step of finding the messages that were there at the start.
func (l *Lookup) Search() (done bool) {
	var found Matches
	done = l.search.Step(searchStep, func(_ string, e entry) {
		if e.sequence <= l.start && l.wanted(e.message) {
			found = append(found, numbered{e.message, e.sequence})
		}
	})
	if len(found) > 0 {
		l.steps = append(l.steps, found)
	}
	return done
}

// Sort needs no lock. It often yields the processor, or a few at once would keep all of them from the clients.
func (l *Lookup) Sort() {
	l.found = slices.Concat(l.steps...)
	l.steps = nil
	comparisons := 0
	slices.SortFunc(l.found, func(x, y numbered) int {
		comparisons++
		if comparisons%sortStep == 0 {
			runtime.Gosched()
		}
		return compareAge(x, y)
	})
}

// Len returns at most how many messages are left to take, after Sort, unless more are published.
func (l *Lookup) Len() int { return len(l.found) + l.changes.Len() }

// BeginTaking returns how many other lookups have begun to take, and are not closed yet.
func (l *Lookup) BeginTaking() (others int) {
	for _, other := range l.store.lookups {
		if other.isTaking {
			others++
		}
	}
	l.isTaking = true
	return others
}

// Take does one step of handing out. It is done when nothing is left at that moment.
func (l *Lookup) Take(take func(*message.Message)) (done bool) {
	limit := takeStep
	if len(l.found) == 0 { // each step must gain on the publishers, or the lookup might never end
		limit += l.newChanges
	}
	l.newChanges = 0
	for ; limit > 0 && l.Len() > 0; limit-- {
		next, isWanted := l.next()
		l.taken = next.sequence
		if isWanted {
			take(next.message)
		}
	}
	return l.Len() == 0
}

func (l *Lookup) next() (next numbered, isWanted bool) {
	if len(l.found) > 0 {
		next = l.found[0]
		l.found = l.found[1:]
		return next, l.isNewest(next)
	}
	next = l.changes.Front().Value.(*change).numbered
	l.removeChange(next.message.Topic)
	return next, l.wanted(next.message)
}

func (l *Lookup) isNewest(n numbered) bool {
	if !l.hasChanged {
		return true
	}
	present, _ := l.store.topics.Get(n.message.Topic)
	return present.sequence == n.sequence
}

// WillTake reports whether Take has a message for the topic that was published since the start.
func (l *Lookup) WillTake(topic string) bool { return l.changeOf[topic] != nil }

// Announce tells the lookups that are under way of a message that behaves as if it were retained,
// and is not in the store. Its bytes must not change afterwards.
func (s *Store) Announce(m *message.Message) {
	s.sequence++
	for _, l := range s.lookups {
		l.noteSet(m, entry{})
	}
}

// noteSet is told that m has taken the place of old, which is zero if the topic had no message.
func (l *Lookup) noteSet(m *message.Message, old entry) {
	if l.filter.Match(m.Topic) {
		corrects := l.supersede(m.Topic, old)
		l.addChange(m, corrects)
	}
}

// noteRemoved is told that old has left the store. A publish that cleared it is passed on only
// to correct what has been handed out, so topics that come and go leave nothing behind.
func (l *Lookup) noteRemoved(old entry, clearedBy *message.Message) {
	topic := old.message.Topic
	if !l.filter.Match(topic) {
		return
	}
	corrects := l.supersede(topic, old)
	if corrects && clearedBy != nil {
		// The publish itself is not kept, since no limit counts its properties.
		cleared := &message.Message{
			Topic: strings.Clone(topic), PublisherID: clearedBy.PublisherID, Flags: clearedBy.Flags, Arrived: clearedBy.Arrived,
		}
		l.addChange(cleared, true)
	}
}

// supersede forgets what was to be handed out for a topic, and reports whether something has been.
func (l *Lookup) supersede(topic string, old entry) (wasTaken bool) {
	l.hasChanged = true
	if l.WillTake(topic) {
		return l.removeChange(topic).corrects
	}
	return old.message != nil && old.sequence <= l.taken
}

func (l *Lookup) addChange(m *message.Message, corrects bool) {
	l.changeOf[m.Topic] = l.changes.PushBack(&change{numbered{m, l.store.sequence}, corrects})
	l.newChanges++
}

func (l *Lookup) removeChange(topic string) *change {
	element := l.changeOf[topic]
	delete(l.changeOf, topic)
	return l.changes.Remove(element).(*change)
}
