// Package topictree holds what mq tree knows of each topic, in bounded memory, and
// reads it out as the rows of a tree. A path names a row: it is a topic, or the
// levels that several topics start with. The followed topic is the one that the
// explorer has selected, and an oddity is a row that looks like a mistake.
package topictree

import (
	"cmp"
	"fmt"
	"iter"
	"sync"
	"time"

	"github.com/docker/go-units"

	"example.com/mq/pkg/client"
)

// Limits bound a tree's memory.
type Limits struct {
	Topics int
	// Bytes is for names, payloads, properties and history together. History gets an
	// eighth at most, and payloads give way to names.
	Bytes int
	// Payload is the size of the largest payload that is kept.
	Payload int
}

// MemoryLimit is for a process that holds a tree with the [DefaultLimits]. With
// the program itself, that makes less than 300 MB.
const MemoryLimit = 240 << 20

// DefaultLimits are those that the manual states.
func DefaultLimits() Limits { return Limits{Topics: 1_000_000, Bytes: 80 << 20, Payload: 4 << 20} }

// A Tree is safe for concurrent use.
type Tree struct {
	limits   Limits
	detailed bool
	began    time.Time

	mu        sync.Mutex
	duration  time.Duration // zero until Stop
	list      list
	lastPage  int // where the last message's topic was
	evictPage int // the next page to give up its payloads
	sum       tally
	names     Names // the latest result of Names
	followed  string
	passed    TopicSet // the topics that have had only messages that do not count
	used      struct{ names, contents, history int }
	// These describe what the limits left out.
	messagesOut int64
	firstOut    string
	payloadsOut int
}

// An entry is what the tree holds of one topic. It is kept to 80 bytes, since there may be a million.
type entry struct {
	name, payload   string
	detail          *detail
	messages, bytes int64
	arrived         time.Duration
	recent          meter
	size            uint32 // of the last payload, which MQTT keeps below 1<<28, with the flags above it
}

const (
	retainedFlag      = 1 << (31 - iota)
	firstRetainedFlag // the first message was a retained one
	omittedFlag       // the last payload was not kept
	supersededFlag    // a message that does not count has come since
	sizeMask          = 1<<28 - 1
)

func (e *entry) has(flag uint32) bool { return e.size&flag != 0 }

func (e *entry) set(flag uint32, on bool) {
	e.size &^= flag
	if on {
		e.size |= flag
	}
}

func (e *entry) tally() tally {
	sum := tally{topics: 1, messages: e.messages, recent: e.recent}
	if e.has(firstRetainedFlag) {
		sum.initial = 1
	}
	return sum
}

// New returns an empty tree. A detailed one also keeps properties and history.
func New(limits Limits, detailed bool) *Tree {
	return &Tree{limits: limits, detailed: detailed, began: time.Now()}
}

// Add counts a message, and reports whether it is the first of its topic. That is
// false for a topic that there is no room for.
func (t *Tree) Add(m *client.Message, d Decoding) (first bool) { return t.add(m, d, false) }

// Fill is Add for a retained message that may have come already. If its topic is
// known, it only marks that as retained.
func (t *Tree) Fill(m *client.Message, d Decoding) (first bool) { return t.add(m, d, true) }

func (t *Tree) add(m *client.Message, d Decoding, onlyFirst bool) (first bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	at := t.list.seekNear(m.Topic, t.lastPage)
	t.lastPage = at.page
	if e := t.list.at(at); e != nil && e.name == m.Topic {
		if onlyFirst {
			e.set(retainedFlag, true)
			t.setHidesRetained(e, e.payload != string(m.Payload))
		} else {
			t.count(e, t.list[at.page], m, false)
			t.storePayload(e, m, d)
		}
		return false
	}

	fits := t.sum.topics != t.limits.Topics
	if fits {
		fits = t.makeRoom(cost(len(m.Topic)))
	}
	if !fits {
		if !onlyFirst {
			t.messagesOut++
			t.firstOut = cmp.Or(t.firstOut, m.Topic)
		}
		return false
	}
	e := &entry{name: m.Topic}
	pg := t.list.insert(at, e)
	t.used.names += cost(len(m.Topic))
	t.count(e, pg, m, true)
	t.storePayload(e, m, d)
	return true
}

