package gosource

import (
	"go/ast"
	"go/token"
)

// An indexer walks a file once. It resolves the local names, and lists the writes, calls and literals.
type indexer struct {
	location
	visible  map[string][]*symbol // the local symbols of each name, with the innermost last
	declared []string             // the names in visible, in the order of their declarations
	depth    map[*symbol]int      // how many scopes were open at each declaration
	scopes   int
	inTest   bool // the walk is in the condition of an if or a switch
}

func index(f *file) {
	f.symbols, f.locals = map[string]*symbol{}, map[*ast.Ident]reference{}
	f.calls, f.writes = map[string][]*call{}, map[string][]*write{}
	f.methods, f.outer = map[string][]*function{}, map[*ast.CompositeLit]*ast.CompositeLit{}
	x := &indexer{location: location{file: f}, visible: map[string][]*symbol{}, depth: map[*symbol]int{}}
	for _, declaration := range f.syntax.Decls {
		x.statement = declaration.Pos()
		x.walk(declaration)
	}
}

func (x *indexer) walk(nodes ...ast.Node) {
	for _, n := range nodes {
		if n != nil {
			ast.Walk(x, n)
		}
	}
}

// Visit handles the nodes that matter, and lets [ast.Walk] go through the others.
func (x *indexer) Visit(node ast.Node) ast.Visitor {
	switch n := node.(type) {
	case *ast.Ident:
		x.refer(n)
	case *ast.SelectorExpr:
		x.walk(n.X)
	case *ast.Field:
		x.walk(n.Type)
	case *ast.CallExpr:
		x.addCall(n)
	case *ast.CompositeLit:
		x.addLiteral(n)
	case *ast.FuncDecl:
		x.declareFunction(n)
	case *ast.FuncLit:
		x.walkFunction(&function{signature: n.Type, body: n.Body}, nil)
	case *ast.GenDecl:
		x.declareAll(n)
	case ast.Stmt:
		return x.visitStatement(n)
	default:
		return x
	}
	return nil
}

func (x *indexer) visitStatement(statement ast.Stmt) ast.Visitor {
	switch n := statement.(type) {
	case *ast.AssignStmt:
		x.assign(n)
	case *ast.IncDecStmt:
		x.walk(n.X)
		x.addWrite(&write{kind: opaque, target: n.X, end: n.End()})
	case *ast.ReturnStmt:
		x.addReturn(n)
	case *ast.BlockStmt:
		x.inScope(func() { x.walkStatements(n.List) })
	case *ast.IfStmt:
		x.walkIf(n, n)
	case *ast.SwitchStmt:
		x.walkSwitch(n, n.Init, n.Tag, n.Body)
	case *ast.TypeSwitchStmt:
		x.walkSwitch(n, n.Init, n.Assign, n.Body)
	case *ast.SelectStmt:
		x.walkSwitch(n, nil, nil, n.Body)
	case *ast.ForStmt:
		x.inScope(func() {
			x.walk(n.Init)
			x.inBlock(&block{Node: span{n.Body.Pos(), n.End()}, kind: loopBlock}, func() { x.walk(n.Cond, n.Body) })
			x.walkPost(n)
		})
	case *ast.RangeStmt:
		x.walkRange(n)
	default:
		return x
	}
	return nil
}

// A span is a range of the text. It spares a block from asking its syntax for its end, which can take many steps.
type span struct{ pos, end token.Pos }

func (s span) Pos() token.Pos { return s.pos }
func (s span) End() token.Pos { return s.end }

func (x *indexer) inScope(walk func()) {
	before := len(x.declared)
	x.scopes++
	walk()
	x.scopes--
	for _, name := range x.declared[before:] {
		x.visible[name] = x.visible[name][:len(x.visible[name])-1]
	}
	x.declared = x.declared[:before]
}

func (x *indexer) inBlock(b *block, walk func()) {
	around, inTest := x.location, x.inTest
	b.Node, b.parent = span{b.Pos(), b.End()}, x.block
	if b.function == nil {
		b.function = x.block.function
	}
	x.block, x.inTest = b, false
	x.inScope(walk)
	x.location, x.inTest = around, inTest
}

func (x *indexer) walkStatements(list []ast.Stmt) {
	for _, statement := range list {
		x.statement = statement.Pos()
		x.walk(statement)
	}
}

func (x *indexer) walkTest(node ast.Node) {
	x.inTest = true
	x.walk(node)
	x.inTest = false
}

func (x *indexer) walkIf(n, first *ast.IfStmt) {
	x.inScope(func() {
		x.walk(n.Init)
		x.walkTest(n.Cond)
		x.inBlock(&block{Node: n.Body, owner: first, condition: n.Cond, leaves: leaves(n.Body.List)}, func() { x.walk(n.Body) })
		switch other := n.Else.(type) {
		case *ast.IfStmt:
			rest := span{other.Pos(), endOfIf(first, x.block)}
			x.inBlock(&block{Node: rest, owner: first, condition: n.Cond, isElse: true}, func() { x.walkIf(other, first) })
		case *ast.BlockStmt:
			x.inBlock(&block{Node: other, owner: first, condition: n.Cond, isElse: true, leaves: leaves(other.List)}, func() { x.walk(other) })
		}
	})
}

