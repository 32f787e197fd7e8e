package embedbroker_test

import (
	"context"
	"os"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"example.com/mq/internal/mqtt/wire"
	mqtt "example.com/mq/pkg/client"
	"example.com/mq/pkg/embedbroker"
)

// A jobLedger counts numbered jobs, which one publisher sends and one worker takes in order.
type jobLedger struct {
	*rig
	sent, confirmed, received atomic.Int64
}

func (l *jobLedger) dialAs(ctx context.Context, id string) *mqtt.Client {
	c, err := mqtt.Dial(ctx, mqtt.Config{Address: l.address, ClientID: id, Persistent: true, SessionExpiry: time.Hour})
	l.equal("Dial", err, nil)
	l.Cleanup(func() { c.Close() })
	return c
}

func (l *jobLedger) publish(ctx context.Context, c *mqtt.Client) {
	for {
		n := l.sent.Add(1) - 1
		receipt, err := c.Publish(ctx, mqtt.Message{Topic: "jobs", Payload: bulkyJob(int(n)).Payload, QoS: 1})
		if err != nil || receipt.Wait(ctx) != nil {
			return
		}
		l.confirmed.Add(1)
	}
}

func (l *jobLedger) work(ctx context.Context, c *mqtt.Client) {
	for {
		job, err := c.Receive(ctx)
		if err != nil {
			return
		}
		l.received.Add(1)
		_ = job.Ack()
	}
}

// wantJobs drains a session, which must have a run of jobs without a gap. It returns the first and the end.
func (r *rig) wantJobs(id string) (first, end int) {
	r.Helper()
	got := payloads(r.resume(id).drain())
	if len(got) == 0 {
		return 0, 0
	}
	first, _ = strconv.Atoi(got[0])
	r.equal("the jobs of "+id, strings.Join(got, " "), strings.Join(numbers(first, first+len(got)), " "))
	return first, first + len(got)
}

func TestBackupUnderLoadIsOfOneMoment(t *testing.T) {
	t.Parallel()
	const backlog, ballast = 3000, 12_000
	l := &jobLedger{rig: listen(t, wire.V5, stored(t))}
	l.subscriber("offline", "jobs", 1, persistent).disconnect()
	l.subscriber("abandoned", "ballast", 1, persistent).disconnect()
	l.connect("pub").publishBatch(ballast, func(n int) *wire.Publish { return bulky("ballast", n, 1) })
	l.addBulkyJobs(backlog)
	l.sent.Store(backlog)
	l.confirmed.Store(backlog)
	before, err := os.Stat(l.storePath())
	l.equal("Stat", err, nil)

	ctx, stop := context.WithCancel(t.Context())
	var load sync.WaitGroup
	defer load.Wait()
	defer stop()
	publisher, worker := l.dialAs(ctx, "publisher"), l.dialAs(ctx, "worker")
	load.Go(func() { l.publish(ctx, publisher) })
	load.Go(func() { l.work(ctx, worker) })
	l.awaitThat(func() bool { return l.received.Load() > 100 && l.confirmed.Load() > backlog })

	confirmed := l.confirmed.Load()
	backup := l.holdBackup(ctx)
	sent, received := l.sent.Load(), l.received.Load()
	l.connect("abandoned").disconnect() // which ends its session, and so brings on a compaction
	l.awaitThat(func() bool {
		now, err := os.Stat(l.storePath())
		return err == nil && !os.SameFile(before, now) && l.received.Load() > sent
	})
	restored := backup.finish()
	stop()

	simulate(t, wire.V5, restored, func(r *rig) {
		first, end := r.wantJobs("offline")
		r.equal("the offline session's first job", first, 0)
		r.atLeast("its jobs", end, int(confirmed))
		r.atMost("its jobs", end, int(sent))
		first, groupEnd := r.wantJobs("worker")
		if groupEnd == 0 { // the worker had caught up
			first, groupEnd = end, end
		}
		r.atMost("the group's first job", first, int(received))
		r.equal("the end of the group's jobs", groupEnd, end)
		_, end = r.wantJobs("abandoned")
		r.equal("the jobs of the session that ended later", end, ballast)
	})
}

// awaitThat looks at a condition after each change in the broker, which the load keeps busy.
func (l *jobLedger) awaitThat(isMet func() bool) {
	l.Helper()
	ctx, cancel := context.WithDeadline(l.Context(), l.deadline())
	defer cancel()
	l.equal("Await", l.broker.Await(ctx, func(embedbroker.Stats) bool { return isMet() }), nil)
}
