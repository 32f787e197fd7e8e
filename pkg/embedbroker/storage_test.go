package embedbroker_test

import (
	"bytes"
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"example.com/mq/internal/mqtt/wire"
	"example.com/mq/pkg/embedbroker"
	"example.com/mq/pkg/match"
)

func stored(t testing.TB) config { return config{DataDir: t.TempDir()} }

func (r *rig) storePath() string { return filepath.Join(r.config.DataDir, "mq.db") }

func (r *rig) storeBytes() []byte {
	r.Helper()
	content, err := os.ReadFile(r.storePath())
	r.equal("reading the store", err, nil)
	return content
}

// withStore returns c with a new data directory that holds content.
func withStore(t testing.TB, c config, content []byte) config {
	t.Helper()
	c.DataDir = t.TempDir()
	if err := os.WriteFile(filepath.Join(c.DataDir, "mq.db"), content, 0o600); err != nil {
		t.Fatal(err)
	}
	return c
}

// crash returns a broker that starts, after some time, from what is on disk now.
func (r *rig) crash(downtime time.Duration) *rig {
	r.Helper()
	c := withStore(r.TB, r.config, r.storeBytes())
	r.advance(downtime)
	return newRig(r.TB, r.version, c)
}

// restart shuts the broker down in order, and returns one that starts from its store after some time.
func (r *rig) restart(downtime time.Duration) *rig {
	r.Helper()
	began := time.Now()
	r.equal("Shutdown", r.broker.Shutdown(context.Background()), nil)
	r.wantDrops(nil)
	r.advance(downtime - time.Since(began))
	return newRig(r.TB, r.version, r.config)
}

// eachStop runs a test once for each way that a broker can stop and start again.
func eachStop(t *testing.T, v wire.Version, test func(r *rig, again func(*rig, time.Duration) *rig)) {
	t.Helper()
	for name, again := range map[string]func(*rig, time.Duration) *rig{"crash": (*rig).crash, "restart": (*rig).restart} {
		t.Run(name, func(t *testing.T) { simulate(t, v, stored(t), func(r *rig) { test(r, again) }) })
	}
}

func (r *rig) resume(id string) *client {
	r.Helper()
	c := r.connect(id, persistent)
	r.equal("session present", c.connack.SessionPresent, c.version != wire.V31)
	return c
}

func TestStoredSessionKeepsItsQueueAndFlights(t *testing.T) {
	eachVersion(t, func(t *testing.T, v wire.Version) {
		eachStop(t, v, func(r *rig, again func(*rig, time.Duration) *rig) {
			sub := r.subscriber("sub", "a/+", 1, persistent)
			pub := r.connect("pub")
			sub.subscribe("gone", 1)
			sub.unsubscribe("gone", wire.Success)
			pub.publishAll("a/b", 1, "done", "sent")
			first := sub.wantPending("done", "sent")
			sub.ack(first[0])
			sub.die()
			pub.publishAll("a/b", 1, "queued")

			r = again(again(r, 0), 0)
			r.connect("pub").publishAll("a/c", 1, "later")
			r.connect("pub").publishAll("gone", 1, "unheard")
			sub = r.resume("sub")
			got := sub.wantPending("sent", "queued", "later")
			r.equal("DUP, id and the next DUP", []any{got[0].Duplicate, got[0].PacketID, got[1].Duplicate},
				[]any{true, first[1].PacketID, false})
			sub.ack(got...)
			again(r, 0).resume("sub").wantPending()
		})
	})
}

func TestStoredRetainedMessages(t *testing.T) {
	eachStop(t, wire.V5, func(r *rig, again func(*rig, time.Duration) *rig) {
		pub := r.connect("pub")
		properties := wire.Properties(nil).WithText(wire.ContentType, "text/plain")
		for _, m := range []*wire.Publish{
			message("t/replaced", "old", 1), message("t/cleared", "x", 1), message("t/cleared", "", 1),
			carrying(properties, message("t/binary", "\x00\xff", 0)), message("t/replaced", "new", 1),
			carrying(property(wire.MessageExpiry, 30), message("t/expired", "x", 1)),
			carrying(property(wire.MessageExpiry, 100), message("t/mortal", "y", 1)),
		} {
			pub.publish(retained(m))
		}
		r = again(r, 40*time.Second)
		got := r.subscriber("sub", "t/#", 1).wantPending("\x00\xff", "new", "y")
		r.equal("first", got[0], retained(carrying(properties, message("t/binary", "\x00\xff", 0))))
		r.equal("expiry", got[2].Properties, property(wire.MessageExpiry, 60))
		r.advance(time.Minute)
		r.equal("retained", r.broker.Stats().Retained, 2)
	})
}

