package dialect

import (
	"fmt"
	"slices"
	"strings"

	"example.com/mq/pkg/match"
)

// A Refusal is a filter or topic that MQTT allows, and one broker does not.
type Refusal struct {
	Input   string
	IsLimit bool // it is too large, and not of a kind that the broker lacks
	Problem string
	Fix     string // empty for a limit
}

func tooLarge(input, format string, args ...any) *Refusal {
	return &Refusal{Input: input, IsLimit: true, Problem: fmt.Sprintf(format, args...)}
}

const avoidReserved = "use a topic that does not start with $"

func (r *Refusal) Error() string {
	text := fmt.Sprintf("%.120q: %s", r.Input, r.Problem)
	if r.Fix != "" {
		text += "; " + r.Fix
	}
	return text
}

// Parse returns the filter even along with a [*Refusal].
func (d *Dialect) Parse(text string) (match.Filter, error) {
	f, err := d.Rules.Parse(text)
	if err != nil {
		return f, err
	}
	if size := len(f.Group()); d.MaxGroupBytes > 0 && size > d.MaxGroupBytes {
		return f, tooLarge(text, "%s allows %d bytes in a group's name, and this has %d", d.Title, d.MaxGroupBytes, size)
	}
	if d.MaxFilterLevels > 0 {
		if levels := len(f.Levels()); levels > d.MaxFilterLevels {
			return f, tooLarge(text, "%s allows %d levels in a filter, and this has %d", d.Title, d.MaxFilterLevels, levels)
		}
	}
	if refusal := d.checkPattern(f); refusal != nil {
		return f, refusal
	}
	if d.PrefixIsFree {
		return f, d.check(text, f.Pattern(), f.Pattern())
	}
	return f, d.check(text, text, f.Pattern())
}

// checkPattern finds what the broker refuses in a filter, and not in a topic.
func (d *Dialect) checkPattern(f match.Filter) *Refusal {
	text, pattern := f.String(), f.Pattern()
	if d.NoNestedGroups && f.Shared() && d.Rules.NamesGroup(pattern) {
		return &Refusal{Input: text, Problem: d.Title + " allows one group's prefix, and this has two", Fix: "remove one"}
	}
	if d.HiddenPrefix != "" && strings.HasPrefix(pattern, d.HiddenPrefix) {
		return &Refusal{Input: text, Problem: fmt.Sprintf("%s keeps the topics under %s to itself", d.Title, d.HiddenPrefix), Fix: avoidReserved}
	}
	if len(d.OwnWildcards) == 0 {
		return nil
	}
	for _, level := range f.Levels() {
		if wildcard, found := d.OwnWildcards[level]; found {
			return &Refusal{Input: text, Problem: fmt.Sprintf("%s reads the level %s as a wildcard", d.Title, level), Fix: "write " + wildcard + " if that is meant"}
		}
	}
	return nil
}

// CheckDefaultACL returns why the broker refuses a subscription until its ACL is changed.
func (d *Dialect) CheckDefaultACL(f match.Filter) *Refusal {
	if !d.DeniesCatchAll {
		return nil
	}
	first, _, _ := strings.Cut(f.Pattern(), "/")
	if !IsCatchAll(f) && first != "$SYS" {
		return nil
	}
	return &Refusal{
		Input: f.String(), Problem: "the default ACL of " + d.Title + " denies #, +/# and every filter under $SYS",
		Fix: "name a branch, or allow this filter in the broker's ACL",
	}
}

// IsCatchAll reports whether a filter's pattern is # or +/#.
func IsCatchAll(f match.Filter) bool { return f.Pattern() == "#" || f.Pattern() == "+/#" }

// CheckRetain returns why a publish to a valid topic cannot be retained.
func (d *Dialect) CheckRetain(topic string) *Refusal {
	if !d.NoReservedRetain || !match.Reserved(topic) {
		return nil
	}
	return &Refusal{Input: topic, Problem: d.Title + " takes no retained publish to a topic that starts with $", Fix: "publish it without the retain flag"}
}

