package nearmiss

import (
	"slices"
	"strings"

	"example.com/mq/pkg/match"
)

// A Cause names the mistake behind a near miss, in words for people. The causes about
// depth describe the topic: TooDeep means that the topic has one more level than the filter.
type Cause string

// The causes of a near miss.
const (
	LetterCase      Cause = "letter case"
	Spaces          Cause = "spaces or invisible characters"
	LeadingSlash    Cause = "a leading slash"
	TrailingSlash   Cause = "a trailing slash"
	DoubleSlash     Cause = "a double slash"
	TooDeep         Cause = "a level too many"
	FarTooDeep      Cause = "too many levels"
	TooShallow      Cause = "a level too few"
	Dollar          Cause = "a $ topic"
	Typo            Cause = "a likely typo"
	ForeignWildcard Cause = "a wildcard that MQTT does not have"
	Dots            Cause = "dots in place of slashes"
	SharePrefix     Cause = "a lost or misspelled $share"
)

// A Miss is how a filter just fails to match a topic. [match.Filter.Explain] has the detail.
type Miss struct {
	Causes []Cause
	// Fix matches the topic. It keeps the filter's group, and its wildcards where it can.
	Fix match.Filter
}

// A Finder knows the near misses of one filter.
type Finder struct {
	filter match.Filter
	shapes []shape
}

// NewFinder prepares for many calls of Find.
func NewFinder(f match.Filter) *Finder { return &Finder{f, shapesOf(f)} }

// Find reports whether the filter only just misses topic. It is false for a topic that
// matches, and for one that is unrelated. A near miss may differ in all that [Fold]
// removes, and also by one typo or one change of shape.
func (n *Finder) Find(topic string) (Miss, bool) {
	if n.filter.Match(topic) || strings.Count(topic, "/") > 2*maxVaried {
		return Miss{}, false
	}
	levels := foldLevels(strings.Split(topic, "/"))
	for _, s := range n.shapes {
		for _, skipEmpty := range []bool{false, true} {
			a := alignment{skipEmpty: skipEmpty, mayHaveTypo: s.cause == ""}
			aligned := a.align(s.levels, levels)
			if !aligned {
				continue
			}
			fix, err := match.Parse(s.prefix + strings.Join(a.fix, "/"))
			if err != nil || !fix.Match(topic) || prefixOf(fix) != s.prefix {
				continue
			}
			if s.cause == TooShallow && len(a.fix) >= len(n.filter.Levels()) {
				continue // an empty level made up for the one that was taken out
			}
			if s.cause == TooDeep && a.rest > 1 && !strings.HasSuffix(n.filter.String(), match.MultiLevel) {
				a.addCause(FarTooDeep)
			} else if s.cause != "" {
				a.addCause(s.cause)
			}
			return Miss{a.causes, fix}, true
		}
	}
	return Miss{}, false
}

// An alignment lines a shape up with a topic, level by level. On the way it builds the
// filter that would match, and collects the mistakes that it had to correct.
type alignment struct {
	skipEmpty, mayHaveTypo bool

	fix    []string
	causes []Cause
	rest   int // the levels that # took
}

func (a *alignment) addCause(c Cause) {
	if !slices.Contains(a.causes, c) {
		a.causes = append(a.causes, c)
	}
}

// align reports whether the filter's levels (want) can be corrected to match the topic's (have).
func (a *alignment) align(want, have []level) bool {
	for first := true; len(want)+len(have) > 0; first = false {
		wantsEmpty := len(want) > 0 && want[0].text == ""
		hasEmpty := len(have) > 0 && have[0].text == ""
		switch {
		case len(want) > 0 && want[0].text == match.MultiLevel:
			if a.fix == nil && len(have) > 0 && match.Reserved(have[0].text) {
				a.fix = append(a.fix, have[0].text)
				a.addCause(Dollar)
			}
			a.fix = append(a.fix, match.MultiLevel)
			a.rest = len(have)
			return true
		case a.skipEmpty && wantsEmpty && !hasEmpty:
			a.addCause(slashCause(first, want))
			want = want[1:]
		case a.skipEmpty && hasEmpty && !wantsEmpty:
			a.addCause(slashCause(first, have))
			a.fix = append(a.fix, "")
			have = have[1:]
		case len(want) == 0 || len(have) == 0:
			return false
		default:
			isClose := a.respell(want[0], have[0])
			if !isClose {
				return false
			}
			want, have = want[1:], have[1:]
		}
	}
	return true
}

// slashCause names the empty level that rest starts with.
func slashCause(first bool, rest []level) Cause {
	switch {
	case first:
		return LeadingSlash
	case len(rest) == 1:
		return TrailingSlash
	}
	return DoubleSlash
}

// respell adds a level to the fix, if the topic's is close enough to the filter's.
func (a *alignment) respell(want, have level) bool {
	switch {
	case want.text == have.text:
	case want.text == match.SingleLevel && a.fix == nil && match.Reserved(have.text):
		a.addCause(Dollar)
	case want.text == match.SingleLevel:
		have = want
	case want.folded == have.folded:
		a.addFoldedCauses(want.text, have.text)
	case a.mayHaveTypo && isTypo(want.text, have.text):
		a.mayHaveTypo = false
		a.addCause(Typo)
	default:
		return false
	}
	a.fix = append(a.fix, have.text)
	return true
}

// addFoldedCauses records the differences between two levels that are equal once folded.
func (a *alignment) addFoldedCauses(want, have string) {
	for _, kind := range []struct {
		cause Cause
		is    func(rune) bool
	}{{Spaces, isBlank}, {Dollar, func(r rune) bool { return r == '$' }}} {
		if !slices.Equal(placesOf(want, kind.is), placesOf(have, kind.is)) {
			a.addCause(kind.cause)
		}
		want = strings.Join(strings.FieldsFunc(want, kind.is), "")
		have = strings.Join(strings.FieldsFunc(have, kind.is), "")
	}
	if want != have {
		a.addCause(LetterCase)
	}
}

// A place is a character and its position in a level, counted in characters.
type place struct {
	at int
	r  rune
}

func placesOf(text string, is func(rune) bool) (places []place) {
	for i, r := range []rune(text) {
		if is(r) {
			places = append(places, place{i, r})
		}
	}
	return places
}
