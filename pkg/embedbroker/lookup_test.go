package embedbroker_test

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"example.com/mq/internal/mqtt/wire"
	"example.com/mq/pkg/embedbroker"
)

// The lines that a lookup in steps logs. Each is written after the first step of its kind.
const (
	searching = "looking up retained messages"
	queueing  = "queueing retained messages"
)

const manyTopics = 5000

// pausingAfter keeps a connection out of the lock for a while when it has logged one of these lines.
func pausingAfter(pause time.Duration, lines ...string) config {
	return config{Logger: onRecord(func(text string, _ map[string]string) {
		if slices.Contains(lines, text) {
			<-time.After(pause)
		}
	})}
}

// sendAll returns when the broker has handled the messages, which must have QoS 0.
func (c *client) sendAll(count int, messageFor func(n string) *wire.Publish) {
	var packets []wire.Packet
	for _, n := range numbers(0, count) {
		packets = append(packets, messageFor(n))
	}
	c.send(packets...)
	c.wantPending()
}

// retainMany gives each of the topics t/N the payload N.
func (r *rig) retainMany() (pub *client) {
	pub = r.connect("pub")
	pub.sendAll(manyTopics, func(n string) *wire.Publish { return retained(message("t/"+n, n, 0)) })
	return pub
}

func (c *client) startSubscribing(filter string) {
	c.send(&wire.Subscribe{PacketID: c.nextID(), Subscriptions: []wire.Subscription{{Filter: filter}}})
}

func (c *client) wantSuback() {
	c.Helper()
	c.wantAccepted("SUBACK", next[*wire.Results](c).Codes[0], true)
}

// receiveAll takes QoS 0 messages until no more come, however many outboxes they fill.
func (c *client) receiveAll() (all []*wire.Publish) {
	for {
		p, err := c.read()
		if err != nil {
			return all
		}
		all = append(all, p.(*wire.Publish))
	}
}

func TestManyRetainedMessagesFollowTheSubackOldestFirst(t *testing.T) {
	simulateEachVersion(t, config{}, func(r *rig) {
		pub := r.retainMany()
		pub.publish(retained(message("t/7/deep", "deep", 0)))
		sub := r.subscriber("sub", "t/+", 0)
		pub.publishAll("t/0", 0, "live")
		r.equal("payloads", payloads(sub.receiveAll()), append(numbers(0, manyTopics), "live"))
		r.subscriber("narrow", "+/+/deep", 0).wantPending("deep")
		r.wantDrops(nil)
	})
}

func TestRetainedPublishesDuringALookupAreNotLost(t *testing.T) {
	simulate(t, wire.V5, pausingAfter(time.Second, searching, queueing), func(r *rig) {
		pub := r.retainMany()
		last := strconv.Itoa(manyTopics - 1)
		sub := r.connect("sub")
		sub.startSubscribing("t/#")
		pub.publish(retained(message("t/0", "replaced in the search", 0)))
		pub.publish(retained(message("t/1", "", 0)))
		pub.publish(retained(message("t/new", "added in the search", 0)))
		r.advance(time.Second)
		pub.publish(retained(message("t/2", "replaced once queued", 0)))
		pub.publish(retained(message("t/3", "", 0)))
		pub.publish(retained(message("t/"+last, "replaced before its turn", 0)))
		pub.publish(retained(message("other", "not matched", 0)))
		r.advance(time.Second)
		sub.wantSuback()
		pub.publishAll("t/0", 0, "live")
		r.equal("payloads", payloads(sub.receiveAll()), append(numbers(2, manyTopics-1),
			"replaced in the search", "added in the search", "replaced once queued", "", "replaced before its turn", "live"))
	})
}

func TestStaleRetainedValueNeverFollowsANewerOneOfAnotherSubscription(t *testing.T) {
	simulate(t, wire.V5, pausingAfter(time.Second, queueing), func(r *rig) {
		topic := "t/" + strconv.Itoa(manyTopics-1)
		sub := r.subscriber("sub", topic, 0)
		pub := r.retainMany()
		sub.receive()
		sub.startSubscribing("#")
		pub.publish(retained(message(topic, "new", 0)))
		r.advance(time.Second)
		sub.wantSuback()
		got := slices.DeleteFunc(sub.receiveAll(), func(m *wire.Publish) bool { return m.Topic != topic })
		r.equal("the live copy and the retained one", got, []*wire.Publish{message(topic, "new", 0), retained(message(topic, "new", 0))})
	})
}

