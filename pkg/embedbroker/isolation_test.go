package embedbroker_test

import (
	"fmt"
	"strconv"
	"strings"
	"testing"
	"time"

	"example.com/mq/internal/mqtt/wire"
	"example.com/mq/pkg/embedbroker"
)

// The tests in this file are about what one client can do to another.

func (r *rig) dropped(reason embedbroker.DropReason) int {
	return int(r.broker.Stats().Dropped[reason])
}

func (r *rig) timesLogged(text string) int {
	return strings.Count(strings.Join(r.log.lines(), "\n"), text)
}

// A stream publishes numbered messages of 10 kB at QoS 0, at a steady pace, as far as the broker takes them.
type stream struct {
	*client
	sent, due   int
	longestWait time.Duration
}

const streamTick = 10 * time.Millisecond

// tick sends what is due after one more streamTick, at 5 MB a second.
func (s *stream) tick(topic string) {
	s.due += 5
	for s.sent < s.due {
		taken := s.tryWrite(message(topic, padded(strconv.Itoa(s.sent), 10_000), 0).Append(nil, s.version))
		if !taken {
			s.longestWait = max(s.longestWait, time.Duration(s.due-s.sent)*streamTick/5)
			return
		}
		s.sent++
	}
}

// readAtMost takes so many bytes off the connection, if they are there.
func (c *client) readAtMost(bytes int) {
	for goal := len(c.unread) + bytes; len(c.unread) < goal; {
		if err := c.fill(min(goal-len(c.unread), 16<<10)); err != nil {
			return
		}
	}
}

// streamBeside has two subscribers read a stream for five seconds, each at most so many bytes in a tick.
func (r *rig) streamBeside(filter string, first, second int) (s *stream, firstGot, secondGot []string) {
	a, b := r.subscriber("first", "jobs", 0), r.subscriber("second", filter, 0)
	s = &stream{client: r.connect("pub")}
	for range 500 {
		s.tick("jobs")
		a.readAtMost(first)
		b.readAtMost(second)
		r.advance(streamTick)
	}
	return s, payloads(a.drain()), payloads(b.drain())
}

var oneMegabyteQueues = config{MaxQueueBytes: 1 << 20}

func TestSubscriberFarBehindLosesItsOwnCopies(t *testing.T) {
	t.Parallel()
	for _, filter := range []string{"jobs", workers} {
		for _, bytesPerTick := range []int{0, 3000, 15_000} {
			t.Run(fmt.Sprint(filter, " ", bytesPerTick), func(t *testing.T) {
				simulate(t, wire.V311, oneMegabyteQueues, func(r *rig) {
					s, healthy, slow := r.streamBeside(filter, 1<<30, bytesPerTick)
					r.equal("sent", s.sent, s.due)
					r.equal("what the healthy one got", healthy, numbers(0, s.due))
					r.atMost("longest wait in milliseconds", int(s.longestWait.Milliseconds()), 450)
					r.equal("delivered and dropped", len(slow)+r.dropped(embedbroker.DropQueueFull), s.due)
					r.equal("warnings", r.timesLogged("is far behind the others"), 1)
					r.wantLogged("reason=queue-full")
				})
			})
		}
	}
}

func TestSubscribersThatKeepAboutTheSamePaceLoseNothing(t *testing.T) {
	simulate(t, wire.V5, oneMegabyteQueues, func(r *rig) {
		s, first, second := r.streamBeside("jobs", 30_000, 21_000)
		r.below("sent", s.sent, s.due/2)
		r.equal("what each got", [][]string{first, second}, [][]string{numbers(0, s.sent), numbers(0, s.sent)})
		r.wantDrops(nil)
	})
}

func TestWaitAllSlowsForTheSlowest(t *testing.T) {
	simulate(t, wire.V5, config{MaxQueueBytes: 1 << 20, WhenFull: embedbroker.WaitAllWhenFull}, func(r *rig) {
		s, healthy, slow := r.streamBeside("jobs", 1<<30, 3000)
		r.below("sent", s.sent, s.due/5)
		r.equal("what each got", [][]string{healthy, slow}, [][]string{numbers(0, s.sent), numbers(0, s.sent)})
		r.equal("warnings", r.timesLogged(`a full queue slows a publisher" client=second publisher=pub`), 1)
	})
}

