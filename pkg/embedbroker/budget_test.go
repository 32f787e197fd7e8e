package embedbroker_test

import (
	"bytes"
	"io"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"example.com/mq/internal/mqtt/wire"
	"example.com/mq/pkg/embedbroker"
)

// untilRefused calls try with "0", "1" and so on until it exceeds a quota, and returns how many calls succeeded.
func (r *rig) untilRefused(try func(n string) wire.Code) int {
	r.Helper()
	for n := range 1000 {
		if code := try(strconv.Itoa(n)); code.Failed() {
			r.equal("code", code, wire.QuotaExceeded)
			return n
		}
	}
	r.Fatal("nothing was refused")
	return 0
}

func TestRetainedMessagesAreBounded(t *testing.T) {
	simulate(t, wire.V5, config{MaxRetainedBytes: 10 << 10}, func(r *rig) {
		sub := r.subscriber("sub", "t/#", 0)
		pub := r.connect("pub")
		keep := func(n, payload string) wire.Code { return pub.publish(retained(message("t/"+n, payload, 1))) }
		kept := r.untilRefused(func(n string) wire.Code { return keep(n, "old") })
		r.equal("delivered", len(sub.drain()), kept)
		r.equal("replacing one", keep("0", "new"), wire.Success)
		r.equal("growing one", keep("0", padded("", 1000)), wire.QuotaExceeded)
		r.connect("device", will(retained(message("t/will", "gone", 0)))).die()
		sub.wantPending("new", "gone")
		r.wantDrops(drops{embedbroker.DropNotRetained: 1})
		r.equal("clearing two", []wire.Code{keep("1", ""), keep("2", "")}, []wire.Code{wire.Success, wire.Success})
		r.equal("using their room", keep("x", "new"), wire.Success)
		r.equal("kept", r.broker.Stats().Retained, kept-1)
	})
}

func TestDeepTopicsCountAsMore(t *testing.T) {
	simulate(t, wire.V5, config{MaxRetainedBytes: 100 << 10}, func(r *rig) {
		pub := r.connect("pub")
		kept := r.untilRefused(func(n string) wire.Code { return pub.publish(retained(message(n+strings.Repeat("/", 200), "x", 1))) })
		r.below("retained messages", kept, 5)
	})
}

func TestPersistentSessionsAreBounded(t *testing.T) {
	simulate(t, wire.V5, config{MaxOfflineBytes: 10 << 10}, func(r *rig) {
		first := r.subscriber("first", "t", 1, persistent)
		r.untilRefused(func(id string) wire.Code {
			c := r.tryConnect(id, expiring(60))
			c.die()
			return c.connack.Code
		})
		r.untilRefused(func(filter string) wire.Code { return first.request(nil, wire.Subscription{Filter: filter})[0] })
		first.disconnect()
		r.subscriber("passing", "t", 1).publishAll("u", 1, "needs no room")
		r.resume("first").subscribe("t", 1)
		r.advance(time.Minute)
		r.subscriber("new", "t", 1, persistent)
		r.above("expired sessions", int(r.broker.Stats().ExpiredSessions), 0)
	})
}

func TestMaxSessionExpiry(t *testing.T) {
	simulateEachVersion(t, config{MaxSessionExpiry: time.Hour}, func(r *rig) {
		c := r.connect("c", persistent)
		if r.version == wire.V5 {
			r.equal("announced", c.connack.Properties.Int(wire.SessionExpiry, 0), uint32(3600))
			r.wantProperty("expiry within the limit", r.connect("brief", expiring(5)).connack.Properties, wire.SessionExpiry, false)
			r.connect("brief").disconnect()
			c.send(&wire.Disconnect{Properties: property(wire.SessionExpiry, wire.NeverExpires)})
		}
		c.die()
		r.advance(time.Hour - time.Second)
		r.equal("sessions", r.broker.Stats().Sessions, 1)
		r.advance(time.Second)
		r.equal("sessions", r.broker.Stats().Sessions, 0)
	})
}

func TestOneClientCannotTakeAllSubscriptions(t *testing.T) {
	simulate(t, wire.V5, config{MaxSubscriptionBytes: 40 << 10}, func(r *rig) {
		greedy := r.connect("greedy")
		most := r.untilRefused(func(filter string) wire.Code { return greedy.request(nil, wire.Subscription{Filter: filter})[0] })
		modest := r.connect("modest")
		few := r.untilRefused(func(filter string) wire.Code { return modest.request(nil, wire.Subscription{Filter: filter})[0] })
		r.atLeast("subscriptions of the second client", few, 20)
		r.below("subscriptions of the second client", few, most)
	})
}

