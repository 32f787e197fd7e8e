package match

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/google/go-cmp/cmp"

	"example.com/mq/internal/mqtt/dialect"
	"example.com/mq/internal/text/lines"
	"example.com/mq/pkg/match"
)

func TestSkippingChangesNoResult(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	level := func() string {
		// The lesser of two random indexes makes the later levels rare.
		levels := []string{"a", "ab", "b", "", "é", "line7", "$s"}
		return levels[min(random.IntN(len(levels)), random.IntN(len(levels)))]
	}
	var list strings.Builder
	for i := range 30_000 { // several blocks
		fmt.Fprintf(&list, "%s/%s%s\n", level(), level(), []string{"", "/a", "/b", "\n"}[random.IntN(4)])
		if i == 25_000 {
			list.WriteString("invalid/#\n")
		}
	}
	list.WriteString("line7/é")
	for _, filter := range []string{"line7/#", "+/line7", "$share/xyz/é/+/#", "+/é/a", "$s/+", "a/b", "#", "absent/+", "line7/é"} {
		run := func(maySkip bool) (events []string) {
			s := selector{
				filters: []match.Filter{match.MustParse(filter)},
				like:    dialect.Standard,
				maySkip: maySkip,
				report:  func(err error) { events = append(events, err.Error()) },
				visit: func(topic string, selected bool) bool {
					if selected {
						events = append(events, strings.Clone(topic))
					}
					return true
				},
			}
			n, err := s.run(lines.FromFile("topics", iotest.HalfReader(strings.NewReader(list.String())), t.Errorf))
			return append(events, fmt.Sprint(n.selected, n.invalid, err))
		}
		want := run(false)
		got := run(true)
		if !slices.Equal(want, got) {
			t.Errorf("%s: %s", filter, cmp.Diff(want, got))
		}
	}
}

func BenchmarkMillionLines(b *testing.B) {
	var topics bytes.Buffer
	places := []string{"factory", "home", "office"}
	sensors := []string{"temperature", "door", "humidity", "power"}
	for i := range 1_000_000 {
		fmt.Fprintf(&topics, "%s/site%d/line%d/%s\n", places[i%3], i%7, i%100, sensors[i%4])
	}
	s := selector{
		filters: []match.Filter{match.MustParse("factory/+/+/temperature")},
		like:    dialect.Standard,
		visit:   func(string, bool) bool { return true },
	}
	b.SetBytes(int64(topics.Len()))
	for b.Loop() {
		n, err := s.run(lines.FromFile("topics", bytes.NewReader(topics.Bytes()), b.Errorf))
		if err != nil || n.selected != 83_334 {
			b.Fatal(n, err)
		}
	}
}
