package rules

import (
	"errors"
	"strings"
	"sync"
	"unicode"

	"example.com/mq/internal/lint/model"
	"example.com/mq/pkg/match"
)

// This file has the rules that look at the text of one topic or filter.

var invalidFilter = &Rule{
	ID:       "invalid-filter",
	Severity: model.Error,
	Doc:      "A filter that the specification forbids",
	Help: "A broker refuses a filter in which + or # is not a whole level, or # is not last, and may close the " +
		"connection. Write each wildcard as a level of its own.",
	run: eachText(func(u *use, p parsedText) *model.Finding {
		if u.isTopic() {
			return nil
		}
		return findSyntaxError(u, p, "filter")
	}),
}

var invalidTopic = &Rule{
	ID:       "invalid-topic",
	Severity: model.Error,
	Doc:      "A topic that cannot be published to",
	Help: "A topic to publish to must not be empty, hold + or #, or start with $share/. Publish to the plain topic, " +
		"and leave wildcards and groups to subscribers.",
	run: eachText(func(u *use, p parsedText) *model.Finding {
		if !u.isTopic() {
			return nil
		}
		return findSyntaxError(u, p, "topic")
	}),
}

func findSyntaxError(u *use, p parsedText, kind string) *model.Finding {
	syntax, ok := errors.AsType[*match.SyntaxError](p.err)
	if !ok {
		return nil
	}
	if u.Template && u.Text == "" {
		return u.Finding(0, "the %s is empty", kind).WithFix("in YAML a bare # starts a comment; put it in quotes")
	}
	f := u.Finding(syntax.Offset, "invalid %s %.120q: %s", kind, syntax.Input, syntax.Problem)
	if syntax.Suggestion != "" {
		f.WithFix("write %.120q", syntax.Suggestion)
	}
	return f
}

var foreignWildcard = &Rule{
	ID:       "foreign-wildcard",
	Severity: model.Warning,
	Doc:      "Another system's wildcard",
	Help: "The text has a wildcard of another system, which here matches only itself. MQTT has + for one level and " +
		"# for the rest.",
	run: checkForeignWildcards,
}

// mqttWildcardFor returns what MQTT has in place of another system's wildcard, or "" for any other level.
func mqttWildcardFor(level string) string {
	switch level {
	case "*":
		return match.SingleLevel
	case "**", ">":
		return match.MultiLevel
	}
	return ""
}

func findForeignWildcard(u *use, p parsedText) *model.Finding {
	level, offset := p.firstLevel(func(level string) bool { return mqttWildcardFor(level) != "" })
	if offset < 0 {
		return nil
	}
	return u.Finding(offset, "%.120q has %s as a level, which in MQTT matches only itself", p.text, level).
		WithFix("in a filter, write %s", mqttWildcardFor(level))
}

var emptyLevel = &Rule{
	ID:       "empty-level",
	Severity: model.Warning,
	Doc:      "A leading, trailing or double slash",
	Help: "A leading, trailing or double slash adds an empty level, so the topic differs from the one without it. " +
		"Drop the slash, unless the whole project has it.",
	run: eachText(findEmptyLevel),
}

func findEmptyLevel(u *use, p parsedText) *model.Finding {
	_, offset := p.firstLevel(func(level string) bool { return level == "" })
	switch {
	case offset < 0:
		return nil
	case offset == p.patternOffset():
		return u.Finding(offset, "%.120q starts with a slash, which adds an empty first level", p.text).
			WithFix("drop the slash, here and wherever the topic is used")
	case offset == len(p.text):
		return u.Finding(offset-1, "%.120q ends with a slash, which adds an empty last level", p.text).
			WithFix("drop the slash, or end with /# for what is below")
	}
	return u.Finding(offset, "%.120q has a double slash, which is an empty level", p.text).WithFix("drop one slash")
}

