package embedbroker_test

import (
	"strconv"
	"strings"
	"testing"
	"time"

	"example.com/mq/internal/mqtt/wire"
	"example.com/mq/pkg/embedbroker"
)

const workers = "$share/workers/jobs"

func TestEachGroupGetsOneCopy(t *testing.T) {
	simulateEachVersion(t, config{}, func(r *rig) {
		a := r.subscriber("a", workers, 1)
		b := r.subscriber("b", workers, 1)
		var whole []*client
		for _, filter := range []string{"$share/alerts/jobs", "jobs", "$queue/jobs", "$share/workers/+"} {
			whole = append(whole, r.subscriber(filter, filter, 1))
		}
		r.connect("pub").publishAll("jobs", 1, numbers(0, 10)...)
		r.equal("topic", a.wantPending("0", "2", "4", "6", "8")[0].Topic, "jobs")
		b.wantPending("1", "3", "5", "7", "9")
		for _, c := range whole {
			c.wantPending(numbers(0, 10)...)
		}
	})
}

func TestMemberAlsoGetsItsPlainCopy(t *testing.T) {
	simulate(t, wire.V5, config{}, func(r *rig) {
		c := r.connect("c")
		c.request(property(wire.SubscriptionID, 1), wire.Subscription{Filter: "jobs"})
		c.request(property(wire.SubscriptionID, 2), wire.Subscription{Filter: workers})
		c.publishAll("jobs", 0, "x")
		got := c.wantPending("x", "x")
		r.equal("identifiers", [][]uint32{subscriptionIDs(got[0]), subscriptionIDs(got[1])}, [][]uint32{{1}, {2}})
	})
}

func TestOnlyTheFullStringLeavesAGroup(t *testing.T) {
	simulateEachVersion(t, config{}, func(r *rig) {
		member := r.subscriber("member", workers, 1)
		pub := r.connect("pub")
		member.unsubscribe("jobs", wire.NoSubscriptionExisted)
		pub.publishAll("jobs", 1, "in")
		member.wantDrained("in")
		member.unsubscribe(workers, wire.Success)
		pub.publishAll("jobs", 1, "out")
		member.wantDrained()
	})
}

func TestOfflineMemberIsSkipped(t *testing.T) {
	simulateEachVersion(t, config{}, func(r *rig) {
		a := r.subscriber("a", workers, 1, persistent)
		away := r.subscriber("away", workers, 1, persistent)
		c := r.subscriber("c", workers, 1, persistent)
		away.disconnect()
		pub := r.connect("pub")
		pub.publishAll("jobs", 1, numbers(0, 6)...)
		a.wantDrained("0", "2", "4")
		c.wantDrained("1", "3", "5")

		away = r.connect("away", persistent)
		away.wantPending()
		pub.publishAll("jobs", 1, numbers(6, 9)...)
		r.equal("share after returning", len(away.pending()), 1)
	})
}

func TestFirstMemberBackGetsTheWholeBacklog(t *testing.T) {
	simulateEachVersion(t, config{}, func(r *rig) {
		r.subscriber("a", workers, 1, persistent).disconnect()
		r.subscriber("b", workers, 1, persistent).disconnect()
		r.connect("pub").publishAll("jobs", 1, numbers(0, 100)...)
		r.connect("b", persistent).wantDrained(numbers(0, 100)...)
		r.connect("a", persistent).wantPending()
		r.wantNothingQueued()
	})
}

func TestDeadMembersMessagesGoToAnotherAtOnce(t *testing.T) {
	for name, session := range map[string]option{"clean": cleanStart, "persistent": persistent} {
		t.Run(name, func(t *testing.T) {
			simulateEachVersion(t, config{}, func(r *rig) {
				doomed := r.subscriber("doomed", workers, 1, session)
				survivor := r.subscriber("survivor", workers, 1)
				r.connect("pub").publishAll("jobs", 1, numbers(0, 8)...)
				doomed.ack(doomed.wantPending("0", "2", "4", "6")[1])
				survivor.wantDrained("1", "3", "5", "7")
				doomed.die()
				r.equal("DUP", survivor.wantPending("0", "4", "6")[0].Duplicate, false)
				r.connect("doomed", session).wantPending()
				r.equal("redelivered", r.broker.Stats().Redelivered, uint64(3))
				r.wantDrops(nil)
			})
		})
	}
}

