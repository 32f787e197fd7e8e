package gosource

import (
	"go/ast"
	"slices"
	"strconv"
	"strings"
)

// This file evaluates the formats of package fmt.

func (e *evaluator) evalSprintf(in scope, format ast.Expr, operands []ast.Expr) (values []value) {
	for _, f := range e.eval(in, format) {
		if f.isBlank() {
			return unknown(nameOf(format))
		}
		values = append(values, under(f.choices, e.evalFormat(in, f.text, operands))...)
	}
	return values
}

func (e *evaluator) evalFormat(in scope, format string, operands []ast.Expr) []value {
	values, next := known(""), 0
	for e.step() {
		before, after, found := strings.Cut(format, "%")
		values = concatenate(values, known(before), "")
		if !found {
			break
		}
		end := len(after) - len(strings.TrimLeft(after, "+-# .0123456789[]"))
		if end == len(after) || after[end] == '*' || after[end] > 'z' {
			return nil
		}
		verb := after[:end+1]
		format = after[end+1:]
		if verb == "%" {
			values = concatenate(values, known("%"), "")
			continue
		}
		if flags, rest, isIndexed := strings.Cut(verb, "["); isIndexed {
			digits, letter, _ := strings.Cut(rest, "]")
			position, _ := strconv.Atoi(digits)
			next, verb = position-1, flags+letter
		}
		if next < 0 || next >= len(operands) {
			return nil
		}
		values = concatenate(values, e.evalOperand(in, operands[next], verb), nameOf(operands[next]))
		next++
	}
	if !e.step() {
		return nil
	}
	return values
}

// evalOperand returns an operand as fmt prints it. The verb has its flags, but no percent sign.
func (e *evaluator) evalOperand(in scope, operand ast.Expr, verb string) []value {
	if verb != "s" && verb != "v" && verb != "d" {
		return unknown(nameOf(operand))
	}
	if stringer := e.memberOf(e.typeOf(in.file, operand), "String").method; stringer != nil && verb != "d" {
		c := &ast.CallExpr{Fun: &ast.SelectorExpr{X: operand, Sel: ast.NewIdent("String")}}
		return e.evalReturn(in, c, stringer)
	}
	values := slices.Clone(e.eval(in, operand))
	for i, v := range values {
		if v.kind == scalar && verb == "s" {
			return unknown(nameOf(operand))
		}
		values[i] = value{text: v.text, choices: v.choices}
	}
	return values
}
