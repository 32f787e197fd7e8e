package eval

import (
	"slices"
	"strconv"
	"strings"

	"example.com/mq/internal/lint/reader/source/outline"
)

// name evaluates a bare name at the place of x.
func (e *Evaluator) name(x Expression, name string) Value {
	if outline.IsSelf(name) {
		return e.self(x)
	}
	bindings, isLocal := e.project.Lookup(x.File, x.From, name)
	isNamed := slices.ContainsFunc(bindings, func(b *outline.Binding) bool { return b.Kind != outline.Lent })
	if !isNamed && x.Language == outline.C && slices.Contains(e.project.Visible(e.place.File), x.File) {
		// A header may use what the file that includes it has defined.
		bindings = e.project.Global(e.place.File, name)
		isNamed = len(bindings) > 0
	}
	if isNamed {
		return e.withEntries(x, name, e.variable(x, bindings, isLocal)).named(name)
	}
	if len(x.Functions[name]) > 0 && len(x.Classes[name]) == 0 && x.Language != outline.C {
		return Value{Kind: Function, Text: name}
	}
	if x.Language == outline.C && strings.ToUpper(name) == name {
		if value, found := e.project.Configured(x.File, name); found && value != "" {
			return text(value)
		}
	}
	return unknown(name).named(name).asSymbol(x.Span)
}

// withEntries adds to the value of a variable what variable[key] = value stores in it, wherever that stands.
func (e *Evaluator) withEntries(x Expression, path string, v Value) Value {
	if v.Kind != Record && !v.isBlank() && (v.Kind != Object || v.scope != nil) {
		return v
	}
	stores, _ := e.writesTo(x, path+outline.Entries)
	// What an unknown held before is not known, so the entries would not be all.
	if len(stores) == 0 || len(stores) > mostTrials || v.Kind != Record && !e.startsEmpty(x, path) {
		return v
	}
	record := Value{Kind: Record, Entries: slices.Clone(v.Entries)}
	for _, b := range stores {
		e.steps++
		if !b.Key.IsEmpty() {
			record.Entries = append(record.Entries, Entry{Key: x.At(b.Key), Expression: x.At(b.Value)})
		}
	}
	return record
}

// startsEmpty reports whether a variable is only ever given {}, or an object made of nothing.
func (e *Evaluator) startsEmpty(x Expression, path string) bool {
	bindings, _ := e.writesTo(x, path)
	if len(bindings) != 1 || bindings[0].Value.Len() < 2 {
		return false
	}
	value := bindings[0].Value
	return value.Mate(value.To-1) == value.To-2 && (value.First() == "{" || value.First() == "new")
}

// writesTo returns the writes to a name, a path or a member of self.
func (e *Evaluator) writesTo(x Expression, path string) (bindings []*outline.Binding, isLocal bool) {
	if first, rest, _ := strings.Cut(path, "."); outline.IsSelf(first) {
		return e.project.Member(x.File, x.ScopeAt(x.From).Owner, rest), false
	}
	return e.project.Lookup(x.File, x.From, path)
}

func (e *Evaluator) self(x Expression) Value {
	owner := x.ScopeAt(x.From).Owner
	if classes := e.project.Classes(x.File, owner); len(classes) > 0 {
		return Value{Kind: Class, Text: "self", scope: classes[0], frame: x.Frame}
	}
	return unknown("self")
}

// member evaluates owner.name.
func (e *Evaluator) member(x Expression) Value {
	owner, name := x.At(x.Before(x.To-2)), x.Last()
	if owner.IsEmpty() {
		return unknown(name)
	}
	if v, found := e.written(x); found {
		return v.named(name)
	}
	of := e.Value(owner)
	if name == "await" || name == "Result" {
		return of
	}
	if of.Kind == List && x.Language == outline.C {
		return e.part(of, e.positionOf(owner, name)).named(name)
	}
	v := e.part(of, name)
	if v.Kind == Text && v.Text == "" {
		v = unknown(name)
	}
	if v.Kind == Unknown && (of.isBlank() || of.Kind == Object && of.scope == nil) {
		v = e.memberByType(owner, name)
	}
	return v.named(name).asSymbol(x.Span)
}

// positionOf returns the index that a field has in the initializer of a struct, or "".
func (e *Evaluator) positionOf(owner Expression, name string) string {
	e.steps += 100
	for _, class := range e.project.Origin(owner.Span).Classes {
		position := 0
		for i := range class.Inside(class.To - 1).Outermost() {
			e.steps++
			switch class.Text(i) {
			case name:
				return strconv.Itoa(position)
			case ";", ",":
				position++
			}
		}
	}
	return ""
}

