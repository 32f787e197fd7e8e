package makefile

import (
	"strings"

	"example.com/mq/internal/lint/model"
	"example.com/mq/internal/lint/reader/embedded"
	"example.com/mq/internal/text/textfile"
)

// longestValue bounds a known value, since a file can double one on each line.
const longestValue = 16 << 10

// A variable is a value as make keeps it. An empty one is unknown.
type variable struct {
	value textfile.Excerpt
	// isExpanded is set when the value was expanded as it was assigned, as with :=.
	isExpanded bool
}

// An assignment is NAME = VALUE, with any of make's operators.
type assignment struct {
	name, operator string
	value          textfile.Excerpt
	isVerbatim     bool // a # in the value starts no comment
}

func parseAssignment(line textfile.Excerpt) (a assignment, isAssignment bool) {
	at := indexOutsideReferences(line.Text, "=#;")
	if at < 0 || line.Text[at] != '=' {
		return a, false
	}
	before := strings.TrimRight(line.Text[:at], ":?+!")
	a = assignment{
		name:     strings.TrimSpace(before),
		operator: line.Text[len(before) : at+1],
		value:    embedded.TrimLeft(embedded.From(line, at+1), " \t"),
	}
	return a, a.name != "" && indexOutsideReferences(a.name, ": \t") < 0
}

func (m *makefile) lookup(name string) (v variable, isSet bool) {
	for i := len(m.local) - 1; i >= 0; i-- {
		if v, isSet := m.local[i][name]; isSet {
			return v, true
		}
	}
	v, isSet = m.variables[name]
	return v, isSet
}

func (m *makefile) assignForTargets(targets []string, a assignment) {
	for _, target := range targets {
		if !m.host.Spend(len(a.value.Text)) {
			return
		}
		if m.ofTarget[target] == nil {
			m.ofTarget[target] = map[string]variable{}
		}
		m.local = []map[string]variable{m.ofTarget[target]}
		m.assign(m.ofTarget[target], a)
	}
	m.local = nil
}

func (m *makefile) assign(variables map[string]variable, a assignment) {
	old, isSet := m.lookup(a.name)
	if a.operator == "?=" && isSet {
		return
	}
	v := variable{value: a.value, isExpanded: strings.HasPrefix(a.operator, ":") || a.operator == "+=" && old.isExpanded}
	if !a.isVerbatim {
		v.value = m.valueBeforeComment(a.value)
	}
	if v.isExpanded {
		v.value = m.expand(v.value)
	}
	switch {
	case a.operator == "!=":
		v = variable{m.output(m.expand(v.value)), true}
	case a.operator == "+=" && old.value.Text != "" && m.host.Spend(len(old.value.Text)):
		v.value = embedded.Join([]textfile.Excerpt{inFileOf(old.value, v.value.PlaceOf(0)), v.value}, " ")
	case isSet && m.conditionals > 0 && v.value.Text != old.value.Text && !embedded.NamesClient(v.value.Text):
		// Either value may apply. Two ways to run a client take the same arguments, so there one stands for both.
		v = variable{}
	}
	if len(v.value.Text) > longestValue {
		v = variable{}
	}
	variables[a.name] = v
}

// inFileOf returns a value as an excerpt of the file of a place. One from another file stands at that place.
func inFileOf(value textfile.Excerpt, at textfile.Place) textfile.Excerpt {
	if value.File == at.File {
		return value
	}
	return embedded.Literal(value.Text, at)
}

// valueBeforeComment removes the comment of an assignment and the backslash of each \#. A # that
// was meant as a wildcard becomes a loss, and the text after it stays, so that its quotes still pair up.
func (m *makefile) valueBeforeComment(value textfile.Excerpt) textfile.Excerpt {
	r := embedded.NewRewriter(value)
	for {
		at := indexOutsideReferences(r.Rest(), "#")
		if at < 0 {
			r.Keep(len(r.Rest()))
			break
		}
		r.Keep(at)
		if !isWildcard(value.Text[:len(value.Text)-len(r.Rest())], r.Rest()[1:]) {
			break
		}
		r.Replace(1, m.host.Mark(embedded.Loss{Place: r.Place(), By: "make", Spelling: `\#`}))
	}
	// make keeps the blanks before a comment, but a topic that ends in them is not worth an alarm.
	return embedded.TrimRight(embedded.ReplaceAll(r.Take(), `\#`, "#"))
}

// isWildcard reports whether a # between two texts looks like the last level of a filter.
func isWildcard(before, after string) bool {
	switch {
	case strings.HasSuffix(before, "/"), strings.HasSuffix(before, " -t "):
		return after == "" || strings.ContainsAny(after[:1], " \t\"'")
	case strings.HasSuffix(before, "'"), strings.HasSuffix(before, `"`):
		return strings.HasPrefix(after, before[len(before)-1:])
	}
	return before == "" && after == ""
}

// output reads a command that make runs for its output, and returns what is known of that.
func (m *makefile) output(command textfile.Excerpt) textfile.Excerpt {
	place := command.PlaceOf(0)
	words := strings.Fields(command.Text)
	switch {
	case len(words) > 1 && words[0] == "which":
		return embedded.Literal(words[1], place)
	case len(words) > 2 && words[0] == "command" && words[1] == "-v":
		return embedded.Literal(words[2], place)
	case len(words) > 0 && words[0] == "hostname":
		return embedded.Literal(model.Named(model.UnknownPerInstance, "hostname"), place)
	case command.File == m.host.File:
		m.host.ReadScript(embedded.Context{Shell: m.shell(), Statement: place.Line}, command)
	}
	return embedded.Literal(string(model.Unknown), place)
}
