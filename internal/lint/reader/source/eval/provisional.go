package eval

import (
	"slices"
	"strings"

	"example.com/mq/internal/lint/reader/source/outline"
)

// A variable's first value may only hold the place of the one that other code sets before it is used.

// WithoutProvisional is [Evaluator.Value], except that such a first value is unknown.
// It searches other files, so it is only worth asking about a topic that would be an error.
func (e *Evaluator) WithoutProvisional(x Expression) Value {
	e.isWary = true
	defer func() { e.isWary = false }()
	return e.Value(x)
}

// isProvisional reports whether one of a variable's writes is not to be believed.
func (e *Evaluator) isProvisional(b *outline.Binding, all []*outline.Binding) bool {
	if b.Kind != outline.Assigned && b.Kind != outline.Constructed || !e.isWary && !saysUnset(b.Value) {
		return false
	}
	function := functionOf(b)
	if function.Kind != outline.Root && !function.IsConstructor() && b.Home.Kind >= outline.Class {
		return false
	}
	e.steps += len(all)
	isSetLater := slices.ContainsFunc(all, func(other *outline.Binding) bool {
		writer := functionOf(other)
		return changes(other) && other.Kind != outline.Imported && writer != function && writer.Kind == outline.Function
	})
	return isSetLater || b.Home.Kind >= outline.Class && (e.maySetByName(b) || e.project.IsSetElsewhere(b))
}

func saysUnset(value outline.Span) bool {
	literal, _ := value.Literal()
	return len(literal) < 10 && slices.Contains([]string{"none", "null", "unset", "undefined"}, strings.ToLower(literal))
}

// maySetByName reports whether Python's setattr may write to a member.
func (e *Evaluator) maySetByName(b *outline.Binding) bool {
	return b.Class != "" && len(e.project.CallsOf(b.File, "setattr"))+len(e.project.CallsOf(e.place.File, "setattr")) > 0
}