func TestTimeToConnect(t *testing.T) {
	simulate(t, wire.V5, config{ConnectTimeout: 3 * time.Second}, func(r *rig) {
		silent := r.dial()
		dribbling := r.dial()
		done := r.connect("done")
		for _, b := range []byte{0x10, 100, 0} {
			dribbling.write([]byte{b})
			r.advance(time.Second)
		}
		silent.wantClosed()
		dribbling.wantClosed()
		r.advance(time.Minute)
		done.wantPending()
		r.equal("refusals", r.refused(embedbroker.OpConnect, "timeout"), 2)
	})
}

func TestUnfinishedConnectsMakeWay(t *testing.T) {
	simulate(t, wire.V5, config{}, func(r *rig) {
		large := strings.Repeat("x", 65535)
		connect := (&wire.Connect{
			Version: wire.V5, ClientID: large, Username: &large, Password: []byte(large), Will: message(large, large, 0),
		}).Append(nil, wire.V5)
		settled := r.connect("settled")
		unfinished := make([]*client, 120)
		for i := range unfinished {
			unfinished[i] = r.dial()
			unfinished[i].write(connect[:len(connect)-1])
		}
		unfinished[0].wantClosed()
		r.above("connections closed for room", r.refused(embedbroker.OpConnect, "crowded-out"), 0)
		r.connect("newcomer").wantPending()
		settled.wantPending()
		last := unfinished[len(unfinished)-1]
		last.write(connect[len(connect)-1:])
		r.equal("code", next[*wire.Connack](last).Code, wire.Success)
	})
}

func TestOnlyAPayloadMayBeHuge(t *testing.T) {
	simulate(t, wire.V5, config{}, func(r *rig) {
		c := r.connect("c")
		c.write([]byte{0x82, 0x80, 0x80, 0x80, 0x03}) // a SUBSCRIBE of 6 MiB
		c.wantEnded(wire.PacketTooLarge)
		var properties wire.Properties
		for range 5 {
			properties = properties.With(wire.UserProperty, wire.Value{Bytes: bytes.Repeat([]byte("x"), 60000)})
		}
		c = r.connect("c")
		c.send(carrying(properties, message("t", "", 0)))
		c.wantEnded(wire.PacketTooLarge)
		c = r.dial()
		c.write([]byte("\x10\x80\x80\x40\x00\x04MQTT\x05")) // a CONNECT of 1 MiB
		r.equal("code", next[*wire.Connack](c).Code, wire.PacketTooLarge)
	})
}

func TestLargePacketsTakeTurnsAndSlowOnesMakeWay(t *testing.T) {
	simulate(t, wire.V5, config{}, func(r *rig) {
		packet := (&wire.Publish{Topic: "t", QoS: 1, PacketID: 1, Payload: make([]byte, 12<<20)}).Append(nil, wire.V5)
		for n := range 50 {
			r.connect("announcer" + strconv.Itoa(n)).write(packet[:100])
		}
		stuck := r.connect("stuck")
		steady := r.connect("steady")
		waiting := r.connect("waiting")
		stuck.write(packet[:1<<20])
		steady.write(packet[:1<<20])
		r.advance(time.Hour) // A slow packet has no time limit while no other waits for its room.
		waiting.write(packet[:64<<10])
		r.connect("small").publishAll("t", 1, padded("", 100<<10))

		for at := 1 << 20; at < 4<<20; at += 1 << 20 {
			steady.write(packet[at : at+1<<20])
			r.advance(time.Second)
		}
		stuck.wantEnded(wire.QuotaExceeded)
		steady.write(packet[4<<20:])
		waiting.write(packet[64<<10:])
		for _, c := range []*client{steady, waiting} {
			r.equal("verdict", next[*wire.Ack](c).Code, wire.NoMatchingSubscribers)
		}
	})
}

func TestLargePayloadIsHeldOnceForAllSubscribers(t *testing.T) {
	eachVersion(t, func(t *testing.T, v wire.Version) {
		simulate(t, v, stored(t), func(r *rig) {
			payload := bytes.Repeat([]byte("large"), 100<<10)
			var subscribers []*client
			for n := range 6 {
				subscribers = append(subscribers, r.subscriber(strconv.Itoa(n), "t", byte(n%3), persistent))
			}
			r.connect("pub").publishAll("t", 2, "before", string(payload), "after")
			queued := r.broker.Stats().QueuedBytes
			r.above("queued bytes", queued, len(payload))
			r.below("queued bytes", queued, 2*len(payload))
			for _, sub := range subscribers {
				r.equal("first", string(sub.receive().Payload), "before")
				r.equalBytes("payload", sub.receive().Payload, payload)
				r.equal("last", string(sub.receive().Payload), "after")
			}
		})
	})
}

