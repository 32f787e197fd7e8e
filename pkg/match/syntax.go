package match

import (
	"encoding/binary"
	"fmt"
	"strconv"
	"strings"
	"unicode/utf8"
)

// A SyntaxError says where and why a filter or a topic is invalid.
type SyntaxError struct {
	Input      string // the filter or topic
	IsTopic    bool   // whether Input was checked as a topic
	Offset     int    // the first wrong byte, or len(Input) when something is missing
	Problem    string // the rule that Input breaks
	Suggestion string // valid text that was probably meant, or ""
}

func (e *SyntaxError) Error() string {
	kind := "filter"
	if e.IsTopic {
		kind = "topic"
	}
	text := fmt.Sprintf("invalid %s %s at offset %d: %s", kind, quote(e.Input), e.Offset, e.Problem)
	if e.Suggestion != "" {
		text += "; did you mean " + quote(e.Suggestion) + "?"
	}
	return text
}

// quote makes users' text safe and short enough for a sentence.
func quote(s string) string {
	const most = 120
	if utf8.RuneCountInString(s) > most {
		return fmt.Sprintf("%.*q...", most, s)
	}
	return strconv.Quote(s)
}

// CheckTopic reports whether the specification allows topic as a topic name.
// Its error is a [*SyntaxError].
func CheckTopic(topic string) error {
	if isPlainASCII(topic) {
		return nil
	}
	err := checkText(topic)
	if at := strings.IndexAny(topic, wildcards); err == nil && at >= 0 { // [MQTT-3.3.2-2]
		problem := topic[at:at+1] + " is a wildcard, which only a filter can hold; a topic names one exact place"
		err = &SyntaxError{Offset: at, Problem: problem}
	}
	if err == nil {
		return nil
	}
	err.Input, err.IsTopic = topic, true
	return err
}

// CheckPublish is [CheckTopic] for a topic that is about to be published to.
// It also refuses the $share/ and $queue/ prefixes, because such a message
// would not reach the group that it seems to name.
func CheckPublish(topic string) error { return Rules{}.CheckPublish(topic) }

// isPlainASCII accepts nearly all real topics, eight bytes at a time. The rest
// take the slow path.
func isPlainASCII(topic string) bool {
	if len(topic) < 8 {
		padded := [8]byte{'x', 'x', 'x', 'x', 'x', 'x', 'x', 'x'}
		return copy(padded[:], topic) > 0 && suspectBytes(padded[:]) == 0
	}
	found := suspectBytes([]byte(topic[len(topic)-8:]))
	for rest := topic; len(rest) > 8; rest = rest[8:] {
		found |= suspectBytes([]byte(rest[:8]))
	}
	return found == 0 && len(topic) <= MaxLength
}

// suspectBytes is non-zero when one of eight bytes is NUL, +, # or not ASCII.
// Subtracting one from an ASCII byte sets its high bit only if it was zero.
func suspectBytes(eight []byte) uint64 {
	const ones, highBits = 0x0101010101010101, 0x8080808080808080
	v := binary.LittleEndian.Uint64(eight)
	return (v | (v - ones) | ((v ^ '+'*ones) - ones) | ((v ^ '#'*ones) - ones)) & highBits
}

// checkText applies the rules that topics and filters have in common.
func checkText(s string) *SyntaxError {
	switch {
	case s == "": // [MQTT-4.7.3-1]
		return &SyntaxError{Problem: "it is empty; in a script, look for an unset variable"}
	case len(s) > MaxLength: // [MQTT-4.7.3-3]
		return &SyntaxError{Offset: MaxLength, Problem: "it is longer than MQTT's limit of 65,535 bytes"}
	}
	for at, r := range s {
		if r == 0 { // [MQTT-4.7.3-2]
			return &SyntaxError{Offset: at, Problem: "MQTT forbids the NUL character"}
		}
		if r == utf8.RuneError && !strings.HasPrefix(s[at:], string(utf8.RuneError)) { // [MQTT-1.5.4-1]
			return &SyntaxError{Offset: at, Problem: fmt.Sprintf("byte 0x%02X is not valid UTF-8; convert the text to UTF-8", s[at])}
		}
	}
	return nil
}

