package match_test

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"example.com/mq/pkg/match"
)

func TestMatch(t *testing.T) {
	for _, c := range []struct {
		filter, topic string
		want          bool
	}{
		{"home/#", "home", true},
		{"home/#", "homes", false},
		{"home/+/#", "home", false},
		{"home/+/#", "home/kitchen", true},
		{"a/+", "a", false},
		{"a/+", "a/", true},
		{"home/+/temperature", "home//temperature", true},
		{"home/+/temperature", "home/k/s1/temperature", false},
		{"home/+/temperature", "home/k/Temperature", false},
		{"+/home", "/home", true},
		{"#", "$SYS/x", false},
		{"+/x", "$SYS/x", false},
		{"$share/g/#", "$SYS/x", false},
		{"$share/g/$SYS/#", "$SYS/x", true},
		{"a/+", "a/$x", true},
		{"$shareholders/x/y", "y", false},
		{"$shareholders/x/y", "$shareholders/x/y", true},
		{"$share/g/jobs", "jobs", true},
		{"$share/g//jobs", "/jobs", true},
		{"$share/g/jobs", "$share/g/jobs", false},
		{"$queue/jobs/+", "jobs/1", true},
		{"caf\u00e9", "cafe\u0301", false},
	} {
		if got := match.MustParse(c.filter).Match(c.topic); got != c.want {
			t.Errorf("%q matches %q = %v, want %v", c.filter, c.topic, got, c.want)
		}
	}
}

func TestZeroFilterMatchesNothing(t *testing.T) {
	var zero match.Filter
	if zero.Match("a") || zero.Explain("a").Match {
		t.Error("the zero filter matches a topic")
	}
	if got := match.Compare(zero, match.MustParse("#")); got != (match.Comparison{Relation: match.Disjoint, OnlyB: "x"}) {
		t.Errorf("compared with #: %+v", got)
	}
}

func TestFilterParts(t *testing.T) {
	for _, c := range []struct {
		filter, group, pattern string
		wildcard               bool
	}{
		{"a/b", "", "a/b", false},
		{"$share", "", "$share", false},
		{"$queue", "", "$queue", false},
		{"$SHARE/g/a", "", "$SHARE/g/a", false},
		{"$share/g/a/+", "g", "a/+", true},
		{"$share/g//", "g", "/", false},
		{"$share/g/$share/h/a", "g", "$share/h/a", false},
		{"$queue/#", "$queue", "#", true},
	} {
		f := match.MustParse(c.filter)
		if f.String() != c.filter || f.Group() != c.group || f.Pattern() != c.pattern ||
			f.Shared() != (c.group != "") || f.HasWildcard() != c.wildcard {
			t.Errorf("%q: group %q, pattern %q, shared %v, wildcard %v", f, f.Group(), f.Pattern(), f.Shared(), f.HasWildcard())
		}
	}
}

func TestRules(t *testing.T) {
	for _, c := range []struct {
		rules         match.Rules
		filter, topic string
		want          bool
	}{
		{match.Rules{HashSkipsParent: true}, "$share/g/a/#", "a", false},
		{match.Rules{HashSkipsParent: true}, "a/#", "a/", true},
		{match.Rules{NoQueue: true}, "$queue/a", "a", false},
		{match.Rules{NoQueue: true}, "$queue/a", "$queue/a", true},
		{match.Rules{Exclusive: true}, "$exclusive/a/+", "a/b", true},
		{match.Rules{}, "$exclusive/a/+", "a/b", false},
	} {
		f, err := c.rules.Parse(c.filter)
		matches, shared, publishErr := f.Match(c.topic), f.Shared(), c.rules.CheckPublish(c.topic)
		if err != nil || matches != c.want || shared != strings.HasPrefix(c.filter, "$share") || publishErr != nil {
			t.Errorf("%+v: %q and %q: matches %v, want %v; shared %v; errors %v and %v",
				c.rules, c.filter, c.topic, matches, c.want, shared, err, publishErr)
		}
	}
}

