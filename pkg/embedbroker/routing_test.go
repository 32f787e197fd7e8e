package embedbroker_test

import (
	"slices"
	"testing"
	"time"

	"example.com/mq/internal/mqtt/wire"
	"example.com/mq/pkg/embedbroker"
)

func TestDeliveryIsAtTheLowerQoS(t *testing.T) {
	simulateEachVersion(t, config{}, func(r *rig) {
		sub := r.connect("sub")
		pub := r.connect("pub")
		for granted := range byte(3) {
			sub.subscribe("t", granted)
			for published := range byte(3) {
				pub.publishAll("t", published, "\x00\xff")
				m := sub.wantPending("\x00\xff")[0]
				r.equal("QoS", m.QoS, min(granted, published))
				sub.ack(m)
				if m.QoS == 2 {
					sub.complete(m)
				}
				r.wantNothingQueued()
			}
		}
	})
}

func TestMatching(t *testing.T) {
	topics := []string{"home", "home/", "home/a", "home//t", "home/a/t", "Home/a", "/home", "$app/x", "y"}
	simulateEachVersion(t, config{}, func(r *rig) {
		pub := r.connect("pub")
		for filter, want := range map[string][]string{
			"home/#":            {"home", "home/", "home/a", "home//t", "home/a/t"},
			"home/+":            {"home/", "home/a"},
			"home/+/t":          {"home//t", "home/a/t"},
			"+/home":            {"/home"},
			"+/x":               nil,
			"$app/#":            {"$app/x"},
			"$share/g/+/x":      nil,
			"$shareholders/x/y": nil,
		} {
			sub := r.subscriber("sub", filter, 0)
			for _, topic := range topics {
				pub.publishAll(topic, 0, topic)
			}
			r.equal(filter, payloads(sub.pending()), want)
		}
	})
}

func TestUnsubscribe(t *testing.T) {
	simulateEachVersion(t, config{}, func(r *rig) {
		sub := r.subscriber("sub", "t", 0)
		pub := r.connect("pub")
		sub.unsubscribe("#", wire.NoSubscriptionExisted)
		r.equal("verdict", pub.publish(message("t", "a", 1)), wire.Success)
		sub.wantPending("a")
		sub.unsubscribe("t", wire.Success)
		r.equal("verdict", pub.publish(message("t", "b", 1)), r.code(wire.NoMatchingSubscribers, wire.Success))
		sub.wantPending()
	})
}

func TestInvalidFilterIsRefusedAlone(t *testing.T) {
	for _, filter := range []string{"", "a/#/t", "a#", "a/b+", "$share/g", "$share//a", "$share/g/", "$share/+/a"} {
		t.Run(filter, func(t *testing.T) {
			simulateEachVersion(t, config{}, func(r *rig) {
				c := r.connect("c")
				c.wantRefused(filter, wire.TopicFilterInvalid)
			})
		})
	}
}

// wantRefused asks for filter after "ok". MQTT 3.1 can refuse only by closing.
func (c *client) wantRefused(filter string, code wire.Code) {
	c.Helper()
	c.send(&wire.Subscribe{PacketID: 1, Subscriptions: []wire.Subscription{{Filter: "ok", QoS: 1}, {Filter: filter}}})
	if c.version == wire.V31 {
		c.wantClosed()
		return
	}
	c.expect(&wire.Results{Type: wire.TypeSuback, PacketID: 1, Codes: []wire.Code{1, c.code(code, wire.UnspecifiedError)}})
}

func subscriptionIDs(m *wire.Publish) (ids []uint32) {
	for id, v := range m.Properties.All() {
		if id == wire.SubscriptionID {
			ids = append(ids, v.Int)
		}
	}
	slices.Sort(ids)
	return ids
}

