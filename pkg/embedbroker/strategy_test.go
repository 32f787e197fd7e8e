package embedbroker_test

import (
	"fmt"
	"maps"
	"slices"
	"testing"
	"time"

	"example.com/mq/internal/mqtt/wire"
	"example.com/mq/pkg/embedbroker"
)

const everything = "$share/g/#"

// A keyedRig publishes numbered messages under keys, whichever kind the strategy hashes.
type keyedRig struct {
	*rig
	publishers map[string]*client
	byTopic    bool
}

func eachHash(t *testing.T, test func(*keyedRig)) {
	t.Helper()
	for _, strategy := range []embedbroker.Strategy{embedbroker.HashTopic, embedbroker.HashClient} {
		t.Run(string(strategy), func(t *testing.T) {
			simulate(t, wire.V5, config{Strategy: strategy}, func(r *rig) {
				test(&keyedRig{r, map[string]*client{}, strategy == embedbroker.HashTopic})
			})
		})
	}
}

// send publishes the payload "KEY:N". What is not the key differs from message to message.
func (r *keyedRig) send(key string, n int) {
	id := "key" + key
	topic := fmt.Sprint("topic", n)
	if r.byTopic {
		id = fmt.Sprint("publisher", n%3)
		topic = key
	}
	if r.publishers[id] == nil {
		r.publishers[id] = r.connect(id)
	}
	r.publishers[id].publishAll(topic, 1, fmt.Sprint(key, ":", n))
}

// owners sends one message for each of many keys, and returns who got each.
func (r *keyedRig) owners(members ...*client) map[string]*client {
	owners := map[string]*client{}
	for _, key := range numbers(0, 60) {
		r.send(key, 0)
		for _, member := range members {
			if len(member.drain()) > 0 {
				owners[key] = member
			}
		}
	}
	r.equal("keys that arrived", len(owners), 60)
	return owners
}

func keyOf(owners map[string]*client, member *client) string {
	keys := slices.Sorted(maps.Keys(owners))
	return keys[slices.IndexFunc(keys, func(key string) bool { return owners[key] == member })]
}

func TestHashMovesOnlyTheKeysThatItMust(t *testing.T) {
	eachHash(t, func(r *keyedRig) {
		a := r.subscriber("a", everything, 1)
		b := r.subscriber("b", everything, 1)
		before := r.owners(a, b)
		c := r.subscriber("c", everything, 1)
		names := map[*client]string{a: "a", b: "b", c: "c"}
		keys := map[*client]int{}
		for key, owner := range r.owners(a, b, c) {
			keys[owner]++
			if owner != before[key] && owner != c {
				r.Fatalf("key %s moved from %s to %s, and not to the newcomer", key, names[before[key]], names[owner])
			}
		}
		for member, name := range names {
			r.atLeast("keys of "+name, keys[member], 10)
		}
		c.die()
		for key, owner := range r.owners(a, b) {
			r.equal("owner of key "+key+" once the newcomer has gone", names[owner], names[before[key]])
		}
	})
}

func TestKeyStaysWithItsMemberWhileUnacknowledged(t *testing.T) {
	eachHash(t, func(r *keyedRig) {
		old := r.subscriber("old", everything, 1)
		newcomer := r.subscriber("new", everything, 1)
		key := keyOf(r.owners(old, newcomer), newcomer)
		newcomer.die()
		r.send(key, 1)
		newcomer = r.subscriber("new", everything, 1)
		r.send(key, 2)
		old.ack(old.wantPending(key+":1", key+":2")...)
		r.send(key, 3)
		held := newcomer.wantPending(key + ":3")

		// The same holds for a member that leaves the group, and still owes an answer.
		newcomer.unsubscribe(everything, wire.Success)
		r.send(key, 4)
		old.wantPending()
		newcomer.ack(held...)
		old.wantDrained(key + ":4")
		r.wantNothingQueued()
	})
}

func TestFullMemberHoldsUpOnlyItsOwnKeys(t *testing.T) {
	eachHash(t, func(r *keyedRig) {
		full := r.subscriber("full", everything, 1, with(wire.ReceiveMaximum, 2))
		free := r.subscriber("free", everything, 1)
		owners := r.owners(full, free)
		slow := keyOf(owners, full)
		quick := keyOf(owners, free)
		for n := 1; n <= 4; n++ {
			r.send(slow, n)
			r.send(quick, n)
		}
		free.wantDrained(quick+":1", quick+":2", quick+":3", quick+":4")
		full.ack(full.wantPending(slow+":1", slow+":2")[0])
		full.wantPending(slow + ":3")
		full.die()
		free.wantDrained(slow+":2", slow+":3", slow+":4")
		r.wantDrops(nil)
		r.wantNothingQueued()
	})
}

