package eval

import (
	"slices"

	"example.com/mq/internal/lint/reader/source/outline"
)

// A sharedKey is that of the choice among the writes that any function makes to a variable.
type sharedKey struct{ *outline.Binding }

// shared evaluates a variable that outlives a call. It may hold whatever any function leaves in it.
func (e *Evaluator) shared(bindings []*outline.Binding, frame *Frame) Value {
	bindings = bindings[:min(len(bindings), 256)]
	var values []Value
	completer := completerAmong(bindings)
	for i, b := range bindings {
		e.steps += 1 + len(bindings)/16
		isBegun := completer != nil && b.Kind != outline.Appended && functionOf(b) != functionOf(completer)
		isReplaced := slices.ContainsFunc(bindings[i+1:], func(next *outline.Binding) bool { return replaces(next, b) })
		if !isBegun && !isReplaced && (b.Kind != outline.Lent || e.filler(b) != nil) {
			values = append(values, e.write(b, bindings, false, frame))
		}
	}
	if len(values) == 0 {
		return unknown("")
	}
	return e.settled(e.oneOf(sharedKey{bindings[0]}, values))
}

func functionOf(b *outline.Binding) *outline.Scope {
	return b.Scope().Nearest(outline.Function, outline.Root)
}

// replaces reports whether a function never ends with what one write left, given a later one.
func replaces(next, b *outline.Binding) bool {
	if !changes(next) || next.File != b.File || functionOf(next) != functionOf(b) {
		return false
	}
	if next.Kind == outline.Appended && b.Scope().Kind != outline.Root && b.Scope().Encloses(next.Scope()) {
		return true
	}
	return next.Scope().Encloses(b.Scope()) && next.Scope().Kind != outline.Switch
}

// completerAmong returns a write by which a function adds to what others left in a variable, or nil.
// What they left is then only the beginning of a value.
func completerAmong(bindings []*outline.Binding) *outline.Binding {
	var function *outline.Scope
	for _, b := range bindings {
		if !changes(b) || functionOf(b) == function {
			continue
		}
		function = functionOf(b)
		if b.Kind == outline.Appended && function.Kind == outline.Function {
			return b
		}
	}
	return nil
}

// beginnings returns the writes whose value an append may add to: all but the later appends, and those of other functions.
func beginnings(b *outline.Binding, all []*outline.Binding) []*outline.Binding {
	return slices.DeleteFunc(slices.Clone(all), func(other *outline.Binding) bool {
		isNeighbour := functionOf(other) == functionOf(b)
		return isNeighbour && other.At >= b.At && functionOf(b).Kind == outline.Function ||
			other.Kind == outline.Appended && (!isNeighbour || other.At >= b.At)
	})
}
