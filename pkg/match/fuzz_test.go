package match_test

import (
	"errors"
	"maps"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"example.com/mq/pkg/match"
)

// FuzzFilters reads each of three texts as a filter and as a topic. The low bits
// of its last argument choose the rules.
func FuzzFilters(f *testing.F) {
	for _, seed := range [][3]string{
		{"home/#", "home/+/#", "home"}, {"a/#", "a", "a/+/#"}, {"#", "+/#", "$SYS/x"}, {"+/+", "/#", "/"}, {"x/+", "+/x2", "x/x"},
		{"$share/g/a/+", "$queue/a/#", "a/"}, {"$exclusive/a/#", "$share/g/$queue/a", "$queue/a"}, {"a/+/c", "a/*", "a/b/b/c"},
		{"home/#/t", "home# ", "kit+/#/"}, {"$share/g", "$share//a", "$share/+/a"}, {"$queue/", "$exclusive/", ""},
		{"é/ b", "É/b", "é/b"}, {"a\x00", "long enough/\xff", "\ufffd"},
		{"p/+/t", "p/1.2/t", "p/+/+/t"}, {"a./#", "a.b", "+/b"}, {"a/b", "a.b", "."}, {"+/+", "$s.x", "a..b/"},
	} {
		for rules := range byte(96) {
			f.Add(seed[0], seed[1], seed[2], rules)
		}
	}
	f.Fuzz(func(t *testing.T, a, b, c string, bits byte) {
		rules := match.Rules{
			HashSkipsParent: bits&1 != 0, NoQueue: bits&2 != 0, Exclusive: bits&4 != 0,
			NoShare: bits&8 != 0, WildcardsMatchReserved: bits&16 != 0, Dots: match.Dots(bits >> 5 % 3),
		}
		var filters []match.Filter
		var topics []string
		for _, text := range []string{a, b, c} {
			if filter, valid := checkParse(t, rules, text); valid && !slices.Contains(filters, filter) {
				filters = append(filters, filter)
			}
			if checkTopic(t, rules, text) {
				topics = append(topics, text)
			}
		}
		// The algebra's examples are the topics that tell these filters apart.
		for i, filter := range filters {
			others := slices.Delete(slices.Clone(filters), i, i+1)
			example, _ := match.Uncovered(filter, others...)
			topics = append(topics, example)
			for _, other := range filters[i:] {
				comparison := match.Compare(filter, other)
				topics = append(topics, comparison.Both, comparison.OnlyA, comparison.OnlyB)
			}
		}
		slices.Sort(topics)
		topics = slices.DeleteFunc(slices.Compact(topics), func(topic string) bool { return topic == "" })
		for i, filter := range filters {
			checkMatching(t, rules, filter, topics)
			checkCover(t, filter, slices.Delete(slices.Clone(filters), i, i+1), topics)
			for _, other := range filters {
				checkPair(t, filter, other, topics)
			}
		}
		checkIndex(t, filters, topics)
		checkTopicIndex(t, filters, topics)
	})
}

func checkSyntaxError(t *testing.T, err error, text string, check func(string) error) {
	t.Helper()
	bad, ok := errors.AsType[*match.SyntaxError](err)
	if !ok || bad.Input != text || bad.Offset < 0 || bad.Offset > len(text) || bad.Problem == "" || !isOneLine(err.Error()) {
		t.Fatalf("%q: unusable error %#v", text, err)
	}
	if bad.Suggestion != "" && check(bad.Suggestion) != nil {
		t.Fatalf("%v, but: %v", err, check(bad.Suggestion))
	}
}

func isOneLine(s string) bool {
	return s != "" && utf8.ValidString(s) && !strings.ContainsAny(s, "\x00\x1b\r\n")
}

func checkParse(t *testing.T, rules match.Rules, text string) (match.Filter, bool) {
	t.Helper()
	f, err := rules.Parse(text)
	if err != nil {
		checkSyntaxError(t, err, text, func(s string) error { _, err := rules.Parse(s); return err })
		return f, false
	}
	if f.String() != text || f.Pattern() == "" || !strings.HasSuffix(text, f.Pattern()) ||
		!slices.Equal(rules.Dots.Split(strings.Join(f.Levels(), "/")), rules.Dots.Split(f.Pattern())) ||
		f.Shared() != rules.NamesGroup(text) || f.Shared() != (f.Group() != "") || f.HasWildcard() == (match.CheckTopic(text) == nil) {
		t.Fatalf("%q has the pattern %q, the levels %q and the group %q", text, f.Pattern(), f.Levels(), f.Group())
	}
	return f, true
}

func checkTopic(t *testing.T, rules match.Rules, text string) bool {
	t.Helper()
	valid := text != "" && len(text) <= match.MaxLength && utf8.ValidString(text) && !strings.ContainsAny(text, "+#\x00")
	asTopic, asPublish := match.CheckTopic(text), rules.CheckPublish(text)
	if valid != (asTopic == nil) || (valid && !rules.NamesGroup(text)) != (asPublish == nil) {
		t.Fatalf("%q: valid = %v, but got %v and %v", text, valid, asTopic, asPublish)
	}
	if asPublish != nil {
		checkSyntaxError(t, asPublish, text, rules.CheckPublish)
	}
	return valid
}

