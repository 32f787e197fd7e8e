package embedbroker_test

import (
	"slices"
	"strconv"
	"testing"
	"time"

	"example.com/mq/internal/mqtt/wire"
	"example.com/mq/pkg/embedbroker"
)

// smallQueues are full after about eight bulky messages.
var smallQueues = config{MaxQueueBytes: 8 << 10}

func bulky(topic string, n int, qos byte) *wire.Publish {
	return message(topic, padded(strconv.Itoa(n), 1000), qos)
}

// groupStall is how long a group's full backlog may make no progress.
const groupStall = 5 * time.Second

var ping = &wire.Ping{Type: wire.TypePingreq}

// publishUntilHeld returns how many messages it took for the broker to slow the client down. At
// QoS 1 the last acknowledgement is withheld while pings are answered, and at QoS 0 nothing is read.
func (c *client) publishUntilHeld(topic string, qos byte) int {
	c.Helper()
	for n := range 1000 {
		m := bulky(topic, n, qos)
		if qos > 0 {
			c.send(c.numbered(m), ping)
			if _, withheld := next[wire.Packet](c).(*wire.Ping); withheld {
				return n + 1
			}
			next[*wire.Ping](c)
		} else {
			c.publish(m)
			stillRead := c.isRead()
			if !stillRead {
				return n + 1
			}
		}
	}
	c.Fatal("the publisher was never held up")
	return 0
}

// isRead reports whether the broker takes a ping, and reads the answer.
func (c *client) isRead() bool {
	c.Helper()
	taken := c.tryWrite(ping.Append(nil, c.version))
	if taken {
		next[*wire.Ping](c)
	}
	return taken
}

// wantStillHeld fails if an acknowledgement comes.
func (c *client) wantStillHeld() {
	c.Helper()
	c.wantPending()
}

func (c *client) wantReleased(qos byte) {
	c.Helper()
	if qos > 0 {
		c.expect(&wire.Ack{Type: wire.TypePuback, PacketID: c.lastID})
	}
	c.wantPending()
}

func TestFullQueueSlowsOnlyItsPublishersAndLosesNothing(t *testing.T) {
	for _, filter := range []string{"jobs", workers} {
		for qos := range byte(2) {
			t.Run(filter+" QoS "+strconv.Itoa(int(qos)), func(t *testing.T) {
				simulateEachVersion(t, smallQueues, func(r *rig) {
					sub := r.subscriber("sub", filter, qos)
					pub := r.connect("pub")
					sent := pub.publishUntilHeld("jobs", qos)
					r.connect("other").publishAll("elsewhere", 1, "not held")
					sub.wantDrained(numbers(0, sent)...)
					pub.wantReleased(qos)
					r.wantDrops(nil)
					r.wantNothingQueued()
				})
			})
		}
	}
}

func TestWithheldAcknowledgementsKeepTheirOrder(t *testing.T) {
	simulate(t, wire.V5, smallQueues, func(r *rig) {
		sub := r.subscriber("sub", "t", 1)
		pub := r.connect("pub")
		last := uint16(pub.publishUntilHeld("t", 1))
		pub.send(pub.numbered(message("nobody", "", 1)), pub.numbered(message("t", "", 2)))
		pub.wantStillHeld()
		sub.drain()
		pub.expect(&wire.Ack{Type: wire.TypePuback, PacketID: last})
		pub.expect(&wire.Ack{Type: wire.TypePuback, PacketID: last + 1, Code: wire.NoMatchingSubscribers})
		pub.expect(&wire.Ack{Type: wire.TypePubrec, PacketID: last + 2})
	})
}

func TestPublisherThatIsItsOwnSubscriberIsStillRead(t *testing.T) {
	simulate(t, wire.V5, smallQueues, func(r *rig) {
		const count = 40
		c := r.subscriber("c", "t", 1)
		for n := range count {
			c.send(c.numbered(bulky("t", n, 1)))
		}
		var got []*wire.Publish
		for acks := 0; acks < count || len(got) < count; {
			if m, ok := next[wire.Packet](c).(*wire.Publish); ok {
				got = append(got, m)
				c.ack(m)
			} else {
				acks++
			}
		}
		r.equal("payloads", payloads(got), numbers(0, count))
	})
}

func TestNeitherSideTimesOutWhileAPublisherIsNotRead(t *testing.T) {
	simulateEachVersion(t, smallQueues, func(r *rig) {
		sub := r.subscriber("sub", "t", 0)
		pub := r.connect("pub", keepAlive(1))
		// The second is too large to count as buffered, so the rest must queue.
		pub.publishAll("t", 0, padded("a", 500<<10), padded("b", 500<<10), padded("c", 500<<10))
		for range 10 { // a slow link, which is not a stall
			for range 2 {
				r.equal("reading", sub.fill(16<<10), nil)
			}
			r.advance(900 * time.Millisecond)
			r.equal("reads the publisher", pub.tryWrite([]byte{0xC0, 0}), false)
			r.atLeast("answers to the pings that it cannot send", len(pub.arrived()), 2)
		}
		sub.wantDrained("a", "b", "c")
		pub.wantPending()
		r.wantDrops(nil)
	})
}

func TestHoldingAMessageIsNotAStall(t *testing.T) {
	for _, filter := range []string{"jobs", workers} {
		t.Run(filter, func(t *testing.T) {
			simulateEachVersion(t, smallQueues, func(r *rig) {
				sub := r.subscriber("sub", filter, 1, with(wire.ReceiveMaximum, 1))
				pub := r.connect("pub")
				pub.publishAll("jobs", 1, "a", "b")
				r.advance(time.Hour)
				pub.publishAll("jobs", 1, "c")
				sub.wantDrained("a", "b", "c")
			})
		})
	}
}