func TestSlowSubscriberDelaysNoOtherTopic(t *testing.T) {
	simulate(t, wire.V5, oneMegabyteQueues, func(r *rig) {
		alarms, slow := r.subscriber("alarms", "alarm", 1), r.subscriber("slow", "jobs", 0)
		s := &stream{client: r.connect("pub")}
		s.publishAll("alarm", 1, "first")
		alarms.wantDrained("first")
		for range 300 {
			s.tick("jobs")
			slow.readAtMost(3000)
			r.advance(streamTick)
		}
		r.atMost("longest wait in milliseconds", int(s.longestWait.Milliseconds()), 250)
		r.equal("sent", s.sent, s.due)

		// The flood leaves room for what was confirmed.
		slow.send(&wire.Subscribe{PacketID: 1, Subscriptions: []wire.Subscription{{Filter: "alarm", QoS: 1}}})
		for range 100 {
			s.tick("jobs")
			slow.readAtMost(3000)
			r.advance(streamTick)
		}
		before := r.dropped(embedbroker.DropQueueFull)
		s.publishAll("alarm", 1, "second")
		r.equal("drops", r.dropped(embedbroker.DropQueueFull), before)
	})
}

func TestAnyProgressSlowsThePublisherToItsPace(t *testing.T) {
	for filter, pause := range map[string]time.Duration{"jobs": 900 * time.Millisecond, workers: 4 * time.Second} {
		t.Run(filter, func(t *testing.T) {
			simulateEachVersion(t, smallQueues, func(r *rig) {
				sub := r.subscriber("sub", filter, 1, speaking(wire.V5), with(wire.ReceiveMaximum, 1))
				watcher := r.subscriber("watcher", "#", 0)
				pub := r.connect("pub", keepAlive(5))
				held := pub.publishUntilHeld("jobs", 1)
				const more = 20
				for n := range more {
					pub.send(pub.numbered(bulky("jobs", held+n, 1)))
				}
				watcher.wantDrained(numbers(0, held+more)...)
				stats, full := r.broker.Stats(), r.broker.FullQueues()
				r.equal("held publishers, held publishes and full queues", []int{stats.HeldPublishers, int(stats.Held), len(full)}, []int{1, more + 1, 1})
				r.equal("is a group, and who waits", []any{full[0].IsGroup, full[0].HeldPublishers}, []any{filter == workers, []string{"pub"}})
				for n := range more {
					r.advance(pause)
					pub.wantStillHeld()
					m := sub.receive()
					r.equal("payload", payloads([]*wire.Publish{m}), numbers(n, n+1))
					sub.ack(m)
					pub.expect(&wire.Ack{Type: wire.TypePuback, PacketID: uint16(held + n)})
				}
				sub.wantDrained(numbers(more, held+more)...)
				r.wantDrops(nil)
				r.equal("warnings", len(r.log.lines()), 1+r.timesLogged("unacknowledged"))
				r.wantLogged("a full queue slows a publisher")
			})
		})
	}
}

// refuses reports whether the broker refuses a publish from a new client.
func (r *rig) refuses(m *wire.Publish) bool {
	r.Helper()
	pub := r.connect("late")
	pub.send(pub.numbered(m))
	reply, err := pub.read()
	return err != nil || reply.(*wire.Ack).Code.Failed()
}

