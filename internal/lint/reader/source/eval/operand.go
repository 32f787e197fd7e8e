package eval

import (
	"slices"
	"strconv"
	"strings"

	"example.com/mq/internal/lint/reader/source/lex"
	"example.com/mq/internal/lint/reader/source/outline"
	"example.com/mq/internal/lint/reader/source/project"
)

// operand evaluates a literal or a name, with the members, calls and indexes after it.
func (e *Evaluator) operand(x Expression) Value {
	last := x.To - 1
	switch t := x.Tokens[last]; {
	case t.Kind == lex.String && x.Language == outline.C:
		value, _, _ := strings.Cut(t.Value(), "\x00") // a C string ends there
		return text(value)
	case t.Kind == lex.String:
		return text(t.Value())
	case t.Kind != lex.Close && x.Len() > 1:
		return e.member(x)
	case t.Kind == lex.Number:
		return number(t.Text)
	case t.Kind == lex.Word:
		return e.word(x)
	}
	open := x.Mate(last)
	inside := x.At(x.Inside(last))
	switch {
	case x.Text(open) == lex.TemplateStart:
		return e.template(inside)
	case x.Text(open) == "{":
		return e.braces(x.At(x.Span.Span(open, x.To)))
	case x.Text(open) == "[" && (open == x.From || x.Text(open-1) == "vec"):
		return e.list(inside, false)
	case x.Text(open) == "[":
		return e.index(x.At(x.Before(open)), inside)
	case x.CallAt(open) != nil:
		return e.call(x, x.CallAt(open))
	case x.Language == outline.Python && inside.Find("for") >= 0:
		return e.list(inside, false)
	case open == x.From || x.First() == "(" && !x.Language.TypeFollowsName:
		return e.Value(inside)
	}
	return unknown(x.LastWord())
}

func (e *Evaluator) word(x Expression) Value {
	switch name := x.First(); name {
	case "null", "None", "nullptr", "NULL", "undefined":
		return Value{Kind: Null}
	case "true", "True", "false", "False":
		return Value{Kind: Boolean, Text: strings.ToLower(name)}
	default:
		return e.name(x, name)
	}
}

// template joins the texts and the holes of an interpolated string.
func (e *Evaluator) template(x Expression) Value {
	var b strings.Builder
	for i := range x.Outermost() {
		if x.Kind(i) == lex.String {
			b.WriteString(x.Tokens[i].Value())
			continue
		}
		hole := x.Inside(i)
		var format outline.Span
		if x.Language == outline.Python || x.Language == outline.CSharp {
			hole, format = hole.Cut(":", "!", ",")
		}
		v := e.Value(x.At(hole))
		if !format.IsEmpty() && format.First() != "s" && format.First() != "d" {
			v = unknown(hole.LastWord())
		}
		b.WriteString(v.String())
		if b.Len() > longestText {
			break
		}
	}
	return text(b.String())
}

// list evaluates the items between brackets.
func (e *Evaluator) list(x Expression, isTuple bool) Value {
	v := Value{Kind: List, IsTuple: isTuple}
	if at := x.Find("for"); at >= 0 {
		v.Entries, v.isSample = []Entry{{Expression: x.At(x.Before(at))}}, true
		return v
	}
	for _, item := range x.Split(",") {
		e.steps++
		if first := item.First(); first != "..." && first != ".." && (first != "*" || x.Language != outline.Python) {
			v.Entries = append(v.Entries, Entry{Expression: x.At(item)})
			continue
		}
		spread := e.Value(x.At(item.After(item.From)))
		if spread.Kind != List || len(v.Entries) > mostTrials {
			spread = Value{Entries: []Entry{constant(unknown(item.LastWord()))}, isSample: true}
		}
		v.Entries, v.isSample = append(v.Entries, spread.Entries...), v.isSample || spread.isSample
	}
	return v
}

// braces evaluates a literal that is a record if it has keys, and otherwise a list.
func (e *Evaluator) braces(x Expression) Value {
	if table := e.table(x.Span); table.Kind == Record {
		return table
	}
	inside := x.Inside(x.From)
	if inside.Find(";") >= 0 {
		return unknown("")
	}
	items := inside.Split(",")
	e.steps += len(items)
	hasKeys := x.Language == outline.JavaScript || x.Language == outline.Rust || len(items) > 0 && items[0].Find(":", "=", "**") >= 0
	if !hasKeys {
		return e.list(x.At(inside), false)
	}
	v := Value{Kind: Record}
	if inside.Find("for") >= 0 {
		return unknown("")
	}
	for _, item := range items {
		key, value := item.Cut(":", "=")
		switch {
		case item.First() == "..." || item.First() == "**" || item.First() == "..":
			if spread := e.Value(x.At(item.After(item.From))); spread.Kind == Record && len(v.Entries) < mostTrials {
				v.Entries = append(v.Entries, spread.Entries...)
			}
		case value.IsEmpty():
			v.Entries = append(v.Entries, Entry{Name: item.First(), Expression: x.At(item)})
		case key.First() == "[" && key.IsBracketed():
			v.Entries = append(v.Entries, Entry{Key: x.At(key.Inside(key.From)), Expression: x.At(value)})
		case x.Language == outline.Python || key.Kind(key.From) != lex.Word && key.First() != ".":
			v.Entries = append(v.Entries, Entry{Key: x.At(key), Expression: x.At(value)})
		default:
			v.Entries = append(v.Entries, Entry{Name: key.Last(), Expression: x.At(value)})
		}
	}
	return v
}

