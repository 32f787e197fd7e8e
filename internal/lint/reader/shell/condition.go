package shell

import (
	"cmp"
	"path"
	"slices"
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"example.com/mq/internal/lint/model"
)

// This file works out tests of arguments. A test of anything else is left open even if its values
// are known, since those are often settings that a user changes.

// A truth says whether a command succeeds.
type truth int8

const (
	no    truth = -1
	maybe truth = 0
	yes   truth = 1
)

func (t truth) negated() truth { return -t }

func truthOf(b bool) truth {
	if b {
		return yes
	}
	return no
}

// areDecisive reports whether operands are all known, and one of them comes from an argument.
func areDecisive(operands ...field) bool {
	return !slices.ContainsFunc(operands, func(f field) bool { return model.HasUnknown(f.text) }) &&
		slices.ContainsFunc(operands, func(f field) bool { return f.argument() != nil })
}

// testCommand works out a call of [ or test.
func (s *script) testCommand(args []field) truth {
	operands := args[1:]
	if args[0].text == "[" && len(operands) > 0 {
		operands = operands[:len(operands)-1]
	}
	if len(operands) > 1 && operands[0].text == "!" {
		return testOperands(operands[1:]).negated()
	}
	// An argument that is empty and not quoted has left no field.
	if len(operands) == 1 && operands[0].text == "-z" && s.frame != nil {
		return yes
	}
	return testOperands(operands)
}

func testOperands(operands []field) truth {
	switch len(operands) {
	case 1:
		return testUnary("-n", operands[0])
	case 2:
		return testUnary(operands[0].text, operands[1])
	case 3:
		return testBinary(operands[0], operands[1].text, operands[2])
	}
	return maybe
}

func testUnary(operator string, operand field) truth {
	if operator != "-n" && operator != "-z" || operand.argument() == nil || isOneUnknown(operand.text) {
		return maybe
	}
	return truthOf((operand.text == "") == (operator == "-z"))
}

func testBinary(left field, operator string, right field) truth {
	if !areDecisive(left, right) {
		return maybe
	}
	if operator == "=" || operator == "==" || operator == "!=" {
		return truthOf((left.text == right.text) == (operator != "!="))
	}
	a, errLeft := strconv.Atoi(left.text)
	b, errRight := strconv.Atoi(right.text)
	if errLeft != nil || errRight != nil {
		return maybe
	}
	switch order := cmp.Compare(a, b); operator {
	case "-eq", "-ne":
		return truthOf((order == 0) == (operator == "-eq"))
	case "-lt", "-ge":
		return truthOf((order < 0) == (operator == "-lt"))
	case "-gt", "-le":
		return truthOf((order > 0) == (operator == "-gt"))
	}
	return maybe
}

// testExpression works out what is between [[ and ]].
func (s *script) testExpression(expression syntax.TestExpr) truth {
	switch e := expression.(type) {
	case *syntax.Word:
		return testUnary("-n", s.text(e))
	case *syntax.ParenTest:
		return s.testExpression(e.X)
	case *syntax.UnaryTest:
		if e.Op == syntax.TsNot {
			return s.testExpression(e.X).negated()
		}
		if word, ok := e.X.(*syntax.Word); ok {
			return testUnary(e.Op.String(), s.text(word))
		}
	case *syntax.BinaryTest:
		return s.testPair(e)
	}
	return maybe
}

func (s *script) testPair(e *syntax.BinaryTest) truth {
	switch e.Op {
	case syntax.AndTest:
		return min(s.testExpression(e.X), s.testExpression(e.Y))
	case syntax.OrTest:
		return max(s.testExpression(e.X), s.testExpression(e.Y))
	}
	left, isLeftWord := e.X.(*syntax.Word)
	right, isRightWord := e.Y.(*syntax.Word)
	switch {
	case !isLeftWord || !isRightWord:
		return maybe
	case e.Op == syntax.TsMatch || e.Op == syntax.TsMatchShort:
		return s.matches(s.text(left), right)
	case e.Op == syntax.TsNoMatch:
		return s.matches(s.text(left), right).negated()
	}
	return testBinary(s.text(left), e.Op.String(), s.text(right))
}

func (s *script) matchesAny(text field, patterns []*syntax.Word) truth {
	result := no
	for _, pattern := range patterns {
		if pattern.Lit() == "*" {
			return yes
		}
		result = max(result, s.matches(text, pattern))
	}
	return result
}

// matches tries a pattern whose only special characters are * and ?.
func (s *script) matches(text field, word *syntax.Word) truth {
	const longestPattern = 256
	pattern := s.text(word)
	if !areDecisive(text, pattern) || len(pattern.text) > longestPattern || strings.ContainsAny(pattern.text, `[\`) {
		return maybe
	}
	for _, part := range word.Parts {
		_, isBare := part.(*syntax.Lit)
		written := s.source.textOf(part)
		if strings.ContainsAny(pattern.text, "*?") && (!isBare && strings.ContainsAny(written, "*?$") || strings.Contains(written, `\*`) || strings.Contains(written, `\?`)) {
			return maybe
		}
	}
	// A slash is nothing special to the shell here, as it is to path.Match.
	matched, _ := path.Match(strings.ReplaceAll(pattern.text, "/", "\x00"), strings.ReplaceAll(text.text, "/", "\x00"))
	return truthOf(matched)
}
