package shell

import (
	"slices"
	"strings"

	"example.com/mq/internal/lint/model"
)

// either returns what is known of a variable that has one of two values. Of values that differ,
// only a command line is worth keeping in part: its program, and the options that both start with.
func either(variable string, a, b value) value {
	result := value{time: max(a.time, b.time), local: a.local || b.local}
	if !a.client && b.client {
		a, b = b, a
	}
	switch {
	case a.known && b.known && haveSameItems(a, b):
		return a
	case a.client:
		result.items = eitherClient(variable, a, b)
		result.client = result.items != nil
	case !a.known || !b.known || variable == positional || a.keys != nil || b.keys != nil:
	case len(a.items) != 1 || len(b.items) != 1:
		result.items = commonStart(variable, a.items, b.items)
	case strings.HasPrefix(a.items[0].text, "-") && strings.HasPrefix(b.items[0].text, "-"):
		result.items = []field{joinFields(commonStart(variable, splitWords(a.items), splitWords(b.items)), " ")}
	}
	result.known = result.items != nil
	if !result.known && variable != positional {
		result.guesses = guessesOfEither(a, b)
	}
	return result
}

func haveSameText(a, b field) bool { return a.text == b.text }

func haveSameItems(a, b value) bool {
	return slices.EqualFunc(a.items, b.items, haveSameText) && slices.EqualFunc(a.keys, b.keys, haveSameText)
}

// eitherClient is either for a value that holds a client. If the other holds none, it is taken
// to be unset or to stand in for the client, as echo does in a dry run.
func eitherClient(variable string, a, b value) []field {
	words := fromClient(a.items)
	other := words[:1]
	if b.client {
		other = fromClient(b.items)
	}
	if mosquittoCommand(words[0].text) != mosquittoCommand(other[0].text) {
		return nil
	}
	items := slices.Concat(words[:1], commonStart(variable, words[1:], other[1:]))
	if len(a.items) == 1 {
		return []field{joinFields(items, " ")}
	}
	return items
}

// commonStart returns the words that two lists start with, and unknowns for the rest.
func commonStart(variable string, a, b []field) []field {
	n := 0
	// A word that opens a quote is no use to eval without the one that closes it.
	for n < min(len(a), len(b)) && haveSameText(a[n], b[n]) && (strings.Count(a[n].text, `"`)|strings.Count(a[n].text, "'"))%2 == 0 {
		n++
	}
	rest := newField(model.NamedUnknown(variable), nil)
	rest.spread = true
	// The first unknown may be the value of a flag, and a second then stands for further flags.
	unknowns := min(max(len(a), len(b))-n, 2)
	if n == 0 || !strings.HasPrefix(a[n-1].text, "-") {
		unknowns = min(unknowns, 1)
	}
	return slices.Concat(a[:n], slices.Repeat([]field{rest}, unknowns))
}

// holdsClient reports whether a value is a command line that runs one of mosquitto's clients.
func holdsClient(items []field) bool {
	return slices.ContainsFunc(items, func(f field) bool { return strings.Contains(f.text, "mosquitto_") }) && fromClient(items) != nil
}

// fromClient returns the words of a value from the client's name on, or nil.
func fromClient(items []field) []field {
	words := items
	if len(items) == 1 {
		words = splitWords(items)
	}
	at := slices.IndexFunc(words, func(f field) bool { return !isOneUnknown(f.text) && mosquittoCommand(f.text) != "" })
	if at < 0 || at > 0 && !isWrapper(words[0].text) {
		return nil
	}
	return words[at:]
}
