package gosource

import (
	"go/ast"
	"go/token"
)

// This file has the part of the indexer that records declarations and assignments.

func (x *indexer) declare(name *ast.Ident) *symbol {
	s := &symbol{name: name, file: x.file, block: x.block}
	if x.block == nil {
		x.file.symbols[name.Name] = s
		return s
	}
	x.visible[name.Name] = append(x.visible[name.Name], s)
	x.declared = append(x.declared, name.Name)
	x.depth[s] = x.scopes
	x.file.locals[name] = reference{s, x.block}
	return s
}

// declareOrRefer handles a name on the left of an operator. Only := declares, and only a name that is new in its scope.
func (x *indexer) declareOrRefer(target ast.Expr, operator token.Token) {
	name, isName := target.(*ast.Ident)
	if isName && operator == token.DEFINE && x.depth[x.lookUp(name.Name)] != x.scopes {
		x.declare(name)
		return
	}
	x.walk(target)
}

func (x *indexer) declareAll(n *ast.GenDecl) {
	for _, spec := range n.Specs {
		switch s := spec.(type) {
		case *ast.TypeSpec:
			x.declare(s.Name).typeSpec = s
			x.walk(s.Type)
		case *ast.ValueSpec:
			x.declareValues(s, n.Tok == token.CONST)
		}
	}
}

func (x *indexer) declareValues(spec *ast.ValueSpec, isConstant bool) {
	if x.block == nil {
		x.statement = spec.Pos()
	}
	x.walk(spec.Type)
	functions := x.walkSources(spec.Values)
	for i, name := range spec.Names {
		s := x.declare(name)
		s.typeNode, s.isConstant = spec.Type, isConstant
		w := &write{location: x.location, kind: zeroed, target: name, end: spec.End()}
		switch {
		case len(spec.Values) > 0:
			w.kind = assigned
			w.source, w.result = sourceOf(spec.Values, i)
		case isConstant: // it repeats the expression above it, as a rule with iota
			w.kind = opaque
		}
		s.writes = []*write{w}
		s.nameFunction(functions[i])
	}
}

// sourceOf returns the expression that gives the value number i of an assignment, and which of its results that is.
func sourceOf(sources []ast.Expr, i int) (source ast.Expr, result int) {
	if i < len(sources) {
		return sources[i], 0
	}
	return sources[0], i
}

// walkSources walks the right side of an assignment, and returns its function literals by position.
func (x *indexer) walkSources(sources []ast.Expr) (functions map[int]*function) {
	for i, source := range sources {
		code, isFunction := source.(*ast.FuncLit)
		if !isFunction {
			x.walk(source)
			continue
		}
		if functions == nil {
			functions = map[int]*function{}
		}
		functions[i] = &function{signature: code.Type, body: code.Body}
		x.walkFunction(functions[i], nil)
	}
	return functions
}

func (s *symbol) nameFunction(f *function) {
	if s != nil && f != nil && s.function == nil {
		s.function, f.name, f.isLocal = f, s.name.Name, s.block != nil
	}
}

func (x *indexer) assign(n *ast.AssignStmt) {
	functions := x.walkSources(n.Rhs)
	end := n.End()
	for i, target := range n.Lhs {
		x.declareOrRefer(target, n.Tok)
		w := &write{kind: opaque, target: target, end: end}
		switch n.Tok {
		case token.ASSIGN, token.DEFINE:
			w.kind = assigned
		case token.ADD_ASSIGN:
			w.kind = appended
		}
		if w.kind != opaque {
			w.source, w.result = sourceOf(n.Rhs, i)
		}
		if element, ok := target.(*ast.IndexExpr); ok {
			w.kind, w.target, w.key = stored, element.X, element.Index
		}
		if name, ok := target.(*ast.Ident); ok {
			x.lookUp(name.Name).nameFunction(functions[i])
		}
		x.addWrite(w)
	}
}

func (x *indexer) addWrite(w *write) {
	w.location, w.target = x.location, bare(w.target)
	switch target := w.target.(type) {
	case *ast.SelectorExpr:
		x.file.writes[target.Sel.Name] = append(x.file.writes[target.Sel.Name], w)
	case *ast.Ident:
		switch s := x.lookUp(target.Name); {
		case s == nil:
			x.file.writes[target.Name] = append(x.file.writes[target.Name], w)
		case w.kind == stored:
			s.stores = append(s.stores, w)
		default:
			s.writes = append(s.writes, w)
		}
	}
}

func (x *indexer) addReturn(n *ast.ReturnStmt) {
	w := &write{location: x.location, kind: opaque}
	for _, result := range n.Results {
		x.walk(result)
	}
	if len(n.Results) > 0 {
		w.kind, w.source = assigned, n.Results[0]
	}
	x.block.function.returns = append(x.block.function.returns, w)
}

func (x *indexer) declareFunction(n *ast.FuncDecl) {
	f := &function{name: n.Name.Name, signature: n.Type, body: n.Body}
	key := f.name
	if receivers := typesOf(n.Recv); len(receivers) > 0 {
		f.receiverType = nameOf(receivers[0])
		key = f.receiverType + "." + f.name
		x.file.methods[f.name] = append(x.file.methods[f.name], f)
	}
	x.file.symbols[key] = &symbol{name: n.Name, file: x.file, function: f}
	x.walkFunction(f, n.Recv)
}

func (x *indexer) walkFunction(f *function, receivers *ast.FieldList) {
	f.file = x.file
	x.walk(f.signature)
	if f.body == nil {
		return
	}
	x.inBlock(&block{Node: f.body, kind: functionBlock, function: f}, func() {
		for _, s := range x.declareFields(receivers, passed) {
			if s != nil {
				s.parameter = receiver
			}
		}
		f.parameters = x.declareFields(f.signature.Params, passed)
		x.declareFields(f.signature.Results, zeroed)
		x.walkStatements(f.body.List)
	})
}

func (x *indexer) declareFields(list *ast.FieldList, kind writeKind) (symbols []*symbol) {
	if list == nil {
		return nil
	}
	for _, field := range list.List {
		if len(field.Names) == 0 {
			symbols = append(symbols, nil)
		}
		for _, name := range field.Names {
			s := x.declare(name)
			s.typeNode, s.parameter = field.Type, len(symbols)
			s.writes = []*write{{location: x.location, kind: kind, target: name, end: x.block.Pos()}}
			symbols = append(symbols, s)
		}
	}
	return symbols
}
