package eval

import (
	"slices"
	"strings"

	"example.com/mq/internal/lint/reader/source/lex"
	"example.com/mq/internal/lint/reader/source/outline"
)

// A topic often travels through a queue, a list of devices or a file of settings, where it cannot be
// followed. A guess takes whatever the project stores under the name that the topic is read by.

// orGuess returns the value of an operand, or a guess at it if that says nothing.
func (e *Evaluator) orGuess(x Expression, v Value) Value {
	if !e.mayGuess || !v.isBlank() || x.Len() < 3 {
		return v
	}
	keys := keysIn(x.Span)
	if len(keys) < 2 {
		return v
	}
	e.steps += 200
	guess := unknown("")
	if isSetting(x.Span) {
		guess = listOrText(e.project.Setting(x.File, keys))
	}
	if guess.isBlank() {
		guess = e.guessMember(x, keys[len(keys)-1])
	}
	if guess.isBlank() {
		return v
	}
	return guess
}

// keysIn returns the names that an operand goes through: config, mqtt and topic for config["mqtt"].getTopic().
// It returns none if a key is computed.
func keysIn(s outline.Span) (keys []string) {
	for i := range s.Outermost() {
		switch word := s.Text(i); {
		case s.Kind(i) == lex.Word:
			if name, isGetter := strings.CutPrefix(word, "get"); isGetter && name != "" && s.Text(i+2) == ")" {
				word = strings.ToLower(name[:1]) + name[1:]
			}
			if word != "Value" && word != "get" {
				keys = append(keys, word)
			}
		case s.Kind(i) == lex.Open && s.Mate(i) > i+1:
			first, _ := s.Inside(i).Cut(",")
			key, isLiteral := first.Literal()
			if !isLiteral && s.Mate(i) == s.To-1 {
				return nil
			}
			keys = append(keys, strings.FieldsFunc(key, func(r rune) bool { return r == ':' || r == '.' })...)
		}
	}
	return keys
}

func listOrText(values []string, isList bool) Value {
	if len(values) == 1 && !isList {
		return text(values[0])
	}
	list := Value{Kind: List}
	for _, value := range values {
		list.Entries = append(list.Entries, constant(text(value)))
	}
	return list
}

// guessMember chooses among the values that are stored in members of a name.
func (e *Evaluator) guessMember(x Expression, name string) Value {
	lower := strings.ToLower(name)
	if !strings.Contains(lower, "topic") || slices.Contains([]string{"env", "environ", "getenv"}, x.Text(x.From+2)) {
		return unknown("")
	}
	var stores []*outline.Binding
	if owner := x.Before(x.To - 2); x.Last() == name || x.Text(x.To-2) == "(" {
		if x.Last() == ")" {
			owner = x.Before(x.To - 4)
		}
		for _, class := range e.project.Origin(owner).Classes {
			stores = append(stores, e.project.Stores(class.File, class.Owner, name)...)
		}
	}
	if len(stores) == 0 {
		stores = e.project.Stores(x.File, "", name)
		if lower == "topic" {
			stores = slices.DeleteFunc(stores, func(b *outline.Binding) bool { return !isBesideRoleKey(b, e.IsForFilter) })
		}
	}
	type member struct {
		*outline.File
		name string
	}
	i := e.choose(member{x.File, name}, len(stores))
	if i < 0 || !e.enter(activeWrite{span: stores[i].Span(stores[i].At, stores[i].At+1)}) {
		return unknown("")
	}
	defer e.leave()
	return e.write(stores[i], stores[i:i+1], false, nil).storedAt(stores[i].Value)
}

// isBesideRoleKey reports whether a topic stands in a literal whose other keys are those of a message, or of a subscription.
func isBesideRoleKey(b *outline.Binding, isFilter bool) bool {
	open := b.Parent(b.At)
	if b.Text(open) != "{" || b.ScopeAt(b.At).Kind != outline.Literal {
		return false
	}
	keys := []string{"payload", "message", "retain"}
	if isFilter {
		keys = []string{"handler", "callback"}
	}
	literal := b.Span(open+1, min(b.Mate(open), b.At+200))
	literal.From = max(literal.From, b.At-200)
	for i := literal.From; i < literal.To; i++ {
		if b.Parent(i) == open && slices.Contains(keys, strings.ToLower(strings.TrimPrefix(b.Text(i), `"`))) {
			return true
		}
	}
	return false
}

// guessArgument chooses among all that the callers pass for a parameter, even if some of that is unknown.
func (e *Evaluator) guessArgument(b *outline.Binding) Value {
	const mostCallers = 100
	if !e.mayGuess || !strings.Contains(strings.ToLower(b.Name), "topic") {
		return unknown("")
	}
	callers := e.project.Callers(b.Home)
	i := e.choose(b.Home, min(len(callers), mostCallers))
	if i < 0 || e.project.InTest(callers[i].File, callers[i].At) {
		return unknown("")
	}
	arguments := callers[i].Arguments()
	return e.argument(&Frame{Function: b.Home, Arguments: arguments}, b.Index).storedAt(outline.Pick(arguments, b.Index, b.Name))
}

// storedAt notes where a value was found, unless it came there whole from somewhere else.
func (v Value) storedAt(s outline.Span) Value {
	if v.Stored.IsEmpty() {
		v.Stored = s
	}
	return v
}
