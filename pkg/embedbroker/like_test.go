package embedbroker_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"example.com/mq/internal/mqtt/wire"
	"example.com/mq/pkg/embedbroker"
	"example.com/mq/pkg/match"
)

func ofLevels(n int) string { return strings.Repeat("a/", n-1) + "a" }

// ofBytes returns a name of n bytes that has fewer than n characters.
func ofBytes(n int) string { return "é" + strings.Repeat("a", n-2) }

func (c *client) verdictOn(filter string) wire.Code {
	c.Helper()
	return c.request(nil, wire.Subscription{Filter: filter})[0]
}

func TestLikeLimitsNames(t *testing.T) {
	after := func(prefix string, name func(int) string) func(int) string {
		return func(n int) string { return prefix + name(n) }
	}
	const topics, filters, both = 1, 2, 3
	for _, tc := range []struct {
		config config
		name   func(int) string
		most   int
		of     int
	}{
		{config{Like: "mosquitto"}, ofLevels, 201, both},
		{config{Like: "mosquitto"}, after("$share/g/", ofLevels), 199, filters},
		{config{Like: "emqx"}, ofLevels, 128, both},
		{config{Like: "emqx"}, after("$queue/", ofLevels), 128, filters},
		{config{Like: "hivemq"}, after("$share/g/", ofLevels), 1000, filters},
		{config{Like: "artemis"}, ofLevels, embedbroker.DefaultMaxLevels, both},
		{config{Like: "aws"}, ofLevels, 8, both},
		{config{Like: "aws"}, ofBytes, 256, both},
		{config{Like: "aws"}, after("$share/g/", ofLevels), 8, filters},
		{config{Like: "aws"}, after("$aws/rules/r/", ofLevels), 8, topics},
		{config{Like: "aws"}, func(n int) string { return "$share/" + ofBytes(n) + "/a" }, 128, filters},
		{config{Like: "azure"}, ofLevels, 15, both},
		{config{Like: "azure"}, ofBytes, 256, both},
		{config{Like: "connectmq"}, ofLevels, 8, both},
		{config{Like: "vernemq"}, ofLevels, 10, both},
		{config{Like: "aws", MaxLevels: 20}, ofLevels, 20, both},
		{config{Like: "aws", MaxLevels: 20}, ofBytes, 256, both},
		{config{Like: "aws", MaxLevels: 3}, ofLevels, 3, both},
		{config{Like: "hivemq", MaxLevels: 2000}, ofLevels, 2000, both},
	} {
		t.Run(fmt.Sprintf("%s %d", tc.config.Like, tc.most), func(t *testing.T) {
			simulate(t, wire.V5, tc.config, func(r *rig) {
				c := r.connect("c")
				if tc.of&topics != 0 {
					r.equal("a topic at the limit", c.publish(message(tc.name(tc.most), "x", 1)), wire.NoMatchingSubscribers)
					r.equal("a topic past it", c.publish(message(tc.name(tc.most+1), "x", 1)), wire.TopicNameInvalid)
				}
				if tc.of&filters != 0 {
					r.equal("a filter at the limit", c.verdictOn(tc.name(tc.most)), wire.Success)
					r.equal("a filter past it", c.verdictOn(tc.name(tc.most+1)), wire.TopicFilterInvalid)
				}
			})
		})
	}
}

func TestLikeRefusesAWillPastItsLimits(t *testing.T) {
	simulate(t, wire.V5, config{Like: "aws"}, func(r *rig) {
		r.equal("CONNACK code", r.tryConnect("c", will(message(ofLevels(9), "x", 0))).connack.Code, wire.TopicNameInvalid)
	})
}

func TestLikeLimitsSubscriptions(t *testing.T) {
	for most, configs := range map[int][]config{
		50: {{Like: "aws"}, {Like: "azure"}}, 10: {{Like: "connectmq"}}, 12: {{Like: "connectmq", MaxSubscriptions: 12}},
	} {
		for _, c := range configs {
			simulate(t, wire.V5, c, func(r *rig) {
				c := r.connect("c")
				for _, filter := range numbers(0, most) {
					c.subscribe(filter, 0)
				}
				r.equal(r.config.Like+", one more", c.verdictOn("more"), wire.QuotaExceeded)
				c.subscribe("0", 1)
			})
		}
	}
}

