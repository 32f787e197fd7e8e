package gosource

import (
	"go/ast"
	"go/token"
	"slices"
	"sort"
)

// evalLocal returns what a local variable can be at a position.
func (e *evaluator) evalLocal(in scope, local reference, pos token.Pos) []value {
	s, name := local.symbol, local.symbol.name.Name
	certain, conditional, ok := e.reachingWrites(in, local, pos)
	if !ok {
		return unknown(name)
	}
	values := e.evalLocalWrite(in, s, certain)
	if len(conditional) == 0 {
		// What is still empty may be filled in by means that are not followed.
		if certain.kind == zeroed {
			return unknown(name)
		}
		return values
	}
	if !canSurvive(conditional) {
		values = nil
	}
	for _, w := range conditional {
		values = slices.Concat(values, e.evalLocalWrite(in, s, w))
	}
	values = withoutPlaceholders(values, name)
	if len(values) == 1 {
		return values
	}
	for i := range values {
		turns := slices.DeleteFunc(slices.Clone(values[i].choices), func(c choice) bool { return c.isBranch })
		turns = append(turns, choice{among: conditional[0].target, index: i, isBranch: true, isDoubtful: true})
		values[i].choices = turns
	}
	return values
}

func (e *evaluator) evalLocalWrite(in scope, s *symbol, w *write) []value {
	name := s.name.Name
	switch w.kind {
	case passed:
		return e.evalParameter(in, s)
	case appended:
		return add(e.eval(in, w.target), e.eval(in, w.source), nameOf(w.source))
	case addressed:
		if !isFlagVariable(w) {
			// A struct that is handed to a decoder keeps its defaults. Of a text, nothing is known any more.
			if before := e.eval(in, w.target); before[0].kind == composite {
				return before
			}
		}
	}
	return renamed(e.evalWrite(in, w), name)
}

// reachingWrites returns the last write that is certain to come before a position, and those after it that may.
// It fails where a loop or a function literal can run a write at another time than the text suggests.
func (e *evaluator) reachingWrites(in scope, local reference, pos token.Pos) (certain *write, conditional []*write, ok bool) {
	writes := local.symbol.writes
	next := sort.Search(len(writes), func(i int) bool { return writes[i].end > pos })
	for _, w := range slices.Backward(writes[:next]) {
		if contains(w.block, pos) {
			slices.Reverse(conditional)
			return w, conditional, !e.isWrittenAgain(local, w, writes[next:])
		}
		outermost, reaches, ok := e.branchOf(w, pos)
		if !ok {
			return nil, nil, false
		}
		if !reaches {
			continue
		}
		switch e.runs(in, w.block, outermost.parent) {
		case always:
			slices.Reverse(conditional)
			return w, conditional, !e.isWrittenAgain(local, w, writes[next:])
		case perhaps:
			conditional = append(conditional, w)
		}
	}
	return nil, nil, false
}

// branchOf returns the outermost block around a write that a later position is not in, and whether the write can reach there.
func (e *evaluator) branchOf(w *write, pos token.Pos) (outermost *block, reaches, ok bool) {
	reaches = true
	for b := w.block; b != nil && !contains(b, pos); b = b.parent {
		if b.kind != branchBlock || !e.step() {
			return nil, false, false
		}
		outermost, reaches = b, reaches && !b.leaves
	}
	return outermost, reaches && !contains(outermost.owner, pos), true
}

// isWrittenAgain reports whether one of the later writes can run between a certain write and a reference.
func (e *evaluator) isWrittenAgain(local reference, certain *write, later []*write) bool {
	for b := local.block; len(later) > 0 && b != nil && certain.end < b.Pos(); b = b.parent {
		if b.kind == functionBlock || b.kind == loopBlock && later[0].end < b.End() || !e.step() {
			return true
		}
	}
	return false
}

// canSurvive reports whether the value before some conditional writes is likely to get past all of them.
// It is not if they are in the branches of a switch or an else, or if several add to it.
func canSurvive(conditional []*write) bool {
	return !slices.ContainsFunc(conditional, func(w *write) bool {
		owner, isIf := w.block.owner.(*ast.IfStmt)
		return len(conditional) > 1 && (!isIf || owner.Else != nil || w.kind == appended)
	})
}
