package eval

import (
	"strings"

	"example.com/mq/internal/lint/reader/source/outline"
)

// This file is about switch, match and when, and the constants that they tell apart.

// asSymbol marks an unknown as a constant if it is written as KIND_DOOR or as Kind.Door.
func (v Value) asSymbol(written outline.Span) Value {
	path := written.Dotted()
	if v.Kind == Unknown && len(path) > 1 && isUpper(path[0]) && isUpper(written.Last()[0]) && (written.Len() == 3 || strings.ToUpper(path) == path) {
		v.symbol = path
	}
	return v
}

// sameSymbol compares two constants. Those of different enums say nothing about each other.
func sameSymbol(a, b string) truth {
	split := func(symbol string) (enum, name string) {
		dot := strings.LastIndexByte(symbol, '.') + 1
		return symbol[:dot], symbol[dot:]
	}
	enumA, nameA := split(a)
	enumB, nameB := split(b)
	if a == "" || b == "" || enumA != enumB && enumA != "" && enumB != "" {
		return undecided
	}
	return truthOf(nameA == nameB)
}

// isInChosenCase says whether a switch statement on a parameter runs the statement at a token.
func (e *Evaluator) isInChosenCase(at int, statement *outline.Scope, frame *Frame) truth {
	subject := e.passed(Expression{Span: statement.Header, Frame: frame})
	if !subject.isFixed() || statement.Last() != "}" {
		return undecided
	}
	body := statement.Inside(statement.To - 1)
	var isChosen, isDefault, hasChosen, hasCases, hasEnded bool
	for i := range body.Outermost() {
		e.steps++
		word := body.Text(i)
		if word != "case" && word != "default" {
			hasEnded = hasEnded || word == "break" || word == "return" || word == "{" || word == "->"
			continue
		}
		matches := no
		if word == "case" {
			label, _ := body.Expression(i+1).Cut(":", "->")
			matches = e.equals(subject, Expression{Span: label})
			if matches == undecided || body.Text(label.To) == "," {
				return undecided
			}
		}
		hasChosen, hasCases = hasChosen || matches == yes, true
		if i < at {
			// A case that has not ended falls through into this one.
			isChosen, isDefault = isChosen && !hasEnded || matches == yes, isDefault && !hasEnded || word == "default"
			hasEnded = false
		}
	}
	if !hasCases {
		return undecided
	}
	return truthOf(isChosen || isDefault && !hasChosen)
}

// isInEarlierCase reports whether a write is in a case of a switch statement that has ended before the case of a later token.
func (e *Evaluator) isInEarlierCase(write int, scope *outline.Scope, at int) bool {
	statement := scope.Nearest(outline.Switch)
	if statement == nil || !statement.Contains(at) || statement.Last() != "}" {
		return false
	}
	body, hasEnded := statement.Inside(statement.To-1), false
	for i := range body.Outermost() {
		e.steps++
		switch word := body.Text(i); {
		case i >= at:
			return false
		case word == "break" || word == "return" || word == "continue":
			hasEnded = hasEnded || i > write
		case word == "{" && i < write && write < body.Mate(i):
			hasEnded = body.Inside(i).Find("break", "return", "continue") > write
		case hasEnded && (word == "case" || word == "default"):
			return true
		}
	}
	return false
}

// subjectOf returns what a match, a when or a switch selects by, if an expression is one of those.
func subjectOf(s outline.Span) (subject outline.Span, isSelection bool) {
	if s.Last() != "}" {
		return s, false
	}
	head := s.Before(s.Mate(s.To - 1))
	switch first := head.First(); {
	case head.Last() == "switch":
		return head.Before(head.To - 1), true
	case first == "match" && s.Language == outline.Rust:
		return head.After(head.From), true
	case first == "when" || first == "switch":
		return head.Span(head.From+2, head.To-1), true
	}
	return s, false
}

// selection evaluates the arm that a parameter selects, or else any arm.
func (e *Evaluator) selection(x Expression, subject outline.Span) Value {
	const mostArms = 32
	chosen := e.passed(x.At(subject))
	var values []Value
	for i := range x.Inside(x.To - 1).Outermost() {
		e.steps++
		if x.Text(i) != "=>" && x.Text(i) != "->" {
			continue
		}
		pattern, result := x.Lead(i), x.Expression(i+1)
		if pattern.First() == "case" {
			pattern.From++
		}
		if result.IsBracketed() && result.First() == "{" {
			result = result.Inside(result.From)
		}
		if chosen.isFixed() && e.equals(chosen, x.At(pattern)) == yes {
			return e.Value(x.At(result))
		}
		if len(values) == mostArms {
			return unknown(subject.LastWord())
		}
		values = append(values, e.Value(x.At(result)))
	}
	if chosen.isFixed() && len(values) > 2 {
		return common(values).named(subject.LastWord())
	}
	return e.oneOf(x.Span, values)
}
