package shell

import (
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"example.com/mq/internal/lint/model"
)

// This file is about associative arrays, here called tables. One is known only while all its keys are.

// mostKeys bounds a known table, since each assignment copies it.
const mostKeys = 256

func declaresTable(clause *syntax.DeclClause) bool {
	return slices.ContainsFunc(clause.Args, func(a *syntax.Assign) bool {
		return a.Name == nil && strings.Contains(a.Value.Lit(), "A")
	})
}

func (s *script) declareTable(a *syntax.Assign) {
	if a.Naked {
		s.setTable(a.Name.Value, value{}, nil)
	} else {
		s.assignToTable(value{}, a)
	}
}

// assignToTable follows NAME[key]=value, NAME=([key]=value ...) and NAME+=(...).
func (s *script) assignToTable(old value, a *syntax.Assign) {
	switch {
	case a.Index != nil && !a.Append:
		s.setTable(a.Name.Value, old, []*syntax.ArrayElem{{Index: a.Index, Value: a.Value}})
	case a.Array != nil && a.Append:
		s.setTable(a.Name.Value, old, a.Array.Elems)
	case a.Array != nil:
		s.setTable(a.Name.Value, value{}, a.Array.Elems)
	default:
		s.set(a.Name.Value, []field{newField("", nil)})
	}
}

// setTable gives a variable the entries of old, and some more.
func (s *script) setTable(variable string, old value, entries []*syntax.ArrayElem) {
	keys, items := append([]field{}, old.keys...), slices.Clone(old.items)
	s.spent += costOfPiece * len(keys)
	for _, entry := range entries {
		key, isKnown := s.keyOf(entry.Index)
		if !isKnown || len(keys) == mostKeys {
			s.set(variable, []field{newField("", nil)})
			return
		}
		if at := indexOfKey(keys, key); at >= 0 {
			items[at] = s.text(entry.Value)
		} else {
			keys, items = append(keys, key), append(items, s.text(entry.Value))
		}
	}
	s.set(variable, items)
	// A table that holds a client is no command line.
	if v := s.scope.values[variable]; v.known {
		v.keys, v.client = keys, false
		s.scope.put(variable, v)
	}
}

// entryOf returns the item of a table that a subscript names.
func (s *script) entryOf(table value, subscript syntax.ArithmExpr) (items []field, known bool) {
	key, isKnown := s.keyOf(subscript)
	at := indexOfKey(table.keys, key)
	if !isKnown || at < 0 {
		return nil, false
	}
	// The item is what it is because of the key, so it goes back to the same caller or loop.
	if key.argument() != nil {
		return []field{key.withText(table.items[at].text)}, true
	}
	return table.items[at : at+1], true
}

// keyOf expands a subscript. The parser takes one such as a-b for arithmetic, and then only plain text is known.
func (s *script) keyOf(subscript syntax.ArithmExpr) (key field, known bool) {
	if subscript == nil {
		return field{}, false
	}
	if word, isWord := subscript.(*syntax.Word); isWord {
		key = s.text(word)
		return key, !model.HasUnknown(key.text) && len(key.text) <= longestGuess
	}
	text := s.source.textOf(subscript)
	return newField(text, nil), !strings.ContainsAny(text, "$`\"'\\") && !model.HasUnknown(text) && len(text) <= longestGuess
}

func indexOfKey(keys []field, key field) int {
	return slices.IndexFunc(keys, func(f field) bool { return haveSameText(f, key) })
}
