package gosource

import (
	"go/ast"
	"path"
	"slices"
	"strconv"
	"strings"
)

// This file evaluates calls, and knows the functions from outside the program that make texts.

func (e *evaluator) evalCall(in scope, c *ast.CallExpr) []value {
	target := e.calleeOf(in.file, c)
	switch {
	case target.function != nil:
		return e.evalReturn(in, c, target.function)
	case len(c.Args) == 0 || c.Ellipsis.IsValid():
		return nil
	case target.isConversion, isName(c.Fun, "new"):
		return e.evalConversion(in, c)
	}
	if values := e.evalSetting(in, c, target); values != nil {
		return values
	}
	if target.receiver != nil {
		return nil
	}
	switch name := likelyName(target.owner.importPath) + "." + target.name; name {
	case "fmt.Sprintf":
		return e.evalSprintf(in, c.Args[0], c.Args[1:])
	case "fmt.Sprint", "strconv.Itoa":
		if len(c.Args) == 1 {
			return e.evalOperand(in, c.Args[0], "v")
		}
	case "aws.String", "aws.Int32", "aws.Int64", "aws.Bool":
		return e.eval(in, c.Args[0])
	case "cmp.Or":
		return e.evalOr(in, c.Args)
	case "path.Join", "filepath.Join":
		return e.evalPathJoin(in, c.Args)
	case "strings.Replace", "strings.ReplaceAll":
		return e.evalReplace(in, c.Args)
	case "strings.Join":
		return e.evalStringsJoin(in, c)
	default:
		if function, found := strings.CutPrefix(name, "strings."); found {
			return e.evalStrings(in, function, c.Args)
		}
	}
	return nil
}

func (e *evaluator) evalConversion(in scope, c *ast.CallExpr) []value {
	values := e.eval(in, c.Args[0])
	// This makes a character of a number.
	if values[0].kind == scalar && isName(e.typeNamed(in.file, c.Fun).node, "string") {
		return nil
	}
	return values
}

// evalOr returns the first argument that is not empty, where a setting is taken to be unset.
func (e *evaluator) evalOr(in scope, arguments []ast.Expr) []value {
	var skipped []value
	for _, argument := range arguments {
		values := e.eval(in, argument)
		if len(values) > 1 || values[0].text != "" && values[0].kind != setting {
			return values
		}
		skipped = append(skipped, values...)
	}
	return withoutPlaceholders(skipped, nameOf(arguments[0]))
}

func (e *evaluator) evalJoin(in scope, items []ast.Expr, separator string) []value {
	values := known("")
	for i, item := range items {
		if !e.step() {
			return nil
		}
		if i > 0 {
			values = concatenate(values, known(separator), "")
		}
		values = concatenate(values, e.eval(in, item), nameOf(item))
	}
	return values
}

// evalPathJoin leaves out the empty items at the start, as they add no slash.
func (e *evaluator) evalPathJoin(in scope, items []ast.Expr) []value {
	for len(items) > 1 && slices.ContainsFunc(e.eval(in, items[0]), func(v value) bool { return v.text == "" }) {
		items = items[1:]
	}
	return changed(e.evalJoin(in, items, "/"), path.Clean)
}

func (e *evaluator) evalStringsJoin(in scope, c *ast.CallExpr) []value {
	list, found := e.itemsOf(in, c.Args[0])
	separator, isKnown := only(e.eval(in, c.Args[len(c.Args)-1]))
	if !found || !isKnown {
		return unknown(nameOf(c.Args[0]))
	}
	return under(list.choices, e.evalJoin(list.scope, list.literal.Elts, separator))
}

func changed(values []value, change func(string) string) []value {
	values = slices.Clone(values)
	for i := range values {
		values[i].text, values[i].field = change(values[i].text), nil
	}
	return values
}

// evalStrings evaluates a function of package strings whose other arguments are known.
func (e *evaluator) evalStrings(in scope, function string, arguments []ast.Expr) []value {
	subject := e.eval(in, arguments[0])
	failed := unknown(nameOf(arguments[0]))
	var rest []string
	for _, argument := range arguments[1:min(len(arguments), 2)] {
		s, isKnown := only(e.eval(in, argument))
		if !isKnown {
			return failed
		}
		rest = append(rest, s)
	}
	change := stringsFunction(function, rest)
	if change == nil {
		return failed
	}
	return changed(subject, change)
}

func stringsFunction(name string, arguments []string) func(string) string {
	switch name + "/" + strconv.Itoa(len(arguments)) {
	case "ToLower/0":
		return func(s string) string { return mapKnown(s, strings.ToLower) }
	case "ToUpper/0":
		return func(s string) string { return mapKnown(s, strings.ToUpper) }
	case "TrimSpace/0":
		return strings.TrimSpace
	case "Trim/1":
		return func(s string) string { return strings.Trim(s, arguments[0]) }
	case "TrimLeft/1":
		return func(s string) string { return strings.TrimLeft(s, arguments[0]) }
	case "TrimRight/1":
		return func(s string) string { return strings.TrimRight(s, arguments[0]) }
	case "TrimPrefix/1":
		return func(s string) string { return strings.TrimPrefix(s, arguments[0]) }
	case "TrimSuffix/1":
		return func(s string) string { return strings.TrimSuffix(s, arguments[0]) }
	}
	return nil
}

// evalReplace takes the arguments of strings.Replace or strings.ReplaceAll.
func (e *evaluator) evalReplace(in scope, arguments []ast.Expr) (values []value) {
	failed := unknown(nameOf(arguments[0]))
	if len(arguments) < 3 {
		return failed
	}
	old, isKnown := only(e.eval(in, arguments[1]))
	count, err := -1, error(nil)
	if len(arguments) > 3 {
		written, _ := only(e.eval(in, arguments[3]))
		count, err = strconv.Atoi(written)
	}
	if !isKnown || old == "" || err != nil {
		return failed
	}
	replacements := e.eval(in, arguments[2])
	for _, subject := range e.eval(in, arguments[0]) {
		for _, r := range under(subject.choices, replacements) {
			// Which matches come first is not known if an unknown may hold some.
			isDoubtful := count >= 0 && !subject.isKnown() && !subject.isBlank()
			if isDoubtful || len(subject.text)+strings.Count(subject.text, old)*len(r.text) > maxTextSize || !e.step() {
				return failed
			}
			replace := func(s string) string { return strings.Replace(s, old, r.text, count) }
			values = append(values, value{text: mapKnown(subject.text, replace), choices: r.choices})
		}
	}
	return values
}