func (r Rules) parse(text string) (Filter, *SyntaxError) {
	if err := checkText(text); err != nil {
		return Filter{}, err
	}
	patternAt, err := r.findPattern(text)
	if err != nil {
		return Filter{}, err
	}
	if err := checkWildcards(text[patternAt:]); err != nil {
		err.Offset += patternAt
		err.Suggestion = text[:patternAt] + repairWildcards(text[patternAt:])
		return Filter{}, err
	}
	return Filter{
		text: text, patternAt: uint16(patternAt),
		filterKind: filterKind{
			shared:      r.NamesGroup(text),
			skipsParent: r.HashSkipsParent && strings.HasSuffix(text[patternAt:], separator+MultiLevel),
		},
		topicRules: topicRules{r.Dots, r.WildcardsMatchReserved},
	}, nil
}

// findPattern checks the share prefix, if there is one, and returns where it ends.
func (r Rules) findPattern(text string) (int, *SyntaxError) {
	const (
		form    = "; the form is $share/NAME/FILTER"
		unnamed = sharePrefix + "group/"
	)
	at := 0
	if rest, shared := strings.CutPrefix(text, sharePrefix); shared && !r.NoShare {
		name, pattern, more := cutLevel(rest)
		wildcardAt := strings.IndexAny(name, wildcards)
		switch {
		case name == "": // [MQTT-4.8.2-1]
			return 0, &SyntaxError{Offset: len(sharePrefix), Problem: "the group name is empty" + form, Suggestion: unnamed + pattern}
		case wildcardAt >= 0: // [MQTT-4.8.2-2]
			return 0, &SyntaxError{
				Offset: len(sharePrefix) + wildcardAt, Problem: "a group name cannot hold a wildcard" + form, Suggestion: unnamed + rest,
			}
		case !more:
			return 0, &SyntaxError{
				Offset: len(text), Problem: "the group name or the filter is missing" + form, Suggestion: unnamed + rest,
			}
		}
		at = len(text) - len(pattern)
	} else if r.NamesGroup(text) || r.Exclusive && strings.HasPrefix(text, exclusivePrefix) {
		at = strings.Index(text, separator) + 1
	}
	if at == len(text) {
		return 0, &SyntaxError{Offset: at, Problem: "no filter follows the prefix", Suggestion: text + MultiLevel}
	}
	return at, nil
}

func checkWildcards(pattern string) *SyntaxError {
	for at := range len(pattern) {
		c := pattern[at]
		if c != '+' && c != '#' {
			continue
		}
		last := at == len(pattern)-1
		if at > 0 && pattern[at-1] != '/' || !last && pattern[at+1] != '/' { // [MQTT-4.7.1-1], [MQTT-4.7.1-2]
			return &SyntaxError{Offset: at, Problem: string(c) + " must be a whole level; it cannot match part of a name"}
		}
		if c == '#' && !last {
			return &SyntaxError{Offset: at, Problem: "# must be the last level; + matches one level in the middle"}
		}
	}
	return nil
}

// repairWildcards guesses what a pattern with misplaced wildcards was meant to be.
func repairWildcards(pattern string) string {
	if strings.HasSuffix(pattern, MultiLevel+separator) {
		pattern = strings.TrimSuffix(pattern, separator)
	}
	levels := strings.Split(pattern, separator)
	for i, level := range levels {
		if !strings.ContainsAny(level, wildcards) {
			continue
		}
		level = strings.TrimSpace(level)
		stem := strings.TrimRight(level, MultiLevel)
		switch {
		case i < len(levels)-1 || stem == level:
			levels[i] = SingleLevel
		case stem == "":
			levels[i] = MultiLevel
		case strings.ContainsAny(stem, wildcards):
			levels[i] = SingleLevel + separator + MultiLevel
		default:
			levels[i] = stem + separator + MultiLevel
		}
	}
	return strings.Join(levels, separator)
}
