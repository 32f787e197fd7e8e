package match

import "strings"

// Rules adapt parsing and matching to a broker that departs from the defaults.
// The zero Rules are the specification's, plus $queue/.
type Rules struct {
	// HashSkipsParent makes a/# match only what is below a, and not a itself.
	HashSkipsParent bool
	// NoQueue makes $queue/... an ordinary filter, and an ordinary topic.
	NoQueue bool
	// Exclusive makes $exclusive/PATTERN a filter that matches PATTERN. It is not shared.
	Exclusive bool
	// NoShare makes $share/... an ordinary filter, and an ordinary topic.
	NoShare bool
	// WildcardsMatchReserved lets a leading + or # match a topic that starts with $.
	WildcardsMatchReserved bool
	// Dots says whether a dot parts levels too.
	Dots Dots
}

// topicRules are those that change how a topic is read, and not just a filter.
type topicRules struct {
	dots                   Dots
	wildcardsMatchReserved bool
}

// hides reports whether leading wildcards skip a topic, or its first level [MQTT-4.7.2-1].
func (r topicRules) hides(topic string) bool { return Reserved(topic) && !r.wildcardsMatchReserved }

// mergeRules returns the rules by which filters of r and of other are related to each other.
func (r topicRules) mergeRules(other topicRules) topicRules {
	return topicRules{max(r.dots, other.dots), r.wildcardsMatchReserved || other.wildcardsMatchReserved}
}

// Parse is [Parse] under these rules. The filter keeps them, wherever it is used.
func (r Rules) Parse(filter string) (Filter, error) {
	f, err := r.parse(filter)
	if err != nil {
		err.Input = filter
		if _, stillWrong := r.parse(err.Suggestion); stillWrong != nil {
			err.Suggestion = ""
		}
		return Filter{}, err
	}
	return f, nil
}

// CheckPublish is [CheckPublish] under these rules.
func (r Rules) CheckPublish(topic string) error {
	if err := CheckTopic(topic); err != nil || !r.NamesGroup(topic) {
		return err
	}
	err := &SyntaxError{Input: topic, IsTopic: true, Problem: "only subscribers name a group; publishers use the plain topic"}
	if f, malformed := r.parse(topic); malformed == nil && !r.NamesGroup(f.Pattern()) {
		err.Suggestion = f.Pattern()
	}
	return err
}

// NamesGroup reports whether text, valid or not, starts as a shared filter does.
func (r Rules) NamesGroup(text string) bool {
	return !r.NoShare && strings.HasPrefix(text, sharePrefix) || !r.NoQueue && strings.HasPrefix(text, queuePrefix)
}
