package match_test

import (
	"errors"
	"maps"
	"math/rand/v2"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"example.com/mq/pkg/match"
)

// The topics go one level deeper than the filters and have a level, z, that no
// filter names. So whatever tells two filters apart shows among these topics.
var (
	allTopics  = paths([]string{"x", "b", "", "$s", "z"}, 4)
	allFilters = func() (filters []match.Filter) {
		for _, text := range paths([]string{"x", "b", "", "$s", "+", "#"}, 3) {
			if f, err := match.Parse(text); err == nil {
				filters = append(filters, f)
			}
			if f, err := (match.Rules{HashSkipsParent: true}).Parse(text); err == nil && f != filters[len(filters)-1] {
				filters = append(filters, f)
			}
		}
		return filters
	}()
)

func paths(alphabet []string, depth int) []string {
	all, deepest := slices.Clone(alphabet), alphabet
	for range depth - 1 {
		var next []string
		for _, path := range deepest {
			for _, level := range alphabet {
				next = append(next, path+"/"+level)
			}
		}
		all, deepest = append(all, next...), next
	}
	return slices.DeleteFunc(all, func(path string) bool { return path == "" })
}

// oracle is section 4.7 of the specification, written as plainly as possible.
func oracle(f match.Filter, topic string) bool {
	want, have := strings.Split(f.Pattern(), "/"), strings.Split(topic, "/")
	if topic[0] == '$' && (want[0] == "+" || want[0] == "#") {
		return false
	}
	for i, level := range want {
		if level == "#" {
			return i < len(have) || f == match.MustParse(f.String()) // else its rules skip the parent
		}
		if i >= len(have) || level != "+" && level != have[i] {
			return false
		}
	}
	return len(want) == len(have)
}

// truthTable says, for each filter, which of allTopics the oracle gives it.
func truthTable() map[match.Filter][]bool {
	table := map[match.Filter][]bool{}
	for _, f := range allFilters {
		for _, topic := range allTopics {
			table[f] = append(table[f], oracle(f, topic))
		}
	}
	return table
}

func seeded() *rand.Rand { return rand.New(rand.NewPCG(1883, 8883)) }

func pick[T any](r *rand.Rand, from []T) T { return from[r.IntN(len(from))] }

func TestParseAgreesWithGrammar(t *testing.T) {
	const pattern = `((([^/+#]*|\+)/)*([^/+#]*|\+|#))`
	plain := regexp.MustCompile(`^` + pattern + `$`)
	shared := regexp.MustCompile(`^\$(?:share/[^/+#]+|queue)/` + pattern + `$`)
	r := seeded()
	for range 20_000 {
		text := ""
		for range r.IntN(7) {
			text += pick(r, []string{"a", "é", " ", "/", "/", "+", "#", "$share/", "$queue/"})
		}
		valid := text != "" && plain.MatchString(text)
		if strings.HasPrefix(text, "$") {
			parts := shared.FindStringSubmatch(text)
			valid = parts != nil && parts[1] != ""
		}
		_, err := match.Parse(text)
		if valid != (err == nil) {
			t.Fatalf("%q: valid by the grammar = %v, error %v", text, valid, err)
		}
		if bad, ok := errors.AsType[*match.SyntaxError](err); ok {
			if _, err := match.Parse(bad.Suggestion); bad.Offset > len(text) || bad.Suggestion != "" && err != nil {
				t.Fatalf("unusable error: %v", bad)
			}
		}
		if valid := text != "" && !strings.ContainsAny(text, "+#"); valid != (match.CheckTopic(text) == nil) {
			t.Fatalf("%q as a topic: want valid = %v", text, valid)
		}
	}
}

func TestMatchAndExplainAgreeWithOracle(t *testing.T) {
	for f, row := range truthTable() {
		for i, topic := range allTopics {
			e := f.Explain(topic)
			stepsPass := !slices.ContainsFunc(e.Steps, func(s match.Step) bool { return !s.Outcome.Matches() })
			if want := row[i]; f.Match(topic) != want || e.Match != want || stepsPass != want || (e.Cause == match.CauseNone) != want {
				t.Fatalf("%q and %q: want %v, got %+v", f, topic, want, e)
			}
		}
	}
}