func TestLargeMessagesCannotPileUpBehindClientsThatDoNotRead(t *testing.T) {
	simulate(t, wire.V5, config{MaxPacketSize: 256 << 10, MaxQueueBytes: 1 << 20, MaxTotalQueueBytes: 2 << 20}, func(r *rig) {
		pub := r.connect("pub")
		var notReading []*client
		r.untilRefused(func(topic string) wire.Code {
			notReading = append(notReading, r.subscriber(topic, topic, 1))
			return pub.publish(message(topic, padded("", 200<<10), 1))
		})
		r.below("queued bytes", r.broker.Stats().QueuedBytes, 4<<20)
		r.subscriber("watcher", "watched", 0)
		r.equal("verdict with only a watcher", pub.publish(message("watched", padded("", 200<<10), 1)), wire.Success)
		r.wantDrops(drops{embedbroker.DropQueueFull: 1})
		small := r.subscriber("small", "small", 1)
		pub.publishAll("small", 1, "still flows")
		small.wantDrained("still flows")
		for _, c := range notReading {
			c.die()
		}
		pub.publishAll("small", 1, padded("", 200<<10))
	})
}

func TestRetainedMessagesCannotPileUpBehindClientsThatDoNotRead(t *testing.T) {
	simulate(t, wire.V5, config{MaxPacketSize: 1 << 10, MaxQueueBytes: 1 << 20, MaxTotalQueueBytes: 2 << 20}, func(r *rig) {
		var all []wire.Packet
		for _, n := range numbers(0, 2000) {
			all = append(all, &wire.Publish{Topic: n, Payload: []byte("x"), QoS: 1, PacketID: 1, Retain: true})
		}
		r.connect("pub").send(all...)
		for _, id := range numbers(0, 40) {
			r.connect(id, with(wire.ReceiveMaximum, 1)).send(&wire.Subscribe{
				PacketID: 1, Subscriptions: []wire.Subscription{{Filter: "#", QoS: 1}},
			})
		}
		r.below("queued bytes", r.broker.Stats().QueuedBytes, 4<<20)
		r.above("clients disconnected", r.refused(embedbroker.OpConnection, "quota-exceeded"), 0)
	})
}

func TestFloodOfWarningsIsSummedUp(t *testing.T) {
	simulate(t, wire.V5, config{}, func(r *rig) {
		id := strings.Repeat("x", 60000)
		for range 301 {
			c := r.connect(id)
			go func() { _, _ = io.Copy(io.Discard, c.nc) }()
		}
		r.advance(time.Second)
		lines := r.log.lines()
		r.equal("lines", len(lines), 101)
		r.below("length of a line", len(lines[0]), 1200)
		r.wantLogged("count=200")
		r.equal("counted", r.refused(embedbroker.OpConnection, "session-taken-over"), 300)
	})
}

func TestSteadyStreamOfLargePacketsIsNotTakenForASlowOne(t *testing.T) {
	simulate(t, wire.V5, config{}, func(r *rig) {
		huge := message("t", padded("", 16<<20-100), 0).Append(nil, wire.V5)
		packet := message("t", padded("", 130<<10), 0).Append(nil, wire.V5)
		const lead = 70 << 10 // every read ends at the same place in a packet
		fast := r.connect("fast")
		fast.write(packet[:lead])
		fast.write(slices.Concat(packet[lead:], packet[:lead]))
		r.connect("holding").write(huge[:64<<10])
		r.connect("waiting").write(huge[:64<<10])
		_ = fast.nc.SetWriteDeadline(time.Time{})
		for range 30 {
			_, err := fast.nc.Write(slices.Concat(packet[lead:], packet[:lead]))
			r.equal("writing", err, nil)
			r.advance(100 * time.Millisecond)
		}
		r.equal("received", r.broker.Stats().Received, uint64(31))
	})
}

