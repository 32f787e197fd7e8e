package lint_test

import (
	"fmt"
	"strings"
	"testing"

	"example.com/mq/internal/lint"
)

// fleet returns n filters of one client, for plants of fifty machines. Most are
// exact or have one wildcard, and a few of each plant's overlap or cover others.
func fleet(n int) string {
	var b strings.Builder
	for i := range n {
		plant, line, machine := i/50, i/10%5, i%10
		switch {
		case i%50 == 7:
			fmt.Fprintf(&b, "plant/%d/+/+/alarm\n", plant)
		case i%50 == 19:
			fmt.Fprintf(&b, "plant/%d/line%d/#\n", plant, line)
		case i%500 == 33:
			fmt.Fprintf(&b, "plant/+/office/metric%d\n", i)
		case i%3 == 0:
			fmt.Fprintf(&b, "plant/%d/line%d/m%d/+\n", plant, line, machine)
		case i%10 == 1:
			fmt.Fprintf(&b, "$share/ingest/plant/%d/line%d/+/raw\n", plant, line)
		default:
			fmt.Fprintf(&b, "plant/%d/line%d/m%d/state\n", plant, line, machine)
		}
	}
	return b.String()
}

func BenchmarkList(b *testing.B) {
	for _, n := range []int{1000, 10_000} {
		b.Run(fmt.Sprint(n), func(b *testing.B) {
			benchmarkList(b, fleet(n), n/10)
		})
	}
}

// BenchmarkCrossed has each filter overlap half of all the others.
func BenchmarkCrossed(b *testing.B) {
	for _, n := range []int{1000, 10_000} {
		b.Run(fmt.Sprint(n), func(b *testing.B) {
			var list strings.Builder
			for i := range n / 2 {
				fmt.Fprintf(&list, "plant/m%d/+\nplant/+/metric%[1]d\n", i)
			}
			benchmarkList(b, list.String(), n-1)
		})
	}
}

func benchmarkList(b *testing.B, list string, leastFindings int) {
	for b.Loop() {
		project := lint.Selection{Paths: []string{"-"}, Stdin: strings.NewReader(list)}.Read()
		findings := lint.Check(project, lint.Options{})
		if len(findings) < leastFindings {
			b.Fatalf("%d findings, %v", len(findings), project.Errors)
		}
	}
}
