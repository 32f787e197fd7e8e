package embedbroker_test

import (
	"fmt"
	"math/rand/v2"
	"strconv"
	"testing"
	"time"

	"example.com/mq/internal/mqtt/wire"
	"example.com/mq/pkg/embedbroker"
)

// littleMemory has room for about 250 bulky messages in memory, and for any number on disk.
func littleMemory(t testing.TB) config {
	return config{DataDir: t.TempDir(), MaxTotalQueueBytes: 256 << 10}
}

// publishBatch sends QoS 1 messages a few hundred at a time, and wants each confirmed.
func (c *client) publishBatch(count int, messageOf func(n int) *wire.Publish) {
	c.Helper()
	for from := 0; from < count; from += 500 {
		var packets []wire.Packet
		for n := from; n < min(from+500, count); n++ {
			packets = append(packets, c.numbered(messageOf(n)))
		}
		c.send(packets...)
		for range packets {
			if code := next[*wire.Ack](c).Code; code.Failed() {
				c.Fatalf("a publish got %v", code)
			}
		}
	}
}

func bulkyJob(n int) *wire.Publish { return bulky("jobs", n, 1) }

// eachStoredQueue runs a test for a session's queue, and for a group's under every strategy.
func eachStoredQueue(t *testing.T, c func(testing.TB) config, test func(r *rig, filter string)) {
	t.Helper()
	t.Run("session", func(t *testing.T) { simulate(t, wire.V311, c(t), func(r *rig) { test(r, "jobs") }) })
	for _, strategy := range embedbroker.Strategies() {
		t.Run(string(strategy), func(t *testing.T) {
			c := c(t)
			c.Strategy = strategy
			simulate(t, wire.V5, c, func(r *rig) { test(r, workers) })
		})
	}
}

func TestBacklogIsBoundedByTheDiskAndDrainsInOrder(t *testing.T) {
	t.Parallel()
	const count = 1500
	eachStoredQueue(t, littleMemory, func(r *rig, filter string) {
		r.subscriber("sub", filter, 1, persistent).disconnect()
		r.connect("pub").publishBatch(count, bulkyJob)
		wantOnDisk := func(r *rig, count int) {
			r.Helper()
			stats := r.broker.Stats()
			r.equal("queued", stats.Queued, count)
			r.below("bytes in memory", stats.QueuedBytes, 1<<20)
			r.equal("kB on disk for each", int(stats.DiskBytes)/count/1000, 1)
		}
		wantOnDisk(r, count)
		r = r.crash(0)
		wantOnDisk(r, count)

		sub := r.connect("sub", persistent, speaking(wire.V5), with(wire.ReceiveMaximum, 50))
		for n := 0; n < 300; n += 50 {
			sub.ack(sub.wantPending(numbers(n, n+50)...)...)
		}
		r.connect("pub").publishAll("jobs", 1, strconv.Itoa(count))
		sub.die()
		r = r.restart(0)
		wantOnDisk(r, count+1-300)
		r.resume("sub").wantDrained(numbers(300, count+1)...)
		r.wantDrops(nil)
		r.equal("bytes on disk", r.broker.Stats().DiskBytes, int64(0))
		r.crash(0).resume("sub").wantPending()
	})
}

func TestSlowSubscriberSpillsToDiskAndSlowsNobody(t *testing.T) {
	t.Parallel()
	const count = 1500
	eachStoredQueue(t, littleMemory, func(r *rig, filter string) {
		slow := []option{persistent, speaking(wire.V5), with(wire.ReceiveMaximum, 50)}
		sub := r.subscriber("sub", filter, 1, slow...)
		pub := r.connect("pub")
		pub.publishBatch(count, bulkyJob)
		r.below("bytes in memory", r.broker.Stats().QueuedBytes, 1<<20)
		sub.ack(sub.wantPending(numbers(0, 50)...)...)
		sub.die()

		sub = r.connect("sub", slow...)
		for n := count; n < count+20; n++ {
			pub.publishAll("jobs", byte(n%2), strconv.Itoa(n)) // QoS 0 is not stored, and keeps its place
		}
		sub.wantDrained(numbers(50, count+20)...)
		r.wantDrops(nil)
		r.wantNothingQueued()
	})
}

