package systemd

import (
	"slices"
	"strings"

	"example.com/mq/internal/lint/model"
	"example.com/mq/internal/lint/reader/embedded"
	"example.com/mq/internal/text/textfile"
)

// A unit is the state of reading one file.
type unit struct {
	host      *embedded.Host
	variables *embedded.Scope
}

// split returns the words of a setting, with their escapes and specifiers replaced.
func split(value textfile.Excerpt) []textfile.Excerpt {
	return embedded.Quoting{Separators: embedded.Blanks, Quotes: `"'`, Special: replaceSpecial}.Split(value)
}

func replaceSpecial(r *embedded.Rewriter, _ byte) bool {
	rest := r.Rest()
	switch {
	case len(rest) < 2:
		return false
	case strings.HasPrefix(rest, `\s`):
		r.Replace(2, " ")
	case strings.HasPrefix(rest, "%%"):
		r.Replace(2, "%")
	case rest[0] == '%' && embedded.IsName(rest[1:2]):
		r.Replace(2, specifier(rest[1]))
	default:
		return embedded.UnescapeC(r)
	}
	return true
}

// specifier returns the unknown for the letter after a %.
func specifier(letter byte) string {
	switch letter {
	case 'i', 'I':
		return model.Named(model.UnknownPerInstance, "instance")
	case 'H', 'l', 'q':
		return model.Named(model.UnknownPerInstance, "hostname")
	case 'm', 'b':
		return model.Named(model.UnknownPerInstance, "id")
	case 'n', 'N', 'p', 'P':
		return model.NamedUnknown("unit")
	case 'u', 'U':
		return model.NamedUnknown("user")
	}
	return string(model.Unknown)
}

// readCommands reads the value of an Exec setting, in which a ; stands between two commands.
func (u unit) readCommands(s setting) {
	context := embedded.Context{Variables: u.variables, Statement: s.line}
	for words := split(s.value); len(words) > 0; {
		end := slices.IndexFunc(words, func(word textfile.Excerpt) bool { return word.Text == ";" })
		if end < 0 {
			end = len(words)
		}
		if end > 0 {
			u.readCommand(context, words[0], words[1:end])
		}
		words = words[min(end+1, len(words)):]
	}
}

func (u unit) readCommand(context embedded.Context, first textfile.Excerpt, words []textfile.Excerpt) {
	program := embedded.TrimLeft(first, "@-:+!|")
	prefixes := strings.TrimSuffix(first.Text, program.Text)
	// With @, the first word is the name that the program sees as its own.
	if strings.Contains(prefixes, "@") && len(words) > 0 {
		words = words[1:]
	}
	arguments := []textfile.Excerpt{program}
	u.host.DoublesDollar = !strings.Contains(prefixes, ":")
	for _, word := range words {
		if u.host.DoublesDollar {
			arguments = append(arguments, u.expand(word)...)
		} else {
			arguments = append(arguments, word)
		}
	}
	if strings.Contains(prefixes, "|") {
		u.host.ReadScript(context, embedded.Join(arguments, " "))
	} else {
		u.host.ReadArguments(context, arguments)
	}
}

// expand returns the arguments that a word becomes. $NAME counts only as a whole word, and ${NAME} anywhere.
func (u unit) expand(word textfile.Excerpt) []textfile.Excerpt {
	if reference, found := strings.CutPrefix(word.Text, "$"); found && embedded.NameAt(reference) != "" {
		return u.expandWhole(word, reference)
	}
	interpolation := embedded.Interpolation{Host: u.host, By: "systemd", Escape: "$", Variables: u.variables}
	r := embedded.NewRewriter(word)
	for r.KeepUntil("$") {
		reference, isBraced := strings.CutPrefix(r.Rest(), "${")
		name := embedded.NameAt(reference)
		switch {
		case strings.HasPrefix(r.Rest(), "$$"):
			r.Replace(2, "$")
		case isBraced && strings.HasPrefix(reference[len(name):], "}"):
			r.Replace(len("${}")+len(name), interpolation.Value(name, true, r.Place()))
		default:
			r.Keep(1)
		}
	}
	return []textfile.Excerpt{r.Take()}
}

// expandWhole expands a word that starts with $, all the rest of which systemd takes for a name.
func (u unit) expandWhole(word textfile.Excerpt, reference string) []textfile.Excerpt {
	name, place := embedded.NameAt(reference), word.PlaceOf(0)
	if name != reference {
		loss := embedded.Loss{Place: place, Change: model.ArgumentRemoved, By: "systemd", Variable: name, Spelling: "${" + name + "}"}
		if _, isSet := u.variables.Lookup(name); name == "queue" || !isSet && embedded.IsTopicPrefix(name, false) {
			loss.Spelling = "$$" + name
		}
		return []textfile.Excerpt{embedded.Literal(u.host.Mark(loss)+reference[len(name):], place)}
	}
	value, isSet := u.variables.Lookup(name)
	if !isSet || !u.host.Spend(len(value)) {
		value = embedded.Unknown(name)
	}
	quoting := embedded.Quoting{
		Separators: embedded.Blanks,
		Quotes:     `"'`,
		Special:    func(r *embedded.Rewriter, _ byte) bool { return embedded.Unescape(r, '\\') },
	}
	return quoting.Split(embedded.Literal(value, place))
}
