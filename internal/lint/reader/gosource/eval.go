package gosource

import (
	"go/ast"
	"go/token"
	"strconv"
)

// Past these bounds, what is left of one evaluation is unknown.
const (
	maxSteps = 10_000
	maxDepth = 200
)

// A scope says what the names in an expression stand for.
type scope struct {
	file     *file
	bindings *binding
}

// A binding gives the parameters of a function the arguments of one call. Those are in the scope of the bindings after it.
type binding struct {
	function *function
	call     *ast.CallExpr
	file     *file // of call
	next     *binding
}

// An evaluator works out the values of one expression.
type evaluator struct {
	*program
	steps, depth int
	// isDefault is set while the expression is the default of a field or a top-level variable. A parameter
	// that has no binding is then what all the callers agree on, and otherwise it is unknown and a need.
	isDefault bool
	need      need
	// fields has those with no one default that the expression reads.
	fields []*ast.Ident
}

// A need is a parameter that would make a value better known.
type need struct {
	parameter *symbol
	isField   bool // only a field of it is needed
}

// step counts some work, and reports whether the evaluation is still within its bounds.
func (e *evaluator) step() bool {
	e.steps++
	e.stepsLeft--
	return e.steps <= maxSteps && e.depth < maxDepth
}

// eval returns what an expression can be, which is at least one value.
func (e *evaluator) eval(in scope, node ast.Expr) []value {
	if !e.step() {
		return unknown(nameOf(node))
	}
	e.depth++
	defer func() { e.depth-- }()
	values := e.evalBare(in, bare(node))
	e.steps += len(values) - 1
	if len(values) == 0 || len(values) > maxAlternatives {
		return unknown(nameOf(node))
	}
	return values
}

func (e *evaluator) evalBare(in scope, node ast.Expr) []value {
	switch n := node.(type) {
	case *ast.BasicLit:
		return evalBasic(n)
	case *ast.Ident:
		if local, found := in.file.locals[n]; found {
			return e.evalLocal(in, local, n.Pos())
		}
		if n.Name == "true" || n.Name == "false" {
			return []value{{kind: scalar, text: n.Name}}
		}
		return e.evalTopLevel(e.symbolOf(in.file, n))
	case *ast.SelectorExpr:
		if e.importOf(in.file, n.X) != nil {
			return e.evalTopLevel(e.symbolOf(in.file, n))
		}
		return e.evalField(in, n)
	case *ast.BinaryExpr:
		if n.Op == token.ADD {
			return add(e.eval(in, n.X), e.eval(in, n.Y), nameOf(n.Y))
		}
	case *ast.UnaryExpr:
		if number, ok := n.X.(*ast.BasicLit); ok && n.Op == token.SUB && number.Kind == token.INT {
			return evalBasic(&ast.BasicLit{Kind: token.INT, Value: "-" + number.Value})
		}
	case *ast.CallExpr:
		return e.evalCall(in, n)
	case *ast.CompositeLit:
		return []value{{kind: composite, text: unknown("")[0].text, literal: n, scope: in}}
	case *ast.IndexExpr:
		return e.evalIndex(in, n)
	}
	return nil
}

func evalBasic(n *ast.BasicLit) []value {
	switch n.Kind {
	case token.STRING:
		s, _ := strconv.Unquote(n.Value) // the parser has checked it
		return known(s)
	case token.INT:
		if number, err := strconv.ParseInt(n.Value, 0, 64); err == nil {
			return []value{{kind: scalar, text: strconv.FormatInt(number, 10)}}
		}
	}
	return nil
}

func add(left, right []value, name string) []value {
	if left[0].kind == scalar || right[0].kind == scalar {
		return unknown(name)
	}
	return concatenate(left, right, name)
}

