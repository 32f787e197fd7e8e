package backlog_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"example.com/mq/internal/broker/backlog"
	"example.com/mq/internal/broker/message"
)

// A model is a backlog as a plain list of deliveries for each key.
type model struct {
	keyOf func(*message.Message) string
	lists map[string][]message.Delivery
}

func (m *model) size() (length, bytes int) {
	for _, list := range m.lists {
		for _, d := range list {
			length++
			bytes += d.Cost()
		}
	}
	return length, bytes
}

func (m *model) hasExpiredFirst(now time.Duration) bool {
	for _, list := range m.lists {
		if len(list) > 0 && list[0].Expired(now) {
			return true
		}
	}
	return false
}

// pop checks that d was the first of its key, and removes it.
func (m *model) pop(t *testing.T, d message.Delivery) {
	t.Helper()
	key := m.keyOf(d.Message)
	if at := slices.Index(m.lists[key], d); at != 0 {
		t.Fatalf("popped the delivery at index %d of key %q, want the first", at, key)
	}
	m.lists[key] = m.lists[key][1:]
}

func TestBacklogsAgreeWithAModel(t *testing.T) {
	byTopic := func(m *message.Message) string { return m.Topic }
	t.Run("FIFO", func(t *testing.T) {
		compareWithModel(t, &backlog.FIFO{}, func(*message.Message) string { return "" })
	})
	t.Run("Keyed", func(t *testing.T) { compareWithModel(t, backlog.NewKeyed(byTopic), byTopic) })
}

func compareWithModel(t *testing.T, b backlog.Backlog, keyOf func(*message.Message) string) {
	random := rand.New(rand.NewPCG(3, 4))
	want := model{keyOf, map[string][]message.Delivery{}}
	for step := range 5000 {
		now := time.Duration(step) * time.Second / 10
		d := message.Delivery{Message: &message.Message{
			Topic:     fmt.Sprint(random.IntN(12)),
			Payload:   make([]byte, random.IntN(100)),
			Arrived:   now,
			HasExpiry: random.IntN(4) > 0,
			Lifetime:  random.Uint32N(10),
		}}
		key := keyOf(d.Message)
		switch action := random.IntN(10); {
		case action < 3:
			b.PushBack(d)
			want.lists[key] = append(want.lists[key], d)
		case action == 3:
			b.PushFront(d)
			want.lists[key] = slices.Insert(want.lists[key], 0, d)
		case action < 7 && b.Len() > 0:
			want.pop(t, b.Pop())
		default:
			popped, found := b.PopExpired(now)
			if found != want.hasExpiredFirst(now) || found && !popped.Expired(now) {
				t.Fatalf("step %d: PopExpired found %+v, want one that has expired: %t", step, popped.Message, want.hasExpiredFirst(now))
			}
			if found {
				want.pop(t, popped)
			}
		}
		if length, bytes := want.size(); b.Len() != length || b.Bytes() != bytes {
			t.Fatalf("step %d: it has %d deliveries in %d bytes, want %d in %d", step, b.Len(), b.Bytes(), length, bytes)
		}
	}
}
