package gosource

import (
	"go/ast"
	"slices"
	"strings"
)

// A callee is what a call calls, as far as that is known.
type callee struct {
	name     string
	receiver ast.Expr // nil unless it is a method or a field
	owner    goType   // the type that declares it, or for a function from outside only its package

	function     *function     // nil unless its body is in the program
	signature    *ast.FuncType // nil unless it is declared in the program
	file         *file         // of signature
	isAbstract   bool          // it is a method of an interface
	isConversion bool
}

func calleeFor(f *function) callee {
	return callee{name: f.name, function: f, signature: f.signature, file: f.file}
}

func (p *program) calleeOf(f *file, c *ast.CallExpr) callee {
	called := calledOf(c)
	if s := p.symbolOf(f, called); s != nil {
		if s.function != nil {
			return calleeFor(s.function)
		}
		return callee{name: s.name.Name, isConversion: s.typeSpec != nil}
	}
	switch n := called.(type) {
	case *ast.Ident:
		return callee{name: n.Name, isConversion: isBasicType(n.Name), owner: goType{importPath: p.typeOutside(f, n).importPath}}
	case *ast.SelectorExpr:
		if p.importOf(f, n.X) != nil {
			return callee{name: n.Sel.Name, owner: goType{importPath: p.typeOutside(f, n).importPath}}
		}
		return p.methodCalled(f, n)
	}
	return callee{}
}

func (p *program) methodCalled(f *file, n *ast.SelectorExpr) callee {
	m := p.memberOf(p.typeOf(f, n.X), n.Sel.Name)
	target := callee{name: n.Sel.Name}
	switch {
	case m.method != nil:
		target = calleeFor(m.method)
	case m.abstract != nil:
		target.signature, target.file, target.isAbstract = m.abstract, m.owner.file, true
	case m.field != nil:
		fieldType := p.typeNamed(m.owner.file, m.field.Type)
		target.signature, _ = fieldType.node.(*ast.FuncType)
		target.file = fieldType.file
	}
	target.receiver, target.owner = n.X, m.owner
	return target
}

// callersOf returns the calls of a function, including those through an interface.
func (p *program) callersOf(f *function) []*call {
	if f.isLocal || f.name == "" {
		return f.localCalls
	}
	key := keyOf(f.name, f.file)
	if p.callers[key] != nil {
		return p.callers[key][f]
	}
	callers := map[*function][]*call{}
	for _, source := range p.filesWith(key) {
		for _, c := range source.calls[f.name] {
			for _, target := range p.functionsCalled(c, key) {
				callers[target] = append(callers[target], c)
			}
		}
	}
	p.callers[key] = callers
	return callers[f]
}

// functionsCalled returns the functions of the program that a call is certain enough to reach.
func (p *program) functionsCalled(c *call, key nameKey) []*function {
	target := p.calleeOf(c.file, c.CallExpr)
	if target.function != nil {
		return []*function{target.function}
	}
	receiverName := nameOf(target.receiver)
	if target.receiver == nil || namesOtherBus(receiverName) {
		return nil
	}
	var candidates []*function
	switch {
	case target.isAbstract:
		candidates = p.implementersOf(target, key)
	case target.owner.isUnknown() && nameHas(receiverName, "mqtt") && len(p.methodsNamed(key)) == 1:
		candidates = p.methodsNamed(key)
	}
	isOther := func(f *function) bool { return !isForMQTT(f) }
	switch {
	case nameHas(receiverName+" "+target.owner.describe(), "mqtt") && len(candidates) > 1:
		return slices.DeleteFunc(slices.Clone(candidates), isOther)
	case nameHas(receiverName+" "+target.owner.describe(), "mqtt"):
		return candidates
	// The interface may as well hold a type that has nothing to do with MQTT.
	case len(candidates) > 1 && slices.ContainsFunc(candidates, isOther), importsOtherBus(c.file):
		return nil
	}
	return candidates
}

// methodsNamed returns the methods with a name, less those of types that stand in for others in tests.
func (p *program) methodsNamed(key nameKey) []*function {
	methods, found := p.methods[key]
	if found {
		return methods
	}
	for _, f := range p.filesWith(key) {
		for _, method := range f.methods[key.name] {
			isDouble := nameHas(f.syntax.Name.Name+" "+method.receiverType, "mock", "fake", "stub", "noop", "dummy")
			if !f.isTest() && !isDouble && method.body != nil {
				methods = append(methods, method)
			}
		}
	}
	p.methods[key] = methods
	return methods
}

// implementersOf returns the methods that can be behind a method of an interface.
func (p *program) implementersOf(target callee, key nameKey) []*function {
	const mostMethods = 200 // with more of one name, a call through an interface is not followed
	implementers, found := p.implementers[target.signature]
	if found || len(p.methodsNamed(key)) > mostMethods {
		return implementers
	}
	for _, method := range p.methodsNamed(key) {
		if outline(method.signature) == outline(target.signature) && p.hasMethodsOf(method, target.owner) {
			implementers = append(implementers, method)
		}
	}
	p.implementers[target.signature] = implementers
	return implementers
}

// outline returns as much of a signature as is the same in every package that can write it.
func outline(signature *ast.FuncType) string {
	var b strings.Builder
	for _, list := range []*ast.FieldList{signature.Params, signature.Results} {
		for _, node := range typesOf(list) {
			if name := nameOf(node); isBasicType(name) && name != "byte" && name != "uint8" {
				b.WriteString(name)
			}
			b.WriteByte(',')
		}
		b.WriteByte(';')
	}
	return b.String()
}

// hasMethodsOf reports whether the receiver of a method has all those that an interface names.
func (p *program) hasMethodsOf(method *function, iface goType) bool {
	receiverType := p.typeNamed(method.file, ast.NewIdent(method.receiverType))
	for _, field := range fieldsOf(iface) {
		for _, name := range field.Names {
			if m := p.memberOf(receiverType, name.Name); !m.isDeclared() && libraryAt(m.owner.importPath) == noLibrary {
				return false
			}
		}
	}
	return true
}

// argumentsFor returns what a call passes for a parameter: one expression, or any number for a variadic one.
func argumentsFor(c *ast.CallExpr, parameter *symbol) []ast.Expr {
	if parameter.parameter == receiver {
		if method, ok := calledOf(c).(*ast.SelectorExpr); ok {
			return []ast.Expr{method.X}
		}
		return nil
	}
	rest := c.Args[min(parameter.parameter, len(c.Args)):]
	if isSpread(c, parameter) {
		return rest
	}
	return rest[:min(len(rest), 1)]
}

// isSpread reports whether a call passes the elements of a variadic parameter one by one.
func isSpread(c *ast.CallExpr, parameter *symbol) bool {
	_, isVariadic := parameter.typeNode.(*ast.Ellipsis)
	return isVariadic && !c.Ellipsis.IsValid()
}
