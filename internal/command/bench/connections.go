package bench

import (
	"cmp"
	"context"
	"time"
)

// connectAll opens connections one after another, and keeps them until the end.
func connectAll(ctx context.Context, o Options, pool *connPool) (*Report, error) {
	o.showProgress()
	latencies := newHistogram()
	schedule := schedule{rate: o.Rate}
	cpuBefore := cpuTime()
	began := time.Now()
	r := &Report{}
	var err error
	var last time.Duration // when the last connection was accepted
	for now := last; err == nil && r.Sent < o.Subscribers && now < o.Duration && ctx.Err() == nil; now = time.Since(began) {
		if schedule.due(now) <= r.Sent {
			schedule.sleep(r.Sent, began)
			continue
		}
		_, err = pool.connect(ctx)
		if err == nil {
			last = time.Since(began)
			recordLatency(latencies, last-schedule.startOf(r.Sent, now), 1)
			r.Received = int(o.progress.Messages.Add(1))
		}
		r.Sent++
	}
	r.Expected = r.Sent
	r.complete(&o, pool, latencies, last)
	r.judge(o.effort(pool, cpuTime()-cpuBefore, time.Since(began)))
	return r, cmp.Or(context.Cause(ctx), err)
}
