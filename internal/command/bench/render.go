package bench

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"example.com/mq/internal/ui"
)

func describeLimit(l Limit) string {
	return map[Limit]string{
		ByBroker:    "the broker or the network",
		ByGenerator: "this generator, so the broker may be able to do more",
		ByRate:      "the rate that was asked for",
		ByRoundTrip: "the round trip, since one goes at a time",
		ByUnknown:   "not known, since the broker shares this process",
	}[l]
}

// print writes the report, after a warning for each reason to doubt its figures.
func (o *Options) print(r *Report) error {
	if r.Limit == ByGenerator {
		o.Stderr.Warn("the generator was the limit, at %.2f cores; the broker may be able to do more", r.GeneratorCores)
	}
	if r.Lost > 0 && r.Scenario != Connections {
		o.Stderr.Warn("%d of %d deliveries never came", r.Lost, r.Expected)
	}
	if o.JSON {
		return json.NewEncoder(o.Stdout.JSON(o.Stdout)).Encode(r)
	}
	_, err := fmt.Fprint(o.Stdout, render(o.Stdout, r))
	return err
}

// render gives a line for each figure. People also get bars for the latency and a group's members.
func render(o *ui.Output, r *Report) string {
	var text strings.Builder
	line := func(name, format string, args ...any) {
		fmt.Fprintf(&text, "%s %s\n", o.Paint(ui.Faint, ui.Pad(name, 11)), fmt.Sprintf(format, args...))
	}
	unit := "deliveries"
	load := fmt.Sprintf("%d to %d, QoS %d, %d bytes", r.Publishers, r.Subscribers, r.QoS, r.Size)
	if r.Scenario == Connections {
		unit, load = "connections", "one after another"
	}
	line("scenario", "%s: %s, MQTT %s, %s", r.Scenario, load, r.Version, ui.Escape(r.Broker))
	if r.Filters > 0 {
		line("filters", "%s in %.2f s", o.Number(r.Filters), r.SubscribeSeconds)
	}
	line("throughput", "%s %s/s", o.Paint(ui.Strong, o.Number(r.PerSecond)), unit)
	line("received", "%s of %s in %.2f s", o.Number(r.Received), o.Number(r.Expected), r.Seconds)
	line("lost", "%s", faultCount(o, r.Lost))
	line("duplicates", "%s", faultCount(o, r.Duplicates))
	if r.Refused > 0 {
		line("refused", "%s", faultCount(o, r.Refused))
	}
	l := r.Latency
	all := int64(r.Received + r.Duplicates)
	line("latency", "p50 %s, p90 %s, p99 %s, p99.9 %s, max %s", o.Paint(ui.Strong, formatMicros(l.P50)), formatMicros(l.P90),
		formatMicros(l.P99), formatMicros(l.P999), formatMicros(l.Max))
	if o.ForPeople && len(r.Histogram) > 0 {
		most := slices.MaxFunc(r.Histogram, func(a, b Bucket) int { return int(a.Count - b.Count) }).Count
		for _, b := range r.Histogram {
			line("", "< %7s %s", formatMicros(float64(b.Below/time.Microsecond)), bar(o, b.Count, most, all))
		}
	}
	for i, n := range r.Members {
		name := fmt.Sprint("member ", i+1)
		if o.ForPeople {
			line(name, "%9s %s", o.Number(n), bar(o, int64(n), int64(slices.Max(r.Members)), all))
		} else {
			line(name, "%d %s", n, percent(int64(n), all))
		}
	}
	line("limit", "%s", describeLimit(r.Limit))
	return text.String()
}

// faultCount colours a count that should be zero.
func faultCount(o *ui.Output, n int) string {
	if n > 0 {
		return o.Paint(ui.Error, o.Number(n))
	}
	return o.Paint(ui.Good, "0")
}

func formatMicros(us float64) string {
	switch {
	case us < 999.5:
		return fmt.Sprintf("%.0f µs", us)
	case us < 999_500:
		return fmt.Sprintf("%.3g ms", us/1e3)
	}
	return fmt.Sprintf("%.2f s", us/1e6)
}

func percent(n, all int64) string { return fmt.Sprintf("%.1f%%", 100*float64(n)/float64(max(all, 1))) }

// bar draws n against the largest count, with its percentage of all. Any count above zero shows, however small.
func bar(o *ui.Output, n, most, all int64) string {
	width := int64(min(max(o.Width()-30, 4), 40))
	length := (n*width + most - 1) / max(most, 1)
	return fmt.Sprintf("%s %6s", ui.Pad(o.Paint(ui.Accent, strings.Repeat("█", int(max(length, 0)))), int(width)), percent(n, all))
}