var whitespace = &Rule{
	ID:       "whitespace",
	Severity: model.Warning,
	Doc:      "Spaces at the edge of a level, or invisible characters",
	Help: "Spaces and invisible characters are part of a topic, so it differs from the one that it looks like. " +
		"Remove them.",
	run: eachText(findWhitespace),
}

func findWhitespace(u *use, p parsedText) *model.Finding {
	level, offset := p.firstLevel(func(level string) bool {
		// A template's "  your device id " is replaced, spaces and all.
		return strings.Trim(level, " ") != level && !strings.Contains(strings.ToLower(level), " your ")
	})
	if strings.HasPrefix(level, " ") {
		return u.Finding(offset, "%.120q has a space at the start of a level, which counts", p.text).WithFix("remove the space")
	}
	if offset >= 0 {
		return u.Finding(offset+len(level)-1, "%.120q has a space at the end of a level, which counts", p.text).
			WithFix("remove the space")
	}
	if at := strings.IndexFunc(p.text, func(r rune) bool { return !unicode.IsPrint(r) }); at >= 0 {
		return u.Finding(at, "%.120q has an invisible character, which counts", p.text).
			WithFix("type it again, without that character")
	}
	return nil
}

var catchAll = &Rule{
	ID:       "catch-all",
	Severity: model.Warning,
	Doc:      "A subscription to everything",
	Help: "A subscription to # receives every message on the broker, and some brokers deny it. Name the branch that " +
		"the client needs.",
	run: func(c *checker) {
		// Watching everything is the usual first step of a guide.
		if !c.document.Example {
			eachText(findCatchAll)(c)
		}
	},
}

func findCatchAll(u *use, p parsedText) *model.Finding {
	// To forward everything is an ordinary job for a bridge, and a probe does not stay to receive it.
	if u.Role != model.Subscribe || u.Forwarded || u.Probe || p.filter.Pattern() != match.MultiLevel {
		return nil
	}
	return u.Finding(len(p.text)-1, "%.120q takes every message on the broker", p.text).
		WithFix("name the branch that this client needs")
}

var reservedTopic = &Rule{
	ID:       "reserved-topic",
	Severity: model.Warning,
	Doc:      "A client's publish under $SYS",
	Help: "Topics under $SYS are the broker's own, and most brokers drop or refuse a client's publish there. " +
		"Publish under a first level of your own.",
	run: eachText(findReservedTopic),
}

// bridgeState is the one place under $SYS that brokers leave to clients: a bridge says there whether it is up.
var bridgeState = sync.OnceValue(func() match.Filter { return match.MustParse("$SYS/broker/connection/+/state") })

func findReservedTopic(u *use, p parsedText) *model.Finding {
	isUnderSys := p.text == "$SYS" || strings.HasPrefix(p.text, "$SYS/")
	if u.Role != model.Publish || !isUnderSys || bridgeState().Match(p.text) {
		return nil
	}
	return u.Finding(0, "%.120q is under $SYS, which is the broker's own; most brokers drop or refuse a client's publish there", p.text).
		WithFix("publish under a first level of your own")
}

// patternOffset returns where the levels start in the text, which is after any $share/NAME/.
func (p parsedText) patternOffset() int { return len(p.text) - len(p.filter.Pattern()) }

// firstLevel returns the first level that is wanted and its offset in the text, or "" and -1.
// It does not use Filter.Levels, which would allocate once for each rule and each use.
func (p parsedText) firstLevel(wanted func(level string) bool) (level string, offset int) {
	if p.filter == (match.Filter{}) {
		return "", -1
	}
	pattern := p.filter.Pattern()
	if p.filter.Dots() == match.DotsAreSlashes {
		pattern = strings.ReplaceAll(pattern, ".", "/")
	}
	offset = p.patternOffset()
	for level := range strings.SplitSeq(pattern, "/") {
		if wanted(level) {
			return level, offset
		}
		offset += len(level) + 1
	}
	return "", -1
}
