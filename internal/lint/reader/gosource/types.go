package gosource

import (
	"go/ast"
	"go/token"
	"slices"
)

// maxTypeDepth is how many declarations are followed to find a type.
const maxTypeDepth = 100

// A goType is as much as is known of a type. A pointer's is that of what it points to. The zero goType is unknown.
type goType struct {
	// These are for a type of the program or of the language. The node is never the name of a type of the program.
	node   ast.Expr
	file   *file
	symbol *symbol // nil if the type has no name

	// These are for a type from outside. Where it is the type of a result, it
	// is taken to be of the function's package, and has the function's name.
	importPath, name string
}

func (t goType) isUnknown() bool { return t.node == nil && t.importPath == "" }

// deeper counts one more level of the search for a type. Unless it returns false, shallower must follow.
func (p *program) deeper() bool {
	if p.typeDepth == maxTypeDepth {
		return false
	}
	p.typeDepth++
	return true
}

func (p *program) shallower() { p.typeDepth-- }

// typeNamed returns the type that some syntax denotes.
func (p *program) typeNamed(f *file, node ast.Expr) goType {
	if node == nil || !p.deeper() {
		return goType{}
	}
	defer p.shallower()
	node = bare(node)
	switch n := node.(type) {
	case *ast.IndexExpr:
		return p.typeNamed(f, n.X)
	case *ast.IndexListExpr:
		return p.typeNamed(f, n.X)
	case *ast.Ident, *ast.SelectorExpr:
		if s := p.symbolOf(f, n); s != nil && s.typeSpec != nil {
			t := p.typeNamed(s.file, s.typeSpec.Type)
			if !s.typeSpec.Assign.IsValid() {
				t.symbol = s
			}
			return t
		}
		return p.typeOutside(f, node)
	}
	return goType{node: node, file: f}
}

// typeOutside returns the type for a name that the program does not declare.
func (p *program) typeOutside(f *file, name ast.Expr) goType {
	if qualified, ok := name.(*ast.SelectorExpr); ok {
		if i := p.importOf(f, qualified.X); i != nil && i.folder == nil {
			return goType{importPath: i.path, name: qualified.Sel.Name}
		}
		return goType{}
	}
	if isBasicType(nameOf(name)) {
		return goType{node: name, file: f}
	}
	if i := p.importNamed(f, "."); i != nil && i.folder == nil && token.IsExported(nameOf(name)) {
		return goType{importPath: i.path, name: nameOf(name)}
	}
	return goType{}
}

func isBasicType(name string) bool {
	return slices.Contains([]string{"string", "bool", "byte", "int", "int8", "int16", "int32", "int64",
		"uint", "uint8", "uint16", "uint32", "uint64"}, name)
}

// typeOf returns the type of an expression.
func (p *program) typeOf(f *file, node ast.Expr) goType {
	node = bare(node)
	if t, found := p.types[node]; found || !p.deeper() {
		return t
	}
	defer p.shallower()
	p.types[node] = goType{} // for a declaration that refers to itself
	t := p.inferType(f, node)
	p.types[node] = t
	return t
}

func (p *program) inferType(f *file, node ast.Expr) goType {
	if s := p.symbolOf(f, node); s != nil {
		return p.typeOfSymbol(s)
	}
	switch n := node.(type) {
	case *ast.SelectorExpr:
		if p.importOf(f, n.X) != nil {
			return p.typeOutside(f, n)
		}
		m := p.memberOf(p.typeOf(f, n.X), n.Sel.Name)
		if m.field != nil {
			return p.typeNamed(m.owner.file, m.field.Type)
		}
		return goType{importPath: m.owner.importPath, name: n.Sel.Name}
	case *ast.CompositeLit:
		if outer := f.outer[n]; outer != nil {
			return p.elementType(p.typeOf(f, outer))
		}
		return p.typeNamed(f, n.Type)
	case *ast.CallExpr:
		return p.resultType(f, n, 0)
	case *ast.TypeAssertExpr:
		return p.typeNamed(f, n.Type)
	case *ast.IndexExpr:
		return p.elementType(p.typeOf(f, n.X))
	case *ast.SliceExpr:
		return p.typeOf(f, n.X)
	case *ast.UnaryExpr:
		return p.elementType(p.typeOf(f, n.X))
	}
	return goType{}
}

