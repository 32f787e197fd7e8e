package artemis

import (
	"fmt"
	"slices"
	"strings"

	"example.com/mq/internal/mqtt/dialect"
	"example.com/mq/internal/text/textfile"
	"example.com/mq/pkg/match"
)

// A Remark says how Artemis would treat a role's topic in another way than MQTT does.
type Remark struct {
	Topic        textfile.Value
	Problem, Fix string
	Fatal        bool // no setting can be written for the topic
}

// Err returns the remark with its place.
func (r Remark) Err() error { return r.Topic.Errorf("%s; %s", r.Problem, r.Fix) }

// Review returns the remarks on some roles, in the order of their topics. It skips
// a topic that is invalid, names a group or holds a template.
func Review(roles []Role) []Remark {
	settings, _ := settingsOf(roles)
	return review(settings)
}

// ReviewFile is [Review] for the roles of a file.
func ReviewFile(file *textfile.File) ([]Remark, error) {
	roles, err := fileRoles(file)
	return Review(roles), err
}

func review(settings []*setting) (remarks []Remark) {
	var index match.Index[*setting]
	for _, s := range settings {
		index.Set(s.filter, s)
	}
	owners := map[string]textfile.Value{}
	for _, s := range settings {
		faults := s.checkText()
		faults = append(faults, s.claimNames(owners)...)
		if len(faults) > 0 {
			faults[0].Fatal = true
			remarks = append(remarks, faults[0])
			continue
		}
		remarks = append(remarks, s.checkWildcards()...)
		remarks = append(remarks, s.checkPrecedence(&index)...)
	}
	return remarks
}

// remark returns a list of one remark, as that is what the checks return.
func (s *setting) remark(fix, format string, args ...any) []Remark {
	return []Remark{{Topic: s.Topic, Problem: fmt.Sprintf(format, args...), Fix: fix}}
}

// checkText finds what would not reach the broker as it is written.
func (s *setting) checkText() []Remark {
	topic := s.Topic.Text
	if problem := dialect.Artemis.Misreads(topic); problem != "" {
		return s.remark("rename it", "the topic %.120q has no address of its own: %s", topic, problem)
	}
	switch operator := unloadable(s.filter); {
	case strings.Contains(topic, ","):
		return s.remark("rename it", "the topic %.120q has a comma, where Artemis would split its role's name in two", topic)
	case strings.ContainsFunc(topic, func(c rune) bool { return c < ' ' || c == 0xFFFE || c == 0xFFFF }):
		return s.remark("remove it", "the topic %.120q has a character that does not survive in XML", topic)
	case strings.HasSuffix(topic, " "):
		return s.remark("remove it", "the topic %.120q ends with a space, which Artemis would trim from its role's name", topic)
	case strings.Contains(topic, "${"):
		return s.remark("write the value in its place", "the topic %.120q has ${, where Artemis would put in a system property", topic)
	case operator != "":
		return s.remark("rename it, or give it a wildcard, which lets mq escape it",
			"Artemis compiles the topic %.120q as a regular expression, and its %s may keep the settings from loading", topic, operator)
	}
	return nil
}

// claimNames records the names of the setting's roles, and reports those that another topic has.
func (s *setting) claimNames(owners map[string]textfile.Value) (remarks []Remark) {
	for _, name := range s.names(true, true, true) {
		other, taken := owners[name]
		if !taken {
			owners[name] = s.Topic
			continue
		}
		remarks = append(remarks, s.remark("rename one",
			"the topics %.120q and %.120q (line %d) collide in the role name %.130q, so the users of each would get both",
			s.Topic.Text, other.Text, other.Line, name)...)
	}
	return remarks
}

// checkWildcards finds where a setting grants something else than its filter seems to.
func (s *setting) checkWildcards() (remarks []Remark) {
	topic, levels := s.Topic.Text, s.filter.Levels()
	if levels[0] == match.SingleLevel || levels[0] == match.MultiLevel {
		remarks = s.remark("start it with a name",
			"%.120q starts with a wildcard, which in a setting also matches Artemis's own addresses and those that start with $", topic)
	}
	// Artemis checks a subscription's address as text, in which # is a word like any other.
	if parent, found := strings.CutSuffix(topic, match.SingleLevel); found && s.Consume {
		remarks = append(remarks, s.remark("keep what its consumers may not read out of that branch",
			"on Artemis, %.120q also admits a subscription to %.120q, which gets every deeper topic",
			topic, parent+match.MultiLevel)...)
	}
	if parent, found := strings.CutSuffix(topic, match.SingleLevel+"/"+match.MultiLevel); found && s.Consume && parent != "" {
		remarks = append(remarks, s.remark("publish nothing on that topic that its consumers may not read",
			"on Artemis, %.120q also admits a subscription to %.120q, which gets %.120q too",
			topic, parent+match.MultiLevel, strings.TrimSuffix(parent, "/"))...)
	}
	if _, rest, found := strings.Cut(topic, "{"); found && strings.Contains(rest, "}") {
		remarks = append(remarks, s.remark("write + for any level, or an entry for each value",
			"Artemis has no placeholders, so %.120q grants only topics that have these very braces", topic)...)
	}
	return remarks
}

// checkPrecedence finds a user who loses some of the topics to another setting.
func (s *setting) checkPrecedence(index *match.Index[*setting]) []Remark {
	for _, other := range inOrder(index.AppendOverlapping(nil, s.filter)) {
		if other == s || comparePrecedence(s.filter, other.filter) < 0 {
			continue
		}
		topic, _ := match.Common(s.filter, other.filter)
		// Where a third setting beats the other one, it is the third that the user loses to.
		outranks := func(third *setting) bool { return comparePrecedence(third.filter, other.filter) < 0 }
		if slices.ContainsFunc(index.AppendMatches(nil, topic), outranks) {
			continue
		}
		for _, g := range s.grants {
			if !other.granted[g.key] {
				return s.remark(s.fixFor(other),
					"Artemis uses one setting for an address, so that of %.120q (line %d) can keep %.120q from using %.120q to %s on %.120q",
					other.Topic.Text, other.Topic.Line, g.user, s.Topic.Text, g.key.action, topic)
			}
		}
	}
	return nil
}

// fixFor returns the advice for a setting that loses to another. It never advises what
// would give the setting's users more topics than they have.
func (s *setting) fixFor(winner *setting) string {
	if _, wider := match.Uncovered(winner.filter, s.filter); wider {
		return "change one of the two, so that they share no topic"
	}
	return fmt.Sprintf("list that user for %.120q too", winner.Topic.Text)
}

func inOrder(settings []*setting) []*setting {
	slices.SortFunc(settings, func(a, b *setting) int { return a.number - b.number })
	return settings
}
