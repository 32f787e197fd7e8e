package bench

import (
	"cmp"
	"context"
	"time"
)

// connectAll opens connections one after another, and keeps them until the end.
func connectAll(ctx context.Context, o Options, c *crowd) (*Report, error) {
	o.Started()
	latencies, schedule := newHistogram(), pace{rate: o.Rate}
	cpu, began := cpuTime(), time.Now()
	r := &Report{}
	var err error
	var last time.Duration
	for now := last; err == nil && r.Sent < o.Subscribers && now < o.Duration && ctx.Err() == nil; now = time.Since(began) {
		if schedule.due(now) <= r.Sent {
			schedule.sleep(r.Sent, began)
			continue
		}
		if _, err = c.connect(ctx); err == nil {
			last = time.Since(began)
			recordLatency(latencies, last-schedule.startOf(r.Sent, now), 1)
			r.Received = int(o.Done.Add(1))
		}
		r.Sent++
	}
	r.Expected = r.Sent
	r.complete(&o, c, latencies, last)
	r.judge(o.effort(c, cpuTime()-cpu, time.Since(began)))
	return r, cmp.Or(context.Cause(ctx), err)
}