func TestLikeLimitsFiltersInOneSubscribe(t *testing.T) {
	for like, most := range map[string]int{"aws": 8, "azure": 10} {
		simulateEachVersion(t, config{Like: like}, func(r *rig) {
			var filters []wire.Subscription
			for _, filter := range numbers(0, most+1) {
				filters = append(filters, wire.Subscription{Filter: filter})
			}
			c := r.connect("c")
			r.equal(like+", at the limit", c.request(nil, filters[:most]...), make([]wire.Code, most))
			c.send(&wire.Subscribe{PacketID: 9, Subscriptions: filters})
			c.wantEnded(wire.QuotaExceeded)
		})
	}
}

func TestLikeAnnouncesItsLimits(t *testing.T) {
	const packets, inFlight, never = embedbroker.DefaultMaxPacketSize, embedbroker.DefaultReceiveMaximum, wire.NeverExpires
	for _, tc := range []struct {
		config config
		want   []uint32 // packet size, Receive Maximum, QoS, keep-alive and session expiry
	}{
		{config{Like: "mosquitto"}, []uint32{2_000_000, 20, 2, 0, never}},
		{config{Like: "emqx"}, []uint32{1 << 20, 32, 2, 0, never}},
		{config{Like: "artemis"}, []uint32{packets, inFlight, 2, 60, never}},
		{config{Like: "rabbitmq"}, []uint32{16 << 20, inFlight, 1, 0, 24 * 3600}},
		{config{Like: "hivemq"}, []uint32{packets, 10, 2, 0, never}},
		{config{Like: "hivemq", ReceiveMaximum: 20}, []uint32{packets, 20, 2, 0, never}},
		{config{Like: "aws"}, []uint32{packets, inFlight, 1, 1200, 3600}},
		{config{Like: "AZURE"}, []uint32{512 << 10, inFlight, 1, 1160, 3600}},
		{
			config{Like: "azure", MaxPacketSize: 1 << 20, MaxQoS: new(2), MaxKeepAlive: time.Hour, MaxSessionExpiry: 8 * time.Hour},
			[]uint32{1 << 20, inFlight, 2, 3600, 8 * 3600},
		},
	} {
		simulate(t, wire.V5, tc.config, func(r *rig) {
			p := r.connect("c", persistent).connack.Properties
			r.equal(tc.config.Like, []uint32{
				p.Int(wire.MaximumPacketSize, 0), p.Int(wire.ReceiveMaximum, 0), p.Int(wire.MaximumQoS, 2),
				p.Int(wire.ServerKeepAlive, 0), p.Int(wire.SessionExpiry, never),
			}, tc.want)
		})
	}
}

func TestLikeLimitsPackets(t *testing.T) {
	for like, most := range map[string]int{"mosquitto": 2_000_000, "emqx": 1 << 20, "azure": 512 << 10} {
		simulate(t, wire.V5, config{Like: like}, func(r *rig) {
			c := r.connect("c")
			m := message("t", padded("", most), 1)
			m.Payload = m.Payload[m.Size(wire.V5)-most:]
			r.equal(like+", at the limit", c.publish(m), wire.NoMatchingSubscribers)
			m.Payload = append(m.Payload, ' ')
			c.write(m.AppendHead(nil, wire.V5))
			c.wantEnded(wire.PacketTooLarge)
		})
	}
}

func TestLikeAWSLimitsPayloads(t *testing.T) {
	const most = 128 << 10
	simulateEachVersion(t, config{Like: "aws"}, func(r *rig) {
		c := r.connect("c")
		c.publishAll(ofBytes(256), 1, padded("", most))
		c.send(c.numbered(message("t", padded("", most+1), 1)))
		c.wantEnded(wire.PacketTooLarge)
	})
	simulate(t, wire.V5, config{Like: "aws", MaxPacketSize: 2 * most}, func(r *rig) {
		r.equal("with a limit of its own", r.connect("c").publish(message("t", padded("", most+1), 1)), wire.NoMatchingSubscribers)
	})
}

func TestLikeAWSLimitsClientIDs(t *testing.T) {
	simulateEachVersion(t, config{Like: "aws"}, func(r *rig) {
		r.connect(ofBytes(128))
		r.equal("CONNACK code", r.tryConnect(ofBytes(129)).connack.Code, wire.ClientIDNotValid)
	})
}

func TestLikeAWSClampsKeepAlive(t *testing.T) {
	for _, tc := range []struct {
		limit   time.Duration
		asked   uint16
		silence time.Duration // in seconds
	}{{0, 0, 1800}, {0, 2, 45}, {0, 60, 90}, {0, 2000, 1800}, {time.Hour, 2, 3}, {time.Hour, 2000, 3000}} {
		simulateEachVersion(t, config{Like: "aws", MaxKeepAlive: tc.limit}, func(r *rig) {
			c := r.connect("c", keepAlive(tc.asked))
			r.advance((tc.silence - 1) * time.Second)
			r.equal(fmt.Sprint("connections, just before the end of ", tc), r.broker.Stats().Connections, 1)
			r.advance(2 * time.Second)
			c.wantEnded(wire.KeepAliveTimeout)
		})
	}
}

