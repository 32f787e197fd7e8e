package spelling

import (
	"math/rand/v2"
	"strings"
	"testing"

	"example.com/mq/pkg/match"
)

func TestOverlapsAgreeWithTheMatcher(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	randomPatterns := func() (patterns []pattern) {
		for range 150 {
			levels := []string{"a"}
			for range random.IntN(5) {
				levels = append(levels, []string{"a", "b", "c", "", "+"}[random.IntN(5)])
			}
			if random.IntN(4) == 0 {
				levels = append(levels, "#")
			}
			patterns = append(patterns, newPattern(&spelling{}, levels))
		}
		return patterns
	}
	these, those := randomPatterns(), randomPatterns()
	visits := map[[2]*spelling]int{}
	eachOverlap(these, those, func(these, those []pattern) {
		for _, this := range these {
			for _, that := range those {
				visits[[2]*spelling{this.spelling, that.spelling}]++
			}
		}
	})
	for _, this := range these {
		for _, that := range those {
			a, b := strings.Join(this.filter, "/"), strings.Join(that.filter, "/")
			_, overlap := match.Common(match.MustParse(a), match.MustParse(b))
			if got := visits[[2]*spelling{this.spelling, that.spelling}]; got != count(overlap) {
				t.Fatalf("%s and %s are in %d groups", a, b, got)
			}
		}
	}
}