func TestFullGroupRefusesWhoeverWatches(t *testing.T) {
	for name, stall := range map[string]func(member *client){
		"offline":      (*client).die,
		"not draining": func(member *client) { member.advance(groupStall) },
	} {
		t.Run(name, func(t *testing.T) {
			simulateEachVersion(t, smallQueues, func(r *rig) {
				member := r.subscriber("member", workers, 1, persistent)
				sent := r.connect("pub").publishUntilHeld("jobs", 1)
				stall(member)
				r.equal("refuses at QoS 1", r.refuses(retained(message("jobs", "unwatched", 1))), true)
				watchers := []*client{r.subscriber("clean", "#", 1), r.subscriber("at QoS 0", "#", 0, persistent)}
				r.equal("refuses at QoS 2", r.refuses(message("jobs", "watched", 2)), true)
				r.equal("refusals", r.refused(embedbroker.OpPublish, "quota-exceeded"), 2)
				r.wantLogged("a group whose backlog is full")
				r.wantDrops(nil)

				r.connect("late").publishAll("jobs", 0, "QoS 0")
				for _, watcher := range watchers {
					watcher.wantDrained("watched", "QoS 0")
				}
				r.wantDrops(drops{embedbroker.DropQueueFull: 1})
				r.connect("member", persistent).wantDrained(numbers(0, sent)...)
			})
		})
	}
}

func TestOnlyAnOfflineGroupMissesWhatAnotherKeeps(t *testing.T) {
	for _, filter := range []string{"jobs", "$share/other/jobs"} {
		t.Run(filter, func(t *testing.T) {
			simulateEachVersion(t, smallQueues, func(r *rig) {
				member := r.subscriber("member", workers, 1, persistent)
				r.connect("pub").publishUntilHeld("jobs", 1)
				r.advance(groupStall)
				keeper := r.subscriber("keeper", filter, 1, persistent)
				r.equal("refuses beside a connected member", r.refuses(message("jobs", "refused", 1)), true)
				member.die()
				r.equal("refuses beside an offline one", r.refuses(message("jobs", "kept", 1)), false)
				keeper.wantDrained("kept")
				r.wantDrops(drops{embedbroker.DropQueueFull: 1})

				keeper.die()
				pub := r.connect("pub", speaking(wire.V5))
				kept := r.untilRefused(func(n string) wire.Code { return pub.publish(message("jobs", padded(n, 1000), 1)) })
				r.connect("keeper", persistent).wantDrained(numbers(0, kept)...)
			})
		})
	}
}

func TestGroupRefusesNothingThatIsHiddenFromIt(t *testing.T) {
	simulate(t, wire.V5, config{Access: guarded.Access, MaxQueueBytes: smallQueues.MaxQueueBytes}, func(r *rig) {
		r.subscriber("ann", "$share/g/t/#", 1, as("ann"), persistent).disconnect()
		pub := r.connect("pub")
		r.untilRefused(func(n string) wire.Code { return pub.publish(message("t/ann/x", padded(n, 1000), 1)) })
		r.equal("verdict", pub.publish(message("t/bob/x", "", 1)), wire.Success)
	})
}

func TestWorkerThatCrashesOnEveryJobIsNoProgress(t *testing.T) {
	simulate(t, wire.V5, smallQueues, func(r *rig) {
		r.subscriber("stuck", workers, 1, with(wire.ReceiveMaximum, 1))
		pub := r.connect("pub")
		pub.publishUntilHeld("jobs", 1)
		for n := range 20 {
			pub.send(pub.numbered(bulky("jobs", n, 1)))
		}
		for range 10 {
			r.subscriber("crashing", workers, 1, with(wire.ReceiveMaximum, 1)).die()
			r.advance(groupStall / 8)
		}
		r.equal("refuses", r.refuses(message("jobs", "", 1)), true)
	})
}

// pump writes packets in the background, for as long as the broker takes.
func (c *client) pump(packets <-chan wire.Packet) {
	_ = c.nc.SetWriteDeadline(time.Time{})
	go func() {
		for p := range packets {
			_, _ = c.nc.Write(p.Append(nil, c.version))
		}
	}()
}