func TestReturnedMessagesGoAheadOfTheBacklog(t *testing.T) {
	simulateEachVersion(t, config{}, func(r *rig) {
		const window = 64 // what the broker picks for MQTT 3
		member := r.subscriber("member", workers, 1, persistent, with(wire.ReceiveMaximum, window))
		r.connect("pub").publishAll("jobs", 1, numbers(0, 80)...)
		member.wantPending(numbers(0, window)...)
		member.die()
		r.subscriber("next", workers, 1).wantDrained(numbers(0, 80)...)
	})
}

func TestMessagesOfAMemberThatLeftStillReturn(t *testing.T) {
	simulateEachVersion(t, config{}, func(r *rig) {
		leaver := r.subscriber("leaver", workers, 1)
		stayer := r.subscriber("stayer", workers, 1)
		r.connect("pub").publishAll("jobs", 1, "x")
		leaver.wantPending("x")
		leaver.unsubscribe(workers, wire.Success)
		stayer.wantPending()
		leaver.die()
		stayer.wantPending("x")
	})
}

func TestBusyMemberIsSkipped(t *testing.T) {
	simulate(t, wire.V5, config{}, func(r *rig) {
		busy := r.subscriber("busy", workers, 1, with(wire.ReceiveMaximum, 1))
		free := r.subscriber("free", workers, 1)
		r.connect("pub").publishAll("jobs", 1, numbers(0, 5)...)
		busy.wantPending("0")
		free.wantPending(numbers(1, 5)...)
	})
}

func TestRedeliveryFollowsTheDeliverysQoS(t *testing.T) {
	for name, tc := range map[string]struct {
		published, granted byte
		toOther, toSame    int
	}{
		"QoS 0 message":               {0, 1, 0, 0},
		"QoS 0 member":                {1, 0, 0, 0},
		"QoS 2 message, QoS 1 member": {2, 1, 1, 0},
		"QoS 2":                       {2, 2, 0, 1},
	} {
		t.Run(name, func(t *testing.T) {
			simulateEachVersion(t, config{}, func(r *rig) {
				first := r.subscriber("first", workers, tc.granted, persistent)
				other := r.subscriber("other", workers, 2)
				r.connect("pub").publishAll("jobs", tc.published, "x")
				first.wantPending("x")
				first.die()
				r.equal("to the other member", len(other.pending()), tc.toOther)
				r.equal("to the same session", len(r.connect("first", persistent).pending()), tc.toSame)
			})
		})
	}
}

func TestQoS2EndsWithItsSession(t *testing.T) {
	simulateEachVersion(t, config{}, func(r *rig) {
		first := r.subscriber("first", workers, 2)
		other := r.subscriber("other", workers, 2)
		r.connect("pub").publishAll("jobs", 2, "x")
		first.wantPending("x")
		first.die()
		other.wantPending()
		r.wantDrops(drops{embedbroker.DropSessionEnded: 1})
	})
}

func TestFailingAcknowledgementDiscards(t *testing.T) {
	for qos, kind := range map[byte]wire.Type{1: wire.TypePuback, 2: wire.TypePubrec} {
		t.Run(kind.String(), func(t *testing.T) {
			simulate(t, wire.V5, config{}, func(r *rig) {
				first := r.subscriber("first", workers, 2)
				other := r.subscriber("other", workers, 2)
				r.connect("pub").publishAll("jobs", qos, "x")
				first.send(&wire.Ack{Type: kind, PacketID: first.receive().PacketID, Code: wire.UnspecifiedError})
				first.wantPending()
				first.die()
				other.wantPending()
				r.wantDrops(drops{embedbroker.DropRejected: 1})
				r.wantNothingQueued()
			})
		})
	}
}

