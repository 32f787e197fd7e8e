// Package topictree holds what mq tree knows of each topic, in bounded memory, and
// reads it out as the rows of a tree. A path names a row: it is a topic, or the
// levels that several topics start with.
package topictree

import (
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
	// Payload is the size of the largest that is kept.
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

	mu       sync.Mutex
	lasted   time.Duration // zero until Stop
	list     list
	lastPage int
	sweep    int // the next page to give up its payloads
	sum      tally
	names    Names // the last that was asked for
	followed string
	used     struct{ names, contents, history int }
	// Of what was left out:
	messagesOut  int64
	firstOut     string
	withoutValue int
}

// An entry is 80 bytes, and there may be a million.
type entry struct {
	name, payload   string
	detail          *detail
	messages, bytes int64
	arrived         time.Duration
	recent          meter
	size            uint32 // of the last payload, which MQTT keeps below 1<<28, with the flags above it
}

const (
	retainedFlag = 1 << (31 - iota)
	storedFlag   // the first message was a retained one
	omittedFlag  // the last payload was not kept
	sizeMask     = 1<<28 - 1
)

func (e *entry) has(flag uint32) bool { return e.size&flag != 0 }

func (e *entry) set(flag uint32, on bool) {
	if e.size &^= flag; on {
		e.size |= flag
	}
}

func (e *entry) tally() tally {
	sum := tally{topics: 1, messages: e.messages, recent: e.recent}
	if e.has(storedFlag) {
		sum.stored = 1
	}
	return sum
}

// New returns an empty tree. A detailed one also keeps properties and history.
func New(limits Limits, detailed bool) *Tree {
	return &Tree{limits: limits, detailed: detailed, began: time.Now()}
}

// Add counts a message, and reports whether it is the first of its topic. That is
// false for a topic that there is no room for.
func (t *Tree) Add(m *client.Message) (first bool) { return t.add(m, false) }

// Fill is Add for a retained message that may have come already.
func (t *Tree) Fill(m *client.Message) (first bool) { return t.add(m, true) }

func (t *Tree) add(m *client.Message, onlyFirst bool) (first bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	at := t.list.seekNear(m.Topic, t.lastPage)
	t.lastPage = at.page
	e := t.list.at(at)
	var home *page
	switch first = e == nil || e.name != m.Topic; {
	case !first && onlyFirst:
		e.set(retainedFlag, true)
		return false
	case !first:
		home = t.list[at.page]
	case t.sum.topics == t.limits.Topics || !t.makeRoom(cost(len(m.Topic))):
		if !onlyFirst {
			if t.messagesOut++; t.firstOut == "" {
				t.firstOut = m.Topic
			}
		}
		return false
	default:
		e = &entry{name: m.Topic}
		home = t.list.insert(at, e)
		t.used.names += cost(len(m.Topic))
	}

	now, change := time.Since(t.began), tally{messages: 1}
	if first {
		change.topics = 1
	}
	if first && m.Retain {
		change.stored = 1
		e.set(storedFlag, true)
	} else {
		change.recent = meter{period: uint32(now / period), current: 1}
	}
	home.sum.add(change)
	t.sum.add(change)
	e.recent.add(change.recent)
	t.remember(e)
	e.messages, e.bytes, e.arrived = e.messages+1, e.bytes+int64(len(m.Payload)), now
	if m.Retain {
		e.set(retainedFlag, len(m.Payload) > 0) // [MQTT-3.3.1-6]
	}
	t.keep(e, m)
	return first
}

// cost is about what the allocator takes for so many bytes.
func cost(size int) int { return (size + size/16 + 7) &^ 7 }

func (t *Tree) room() int { return t.limits.Bytes - t.used.names - t.used.contents - t.used.history }

// makeRoom drops payloads until so many bytes fit, if that is enough.
func (t *Tree) makeRoom(need int) bool {
	if need > t.room()+t.used.contents {
		return false
	}
	for ; ; t.sweep = (t.sweep + 1) % len(t.list) {
		if need <= t.room() {
			return true
		}
		for _, e := range t.list[t.sweep].entries {
			// Something to spare saves a sweep for each new topic.
			if need+t.limits.Bytes/1024 > t.room() && e.contentCost() > 0 {
				t.omit(e)
			}
		}
	}
}

func (e *entry) contentCost() int { return cost(len(e.payload)) + e.detail.propertyCost() }

// omit forgets the last payload and its properties.
func (t *Tree) omit(e *entry) {
	if t.used.contents -= e.contentCost(); !e.has(omittedFlag) {
		t.withoutValue++
	}
	e.set(omittedFlag, true)
	if e.payload = ""; e.detail != nil {
		e.detail.properties = nil
	}
}

// keep replaces the last payload and its properties, if they fit. Those of the
// followed topic push others out.
func (t *Tree) keep(e *entry, m *client.Message) {
	t.omit(e)
	e.size = e.size&^sizeMask | uint32(len(m.Payload))
	need := cost(len(m.Payload))
	if t.detailed {
		need += propertyCost(&m.Properties)
	}
	if len(m.Payload) > t.limits.Payload || need > t.room() && (e.name != t.followed || !t.makeRoom(need)) {
		return
	}
	t.withoutValue--
	e.set(omittedFlag, false)
	e.payload = string(m.Payload)
	if t.used.contents += need; need > cost(len(m.Payload)) {
		e.details().properties = new(m.Properties)
	}
}

// Stop ends the time that rates are taken over.
func (t *Tree) Stop() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.lasted = max(time.Since(t.began), 1)
}

// Totals describes the whole tree.
func (t *Tree) Totals() Totals {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.totals(t.sum)
}

// LeftOut has a sentence for each limit that cost something.
func (t *Tree) LeftOut() (sentences []string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	size := func(n int) string { return units.BytesSize(float64(n)) }
	if t.messagesOut > 0 {
		sentences = append(sentences, fmt.Sprintf("messages left out: %d, on further topics such as %.80q; the tree holds %d topics or %s, so narrow the filter",
			t.messagesOut, t.firstOut, t.limits.Topics, size(t.limits.Bytes)))
	}
	if t.withoutValue > 0 {
		sentences = append(sentences, fmt.Sprintf("payloads left out: %d; the tree keeps up to %s of one and %s in all, names included, and 'mq sub' shows any",
			t.withoutValue, size(t.limits.Payload), size(t.limits.Bytes)))
	}
	return sentences
}

// A Topic is what is known of one, at a moment.
type Topic struct {
	Name string
	Totals
	Bytes    int64 // of all its payloads
	Retained bool
	// The rest is about the last message. Its Payload is empty if Omitted.
	Arrived time.Time
	Payload string
	Size    int
	Omitted bool
}

func (t *Tree) topic(e *entry) Topic {
	return Topic{
		Name: e.name, Totals: t.totals(e.tally()), Bytes: e.bytes, Retained: e.has(retainedFlag),
		Arrived: t.began.Add(e.arrived), Payload: e.payload, Size: int(e.size & sizeMask), Omitted: e.has(omittedFlag),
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
