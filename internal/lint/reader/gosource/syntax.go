package gosource

import (
	"errors"
	"go/ast"
	"go/parser"
	"go/scanner"
	"go/token"
)

// A file is one file of the program. Its positions are offsets in text, counted from 1.
type file struct {
	path    string
	text    string
	folder  *folder
	isGiven bool // the run was given it, and so lists its uses

	// The rest is filled in by parse, which sets either syntax or fault.
	syntax   *ast.File
	fault    *fault
	symbols  map[string]*symbol // at the top level; a method is "Type.Method"
	locals   map[*ast.Ident]reference
	imports  map[string]*imported   // filled in on demand, by importNamed
	calls    map[string][]*call     // by the last name in what is called
	methods  map[string][]*function // by name
	writes   map[string][]*write    // to fields and to top-level variables, by their name
	literals []*literal
	// outer has the literal that each literal with no type of its own is an element of.
	outer map[*ast.CompositeLit]*ast.CompositeLit
}

// A fault is the first syntax error of a file.
type fault struct {
	offset  int
	problem string
}

func (f *file) isTest() bool { return isTest(f.path) }

func offsetOf(pos token.Pos) int { return int(pos) - 1 }

func (f *file) parse() {
	syntax, err := parser.ParseFile(token.NewFileSet(), "", f.text, parser.SkipObjectResolution)
	if err == nil {
		f.syntax = syntax
		index(f)
		return
	}
	f.fault = &fault{problem: err.Error()}
	if list, ok := errors.AsType[scanner.ErrorList](err); ok {
		f.fault = &fault{list[0].Pos.Offset, list[0].Msg}
	}
}

// A symbol is a declared name: that of a constant, a variable, a type or a function.
type symbol struct {
	name     *ast.Ident
	file     *file
	typeSpec *ast.TypeSpec // for a type
	function *function     // for a function, or a variable that is given a function literal

	// The rest is for constants and variables.
	typeNode   ast.Expr // nil if the type is inferred
	isConstant bool
	isTested   bool   // it occurs in the condition of an if or a switch
	block      *block // nil at the top level
	// writes is in the order of the text. At the top level it has only the declaration.
	writes []*write
	stores []*write // to the elements of a local list or map
	// parameter is the position among the parameters of block.function, if the first write is of the kind passed.
	parameter int
}

// receiver is the position of a method's receiver among its parameters.
const receiver = -1

// A reference is one occurrence of a local symbol.
type reference struct {
	symbol *symbol
	block  *block
}

// A function is a declared function or method, or a function literal.
type function struct {
	file         *file
	name         string // for a literal, that of the variable that it is given to, or ""
	receiverType string
	signature    *ast.FuncType
	body         *ast.BlockStmt
	isLocal      bool
	parameters   []*symbol // with nil for one that has no name
	returns      []*write
	localCalls   []*call // for a literal that is given to a local variable
}

// A block is code that need not run whenever the code around it does: a branch, a loop or a function.
type block struct {
	ast.Node
	parent   *block
	function *function
	kind     blockKind
	// owner is the switch, the select or the first if that a branch belongs to, or the range statement of a loop.
	owner ast.Stmt
	// condition is what must be true for the branch of an if to run, or for that of an else false.
	condition ast.Expr
	isElse    bool
	leaves    bool // it ends in a return, a continue or a panic
}

type blockKind byte

const (
	branchBlock blockKind = iota
	loopBlock
	functionBlock
)

func contains(n ast.Node, pos token.Pos) bool { return n.Pos() <= pos && pos < n.End() }

// A location is where in the code something happens.
type location struct {
	file      *file
	block     *block // nil at the top level
	statement token.Pos
}

// A write gives a value to a variable, a field, an element or a function's result.
type write struct {
	location
	kind   writeKind
	target ast.Expr
	source ast.Expr // nil for the kinds zeroed, passed and opaque
	key    ast.Expr // for the kind stored
	result int      // which of the results of source, where it has several
	end    token.Pos
}

type writeKind byte

const (
	assigned   writeKind = iota
	appended             // with +=
	stored               // target[key] = source
	rangeKey             // source is what the loop ranges over
	rangeValue           // likewise
	addressed            // source is a call that gets &target
	keyed                // target is a key in the literal that key is
	zeroed               // declared with no value
	passed               // a parameter
	opaque
)

// A call is a call expression.
type call struct {
	*ast.CallExpr
	location
}

// A literal is a composite literal.
type literal struct {
	*ast.CompositeLit
	location
}

// nameOf returns the name that people would know an expression by, or "".
func nameOf(node ast.Expr) string {
	for {
		switch n := bare(node).(type) {
		case *ast.Ident:
			return n.Name
		case *ast.SelectorExpr:
			return n.Sel.Name
		case *ast.IndexExpr:
			node = n.X
		case *ast.IndexListExpr:
			node = n.X
		case *ast.SliceExpr:
			node = n.X
		case *ast.TypeAssertExpr:
			node = n.X
		case *ast.CallExpr:
			node = n.Fun
			if method, ok := n.Fun.(*ast.SelectorExpr); ok && method.Sel.Name == "String" {
				node = method.X
			}
		default:
			return ""
		}
	}
}

// bare removes the parentheses, * and & around an expression. A pointer is taken for what it points to.
func bare(node ast.Expr) ast.Expr {
	for {
		switch n := node.(type) {
		case *ast.ParenExpr:
			node = n.X
		case *ast.StarExpr:
			node = n.X
		case *ast.UnaryExpr:
			if n.Op != token.AND {
				return node
			}
			node = n.X
		default:
			return node
		}
	}
}

// calledOf returns what a call calls, without any type arguments.
func calledOf(c *ast.CallExpr) ast.Expr {
	switch n := bare(c.Fun).(type) {
	case *ast.IndexExpr:
		return n.X
	case *ast.IndexListExpr:
		return n.X
	default:
		return n
	}
}

// typesOf returns the type of each parameter or result in a list.
func typesOf(list *ast.FieldList) (types []ast.Expr) {
	if list == nil {
		return nil
	}
	for _, field := range list.List {
		for range max(len(field.Names), 1) {
			types = append(types, field.Type)
		}
	}
	return types
}

// entryOf returns the value that a literal gives to a field by name, or nil.
func entryOf(l *ast.CompositeLit, name string) ast.Expr {
	for _, element := range l.Elts {
		if pair, ok := element.(*ast.KeyValueExpr); ok && isName(pair.Key, name) {
			return pair.Value
		}
	}
	return nil
}

func isName(node ast.Expr, name string) bool {
	n, ok := node.(*ast.Ident)
	return ok && n.Name == name
}
