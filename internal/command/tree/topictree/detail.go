package topictree

import (
	"cmp"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"example.com/mq/pkg/client"
)

const (
	historyLength = 60
	// History keeps a payload whole up to these sizes, and of a larger one only the start.
	historyPayload, followedPayload, historyStart = 2 << 10, 16 << 10, 200
	// These are what the structures take, beyond their text.
	sampleOverhead, propertiesOverhead, userOverhead, decodingOverhead = 96, 144, 64, 96
)

// A detail is what only the explorer and --decode need of a topic.
type detail struct {
	properties *client.Properties
	decoding   *Decoding
	history    []Sample
	// hidesRetained is set when the last payload may not be the one that is retained.
	hidesRetained bool
}

// A Sample is an earlier message.
type Sample struct {
	Arrived time.Time
	// Content is the decoded payload if there is one, and else the payload. It is cut if shorter than Size.
	Content string
	Size    int
}

func (s Sample) within(limit int) Sample {
	if len(s.Content) <= limit {
		return s
	}
	end := historyStart
	for end > historyStart-utf8.UTFMax && !utf8.RuneStart(s.Content[end]) {
		end--
	}
	s.Content = strings.Clone(s.Content[:end])
	return s
}

func (s Sample) cost() int { return sampleOverhead + cost(len(s.Content)) }

func (e *entry) ensureDetail() *detail {
	if e.detail == nil {
		e.detail = &detail{}
	}
	return e.detail
}

func (d *detail) propertyCost() int {
	if d == nil || d.properties == nil {
		return 0
	}
	return propertyCost(d.properties)
}

// propertyCost returns the memory that properties take, and zero when there are none.
func propertyCost(p *client.Properties) int {
	size := len(p.ContentType) + len(p.ResponseTopic) + len(p.CorrelationData)
	for _, user := range p.User {
		size += userOverhead + len(user.Name) + len(user.Value)
	}
	if size == 0 && p.PayloadFormat == nil && p.MessageExpiry == nil {
		return 0
	}
	return propertiesOverhead + cost(size)
}

func (t *Tree) historyRoom() int { return min(t.room(), t.limits.Bytes/8-t.used.history) }

// addToHistory moves the last payload into history. When that is full, a topic makes
// room by forgetting its own oldest.
func (t *Tree) addToHistory(e *entry) {
	if !t.detailed || e.messages == 0 || e.has(omittedFlag) {
		return
	}
	content := cmp.Or(e.decoding().JSON, e.payload)
	sample := Sample{t.began.Add(e.arrived), content, len(content)}.within(followedPayload)
	charged := e.name != t.followed // The followed topic's history is outside the limits.
	if charged {
		sample = sample.within(historyPayload)
	}
	noRoom := func() bool { return charged && sample.cost() > t.historyRoom() }
	if d := e.detail; d != nil && len(d.history) > 0 && (len(d.history) == historyLength || noRoom()) {
		if charged {
			t.used.history -= d.history[0].cost()
		}
		d.history = slices.Delete(d.history, 0, 1)
	}
	if noRoom() {
		return
	}
	d := e.ensureDetail()
	d.history = append(d.history, sample)
	if charged {
		t.used.history += sample.cost()
	}
}

func (d *detail) historyCost() (sum int) {
	for _, sample := range d.history {
		sum += sample.cost()
	}
	return sum
}

// Follow returns a topic and the properties of its last message, either of which may be nil,
// and the messages before that, oldest first. Until another is followed, the topic's
// history is outside the limits, so it grows even when no other can.
func (t *Tree) Follow(topic string) (*Topic, *client.Properties, []Sample) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if former := t.detailOf(t.followed); former != nil && topic != t.followed {
		for i, sample := range former.history {
			former.history[i] = sample.within(historyPayload)
		}
		if former.historyCost() > t.historyRoom() {
			former.history = nil
		}
		t.used.history += former.historyCost()
	}
	e := t.list.find(topic)
	changed := topic != t.followed
	t.followed = topic
	if e == nil {
		return nil, nil, nil
	}
	d := cmp.Or(e.detail, &detail{})
	if changed {
		t.used.history -= d.historyCost()
	}
	return new(t.topic(e)), d.properties, slices.Clone(d.history)
}

func (t *Tree) detailOf(topic string) *detail {
	if e := t.list.find(topic); e != nil {
		return e.detail
	}
	return nil
}