func (p *program) typeOfSymbol(s *symbol) goType {
	if s.typeNode != nil || len(s.writes) == 0 {
		return p.typeNamed(s.file, s.typeNode)
	}
	switch w := s.writes[0]; w.kind {
	case assigned:
		if c, ok := w.source.(*ast.CallExpr); ok && w.result > 0 {
			return p.resultType(s.file, c, w.result)
		}
		return p.typeOf(s.file, w.source)
	case rangeValue:
		return p.elementType(p.typeOf(s.file, w.source))
	case rangeKey:
		switch ranged := p.typeOf(s.file, w.source); n := ranged.node.(type) {
		case *ast.MapType:
			return p.typeNamed(ranged.file, n.Key)
		case *ast.ChanType:
			return p.typeNamed(ranged.file, n.Value)
		}
	}
	return goType{}
}

func (p *program) elementType(t goType) goType {
	switch n := t.node.(type) {
	case *ast.ArrayType:
		return p.typeNamed(t.file, n.Elt)
	case *ast.Ellipsis:
		return p.typeNamed(t.file, n.Elt)
	case *ast.MapType:
		return p.typeNamed(t.file, n.Value)
	case *ast.ChanType:
		return p.typeNamed(t.file, n.Value)
	}
	return goType{}
}

func (p *program) resultType(f *file, c *ast.CallExpr, result int) goType {
	switch target := p.calleeOf(f, c); {
	case target.signature != nil:
		if results := typesOf(target.signature.Results); result < len(results) {
			return p.typeNamed(target.file, results[result])
		}
	case target.isConversion:
		return p.typeNamed(f, c.Fun)
	// What a container of the standard library returns may be of any type.
	case target.owner.importPath != "" && !isStandard(target.owner.importPath):
		return goType{importPath: target.owner.importPath, name: target.name}
	case len(c.Args) > 0 && (isName(c.Fun, "new") || isName(c.Fun, "make")):
		return p.typeNamed(f, c.Args[0])
	}
	return goType{}
}

// A member is a field or a method. If only owner is set, it is taken to be of that type from outside.
type member struct {
	owner    goType // the type that declares it, which may be an embedded one
	field    *ast.Field
	name     *ast.Ident // of the field, or nil for an embedded one
	position int        // of the field in its struct
	method   *function
	abstract *ast.FuncType // a method of an interface
}

func (m member) isDeclared() bool { return m.field != nil || m.method != nil || m.abstract != nil }

// memberOf finds a member, in the order in which embedded types promote theirs.
func (p *program) memberOf(t goType, name string) member {
	const mostEmbedded = 32
	var outside goType
	queue := []goType{t}
	for i := 0; i < len(queue) && i < mostEmbedded; i++ {
		if m := p.ownMember(queue[i], name); m.isDeclared() {
			return m
		}
		// Of the types from outside, such as a sync.Mutex and a client, the client has the methods that matter.
		if path := queue[i].importPath; path != "" && (outside.isUnknown() || libraryAt(path) != noLibrary) {
			outside = queue[i]
		}
		for _, field := range fieldsOf(queue[i]) {
			if len(field.Names) == 0 {
				queue = append(queue, p.typeNamed(queue[i].file, field.Type))
			}
		}
	}
	return member{owner: outside}
}

func (p *program) ownMember(t goType, name string) member {
	if t.symbol != nil && t.symbol.block == nil {
		if s := p.topLevel(t.symbol.file, t.symbol.name.Name+"."+name); s != nil {
			return member{owner: t, method: s.function}
		}
	}
	_, isInterface := t.node.(*ast.InterfaceType)
	position := 0
	for _, field := range fieldsOf(t) {
		i := slices.IndexFunc(field.Names, func(n *ast.Ident) bool { return n.Name == name })
		switch signature, _ := field.Type.(*ast.FuncType); {
		case i >= 0 && isInterface:
			return member{owner: t, abstract: signature}
		case i >= 0:
			return member{owner: t, field: field, name: field.Names[i], position: position + i}
		case len(field.Names) == 0 && !isInterface && nameOf(field.Type) == name:
			return member{owner: t, field: field, position: position}
		}
		position += max(len(field.Names), 1)
	}
	return member{}
}

// fieldsOf returns the fields of a struct or the methods of an interface.
func fieldsOf(t goType) []*ast.Field {
	switch n := t.node.(type) {
	case *ast.StructType:
		return n.Fields.List
	case *ast.InterfaceType:
		return n.Methods.List
	}
	return nil
}

// describe returns the names that go with a type: its own and its package's.
func (t goType) describe() string {
	if t.symbol == nil {
		return t.importPath
	}
	return t.symbol.file.syntax.Name.Name + "." + t.symbol.name.Name
}
