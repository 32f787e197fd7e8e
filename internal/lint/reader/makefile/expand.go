package makefile

import (
	"strconv"
	"strings"

	"example.com/mq/internal/lint/model"
	"example.com/mq/internal/lint/reader/embedded"
	"example.com/mq/internal/text/textfile"
)

// maxDepth bounds how deeply references are nested, and ends one that refers to itself.
const maxDepth = 32

// expand replaces the references to variables and the calls of functions in a text.
func (m *makefile) expand(text textfile.Excerpt) textfile.Excerpt {
	if !strings.Contains(text.Text, "$") {
		return text
	}
	if m.depth == maxDepth || !m.host.Spend(len(text.Text)) {
		return embedded.Literal(string(model.Unknown), text.PlaceOf(0))
	}
	m.depth++
	r := embedded.NewRewriter(text)
	for r.KeepUntil("$") {
		m.replaceReference(r)
	}
	m.depth--
	return r.Take()
}

func (m *makefile) replaceReference(r *embedded.Rewriter) {
	rest := r.Rest()
	switch {
	case len(rest) == 1:
		r.Keep(1)
	case rest[1] == '$':
		r.Replace(2, "$")
	case rest[1] == '(' || rest[1] == '{':
		end := embedded.IndexClosing(rest[1:]) + 1
		if end == 0 {
			r.Replace(len(rest), string(model.Unknown))
			return
		}
		r.Insert(end+1, m.evaluate(r.Ahead(2, end), r.Place()))
	default:
		m.replaceLetter(r)
	}
}

// replaceLetter replaces a reference that has no brackets.
func (m *makefile) replaceLetter(r *embedded.Rewriter) {
	letter, name := r.Rest()[1:2], embedded.NameAt(r.Rest()[1:])
	_, isSet := m.lookup(letter)
	switch {
	case !isSet && embedded.IsTopicPrefix(name, false):
		loss := embedded.Loss{Place: r.Place(), Change: model.FirstLetterRemoved, By: "make", Variable: name, Spelling: "$$" + name}
		if _, isVariable := m.lookup(name); isVariable {
			loss.Spelling = "$(" + name + ")"
		}
		r.Replace(1+len(name), m.host.Mark(loss))
	case !isSet && name != "":
		// The rest of the name stays, but is not what its author meant as a topic.
		r.Replace(1+len(name), model.NamedUnknown(name))
	case letter == "@" || letter == "*":
		r.Replace(2, model.NamedUnknown("target"))
	default:
		r.Insert(2, m.valueOf(letter, r.Place()))
	}
}

// evaluate returns what the text between the brackets of a reference at a place stands for.
func (m *makefile) evaluate(inner textfile.Excerpt, at textfile.Place) textfile.Excerpt {
	if function, arguments := embedded.CutWord(inner); arguments.Text != "" && !strings.ContainsAny(function, "$:") {
		return m.call(function, arguments, at)
	}
	name := m.expand(inner).Text
	if _, isSet := m.lookup(name); !isSet && embedded.IsTopicPrefix(name, true) {
		return embedded.Literal(m.host.Mark(embedded.Loss{Place: at, By: "make", Variable: name, Spelling: "$$" + name}), at)
	}
	return m.valueOf(name, at)
}

// valueOf returns the value for a reference at a place. One word stands at the
// reference, as an argument would. Several keep their own places, as a command would.
func (m *makefile) valueOf(name string, at textfile.Place) textfile.Excerpt {
	v, _ := m.lookup(name)
	value := v.value
	if !v.isExpanded {
		value = m.expand(value)
	}
	switch {
	case value.Text == "" || value.Text == string(model.Unknown) || !m.host.Spend(len(value.Text)):
		return embedded.Literal(embedded.Unknown(model.FillUnknowns(name, "")), at)
	case strings.ContainsAny(value.Text, embedded.Blanks):
		return inFileOf(value, at)
	}
	return embedded.Literal(value.Text, at)
}

// call returns the result of one of make's functions, which for most of them is unknown.
func (m *makefile) call(function string, text textfile.Excerpt, at textfile.Place) textfile.Excerpt {
	arguments := splitArguments(text)
	switch {
	case function == "shell":
		return m.output(m.expand(text))
	case function == "strip":
		return embedded.Trim(m.expand(text))
	case function == "call":
		return m.callVariable(arguments, at)
	case function == "or":
		return m.firstKnown(arguments)
	case function == "foreach" && len(arguments) == 3:
		m.local = append(m.local, map[string]variable{strings.TrimSpace(arguments[0].Text): {}})
		body := m.expand(arguments[2])
		m.local = m.local[:len(m.local)-1]
		if embedded.NamesClient(body.Text) {
			return body
		}
	case function == "if":
		for _, branch := range arguments[1:] {
			if command := m.expand(branch); embedded.NamesClient(command.Text) {
				return command
			}
		}
	default:
		m.expand(text) // for the sake of a $(shell ...)
	}
	return embedded.Literal(string(model.Unknown), at)
}

// callVariable expands $(call NAME,ARGUMENT,...), whose arguments are the variables 1, 2 and so on.
func (m *makefile) callVariable(arguments []textfile.Excerpt, at textfile.Place) textfile.Excerpt {
	parameters := map[string]variable{}
	for i, argument := range arguments {
		parameters[strconv.Itoa(i)] = variable{embedded.Trim(m.expand(argument)), true}
	}
	m.local = append(m.local, parameters)
	result := m.valueOf(parameters["0"].value.Text, at)
	m.local = m.local[:len(m.local)-1]
	// Each call makes other topics, so they stand at the call.
	return embedded.Literal(result.Text, at)
}

// firstKnown returns the first argument of $(or ...) that has a known part, as that is the default.
func (m *makefile) firstKnown(arguments []textfile.Excerpt) (value textfile.Excerpt) {
	for _, argument := range arguments {
		value = embedded.Trim(m.expand(argument))
		if value.Text != "" && !model.IsUnresolved(value.Text) {
			break
		}
	}
	return value
}

func splitArguments(text textfile.Excerpt) (arguments []textfile.Excerpt) {
	start := 0
	for {
		size := indexOutsideReferences(text.Text[start:], ",")
		if size < 0 {
			return append(arguments, embedded.From(text, start))
		}
		arguments = append(arguments, text.Slice(start, start+size))
		start += size + 1
	}
}
