package gosource

import (
	"go/ast"
	"slices"
	"strings"

	"example.com/mq/internal/lint/model"
)

// Past these bounds a value is unknown.
const (
	maxTextSize     = 4096 // of a text that is put together
	maxAlternatives = 256
)

// A value is one of the things that an expression can be.
type value struct {
	kind valueKind
	text string // with marks for unknowns; for the kind composite, an unknown

	literal *ast.CompositeLit // for the kind composite
	scope   scope             // of literal

	// field is set for an unknown that is all of a field with no one default.
	field *member

	// choices are those that lead to this value. Values whose choices differ never occur together.
	choices []choice
}

type valueKind byte

const (
	text      valueKind = iota
	scalar              // a number, true or false, which + does not concatenate
	setting             // an unknown from the environment or a configuration, which gives way to a default
	composite           // a struct, a list or a map
)

// A choice is one turn of a loop, or one of the branches that give a variable its value.
type choice struct {
	among    ast.Node
	index    int
	isBranch bool
	// isDoubtful is set when a condition may keep this choice from reaching the site.
	isDoubtful bool
}

func known(s string) []value { return []value{{text: s}} }

func unknown(name string) []value { return known(model.NamedUnknown(name)) }

func unknownSetting(name string) []value {
	return []value{{kind: setting, text: model.NamedUnknown(name)}}
}

func (v value) isKnown() bool { return !model.HasUnknown(v.text) }

// isBlank reports whether the value is one unknown and nothing else.
func (v value) isBlank() bool { return model.FillUnknowns(v.text, "/") == "/" && !v.isKnown() }

func (v value) isDoubtful() bool {
	return slices.ContainsFunc(v.choices, func(c choice) bool { return c.isDoubtful })
}

func (v value) branch() ast.Node {
	for _, c := range v.choices {
		if c.isBranch {
			return c.among
		}
	}
	return nil
}

// only returns the text of the one known value, if that is all that there is.
func only(values []value) (string, bool) {
	if len(values) != 1 || !values[0].isKnown() {
		return "", false
	}
	return values[0].text, true
}

// renamed gives a name to those values of which nothing is known. A setting keeps its own.
func renamed(values []value, name string) []value {
	values = slices.Clone(values)
	for i, v := range values {
		if v.kind != setting && v.isBlank() {
			values[i].text = model.NamedUnknown(name)
		}
	}
	return values
}

// under returns those values that can occur with some choices, with the choices added.
func under(choices []choice, values []value) (possible []value) {
	if len(choices) == 0 {
		return values
	}
	for _, v := range values {
		if joined, ok := joinChoices(choices, v.choices); ok {
			v.choices = joined
			possible = append(possible, v)
		}
	}
	return possible
}

func joinChoices(a, b []choice) (joined []choice, ok bool) {
	joined = slices.Clip(a)
	for _, c := range b {
		i := slices.IndexFunc(a, func(other choice) bool { return other.among == c.among })
		if i < 0 {
			joined = append(joined, c)
		} else if a[i].index != c.index {
			return nil, false
		}
	}
	return joined, true
}

// concatenate joins each value on the left with each on the right that can occur with it. Which
// branches of two conditions go together is not known, so then the right is an unknown with a name.
func concatenate(left, right []value, name string) (joined []value) {
	for _, l := range left {
		for _, r := range right {
			if l.branch() != nil && r.branch() != nil && l.branch() != r.branch() {
				r = unknown(name)[0]
			}
			if len(l.text)+len(r.text) > maxTextSize || len(joined) == maxAlternatives {
				return unknown(name)
			}
			joined = append(joined, under(l.choices, []value{{text: l.text + r.text, choices: r.choices}})...)
		}
	}
	return orUnknown(joined, name)
}

func orUnknown(values []value, name string) []value {
	if len(values) == 0 || len(values) > maxAlternatives {
		return unknown(name)
	}
	return values
}

// withoutPlaceholders drops the values that only wait for another: empty ones, and settings.
// If that is all of them, the result is one unknown.
func withoutPlaceholders(values []value, name string) []value {
	kept := slices.DeleteFunc(slices.Clone(values), func(v value) bool { return v.text == "" || v.kind == setting })
	if len(kept) > 0 {
		return kept
	}
	if i := slices.IndexFunc(values, func(v value) bool { return v.kind == setting }); i >= 0 {
		return values[i : i+1]
	}
	return unknown(name)
}

// agreed returns the one value that several sources give, less placeholders, or else an unknown.
func agreed(values []value, name string) []value {
	values = withoutPlaceholders(values, name)
	first := values[0]
	for _, v := range values[1:] {
		if v.literal != first.literal || model.FillUnknowns(v.text, "\x00") != model.FillUnknowns(first.text, "\x00") {
			return unknown(name)
		}
	}
	first.choices = nil
	return []value{first}
}

// mapKnown applies a function to each stretch of a text that is between its unknowns.
func mapKnown(s string, change func(string) string) string {
	var marks []string
	stretches := strings.Split(model.ReplaceUnknowns(s, func(mark rune, name string) string {
		marks = append(marks, model.Named(mark, name))
		return string(model.Unknown)
	}), string(model.Unknown))
	var b strings.Builder
	for i, stretch := range stretches {
		b.WriteString(change(stretch))
		if i < len(marks) {
			b.WriteString(marks[i])
		}
	}
	return b.String()
}
