package eval

import (
	"slices"
	"strings"

	"example.com/mq/internal/lint/reader/source/outline"
	"example.com/mq/internal/lint/reader/source/project"
)

// An invocation is a call that is being evaluated.
type invocation struct {
	*outline.Call
	arguments []outline.Argument
	frame     *Frame
}

func (c invocation) receiver() Expression { return Expression{Span: c.Receiver, Frame: c.frame} }

func (c invocation) argument(position int, names ...string) Expression {
	return Expression{Span: outline.Pick(c.arguments, position, names...), Frame: c.frame}
}

// entries returns the arguments from a position on.
func (c invocation) entries(from int) (entries []Entry) {
	for _, a := range c.arguments[min(from, len(c.arguments)):] {
		entries = append(entries, Entry{Name: a.Name, Expression: Expression{Span: a.Value, Frame: c.frame}})
	}
	return entries
}

func (e *Evaluator) call(x Expression, call *outline.Call) Value {
	if module, isRequire := e.project.Required(x.Span); isRequire && module != nil {
		return e.export(module, outline.DefaultExport)
	}
	c := invocation{call, call.Arguments(), x.Frame}
	e.steps += 50 + len(c.arguments)
	if c.Language == outline.Python && strings.EqualFold(c.Name, "field") {
		return e.settled(e.Value(c.argument(0, "default"))) // of pydantic or of a data class
	}
	isOwn := len(c.Functions[c.Name]) > 0 && (c.Receiver.IsEmpty() || outline.IsSelf(c.Receiver.Last()))
	if !isOwn {
		if v, isFinal := e.library(c); isFinal {
			return v
		}
	}
	v := e.projectCall(c)
	if v.isBlank() {
		v = e.configured(c)
	}
	if v.isBlank() {
		v = e.orQueued(c, v)
	}
	if v.Kind == Unknown && v.Text == "" {
		return unknown(nameOfResult(c))
	}
	return v
}

// nameOfResult returns what people would call the result of a call.
func nameOfResult(c invocation) string {
	if keys := literalKeys(c.Inside(c.Open)); len(keys) > 0 && strings.Contains(strings.ToLower(c.Name), "get") {
		return keys[len(keys)-1]
	}
	if rest := strings.TrimLeft(strings.TrimPrefix(strings.TrimPrefix(c.Name, "get"), "Get"), "_"); rest != "" {
		return rest
	}
	return c.Receiver.LastWord()
}

func isUpper(c byte) bool { return c >= 'A' && c <= 'Z' }

func (e *Evaluator) projectCall(c invocation) Value {
	callee := e.project.Callee(c.Call)
	if callee != nil && callee.IsConstructor() || callee == nil && c.Receiver.IsEmpty() && isUpper(c.Name[0]) && c.Language != outline.C {
		return e.object(c.Name, c.Call, c.frame)
	}
	var of Value
	if !c.Receiver.IsEmpty() {
		of = e.Value(c.receiver())
	}
	if field, found := e.Field(of, c.Name); callee == nil && found && !field.IsEmpty() {
		if lambda := field.ScopeAt(field.From); lambda.Kind == outline.Function && lambda.From == field.From {
			return e.result(&Frame{Function: lambda, Arguments: c.arguments, Caller: c.frame, Outer: field.Frame})
		}
	}
	if callee == nil {
		return e.foreignCall(c, of)
	}
	frame := &Frame{Function: callee, Arguments: c.arguments, Caller: c.frame, Outer: c.frame}
	if of.Kind == Object {
		frame.Outer = of.frame
	}
	if v := e.result(frame); v.Kind != Unknown {
		return v
	}
	return unknown("")
}

// foreignCall evaluates a call of something that the project does not define.
func (e *Evaluator) foreignCall(c invocation, of Value) Value {
	field, isGetter := strings.CutPrefix(c.Name, "get")
	switch {
	case of.Kind == Object && of.scope == nil && !isGetter:
		return of // a builder
	case isUpper(c.Name[0]) && c.Language.HasModules || c.Name == "new" || c.Name == "builder" || c.Name == "make_message":
		return Value{Kind: Object, Text: c.Name, Entries: c.entries(0)}
	case c.Name == "Build" || c.Name == "build" || c.Name == "finalize":
		return Value{Kind: Object, Text: "message"}
	case len(c.arguments) > 0 || c.Receiver.IsEmpty():
		return unknown("")
	case isGetter && field != "":
		// A getter may be generated, as Lombok's are.
		field = strings.ToLower(field[:1]) + field[1:]
		if of.scope != nil {
			return e.part(of, field).named(field)
		}
		return e.memberByType(c.receiver(), field).named(field)
	case of.scope != nil && of.Kind == Object:
		return e.part(of, c.Name) // the accessor of a record
	}
	return unknown("")
}

// object returns what the constructor of a class makes.
func (e *Evaluator) object(class string, call *outline.Call, frame *Frame) Value {
	c := invocation{call, call.Arguments(), frame}
	v := Value{Kind: Object, Text: class, Entries: c.entries(0)}
	constructor := project.Overload(e.project.Constructors(c.File, class), c.arguments, c.Scope())
	if classes := e.project.Classes(c.File, class); constructor != nil && len(classes) > 0 {
		v.scope, v.frame = classes[0], &Frame{Function: constructor, Arguments: c.arguments, Caller: frame}
	}
	return v
}

// configured returns the default in a call that reads an environment variable or a setting.
func (e *Evaluator) configured(c invocation) Value {
	if fallback := c.argument(-1, "default", "fallback", "defaultValue", "default_value"); !fallback.IsEmpty() {
		return e.settled(e.Value(fallback))
	}
	name := strings.ToLower(c.Name)
	isEnvironment := strings.Contains(name, "env") || strings.Contains(strings.ToLower(c.Receiver.LastWord()), "env")
	isGetter := strings.HasPrefix(name, "get") || strings.HasPrefix(name, "opt") || strings.HasPrefix(name, "read") || slices.Contains([]string{"value", "config", "setdefault"}, name)
	position := 1
	if name == "getattr" {
		position = 2
	}
	if !isEnvironment && !isGetter || len(c.arguments) != position+1 {
		return unknown("")
	}
	fallback := e.settled(e.Value(c.argument(position)))
	key := strings.ToLower(e.Value(c.argument(position - 1)).Text)
	namesTopic := func(s string) bool {
		return strings.Contains(s, "topic") || strings.Contains(s, "prefix") || strings.Contains(s, "base") || strings.Contains(s, "root")
	}
	// The second argument of configparser's get is the name of an option, and no default.
	isDefault := strings.ContainsAny(fallback.Text, "/#") ||
		isSetting(c.Operand(c.At)) && (namesTopic(key) && !namesTopic(strings.ToLower(fallback.Text)) || c.Language != outline.Python)
	if isEnvironment || isDefault || fallback.Kind == List {
		return fallback
	}
	return unknown("")
}
