package match_test

import (
	"fmt"
	"maps"
	"testing"

	"example.com/mq/pkg/match"
)

func TestSearchInStepsAgreesWithMatches(t *testing.T) {
	var index match.TopicIndex[int]
	for i, topic := range allTopics {
		index.Set(topic, i)
	}
	for _, dotted := range []string{"a/a", "a/b.a"} { // the first dot changes how the tree is searched
		index.Set(dotted, -1)
		for _, rules := range []match.Rules{{}, {HashSkipsParent: true}, {WildcardsMatchReserved: true}, {Dots: match.DotsAreSlashes}} {
			for _, text := range allFilters {
				f, err := rules.Parse(text.String())
				if err != nil {
					continue
				}
				got := map[string]int{}
				search := index.Search(f)
				for done := false; !done; {
					done = search.Step(3, func(topic string, value int) { got[topic] = value })
				}
				if want := maps.Collect(index.Matches(f)); !maps.Equal(got, want) {
					t.Fatalf("%q under %+v: got %v, want %v", f, rules, got, want)
				}
			}
		}
	}
}

func TestSearchFindsWhatStaysOnceWhileTheRestChanges(t *testing.T) {
	r := seeded()
	for round := range 200 {
		var index match.TopicIndex[bool]
		topic := func(n int) string { return fmt.Sprintf("%d/%d", n%3, n) }
		lasting, passing := 1+r.IntN(100), 1+r.IntN(600)
		for n := range lasting + passing*(round%2) {
			index.Set(topic(n), n < lasting)
		}
		times := map[string]int{}
		count := func(topic string, isLasting bool) {
			if isLasting {
				times[topic]++
			}
		}
		search := index.Search(match.MustParse("+/#"))
		for !search.Step(1+r.IntN(8), count) {
			// Even rounds make the tables grow, and odd ones shrink.
			for range r.IntN(40) {
				other := topic(lasting + r.IntN(passing))
				if isUsual := r.IntN(10) > 0; isUsual == (round%2 == 0) {
					index.Set(other, false)
				} else {
					index.Delete(other)
				}
			}
		}
		for n := range lasting {
			if times[topic(n)] != 1 {
				t.Fatalf("round %d: %q was found %d times", round, topic(n), times[topic(n)])
			}
		}
	}
}