// written returns the value of a path that is assigned to as a whole, as in "config.topic = ...", or of a member of self.
func (e *Evaluator) written(x Expression) (Value, bool) {
	path := x.Dotted()
	if path == "" {
		return Value{}, false
	}
	bindings, isLocal := e.writesTo(x, path)
	if len(bindings) == 0 {
		return Value{}, false
	}
	v := e.withEntries(x, path, e.variable(x, bindings, isLocal))
	return v, !v.isBlank() || outline.IsSelf(x.First())
}

// memberByType finds a member where the value of its owner is not known.
func (e *Evaluator) memberByType(owner Expression, name string) Value {
	e.steps += 100
	if owner.Len() == 1 && outline.IsSelf(owner.First()) {
		return e.anyOf(owner, name, e.project.Keys(owner.File, name))
	}
	origin := e.project.Origin(owner.Span)
	for _, class := range origin.Classes[:min(len(origin.Classes), 2)] {
		// The fields of a message or of a device's record differ from one to the next.
		isClassItself := owner.Last() == class.Name
		if v := e.classMember(Value{Kind: Class, scope: class}, name); !v.isBlank() && (isClassItself || isSetting(owner.Span) || e.isFixed(class, name)) {
			return v
		}
	}
	if owner.Dotted() != "" && !owner.Language.HasModules {
		if classes := e.project.Classes(owner.File, name); len(classes) > 0 && len(origin.Classes) > 0 {
			return Value{Kind: Class, scope: classes[0]}
		}
		if v := e.shared(e.project.Member(owner.File, owner.Last(), name), nil); !v.isBlank() {
			return v
		}
		if v := e.shared(e.project.Qualified(owner.File, owner.Last(), name), nil); !v.isBlank() {
			return v
		}
	}
	if owner.Language.HasModules && holdsOptions(owner.Last()) {
		if v := e.optionDefault(owner.Root.Span, name); !v.isBlank() {
			return v
		}
	}
	lower := strings.ToLower(name)
	if isSetting(owner.Span) && owner.Last() != "env" && lower != "topic" && (strings.Contains(lower, "topic") || strings.Contains(lower, "prefix")) {
		return e.agreed(e.project.Settings(owner.File, name))
	}
	return unknown(name)
}

// isFixed reports whether a class gives a member one value that no caller changes.
func (e *Evaluator) isFixed(class *outline.Scope, name string) bool {
	values := 0
	for _, b := range e.project.Member(class.File, class.Owner, name) {
		if b.Kind == outline.Passed {
			return false
		}
		if b.Kind != outline.Declared {
			values++
		}
	}
	return values <= 1 && (strings.Contains(strings.ToLower(name), "topic") && !strings.EqualFold(name, "topic") || strings.ToUpper(name) == name)
}

func (e *Evaluator) anyOf(x Expression, name string, spans []outline.Span) Value {
	type key struct {
		*outline.File
		name string
	}
	var values []Value
	for _, s := range spans {
		if !s.Contains(x.From) {
			values = append(values, e.Value(Expression{Span: s}))
		}
	}
	return e.oneOf(key{x.File, name}, values)
}

// agreed returns the text that some expressions have, if all that say anything say the same.
func (e *Evaluator) agreed(spans []outline.Span) (agreed Value) {
	for _, s := range spans {
		if !e.enter(activeWrite{span: s}) {
			continue
		}
		v := e.orItsDefault(e.Value(Expression{Span: s}))
		e.leave()
		switch {
		case v.Kind != Text || v.Text == "":
		case agreed.Kind == Unknown:
			agreed = v
		case agreed.Text != v.Text:
			return unknown("")
		}
	}
	return agreed
}

// orItsDefault returns the default in a schema's description of a setting, as convict has them, or else v.
func (e *Evaluator) orItsDefault(v Value) Value {
	if fallback, found := e.Field(v, "default"); found {
		return e.Value(fallback)
	}
	return v
}

// classMember evaluates a constant, a field or a property of a class or of one of its objects.
func (e *Evaluator) classMember(v Value, name string) Value {
	class := v.scope
	bindings := e.project.Member(class.File, class.Owner, name)
	if v.Kind == Object && v.frame.Function == class && len(class.Parameters) == 0 {
		if argument := fieldArgument(v, bindings); !argument.IsEmpty() {
			return e.Value(Expression{Span: argument, Frame: v.frame.Caller})
		}
	}
	if len(bindings) > 0 {
		return e.shared(bindings, v.frame)
	}
	if methods := e.project.Methods(class.File, class.Owner, name); len(methods) > 0 {
		if methods[0].Header.Find("property", "cached_property", "get") >= 0 {
			return e.result(&Frame{Function: methods[0], Outer: v.frame})
		}
		return Value{Kind: Function}
	}
	for _, inner := range class.Classes[name] {
		return Value{Kind: Class, scope: inner}
	}
	return unknown(name)
}