func TestStickyKeepsItsMemberUntilThatGoes(t *testing.T) {
	simulateEachVersion(t, config{Strategy: embedbroker.Sticky}, func(r *rig) {
		first := r.subscriber("first", everything, 1, with(wire.ReceiveMaximum, 1))
		pub := r.connect("pub")
		pub.publishAll("t", 1, "0")
		first.wantDrained("0")
		var others []*client
		for _, id := range numbers(0, 5) {
			others = append(others, r.subscriber(id, everything, 1))
		}
		pub.publishAll("t", 1, "1")
		pub.publishAll("u", 1, "2")
		first.wantDrained("1", "2")
		pub.publishAll("t", 1, "3", "4")
		first.die()
		var got [][]string
		for _, other := range others {
			if messages := other.drain(); len(messages) > 0 {
				got = append(got, payloads(messages))
			}
		}
		r.equal("the one successor's messages", got, [][]string{{"3", "4"}})
	})
}

func TestRandomUsesEveryMemberAndNoPattern(t *testing.T) {
	simulate(t, wire.V5, config{Strategy: embedbroker.Random}, func(r *rig) {
		a := r.subscriber("a", everything, 0)
		b := r.subscriber("b", everything, 0)
		r.subscriber("away", everything, 0, persistent).disconnect()
		r.connect("pub").publishAll("t", 0, numbers(0, 200)...)
		gotA := payloads(a.drain())
		gotB := payloads(b.drain())
		r.equal("messages", len(gotA)+len(gotB), 200)
		r.above("messages of the member that got fewer", min(len(gotA), len(gotB)), 50)
		adjacent := false
		for n := range 199 {
			adjacent = adjacent || slices.Contains(gotA, fmt.Sprint(n)) && slices.Contains(gotA, fmt.Sprint(n+1))
		}
		if !adjacent {
			r.Fatalf("member a never got two messages in a row: %v", gotA)
		}
	})
}

func TestEveryStrategyKeepsABacklogAndItsLimits(t *testing.T) {
	for _, strategy := range embedbroker.Strategies() {
		t.Run(string(strategy), func(t *testing.T) {
			simulate(t, wire.V5, config{Strategy: strategy, MaxQueueBytes: smallQueues.MaxQueueBytes}, func(r *rig) {
				sub := r.subscriber("sub", everything, 1, persistent)
				pub := r.connect("pub")
				sent := pub.publishUntilHeld("t", 1)
				sub.die()
				pub.wantReleased(1)
				r.equal("a publish to the full, offline group", pub.publish(message("t", "", 1)), wire.QuotaExceeded)
				r.connect("sub", persistent).wantDrained(numbers(0, sent)...)
				r.wantDrops(nil)
				r.wantNothingQueued()
			})
		})
	}
}

// publishUntilRefused fills the backlog of a group that is offline, with messages that
// have a topic each and expire after a minute.
func (c *client) publishUntilRefused() (accepted uint64) {
	for ; ; accepted++ {
		m := message(fmt.Sprint("topic", accepted), padded("", 1000), 1)
		code := c.publish(carrying(property(wire.MessageExpiry, 60), m))
		if code.Failed() {
			c.equal("the refusal", code, wire.QuotaExceeded)
			return accepted
		}
	}
}

func TestEveryStrategyDropsWhatHasExpiredToMakeRoom(t *testing.T) {
	for _, strategy := range embedbroker.Strategies() {
		t.Run(string(strategy), func(t *testing.T) {
			simulate(t, wire.V5, config{Strategy: strategy, MaxQueueBytes: 16 << 10}, func(r *rig) {
				r.subscriber("sub", everything, 1, persistent).die()
				pub := r.connect("pub")
				accepted := pub.publishUntilRefused()
				r.advance(time.Minute)
				r.equal("a publish just before they expire", pub.publish(message("t", "early", 1)), wire.QuotaExceeded)
				r.advance(time.Second)
				pub.publishAll("t", 1, "late")
				r.wantDrops(drops{embedbroker.DropExpired: accepted})
				r.equal("the backlog", r.broker.Groups()[0].Backlog, 1)
				r.connect("sub", persistent).wantDrained("late")
				r.wantNothingQueued()
			})
		})
	}
}

func TestKeysThatExpireBehindAStuckMemberLeaveTheOthersInOrder(t *testing.T) {
	simulate(t, wire.V5, config{Strategy: embedbroker.HashTopic, MaxQueueBytes: 16 << 10}, func(r *rig) {
		sub := r.subscriber("sub", everything, 1, with(wire.ReceiveMaximum, 1))
		pub := r.connect("pub")
		pub.publishAll("lasting", 1, "0", "1", "2")
		unacknowledged := sub.receive()
		const rounds = 20
		for round := range rounds {
			// Each of these fills the backlog alone, and has expired by the time that it has stalled.
			large := message(fmt.Sprint("topic", round), padded("", 16<<10), 1)
			pub.send(pub.numbered(carrying(property(wire.MessageExpiry, 1), large)))
			r.advance(groupStall)
			r.equal("the acknowledgement", next[*wire.Ack](pub).Code, wire.Success)
		}
		pub.publishAll("lasting", 1, "3")
		r.wantDrops(drops{embedbroker.DropExpired: rounds})
		sub.ack(unacknowledged)
		sub.wantDrained("1", "2", "3")
		r.wantNothingQueued()
	})
}
