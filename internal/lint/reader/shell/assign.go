package shell

import (
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"example.com/mq/internal/lint/model"
)

func (s *script) declare(clause *syntax.DeclClause) {
	// Flags such as -n, -i and -l change what a value means.
	plain := !slices.ContainsFunc(clause.Args, func(a *syntax.Assign) bool {
		return a.Name == nil && (a.Value == nil || strings.Trim(a.Value.Lit(), "-Aargx") != "")
	})
	for _, a := range clause.Args {
		if a.Name == nil && a.Value != nil && model.HasUnknown(a.Value.Lit()) {
			s.scope.unreadCode = s.now() // eval has put together the name of a variable
		}
		if a.Name == nil || a.Naked && keepsValues(clause) {
			continue
		}
		if isLocal(clause) {
			s.frame.declareLocal(a.Name.Value)
		}
		switch {
		case plain && declaresTable(clause):
			s.declareTable(a)
		case plain && !a.Naked:
			s.assign(a)
		default:
			s.scope.put(a.Name.Value, value{})
		}
	}
}

// assign gives a variable its value, or makes it unknown.
func (s *script) assign(a *syntax.Assign) {
	if a.Name == nil {
		return
	}
	variable := a.Name.Value
	var old value
	if a.Append || a.Index != nil || a.Array != nil {
		old = s.lookUp(variable)
	}
	if old.keys != nil {
		s.assignToTable(old, a)
		return
	}
	if !a.Append {
		old = value{}
	}
	switch {
	case a.Index != nil:
		s.forget(variable)
	case a.Array != nil:
		if a.Append && !old.known {
			old.items = []field{{text: unknown, pieces: []piece{{text: unknown}}, spread: true}}
		}
		s.set(variable, slices.Concat(old.items, s.elements(a.Array)))
	case !a.Append:
		s.set(variable, []field{s.text(a.Value)})
	case len(old.items) == 1:
		s.set(variable, []field{joinFields([]field{old.items[0], s.text(a.Value)}, "")})
	default:
		s.forget(variable)
	}
}

// forgetArraysOf makes unknown each array of which some words name an item, as in unset 'list[1]'.
func (s *script) forgetArraysOf(words []field) {
	for _, word := range words {
		if array, _, isItem := strings.Cut(word.text, "["); isItem {
			s.forget(array)
		}
	}
}

func (s *script) elements(array *syntax.ArrayExpr) (items []field) {
	for _, element := range array.Elems {
		if element.Index == nil && element.Value != nil {
			items = append(items, s.fields(element.Value)...)
			continue
		}
		item := newField(unknown, nil)
		item.spread = true
		items = append(items, item)
	}
	return items
}