func TestLookupsTakeTurnsAndGiveUpTheirsWhenTheClientIsEnded(t *testing.T) {
	simulate(t, wire.V5, pausingAfter(10*time.Second, searching), func(r *rig) {
		r.retainMany()
		var subs []*client
		for _, id := range numbers(0, 5) {
			sub := r.connect(id)
			sub.startSubscribing("#")
			subs = append(subs, sub)
		}
		r.subscriber("small", "t/1", 0).wantPending("1")
		takeover := r.dial()
		takeover.send(&wire.Connect{Version: wire.V5, ClientID: "0", CleanStart: true})
		r.advance(10 * time.Second)
		subs[0].wantEnded(wire.SessionTakenOver)
		r.equal("subscriptions while the last has its turn", r.broker.Stats().Subscriptions, 4)
		r.advance(10 * time.Second)
		for _, sub := range subs[1:] {
			sub.wantSuback()
			r.equal("messages", len(sub.receiveAll()), manyTopics)
		}
	})
}

func TestLookupsAtOnceOverfillTheQueuesNoMoreThanOne(t *testing.T) {
	c := pausingAfter(time.Second/2, queueing)
	c.MaxPacketSize, c.MaxQueueBytes, c.MaxTotalQueueBytes = 1<<10, 512<<10, 512<<10
	simulate(t, wire.V5, c, func(r *rig) {
		r.retainMany()
		for _, id := range numbers(0, 4) {
			r.connect(id).startSubscribing("#")
			r.advance(time.Millisecond)
		}
		r.advance(time.Second / 2)
		r.equal("clients disconnected", r.refused(embedbroker.OpConnection, "quota-exceeded"), 3)
	})
}

func TestLookupInStepsFollowsTheRules(t *testing.T) {
	simulate(t, wire.V5, config{Access: rules(map[string]string{"ann": "t/7"})}, func(r *rig) {
		r.retainMany()
		ann := r.subscriber("ann", "t/#", 0, as("ann"))
		ann.wantPending("7")
		r.wantDrops(drops{embedbroker.DropDenied: manyTopics - 1})
		r.equal("codes", ann.request(nil, wire.Subscription{Filter: "t/+/x"}), []wire.Code{wire.NotAuthorized})
	})
}

func TestManyRetainedMessagesExpireAtOnce(t *testing.T) {
	simulate(t, wire.V5, config{}, func(r *rig) {
		pub := r.connect("pub")
		pub.publish(retained(carrying(property(wire.MessageExpiry, 20), message("later", "x", 0))))
		pub.sendAll(manyTopics, func(n string) *wire.Publish {
			return retained(carrying(property(wire.MessageExpiry, 10), message(n, n, 0)))
		})
		for _, want := range []int{manyTopics + 1, 1, 1, 0} {
			r.advance(5 * time.Second)
			r.equal("retained", r.broker.Stats().Retained, want)
		}
	})
}

// joinGroups makes the client the one member of each of the groups $share/N/t/N.
func (c *client) joinGroups(count int) {
	var filters []wire.Subscription
	for n := range count {
		filters = append(filters, wire.Subscription{Filter: fmt.Sprintf("$share/%d/t/%d", n, n), QoS: 1})
	}
	c.request(nil, filters...)
}

func TestSysLookupInStepsEndsWithThePresentStates(t *testing.T) {
	const prefix, sessions = "$SYS/broker/connection/", 700
	simulate(t, wire.V5, pausingAfter(time.Second, searching, queueing), func(r *rig) {
		want := map[string]string{"watcher": "1"}
		for _, id := range numbers(0, sessions) {
			r.connect(id, persistent).die()
			want[id] = "0"
		}
		r.equal("one client's", r.subscriber("watcher", prefix+"7/+", 0).values(prefix), []string{"7/state=0"})
		watcher := r.connect("watcher")
		watcher.startSubscribing(prefix + "#")
		changed := [][]string{{"1", "added"}, {"0", "99"}} // the last two are the first and the last to be queued
		for _, ids := range changed {
			for _, id := range ids {
				r.connect(id, persistent)
				want[id] = "1"
			}
			r.advance(time.Second)
		}
		watcher.wantSuback()
		got := map[string]string{}
		all := watcher.receiveAll()
		for _, m := range all {
			got[strings.Split(m.Topic, "/")[3]] = string(m.Payload)
		}
		r.equal("states", got, want)
		r.equal("messages, with one that corrects another", len(all), len(want)+1)
	})
}

func TestSysAnnouncesEachOfManyGroupsOnce(t *testing.T) {
	const groups = 600
	simulate(t, wire.V5, config{}, func(r *rig) {
		member := r.connect("member", persistent)
		member.joinGroups(groups)
		watcher := r.subscriber("watcher", "$SYS/broker/group/+/+/connected", 0)
		r.equal("at first", payloads(watcher.receiveAll()), slices.Repeat([]string{"1"}, groups))
		member.die()
		r.advance(time.Minute)
		r.equal("changes", payloads(watcher.receiveAll()), slices.Repeat([]string{"0"}, groups))
	})
}