func TestStoredSubscriptionOptions(t *testing.T) {
	eachStop(t, wire.V5, func(r *rig, again func(*rig, time.Duration) *rig) {
		sub := r.subscriber("sub", "t", 0, persistent)
		sub.request(property(wire.SubscriptionID, 7), wire.Subscription{Filter: "t", QoS: 1, NoLocal: true, RetainAsPublished: true})
		r = again(r, 0)
		r.resume("sub").publishAll("t", 1, "own")
		r.connect("sub", persistent).die()
		r.connect("pub").publish(retained(message("t", "x", 2)))
		want := retained(carrying(property(wire.SubscriptionID, 7), message("t", "x", 1)))
		want.PacketID = 1
		again(r, 0).resume("sub").expect(want)
	})
}

func TestStoredQoS2IsExactlyOnce(t *testing.T) {
	eachStop(t, wire.V5, func(r *rig, again func(*rig, time.Duration) *rig) {
		sub := r.subscriber("sub", "t", 2, persistent)
		pub := r.connect("pub", persistent)
		m := pub.numbered(message("t", "once", 2))
		pub.send(m)
		pub.expect(&wire.Ack{Type: wire.TypePubrec, PacketID: m.PacketID})
		id := sub.receive().PacketID

		r = again(r, 0)
		pub = r.resume("pub")
		m.Duplicate = true
		pub.send(m)
		pub.expect(&wire.Ack{Type: wire.TypePubrec, PacketID: m.PacketID})
		pub.send(&wire.Ack{Type: wire.TypePubrel, PacketID: m.PacketID})
		pub.expect(&wire.Ack{Type: wire.TypePubcomp, PacketID: m.PacketID})
		sub = r.resume("sub")
		r.equal("packet id", sub.wantPending("once")[0].PacketID, id)
		sub.send(&wire.Ack{Type: wire.TypePubrec, PacketID: id})
		sub.expect(&wire.Ack{Type: wire.TypePubrel, PacketID: id})

		r = again(r, 0)
		sub = r.resume("sub")
		sub.expect(&wire.Ack{Type: wire.TypePubrel, PacketID: id})
		sub.send(&wire.Ack{Type: wire.TypePubcomp, PacketID: id})
		m.Payload = []byte("the id is free again")
		r.resume("pub").send(m)
		sub.wantPending("the id is free again")
	})
}

func TestStoredBacklogKeepsItsOrder(t *testing.T) {
	for _, strategy := range embedbroker.Strategies() {
		t.Run(string(strategy), func(t *testing.T) {
			simulate(t, wire.V5, config{DataDir: t.TempDir(), Strategy: strategy}, func(r *rig) {
				r.subscriber("keeper", "$share/g/jobs", 1, persistent).disconnect()
				worker := r.subscriber("worker", "$share/g/jobs", 1, with(wire.ReceiveMaximum, 2))
				r.connect("pub").publishAll("jobs", 1, numbers(0, 6)...)
				worker.ack(worker.wantPending("0", "1")[1])
				worker.wantPending("2")

				r = r.crash(0).restart(0)
				r.subscriber("another", "$share/g/jobs", 1).wantDrained("0", "2", "3", "4", "5")
				r.wantDrops(nil)
				r.crash(0).resume("keeper").wantPending()
			})
		})
	}
}

func TestStoredGroupQoS2StaysWithItsMember(t *testing.T) {
	simulate(t, wire.V5, config{DataDir: t.TempDir(), Strategy: embedbroker.HashTopic}, func(r *rig) {
		r.subscriber("first", "$share/g/jobs", 2, persistent, with(wire.ReceiveMaximum, 1))
		r.connect("pub").publishAll("jobs", 2, "sent", "waiting")
		r = r.crash(0)
		r.subscriber("second", "$share/g/jobs", 2).wantPending()
		r.connect("second").disconnect()
		first := r.resume("first")
		for _, m := range first.wantPending("sent", "waiting") {
			first.complete(m)
		}
		r.wantNothingQueued()
	})
}

func TestWhatACrashEndsIsCounted(t *testing.T) {
	simulate(t, wire.V5, stored(t), func(r *rig) {
		r.subscriber("keeper", "$share/kept/jobs", 2, persistent).disconnect()
		r.subscriber("holds QoS 2", "$share/kept/jobs", 2)
		r.subscriber("alone", "$share/passing/jobs", 1)
		r.connect("pub").publishAll("jobs", 2, "x")
		r = r.crash(0)
		r.resume("keeper").wantPending()
		r.wantDrops(drops{embedbroker.DropSessionEnded: 2})
		r.advance(time.Second)
		r.wantLogged("group=$share/passing/jobs reason=session-ended count=1")
		r.crash(0).wantDrops(nil)
	})
}