func TestBacklogLivesAsLongAsAnyMembersSession(t *testing.T) {
	simulate(t, wire.V5, config{}, func(r *rig) {
		r.subscriber("short", workers, 1, expiring(5)).disconnect()
		r.subscriber("long", workers, 1, expiring(10)).disconnect()
		r.connect("pub").publishAll("jobs", 1, "a", "b")
		r.advance(9 * time.Second)
		r.wantDrops(nil)
		r.advance(time.Second)
		r.wantDrops(drops{embedbroker.DropSessionEnded: 2})
		r.wantNothingQueued()
		r.subscriber("late", workers, 1).wantPending()
	})
}

func TestBacklogIsDroppedWhenTheLastMemberUnsubscribes(t *testing.T) {
	simulate(t, wire.V5, config{}, func(r *rig) {
		member := r.subscriber("member", workers, 1, with(wire.ReceiveMaximum, 1))
		r.connect("pub").publishAll("jobs", 1, "in flight", "a", "b")
		member.wantPending("in flight")
		member.unsubscribe(workers, wire.Success)
		r.wantDrops(drops{embedbroker.DropSessionEnded: 2})
	})
}

func TestJoiningBringsNoRetainedMessages(t *testing.T) {
	simulateEachVersion(t, config{}, func(r *rig) {
		r.connect("pub").publish(retained(message("jobs", "x", 1)))
		r.subscriber("member", workers, 1).wantPending()
	})
}

func TestNoLocalOnAGroupIsAProtocolError(t *testing.T) {
	simulate(t, wire.V5, config{}, func(r *rig) {
		c := r.connect("c")
		c.send(&wire.Subscribe{PacketID: 1, Subscriptions: []wire.Subscription{{Filter: workers, NoLocal: true}}})
		c.wantEnded(wire.ProtocolError)
	})
}

func TestOversizeMessageWaitsAsideForAMemberThatCanTakeIt(t *testing.T) {
	simulate(t, wire.V5, config{}, func(r *rig) {
		small := r.subscriber("small", workers, 1, with(wire.MaximumPacketSize, 100))
		pub := r.connect("pub")
		pub.publishAll("jobs", 1, padded("big 1", 200), "a", padded("big 2", 200), "b")
		small.wantDrained("a", "b")
		large := r.subscriber("large", workers, 1)
		large.wantDrained("big 1", "big 2")
		pub.publishAll("jobs", 1, padded("big 3", 200), padded("big 4", 200))
		large.wantDrained("big 3", "big 4")
		r.wantDrops(nil)
	})
}

func TestOversizeMessageBlocksNothingWhenABusyMemberJoins(t *testing.T) {
	simulate(t, wire.V5, config{}, func(r *rig) {
		small := r.subscriber("small", workers, 1, with(wire.MaximumPacketSize, 100))
		pub := r.connect("pub")
		busy := r.subscriber("busy", "other", 1, with(wire.MaximumPacketSize, 100), with(wire.ReceiveMaximum, 1))
		pub.publishAll("other", 1, "held")
		busy.wantPending("held")
		pub.publishAll("jobs", 1, padded("big", 200))
		busy.subscribe(workers, 1)
		pub.publishAll("jobs", 1, "a")
		small.wantDrained("a")
	})
}

func TestOversizeMessagesAreBounded(t *testing.T) {
	simulate(t, wire.V5, config{MaxQueueBytes: 3000}, func(r *rig) {
		small := r.subscriber("small", workers, 1, with(wire.MaximumPacketSize, 100))
		pub := r.connect("pub")
		pub.publishAll("jobs", 0, padded("never confirmed", 1000))
		pub.publishAll("jobs", 1, padded("a", 1000), padded("b", 1000), padded("c", 1000))
		r.wantDrops(drops{embedbroker.DropTooLarge: 1})
		r.equal("verdict on one more", pub.publish(message("jobs", padded("d", 1000), 1)), wire.QuotaExceeded)
		pub.publishAll("jobs", 1, "fits")
		small.wantDrained("fits")
		r.subscriber("large", workers, 1).wantDrained("a", "b", "c")
	})
}

