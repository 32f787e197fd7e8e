package embedbroker_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"example.com/mq/internal/mqtt/wire"
	"example.com/mq/pkg/embedbroker"
)

// queueOf names the queue of the client "sub", which has subscribed to a filter.
func queueOf(filter string) embedbroker.Queue {
	if strings.HasPrefix(filter, "$share/") {
		return embedbroker.GroupQueue(filter)
	}
	return embedbroker.ClientQueue("sub")
}

func (r *rig) peek(q embedbroker.Queue, n int) (payloads []string) {
	r.Helper()
	messages, err := r.broker.Peek(r.Context(), q, n)
	r.equal("Peek", err, nil)
	for _, m := range messages {
		payloads = append(payloads, strings.TrimSpace(string(m.Payload)))
	}
	return payloads
}

func (r *rig) purge(q embedbroker.Queue, want embedbroker.Purged) {
	r.Helper()
	got, err := r.broker.PreviewPurge(r.Context(), q)
	r.equal("PreviewPurge", []any{got, err}, []any{want, nil})
	got, err = r.broker.Purge(r.Context(), q)
	r.equal("Purge", []any{got, err}, []any{want, nil})
}

func inMemory(testing.TB) config { return config{} }

func eachQueue(t *testing.T, test func(r *rig, filter string)) {
	t.Helper()
	t.Run("memory", func(t *testing.T) { eachStoredQueue(t, inMemory, test) })
	t.Run("disk", func(t *testing.T) { eachStoredQueue(t, littleMemory, test) })
}

func TestPeekTakesNothing(t *testing.T) {
	t.Parallel()
	const count = 1500
	eachQueue(t, func(r *rig, filter string) {
		q := queueOf(filter)
		r.subscriber("sub", filter, 1, persistent).disconnect()
		r.equal("an empty queue", r.peek(q, 10), []string{})
		r.connect("pub").publishBatch(count, bulkyJob)
		r.equal("the first", r.peek(q, 3), numbers(0, 3))
		r.equal("all", r.peek(q, 1<<30), numbers(0, count))
		sub := r.connect("sub", persistent, speaking(wire.V5), with(wire.ReceiveMaximum, 5))
		r.equal("those behind the unacknowledged", r.peek(q, count), numbers(5, count))
		sub.wantDrained(numbers(0, count)...)
		r.wantDrops(nil)
	})
}

func TestPeekKeepsTheOrderOfWhatIsNotStored(t *testing.T) {
	simulate(t, wire.V5, littleMemory(t), func(r *rig) {
		r.subscriber("sub", "jobs", 1, persistent, with(wire.ReceiveMaximum, 1))
		pub := r.connect("pub")
		for n := range 200 {
			pub.publish(bulky("jobs", n, byte(min(n%4^3, 1))))
		}
		r.equal("payloads", r.peek(embedbroker.ClientQueue("sub"), 200), numbers(1, 200))
	})
}

func TestPeekGivesWholeMessagesAndLeavesOutTheExpired(t *testing.T) {
	for name, c := range map[string]config{"memory": {}, "disk": stored(t)} {
		t.Run(name, func(t *testing.T) {
			simulate(t, wire.V5, c, func(r *rig) {
				sub := r.connect("sub", persistent)
				sub.request(property(wire.SubscriptionID, 7), wire.Subscription{Filter: "t", QoS: 1, RetainAsPublished: true})
				sub.disconnect()
				properties := property(wire.MessageExpiry, 60).WithInt(wire.PayloadFormat, 1).
					WithText(wire.ContentType, "text/plain").WithText(wire.ResponseTopic, "reply").WithText(wire.CorrelationData, "\x00").
					With(wire.UserProperty, wire.Value{Name: []byte("k"), Bytes: []byte("v")})
				pub, published := r.connect("pub"), time.Now()
				pub.publish(carrying(property(wire.MessageExpiry, 1), message("t", "brief", 1)))
				pub.publish(retained(carrying(properties, message("t", "lasting", 2))))
				r.advance(10 * time.Second)
				want := []embedbroker.Message{{
					Topic: "t", Payload: []byte("lasting"), QoS: 1, Retain: true, Publisher: "pub", Published: published,
					Properties: embedbroker.Properties{
						PayloadFormat: new(byte(1)), MessageExpiry: new(uint32(50)), ContentType: "text/plain", ResponseTopic: "reply",
						CorrelationData: []byte{0}, User: []embedbroker.UserProperty{{Name: "k", Value: "v"}}, SubscriptionIDs: []int{7},
					},
				}}
				for range 2 {
					got, err := r.broker.Peek(r.Context(), embedbroker.ClientQueue("sub"), 1)
					r.equal("Peek", []any{got, err}, []any{want, nil})
					clear(got[0].Payload) // which must not reach the broker's own
				}
			})
		})
	}
}

