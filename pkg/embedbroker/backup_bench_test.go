package embedbroker_test

import (
	"context"
	"io"
	"sync"
	"testing"
	"time"

	"example.com/mq/internal/mqtt/wire"
)

// BenchmarkBackup reports the round trips of a bystander that publishes at QoS 1 to a stored session,
// beside a backlog of 1 GB. With "busy", another publisher adds to that and a worker takes from it,
// 20 MB a second each. "saved" writes to the store's own disk. Run it with -benchtime=1x.
func BenchmarkBackup(b *testing.B) {
	const jobs, jobSize, part = 1_000_000, 1000, 10_000
	s := &scene{rig: listen(b, wire.V5, configFor(b, "stored/round-robin"))}
	job := func(int) *wire.Publish { return message("site/jobs", padded("", jobSize), 1) }
	s.disconnect(s.subscriber("large", jobsFilter, 1, persistent))
	publish := s.publishing(part, job)
	for range jobs / part {
		publish()
	}
	besideDurable(func(*scene) func() { return nil })(s)
	roundTrip := s.roundTrip

	for _, load := range []string{"quiet", "busy"} {
		if load == "busy" {
			defer s.keepBusy(job)()
		}
		for _, kind := range []requestKind{
			{"none", func(*scene) func() { return func() { observe(2 * time.Second) } }},
			{"streamed", func(s *scene) func() {
				return func() { s.equal("WriteBackup", s.broker.WriteBackup(s.Context(), io.Discard), nil) }
			}},
			{"saved", func(s *scene) func() {
				dir := s.TempDir()
				return func() { s.equal("Backup", s.broker.Backup(s.Context(), dir), nil) }
			}},
		} {
			b.Run(load+"/"+kind.name, func(b *testing.B) {
				var worst, took time.Duration
				trips := 0
				s.roundTrip = func() error {
					trips++
					return roundTrip()
				}
				for range b.N {
					request, start := kind.prepare(s), time.Now()
					worst = max(worst, s.worstWaitDuring(request))
					took += time.Since(start)
				}
				b.ReportMetric(worst.Seconds()*1000, "worst-wait-ms")
				b.ReportMetric(float64(trips)/took.Seconds(), "round-trips/s")
			})
		}
	}
}

// keepBusy publishes 200 jobs every 10 ms, and has a worker take as many.
func (s *scene) keepBusy(job func(int) *wire.Publish) (stop func()) {
	const jobs = 200
	publish := s.publishing(jobs, job)
	worker := s.connect("large", persistent, with(wire.ReceiveMaximum, jobs))
	ctx, cancel := context.WithCancel(s.Context())
	taken := make([]*wire.Publish, jobs)
	var busy sync.WaitGroup
	busy.Go(func() {
		for tick := time.Tick(10 * time.Millisecond); ctx.Err() == nil; <-tick {
			publish()
			for n := range taken {
				taken[n] = worker.receive()
			}
			worker.ack(taken...)
		}
	})
	return func() {
		cancel()
		busy.Wait()
	}
}
