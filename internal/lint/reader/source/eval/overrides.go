package eval

import (
	"slices"

	"example.com/mq/internal/lint/reader/source/outline"
)

// orOverride returns the value of an operand. If that is a member of self to which
// its class gives no value, it returns what one of the subclasses gives it.
func (e *Evaluator) orOverride(x Expression, v Value) Value {
	// The call of an abstract method looks like that of a foreign constructor if its name has a capital.
	if !v.isBlank() && (v.Kind != Object || v.scope != nil) {
		return v
	}
	name, call := ownMember(x.Span)
	if name == "" {
		return v
	}
	classes := e.project.Classes(x.File, x.ScopeAt(x.From).Owner)
	if len(classes) == 0 {
		return v
	}
	class := e.classInUse(classes[0], x.Frame)
	leaves := slices.DeleteFunc(e.family(class), func(s *outline.Scope) bool { return len(e.project.Subclasses(s)) > 0 })
	if !slices.ContainsFunc(leaves, func(leaf *outline.Scope) bool { return e.overrides(leaf, classes[0], name) }) {
		return v
	}
	// One choice for the class keeps two members of different subclasses out of one topic.
	i := e.branch(class, len(leaves))
	if i < 0 || !e.enter(activeWrite{span: x.Span}) {
		return v
	}
	defer e.leave()
	own := e.classMember(Value{Kind: Class, scope: leaves[i]}, name)
	if methods := e.project.Methods(leaves[i].File, leaves[i].Owner, name); call != nil && len(methods) > 0 {
		own = e.result(&Frame{Function: methods[0], Arguments: call.Arguments(), Caller: x.Frame, Outer: x.Frame})
	}
	if own.isBlank() || own.Kind == Function {
		return v
	}
	return e.doubted(own)
}

// ownMember returns the name in self.name or self.name(...), where self may be implied, or else "".
func ownMember(s outline.Span) (name string, call *outline.Call) {
	if s.Last() == ")" {
		call = s.CallAt(s.Mate(s.To - 1))
		s = s.Before(s.Mate(s.To - 1))
	}
	scope := s.ScopeAt(s.From)
	isImplied := s.Len() == 1 && s.Language.HasImplicitThis && scope.HomeOf(s.First()) == nil
	if scope.Owner == "" || !isImplied && (s.Len() != 3 || !outline.IsSelf(s.First())) {
		return "", nil
	}
	return s.Last(), call
}

func (e *Evaluator) overrides(subclass, class *outline.Scope, name string) bool {
	e.steps += 10
	members, methods := e.project.Member(subclass.File, subclass.Owner, name), e.project.Methods(subclass.File, subclass.Owner, name)
	return len(members) > 0 && members[0].Class != class.Owner || len(methods) > 0 && methods[0].Owner != class.Owner
}

// family returns a class and those that descend from it.
func (e *Evaluator) family(class *outline.Scope) []*outline.Scope {
	const most = 64
	all := []*outline.Scope{class}
	for i := 0; i < len(all) && len(all) < most; i++ {
		for _, subclass := range e.project.Subclasses(all[i]) {
			e.steps++
			if !slices.Contains(all, subclass) {
				all = append(all, subclass)
			}
		}
	}
	return all
}

// classInUse returns the subclass whose method made one of the calls in a frame, or else the class itself.
func (e *Evaluator) classInUse(class *outline.Scope, frame *Frame) *outline.Scope {
	for ; frame != nil; frame = frame.Caller {
		if len(frame.Arguments) == 0 {
			continue
		}
		given, family := frame.Arguments[0].Value, e.family(class)
		if i := slices.IndexFunc(family, func(s *outline.Scope) bool { return s.Owner == given.ScopeAt(given.From).Owner }); i >= 0 {
			class = family[i]
		}
	}
	return class
}
