package lint

import (
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"example.com/mq/internal/text/textfile"
)

// maxUnrolled bounds the bytes of a script that are read again, as nested loops multiply.
const maxUnrolled = 1 << 20

// unroll reads the body of a for loop once more for each constant value. It stops
// at the first statement with a condition, which may sort the values.
func (s *script) unroll(loop *syntax.ForClause) {
	list, isList := loop.Loop.(*syntax.WordIter)
	if !isList || loop.Select || !s.inFunction && s.inFunctions[list.Name.Value] || !s.affords(loop) {
		return
	}
	body := loop.Do
	if at := slices.IndexFunc(body, decides); at >= 0 {
		body = body[:at]
	}
	for _, value := range s.constants(list.Items) {
		if len(body) == 0 || !s.affords(loop) {
			return
		}
		mark := len(s.findings)
		s.values[list.Name.Value] = []string{value}
		s.branch(body...)
		delete(s.values, list.Name.Value)
		for _, f := range s.findings[mark:] {
			f.repeat = true
		}
	}
}

func (s *script) affords(loop *syntax.ForClause) bool {
	s.unrolled += int(loop.End().Offset() - loop.Pos().Offset())
	return s.unrolled <= maxUnrolled
}

// constants leaves out the values that are unknown, empty or may name files.
func (s *script) constants(words []*syntax.Word) (values []string) {
	for _, word := range words {
		bare := slices.ContainsFunc(word.Parts, func(part syntax.WordPart) bool {
			_, single := part.(*syntax.SglQuoted)
			_, double := part.(*syntax.DblQuoted)
			return !single && !double
		})
		values = append(values, slices.DeleteFunc(s.fields(word), func(value string) bool {
			return value == "" || strings.ContainsAny(value, string([]rune{unknown, unknownPerInstance})) || bare && strings.ContainsAny(value, "*?[{~")
		})...)
	}
	return values
}

// decides reports whether a statement may run only in part, or keep later ones from running.
func decides(statement *syntax.Stmt) (found bool) {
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

// dropRepeats keeps one finding of a rule on a word, however many turns of a loop have one.
func dropRepeats(findings []*Finding) []*Finding {
	type spot struct {
		rule *Rule
		word textfile.Place
	}
	seen := map[spot]bool{}
	return slices.DeleteFunc(findings, func(f *Finding) bool {
		at := spot{f.Rule, f.subject.Place}
		drop := f.repeat && seen[at]
		seen[at] = true
		return drop
	})
}
