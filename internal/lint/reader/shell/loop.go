package shell

import (
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"example.com/mq/internal/lint/model"
)

// maxUnrolledBytes bounds how much of a script is read again, as nested loops multiply.
const maxUnrolledBytes = 1 << 20

// forgetWritesOf makes unknown all that a loop may set, since a later turn sees what an earlier one did.
func (s *script) forgetWritesOf(loop syntax.Node) effects {
	e := s.withCallees(s.source.effectsOf(loop))
	s.forgetAll(e.writes)
	s.forgetAll(e.locals)
	return e
}

func (s *script) runWhile(loop *syntax.WhileClause) {
	s.forgetWritesOf(loop)
	s.mayPrint()
	s.endLoop(s.inScope(func() {
		s.run(loop.Cond)
		s.run(loop.Do)
	}))
}

// endLoop takes over what the body of a loop may have done.
func (s *script) endLoop(body *scope) {
	body.jump = noJump
	s.merge(body, s.scope.inner())
}

// runFor reads the body of a loop with its variable unknown, and then once more for each constant value.
func (s *script) runFor(loop *syntax.ForClause) {
	s.runSubstitutions(loop.Loop)
	s.mayPrint()
	list, isList := loop.Loop.(*syntax.WordIter)
	var items []field
	if isList && !loop.Select {
		items = s.itemsOfLoop(list)
	}
	e := s.forgetWritesOf(loop)
	if e.includes && s.includeEach(loop, list, items) {
		return
	}
	if !e.mayCall {
		items = nil
	}
	items = slices.DeleteFunc(items, isNoConstant)
	if len(items) == 0 {
		s.endLoop(s.branch(loop.Do))
		return
	}
	s.endLoop(s.inScope(func() { s.runTurn(loop, list, newField(model.NamedUnknown(list.Name.Value), nil), false) }))
	s.unrolling++
	guarded := false
	for _, item := range items {
		if !s.mayUnroll(loop) {
			break
		}
		turn := s.inScope(func() { guarded = s.runTurn(loop, list, item, guarded) })
		if turn.jump > nextTurn {
			break
		}
	}
	s.unrolling--
}

func (s *script) mayUnroll(loop *syntax.ForClause) bool {
	s.unrolledBytes += len(s.source.textOf(loop))
	return s.unrolledBytes <= maxUnrolledBytes
}

// runTurn runs the body of a loop for one value, and reports whether it met a condition that is left open.
func (s *script) runTurn(loop *syntax.ForClause, list *syntax.WordIter, item field, guarded bool) bool {
	f := s.enter(nil)
	f.guarded = f.guarded || guarded
	s.set(list.Name.Value, []field{item.passedAs(argument{frame: f})})
	s.run(loop.Do)
	s.leave()
	return f.guarded
}

// includeEach follows a loop that includes files turn by turn, so that what they set lasts.
// It reports whether it could, which takes knowing the name of every file.
func (s *script) includeEach(loop *syntax.ForClause, list *syntax.WordIter, items []field) bool {
	var names []field
	for _, item := range items {
		names = append(names, s.glob(item)...)
	}
	if len(names) == 0 || slices.ContainsFunc(names, func(f field) bool { return isOneUnknown(f.text) }) || !s.mayUnroll(loop) {
		return false
	}
	for _, name := range names {
		s.runTurn(loop, list, name, true)
		s.scope.jump = noJump
		if !s.mayUnroll(loop) {
			s.skipOverLimit(loop)
			break
		}
	}
	s.forget(list.Name.Value)
	return true
}

// itemsOfLoop returns the values of a loop. Those that may name files are marked as spread.
func (s *script) itemsOfLoop(list *syntax.WordIter) (items []field) {
	if !list.InPos.IsValid() {
		return slices.Clone(s.lookUp(positional).items)
	}
	for _, word := range list.Items {
		unquoted := slices.ContainsFunc(word.Parts, func(part syntax.WordPart) bool {
			_, single := part.(*syntax.SglQuoted)
			_, double := part.(*syntax.DblQuoted)
			return !single && !double
		})
		for _, item := range s.fields(word) {
			item.spread = item.spread || unquoted && strings.ContainsAny(item.text, "*?[{~")
			items = append(items, item)
		}
	}
	return items
}

func isNoConstant(f field) bool { return f.spread || f.text == "" || model.IsUnresolved(f.text) }