type syntaxCase struct {
	input               string
	offset              int
	problem, suggestion string
}

var badText = []syntaxCase{
	{"", 0, "empty", ""},
	{"a/\x00", 2, "NUL", ""},
	{"é/\xff", 3, "UTF-8", ""},
	{"a\xed\xa0\x80", 1, "UTF-8", ""},
	{strings.Repeat("a", match.MaxLength+1), match.MaxLength, "65,535", ""},
}

func (c syntaxCase) check(t *testing.T, err error) {
	t.Helper()
	got, ok := errors.AsType[*match.SyntaxError](err)
	if !ok {
		t.Fatalf("%.20q: error %v, want a SyntaxError", c.input, err)
	}
	if got.Input != c.input || got.Offset != c.offset || got.Suggestion != c.suggestion || !strings.Contains(got.Problem, c.problem) {
		t.Errorf("%v\nwant offset %d, %q and suggestion %q", got, c.offset, c.problem, c.suggestion)
	}
	if text := got.Error(); len(text) > 400 || strings.ContainsAny(text, "\x00\x1b") {
		t.Errorf("message is not fit to print: %q", text)
	}
}

func TestInvalidFilters(t *testing.T) {
	for _, c := range slices.Concat(badText, []syntaxCase{
		{"home/#/t", 5, "last level", "home/+/t"},
		{"home/#/", 5, "last level", "home/#"},
		{"home#", 4, "whole level", "home/#"},
		{"home/# ", 5, "whole level", "home/#"},
		{"home/+#", 5, "whole level", "home/+/#"},
		{"home/kit+/t", 8, "whole level", "home/+/t"},
		{"a+/#/c#", 1, "whole level", "+/+/c/#"},
		{"\x1b#", 1, "whole level", "\x1b/#"},
		{"$share/g", 8, "missing", "$share/group/g"},
		{"$share/", 7, "name is empty", ""},
		{"$share//a", 7, "name is empty", "$share/group/a"},
		{"$share/g/", 9, "no filter", "$share/g/#"},
		{"$share/+/a", 7, "wildcard", "$share/group/+/a"},
		{"$share/g#/a", 8, "wildcard", ""},
		{"$share/g/a#", 10, "whole level", "$share/g/a/#"},
		{"$queue/", 7, "no filter", "$queue/#"},
	}) {
		_, err := match.Parse(c.input)
		c.check(t, err)
	}
}

func TestInvalidTopics(t *testing.T) {
	for _, c := range slices.Concat(badText, []syntaxCase{
		{"a/+", 2, "wildcard", ""},
		{"a/#", 2, "wildcard", ""},
		{"a/c++/long/enough", 3, "wildcard", ""},
	}) {
		c.check(t, match.CheckTopic(c.input))
		c.check(t, match.CheckPublish(c.input))
	}
	for _, topic := range []string{
		"/", " ", "$SYS/x", "$share", "$shareholders/a/b", "温度/\ufffd", strings.Repeat("a", match.MaxLength),
	} {
		if err := match.CheckPublish(topic); err != nil {
			t.Error(err)
		}
	}
}

func TestEveryByteAtEveryPlace(t *testing.T) {
	for length := 1; length <= 25; length++ {
		for at := range length {
			for c := range 256 {
				topic := []byte(strings.Repeat("a", length))
				topic[at] = byte(c)
				valid := c > 0 && c < 0x80 && c != '+' && c != '#'
				if err := match.CheckTopic(string(topic)); valid != (err == nil) {
					t.Fatalf("%q: %v", topic, err)
				}
			}
		}
	}
}

func TestPublishersDoNotNameGroups(t *testing.T) {
	for _, c := range []syntaxCase{
		{"$share/g/t", 0, "publishers use", "t"},
		{"$queue/a/b", 0, "publishers use", "a/b"},
		{"$share/g", 0, "publishers use", ""},
	} {
		c.check(t, match.CheckPublish(c.input))
		if err := match.CheckTopic(c.input); err != nil {
			t.Errorf("the specification allows it: %v", err)
		}
	}
}