func TestGroupsAndPlainSubscriptionsTakeTurns(t *testing.T) {
	simulate(t, wire.V5, config{}, func(r *rig) {
		c := r.subscriber("c", workers, 1, with(wire.ReceiveMaximum, 1))
		pub := r.connect("pub")
		c.subscribe("news", 1)
		pub.publishAll("news", 1, "n1", "n2", "n3")
		pub.publishAll("jobs", 1, "j1", "j2", "j3")
		c.wantDrained("n1", "j1", "n2", "j2", "n3", "j3")
	})
}

func TestAMemberHasItsTurnsFromItsSuback(t *testing.T) {
	simulate(t, wire.V5, longSubscribes(), func(r *rig) {
		older := r.connect("older")
		newer := r.connect("newer")
		pub := r.connect("pub")
		join := func(c *client, wait time.Duration) {
			c.send(&wire.Subscribe{PacketID: 1, Subscriptions: []wire.Subscription{{Filter: "$share/g/first", QoS: 1}}})
			r.advance(wait)
			next[*wire.Results](c)
		}
		join(older, 2*time.Second)
		join(newer, time.Second/2)
		pub.publishAll("first", 1, numbers(0, 4)...)
		r.advance(time.Second)
		r.equal("shares", []int{len(older.drain()), len(newer.drain())}, []int{2, 2})
	})
}

func TestPlainMessagesLeaveTheLegacyGroupWindowOpen(t *testing.T) {
	simulate(t, wire.V311, config{}, func(r *rig) {
		c := r.subscriber("c", workers, 1)
		pub := r.connect("pub")
		c.subscribe("news", 1)
		pub.publishAll("news", 1, numbers(0, 100)...)
		c.wantPending(numbers(0, 100)...)
		pub.publishAll("jobs", 1, "job")
		c.wantPending("job")
	})
}

func TestPublishingToAShareIsRefused(t *testing.T) {
	simulateEachVersion(t, config{}, func(r *rig) {
		member := r.subscriber("member", workers, 1)
		pub := r.connect("pub")
		if r.version == wire.V5 {
			r.equal("verdict", pub.publish(message(workers, "x", 1)), wire.TopicNameInvalid)
		}
		pub.send(message(workers, "x", 0))
		if reason := pub.wantEnded(wire.TopicNameInvalid); r.version == wire.V5 && !strings.Contains(reason, `"jobs"`) {
			r.Errorf("the reason %q does not name the topic to use", reason)
		}
		r.wantLogged(`\"jobs\"`)
		member.wantPending()
	})
}

func TestFilterThatLostItsShareIsOrdinary(t *testing.T) {
	simulateEachVersion(t, config{}, func(r *rig) {
		c := r.subscriber("c", "/workers/jobs", 0)
		c.publishAll("jobs", 0, "no")
		c.publishAll("/workers/jobs", 0, "yes")
		c.wantPending("yes")
	})
}

func TestManyUnacknowledgedMessagesGoBackInOrder(t *testing.T) {
	const count = 1500
	for _, strategy := range embedbroker.Strategies() {
		t.Run(string(strategy), func(t *testing.T) {
			simulate(t, wire.V5, config{Strategy: strategy}, func(r *rig) {
				first := r.subscriber("member", workers, 1, persistent)
				pub := r.connect("pub")
				for _, n := range numbers(0, count) {
					pub.publishAll("jobs", 1, n)
					first.receive()
				}
				second := r.connect("member", persistent)
				pub.publishAll("jobs", 1, strconv.Itoa(count))
				second.wantPending(numbers(0, count+1)...)

				r.connect("member", cleanStart)
				r.wantDrops(drops{embedbroker.DropSessionEnded: count + 1})
				r.wantNothingQueued()
			})
		})
	}
}