func TestLikeExpiresSessions(t *testing.T) {
	for _, like := range []string{"aws", "azure"} {
		simulateEachVersion(t, config{Like: like}, func(r *rig) {
			r.connect("c", persistent).disconnect()
			r.advance(time.Hour - time.Second)
			r.equal(like+", sessions within the hour", r.broker.Stats().Sessions, 1)
			r.advance(2 * time.Second)
			r.equal(like+", sessions after it", r.broker.Stats().Sessions, 0)
		})
	}
}

func TestLikeHasNoQoS2(t *testing.T) {
	for _, like := range []string{"aws", "azure"} {
		simulateEachVersion(t, config{Like: like}, func(r *rig) {
			c := r.connect("c")
			r.equal(like+" grants", c.request(nil, wire.Subscription{Filter: "t", QoS: 2}), []wire.Code{1})
			c.send(c.numbered(message("t", "x", 2)))
			c.wantEnded(wire.QoSNotSupported)
		})
	}
	simulate(t, wire.V5, config{Like: "aws", MaxQoS: new(2)}, func(r *rig) {
		r.equal("with a limit of its own", r.connect("c").publish(message("t", "x", 2)), wire.NoMatchingSubscribers)
	})
}

func TestLikeAWSHashSkipsItsParent(t *testing.T) {
	for like, want := range map[string][]string{"aws": {"a/", "a/b"}, "azure": {"a", "a/", "a/b"}} {
		simulate(t, wire.V5, config{Like: like}, func(r *rig) {
			plain := r.subscriber("plain", "a/#", 0)
			member := r.subscriber("member", "$share/g/a/#", 0)
			pub := r.connect("pub")
			for _, topic := range []string{"a", "a/", "a/b"} {
				pub.publishAll(topic, 0, topic)
			}
			plain.wantPending(want...)
			member.wantPending(want...)
		})
	}
}

func TestLikeAWSSendsWildcardsNothingRetained(t *testing.T) {
	simulateEachVersion(t, config{Like: "aws"}, func(r *rig) {
		pub := r.connect("pub")
		pub.publish(retained(message("a/b", "old", 1)))
		r.subscriber("exact", "a/b", 0).wantPending("old")
		plus := r.subscriber("plus", "a/+", 0)
		hash := r.subscriber("hash", "#", 0)
		pub.publish(retained(message("a/b", "new", 1)))
		plus.wantPending("new")
		hash.wantPending("new")
	})
}

func TestLikeAWSHasOnlyItsOwnReservedTopics(t *testing.T) {
	simulate(t, wire.V5, config{Like: "aws"}, func(r *rig) {
		c := r.connect("c")
		r.equal("a publish to $other", c.publish(message("$other/t", "x", 1)), wire.TopicNameInvalid)
		r.equal("a subscription to $SYS", c.verdictOn("$SYS/#"), wire.TopicFilterInvalid)
		c.subscribe("$aws/commands/#", 0)
		r.connect("pub").publishAll("$aws/commands/"+ofLevels(7), 1, "nine levels")
		c.wantPending("nine levels")
	})
}

func TestLikeAzureSharesOnlyOnMQTT5(t *testing.T) {
	simulate(t, wire.V5, config{Like: "azure"}, func(r *rig) {
		r.subscriber("5", "$share/g/t", 1)
		legacy := r.subscriber("3.1.1", "t", 1, speaking(wire.V311))
		r.equal("SUBACK code", legacy.verdictOn("$share/g/t"), wire.UnspecifiedError)
		r.wantLogged("has groups only on MQTT 5")
		r.equal("members", r.broker.Stats().SharedSubscriptions, 1)
	})
}

func TestLikeHiveMQDisconnectsOverReservedTopics(t *testing.T) {
	simulateEachVersion(t, config{Like: "hivemq"}, func(r *rig) {
		sub := r.subscriber("sub", "$app/#", 0)
		for qos := range byte(3) {
			pub := r.connect("pub")
			pub.send(pub.numbered(message("$app/t", "x", qos)))
			pub.wantEnded(wire.TopicNameInvalid)
		}
		sub.wantPending()
	})
}