// checkExample fails unless example is a valid topic with the property, or is
// empty and no such topic exists.
func checkExample(t *testing.T, filters []match.Filter, example string, exists bool, property func(string) bool) {
	t.Helper()
	if exists != (example != "") || exists && (match.CheckTopic(example) != nil || !property(example)) {
		t.Fatalf("%q: example %q is wrong; one exists = %v", filters, example, exists)
	}
}

func TestCompareAgreesWithBruteForce(t *testing.T) {
	table := truthTable()
	relations := map[[3]bool]match.Relation{
		{true, false, false}: match.Equal,
		{true, false, true}:  match.Subset,
		{true, true, false}:  match.Superset,
		{true, true, true}:   match.Overlap,
		{false, true, true}:  match.Disjoint,
	}
	for a, inA := range table {
		for b, inB := range table {
			var both, onlyA, onlyB bool
			for i := range inA {
				both = both || inA[i] && inB[i]
				onlyA = onlyA || inA[i] && !inB[i]
				onlyB = onlyB || inB[i] && !inA[i]
			}
			got, pair := match.Compare(a, b), []match.Filter{a, b}
			if want := relations[[3]bool{both, onlyA, onlyB}]; got.Relation != want {
				t.Fatalf("%q: %+v, want %s", pair, got, want)
			}
			if intersection, found := match.Intersect(a, b); found != both || found && !matchesBoth(intersection, inA, inB) {
				t.Fatalf("%q: the intersection is %q, %v", pair, intersection, found)
			}
			checkExample(t, pair, got.Both, both, func(s string) bool { return oracle(a, s) && oracle(b, s) })
			checkExample(t, pair, got.OnlyA, onlyA, func(s string) bool { return oracle(a, s) && !oracle(b, s) })
			checkExample(t, pair, got.OnlyB, onlyB, func(s string) bool { return oracle(b, s) && !oracle(a, s) })
		}
	}
}

func matchesBoth(f match.Filter, inA, inB []bool) bool {
	for i, topic := range allTopics {
		if f.Match(topic) != (inA[i] && inB[i]) {
			return false
		}
	}
	return true
}

func TestOverlappingAgreesWithCommon(t *testing.T) {
	var index match.Index[int]
	for i, f := range allFilters {
		index.Set(f, i)
	}
	for _, f := range allFilters {
		var want []int
		for i, other := range allFilters {
			if _, found := match.Common(f, other); found {
				want = append(want, i)
			}
		}
		if got := slices.Sorted(slices.Values(index.AppendOverlapping(nil, f))); !slices.Equal(got, want) {
			t.Fatalf("%q: %v, want %v", f, got, want)
		}
	}
}

func TestUncoveredAgreesWithBruteForce(t *testing.T) {
	table, r := truthTable(), seeded()
	coveredJointly := 0
	for range 3000 {
		f := pick(r, allFilters)
		// Only partial covers make an interesting case, so prefer them.
		var others []match.Filter
		for range 60 {
			other := pick(r, allFilters)
			if relation := match.Compare(f, other).Relation; relation == match.Overlap || relation == match.Superset || r.IntN(40) == 0 {
				others = append(others, other)
			}
		}
		exists := false
		for i, in := range table[f] {
			exists = exists || in && !slices.ContainsFunc(others, func(o match.Filter) bool { return table[o][i] })
		}
		example, _ := match.Uncovered(f, others...)
		checkExample(t, append([]match.Filter{f}, others...), example, exists, func(s string) bool {
			return oracle(f, s) && !slices.ContainsFunc(others, func(o match.Filter) bool { return oracle(o, s) })
		})
		if !exists && !slices.ContainsFunc(others, func(o match.Filter) bool { return match.Compare(f, o).OnlyA == "" }) {
			coveredJointly++
		}
	}
	if coveredJointly == 0 {
		t.Error("no case needed several filters to cover one")
	}
}

