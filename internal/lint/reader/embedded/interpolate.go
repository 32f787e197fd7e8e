package embedded

import (
	"strings"

	"example.com/mq/internal/lint/model"
	"example.com/mq/internal/text/textfile"
)

// An Interpolation is how a host's program replaces $NAME, ${NAME} and ${NAME:-default}.
type Interpolation struct {
	Host *Host
	// By names the program, and Escape is what it wants before a $ that is to be kept.
	By, Escape string
	Variables  *Scope

	depth int
}

// Apply replaces every variable in a text, whatever quotes it is in.
func (in Interpolation) Apply(text textfile.Excerpt) textfile.Excerpt {
	if !strings.Contains(text.Text, "$") {
		return text
	}
	r := NewRewriter(text)
	for r.KeepUntil("$" + in.Escape) {
		if !in.Step(r) {
			r.Keep(1)
		}
	}
	return r.Take()
}

// Step deals with a variable or an escaped $ at the start of what r has left, and reports whether there was one.
func (in Interpolation) Step(r *Rewriter) bool {
	rest := r.Rest()
	switch {
	case strings.HasPrefix(rest, in.Escape) && strings.HasPrefix(rest[len(in.Escape):], "$"):
		r.Replace(len(in.Escape)+1, "$")
	case strings.HasPrefix(rest, "${"):
		in.replaceBraced(r)
	case rest[0] == '$' && NameAt(rest[1:]) != "":
		name := NameAt(rest[1:])
		r.Replace(1+len(name), in.Value(name, false, r.Place()))
	default:
		return false
	}
	return true
}

// Value returns what the reference to a variable at a place is replaced with.
func (in Interpolation) Value(name string, isBraced bool, at textfile.Place) string {
	value, isSet := in.Variables.Lookup(name)
	switch {
	case isSet && in.Host.Spend(len(value)):
		return value
	case !isSet && IsTopicPrefix(name, isBraced):
		return in.Host.Mark(Loss{Place: at, By: in.By, Variable: name, Spelling: in.Escape + "$" + name})
	}
	return Unknown(name)
}

func (in Interpolation) replaceBraced(r *Rewriter) {
	rest := r.Rest()
	end := IndexClosing(rest[1:]) + 1
	if end == 0 {
		r.Keep(len(rest))
		return
	}
	name := NameAt(rest[2:end])
	operator := strings.TrimPrefix(rest[2+len(name):end], ":")
	value, isSet := in.Variables.Lookup(name)
	isKnown := isSet && value != model.NamedUnknown(name)
	switch {
	case operator == "" || isKnown && isAmong(operator[0], "-?"):
		r.Replace(end+1, in.Value(name, true, r.Place()))
	case operator[0] == '-' && len(operator) > 1 && in.depth < maxDepth:
		in.depth++
		r.Insert(end+1, in.Apply(r.Ahead(end-len(operator)+1, end)))
	default:
		r.Replace(end+1, Unknown(name))
	}
}

// IndexClosing returns the offset of the bracket that closes the ( or { that text starts with, or -1.
func IndexClosing(text string) int {
	closing := byte(')')
	if text[0] == '{' {
		closing = '}'
	}
	depth := 0
	for i := range len(text) {
		switch text[i] {
		case text[0]:
			depth++
		case closing:
			depth--
		}
		if depth == 0 {
			return i
		}
	}
	return -1
}

// IsTopicPrefix reports whether a variable that nothing sets was meant as the first level of a topic.
// With braces, queue is more likely to be a variable that is set from outside.
func IsTopicPrefix(name string, isBraced bool) bool {
	return name == "SYS" || name == "share" || name == "queue" && !isBraced
}

// Unknown returns the mark for a variable whose value is not known.
func Unknown(name string) string {
	if name == "HOSTNAME" || name == "POD_NAME" {
		return model.Named(model.UnknownPerInstance, name)
	}
	return model.NamedUnknown(name)
}