func TestLikeReadsTheQueuePrefix(t *testing.T) {
	for like, members := range map[string]int{"emqx": 1, "connectmq": 1, "mosquitto": 0, "hivemq": 0, "artemis": 0, "azure": 0} {
		simulate(t, wire.V5, config{Like: like}, func(r *rig) {
			sub := r.subscriber("sub", "$queue/jobs", 0)
			r.connect("pub").publishAll("jobs", 0, "x")
			r.equal(like+", members and messages", []int{r.broker.Stats().SharedSubscriptions, len(sub.pending())},
				[]int{members, members})
		})
	}
}

func TestLikeEMQXHasExclusiveFilters(t *testing.T) {
	const exclusive = "$exclusive/a/+"
	simulate(t, wire.V5, config{Like: "emqx"}, func(r *rig) {
		owner := r.subscriber("owner", exclusive, 0)
		rival := r.connect("rival")
		pub := r.connect("pub")
		r.equal("while it is taken", rival.verdictOn(exclusive), wire.QuotaExceeded)
		owner.subscribe(exclusive, 0)
		plain := r.subscriber("plain", "a/+", 0)
		pub.publishAll("a/b", 0, "first")
		owner.wantPending("first")

		owner.unsubscribe(exclusive, wire.Success)
		rival.subscribe(exclusive, 0)
		pub.publishAll("a/b", 0, "second")
		rival.wantPending("second")
		plain.wantPending("first", "second")

		rival.die()
		owner.subscribe(exclusive, 0)
	})
}

func TestLikeMosquittoDealsToOfflineMembers(t *testing.T) {
	const group = "$share/g/t"
	for strategy, want := range map[embedbroker.Strategy][2][]string{
		"":                     {{"1", "3"}, {"0", "2"}},
		embedbroker.RoundRobin: {numbers(0, 4), nil},
	} {
		simulateEachVersion(t, config{Like: "mosquitto", Strategy: strategy}, func(r *rig) {
			r.subscriber("away", group, 1, persistent).disconnect()
			here := r.subscriber("here", group, 1)
			r.connect("pub").publishAll("t", 1, numbers(0, 4)...)
			here.wantDrained(want[0]...)
			r.connect("away", persistent).wantDrained(want[1]...)
			r.wantDrops(nil)
		})
	}
}

func TestLikeMosquittoNeverReassigns(t *testing.T) {
	const group = "$share/g/t"
	simulateEachVersion(t, config{Like: "mosquitto"}, func(r *rig) {
		returns := r.subscriber("returns", group, 1, persistent)
		gone := r.subscriber("gone", group, 1)
		stays := r.subscriber("stays", group, 1)
		r.connect("pub").publishAll("t", 1, numbers(0, 3)...)
		returns.wantPending("0")
		gone.wantPending("1")
		returns.die()
		gone.die()
		stays.wantDrained("2")
		r.connect("returns", persistent).wantDrained("0")
		r.wantDrops(drops{embedbroker.DropSessionEnded: 1})
	})
}