// table returns a long record outside any function, with its positions, or else an unknown. It is
// taken apart only once, so that many uses of one table of topics take linear time.
func (e *Evaluator) table(s outline.Span) Value {
	const shortest = 200
	if s.Len() < shortest || s.ScopeAt(s.From).Nearest(outline.Function) != nil {
		return unknown("")
	}
	type table struct{ outline.Span }
	return project.Once(e.project, table{s}, func() Value {
		v := Value{Kind: Record, positions: map[string]int{}}
		for i, item := range s.Inside(s.From).Split(",") {
			key, value := item.Cut(":")
			name, isLiteral := key.Literal()
			if s.Language == outline.JavaScript && key.Len() == 1 && s.Kind(key.From) == lex.Word {
				name, isLiteral = key.First(), true
			}
			if !isLiteral || name == "" || value.IsEmpty() {
				return unknown("")
			}
			v.Entries, v.positions[name] = append(v.Entries, Entry{Name: name, Expression: Expression{Span: value}}), i
		}
		return v
	})
}

// Key returns the key of a record's entry.
func (e *Evaluator) Key(entry Entry) Value {
	if entry.Name != "" {
		return text(entry.Name)
	}
	return e.Value(entry.Key)
}

// Field returns the entry of a record, or the named argument of an object, that has one of some names.
func (e *Evaluator) Field(v Value, names ...string) (Expression, bool) {
	if v.Kind != Record && v.Kind != Object {
		return Expression{}, false
	}
	if v.positions != nil {
		for _, name := range names {
			if i, found := v.positions[name]; found {
				return v.Entries[i].Expression, true
			}
		}
		return Expression{}, false
	}
	for _, entry := range slices.Backward(v.Entries) {
		if key := e.Key(entry); key.isConstant() && slices.Contains(names, key.Text) {
			return entry.Expression, true
		}
	}
	return Expression{}, false
}

// index evaluates owner[key]. A key that is not known may be any of them.
func (e *Evaluator) index(owner, key Expression) Value {
	v, k := e.Value(owner), e.Value(key)
	name := owner.LastWord()
	switch {
	case key.Find(":", "..") >= 0:
		return unknown(name)
	case k.isConstant() && k.Kind == Text:
		name = k.Text
		fallthrough
	case k.isConstant():
		return e.part(v, k.Text).named(name)
	case v.Kind != List && v.Kind != Record:
		return unknown(name)
	}
	// A key such as Kind.Door has no value here, but its spelling tells which entry is meant.
	for _, entry := range v.Entries {
		if path := key.Dotted(); path != "" && entry.Key.File != nil && entry.Key.Dotted() == path {
			return e.Value(entry.Expression)
		}
	}
	if isFixed := key.Dotted() != "" && strings.ToUpper(key.Last()) == key.Last(); isFixed && len(key.Last()) > 1 {
		return unknown(name)
	}
	if i := e.choose(key.conditionKey(key.Span), len(v.Entries)); i >= 0 {
		return e.doubted(e.Value(v.Entries[i].Expression)).named(name)
	}
	return unknown(name)
}

// part returns the item at a position, or the member with a name.
func (e *Evaluator) part(v Value, name string) Value {
	if v.isDoubtful {
		v.isDoubtful = false
		return e.doubted(e.part(v, name))
	}
	if field, found := e.Field(v, name); found && (v.Kind == Record || v.scope == nil || v.scope.Kind == outline.Class && v.frame.Function == v.scope) {
		return e.Value(field)
	}
	switch v.Kind {
	case List:
		if i, err := strconv.Atoi(name); err == nil && i >= 0 && i < len(v.Entries) && !v.isSample {
			return e.Value(v.Entries[i].Expression)
		}
	case Module:
		return e.export(v.scope.File, name)
	case Class, Object:
		if v.scope != nil {
			return e.classMember(v, name)
		}
	case Text:
		// These reach the text inside an enum's member, a reference or a future.
		if name == "value" || name == "Value" || name == "current" || name == "await" {
			return v
		}
	}
	return unknown(name)
}

// items returns what a loop over a value goes through.
func (e *Evaluator) items(v Value, language *outline.Language) []Entry {
	switch {
	case v.Kind == List:
		return v.Entries
	case v.Kind == Record && language == outline.Python:
		return e.view(v, "keys").Entries
	case v.Kind == Record:
		return e.view(v, "entries").Entries
	}
	return nil
}

// view returns the keys, the values or the pairs of a record, as the method of that name does.
func (e *Evaluator) view(record Value, method string) Value {
	if record.Kind != Record {
		return unknown("")
	}
	v := Value{Kind: List}
	for _, entry := range record.Entries {
		key, value := Entry{Expression: entry.Key}, Entry{Expression: entry.Expression}
		if entry.Name != "" {
			key = constant(text(entry.Name))
		}
		switch strings.ToLower(method) {
		case "keys", "keyset":
			v.Entries = append(v.Entries, key)
		case "values":
			v.Entries = append(v.Entries, value)
		default:
			v.Entries = append(v.Entries, constant(Value{Kind: List, IsTuple: true, Entries: []Entry{key, value}}))
		}
	}
	return v
}
