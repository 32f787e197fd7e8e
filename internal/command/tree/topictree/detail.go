package topictree

import (
	"slices"
	"time"

	"example.com/mq/pkg/client"
)

const (
	historyLength  = 60
	historyPayload = 2 << 10 // the largest payload that history keeps
	// These are what the structures take, beyond their text.
	sampleOverhead, propertiesOverhead, userOverhead = 80, 144, 64
)

// A detail is what only the explorer shows of a topic.
type detail struct {
	properties *client.Properties
	history    []Sample
}

// A Sample is an earlier message.
type Sample struct {
	Arrived time.Time
	Payload string
}

func (s Sample) cost() int { return sampleOverhead + cost(len(s.Payload)) }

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
	if !t.detailed || e.messages == 0 || e.has(omittedFlag) || len(e.payload) > historyPayload {
		return
	}
	sample := Sample{t.began.Add(e.arrived), e.payload}
	charged := e.name != t.followed // The followed topic's history is outside the limits.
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

// Follow returns the properties of a topic's last message, which may be nil, and
// the messages before it, oldest first. Until another is followed, the topic's
// history is outside the limits, so it grows even when no other can.
func (t *Tree) Follow(topic string) (*client.Properties, []Sample) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if former := t.detailOf(t.followed); former != nil && topic != t.followed {
		if former.historyCost() > t.historyRoom() {
			former.history = nil
		}
		t.used.history += former.historyCost()
	}
	d := t.detailOf(topic)
	changed := topic != t.followed
	t.followed = topic
	if d == nil {
		return nil, nil
	}
	if changed {
		t.used.history -= d.historyCost()
	}
	return d.properties, slices.Clone(d.history)
}

func (t *Tree) detailOf(topic string) *detail {
	if e := t.list.at(t.list.seek(topic)); e != nil && e.name == topic {
		return e.detail
	}
	return nil
}
