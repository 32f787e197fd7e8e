package match

import (
	"fmt"
	"slices"
	"strings"
	"unicode"
)

// An Explanation says why a filter does or does not match a topic.
type Explanation struct {
	Match  bool
	Cause  Cause  // CauseNone on a match
	Reason string // one line for people, which names the first difference
	Steps  []Step // the pattern and the topic side by side, to the end of both
}

// A Step compares one level of a pattern with its part of the topic.
type Step struct {
	Filter  string
	Topic   string // under #, all the remaining levels
	Outcome Outcome
}

// An Outcome is the result of one [Step].
type Outcome int

// The outcomes of a step. [Outcome.Matches] is true for the first four.
const (
	StepSame      Outcome = iota // the levels are equal
	StepAny                      // + takes this level
	StepRest                     // # takes this level and all that follow
	StepParent                   // the topic has ended, and # takes nothing
	StepDifferent                // the levels differ
	StepReserved                 // a leading wildcard meets a topic that starts with $
	StepExtra                    // the filter has ended
	StepMissing                  // the topic has ended
)

// Matches reports whether the step lets the topic through.
func (o Outcome) Matches() bool { return o < StepDifferent }

// A Cause is the likeliest mistake behind a miss.
type Cause string

// The causes of a miss. Later releases may add more.
const (
	CauseNone            Cause = ""
	CauseDifferentLevel  Cause = "different-level"
	CauseLetterCase      Cause = "letter-case"
	CauseWhitespace      Cause = "whitespace"
	CauseLeadingSlash    Cause = "leading-slash"
	CauseTrailingSlash   Cause = "trailing-slash"
	CauseTopicTooDeep    Cause = "topic-too-deep"
	CauseTopicTooShallow Cause = "topic-too-shallow"
	CauseReservedTopic   Cause = "reserved-topic"
	CauseForeignWildcard Cause = "foreign-wildcard"
	CauseSharedTopic     Cause = "shared-topic"
	CauseDot             Cause = "dot"
	CauseNoGroups        Cause = "no-groups"
)

// Explain compares the filter with a valid topic, level by level.
func (f Filter) Explain(topic string) Explanation {
	p := pair{filter: f, topic: topic, topicLevels: f.dots.Split(topic)}
	if f.text != "" {
		p.filterLevels = f.dots.Split(f.Pattern())
	}
	e := Explanation{Match: f.Match(topic), Steps: p.steps()}
	if e.Match {
		e.Reason = describeMatch(e.Steps)
		return e
	}
	first := max(0, slices.IndexFunc(e.Steps, func(s Step) bool { return !s.Outcome.Matches() }))
	cause, advice := p.diagnose(first, e.Steps[first])
	e.Cause = cause
	e.Reason = describeDifference(first, e.Steps[first])
	if advice != "" {
		e.Reason += "; " + advice
	}
	return e
}

// A pair is a filter and a topic, split into levels.
type pair struct {
	filter                    Filter
	topic                     string
	filterLevels, topicLevels []string
}

func (p pair) steps() []Step {
	var steps []Step
	for i := range max(len(p.filterLevels), len(p.topicLevels)) {
		steps = append(steps, p.step(i))
		if steps[i].Filter == MultiLevel {
			break
		}
	}
	return steps
}

func (p pair) step(i int) Step {
	if i >= len(p.filterLevels) {
		return Step{Topic: p.topicLevels[i], Outcome: StepExtra}
	}
	s := Step{Filter: p.filterLevels[i], Outcome: StepMissing}
	if i >= len(p.topicLevels) {
		if s.Filter == MultiLevel && !p.filter.skipsParent {
			s.Outcome = StepParent
		}
		return s
	}
	s.Topic, s.Outcome = p.topicLevels[i], StepDifferent
	switch s.Filter {
	case MultiLevel:
		s.Topic, s.Outcome = p.filter.dots.Join(p.topicLevels[i:]), StepRest
	case SingleLevel:
		s.Outcome = StepAny
	case s.Topic:
		s.Outcome = StepSame
	}
	if i == 0 && p.filter.hides(p.topic) && startsWithWildcard(s.Filter) {
		s.Outcome = StepReserved
	}
	return s
}

func describeMatch(steps []Step) string {
	var taken []string
	for _, s := range steps {
		switch {
		case s.Outcome == StepParent:
			taken = append(taken, "# also matches its parent level")
		case s.Outcome != StepSame && s.Topic == "":
			taken = append(taken, s.Filter+" matches an empty level")
		case s.Outcome != StepSame:
			taken = append(taken, s.Filter+" matches "+quote(s.Topic))
		}
	}
	if taken == nil {
		return "every level is the same"
	}
	return strings.Join(taken, ", ")
}

