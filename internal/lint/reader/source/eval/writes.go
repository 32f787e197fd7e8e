package eval

import (
	"slices"
	"strconv"
	"strings"

	"example.com/mq/internal/lint/model"
	"example.com/mq/internal/lint/reader/source/outline"
)

// An activeWrite is one that is being evaluated. Meeting it again means that a value depends on itself.
type activeWrite struct {
	binding *outline.Binding
	span    outline.Span
	frame   *Frame
}

func (e *Evaluator) enter(w activeWrite) bool {
	e.steps += 5
	if len(e.active) > deepest || e.steps > mostSteps || slices.Contains(e.active, w) {
		return false
	}
	e.active = append(e.active, w)
	return true
}

func (e *Evaluator) leave() { e.active = e.active[:len(e.active)-1] }

// variable evaluates the variable with some writes, as it is at the place of x.
func (e *Evaluator) variable(x Expression, bindings []*outline.Binding, isLocal bool) Value {
	v := e.before(x.File, x.From, bindings, isLocal, x.Frame)
	if v.Kind == Number && len(bindings) > 1 && slices.ContainsFunc(bindings[1:min(len(bindings), 64)], changes) {
		return unknown("")
	}
	if v.isBlank() && v.Kind != Unknown && bindings[0].Kind != outline.Passed {
		return unknown("")
	}
	return v
}

func changes(b *outline.Binding) bool { return b.Kind != outline.Lent && b.Kind != outline.Declared }

// before returns the value that some writes leave at a token. It is that of the nearest earlier
// write, or one of several where branches disagree. With no such write, any of them may have run.
func (e *Evaluator) before(f *outline.File, at int, bindings []*outline.Binding, isLocal bool, frame *Frame) Value {
	reaching, isComplete := e.reaching(f, at, bindings, isLocal, frame)
	var values []Value
	for _, b := range reaching {
		v := e.write(b, bindings, isLocal, frame)
		if loop := b.Scope().Nearest(outline.Loop); b.Kind == outline.Appended && v.Kind == Text && loop != nil && !loop.Contains(at) {
			return text(e.before(f, loop.From, bindings, isLocal, frame).String() + unknown(b.Value.LastWord()).String())
		}
		values = append(values, v)
	}
	if !isComplete {
		values = append(values, e.shared(bindings, frame))
	}
	if len(reaching) == 0 {
		return e.oneOf(nil, values)
	}
	// A branch that stores a run-time value is as real as one that stores a constant.
	if i := slices.IndexFunc(values, func(v Value) bool { return v.isGiven }); i >= 0 && isLocal {
		return values[i]
	}
	return e.oneOf(reaching[0], values)
}

// reaching returns the writes that may be the last before a token, and whether one of them is sure to have run.
func (e *Evaluator) reaching(f *outline.File, at int, bindings []*outline.Binding, isLocal bool, frame *Frame) (found []*outline.Binding, isComplete bool) {
	here := f.ScopeAt(at)
	function := here.Nearest(outline.Function, outline.Root)
	end := len(bindings)
	if isLocal {
		if bindings[0].Kind == outline.Element && bindings[0].At > at {
			return bindings[:1], true
		}
		end, _ = slices.BinarySearchFunc(bindings, at, func(b *outline.Binding, at int) int { return b.At - at })
	}
	var covered []*outline.Scope // the blocks that are sure to have written, if they ran
	for _, b := range slices.Backward(bindings[:end]) {
		e.steps++
		scope := b.Scope()
		inOtherFunction := b.File != f || scope.Nearest(outline.Function, outline.Root) != function
		switch {
		case e.steps > mostSteps || len(found) > 32:
			return nil, true
		case !isLocal && (inOtherFunction || b.At >= at), b.Value.File == f && b.Value.Contains(at):
		case b.Call != nil && b.Call.Inside(b.Call.Open).Contains(at), b.Kind == outline.Lent && e.filler(b) == nil:
		case b.File == f && e.isInEarlierCase(b.At, scope, at):
		case scope.Encloses(here):
			return append(found, b), true
		case slices.ContainsFunc(covered, func(s *outline.Scope) bool { return s.Encloses(scope) }), areExclusive(scope, here):
		default:
			runs := e.runs(b.At, scope, here, frame)
			if runs == no {
				continue
			}
			found = append(found, b)
			if scope.Kind != outline.Switch {
				covered = append(covered, scope)
			}
			if runs == yes || coversAllBranches(covered) && scope.Outer.Encloses(here) {
				return found, true
			}
		}
	}
	return found, isLocal && len(found) > 0
}

