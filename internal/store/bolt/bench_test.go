package bolt_test

import (
	"flag"
	"fmt"
	"runtime"
	"slices"
	"testing"
	"time"

	"example.com/mq/internal/store"
)

var backlog = flag.Int("backlog", 1_000_000, "how many 64-byte deliveries the benchmarks of a large store start with")

// calls times the calls of a benchmark.
type calls []time.Duration

func (c *calls) time(call func()) {
	start := time.Now()
	call()
	*c = append(*c, time.Since(start))
}

func (c calls) report(b *testing.B, name string) {
	slices.Sort(c)
	for label, at := range map[string]int{"median": len(c) / 2, "p99": len(c) * 99 / 100, "worst": len(c) - 1} {
		b.ReportMetric(c[at].Seconds()*1000, name+"-"+label+"-ms")
	}
}

// commitRounds times the commits of what prepare puts in the batch, and the Tidy after each.
func commitRounds(b *testing.B, r *rig, prepare, tidy func()) {
	var commits, steps calls
	for b.Loop() {
		prepare()
		commits.time(r.commit)
		steps.time(tidy)
	}
	commits.report(b, "commit")
	steps.report(b, "tidy")
}

func BenchmarkCommit(b *testing.B) {
	m := job(0, 64)
	adding := func(r *rig, queues, each store.Number) func() {
		return func() {
			for n := range queues * each {
				r.batch.AddDelivery(1+n%queues, m, store.State{QoS: 1})
			}
		}
	}
	for _, c := range []struct{ queues, each store.Number }{{1, 1}, {1, 1000}, {1000, 1}} {
		b.Run(fmt.Sprintf("queues=%d,each=%d", c.queues, c.each), func(b *testing.B) {
			r := open(b, b.TempDir())
			commitRounds(b, r, adding(r, c.queues, c.each), func() { r.step() })
		})
	}
	b.Run("drained", func(b *testing.B) {
		r := open(b, b.TempDir())
		r.fill(1, *backlog, 64)
		for r.removePage(1, mebibyte) > 0 {
			r.commit()
		}
		commitRounds(b, r, adding(r, 1, 1000), func() {}) // Tidy would give the space back
	})
}

func BenchmarkOpen(b *testing.B) {
	r := open(b, b.TempDir())
	r.fill(1, *backlog, 64)
	must(b, r.Close())
	for _, cache := range []string{"warm", "cold"} {
		b.Run(cache, func(b *testing.B) {
			var memory runtime.MemStats
			for b.Loop() {
				b.StopTimer()
				if cache == "cold" {
					evict(b, pathIn(r.dir))
				}
				b.StartTimer()
				opened := open(b, r.dir)
				b.StopTimer()
				if memory.HeapAlloc == 0 {
					runtime.GC()
					runtime.ReadMemStats(&memory)
				}
				must(b, opened.Close())
				b.StartTimer()
			}
			b.ReportMetric(float64(memory.HeapAlloc)/1e6, "heap-MB")
			b.ReportMetric(float64(r.info().Size())/1e6, "file-MB")
		})
	}
}

// BenchmarkDrain drains a backlog beside another of a fifth of its size. Each commit takes
// 1,000 deliveries, and removes those that the one before it took.
func BenchmarkDrain(b *testing.B) {
	var commits, steps, reads calls
	for b.Loop() {
		b.StopTimer()
		r := open(b, b.TempDir())
		r.fill(1, *backlog, 64)
		r.fill(2, *backlog/5, 64)
		r.restart()
		b.ReportMetric(float64(r.info().Size())/1e6, "MB-before")
		b.StartTimer()
		var page, taken []store.Delivery
		for after := store.Number(0); after == 0 || len(taken) > 0; {
			if len(page) == 0 {
				reads.time(func() { page, _, _ = r.Read(1, after, mebibyte) })
			}
			for _, d := range taken {
				r.batch.RemoveDelivery(1, d.Number)
			}
			taken = page[:min(len(page), 1000)]
			page = page[len(taken):]
			for _, d := range taken {
				r.batch.SetState(1, d.Number, store.State{QoS: 1, Taken: true, PacketID: 1, Session: 3})
				after = d.Number
			}
			commits.time(r.commit)
			steps.time(func() { r.step() })
		}
		for more := true; more; {
			steps.time(func() { more = r.step() })
		}
		b.ReportMetric(float64(r.info().Size())/1e6, "MB-after")
		r.wantWaiting(1, 0)
	}
	b.ReportMetric(float64(b.N**backlog)/b.Elapsed().Seconds(), "deliveries/s")
	commits.report(b, "commit")
	steps.report(b, "tidy")
	reads.report(b, "read")
}

func BenchmarkIdleTidy(b *testing.B) {
	r := open(b, b.TempDir())
	r.fill(1, 1000, 64)
	for b.Loop() {
		_, _ = r.Tidy()
	}
}