func describeDifference(i int, s Step) string {
	var what string
	switch s.Outcome {
	case StepReserved:
		what = "the filter starts with " + s.Filter + " and the topic with $"
	case StepExtra:
		what = "the filter has ended but the topic has " + describeLevel(s.Topic)
	case StepMissing:
		what = "the filter has " + describeLevel(s.Filter) + " but the topic has ended"
	default:
		what = "the filter has " + describeLevel(s.Filter) + " but the topic has " + describeLevel(s.Topic)
	}
	return fmt.Sprintf("level %d: %s", i+1, what)
}

func describeLevel(level string) string {
	if level == "" {
		return "an empty level"
	}
	return quote(level)
}

// diagnose names the mistake behind s, the first step that failed, at level i.
func (p pair) diagnose(i int, s Step) (Cause, string) {
	switch {
	case Rules{}.NamesGroup(p.topic):
		return CauseSharedTopic, "only subscribers name a group, and publishers use the plain topic"
	case p.matchesAsShared():
		return CauseNoGroups, "on this broker, " + p.filterLevels[0] + "/ names no group and is an ordinary level"
	case p.filter.under(topicRules{DotsAreText, p.filter.wildcardsMatchReserved}).Match(p.topic):
		return CauseDot, "on this broker, a dot also ends a level, and + matches only one"
	case s.Outcome == StepReserved:
		return CauseReservedTopic, "a leading wildcard skips $ topics, so start the filter with " + quote(p.topicLevels[0])
	case s.Filter == MultiLevel:
		return CauseTopicTooShallow, "on this broker, # does not match its parent level"
	case p.matchesAfter(strings.TrimPrefix):
		return CauseLeadingSlash, "a leading slash adds an empty first level"
	case p.matchesAfter(strings.TrimSuffix):
		return CauseTrailingSlash, "a trailing slash adds an empty last level"
	case s.Outcome == StepExtra:
		return CauseTopicTooDeep, "end the filter with /# to match deeper topics"
	case s.Outcome == StepMissing:
		return CauseTopicTooShallow, "only # can match a level that is not there"
	case strings.EqualFold(s.Filter, s.Topic):
		return CauseLetterCase, "letter case matters"
	case visible(s.Filter) == visible(s.Topic):
		return CauseWhitespace, "spaces and invisible characters count"
	case strings.Contains(s.Filter, "*") || s.Filter == ">":
		return CauseForeignWildcard, "MQTT's only wildcards are + and #, each as a whole level"
	case !p.tailsMatch(i):
		return CauseDifferentLevel, ""
	case len(p.topicLevels) > len(p.filterLevels):
		return CauseTopicTooDeep, p.describeDepths()
	default:
		return CauseTopicTooShallow, p.describeDepths()
	}
}

// matchesAsShared reports whether the filter would match if its prefix named a group.
func (p pair) matchesAsShared() bool {
	if p.filter.patternAt > 0 || !(Rules{}).NamesGroup(p.filter.text) {
		return false
	}
	shared, _ := Parse(p.filter.text)
	return shared.Match(p.topic)
}

// matchesAfter reports whether trimming a slash from one side gives a match.
func (p pair) matchesAfter(trim func(s, affix string) string) bool {
	trimmed := Filter{text: trim(p.filter.dots.fromPath(p.filter.path()), separator), topicRules: p.filter.topicRules}
	return trimmed.Match(p.topic) || p.filter.Match(trim(p.topic, separator))
}

// tailsMatch reports whether the depths differ, and after a common start the
// levels from i on match once their ends are lined up.
func (p pair) tailsMatch(i int) bool {
	depth := min(len(p.filterLevels), len(p.topicLevels)) - i
	if i == 0 || depth <= 0 || len(p.filterLevels) == len(p.topicLevels) || p.filterLevels[len(p.filterLevels)-1] == MultiLevel {
		return false
	}
	literals := 0
	for back := 1; back <= depth; back++ {
		switch p.filterLevels[len(p.filterLevels)-back] {
		case SingleLevel:
		case p.topicLevels[len(p.topicLevels)-back]:
			literals++
		default:
			return false
		}
	}
	return literals > 0
}

func (p pair) describeDepths() string {
	text := fmt.Sprintf("the topic has %d levels and the filter %d", len(p.topicLevels), len(p.filterLevels))
	if p.filter.HasWildcard() {
		text += ", and + matches exactly one"
	}
	return text
}

func visible(level string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsSpace(r) || !unicode.IsGraphic(r) {
			return -1
		}
		return r
	}, level)
}
