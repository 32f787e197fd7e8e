package bench

import (
	"testing"
	"time"

	"example.com/mq/internal/mqtt/wire"
)

func TestJudge(t *testing.T) {
	pipe, fanout := Load{Publishers: 1, Subscribers: 1, Window: 1000}, Load{Publishers: 1, Subscribers: 49, Window: 1000}
	paced, single := Load{Publishers: 1, Subscribers: 1, Rate: 1000}, Load{Publishers: 1, Subscribers: 1, Window: 1}
	for name, c := range map[string]struct {
		load           Load
		sent, received int
		effort         effort
		want           Limit
	}{
		"busy and behind":         {pipe, 1000, 1000, effort{cores: 0.9, processors: 8, behind: true}, ByGenerator},
		"busy, but keeping up":    {pipe, 1000, 1000, effort{cores: 0.9, processors: 8}, ByBroker},
		"behind, with time left":  {pipe, 1000, 1000, effort{cores: 0.8, processors: 8, behind: true}, ByBroker},
		"cores for many clients":  {fanout, 1000, 1000, effort{cores: 3.5, processors: 8, behind: true}, ByBroker},
		"half are the broker's":   {fanout, 1000, 1000, effort{cores: 3.5, processors: 8, behind: true, local: true}, ByGenerator},
		"one process":             {pipe, 1000, 1000, effort{cores: 2, processors: 2, behind: true, hosted: true}, ByUnknown},
		"one at a time":           {single, 1000, 1000, effort{cores: 1, processors: 2, behind: true}, ByRoundTrip},
		"rate met":                {paced, 1000, 1000, effort{cores: 1, processors: 2, behind: true}, ByRate},
		"rate too high for us":    {paced, 500, 500, effort{cores: 1, processors: 2, behind: true}, ByGenerator},
		"rate too high for it":    {paced, 500, 500, effort{cores: 0.1, processors: 2}, ByBroker},
		"rate sent, and not kept": {paced, 1000, 200, effort{cores: 0.1, processors: 2}, ByBroker},
		"nothing came":            {pipe, 1000, 0, effort{cores: 1, processors: 2, behind: true}, ByBroker},
		"nothing came at a rate":  {paced, 1000, 0, effort{processors: 2}, ByBroker},
		"nothing came, singly":    {single, 3, 0, effort{processors: 2}, ByBroker},
	} {
		r := Report{Load: c.load, Seconds: 1, Sent: c.sent, Expected: c.sent, Received: c.received}
		r.judge(c.effort)
		if r.Limit != c.want || r.GeneratorCores != c.effort.cores {
			t.Errorf("%s: the limit is %s at %v cores, want %s", name, r.Limit, r.GeneratorCores, c.want)
		}
	}
}

func TestSlowRateDoesNotLengthenTheRun(t *testing.T) {
	r := Report{Sent: 1, Expected: 1, Received: 1}
	r.complete(&Options{Load: Load{Rate: 0.001, Duration: 5 * time.Second}}, &connPool{version: wire.V5}, newHistogram(),
		time.Millisecond)
	if r.Seconds != 5 {
		t.Errorf("a run of 5 seconds took %v", r.Seconds)
	}
}