// count adds a message to its topic's entry, to the entry's page and to the whole tree.
func (t *Tree) count(e *entry, pg *page, m *client.Message, first bool) {
	now := time.Since(t.began)
	change := tally{messages: 1}
	if first {
		change.topics = 1
	}
	if first && m.Retain {
		change.initial = 1
		e.set(firstRetainedFlag, true)
	} else {
		change.recent = meter{period: uint32(now / period), current: 1}
	}
	pg.sum.add(change)
	t.sum.add(change)
	e.recent.add(change.recent)
	t.addToHistory(e)
	e.messages++
	e.bytes += int64(len(m.Payload))
	e.arrived = now
	if m.Retain {
		e.set(retainedFlag, len(m.Payload) > 0) // [MQTT-3.3.1-6]
	}
	e.set(supersededFlag, false)
	t.setHidesRetained(e, !m.Retain && e.has(retainedFlag))
}

func (t *Tree) setHidesRetained(e *entry, hides bool) {
	if t.detailed && (hides || e.detail != nil) {
		e.ensureDetail().hidesRetained = hides
	}
}

// Stop ends the period over which rates are measured.
func (t *Tree) Stop() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.duration = max(time.Since(t.began), 1)
}

// Totals describes the whole tree.
func (t *Tree) Totals() Totals {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.totals(t.sum)
}

// LeftOut returns a sentence for each limit that has made the tree leave something out.
func (t *Tree) LeftOut() (sentences []string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	size := func(n int) string { return units.BytesSize(float64(n)) }
	if t.messagesOut > 0 {
		const format = "messages left out: %d, on further topics such as %.80q; the tree holds %d topics or %s, so narrow the filter"
		sentences = append(sentences, fmt.Sprintf(format, t.messagesOut, t.firstOut, t.limits.Topics, size(t.limits.Bytes)))
	}
	if t.payloadsOut > 0 {
		const format = "payloads left out: %d; the tree keeps up to %s of one and %s in all, names included, and 'mq sub' shows any"
		sentences = append(sentences, fmt.Sprintf(format, t.payloadsOut, size(t.limits.Payload), size(t.limits.Bytes)))
	}
	return sentences
}

// A Topic is what is known of one topic at a moment.
type Topic struct {
	Name string
	Totals
	Bytes    int64 // of all its payloads
	Retained bool
	// The rest is about the last message. Its Payload is empty if Omitted.
	Arrived  time.Time
	Payload  string
	Size     int
	Omitted  bool
	Decoding Decoding
	// Superseded is set when the topic has since had a message that does not count.
	Superseded bool
	// HidesRetained is set, in a detailed tree, when a live message has followed the retained one.
	HidesRetained bool
}

// Content returns the decoded payload if there is one, and else the payload.
func (t *Topic) Content() string { return cmp.Or(t.Decoding.JSON, t.Payload) }

func (t *Tree) topic(e *entry) Topic {
	return Topic{
		Name: e.name, Totals: t.totals(e.tally()), Bytes: e.bytes, Retained: e.has(retainedFlag),
		Arrived: t.began.Add(e.arrived), Payload: e.payload, Size: int(e.size & sizeMask), Omitted: e.has(omittedFlag),
		Decoding: e.decoding(), Superseded: e.has(supersededFlag), HidesRetained: e.detail != nil && e.detail.hidesRetained,
	}
}

// Topics yields each topic in order. The tree is locked during the loop.
func (t *Tree) Topics() iter.Seq[Topic] {
	return func(yield func(Topic) bool) {
		t.mu.Lock()
		defer t.mu.Unlock()
		for _, p := range t.list {
			for _, e := range p.entries {
				if !yield(t.topic(e)) {
					return
				}
			}
		}
	}
}