func TestStopCountsOnlyWhatIsNotStored(t *testing.T) {
	simulate(t, wire.V5, stored(t), func(r *rig) {
		r.subscriber("keeper", "$share/kept/jobs", 1, persistent).disconnect()
		r.subscriber("alone", "$share/passing/jobs", 1)
		r.connect("pub").publishAll("jobs", 1, "x")
		r.equal("Shutdown", r.broker.Shutdown(context.Background()), nil)
		r.wantDrops(drops{embedbroker.DropSessionEnded: 1})
		r = r.crash(0)
		r.wantDrops(nil)
		r.resume("keeper").wantPending("x")
	})
}

func TestStoredClocksRunOn(t *testing.T) {
	eachStop(t, wire.V5, func(r *rig, again func(*rig, time.Duration) *rig) {
		delayed := func(payload string, delay uint32) option {
			return will(carrying(property(wire.WillDelay, delay), message("wills", payload, 1)))
		}
		r.subscriber("watcher", "wills", 1, persistent).disconnect()
		r.connect("overdue", persistent, delayed("overdue", 10)).die()
		r.connect("pending", persistent, delayed("pending", 100)).die()
		r.connect("connected", persistent, delayed("connected", 50))
		r.connect("returns", persistent, delayed("returns", 100)).die()
		r.connect("polite", persistent, delayed("polite", 10)).disconnect()
		r.connect("expired", expiring(30)).die()
		r.connect("not yet expired", expiring(30))
		r.connect("cleaned", persistent).die()
		r.connect("cleaned")

		r = again(r, time.Minute)
		watcher := r.resume("watcher")
		watcher.wantDrained("overdue")
		r.resume("returns")
		r.resume("not yet expired")
		for _, id := range []string{"expired", "cleaned"} {
			r.equal(id+" is present", r.connect(id, persistent).connack.SessionPresent, false)
		}
		r.advance(39 * time.Second)
		watcher.wantDrained()
		r.advance(time.Second)
		watcher.wantDrained("pending")
		r.advance(10 * time.Second)
		watcher.wantDrained("connected")
		again(r, time.Hour).resume("watcher").wantPending()
	})
}

func TestStoreHoldsEachBodyOnceAndDoesNotGrow(t *testing.T) {
	simulate(t, wire.V5, stored(t), func(r *rig) {
		const bodySize = 64 << 10
		ids := numbers(0, 10)
		for _, id := range ids {
			r.subscriber(id, "t", 1, persistent).disconnect()
		}
		pub := r.connect("pub")
		round := func() int {
			pub.publish(retained(message("t", padded("x", bodySize), 1)))
			for _, id := range ids[:2] {
				sub := r.resume(id)
				sub.wantDrained("x")
				sub.disconnect()
			}
			for _, id := range ids[2:] {
				r.subscriber(id, "u", 1, persistent, cleanStart).die()
			}
			return len(r.storeBytes())
		}
		first := round()
		// One copy is the retained message. Free pages can still hold earlier ones.
		r.below("copies of the body for ten sessions", bytes.Count(r.storeBytes(), []byte(padded("x", bodySize))), 6)
		// The file grows by doubling, and how soon depends on how changes fall into commits.
		for range 40 {
			r.atMost("size of the store as 40 bodies pass through", round(), 2*first)
		}
	})
}

func TestOtherRulesLeaveTheStoreAlone(t *testing.T) {
	simulate(t, wire.V5, stored(t), func(r *rig) {
		r.subscriber("sub", "$queue/jobs", 1, persistent)
		before := r.storeBytes()
		c := withStore(t, config{Rules: match.Rules{NoQueue: true}}, before)
		_, err := embedbroker.New(c)
		wantRefusal(t, err, c, "other rules", before)
	})
}

// wantRefusal checks that err names the store and the cause, and that the file is as it was before.
func wantRefusal(t testing.TB, err error, c config, cause string, before []byte) {
	t.Helper()
	path := filepath.Join(c.DataDir, "mq.db")
	if err == nil || !strings.Contains(err.Error(), path) || !strings.Contains(err.Error(), cause) {
		t.Fatalf("got %v, want an error with %q and %q", err, path, cause)
	}
	if after, _ := os.ReadFile(path); !bytes.Equal(before, after) {
		t.Fatalf("the file changed, with: %v", err)
	}
}