// endOfIf returns the end of a chain of else if, without going down the chain again for each link.
func endOfIf(first *ast.IfStmt, around *block) token.Pos {
	if around.owner == first {
		return around.End()
	}
	return first.End()
}

func leaves(list []ast.Stmt) bool {
	if len(list) == 0 {
		return false
	}
	switch last := list[len(list)-1].(type) {
	case *ast.ReturnStmt:
		return true
	case *ast.BranchStmt:
		return last.Tok == token.CONTINUE
	case *ast.ExprStmt:
		return nameOf(last.X) == "panic"
	}
	return false
}

func (x *indexer) walkSwitch(owner, init ast.Stmt, subject ast.Node, body *ast.BlockStmt) {
	x.inScope(func() {
		x.walk(init)
		x.walkTest(subject)
		for _, clause := range body.List {
			switch c := clause.(type) {
			case *ast.CaseClause:
				for _, test := range c.List {
					x.walkTest(test)
				}
				x.inBlock(&block{Node: c, owner: owner, leaves: leaves(c.Body)}, func() { x.walkStatements(c.Body) })
			case *ast.CommClause:
				x.inBlock(&block{Node: c, owner: owner, leaves: leaves(c.Body)}, func() {
					x.walk(c.Comm)
					x.walkStatements(c.Body)
				})
			}
		}
	})
}

// walkPost takes the last part of a for's header for a step at the end of its body, which is when it runs.
func (x *indexer) walkPost(n *ast.ForStmt) {
	var targets []ast.Expr
	switch post := n.Post.(type) {
	case *ast.IncDecStmt:
		targets = []ast.Expr{post.X}
	case *ast.AssignStmt:
		targets = post.Lhs
	}
	x.inBlock(&block{Node: n.Body, kind: loopBlock}, func() {
		for _, target := range targets {
			x.walk(target)
			x.addWrite(&write{kind: opaque, target: target, end: n.Body.Rbrace})
		}
	})
}

func (x *indexer) walkRange(n *ast.RangeStmt) {
	x.walk(n.X)
	x.inBlock(&block{Node: n.Body, kind: loopBlock, owner: n}, func() {
		for i, target := range []ast.Expr{n.Key, n.Value} {
			if target != nil {
				x.declareOrRefer(target, n.Tok)
				x.addWrite(&write{kind: rangeKey + writeKind(i), target: target, source: n.X, end: n.Body.Pos()})
			}
		}
		x.walk(n.Body)
	})
}

func (x *indexer) lookUp(name string) *symbol {
	if symbols := x.visible[name]; len(symbols) > 0 {
		return symbols[len(symbols)-1]
	}
	return nil
}

func (x *indexer) refer(name *ast.Ident) {
	if s := x.lookUp(name.Name); s != nil {
		x.file.locals[name] = reference{s, x.block}
		s.isTested = s.isTested || x.inTest
	}
}

func (x *indexer) addCall(n *ast.CallExpr) {
	c := &call{n, x.location}
	x.walk(n.Fun)
	switch called := calledOf(n).(type) {
	case *ast.SelectorExpr:
		x.file.calls[called.Sel.Name] = append(x.file.calls[called.Sel.Name], c)
	case *ast.Ident:
		if s := x.lookUp(called.Name); s == nil {
			x.file.calls[called.Name] = append(x.file.calls[called.Name], c)
		} else if s.function != nil {
			s.function.localCalls = append(s.function.localCalls, c)
		}
	}
	for _, argument := range n.Args {
		x.walk(argument)
		if address, ok := argument.(*ast.UnaryExpr); ok && address.Op == token.AND {
			x.addWrite(&write{kind: addressed, target: address.X, source: n, end: n.End()})
		}
	}
}

func (x *indexer) addLiteral(n *ast.CompositeLit) {
	x.file.literals = append(x.file.literals, &literal{n, x.location})
	x.walk(n.Type)
	for _, element := range n.Elts {
		x.walk(element)
		if pair, ok := element.(*ast.KeyValueExpr); ok {
			element = pair.Value
			x.addEntry(n, pair)
		}
		if inner, ok := element.(*ast.CompositeLit); ok && inner.Type == nil {
			x.file.outer[inner] = n
		}
	}
}

func (x *indexer) addEntry(l *ast.CompositeLit, pair *ast.KeyValueExpr) {
	key, ok := pair.Key.(*ast.Ident)
	if !ok {
		return
	}
	w := &write{location: x.location, kind: keyed, target: key, key: l, source: pair.Value}
	x.file.writes[key.Name] = append(x.file.writes[key.Name], w)
	// This is how urfave/cli binds a flag to a variable.
	if key.Name == "Destination" {
		x.addWrite(&write{kind: addressed, target: pair.Value, source: l, end: l.End()})
	}
}