func TestOneQueueTakesAQuarterOfTheDisk(t *testing.T) {
	for given, want := range map[int]int{0: 100 << 10, 300 << 10: 300 << 10} {
		simulate(t, wire.V5, config{DataDir: t.TempDir(), MaxDiskBytes: 400 << 10, MaxQueueBytes: given}, func(r *rig) {
			r.subscriber("worker", workers, 1, persistent).disconnect()
			pub := r.connect("pub")
			taken := r.untilRefused(func(n string) wire.Code { return pub.publish(message("jobs", padded(n, 10_000), 1)) })
			r.equal("jobs", taken, want/10_000+1)
			r = r.restart(0)
			r.equal("refuses after a restart", r.refuses(bulkyJob(0)), true)
			r.resume("worker").wantDrained(numbers(0, taken)...)
		})
	}
}

func TestAbandonedSessionsPayForTheDiskThatTheyTake(t *testing.T) {
	simulate(t, wire.V5, config{DataDir: t.TempDir(), MaxDiskBytes: 1 << 20}, func(r *rig) {
		r.subscriber("small", "small", 1, persistent).disconnect()
		pub := r.connect("pub")
		pub.publishAll("small", 1, numbers(0, 10)...)
		for _, id := range numbers(0, 9) {
			r.subscriber(id, id, 1, persistent).disconnect()
			pub.publishBatch(200, func(n int) *wire.Publish { return bulky(id, n, 1) })
		}
		r.subscriber("worker", workers, 1, persistent).disconnect()
		pub.publishBatch(200, bulkyJob)
		r.atMost("bytes on disk", int(r.broker.Stats().DiskBytes), 1<<20)
		r.wantNothingQueued()
		dropped := r.dropped(embedbroker.DropQueueFull)

		r = r.crash(0)
		r.resume("small").wantDrained(numbers(0, 10)...)
		r.resume("worker").wantDrained(numbers(0, 200)...)
		kept := 0
		for _, id := range numbers(0, 9) {
			got := payloads(r.resume(id).drain())
			r.equal("the newest are kept", got, numbers(200-len(got), 200))
			kept += len(got)
		}
		r.equal("kept and dropped", kept+dropped, 9*200)
	})
}

func TestMessageForManySessionsCountsOnceOnDisk(t *testing.T) {
	simulate(t, wire.V5, config{DataDir: t.TempDir(), MaxDiskBytes: 1 << 20}, func(r *rig) {
		for _, id := range numbers(0, 50) {
			r.subscriber(id, "firmware", 1, persistent).disconnect()
		}
		r.connect("pub").publishAll("firmware", 1, padded("image", 200_000))
		r = r.restart(0)
		for _, id := range numbers(0, 50) {
			r.equal("copies on disk", int(r.broker.Stats().DiskBytes/200_000), 1)
			r.resume(id).wantDrained("image")
		}
		r.equal("bytes on disk", r.broker.Stats().DiskBytes, int64(0))
	})
}

func TestDiskFullOfExpiredMessagesTakesNewOnes(t *testing.T) {
	smallDisk := func(t testing.TB) config { return config{DataDir: t.TempDir(), MaxQueueBytes: 2 << 20} }
	eachStoredQueue(t, smallDisk, func(r *rig, filter string) {
		const count = 21
		r.subscriber("sub", filter, 1, persistent).disconnect()
		pub := r.connect("pub", speaking(wire.V5))
		for range count {
			r.equal("verdict", pub.publish(carrying(property(wire.MessageExpiry, 10), message("jobs", padded("", 100_000), 1))), wire.Success)
		}
		r = r.restart(time.Minute)
		r.connect("pub").publishAll("jobs", 1, "new")
		r.wantDrops(drops{embedbroker.DropExpired: count})
		r.resume("sub").wantDrained("new")
	})
}

func TestBacklogOnDiskEndsWithItsOwner(t *testing.T) {
	t.Parallel()
	const count = 2000
	eachStoredQueue(t, littleMemory, func(r *rig, filter string) {
		r.subscriber("sub", filter, 1, persistent)
		pub := r.connect("pub")
		pub.publishBatch(count, bulkyJob)
		pub.publishAll("jobs", 0, "not stored")
		r.subscriber("sub", filter, 1, persistent, cleanStart).wantPending()
		r.equal("dropped", r.dropped(embedbroker.DropSessionEnded)+r.dropped(embedbroker.DropOffline), count+1)
		stats := r.broker.Stats()
		r.equal("queued, and bytes on disk", []int{stats.Queued, int(stats.DiskBytes)}, []int{0, 0})
		r = r.crash(0)
		r.connect("sub", persistent).wantPending()
		r.wantDrops(nil)
	})
}