func TestOverlappingFiltersGiveOneCopy(t *testing.T) {
	simulateEachVersion(t, config{}, func(r *rig) {
		sub := r.connect("sub")
		pub := r.connect("pub")
		sub.request(property(wire.SubscriptionID, 1), wire.Subscription{Filter: "a/#"})
		sub.request(property(wire.SubscriptionID, 300), wire.Subscription{Filter: "a/+", QoS: 1})
		sub.request(nil, wire.Subscription{Filter: "a/b"})
		pub.publishAll("a/b", 2, "all")
		pub.publishAll("a", 2, "one")
		got := sub.wantPending("all", "one")
		r.equal("QoS", []byte{got[0].QoS, got[1].QoS}, []byte{1, 0})
		if r.version == wire.V5 {
			r.equal("identifiers", [][]uint32{subscriptionIDs(got[0]), subscriptionIDs(got[1])}, [][]uint32{{1, 300}, {1}})
		}
	})
}

func TestNoLocal(t *testing.T) {
	simulate(t, wire.V5, config{}, func(r *rig) {
		c := r.connect("c")
		other := r.subscriber("other", "t", 0)
		c.request(nil, wire.Subscription{Filter: "t", NoLocal: true})
		c.publishAll("t", 0, "own")
		other.publishAll("t", 0, "other's")
		c.wantPending("other's")
		other.wantPending("own", "other's")
	})
}

func forwardedProperties() wire.Properties {
	return property(wire.PayloadFormat, 1).
		With(wire.UserProperty, wire.Value{Name: []byte("k"), Bytes: []byte("2")}).
		WithText(wire.ContentType, "text/plain").
		WithText(wire.ResponseTopic, "reply/here").
		WithText(wire.CorrelationData, "\x00\xff").
		With(wire.UserProperty, wire.Value{Name: []byte("k"), Bytes: []byte("1")})
}

func TestPropertiesAreForwardedInOrder(t *testing.T) {
	simulate(t, wire.V5, config{}, func(r *rig) {
		live := r.subscriber("live", "t", 0)
		legacy := r.subscriber("legacy", "t", 0, speaking(wire.V311))
		r.subscriber("offline", "t", 1, persistent).disconnect()
		pub := r.connect("pub")
		pub.publish(retained(carrying(forwardedProperties(), message("t", "a", 1))))
		pub.publishAll("elsewhere", 1, padded("overwrites the read buffer", 500))

		legacy.expect(message("t", "a", 0))
		for _, c := range []*client{live, r.connect("offline", persistent), r.subscriber("late", "t", 0)} {
			m := c.wantPending("a")[0]
			r.equal("topic", m.Topic, "t")
			r.equal("properties", m.Properties, forwardedProperties())
		}
	})
}

func TestMessageExpiry(t *testing.T) {
	for _, filter := range []string{"t", "$share/g/t"} {
		t.Run(filter, func(t *testing.T) {
			simulate(t, wire.V5, config{}, func(r *rig) {
				r.subscriber("sub", filter, 1, persistent).disconnect()
				pub := r.connect("pub")
				pub.publish(carrying(property(wire.MessageExpiry, 60), message("t", "long", 1)))
				pub.publish(carrying(property(wire.MessageExpiry, 5), message("t", "short", 1)))
				pub.publish(message("t", "immortal", 1))
				r.advance(20 * time.Second)
				got := r.connect("sub", persistent).wantPending("long", "immortal")
				r.equal("properties", []wire.Properties{got[0].Properties, got[1].Properties},
					[]wire.Properties{property(wire.MessageExpiry, 40), nil})
				r.wantDrops(drops{embedbroker.DropExpired: 1})
			})
		})
	}
}

func aliased(alias uint32, topic string) *wire.Publish {
	return carrying(property(wire.TopicAlias, alias), message(topic, "x", 0))
}

func TestAliasesFromThePublisher(t *testing.T) {
	simulate(t, wire.V5, config{}, func(r *rig) {
		sub := r.subscriber("sub", "#", 0)
		pub := r.connect("pub", persistent)
		for _, m := range []*wire.Publish{
			aliased(1, "a"), aliased(128, "b"), aliased(1, ""), aliased(1, "c"), aliased(1, ""), aliased(128, ""),
		} {
			pub.send(m)
		}
		for _, topic := range []string{"a", "b", "a", "c", "c", "b"} {
			sub.expect(message(topic, "x", 0))
		}
		pub = r.connect("pub", persistent)
		pub.send(aliased(1, ""))
		pub.wantEnded(wire.ProtocolError) // aliases end with their connection
	})
}