func TestLikeRefusesBadConfigs(t *testing.T) {
	for want, c := range map[string]config{
		`no broker "rabbit"`:  {Like: "rabbit"},
		"both Like and Rules": {Like: "aws", Rules: match.Rules{NoQueue: true}},
	} {
		if _, err := embedbroker.New(c); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestLikeArtemisEndsLevelsAtDots(t *testing.T) {
	simulate(t, wire.V5, config{Like: "artemis"}, func(r *rig) {
		pub := r.connect("pub")
		pub.publish(retained(message("plant/10.0.0.1/temp", "old", 1)))
		plus := r.subscriber("plus", "plant/+/temp", 0)
		hash := r.subscriber("hash", "plant/#", 0)
		exact := r.subscriber("exact", "plant/10.0.0.1/+", 0)
		pub.publishAll("plant/10.0.0.1/temp", 1, "new")
		pub.publishAll("plant/hall/temp", 1, "plain")
		plus.wantPending("plain")
		hash.wantPending("old", "new", "plain")
		exact.wantPending("old", "new")
		r.equal("a filter with ::", pub.verdictOn("dev/fe80::1"), wire.TopicFilterInvalid)
	})
}

func TestLikeArtemisLimitsKeepAlive(t *testing.T) {
	for asked, silence := range map[uint16]time.Duration{0: 90, 2: 3, 600: 90} {
		simulateEachVersion(t, config{Like: "artemis"}, func(r *rig) {
			c := r.connect("c", keepAlive(asked))
			r.advance((silence - 1) * time.Second)
			r.equal(fmt.Sprint("connections, just before the end of ", asked), r.broker.Stats().Connections, 1)
			r.advance(2 * time.Second)
			c.wantEnded(wire.KeepAliveTimeout)
		})
	}
}

func TestLikeEMQXDeniesTheWidestFilters(t *testing.T) {
	simulate(t, wire.V5, config{Like: "emqx"}, func(r *rig) {
		c := r.connect("c")
		for filter, want := range map[string]wire.Code{
			"#": wire.NotAuthorized, "+/#": wire.NotAuthorized, "$share/g/#": wire.NotAuthorized, "$SYS/brokers": wire.NotAuthorized,
			"+/+/#": wire.Success, "$share/g/$queue/a": wire.TopicFilterInvalid,
		} {
			r.equal(filter, c.verdictOn(filter), want)
		}
	})
	own := embedbroker.Access{Authorize: func(string, string) embedbroker.Permissions { return allowAll{} }}
	simulate(t, wire.V5, config{Like: "emqx", Access: own}, func(r *rig) {
		r.equal("with rules of its own", r.connect("c").verdictOn("#"), wire.Success)
	})
}

type allowAll struct{}

func (allowAll) MayPublish(string) bool                 { return true }
func (allowAll) MayReceive(string) bool                 { return true }
func (allowAll) Readable(match.Filter) (some, all bool) { return true, true }

func TestLikeVerneMQ(t *testing.T) {
	simulate(t, wire.V5, config{Like: "vernemq"}, func(r *rig) {
		r.equal("a publish to $app", r.connect(ofBytes(100)).publish(message("$app/t", "x", 1)), wire.TopicNameInvalid)
		r.equal("CONNACK code", r.tryConnect(ofBytes(101)).connack.Code, wire.ClientIDNotValid)
	})
}

func TestLikeEMQXExpiresOnlyMQTT3Sessions(t *testing.T) {
	for _, own := range []time.Duration{0, 5 * time.Hour} {
		simulateEachVersion(t, config{Like: "emqx", MaxSessionExpiry: own}, func(r *rig) {
			c := r.connect("c", persistent)
			c.disconnect()
			r.advance(2*time.Hour - time.Second)
			r.equal("sessions within two hours", r.broker.Stats().Sessions, 1)
			r.advance(2 * time.Second)
			want := 0
			if c.version == wire.V5 || own > 0 {
				want = 1
			}
			r.equal("sessions after two hours", r.broker.Stats().Sessions, want)
		})
	}
}

func TestLikeAWSRetainsNothingReserved(t *testing.T) {
	simulateEachVersion(t, config{Like: "aws"}, func(r *rig) {
		c := r.connect("c")
		c.publishAll("$aws/things/t/shadow/update", 1, "x")
		c.send(c.numbered(retained(message("$aws/things/t/shadow/update", "x", 1))))
		c.wantEnded(wire.RetainNotSupported)
		r.equal("retained messages", r.broker.Stats().Retained, 0)
	})
}

func TestLikeRabbitMQTurnsDotsIntoSlashes(t *testing.T) {
	simulateEachVersion(t, config{Like: "rabbitmq"}, func(r *rig) {
		pub := r.connect("pub", will(message("a.b/gone", "will", 0)))
		pub.publish(retained(message("a/b.c", "old", 1)))
		dotted := r.subscriber("dotted", "a.b/c", 0)
		deep := r.subscriber("deep", "a/+/+", 0)
		shallow := r.subscriber("shallow", "a/+", 0)
		pub.publishAll("a.b.c", 1, "new")
		pub.die()
		r.equal("the retained topic", dotted.wantPending("old", "new")[0].Topic, "a/b/c")
		got := deep.wantPending("new", "will")
		r.equal("topics", []string{got[0].Topic, got[1].Topic}, []string{"a/b/c", "a/b/gone"})
		shallow.wantPending()
	})
}

func TestLikeRabbitMQReservesNothing(t *testing.T) {
	simulate(t, wire.V5, config{Like: "rabbitmq"}, func(r *rig) {
		all := r.subscriber("all", "#", 0)
		group := r.subscriber("group", "$share/g/a", 0)
		pub := r.connect("pub")
		for _, topic := range []string{"a", "$SYS/a", "$share/g/a"} {
			pub.publishAll(topic, 1, topic)
		}
		all.wantPending("a", "$SYS/a", "$share/g/a")
		group.wantPending("$share/g/a")
		r.equal("Shared Subscription Available", pub.connack.Properties.Int(wire.SharedAvailable, 1), uint32(0))
	})
}