// keyedRun takes numbered messages from a group's members, and checks that each key keeps its order.
type keyedRun struct {
	*rig
	last     map[string]int // by topic
	received int
}

// takeFrom acknowledges what has come for a member, and returns how much that was.
func (k *keyedRun) takeFrom(member *client) int {
	k.Helper()
	got := member.pending()
	for i, payload := range payloads(got) {
		n, _ := strconv.Atoi(payload)
		if last, seen := k.last[got[i].Topic]; seen && n <= last {
			k.Fatalf("%s: %d came after %d", got[i].Topic, n, last)
		}
		k.last[got[i].Topic] = n
	}
	member.ack(got...)
	k.received += len(got)
	return len(got)
}

func keyedOnDisk(t *testing.T) config {
	return config{DataDir: t.TempDir(), Strategy: embedbroker.HashTopic, MaxTotalQueueBytes: 512 << 10}
}

func TestStuckMemberHoldsUpNoOtherKeyOnDisk(t *testing.T) {
	t.Parallel()
	const count, keys, filter = 4000, 40, "$share/g/#"
	job := func(n int) *wire.Publish { return bulky(fmt.Sprint("key/", n%keys), n, 1) }
	simulate(t, wire.V5, keyedOnDisk(t), func(r *rig) {
		narrow := with(wire.ReceiveMaximum, keys)
		stuck, healthy := r.subscriber("stuck", filter, 1, narrow), r.subscriber("healthy", filter, 1, narrow)
		pub := r.connect("pub")
		pub.publishBatch(keys, job)
		run := keyedRun{rig: r, last: map[string]int{}}
		healthyKeys := run.takeFrom(healthy)
		r.atLeast("keys of the member that has fewer", min(healthyKeys, keys-healthyKeys), 5)

		pub.publishBatch(count-keys, func(n int) *wire.Publish { return job(keys + n) })
		for run.takeFrom(healthy) > 0 {
			r.below("bytes in memory", r.broker.Stats().QueuedBytes, 512<<10)
		}
		r.equal("messages for the healthy member", run.received, count/keys*healthyKeys)
		for run.takeFrom(stuck) > 0 {
			r.below("bytes in memory", r.broker.Stats().QueuedBytes, 512<<10)
		}
		r.equal("messages in all", run.received, count)
		r.wantNothingQueued()
	})
}

func TestKeysKeepTheirOrderThroughTheDisk(t *testing.T) {
	t.Parallel()
	for seed := range uint64(3) {
		simulate(t, wire.V5, keyedOnDisk(t), func(r *rig) {
			const filter = "$share/g/#"
			random := rand.New(rand.NewPCG(seed, 0))
			keys := []int{2, 9, 5000}[seed%3]
			r.subscriber("keeper", filter, 1, persistent).disconnect()
			join := func(n int) *client {
				return r.subscriber(fmt.Sprint(seed, "-", n), filter, 1, with(wire.ReceiveMaximum, 1+random.Uint32N(30)))
			}
			members := []*client{join(0), join(1), join(2)}
			run, pub, sent := keyedRun{rig: r, last: map[string]int{}}, r.connect("pub"), 0
			for step := range 300 {
				switch n := random.IntN(100); {
				case n < 8:
					burst := 1 + random.IntN(100)
					pub.publishBatch(burst, func(n int) *wire.Publish { return bulky(fmt.Sprint(random.IntN(keys)), sent+n, 1) })
					sent += burst
				case n < 10:
					members[n%2].die()
					members[n%2] = join(3 + step)
				default: // the first member is far slower than the last
					run.takeFrom(members[min(n/16, 2)])
				}
			}
			for run.received < sent {
				r.above("messages in one more round", run.takeFrom(members[0])+run.takeFrom(members[1])+run.takeFrom(members[2]), 0)
			}
			r.equal("messages", run.received, sent)
			r.wantNothingQueued()
			r.wantDrops(nil)
		})
	}
}
