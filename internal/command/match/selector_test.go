package match_test

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/google/go-cmp/cmp"

	matchcmd "example.com/mq/internal/command/match"
	"example.com/mq/internal/mqtt/dialect"
	"example.com/mq/internal/text/lines"
	"example.com/mq/pkg/match"
)

func TestLeapingChangesNoResult(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	level := func() string { // the later ones are rare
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
		run := func(leap bool) (events []string) {
			sieve := matchcmd.Sieve{
				Filters: []match.Filter{match.MustParse(filter)}, Like: dialect.Standard, OnlySelected: leap,
				Invalid: func(err error) { events = append(events, err.Error()) },
				Visit: func(topic string, selected bool) bool {
					if selected {
						events = append(events, strings.Clone(topic))
					}
					return true
				},
			}
			tally, err := sieve.Run(lines.FromFile("topics", iotest.HalfReader(strings.NewReader(list.String())), t.Errorf))
			return append(events, fmt.Sprint(tally.Selected, tally.Invalid, err))
		}
		if want, got := run(false), run(true); !slices.Equal(want, got) {
			t.Errorf("%s: %s", filter, cmp.Diff(want, got))
		}
	}
}

func BenchmarkMillionLines(b *testing.B) {
	var topics bytes.Buffer
	for i := range 1_000_000 {
		fmt.Fprintf(&topics, "%s/site%d/line%d/%s\n", []string{"factory", "home", "office"}[i%3], i%7, i%100, []string{"temperature", "door", "humidity", "power"}[i%4])
	}
	sieve := matchcmd.Sieve{
		Filters: []match.Filter{match.MustParse("factory/+/+/temperature")},
		Like:    dialect.Standard,
		Visit:   func(string, bool) bool { return true },
	}
	b.SetBytes(int64(topics.Len()))
	for b.Loop() {
		if tally, err := sieve.Run(lines.FromFile("topics", bytes.NewReader(topics.Bytes()), b.Errorf)); err != nil || tally.Selected != 83_334 {
			b.Fatal(tally, err)
		}
	}
}
