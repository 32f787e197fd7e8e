package ui

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"example.com/mq/internal/command/bench"
)

var limitWords = map[bench.Limit]string{
	bench.ByBroker:    "the broker or the network",
	bench.ByGenerator: "this generator, so the broker may be able to do more",
	bench.ByRate:      "the rate that was asked for",
	bench.ByRoundTrip: "the round trip, since one goes at a time",
	bench.ByUnknown:   "not known, since the broker shares this process",
}

// Bench gives a line for each figure. People also get bars for the latency and a group's members.
func (o *Output) Bench(r *bench.Report) string {
	var text strings.Builder
	line := func(name, format string, args ...any) {
		fmt.Fprintf(&text, "%s %s\n", o.paint(faint, pad(name, 11)), fmt.Sprintf(format, args...))
	}
	unit, load := "deliveries", fmt.Sprintf("%d to %d, QoS %d, %d bytes", r.Publishers, r.Subscribers, r.QoS, r.Size)
	if r.Scenario == bench.Connections {
		unit, load = "connections", "one after another"
	}
	line("scenario", "%s: %s, MQTT %s, %s", r.Scenario, load, r.Version, Escape(r.Broker))
	if r.Filters > 0 {
		line("filters", "%s in %.2f s", o.number(r.Filters), r.SubscribeSeconds)
	}
	line("throughput", "%s %s/s", o.paint(strong, o.number(r.PerSecond)), unit)
	line("received", "%s of %s in %.2f s", o.number(r.Received), o.number(r.Expected), r.Seconds)
	line("lost", "%s", o.fault(r.Lost))
	line("duplicates", "%s", o.fault(r.Duplicates))
	if r.Refused > 0 {
		line("refused", "%s", o.fault(r.Refused))
	}
	l := r.Latency
	line("latency", "p50 %s, p90 %s, p99 %s, p99.9 %s, max %s", o.paint(strong, micros(l.P50)), micros(l.P90), micros(l.P99), micros(l.P999), micros(l.Max))
	if o.ForPeople && len(r.Histogram) > 0 {
		most := slices.MaxFunc(r.Histogram, func(a, b bench.Bucket) int { return int(a.Count - b.Count) }).Count
		for _, b := range r.Histogram {
			line("", "< %7s %s", micros(float64(b.Below/time.Microsecond)), o.bar(b.Count, most, int64(r.Received+r.Duplicates)))
		}
	}
	for i, n := range r.Members {
		if name, all := fmt.Sprint("member ", i+1), int64(r.Received+r.Duplicates); o.ForPeople {
			line(name, "%9s %s", o.number(n), o.bar(int64(n), int64(slices.Max(r.Members)), all))
		} else {
			line(name, "%d %s", n, percent(int64(n), all))
		}
	}
	line("limit", "%s", limitWords[r.Limit])
	return text.String()
}

func (o *Output) fault(n int) string {
	if n > 0 {
		return o.paint(alarm, o.number(n))
	}
	return o.paint(good, "0")
}

// number groups the digits for people.
func (o *Output) number(n int) string {
	digits := strconv.Itoa(n)
	for at := len(digits) - 3; o.ForPeople && at > 0; at -= 3 {
		digits = digits[:at] + "," + digits[at:]
	}
	return digits
}

func micros(us float64) string {
	switch {
	case us < 999.5:
		return fmt.Sprintf("%.0f µs", us)
	case us < 999_500:
		return fmt.Sprintf("%.3g ms", us/1e3)
	}
	return fmt.Sprintf("%.2f s", us/1e6)
}

func percent(n, all int64) string { return fmt.Sprintf("%.1f%%", 100*float64(n)/float64(max(all, 1))) }

// bar shows any count above zero, however small.
func (o *Output) bar(n, most, all int64) string {
	width := int64(min(max(o.width-30, 4), 40))
	length := (n*width + most - 1) / max(most, 1)
	return fmt.Sprintf("%s %6s", pad(o.paint(wildcard, strings.Repeat("█", int(max(length, 0)))), int(width)), percent(n, all))
}