// The client's acknowledgements are behind all its publishes, as they are in a library with one queue for both.
func TestClientThatFeedsItselfGetsEverything(t *testing.T) {
	t.Parallel()
	const count = 4000
	for _, filter := range []string{"jobs", workers} {
		t.Run(filter, func(t *testing.T) {
			simulate(t, wire.V311, oneMegabyteQueues, func(r *rig) {
				c := r.subscriber("c", filter, 1)
				packets := make(chan wire.Packet, 2*count)
				defer close(packets)
				for n := range count {
					packets <- c.numbered(message("jobs", padded(strconv.Itoa(n), 10_000), 1))
				}
				c.pump(packets)
				var got []string
				for acks, idle := 0, 0; acks < count || len(got) < count; idle++ {
					r.below("rounds", idle, 100)
					for _, p := range c.arrived() {
						m, isMessage := p.(*wire.Publish)
						if !isMessage {
							acks++
							continue
						}
						got = append(got, payloads([]*wire.Publish{m})...)
						packets <- &wire.Ack{Type: wire.TypePuback, PacketID: m.PacketID}
					}
					r.advance(100 * time.Millisecond)
				}
				r.equal("payloads", got, numbers(0, count))
				r.wantDrops(nil)
			})
		})
	}
}

func TestSubscriberIsNotBlamedWhileTheBrokerDoesNotReadIt(t *testing.T) {
	simulate(t, wire.V5, smallQueues, func(r *rig) {
		sink := r.subscriber("sink", "out", 0)
		stage := r.subscriber("stage", "in", 1, with(wire.ReceiveMaximum, 1))
		source := r.connect("source")
		sent := source.publishUntilHeld("in", 1)
		first := stage.receive()
		stage.publishAll("out", 0, padded("a", 500<<10), padded("b", 500<<10), padded("c", 500<<10))
		r.equal("reads the stage", stage.isRead(), false)
		for range 2 {
			sink.readAtMost(32 << 10)
			r.advance(900 * time.Millisecond)
		}
		source.wantStillHeld()
		sink.wantDrained("a", "b", "c")
		stage.ack(first)
		stage.wantDrained(numbers(1, sent)...)
		r.wantDrops(nil)
	})
}

func TestDropNeitherSlowsNorRefuses(t *testing.T) {
	simulateEachVersion(t, config{MaxQueueBytes: 8 << 10, WhenFull: embedbroker.DropWhenFull}, func(r *rig) {
		const count = 200
		stuck := []*client{r.subscriber("plain", "jobs", 1), r.subscriber("member", workers, 1), r.subscriber("watcher", "jobs", 0)}
		r.subscriber("away", "$share/away/jobs", 1, persistent).disconnect()
		healthy := r.subscriber("healthy", "jobs", 1)
		pub := r.connect("pub")
		for n := range count {
			r.equal("verdict", pub.publish(bulky("jobs", n, 1)), wire.Success)
			healthy.wantDrained(strconv.Itoa(n))
		}
		delivered := 0
		for _, c := range append(stuck, r.connect("away", persistent)) {
			got := payloads(c.drain())
			r.below("messages for a stuck client", len(got), count)
			r.equal("payloads", got, numbers(0, len(got)))
			delivered += len(got)
		}
		r.equal("delivered and dropped", delivered+r.dropped(embedbroker.DropQueueFull), 4*count)
	})
}

func TestAbandonedSessionsPayForTheRoomThatTheyTake(t *testing.T) {
	simulateEachVersion(t, config{MaxQueueBytes: 256 << 10, MaxTotalQueueBytes: 2 << 20}, func(r *rig) {
		r.subscriber("early", "early", 1, persistent).disconnect()
		pub := r.connect("pub")
		pub.publishAll("early", 1, numbers(0, 10)...)
		for _, id := range numbers(0, 9) {
			r.subscriber(id, id, 1, persistent).disconnect()
			for n := range 30 {
				pub.publishAll(id, 1, padded(strconv.Itoa(n), 10_000))
			}
		}
		r.subscriber("late", "late", 1, persistent).disconnect()
		pub.publishAll("late", 1, numbers(0, 10)...)
		r.subscriber("worker", workers, 1, persistent).disconnect()
		for n := range 200 {
			r.equal("verdict on a job", pub.publish(bulky("jobs", n, 1)), wire.Success)
		}
		r.atMost("queued bytes", r.broker.Stats().QueuedBytes, 2<<20)
		r.advance(time.Second)
		r.wantLogged("client=8 reason=queue-full")

		r.resume("early").wantDrained(numbers(0, 10)...)
		r.resume("late").wantDrained(numbers(0, 10)...)
		r.resume("worker").wantDrained(numbers(0, 200)...)
		kept := 0
		for _, id := range numbers(0, 9) {
			kept += len(r.resume(id).drain())
		}
		r.equal("kept and dropped", kept+r.dropped(embedbroker.DropQueueFull), 9*30)
	})
}