// A full queue that is draining accepts more, and relies on slowing its publishers.
// These sources cannot be slowed, so the queue needs another bound.
func TestNothingFillsADrainingQueueWithoutEnd(t *testing.T) {
	payload := padded("", 30<<10)
	for name, add := range map[string]func(r *rig, sub *client){
		"wills":      func(r *rig, _ *client) { r.connect("pub", will(message("t", payload, 1))).die() },
		"reconnects": func(r *rig, _ *client) { r.connect("pub").send(message("t", payload, 0)) },
		"retained": func(_ *rig, sub *client) {
			sub.send(&wire.Subscribe{PacketID: 1, Subscriptions: []wire.Subscription{{Filter: "$SYS/#"}}})
		},
	} {
		t.Run(name, func(t *testing.T) {
			simulate(t, wire.V5, config{
				MaxPacketSize: 32 << 10, MaxQueueBytes: 128 << 10, MaxTotalQueueBytes: 256 << 10,
			}, func(r *rig) {
				sub := r.subscriber("sub", "t", 0)
				for range 400 {
					add(r, sub)
				}
				r.below("queued bytes", r.broker.Stats().QueuedBytes, 600<<10)
				r.above("drops", int(r.broker.Stats().Dropped[embedbroker.DropQueueFull]), 0)
				other := r.subscriber("other", "u", 1)
				other.publishAll("u", 0, "still flows")
				other.wantPending("still flows")
			})
		})
	}
}

func TestEveryPartOfAQueuedMessageCounts(t *testing.T) {
	simulate(t, wire.V5, config{}, func(r *rig) {
		sub := r.connect("sub", persistent)
		filters := []string{"t"}
		for range 10 {
			var longer []string
			for _, f := range filters {
				longer = append(longer, f+"/t", f+"/+")
			}
			filters = longer
		}
		for _, f := range filters {
			sub.request(property(wire.SubscriptionID, 1<<27), wire.Subscription{Filter: f, QoS: 1})
		}
		sub.disconnect()
		r.connect("pub").publishAll(filters[0], 1, "x")
		r.above("queued bytes, with 1024 subscription identifiers", r.broker.Stats().QueuedBytes, 5000)

		r.connect(strings.Repeat("x", 60000)).publish(retained(message("u", "x", 1)))
		r.above("retained bytes, with the publisher's id", r.broker.Stats().RetainedBytes, 60000)
	})
}

func TestTopicAliasesAreBoundedInBytes(t *testing.T) {
	simulate(t, wire.V5, config{}, func(r *rig) {
		sub := r.subscriber("sub", "#", 0, with(wire.TopicAliasMaximum, 100))
		pub := r.connect("pub")
		long := func(n uint32) string { return padded(strconv.Itoa(int(n)), 60000) }
		aliased := 0
		for n := range uint32(10) { // one alias may stand for any number of topics in turn
			pub.send(carrying(property(wire.TopicAlias, 1), message(long(n), "x", 0)))
			if sub.receive().Properties.Has(wire.TopicAlias) {
				aliased++
			}
		}
		r.equal("aliases given", aliased, 2)
		pub.send(carrying(property(wire.TopicAlias, 2), message(long(2), "x", 0)))
		pub.send(carrying(property(wire.TopicAlias, 3), message(long(3), "x", 0)))
		pub.wantEnded(wire.QuotaExceeded)
	})
}

func TestSessionWithALargeWillResumesInItsOwnRoom(t *testing.T) {
	simulate(t, wire.V5, config{MaxOfflineBytes: 10 << 10}, func(r *rig) {
		large := will(message("t", padded("", 6<<10), 0))
		r.connect("c", persistent, large)
		r.connect("c", persistent, large).die()
		r.atMost("offline bytes once the will is published", r.broker.Stats().OfflineBytes, 6<<10)
		r.connect("other", persistent, large)
		r.equal("code", r.tryConnect("c", persistent, large).connack.Code, wire.QuotaExceeded)
	})
}

func TestFullQueueForgetsPublishersThatHaveGone(t *testing.T) {
	heap := func() int {
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return int(stats.HeapAlloc)
	}
	simulate(t, wire.V5, smallQueues, func(r *rig) {
		r.subscriber("sub", "t", 1, with(wire.ReceiveMaximum, 1))
		r.connect("pub").publishUntilHeld("t", 1)
		before := heap()
		for range 200 {
			pub := r.connect("pub")
			pub.send(carrying(property(wire.TopicAlias, 1), message(padded("", 60000), "", 0)), pub.numbered(message("t", "", 1)))
			pub.die()
		}
		r.atMost("growth of the heap", heap()-before, 200*60000/2) // half of what their aliases took
	})
}