func TestPeekRefusesMoreThanItsLimit(t *testing.T) {
	t.Parallel()
	simulate(t, wire.V5, config{}, func(r *rig) {
		r.subscriber("sub", "t", 1, persistent).disconnect()
		r.connect("pub").publishBatch(embedbroker.MaxPeekMessages+1, func(int) *wire.Publish { return message("t", "", 1) })
		q := embedbroker.ClientQueue("sub")
		r.equal("messages at the limit", len(r.peek(q, embedbroker.MaxPeekMessages)), embedbroker.MaxPeekMessages)
		_, err := r.broker.Peek(r.Context(), q, embedbroker.MaxPeekMessages+1)
		r.equal("one more", err, embedbroker.ErrPeekTooLarge)
	})
}

func TestPurgeDropsWhatWaitsAndNothingElse(t *testing.T) {
	t.Parallel()
	const count = 1500
	eachQueue(t, func(r *rig, filter string) {
		r.subscriber("other", "jobs", 1, persistent).disconnect()
		r.subscriber("sub", filter, 1, persistent).disconnect()
		pub := r.connect("pub")
		pub.publishBatch(count, bulkyJob)
		sub := r.connect("sub", persistent, speaking(wire.V5), with(wire.ReceiveMaximum, 2))
		r.purge(queueOf(filter), embedbroker.Purged{Dropped: count - 2, Unacknowledged: 2})
		r.wantDrops(drops{embedbroker.DropPurged: count - 2})
		r.equal("purges", r.broker.Stats().Purges, uint64(1))
		r.wantLogged(`msg="admin: purged a queue"`)
		if r.config.DataDir != "" {
			r.crash(0).resume("sub").wantDrained("0", "1")
		}
		pub.publishAll("jobs", 1, strconv.Itoa(count))
		sub.wantDrained("0", "1", strconv.Itoa(count))
		r.resume("other").wantDrained(numbers(0, count+1)...)
		r.wantNothingQueued()
		r.equal("bytes on disk", r.broker.Stats().DiskBytes, int64(0))
	})
}

func TestPurgeLetsHeldPublishersGo(t *testing.T) {
	simulate(t, wire.V5, config{MaxQueueBytes: 2000}, func(r *rig) {
		r.subscriber("worker", workers, 1, with(wire.ReceiveMaximum, 1))
		pub := r.connect("pub")
		for n := range 5 {
			pub.send(pub.numbered(bulkyJob(n)))
		}
		answered := len(pub.arrived())
		r.below("answers while the queue is full", answered, 5)
		r.purge(embedbroker.GroupQueue(workers), embedbroker.Purged{Dropped: 4, Unacknowledged: 1})
		r.settle()
		r.equal("answers", answered+len(pub.arrived()), 5)
		r.equal("full queues", len(r.broker.FullQueues()), 0)
	})
}

func TestPurgeReachesWhatWasSetAsideOrSentBefore(t *testing.T) {
	c := stored(t)
	c.Access = guarded.Access
	simulate(t, wire.V5, c, func(r *rig) {
		const filter = "$share/g/t/#"
		ann := r.subscriber("ann", filter, 1, as("ann"), persistent, with(wire.ReceiveMaximum, 1))
		pub := r.connect("pub")
		pub.publishAll("t/bob/x", 1, "aside")
		pub.publishAll("t/ann/x", 1, "sent", "waits")
		q := embedbroker.GroupQueue(filter)
		r.equal("payloads", r.peek(q, 5), []string{"aside", "waits"})
		r.purge(q, embedbroker.Purged{Dropped: 2, Unacknowledged: 1})
		ann.die()
		r.purge(q, embedbroker.Purged{Dropped: 1})
		r.equal("queued, here and on disk", []int{r.broker.Stats().Queued, r.crash(0).broker.Stats().Queued}, []int{0, 0})
	})
}

// A purgeRun knows of each message whether it waits or is held by a member.
type purgeRun struct {
	*rig
	queue   embedbroker.Queue
	waiting map[string]bool
	held    map[*client][]*wire.Publish
}

// collect notes what the members have been sent.
func (p *purgeRun) collect() {
	p.Helper()
	for member := range p.held {
		got := member.pending()
		for _, payload := range payloads(got) {
			p.equal("whether "+payload+" was waiting", p.waiting[payload], true)
			delete(p.waiting, payload)
		}
		p.held[member] = append(p.held[member], got...)
	}
}

func (p *purgeRun) wantWaiting() {
	p.Helper()
	got := p.peek(p.queue, len(p.waiting)+1)
	slices.Sort(got)
	p.equal("what waits", strings.Join(got, " "), strings.Join(slices.Sorted(maps.Keys(p.waiting)), " "))
}

