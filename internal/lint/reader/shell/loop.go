package shell

import (
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// maxUnrolledBytes bounds how much of a script is read again, as nested loops multiply.
const maxUnrolledBytes = 1 << 20

// unroll reads the body of a for loop once more for each constant value. It stops at
// the first statement with a condition, since what follows may be for only some values.
func (s *script) unroll(loop *syntax.ForClause) {
	list, isList := loop.Loop.(*syntax.WordIter)
	if !isList || loop.Select || s.mayChangeAnytime(list.Name.Value) {
		return
	}
	size := int(loop.End().Offset() - loop.Pos().Offset())
	s.unrolledBytes += size
	if s.unrolledBytes > maxUnrolledBytes {
		return
	}
	body := loop.Do
	if at := slices.IndexFunc(body, isConditional); at >= 0 {
		body = body[:at]
	}
	if len(body) == 0 {
		return
	}
	for _, value := range s.constants(list.Items) {
		s.unrolledBytes += size
		if s.unrolledBytes > maxUnrolledBytes {
			return
		}
		s.values[list.Name.Value] = []string{value}
		s.unrolling++
		s.runBranch(body...)
		s.unrolling--
		delete(s.values, list.Name.Value)
	}
}

// constants returns the values of a loop's words, without those that are unknown, empty or may name files.
func (s *script) constants(words []*syntax.Word) (values []string) {
	for _, word := range words {
		unquoted := slices.ContainsFunc(word.Parts, func(part syntax.WordPart) bool {
			_, single := part.(*syntax.SglQuoted)
			_, double := part.(*syntax.DblQuoted)
			return !single && !double
		})
		for _, value := range s.fields(word) {
			mayNameFiles := unquoted && strings.ContainsAny(value, "*?[{~")
			if value != "" && !strings.ContainsAny(value, unknown+unknownPerInstance) && !mayNameFiles {
				values = append(values, value)
			}
		}
	}
	return values
}

// isConditional reports whether a statement may run only in part, or keep later ones from running.
func isConditional(statement *syntax.Stmt) (found bool) {
	syntax.Walk(statement, func(node syntax.Node) bool {
		switch n := node.(type) {
		case *syntax.IfClause, *syntax.CaseClause, *syntax.WhileClause:
			found = true
		case *syntax.BinaryCmd:
			found = found || n.Op == syntax.AndStmt || n.Op == syntax.OrStmt
		case *syntax.CallExpr:
			found = found || len(n.Args) > 0 && slices.Contains([]string{"break", "continue", "return", "exit"}, n.Args[0].Lit())
		}
		return !found
	})
	return found
}