// fieldArgument returns the argument that a data class, which has no constructor of its own, stores in a field.
func fieldArgument(object Value, bindings []*outline.Binding) outline.Span {
	if len(bindings) == 0 || bindings[0].Home != object.scope {
		return outline.Span{}
	}
	position := 0
	for i := object.scope.From; i < min(bindings[0].At, object.scope.From+400); i++ {
		if object.scope.Tokens[i].StartsLine && object.scope.Text(i+1) == ":" && object.scope.ScopeAt(i) == object.scope {
			position++
		}
	}
	return outline.Pick(object.frame.Arguments, position, bindings[0].Name)
}

// export evaluates a name of a module.
func (e *Evaluator) export(module *outline.File, name string) Value {
	e.steps += 10
	if name == outline.DefaultExport && !module.Export.IsEmpty() {
		return e.Value(Expression{Span: module.Export})
	}
	if name == "" || name == outline.DefaultExport {
		return Value{Kind: Module, scope: module.Root}
	}
	if !module.Export.IsEmpty() {
		if v := e.part(e.Value(Expression{Span: module.Export}), name); !v.isBlank() {
			return v
		}
	}
	if bindings := e.project.Global(module, name); len(bindings) > 0 {
		return e.shared(bindings, nil)
	}
	for _, f := range append([]*outline.File{module}, e.project.Visible(module)...) {
		if classes := f.Classes[name]; len(classes) > 0 {
			return Value{Kind: Class, scope: classes[0]}
		}
	}
	return unknown(name)
}

// parameter evaluates one by the call that led here, or else by its default or by what the callers pass.
func (e *Evaluator) parameter(b *outline.Binding, frame *Frame) Value {
	function := b.Home
	for f := frame; f != nil; f = f.Outer {
		if f.Function == function {
			return e.argument(f, b.Index)
		}
	}
	if function.Language == outline.Python && function.Header.Find("option") >= 0 {
		return e.optionDefault(function.Header, b.Name) // click passes it
	}
	fallback := Expression{Span: function.Parameters[b.Index].Default}
	if function.Kind == outline.Function && function.File == e.place.File && function.Encloses(e.place) {
		if !slices.Contains(e.Open, function) {
			e.Open = append(e.Open, function)
		}
		return e.settled(e.Value(fallback))
	}
	if v := e.guessArgument(b); !v.isBlank() {
		return v
	}
	const mostCallers = 16
	var values []Value
	callers := e.project.Callers(function)
	for _, c := range callers[:min(len(callers), mostCallers+1)] {
		if e.project.InTest(function.File, function.From) || !e.project.InTest(c.File, c.At) {
			values = append(values, e.argument(&Frame{Function: function, Arguments: c.Arguments()}, b.Index))
		}
	}
	if v := e.oneOf(function, values); len(callers) <= mostCallers && !v.isBlank() && !slices.ContainsFunc(values, Value.isBlank) {
		return e.doubted(v)
	}
	if len(values) > 0 && !isSetting(b.Span(b.At, b.At+1)) {
		return unknown(b.Name)
	}
	return e.settled(e.Value(fallback))
}

// settled makes an unknown of a value that only holds the place of the real one.
func (e *Evaluator) settled(v Value) Value {
	if v.isBlank() || v.Kind == Boolean {
		return unknown(v.Text)
	}
	return v
}

func (e *Evaluator) argument(f *Frame, index int) Value {
	parameter := f.Function.Parameters[index]
	if parameter.IsRest {
		rest := Value{Kind: List}
		for _, a := range f.Arguments[min(index, len(f.Arguments)):] {
			rest.Entries = append(rest.Entries, Entry{Expression: Expression{Span: a.Value, Frame: f.Caller}})
		}
		return rest
	}
	given := outline.Pick(f.Arguments, index, parameter.Name)
	isSpread := slices.ContainsFunc(f.Arguments, func(a outline.Argument) bool {
		first := a.Value.First()
		return (given.IsEmpty() || a.Value.From <= given.From) && (first == "..." || a.Value.Language == outline.Python && (first == "*" || first == "**"))
	})
	switch {
	case isSpread:
		return unknown(parameter.Name)
	case !given.IsEmpty():
		v := e.Value(Expression{Span: given, Frame: f.Caller})
		v.isGiven = v.Kind == Unknown
		return v
	case parameter.Default.IsEmpty() && f.Function.Language == outline.JavaScript:
		return Value{Kind: Null}
	}
	return e.Value(Expression{Span: parameter.Default, Frame: f})
}