// CheckClientID returns why the broker refuses a client id.
func (d *Dialect) CheckClientID(id string) *Refusal {
	if d.MaxClientIDBytes > 0 && len(id) > d.MaxClientIDBytes {
		return tooLarge(id, "%s allows %d bytes in a client id, and this has %d", d.Title, d.MaxClientIDBytes, len(id))
	}
	if at := strings.IndexAny(id, d.NotInClientID); at >= 0 {
		return &Refusal{Input: id, Problem: fmt.Sprintf("%s allows no %q in a client id", d.Title, id[at:at+1]), Fix: "use - or _ in its place"}
	}
	return nil
}

// Misreads says what the broker would make of a topic or a filter, or returns "" if it reads it as MQTT does.
func (d *Dialect) Misreads(name string) string {
	for _, m := range d.Misread {
		if slices.ContainsFunc(m.Any, func(text string) bool { return strings.Contains(name, text) }) {
			return d.Title + " " + m.Effect
		}
	}
	return ""
}

// CheckTopic is match.CheckTopic, and the broker's limits.
func (d *Dialect) CheckTopic(topic string) error {
	if err := match.CheckTopic(topic); err != nil {
		return err
	}
	return d.check(topic, topic, topic)
}

// CheckPublish is match.CheckPublish, and the broker's limits.
func (d *Dialect) CheckPublish(topic string) error {
	if err := d.Rules.CheckPublish(topic); err != nil {
		return err
	}
	if d.DisconnectsOver(topic) {
		return &Refusal{Input: topic, Problem: d.Title + " disconnects a client that publishes to a topic that starts with $", Fix: avoidReserved}
	}
	if d.DropsReservedPublish && match.Reserved(topic) {
		return &Refusal{Input: topic, Problem: d.Title + " drops a publish to a topic that starts with $, and never acknowledges it", Fix: avoidReserved}
	}
	return d.check(topic, topic, topic)
}

// DisconnectsOver reports whether a publish to topic ends the connection.
func (d *Dialect) DisconnectsOver(topic string) bool {
	return d.NoReservedPublish && match.Reserved(topic)
}

// LimitsNames reports whether CheckTopic can refuse what match.CheckTopic accepts.
func (d *Dialect) LimitsNames() bool {
	return d.MaxLevels > 0 || d.MaxBytes > 0 || d.OwnPrefix != "" || len(d.Misread) > 0
}

func (d *Dialect) check(input, counted, pattern string) error {
	if !d.LimitsNames() {
		return nil
	}
	if problem := d.Misreads(input); problem != "" {
		return &Refusal{Input: input, Problem: problem, Fix: "rename that level"}
	}
	if d.RulePrefix != "" && strings.HasPrefix(counted, d.RulePrefix) {
		_, counted, _ = strings.Cut(counted[len(d.RulePrefix):], "/")
	}
	switch levels := strings.Count(counted, "/") + 1; {
	case d.MaxLevels > 0 && levels > d.MaxLevels && (d.DeepPrefix == "" || !strings.HasPrefix(pattern, d.DeepPrefix)):
		return tooLarge(input, "%s allows %d levels, and this has %d", d.Title, d.MaxLevels, levels)
	case d.MaxBytes > 0 && len(counted) > d.MaxBytes:
		return tooLarge(input, "%s allows %d bytes, and this has %d", d.Title, d.MaxBytes, len(counted))
	case d.OwnPrefix != "" && match.Reserved(pattern) && !strings.HasPrefix(pattern, d.OwnPrefix):
		return &Refusal{Input: input, Problem: fmt.Sprintf("%s reserves the topics that start with $, and has only those under %s", d.Title, d.OwnPrefix), Fix: avoidReserved}
	}
	return nil
}
