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
	IsLimit bool // the input is too large; otherwise it is of a kind that the broker does not support
	Problem string
	Fix     string // empty for a limit
}

func tooLarge(input, format string, args ...any) *Refusal {
	return &Refusal{Input: input, IsLimit: true, Problem: fmt.Sprintf(format, args...)}
}

func unsupported(input, problem, fix string) *Refusal {
	return &Refusal{Input: input, Problem: problem, Fix: fix}
}

const avoidReserved = "use a topic that does not start with $"

func (r *Refusal) Error() string {
	text := fmt.Sprintf("%.120q: %s", r.Input, r.Problem)
	if r.Fix != "" {
		text += "; " + r.Fix
	}
	return text
}

// Parse parses a filter by the broker's rules, and checks it against the broker's limits.
// If the error is a [*Refusal], the filter is valid MQTT and is returned too.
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
		return f, d.checkName(text, f.Pattern(), f.Pattern())
	}
	return f, d.checkName(text, text, f.Pattern())
}

// checkPattern finds what the broker refuses in a filter, and not in a topic.
func (d *Dialect) checkPattern(f match.Filter) *Refusal {
	text, pattern := f.String(), f.Pattern()
	if d.NoNestedGroups && f.Shared() && d.Rules.NamesGroup(pattern) {
		return unsupported(text, d.Title+" allows one group's prefix, and this has two", "remove one")
	}
	if d.HiddenPrefix != "" && strings.HasPrefix(pattern, d.HiddenPrefix) {
		return unsupported(text, fmt.Sprintf("%s keeps the topics under %s to itself", d.Title, d.HiddenPrefix), avoidReserved)
	}
	if len(d.OwnWildcards) == 0 {
		return nil
	}
	for _, level := range f.Levels() {
		if wildcard, found := d.OwnWildcards[level]; found {
			problem := fmt.Sprintf("%s reads the level %s as a wildcard", d.Title, level)
			return unsupported(text, problem, "write "+wildcard+" if that is meant")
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
	problem := d.Title + " takes no retained publish to a topic that starts with $"
	return unsupported(topic, problem, "publish it without the retain flag")
}

// CheckClientID returns why the broker refuses a client id.
func (d *Dialect) CheckClientID(id string) *Refusal {
	if d.MaxClientIDBytes > 0 && len(id) > d.MaxClientIDBytes {
		return tooLarge(id, "%s allows %d bytes in a client id, and this has %d", d.Title, d.MaxClientIDBytes, len(id))
	}
	if at := strings.IndexAny(id, d.NotInClientID); at >= 0 {
		return unsupported(id, fmt.Sprintf("%s allows no %q in a client id", d.Title, id[at:at+1]), "use - or _ in its place")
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

// CheckTopic applies [match.CheckTopic], and then the broker's limits.
func (d *Dialect) CheckTopic(topic string) error {
	if err := match.CheckTopic(topic); err != nil {
		return err
	}
	return d.checkName(topic, topic, topic)
}

// CheckPublish applies [match.CheckPublish], and then the broker's limits.
func (d *Dialect) CheckPublish(topic string) error {
	if err := d.Rules.CheckPublish(topic); err != nil {
		return err
	}
	if d.DisconnectsOver(topic) {
		return unsupported(topic, d.Title+" disconnects a client that publishes to a topic that starts with $", avoidReserved)
	}
	if d.DropsReservedPublish && match.Reserved(topic) {
		problem := d.Title + " drops a publish to a topic that starts with $, and never acknowledges it"
		return unsupported(topic, problem, avoidReserved)
	}
	return d.checkName(topic, topic, topic)
}

// DisconnectsOver reports whether a publish to topic ends the connection.
func (d *Dialect) DisconnectsOver(topic string) bool {
	return d.NoReservedPublish && match.Reserved(topic)
}

// LimitsNames reports whether CheckTopic can refuse what match.CheckTopic accepts.
func (d *Dialect) LimitsNames() bool {
	return d.MaxLevels > 0 || d.MaxBytes > 0 || d.OwnPrefix != "" || len(d.Misread) > 0
}

// checkName applies the limits that topics and filters have in common. Input is the name as it was
// written, counted the part that counts towards the limits, and pattern the part after a group's prefix.
func (d *Dialect) checkName(input, counted, pattern string) error {
	if !d.LimitsNames() {
		return nil
	}
	if problem := d.Misreads(input); problem != "" {
		return unsupported(input, problem, "rename that level")
	}
	if d.RulePrefix != "" && strings.HasPrefix(counted, d.RulePrefix) {
		_, counted, _ = strings.Cut(counted[len(d.RulePrefix):], "/")
	}
	levels := strings.Count(counted, "/") + 1
	mayBeDeeper := d.DeepPrefix != "" && strings.HasPrefix(pattern, d.DeepPrefix)
	switch {
	case d.MaxLevels > 0 && levels > d.MaxLevels && !mayBeDeeper:
		return tooLarge(input, "%s allows %d levels, and this has %d", d.Title, d.MaxLevels, levels)
	case d.MaxBytes > 0 && len(counted) > d.MaxBytes:
		return tooLarge(input, "%s allows %d bytes, and this has %d", d.Title, d.MaxBytes, len(counted))
	case d.OwnPrefix != "" && match.Reserved(pattern) && !strings.HasPrefix(pattern, d.OwnPrefix):
		problem := fmt.Sprintf("%s reserves the topics that start with $, and has only those under %s", d.Title, d.OwnPrefix)
		return unsupported(input, problem, avoidReserved)
	}
	return nil
}