func TestIndexAgreesWithBruteForce(t *testing.T) {
	r := seeded()
	var index match.Index[int]
	model := map[match.Filter]int{}
	for step := range 4000 {
		prefix := pick(r, []string{"", "$share/g/", "$queue/"})
		f, _ := match.Rules{HashSkipsParent: step%3 == 0}.Parse(prefix + pick(r, allFilters).String())
		want, present := model[f]
		if got, found := index.Get(f); got != want || found != present {
			t.Fatalf("Get(%q) = %d, %v; want %d, %v", f, got, found, want, present)
		}
		if growing := step/1000%2 == 0; growing {
			index.Set(f, step)
			model[f] = step
		} else {
			delete(model, f)
			removed := index.Delete(f)
			if removed != present {
				t.Fatalf("Delete(%q) = %v", f, removed)
			}
		}
		topic := pick(r, allTopics)
		var matching []int
		for f, value := range model {
			if oracle(f, topic) {
				matching = append(matching, value)
			}
		}
		slices.Sort(matching)
		got := index.AppendMatches(nil, topic)
		slices.Sort(got)
		if !slices.Equal(got, matching) || index.Len() != len(model) {
			t.Fatalf("step %d, %q: %v, want %v", step, topic, got, matching)
		}
	}
}

func TestOneLevelGrowsAndShrinks(t *testing.T) {
	r := seeded()
	var index match.TopicIndex[int]
	model := map[string]int{}
	for step := range 40_000 {
		n := r.IntN(600)
		topic := "devices/" + strings.Repeat("x", n%20) + strconv.Itoa(n)
		want, present := model[topic]
		if got, found := index.Get(topic); got != want || found != present {
			t.Fatalf("step %d: Get(%q) = %d, %v; want %d, %v", step, topic, got, found, want, present)
		}
		if growing := step%10_000 < 3000; growing && step%4 > 0 {
			index.Set(topic, step)
			model[topic] = step
		} else {
			index.Delete(topic)
			delete(model, topic)
		}
		if step%500 == 0 && !maps.Equal(maps.Collect(index.Matches(match.MustParse("devices/+"))), model) {
			t.Fatalf("step %d: the index has other topics than %v", step, model)
		}
	}
}

func TestPrefetchReachesEveryMatch(t *testing.T) {
	r := seeded()
	var index match.Index[int]
	for i := range 300 {
		index.Set(match.MustParse(pick(r, allFilters).String()), i) // one filter for each pattern
		topics := []string{pick(r, allTopics), pick(r, allTopics)}
		reached := index.Prefetch(nil, topics)
		for _, value := range index.AppendMatches(index.AppendMatches(nil, topics[0]), topics[1]) {
			if !slices.Contains(reached, value) {
				t.Fatalf("step %d, %q: %d is not among %v", i, topics, value, reached)
			}
		}
		index.Prefetch(nil, allTopics) // more than it follows at once
	}
}

func TestTopicIndexAgreesWithBruteForce(t *testing.T) {
	r := seeded()
	var index match.TopicIndex[int]
	model := map[string]int{}
	for step := range 4000 {
		topic := pick(r, allTopics)
		want, present := model[topic]
		if got, found := index.Get(topic); got != want || found != present {
			t.Fatalf("Get(%q) = %d, %v; want %d, %v", topic, got, found, want, present)
		}
		if growing := step%2000 < 500; growing {
			index.Set(topic, step)
			model[topic] = step
		} else {
			delete(model, topic)
			removed := index.Delete(topic)
			if removed != present {
				t.Fatalf("Delete(%q) = %v", topic, removed)
			}
		}
		f := pick(r, allFilters)
		matching := maps.Clone(model)
		maps.DeleteFunc(matching, func(topic string, _ int) bool { return !oracle(f, topic) })
		if got := maps.Collect(index.Matches(f)); !maps.Equal(got, matching) || index.Len() != len(model) {
			t.Fatalf("step %d, %q: %v, want %v", step, f, got, matching)
		}
		for range index.Matches(f) {
			break // the runtime panics if the iterator carries on
		}
	}
	if got := maps.Collect(index.All()); !maps.Equal(got, model) {
		t.Errorf("All gives %v, want %v", got, model)
	}
}