// evalWrite returns what a write gives its target.
func (e *evaluator) evalWrite(in scope, w *write) []value {
	name := nameOf(w.target)
	in.file = w.file
	switch {
	case w.kind == zeroed:
		return known("")
	case (w.kind == assigned || w.kind == keyed) && w.result == 0:
		return e.eval(in, w.source)
	case w.kind == rangeKey, w.kind == rangeValue:
		return e.evalRange(in, w)
	case w.kind == addressed:
		return e.evalFlagVariable(in, w)
	}
	return unknown(name)
}

// evalParameter returns what is passed for a parameter.
func (e *evaluator) evalParameter(in scope, parameter *symbol) []value {
	for b := in.bindings; b != nil; b = b.next {
		if b.function == parameter.block.function {
			return e.evalArgument(scope{b.file, b.next}, b.call, parameter)
		}
	}
	if !e.isDefault {
		e.need = need{parameter: parameter}
		return unknown(parameter.name.Name)
	}
	if parameter.parameter == receiver {
		return unknown(parameter.name.Name)
	}
	return e.remember(parameter.name, func(e *evaluator) []value {
		var values []value
		for _, c := range e.callersOf(parameter.block.function) {
			if !c.file.isTest() {
				values = append(values, e.evalArgument(scope{file: c.file}, c.CallExpr, parameter)...)
			}
		}
		return agreed(values, parameter.name.Name)
	})
}

func (e *evaluator) evalArgument(in scope, c *ast.CallExpr, parameter *symbol) []value {
	arguments := argumentsFor(c, parameter)
	switch {
	case isSpread(c, parameter):
		return e.eval(in, &ast.CompositeLit{Elts: arguments})
	case len(arguments) == 0:
		return unknown(parameter.name.Name)
	}
	return e.eval(in, arguments[0])
}

// remember works out a default once for the whole program. One that depends on itself is a placeholder there.
func (e *evaluator) remember(name *ast.Ident, evaluate func(*evaluator) []value) []value {
	values, found := e.defaults[name]
	if !found {
		e.defaults[name] = unknownSetting(name.Name)
		values = evaluate(&evaluator{program: e.program, depth: e.depth, isDefault: true})
		e.defaults[name] = values
	}
	return values
}

// evalReturn returns the first result of a call of one of the program's functions.
func (e *evaluator) evalReturn(in scope, c *ast.CallExpr, f *function) []value {
	inside := scope{f.file, &binding{f, c, in.file, in.bindings}}
	var results [][]value
	var all []value
	for _, w := range f.returns {
		runs := e.runs(inside, w.block, nil)
		if runs == never || isName(w.source, "nil") {
			continue
		}
		results = append(results, e.evalWrite(inside, w))
		all = append(all, results[len(results)-1]...)
		if runs == always || !e.step() {
			break
		}
	}
	if len(results) == 1 {
		return renamed(results[0], nameOf(c))
	}
	return renamed(agreed(all, nameOf(c)), nameOf(c))
}

// A likelihood says whether some code runs.
type likelihood byte

const (
	never likelihood = iota
	perhaps
	always
)

// runs says whether a block runs when one around it does. For nil, that is the function that it is in.
func (e *evaluator) runs(in scope, b, around *block) likelihood {
	result := always
	for ; b != around && b.kind != functionBlock; b = b.parent {
		holds := e.holds(in, b.condition)
		if b.isElse {
			holds = always - holds
		}
		result = min(result, holds)
		if !e.step() {
			return perhaps
		}
	}
	return result
}

// holds decides a comparison of two known texts.
func (e *evaluator) holds(in scope, condition ast.Expr) likelihood {
	comparison, ok := condition.(*ast.BinaryExpr)
	if !ok || comparison.Op != token.EQL && comparison.Op != token.NEQ {
		return perhaps
	}
	before := e.need
	defer func() { e.need = before }()
	right, isKnown := only(e.eval(in, comparison.Y))
	if !isKnown {
		return perhaps
	}
	values := e.eval(in, comparison.X)
	left, isKnown := only(values)
	switch {
	case !isKnown || values[0].kind != text:
		return perhaps
	case (left == right) == (comparison.Op == token.EQL):
		return always
	}
	return never
}
