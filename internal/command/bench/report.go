package bench

import (
	"math"
	"runtime"
	"time"

	"github.com/HdrHistogram/hdrhistogram-go"
)

// A Report is the outcome of a run. In the scenario conns, the counts are of connections.
type Report struct {
	Load
	Broker  string `json:"broker"`
	Version string `json:"mqtt"`

	Seconds    float64 `json:"seconds"`
	Sent       int     `json:"sent"`
	Refused    int     `json:"refused"`
	Expected   int     `json:"expected"` // deliveries
	Received   int     `json:"received"`
	Lost       int     `json:"lost"`
	Duplicates int     `json:"duplicates"`
	PerSecond  int     `json:"msgs_per_sec"`

	Latency Percentiles `json:"latency_us"`
	// Corrected is set when latency counts from when each message was due.
	Corrected        bool    `json:"latency_corrected"`
	Members          []int   `json:"members,omitempty"` // deliveries to each
	SubscribeSeconds float64 `json:"subscribe_seconds"`
	GeneratorCores   float64 `json:"generator_cores"`
	Limit            Limit   `json:"limit"`

	// Histogram has a bucket for each doubling of the latency, from the least to the most.
	Histogram []Bucket `json:"-"`
}

// Percentiles are in microseconds.
type Percentiles struct {
	Min  float64 `json:"min"`
	P50  float64 `json:"p50"`
	P90  float64 `json:"p90"`
	P99  float64 `json:"p99"`
	P999 float64 `json:"p999"`
	Max  float64 `json:"max"`
}

// A Bucket counts the latencies that are below a bound, and not below half of it.
type Bucket struct {
	Below time.Duration
	Count int64
}

// A Limit is what kept a run from going faster.
type Limit string

// The limits.
const (
	ByBroker    Limit = "broker"    // the broker or the network, since the generator had time to spare
	ByGenerator Limit = "generator" // it used about all the processor time that it could
	ByRate      Limit = "rate"      // the broker kept up with what was asked for
	ByRoundTrip Limit = "round-trip"
	ByUnknown   Limit = "unknown" // the broker is in this process, and shares its time
)

const longestLatency = MaxDuration + maxDrain

func newHistogram() *hdrhistogram.Histogram { return hdrhistogram.New(64, int64(longestLatency), 3) }

func recordLatency(h *hdrhistogram.Histogram, latency time.Duration, count int64) {
	_ = h.RecordValues(int64(min(max(latency, 0), longestLatency)), count) // it fails only out of range
}

func rounded(x float64, places int) float64 {
	return math.Round(x*math.Pow10(places)) / math.Pow10(places)
}

// report sums up the flow. The caller holds the lock.
func (f *flow) report(cpu, elapsed time.Duration) *Report {
	r := &Report{
		Sent:             f.sent,
		Refused:          f.refused,
		Expected:         (f.sent - f.refused) * len(f.tracker.sets),
		Received:         f.tracker.received,
		Duplicates:       f.tracker.duplicates,
		SubscribeSeconds: rounded(f.subscribeTime.Seconds(), 3),
	}
	if f.Scenario == Share {
		for _, s := range f.subscribers {
			r.Members = append(r.Members, s.received)
		}
	}
	r.complete(&f.Options, f.pool, f.latencies, f.lastDelivery)
	const fullRead = 1 << 10 // a reader that keeps up finds less than this waiting
	e := f.effort(f.pool, cpu, elapsed)
	e.behind = f.readBytes >= fullRead*f.reads
	r.judge(e)
	return r
}

// complete works out the figures that follow from the counts.
func (r *Report) complete(o *Options, pool *connPool, latencies *hdrhistogram.Histogram, took time.Duration) {
	r.Load = o.Load
	r.Broker = pool.server.Address
	r.Version = pool.version.String()
	r.Corrected = o.Rate > 0
	r.Lost = max(r.Expected-r.Received, 0)
	if r.Received == 0 {
		return
	}
	if r.Corrected { // At a fixed rate, the interval after the last message counts too.
		took = max(took, min((&schedule{rate: o.Rate}).timeOf(r.Sent), o.Duration))
	}
	r.Seconds = rounded(took.Seconds(), 3)
	r.PerSecond = int(math.Round(float64(r.Received) / took.Seconds()))
	micros := func(ns int64) float64 { return rounded(float64(ns)/1000, 1) }
	at := func(percent float64) float64 { return micros(latencies.ValueAtPercentile(percent)) }
	r.Latency = Percentiles{micros(latencies.Min()), at(50), at(90), at(99), at(99.9), micros(latencies.Max())}
	r.Histogram = buckets(latencies)
}

// buckets returns one for each doubling of the latency, from the lowest that was seen to the highest.
func buckets(latencies *hdrhistogram.Histogram) []Bucket {
	var all []Bucket
	bound := time.Microsecond
	for _, bar := range latencies.Distribution() {
		if bar.Count == 0 {
			continue
		}
		for ; time.Duration(bar.From) >= bound; bound *= 2 {
			if len(all) > 0 {
				all = append(all, Bucket{Below: 2 * bound})
			}
		}
		if len(all) == 0 {
			all = []Bucket{{Below: bound}}
		}
		all[len(all)-1].Count += bar.Count
	}
	return all
}

// An effort is how hard the generator worked, and with what.
type effort struct {
	cores      float64
	processors int
	behind     bool // its readers found a backlog
	local      bool // the broker is on this machine
	hosted     bool // and in this process
}

func (o *Options) effort(pool *connPool, cpu, elapsed time.Duration) effort {
	return effort{
		cores: cpu.Seconds() / max(elapsed, tick).Seconds(), processors: runtime.GOMAXPROCS(0),
		local: pool.isLocal(), hosted: o.Target.Hosted != nil,
	}
}

// judge sets the limit. The generator can use about one core for every two
// connections, and only half of the machine's if the broker is on it too. Being busy
// is not enough, since a slow broker wakes it for every message: it must be behind too.
func (r *Report) judge(e effort) {
	r.GeneratorCores = rounded(e.cores, 2)
	cores := float64(e.processors)
	if e.local {
		cores /= 2
	}
	usable := min(cores, float64(r.Publishers+r.Subscribers)/2)
	const nearly = 0.95
	switch {
	case r.Received == 0:
		r.Limit = ByBroker
	case r.Rate > 0 && float64(r.Sent) >= nearly*r.Rate*r.Seconds && float64(r.Received) >= nearly*float64(r.Expected):
		r.Limit = ByRate
	case r.Window == 1 || r.Scenario == Connections:
		r.Limit = ByRoundTrip
	case e.hosted:
		r.Limit = ByUnknown
	case e.behind && r.GeneratorCores >= 0.85*usable:
		r.Limit = ByGenerator
	default:
		r.Limit = ByBroker
	}
}
