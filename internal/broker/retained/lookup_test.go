package retained_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"strconv"
	"sync"
	"testing"

	"example.com/mq/internal/broker/budget"
	"example.com/mq/internal/broker/clock"
	"example.com/mq/internal/broker/message"
	"example.com/mq/internal/broker/retained"
	"example.com/mq/pkg/match"
)

// A model is a store with a plain map of what the filter matches. Payloads count up.
type model struct {
	store  *retained.Store
	filter match.Filter
	values map[string]int
	last   int
}

func newModel(filter string) *model {
	store := retained.New(budget.New(budget.Limits{}), clock.New(&sync.Mutex{}), nil)
	return &model{store: store, filter: match.MustParse(filter), values: map[string]int{}}
}

func (m *model) set(topic string) {
	m.last++
	m.store.Set(&message.Message{Topic: topic, Payload: []byte(strconv.Itoa(m.last)), Flags: message.Flags{Retain: true}})
	if m.filter.Match(topic) {
		m.values[topic] = m.last
	}
}

func (m *model) clear(topic string) {
	m.store.Set(&message.Message{Topic: topic, Flags: message.Flags{Retain: true}})
	delete(m.values, topic)
}

// lookUp checks a whole lookup, and calls between after each step but the last.
func (m *model) lookUp(t *testing.T, between func()) (steps int) {
	t.Helper()
	l := m.store.StartLookup(m.filter, func(*message.Message) bool { return true })
	defer l.Close()
	for ; !l.Search(); steps++ {
		between()
	}
	l.Sort()
	between()
	got, newest := map[string]int{}, 0
	take := func(taken *message.Message) {
		value, _ := strconv.Atoi(string(taken.Payload))
		switch {
		case value != m.values[taken.Topic]:
			t.Fatalf("%s: got %d while its value is %d", taken.Topic, value, m.values[taken.Topic])
		case taken.ClearsRetained():
			delete(got, taken.Topic)
		case value <= newest:
			t.Fatalf("%s: got %d after %d", taken.Topic, value, newest)
		default:
			got[taken.Topic], newest = value, value
		}
	}
	for ; !l.Take(take); steps++ {
		if steps > 100 {
			t.Fatal("the lookup does not end")
		}
		between()
	}
	if !maps.Equal(got, m.values) {
		t.Fatalf("ended with %d topics, which differ from the store's %d", len(got), len(m.values))
	}
	return steps
}

func TestLookupEndsWithTheStoreAsItIs(t *testing.T) {
	const topics = 6000
	topic := func(n int) string { return fmt.Sprintf("%d/%d/%d", n%2, n, n%50) }
	random := rand.New(rand.NewPCG(5, 6))
	for _, filter := range []string{"#", "1/#", "+/+/7"} {
		// The most changes are more than a step would take by itself.
		for _, changes := range []int{0, 30, 2000} {
			t.Run(fmt.Sprint(filter, " ", changes), func(t *testing.T) {
				m := newModel(filter)
				for _, n := range random.Perm(topics) {
					m.set(topic(n))
				}
				steps := m.lookUp(t, func() {
					for range changes {
						if changed := topic(random.IntN(topics * 3 / 2)); random.IntN(3) > 0 {
							m.set(changed)
						} else {
							m.clear(changed)
						}
					}
				})
				if steps < 2 {
					t.Fatalf("it took %d steps, want several", steps)
				}
			})
		}
	}
}

func TestLookupKeepsOneChangeForATopicAndNoneForOneThatHasGone(t *testing.T) {
	m := newModel("#")
	l := m.store.StartLookup(m.filter, func(*message.Message) bool { return true })
	defer l.Close()
	for n := range 100 {
		m.set("lasting")
		m.set(strconv.Itoa(n))
		m.clear(strconv.Itoa(n))
	}
	if l.Len() != 1 {
		t.Fatalf("it keeps %d messages, want 1", l.Len())
	}
}