// areExclusive reports whether a write is in an earlier branch of an if statement than here.
func areExclusive(write, here *outline.Scope) bool {
	for ; here != nil; here = here.Outer {
		for n, branch := 0, here.Previous; branch != nil && n < 64; n, branch = n+1, branch.Previous {
			if branch.Encloses(write) {
				return true
			}
		}
	}
	return false
}

// coversAllBranches reports whether some blocks include every branch of an if statement that ends in an else.
func coversAllBranches(blocks []*outline.Scope) bool {
	return slices.ContainsFunc(blocks, func(branch *outline.Scope) bool {
		if branch.IsIf || branch.Previous == nil {
			return false
		}
		for branch != nil && slices.Contains(blocks, branch) {
			branch = branch.Previous
		}
		return branch == nil
	})
}

// write returns the value that one of a variable's writes gives it.
func (e *Evaluator) write(b *outline.Binding, all []*outline.Binding, isLocal bool, frame *Frame) Value {
	if e.isProvisional(b, all) || !e.enter(activeWrite{binding: b, frame: frame}) {
		return unknown(b.Name)
	}
	defer e.leave()
	if v, found := e.injected(b); found {
		return v
	}
	x := Expression{Span: b.Value, Frame: frame}
	var v Value
	switch b.Kind {
	case outline.Assigned:
		v = e.Value(x)
	case outline.Declared:
		v = e.attributeDefault(b)
		if last := b.Type.Last(); b.Language == outline.C && (last == "String" || strings.HasSuffix(last, "string") || strings.HasSuffix(last, "stream")) {
			v = text("")
		}
	case outline.Appended:
		if !isLocal {
			e.steps += len(all)
			all = beginnings(b, all)
		}
		v = e.appended(e.before(b.File, b.At, all, isLocal, frame), b, x)
	case outline.Truncated:
		v = truncated(e.Value(x), func() Value { return e.before(b.File, b.At, all, isLocal, frame) })
	case outline.Formatted:
		v = e.printed(b.Call, frame)
	case outline.Constructed:
		v = e.constructed(b, x)
	case outline.Element, outline.Key:
		v = e.element(b, x)
	case outline.Passed:
		v = e.parameter(b, frame)
	case outline.Lent:
		callee := e.filler(b)
		filled := callee.Locals[callee.Parameters[b.Index].Name]
		v = e.before(callee.File, callee.To-1, filled, true, &Frame{callee, b.Call.Arguments(), frame, frame})
	case outline.Imported:
		if module, name := e.project.Imported(b); module != nil {
			return e.export(module, name)
		}
		return unknown(b.Name)
	}
	for _, key := range b.Path {
		v = e.part(v, key)
	}
	if v.isBlank() && !b.Default.IsEmpty() {
		return e.Value(x.At(b.Default))
	}
	if v.isBlank() && e.mayGuess && b.Kind == outline.Assigned && len(b.Path) > 0 {
		return e.guessSetting(x, append(keysIn(b.Value), b.Path...))
	}
	return v
}

// filler returns the function that a buffer is passed to, if that function writes to it.
func (e *Evaluator) filler(b *outline.Binding) *outline.Scope {
	e.steps += 20
	callee := e.project.Callee(b.Call)
	if callee == nil || b.Index >= len(callee.Parameters) {
		return nil
	}
	writes := callee.Locals[callee.Parameters[b.Index].Name]
	if len(writes) < 2 || writes[0].Type.Find("*", "&") < 0 && callee.Text(writes[0].At+1) != "[" || !slices.ContainsFunc(writes[1:], changes) {
		return nil
	}
	return callee
}