func TestAliasesToTheSubscriber(t *testing.T) {
	simulate(t, wire.V5, config{}, func(r *rig) {
		sub := r.subscriber("sub", "#", 0, persistent, with(wire.TopicAliasMaximum, 1))
		pub := r.connect("pub")
		for _, topic := range []string{"a", "b", "a", "b"} {
			pub.publishAll(topic, 0, "x")
		}
		r.equal("messages", sub.pending(),
			[]*wire.Publish{aliased(1, "a"), message("b", "x", 0), aliased(1, ""), message("b", "x", 0)})
		sub = r.connect("sub", persistent, with(wire.TopicAliasMaximum, 1))
		pub.publishAll("a", 0, "x")
		sub.expect(aliased(1, "a"))
	})
}

func TestSubscribersReceiveMaximum(t *testing.T) {
	simulate(t, wire.V5, config{}, func(r *rig) {
		sub := r.subscriber("sub", "t", 2, with(wire.ReceiveMaximum, 2))
		pub := r.connect("pub")
		pub.publishAll("t", 2, "0")
		pub.publishAll("t", 1, numbers(1, 4)...)
		held := sub.wantPending("0", "1")
		sub.ack(held[1])
		sub.wantPending("2")
		sub.complete(held[0])
		sub.wantPending("3")
	})
}

func TestMessageOverTheSubscribersPacketSizeFreesItsSlot(t *testing.T) {
	simulate(t, wire.V5, config{}, func(r *rig) {
		limit := uint32(message("t", padded("", 50), 1).Size(wire.V5))
		sub := r.subscriber("sub", "t", 1, with(wire.MaximumPacketSize, limit), with(wire.ReceiveMaximum, 1),
			with(wire.TopicAliasMaximum, 1))
		r.connect("pub").publishAll("t", 1, padded("over", 51), padded("exact", 50), padded("over", 51), "small")
		got := sub.drain()
		r.equal("payloads", payloads(got), []string{"exact", "small"})
		r.equal("size", got[0].Size(wire.V5), int(limit))
		r.wantDrops(drops{embedbroker.DropTooLarge: 2})
	})
}

func TestPacketIDsWrapAroundOneThatIsHeld(t *testing.T) {
	simulate(t, wire.V5, config{}, func(r *rig) {
		sub := r.subscriber("sub", "t", 1)
		pub := r.connect("pub", speaking(wire.V311))
		pub.publishAll("t", 1, "held")
		held := sub.receive().PacketID
		batch := slices.Repeat([]wire.Packet{pub.numbered(message("t", "", 1))}, 1<<12)
		for range 1 << 4 {
			pub.send(batch...)
			for _, m := range sub.drain() {
				if m.PacketID == held {
					r.Fatalf("packet id %d was used twice at once", held)
				}
			}
		}
		r.equal("delivered", r.broker.Stats().Delivered, uint64(1+1<<16))
	})
}

func TestALargeIndexFollowsChangesWithinABatch(t *testing.T) {
	simulateEachVersion(t, config{}, func(r *rig) {
		var filters []wire.Subscription
		for _, n := range numbers(0, 3000) {
			filters = append(filters, wire.Subscription{Filter: "d/" + n + "/+"})
		}
		c := r.connect("c")
		c.request(nil, filters...)
		var batch []wire.Packet
		for _, n := range numbers(0, 40) {
			batch = append(batch, message("d/"+n+"/t", n, 0))
		}
		c.send(append([]wire.Packet{&wire.Unsubscribe{PacketID: 9, Filters: []string{"d/0/+", "d/1/+"}}}, batch...)...)
		next[*wire.Results](c)
		c.wantPending(numbers(2, 40)...)
	})
}
