package eval

import (
	"cmp"
	"slices"
	"strings"

	"example.com/mq/internal/lint/reader/source/layout"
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
	guess := e.guessSetting(x, keys)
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
			literals := literalKeys(s.Inside(i))
			if len(literals) == 0 && s.Mate(i) == s.To-1 {
				return nil
			}
			keys = append(keys, strings.FieldsFunc(strings.Join(literals, "."), func(r rune) bool { return r == ':' || r == '.' })...)
		}
	}
	return keys
}

// literalKeys returns the literal that some arguments start with, or the section and the option that configparser takes.
func literalKeys(arguments outline.Span) []string {
	first, rest := arguments.Cut(",")
	key, isLiteral := first.Literal()
	if !isLiteral {
		return nil
	}
	second, _ := rest.Cut(",")
	if option, _ := second.Literal(); option != "" && arguments.Language == outline.Python && !strings.Contains(key, "topic") {
		return []string{key, option}
	}
	return []string{key}
}

// guessSetting returns what a file of settings has under some keys, if the expression that they are taken from reads settings.
func (e *Evaluator) guessSetting(x Expression, keys []string) Value {
	e.steps += 200
	if !isSetting(x.Span) && !slices.ContainsFunc(e.project.Origin(x.Before(x.From+1)).Words, isSettingWord) {
		return unknown("")
	}
	found := e.project.Setting(x.File, keys)
	if found.IsList {
		list := Value{Kind: List}
		for _, item := range found.Texts {
			list.Entries = append(list.Entries, constant(text(item)))
		}
		return list
	}
	if i := e.choose(strings.Join(keys, "."), len(found.Texts)); i >= 0 {
		return text(found.Texts[i])
	}
	return unknown("")
}

// orQueued returns one of the things that a file puts in a queue, if a call takes one out of it, or else v.
func (e *Evaluator) orQueued(c invocation, v Value) Value {
	const mostItems = 48
	takers := []string{"get", "get_nowait", "pop", "popleft", "shift", "take", "poll", "front", "Dequeue"}
	if !e.mayGuess || c.Receiver.IsEmpty() || !slices.Contains(takers, c.Name) || len(literalKeys(c.Inside(c.Open))) > 0 {
		return v
	}
	var items []outline.Span
	for _, name := range []string{"put", "put_nowait", "append", "push", "add", "offer", "Enqueue"} {
		puts := e.project.CallsOf(c.File, name)
		for _, put := range puts[:min(len(puts), 8*mostItems)] {
			e.steps++
			if put.Receiver.Last() == c.Receiver.Last() && len(items) < mostItems {
				items = append(items, outline.Pick(put.Arguments(), 0))
			}
		}
	}
	i := e.choose(c.Call, len(items))
	if i < 0 || !e.enter(activeWrite{span: items[i]}) {
		return v
	}
	defer e.leave()
	return e.Value(Expression{Span: items[i]})
}

// guessMember chooses among the values that are stored in members of a name.
func (e *Evaluator) guessMember(x Expression, name string) Value {
	lower := strings.ToLower(name)
	if !isTopicName(name) || slices.Contains([]string{"env", "environ", "getenv"}, x.Text(x.From+2)) {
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
			stores = slices.DeleteFunc(stores, func(b *outline.Binding) bool {
				return !isInRoleClass(b, !e.IsPublished) && !isBesideRoleKey(b, !e.IsPublished)
			})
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
	return e.orItsDefault(e.write(stores[i], stores[i:i+1], false, nil)).storedAt(stores[i].Value)
}

func isTopicName(name string) bool {
	name = strings.ToLower(name)
	return strings.Contains(name, "topic") || strings.HasSuffix(name, "prefix")
}

// isInRoleClass reports whether a topic is stored in a class that is named as one of messages, or as one of subscriptions.
func isInRoleClass(b *outline.Binding, isFilter bool) bool {
	class := strings.ToLower(cmp.Or(b.Class, b.Text(b.Parent(b.At)-1)))
	if isFilter {
		return strings.HasSuffix(class, "subscription")
	}
	return layout.EndsIn(class, "message", "msg", "publication")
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
	if !e.mayGuess || !isTopicName(b.Name) {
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