func TestAbandonedSessionsPayWithWhatTheyNeverAcknowledged(t *testing.T) {
	for _, qos := range []byte{1, 2} {
		simulate(t, wire.V5, config{MaxQueueBytes: 1 << 20, MaxTotalQueueBytes: 4 << 20}, func(r *rig) {
			const sessions, each = 6, 20
			pub := r.connect("pub")
			for _, id := range numbers(0, sessions) {
				c := r.subscriber(id, id, qos, persistent)
				for _, n := range numbers(0, each) {
					pub.publishAll(id, qos, padded(n, 50_000))
					c.wantPending(n)
				}
				c.die()
			}
			r.subscriber("away", "jobs", 1, persistent).disconnect()
			pub.publishBatch(200, bulkyJob)
			r.resume("away").wantDrained(numbers(0, 200)...)

			resent, released := 0, 0
			for _, id := range numbers(0, sessions) {
				for _, p := range r.resume(id).arrived() {
					if _, isMessage := p.(*wire.Publish); isMessage {
						resent++
					} else {
						released++
					}
				}
			}
			dropped := r.dropped(embedbroker.DropQueueFull)
			r.equal("sent again or dropped, and identifiers released", []int{resent + dropped, released}, []int{sessions * each, dropped * int(qos-1)})
		})
	}
}

func TestSmallQueueDoesNotPayForConnectedOnes(t *testing.T) {
	simulate(t, wire.V5, config{MaxQueueBytes: 1 << 20, MaxTotalQueueBytes: 1 << 20}, func(r *rig) {
		r.subscriber("away", "away", 1, persistent).disconnect()
		r.connect("before").publishAll("away", 1, "before")
		r.subscriber("stuck", "t", 1, with(wire.ReceiveMaximum, 1))
		flood := r.connect("flood")
		flood.send(flood.numbered(message("t", "", 1)), flood.numbered(message("t", padded("", 1<<20), 1)))
		r.connect("after").publishAll("away", 1, "after")
		r.resume("away").wantDrained("before", "after")
	})
}

func TestAskingForRetainedMessagesSlowsNobody(t *testing.T) {
	simulate(t, wire.V5, smallQueues, func(r *rig) {
		pub := r.connect("pub")
		for n := range 100 {
			pub.publish(retained(bulky("t/"+strconv.Itoa(n), n, 1)))
		}
		sub := r.subscriber("sub", "t/#", 1, with(wire.ReceiveMaximum, 1))
		pub.publishAll("t/live", 1, "100")
		sub.wantDrained(numbers(0, 101)...)
	})
}

func TestLongBacklogsGoInSteps(t *testing.T) {
	const count = 5000
	for _, filter := range []string{"jobs", workers} {
		for reason, end := range map[embedbroker.DropReason]option{embedbroker.DropSessionEnded: cleanStart, embedbroker.DropExpired: persistent} {
			t.Run(filter+" "+string(reason), func(t *testing.T) {
				simulate(t, wire.V5, config{}, func(r *rig) {
					r.subscriber("sub", filter, 1, persistent).disconnect()
					pub := r.connect("pub")
					var all []wire.Packet
					for range count {
						all = append(all, pub.numbered(carrying(property(wire.MessageExpiry, 1), message("jobs", "", 1))))
					}
					pub.send(append(all, pub.numbered(message("jobs", "lasting", 1)))...)
					r.advance(2 * time.Second)
					got := r.connect("sub", end).drain()
					r.equal("delivered and dropped", len(got)+r.dropped(reason), count+1)
					r.wantNothingQueued()
				})
			})
		}
	}
}