func checkMatching(t *testing.T, rules match.Rules, f match.Filter, topics []string) {
	t.Helper()
	for _, topic := range topics {
		want := oracleUnder(rules, f.Pattern(), topic)
		e := f.Explain(topic)
		stepsPass := !slices.ContainsFunc(e.Steps, func(s match.Step) bool { return !s.Outcome.Matches() })
		if f.Match(topic) != want || e.Match != want || stepsPass != want || (e.Cause == match.CauseNone) != want || !isOneLine(e.Reason) {
			t.Fatalf("%q and %q: want %v, got %v and %+v", f, topic, want, f.Match(topic), e)
		}
	}
}

// checkExampleAmong fails if example lacks the property, or is empty though one of the topics has it.
func checkExampleAmong(t *testing.T, filters []match.Filter, example string, topics []string, property func(string) bool) {
	t.Helper()
	if len(example) <= match.MaxLength { // the algebra knows no limit
		checkExample(t, filters, example, example != "" || slices.ContainsFunc(topics, property), property)
	}
}

func checkCover(t *testing.T, f match.Filter, others []match.Filter, topics []string) {
	t.Helper()
	example, found := match.Uncovered(f, others...)
	if found != (example != "") {
		t.Fatalf("Uncovered(%q, %q) = %q, %v", f, others, example, found)
	}
	checkExampleAmong(t, append([]match.Filter{f}, others...), example, topics, func(topic string) bool {
		return f.Match(topic) && !slices.ContainsFunc(others, func(other match.Filter) bool { return other.Match(topic) })
	})
}

func checkPair(t *testing.T, a, b match.Filter, topics []string) {
	t.Helper()
	c, pair := match.Compare(a, b), []match.Filter{a, b}
	inBoth := func(topic string) bool { return a.Match(topic) && b.Match(topic) }
	checkExampleAmong(t, pair, c.Both, topics, inBoth)
	checkExampleAmong(t, pair, c.OnlyA, topics, func(topic string) bool { return a.Match(topic) && !b.Match(topic) })
	checkExampleAmong(t, pair, c.OnlyB, topics, func(topic string) bool { return b.Match(topic) && !a.Match(topic) })
	proofs := map[match.Relation][3]bool{
		match.Equal: {true, false, false}, match.Subset: {true, false, true}, match.Superset: {true, true, false},
		match.Overlap: {true, true, true}, match.Disjoint: {false, true, true},
	}
	_, common := match.Common(a, b)
	both, intersect := match.Intersect(a, b)
	if proofs[c.Relation] != [3]bool{c.Both != "", c.OnlyA != "", c.OnlyB != ""} || common != (c.Both != "") || intersect != common {
		t.Fatalf("%q: %+v, but Common says %v and Intersect %v", pair, c, common, intersect)
	}
	for _, topic := range topics {
		if both.Match(topic) != inBoth(topic) {
			t.Fatalf("%q: the intersection %q is wrong about %q", pair, both, topic)
		}
	}
}

// checkIndex asks an index of the filters everything, before each is deleted and after.
func checkIndex(t *testing.T, filters []match.Filter, topics []string) {
	t.Helper()
	var index match.Index[int]
	for i, f := range filters {
		index.Set(f, i)
	}
	for deleted := 0; ; deleted++ {
		want := func(question any, got []int, property func(match.Filter) bool) {
			var want []int
			for i := deleted; i < len(filters); i++ {
				if property(filters[i]) {
					want = append(want, i)
				}
			}
			slices.Sort(got)
			if !slices.Equal(got, want) || index.Len() != len(filters)-deleted {
				t.Fatalf("%q less the first %d, asked %q: %v, want %v", filters, deleted, question, got, want)
			}
		}
		for _, topic := range topics {
			want(topic, index.AppendMatches(nil, topic), func(f match.Filter) bool { return f.Match(topic) })
		}
		for _, asked := range filters {
			want(asked, index.AppendOverlapping(nil, asked), func(f match.Filter) bool {
				_, found := match.Common(asked, f)
				return found
			})
		}
		if deleted == len(filters) {
			return
		}
		value, found := index.Get(filters[deleted])
		removed := index.Delete(filters[deleted])
		if value != deleted || !found || !removed {
			t.Fatalf("%q: for number %d, Get gives %d and %v, and Delete %v", filters, deleted, value, found, removed)
		}
	}
}

func checkTopicIndex(t *testing.T, filters []match.Filter, topics []string) {
	t.Helper()
	var index match.TopicIndex[int]
	all := map[string]int{}
	for i, topic := range topics {
		index.Set(topic, i)
		all[topic] = i
	}
	if got := maps.Collect(index.All()); !maps.Equal(got, all) {
		t.Fatalf("All gives %v, want %v", got, all)
	}
	for _, f := range filters {
		want := maps.Clone(all)
		maps.DeleteFunc(want, func(topic string, _ int) bool { return !f.Match(topic) })
		if got := maps.Collect(index.Matches(f)); !maps.Equal(got, want) {
			t.Fatalf("%q finds %v, want %v", f, got, want)
		}
	}
	for _, topic := range topics {
		index.Delete(topic)
	}
	if index.Len() != 0 || index.LevelCount() != 0 {
		t.Fatalf("%d topics and %d levels are left of %q", index.Len(), index.LevelCount(), topics)
	}
}