func TestPeekAndPurgeAgreeWithALedger(t *testing.T) {
	t.Parallel()
	const filter = "$share/g/#"
	for seed := range uint64(8) {
		c := keyedOnDisk(t)
		c.Strategy = []embedbroker.Strategy{embedbroker.HashTopic, embedbroker.HashTopic, embedbroker.RoundRobin, embedbroker.Sticky}[seed%4]
		if seed == 5 {
			c = config{Strategy: embedbroker.HashTopic}
		}
		simulate(t, wire.V5, c, func(r *rig) {
			random := rand.New(rand.NewPCG(seed, 0))
			keys := []int{2, 9, 5000}[seed%3]
			run := purgeRun{r, embedbroker.GroupQueue(filter), map[string]bool{}, map[*client][]*wire.Publish{}}
			members := make([]*client, 3)
			join := func(n int) {
				members[n] = r.connect(fmt.Sprint("member-", n), persistent, with(wire.ReceiveMaximum, 1+random.Uint32N(30)))
				run.held[members[n]] = nil
			}
			for n := range members {
				join(n)
				members[n].subscribe(filter, 1)
			}
			pub, sent := r.connect("pub"), 0
			for range 150 {
				switch n := random.IntN(100); {
				case n < 15:
					burst := 1 + random.IntN(150)
					pub.publishBatch(burst, func(n int) *wire.Publish { return bulky(fmt.Sprint(random.IntN(keys)), sent+n, 1) })
					for _, payload := range numbers(sent, sent+burst) {
						run.waiting[payload] = true
					}
					sent += burst
				case n < 18:
					for _, payload := range payloads(run.held[members[n%3]]) {
						run.waiting[payload] = true
					}
					delete(run.held, members[n%3])
					members[n%3].die()
					join(n % 3)
				case n < 21:
					purged, err := r.broker.Purge(r.Context(), run.queue)
					r.equal("Purge", []any{purged.Dropped, err}, []any{len(run.waiting), nil})
					clear(run.waiting)
					if c.DataDir != "" {
						r.equal("queued on disk", r.crash(0).broker.Stats().Queued, purged.Unacknowledged)
					}
				case n < 35:
					run.wantWaiting()
				default: // the first member is far slower than the last
					member := members[min((n-35)/5, 2)]
					member.ack(run.held[member]...)
					run.held[member] = nil
				}
				run.collect()
			}
			for range sent {
				for member, held := range run.held {
					member.ack(held...)
					run.held[member] = nil
				}
				if len(run.waiting) == 0 {
					break
				}
				run.collect()
			}
			r.equal("messages that never came", len(run.waiting), 0)
			r.wantNothingQueued()
			r.equal("bytes on disk", r.broker.Stats().DiskBytes, int64(0))
		})
	}
}

// So many go back to their group in steps, and the purge comes from the log, in the middle of those.
func TestPurgeReachesWhatIsOnItsWayBack(t *testing.T) {
	t.Parallel()
	const count, filter = 10_000, "$share/g/#"
	var onKick func()
	c := stored(t)
	c.Strategy = embedbroker.HashTopic
	c.Logger = onRecord(func(text string, _ map[string]string) {
		if text == "admin: kicked a client" {
			onKick()
		}
	})
	simulate(t, wire.V5, c, func(r *rig) {
		q := embedbroker.GroupQueue(filter)
		member := r.subscriber("member", filter, 1, persistent, with(wire.ReceiveMaximum, count))
		pub := r.connect("pub")
		pub.publishBatch(count, func(n int) *wire.Publish { return message(strconv.Itoa(n%7), strconv.Itoa(n), 1) })
		r.equal("messages sent", len(member.pending())+len(member.pending()), count)
		onKick = func() { r.purge(q, embedbroker.Purged{Dropped: count}) }
		r.kick("member", outcome{WasConnected: true, Returned: count})
		r.equal("queued on disk", r.crash(0).broker.Stats().Queued, 0)
		pub.publishAll("0", 1, "later")
		r.resume("member").wantDrained("later")
	})
}

func TestPeekMergesKeysByTheirArrival(t *testing.T) {
	simulate(t, wire.V5, config{Strategy: embedbroker.HashTopic}, func(r *rig) {
		const filter, keys = "$share/g/#", 3000
		q := embedbroker.GroupQueue(filter)
		r.subscriber("member", filter, 1, persistent).disconnect()
		pub := r.connect("pub")
		for n, topic := range []string{"a", "b", "a", "c", "b", "b", "a"} {
			pub.publishAll(topic, 1, strconv.Itoa(n))
			r.advance(time.Millisecond)
		}
		pub.publishBatch(keys, func(n int) *wire.Publish { return message(strconv.Itoa(n), strconv.Itoa(7+n), 1) })
		r.equal("payloads", r.peek(q, 2*keys), numbers(0, 7+keys))
	})
}