func (e *Evaluator) appended(old Value, b *outline.Binding, x Expression) Value {
	switch {
	case b.Call != nil && addsEntry(b.Call):
		key, value := x.Cut(",")
		return Value{Kind: Record, Entries: append(slices.Clip(old.Entries), Entry{Key: x.At(key), Expression: x.At(value)})}
	case b.Call != nil && (old.Kind == List || old.Kind != Text && !addsText(b.Call)):
		more := e.list(x, false)
		if b.Call.Name == "extend" {
			more = e.Value(x)
		}
		more.isSample = more.isSample || old.Kind != List || b.Scope().Kind < outline.Literal
		return add(Value{Kind: List, Entries: old.Entries, isSample: old.isSample}, more, outline.Python)
	case b.Call != nil:
		// Each call in a chain is a write of its own, and all of them stand at the variable.
		return add(e.chained(old, b.Call, x), e.Value(x), b.Language)
	}
	return add(old, e.Value(x), b.Language)
}

// truncated returns what is left of a buffer's text once a zero is written at an index.
func truncated(index Value, before func() Value) Value {
	length, err := strconv.Atoi(index.Text)
	if index.Kind != Number || err != nil {
		return unknown("")
	}
	if length == 0 {
		return text("")
	}
	switch old := before(); {
	case old.Kind != Text || len(model.FillUnknowns(old.Text, "")) <= length:
		return old
	case old.isConstant():
		return text(old.Text[:length])
	}
	return unknown("")
}

func addsEntry(c *outline.Call) bool {
	return slices.Contains([]string{"put", "set", "Add", "TryAdd"}, c.Name) && len(c.Arguments()) == 2
}

func addsText(c *outline.Call) bool {
	return c.Name == "concat" || c.Name == "push_str" || strings.EqualFold(c.Name, "append") && c.Language != outline.Python
}

// chained adds to a text what the calls before c in b.append(x).append(y) do.
func (e *Evaluator) chained(old Value, c *outline.Call, x Expression) Value {
	previous := c.CallAt(c.Mate(c.Receiver.To - 1))
	if c.Receiver.Last() != ")" || previous == nil {
		return old
	}
	return add(e.chained(old, previous, x), e.Value(x.At(c.Inside(previous.Open))), c.Language)
}

func (e *Evaluator) constructed(b *outline.Binding, x Expression) Value {
	class := b.Type.LastWord()
	call := b.CallAt(b.At + 1)
	switch {
	case strings.HasSuffix(strings.ToLower(class), "string"):
		return e.Value(x)
	case call == nil:
		return e.braces(x.At(b.Span(b.At+1, b.Mate(b.At+1)+1)))
	}
	return e.object(class, call, x.Frame)
}

func (e *Evaluator) element(b *outline.Binding, x Expression) Value {
	list := e.Value(x)
	if b.Kind == outline.Key {
		list = e.view(list, "keys")
	}
	items := e.items(list, b.Language)
	if list.Kind == Class && b.Language == outline.Python {
		items = e.enumMembers(list.scope)
	}
	i := e.choose(b.Value, len(items))
	switch {
	case i < 0:
		return unknown(b.Name)
	case list.isSample || list.isDoubtful || e.mentions(b.Home, "if", "switch", "match", "when", "?", "&&"):
		return e.doubted(e.Value(items[i].Expression))
	}
	return e.Value(items[i].Expression)
}

// enumMembers returns the values that a class assigns in its body.
func (e *Evaluator) enumMembers(class *outline.Scope) (members []Entry) {
	for i := range class.Outermost() {
		e.steps++
		if class.Text(i) == "=" && class.ScopeAt(i) == class {
			members = append(members, Entry{Expression: Expression{Span: class.Expression(i + 1)}})
		}
	}
	return members
}

// enumConstants returns what values() of a Java enum does.
func (e *Evaluator) enumConstants(class *outline.Scope) Value {
	list := Value{Kind: List}
	constants, _ := class.Inside(class.To - 1).Cut(";")
	for _, item := range constants.Split(",") {
		e.steps += 10
		list.Entries = append(list.Entries, constant(e.classMember(Value{Kind: Class, scope: class}, item.First())))
	}
	return list
}
