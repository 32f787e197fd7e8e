package embedbroker_test

import (
	"bytes"
	"log/slog"
	"testing"
	"time"

	"example.com/mq/internal/mqtt/wire"
	"example.com/mq/pkg/embedbroker"
	"example.com/mq/pkg/match"
)

func TestRetainedTree(t *testing.T) {
	topics := []string{
		"home/kitchen/temperature", "home/kitchen/humidity", "home/garage/temperature", "home/garage/door",
		"home", "office/desk/temperature",
	}
	want := map[string]int{"home/+/temperature": 2, "home/kitchen/#": 2, "home/#": 5, "home/+/#": 4, "+/+/temperature": 3}
	simulateEachVersion(t, config{}, func(r *rig) {
		pub := r.connect("pub")
		for _, topic := range topics {
			pub.publish(retained(message(topic, topic, 1)))
		}
		for filter, count := range want {
			r.equal(filter, len(r.subscriber(filter, filter, 1).drain()), count)
		}
		r.subscriber("oldest first", "#", 0).wantPending(topics...)

		for _, topic := range topics {
			pub.publish(retained(message(topic, "", 1)))
		}
		r.subscriber("late", "#", 1).wantPending()
		r.equal("retained", r.broker.Stats().Retained, 0)
	})
}

func TestRetainFlagMarksOnlyStoredMessages(t *testing.T) {
	simulateEachVersion(t, config{}, func(r *rig) {
		live := r.subscriber("live", "t", 0)
		pub := r.connect("pub")
		pub.publish(retained(message("t", "old", 1)))
		pub.publish(retained(message("t", "new", 1)))
		pub.publish(message("t", "passing", 1))
		live.expect(message("t", "old", 0))
		r.equal("stored", r.subscriber("late", "t", 0).pending(), []*wire.Publish{retained(message("t", "new", 0))})
	})
}

func TestRetainAsPublished(t *testing.T) {
	simulate(t, wire.V5, config{}, func(r *rig) {
		sub := r.connect("sub")
		pub := r.connect("pub")
		sub.request(nil, wire.Subscription{Filter: "t", RetainAsPublished: true})
		for _, m := range []*wire.Publish{retained(message("t", "a", 0)), message("t", "b", 0)} {
			pub.send(m)
			sub.expect(m)
		}
	})
}

func TestRetainHandling(t *testing.T) {
	for name, tc := range map[string]struct {
		handling     wire.RetainHandling
		first, again int
	}{
		"always": {wire.RetainedAlways, 1, 1},
		"if new": {wire.RetainedIfNew, 1, 0},
		"never":  {wire.RetainedNever, 0, 0},
	} {
		t.Run(name, func(t *testing.T) {
			simulate(t, wire.V5, config{}, func(r *rig) {
				c := r.connect("c")
				c.publish(retained(message("t", "a", 0)))
				for _, want := range []int{tc.first, tc.again} {
					c.request(nil, wire.Subscription{Filter: "t", RetainHandling: tc.handling})
					r.equal("messages", len(c.pending()), want)
				}
			})
		})
	}
}

func TestRetainedExpiry(t *testing.T) {
	simulate(t, wire.V5, config{}, func(r *rig) {
		pub := r.connect("pub")
		for _, topic := range []string{"mortal", "replaced"} {
			pub.publish(retained(carrying(property(wire.MessageExpiry, 10), message(topic, "old", 0))))
		}
		pub.publish(retained(message("replaced", "new", 0)))
		r.advance(4 * time.Second)
		r.equal("properties", r.subscriber("early", "mortal", 0).receive().Properties, property(wire.MessageExpiry, 6))
		r.advance(6 * time.Second)
		r.equal("retained", r.broker.Stats().Retained, 1)
		r.subscriber("late", "#", 0).wantPending("new")
	})
}

func TestRetainedMessagesPassTheQueueLimit(t *testing.T) {
	simulateEachVersion(t, config{MaxQueueBytes: 4 << 10}, func(r *rig) {
		pub := r.connect("pub")
		for _, n := range numbers(0, 50) {
			pub.publish(retained(message(n, padded(n, 1000), 1)))
		}
		r.subscriber("sub", "#", 1).wantDrained(numbers(0, 50)...)
		r.wantDrops(nil)
	})
}

// slowPermissions permit everything, but take longer to say so than a request may hold the broker's lock.
type slowPermissions struct{ branch }

func (slowPermissions) Readable(match.Filter) (some, all bool) {
	<-time.After(10 * time.Millisecond)
	return true, true
}

// A slowLog keeps a connection out of the lock for a second after it has subscribed to "first".
type slowLog struct{}

func (slowLog) Write(line []byte) (int, error) {
	if bytes.Contains(line, []byte("first")) {
		<-time.After(time.Second)
	}
	return len(line), nil
}

// longSubscribes makes a broker give up its lock in the middle of each SUBSCRIBE.
func longSubscribes() config {
	access := embedbroker.Access{Authorize: func(string, string) embedbroker.Permissions {
		return slowPermissions{branch{match.MustParse("#")}}
	}}
	return config{Access: access, Logger: slog.New(slog.NewTextHandler(slowLog{}, nil))}
}

func TestRetainedMessageIsNotOvertakenDuringALongSubscribe(t *testing.T) {
	simulate(t, wire.V5, longSubscribes(), func(r *rig) {
		sub := r.connect("sub")
		pub := r.connect("pub")
		pub.publish(retained(message("first", "old", 1)))
		sub.send(&wire.Subscribe{PacketID: 1, Subscriptions: []wire.Subscription{{Filter: "first"}, {Filter: "second"}}})
		r.advance(time.Second / 2)
		pub.publishAll("first", 1, "new")
		r.advance(time.Second)
		var got []*wire.Publish
		for range 3 {
			if m, isMessage := next[wire.Packet](sub).(*wire.Publish); isMessage {
				got = append(got, m)
			}
		}
		r.equal("payloads", payloads(got), []string{"old", "new"})
	})
}
