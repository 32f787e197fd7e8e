package shell

import (
	"slices"

	"mvdan.cc/sh/v3/syntax"
)

// This file follows the statements that choose between others. Every choice is followed, unless
// the arguments of a function or the value of a loop's variable rule it out.

// ruleOut notes statements that do not run this time, so that they are still read if they never do.
func (s *script) ruleOut(statements []*syntax.Stmt) {
	if len(statements) == 0 {
		return
	}
	if _, noted := s.reached[statements[0]]; !noted {
		s.reached[statements[0]] = nil
		s.ruledOut = append(s.ruledOut, part{s.source, statements})
	}
}

// decide follows a condition. If the outcome is not known, the frame is marked as guarded where it
// may depend on an argument.
func (s *script) decide(condition func() truth) truth {
	reads, calls := s.argumentReads, s.clientCalls
	result := condition()
	if result == maybe && s.frame != nil && calls == s.clientCalls && (reads != s.argumentReads || s.frame.function == nil) {
		s.frame.guarded = true
	}
	return result
}

// branch follows statements that may or may not run, for a later merge.
func (s *script) branch(statements []*syntax.Stmt) *scope {
	s.mayPrint()
	return s.inScope(func() { s.run(statements) })
}

func (s *script) runBinary(binary *syntax.BinaryCmd) truth {
	left, right := []*syntax.Stmt{binary.X}, []*syntax.Stmt{binary.Y}
	if binary.Op != syntax.AndStmt && binary.Op != syntax.OrStmt {
		s.runPipe(left, right)
		return maybe
	}
	goesOn := yes
	if binary.Op == syntax.OrStmt {
		goesOn = no
	}
	switch first := s.decide(func() truth { return s.run(left) }); first {
	case goesOn:
		return s.run(right)
	case goesOn.negated():
		s.ruleOut(right)
		return first
	}
	var second truth
	s.mayPrint()
	taken := s.inScope(func() { second = s.run(right) })
	s.merge(taken, s.scope.inner())
	if second == goesOn.negated() {
		return second
	}
	return maybe
}

func (s *script) runPipe(left, right []*syntax.Stmt) {
	s.mayPrint()
	s.inScope(func() { s.run(left) })
	// Some shells run the last command of a pipeline themselves, and others in a subshell.
	last := s.branch(right)
	last.jump = noJump
	s.merge(last, s.scope.inner())
}

func (s *script) runIf(clause *syntax.IfClause) {
	var ways []*scope
	for ; clause != nil; clause = clause.Else {
		result := yes
		if len(clause.Cond) > 0 {
			result = s.decide(func() truth { return s.run(clause.Cond) })
		}
		if result == no {
			s.ruleOut(clause.Then)
			continue
		}
		if result == yes && len(ways) == 0 {
			s.run(clause.Then)
		} else {
			ways = append(ways, s.branch(clause.Then))
		}
		if result == yes {
			break
		}
	}
	if clause == nil {
		ways = append(ways, s.scope.inner())
	} else {
		for rest := clause.Else; rest != nil; rest = rest.Else {
			s.ruleOut(rest.Cond)
			s.ruleOut(rest.Then)
		}
	}
	if len(ways) > 0 {
		s.merge(ways...)
	}
}

func (s *script) runCase(clause *syntax.CaseClause) {
	s.runSubstitutions(clause.Word)
	fallsThrough := slices.ContainsFunc(clause.Items, func(item *syntax.CaseItem) bool { return item.Op != syntax.Break })
	var ways []*scope
	matched := false
	for _, item := range clause.Items {
		result := no
		if !matched {
			result = s.decide(func() truth {
				result := s.matchesAny(s.text(clause.Word), item.Patterns)
				if fallsThrough {
					return maybe
				}
				return result
			})
		}
		switch {
		case result == no:
			s.ruleOut(item.Stmts)
		case result == yes && len(ways) == 0:
			s.run(item.Stmts)
		default:
			ways = append(ways, s.branch(item.Stmts))
		}
		matched = matched || result == yes
	}
	if !matched {
		ways = append(ways, s.scope.inner())
	}
	if len(ways) > 0 {
		s.merge(ways...)
	}
}