func TestExplain(t *testing.T) {
	for _, c := range []struct {
		filter, topic string
		cause         match.Cause
		reason        string
	}{
		{"a/b", "a/b", match.CauseNone, "every level is the same"},
		{"a/+/#", "a/b/c/d", match.CauseNone, `+ matches "b", # matches "c/d"`},
		{"a/+", "a/", match.CauseNone, "+ matches an empty level"},
		{"a/#", "a", match.CauseNone, "parent"},
		{"a/b/c", "a/x/y", match.CauseDifferentLevel, `level 2: the filter has "b" but the topic has "x"`},
		{"a/b/+", "a/x/y/z", match.CauseDifferentLevel, "level 2"},
		{"home/+/door", "office/door", match.CauseDifferentLevel, "level 1"},
		{"home/+/temp", "home/k/Temp", match.CauseLetterCase, "level 3"},
		{"a/b ", "a/b", match.CauseWhitespace, `"b "`},
		{"a/b", "a/\u200bb", match.CauseWhitespace, `"\u200bb"`},
		{"a/#", "/a/b", match.CauseLeadingSlash, "level 1"},
		{"/a/#", "a/b", match.CauseLeadingSlash, "level 1"},
		{"a/+", "a/b/", match.CauseTrailingSlash, "level 3"},
		{"a/b/", "a/b", match.CauseTrailingSlash, "level 3"},
		{"a/+", "a/b/c", match.CauseTopicTooDeep, "level 3: the filter has ended"},
		{"home/+/temp", "home/k/s1/temp", match.CauseTopicTooDeep, "the topic has 4 levels and the filter 3"},
		{"home/+/+/temp", "home/k/temp", match.CauseTopicTooShallow, "level 4"},
		{"home/k/temp", "home/temp", match.CauseTopicTooShallow, "the topic has 2 levels and the filter 3"},
		{"home/+/#", "home", match.CauseTopicTooShallow, "level 2"},
		{"$share/g/#", "$SYS/x", match.CauseReservedTopic, `start the filter with "$SYS"`},
		{"a/*", "a/b", match.CauseForeignWildcard, "only wildcards"},
		{"$share/g/t", "$share/g/t", match.CauseSharedTopic, "publishers use the plain topic"},
	} {
		got := match.MustParse(c.filter).Explain(c.topic)
		if got.Cause != c.cause || got.Match != (c.cause == match.CauseNone) || !strings.Contains(got.Reason, c.reason) {
			t.Errorf("%q and %q: %q, %q; want %q, %q", c.filter, c.topic, got.Cause, got.Reason, c.cause, c.reason)
		}
	}
}

func TestCompare(t *testing.T) {
	for _, c := range []struct {
		a, b string
		want match.Relation
	}{
		{"#", "+/#", match.Equal},
		{"/#", "/+/#", match.Equal}, // the parent of /# is the empty string, which is no topic
		{"$share/g/a/+", "a/+", match.Equal},
		{"a/+", "a/#", match.Subset},
		{"a/#", "a/+/#", match.Superset},
		{"+", "x", match.Superset},
		{"a/+", "+/b", match.Overlap},
		{"#", "$s/#", match.Disjoint},
		{"/#", "+", match.Disjoint},
	} {
		if got := match.Compare(match.MustParse(c.a), match.MustParse(c.b)); got.Relation != c.want {
			t.Errorf("%q to %q: %+v, want %s", c.a, c.b, got, c.want)
		}
	}
}

func TestDeepestFilter(t *testing.T) {
	filter := match.MustParse(strings.Repeat("+/", match.MaxLength/2) + "#")
	topic := strings.Repeat("/", match.MaxLength)
	var filters match.Index[int]
	filters.Set(filter, 1)
	if !filter.Explain(topic).Match || len(filters.AppendMatches(nil, topic)) != 1 {
		t.Error("the deepest filter misses the deepest topic")
	}
	if got := match.Compare(filter, match.MustParse("#")).Relation; got != match.Subset {
		t.Errorf("relation to # is %s", got)
	}
}
