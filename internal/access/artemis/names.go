package artemis

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"example.com/mq/internal/mqtt/dialect"
	"example.com/mq/pkg/match"
)

// Artemis's default wildcard syntax.
const (
	delimiter = "."
	oneWord   = "*"
	anyWords  = "#"
	escape    = `\`
	// queueMark separates an address from a queue, wherever it stands in a name.
	queueMark = "::"
)

var (
	rules   = dialect.Artemis.Rules
	escaper = strings.NewReplacer(escape, escape+escape, delimiter, escape+delimiter, oneWord, escape+oneWord)
)

// Parse reads a filter as Artemis does.
func Parse(filter string) (match.Filter, error) { return rules.Parse(filter) }

// Address returns the address of a filter's pattern.
func Address(f match.Filter) string { return joinWords(f, escaper) }

// joinWords writes a pattern in Artemis's syntax, and passes each level that is no wildcard through literal.
func joinWords(f match.Filter, literal *strings.Replacer) string {
	var words []string
	for _, level := range f.Levels() {
		switch level {
		case match.SingleLevel:
			words = append(words, oneWord)
		case match.MultiLevel:
			words = append(words, anyWords)
		default:
			words = append(words, literal.Replace(level))
		}
	}
	return strings.Join(words, delimiter)
}

// Queue returns the queue of a subscription, or "" if that takes a client id and
// there is none. Artemis escapes neither a client id nor a group's name.
func Queue(f match.Filter, client string) string {
	switch {
	case f.Shared():
		return f.Group() + delimiter + Address(f)
	case client != "":
		return client + delimiter + Address(f)
	}
	return ""
}

// CheckNames refuses a subscription whose address or queue Artemis would cut short.
func CheckNames(f match.Filter, client string) error {
	before, _, found := strings.Cut(f.String(), queueMark)
	switch {
	case found:
		return fmt.Errorf("%.120q has no address: Artemis reads :: as the start of a queue's name, "+
			"and would take this for %.120q; rename that level", f, before)
	case !f.Shared() && strings.Contains(client, queueMark):
		return fmt.Errorf("the client id %.120q names no queue: "+
			"Artemis would read what comes before its :: as an address; choose another id", client)
	}
	return nil
}

// Caveat says why the names of a filter may not be what was meant, or returns "".
func Caveat(f match.Filter) string {
	levels := f.Levels()
	switch {
	case slices.ContainsFunc(levels[:len(levels)-1], func(level string) bool { return strings.HasSuffix(level, escape) }):
		return fmt.Sprintf("%.120q: Artemis takes a backslash before a slash for an escape, so its address will differ; "+
			"rename that level", f)
	case strings.Contains(f.Pattern(), escape) && !strings.ContainsAny(f.Pattern(), delimiter+oneWord):
		return fmt.Sprintf("%.120q: in a topic with no dot or star, Artemis delivers each backslash as four; rename that level", f)
	case isInternal(Address(f)):
		return fmt.Sprintf("%.120q has an address that Artemis keeps for itself; use another branch", f)
	case !f.Shared() && match.Rules{}.NamesGroup(f.String()):
		return fmt.Sprintf("%.120q is an ordinary filter on Artemis; to share it, write $share/NAME/ in place of $queue/", f)
	}
	return ""
}

// isInternal reports whether an address is for management, or for the state of the MQTT protocol.
func isInternal(address string) bool {
	return address == "activemq.management" || address == "activemq.notifications" || strings.HasPrefix(address, "$sys.mqtt.")
}

// Filter is the reverse of [Address].
func Filter(address string) (match.Filter, error) {
	f, err := filterOf(address)
	if err != nil {
		// Not wrapped, because a caret would point into text that the user never typed.
		return match.Filter{}, fmt.Errorf("no MQTT filter has the address %.120q: %s", address, err.Error())
	}
	return f, nil
}

func filterOf(address string) (f match.Filter, err error) {
	if before, _, found := strings.Cut(address, queueMark); found {
		return f, fmt.Errorf("it names a queue after ::, which is no part of an address; give only %.120q", before)
	}
	levels := splitWords(address)
	for i, word := range levels {
		levels[i], err = levelOf(word)
		if err != nil {
			return f, err
		}
	}
	text := strings.Join(levels, "/")
	if rules.NamesGroup(text) {
		return f, fmt.Errorf("%.120q would name a group, which is no part of an address", text)
	}
	f, err = Parse(text)
	if syntax, ok := errors.AsType[*match.SyntaxError](err); ok {
		return f, errors.New(syntax.Problem)
	}
	return f, err
}

// splitWords splits an address at each dot that is not escaped. The words keep their escapes.
func splitWords(address string) (words []string) {
	start := 0
	for i := 0; i < len(address); i++ {
		switch address[i : i+1] {
		case escape:
			i++
		case delimiter:
			words = append(words, address[start:i])
			start = i + 1
		}
	}
	return append(words, address[start:])
}

// levelOf turns a word of an address into a level of a filter.
func levelOf(word string) (string, error) {
	switch word {
	case oneWord:
		return match.SingleLevel, nil
	case anyWords:
		return match.MultiLevel, nil
	}
	var level strings.Builder
	for i := 0; i < len(word); i++ {
		switch c := word[i : i+1]; c {
		case escape:
			i++
			if i == len(word) || !strings.ContainsAny(word[i:i+1], escape+delimiter+oneWord) {
				return "", errors.New(`a backslash must come before a dot, a star or another backslash; write \\ for a plain one`)
			}
		case oneWord:
			return "", errors.New(`the wildcard * must be a whole word; write \* for a plain star`)
		case "/":
			return "", errors.New("a level cannot hold a slash; if this is a filter, convert it with --to artemis")
		case match.SingleLevel, match.MultiLevel:
			return "", fmt.Errorf("MQTT has no way to write a plain %s", c)
		}
		level.WriteByte(word[i])
	}
	return level.String(), nil
}