func TestStalledSubscriberThatMissesQoS1IsDisconnected(t *testing.T) {
	simulateEachVersion(t, smallQueues, func(r *rig) {
		stalled := r.subscriber("stalled", "t", 1, persistent)
		pub := r.connect("pub")
		sent := pub.publishUntilHeld("t", 1)
		stalled.pending()
		r.advance(999 * time.Millisecond)
		pub.wantStillHeld()
		r.advance(time.Millisecond)
		pub.wantReleased(1)

		healthy := r.subscriber("healthy", "t", 1)
		pub.publishAll("t", 0, "QoS 0")
		stalled.wantPending()
		pub.publishAll("t", 1, "QoS 1")
		stalled.wantEnded(wire.QuotaExceeded)
		healthy.wantDrained("QoS 0", "QoS 1")
		r.wantDrops(drops{embedbroker.DropQueueFull: 2})
		r.connect("stalled", persistent).wantDrained(numbers(0, sent)...)
	})
}

func TestStalledQueueRecovers(t *testing.T) {
	simulateEachVersion(t, smallQueues, func(r *rig) {
		sub := r.subscriber("sub", "t", 0)
		pub := r.connect("pub")
		sent := pub.publishUntilHeld("t", 0)
		r.advance(time.Second)
		pub.publishAll("t", 0, "dropped")
		sub.wantDrained(numbers(0, sent)...)
		pub.publishAll("t", 0, "delivered")
		sub.wantDrained("delivered")
		r.wantDrops(drops{embedbroker.DropQueueFull: 1})
	})
}

func TestRepliesToASubscriberAreNotProgress(t *testing.T) {
	simulate(t, wire.V5, smallQueues, func(r *rig) {
		sub := r.subscriber("sub", "t", 1)
		pub := r.connect("pub")
		pub.publishUntilHeld("t", 1)
		sub.pending()
		const count = 1000
		sub.send(slices.Repeat([]wire.Packet{sub.numbered(message("elsewhere", "", 1))}, count)...)
		for range count {
			next[*wire.Ack](sub)
		}
		r.advance(time.Second)
		pub.wantReleased(1)
	})
}

func TestPublisherIsReleasedWhenTheSubscriberGoes(t *testing.T) {
	for _, filter := range []string{"jobs", workers} {
		t.Run(filter, func(t *testing.T) {
			simulateEachVersion(t, smallQueues, func(r *rig) {
				sub := r.subscriber("sub", filter, 1, persistent)
				pub := r.connect("pub")
				pub.publishUntilHeld("jobs", 1)
				sub.die()
				pub.wantReleased(1)
			})
		})
	}
}

func TestFullOfflineQueueDropsItsOwnCopies(t *testing.T) {
	simulateEachVersion(t, smallQueues, func(r *rig) {
		r.subscriber("away", "t", 1, persistent).disconnect()
		present := r.subscriber("present", "t", 0)
		pub := r.connect("pub")
		for n := range 20 {
			r.equal("verdict", pub.publish(bulky("t", n, 1)), wire.Success)
		}
		present.wantDrained(numbers(0, 20)...)
		kept := 20 - int(r.broker.Stats().Dropped[embedbroker.DropQueueFull])
		if kept < 6 || kept > 9 {
			r.Fatalf("a queue of 8 KiB kept %d messages of 1,000 bytes", kept)
		}
		r.connect("away", persistent).wantDrained(numbers(0, kept)...)
	})
}

func TestStallBreaksACycle(t *testing.T) {
	simulate(t, wire.V311, smallQueues, func(r *rig) {
		c := r.subscriber("c", "t", 0)
		for n := 0; c.tryWrite(bulky("t", n, 0).Append(nil, c.version)); n++ {
			if n > 1000 {
				r.Fatal("the publisher was never held up")
			}
		}
		r.advance(time.Second)
		c.publishAll("t", 0, "read again")
		r.wantDrops(drops{embedbroker.DropQueueFull: 1})
	})
}

func TestSumOfQueuesIsBounded(t *testing.T) {
	const total = 20 << 10
	simulateEachVersion(t, config{MaxQueueBytes: 1 << 20, MaxTotalQueueBytes: total}, func(r *rig) {
		pub := r.connect("pub")
		for _, id := range numbers(0, 5) {
			r.subscriber(id, id, 1, persistent).disconnect()
			for n := range 10 {
				pub.publish(bulky(id, n, 1))
			}
		}
		stats := r.broker.Stats()
		if stats.QueuedBytes < total-2000 || stats.QueuedBytes > total || stats.Dropped[embedbroker.DropQueueFull] < 30 {
			r.Fatalf("with a budget of %d: %+v", total, stats)
		}
		healthy := r.subscriber("healthy", "t", 1, with(wire.ReceiveMaximum, 1))
		pub.publishAll("t", 1, numbers(0, 10)...)
		healthy.wantDrained(numbers(0, 10)...)
	})
}

func TestMessageInManyQueuesIsStoredOnce(t *testing.T) {
	simulate(t, wire.V5, config{}, func(r *rig) {
		const size = 100_000
		for _, id := range numbers(0, 10) {
			r.subscriber(id, "t", 1, persistent).disconnect()
		}
		r.connect("pub").publishAll("t", 1, padded("", size))
		r.equal("copies of the payload", r.broker.Stats().QueuedBytes/size, 1)
	})
}
