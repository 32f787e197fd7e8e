package match_test

import (
	"slices"
	"strings"
	"testing"

	"example.com/mq/pkg/match"
)

// wordsUnder splits a name as the brokers do: each turns slashes into dots, and
// splits at every dot. Artemis first puts a backslash before the dots of the name.
func wordsUnder(dots match.Dots, name string) []string {
	if dots == match.DotsAreText {
		return strings.Split(name, "/")
	}
	if dots == match.DotsEndLevels {
		name = strings.NewReplacer(`\`, `\\`, ".", `\.`).Replace(name)
	}
	return strings.Split(strings.ReplaceAll(name, "/", "."), ".")
}

// oracleUnder is oracle for any rules.
func oracleUnder(rules match.Rules, pattern, topic string) bool {
	want, have := wordsUnder(rules.Dots, pattern), wordsUnder(rules.Dots, topic)
	if topic[0] == '$' && (want[0] == "+" || want[0] == "#") && !rules.WildcardsMatchReserved {
		return false
	}
	for i, level := range want {
		if level == "#" {
			return i < len(have) || !rules.HashSkipsParent
		}
		if i >= len(have) || level != "+" && level != have[i] {
			return false
		}
	}
	return len(want) == len(have)
}

var (
	likeArtemis  = match.Rules{Dots: match.DotsEndLevels}
	likeRabbitMQ = match.Rules{Dots: match.DotsAreSlashes, WildcardsMatchReserved: true, NoShare: true}
)

func TestOtherReadingsOfTopics(t *testing.T) {
	for _, c := range []struct {
		rules         match.Rules
		filter, topic string
		cause         match.Cause
	}{
		{likeArtemis, "plant/+/temp", "plant/10.0.0.1/temp", match.CauseDot},
		{likeArtemis, "plant/+/+/+/+/temp", "plant/10.0.0.1/temp", match.CauseNone},
		{likeArtemis, "plant/10.0.0.1/+", "plant/10.0.0.1/temp", match.CauseNone},
		{likeArtemis, "plant/#", "plant/10.0.0.1/temp", match.CauseNone},
		{likeArtemis, "a/b", "a.b", match.CauseDifferentLevel},
		{likeArtemis, "#", "$SYS/a", match.CauseReservedTopic},
		{likeRabbitMQ, "a/+", "a/b.c", match.CauseDot},
		{likeRabbitMQ, "a.b/+", "a/b.c", match.CauseNone},
		{likeRabbitMQ, "#", "$SYS/a", match.CauseNone},
		{likeRabbitMQ, "$share/g/a", "a", match.CauseNoGroups},
		{likeRabbitMQ, "$share/g/a", "$share/g/a", match.CauseNone},
	} {
		f, err := c.rules.Parse(c.filter)
		if e := f.Explain(c.topic); err != nil || e.Cause != c.cause || f.Match(c.topic) != (c.cause == match.CauseNone) {
			t.Errorf("%q and %q: %v, %+v; want the cause %q", c.filter, c.topic, err, e, c.cause)
		}
	}
}

func dottedFilters(rules match.Rules) (filters []match.Filter) {
	for _, text := range paths([]string{"x", "x.b", "x.", "$s", "+", "#"}, 2) {
		if f, err := rules.Parse(text); err == nil {
			filters = append(filters, f)
		}
	}
	return filters
}

// These have every level of dottedFilters, one that none names, and one more depth.
var dottedTopics = paths([]string{"x", "b", "x.b", "x.", "", "$s", "z"}, 3)

func TestEverythingAgreesOnDots(t *testing.T) {
	for _, rules := range []match.Rules{
		likeArtemis, likeRabbitMQ, {Dots: match.DotsEndLevels, HashSkipsParent: true}, {WildcardsMatchReserved: true},
	} {
		filters := dottedFilters(rules)
		r := seeded()
		for _, f := range filters {
			checkMatching(t, rules, f, dottedTopics)
			for _, other := range filters {
				checkPair(t, f, other, dottedTopics)
				checkCover(t, f, []match.Filter{other, pick(r, filters), pick(r, filters)}, dottedTopics)
			}
		}
		checkIndex(t, filters, dottedTopics)
		checkTopicIndex(t, filters, dottedTopics)
		hasDot := func(topic string) bool { return strings.Contains(topic, ".") }
		checkTopicIndex(t, filters, slices.DeleteFunc(slices.Clone(dottedTopics), hasDot))
	}
}

func TestOneIndexHoldsFiltersOfAnyRules(t *testing.T) {
	r := seeded()
	filters := slices.Concat(dottedFilters(match.Rules{}), dottedFilters(likeArtemis), dottedFilters(likeRabbitMQ))
	r.Shuffle(len(filters), func(i, j int) { filters[i], filters[j] = filters[j], filters[i] })
	checkIndex(t, filters[:40], dottedTopics)
}
