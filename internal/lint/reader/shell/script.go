package shell

import (
	"maps"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"example.com/mq/internal/lint/model"
	"example.com/mq/internal/lint/reader"
	"example.com/mq/internal/text/textfile"
)

// A script is the state of following one shell script.
type script struct {
	code     textfile.Excerpt
	options  reader.Options
	document *model.Document

	// These hold for the whole file, and are filled in by scan.
	writes        map[string]int  // how many places may set each variable
	setByFunction map[string]bool // the variables that a function may set, which can be at any time
	functions     []*syntax.FuncDecl
	functionNames map[string]bool
	includes      bool // the script runs code from elsewhere

	values     map[string][]string // of the known variables: an array's items, or a scalar as one item
	assigned   []string            // the variables that were given values, in order
	inFunction bool

	unrolling     int // how many of the enclosing loops are being unrolled
	unrolledBytes int // the size of all the loops that were read again
}

func newScript(code textfile.Excerpt, options reader.Options) *script {
	return &script{
		code:          code,
		options:       options,
		document:      &model.Document{},
		writes:        map[string]int{},
		setByFunction: map[string]bool{},
		functionNames: map[string]bool{},
		values:        map[string][]string{},
	}
}

// runFile follows the top level of the script, and then the body of each function.
func (s *script) runFile(parsed *syntax.File) {
	s.scan(parsed)
	s.run(parsed.Stmts)

	// A function may be called at any time, so it knows only the variables that never change.
	maps.DeleteFunc(s.values, func(variable string, _ []string) bool { return s.writes[variable] > 1 })
	constants, values := maps.Clone(s.values), s.values
	s.inFunction = true
	for _, function := range s.functions {
		s.runBranch(function.Body)
		// Restore the constants for the next function. An include in the body replaces the whole map.
		s.values = values
		eachWrite(function.Body, func(variable string) {
			delete(values, variable)
			if items, isConstant := constants[variable]; isConstant {
				values[variable] = items
			}
		})
	}
}

// scan finds the script's functions, its includes, and where it may set variables.
func (s *script) scan(parsed *syntax.File) {
	eachWrite(parsed, func(variable string) { s.writes[variable]++ })
	syntax.Walk(parsed, func(node syntax.Node) bool {
		if function, ok := node.(*syntax.FuncDecl); ok {
			s.functions = append(s.functions, function)
			if function.Name != nil {
				s.functionNames[function.Name.Value] = true
			}
			eachWrite(function.Body, func(variable string) { s.setByFunction[variable] = true })
		}
		s.includes = s.includes || isInclude(node)
		return true
	})
}

func isInclude(node syntax.Node) bool {
	call, ok := node.(*syntax.CallExpr)
	return ok && len(call.Args) > 0 && slices.Contains([]string{".", "source", "eval"}, call.Args[0].Lit())
}

// eachWrite calls write with each variable that node may set. A bare word counts, since
// read, getopts and many of a script's own functions take the name of the variable to set.
func eachWrite(node syntax.Node, write func(variable string)) {
	syntax.Walk(node, func(node syntax.Node) bool {
		switch n := node.(type) {
		case *syntax.Assign:
			if n.Name != nil && !n.Naked {
				write(n.Name.Value)
			}
		case *syntax.DeclClause:
			for _, a := range n.Args {
				if a.Naked && a.Name != nil && !keepsValues(n) {
					write(a.Name.Value)
				}
			}
		case *syntax.WordIter:
			write(n.Name.Value)
		case *syntax.ParamExp:
			if n.Param != nil && n.Exp != nil && (n.Exp.Op == syntax.AssignUnset || n.Exp.Op == syntax.AssignUnsetOrNull) {
				write(n.Param.Value)
			}
		case *syntax.Word:
			if word := n.Lit(); syntax.ValidName(word) {
				write(word)
			}
		}
		return true
	})
}

// keepsValues reports whether a declaration leaves a variable as it is when it gives no value.
func keepsValues(clause *syntax.DeclClause) bool {
	return clause.Variant.Value == "export" || clause.Variant.Value == "readonly"
}

func (s *script) forgetWrites(node syntax.Node) {
	eachWrite(node, func(variable string) { delete(s.values, variable) })
}

// run follows statements that are certain to run, one after the other.
func (s *script) run(statements []*syntax.Stmt) {
	for _, statement := range statements {
		switch command := statement.Cmd.(type) {
		case *syntax.CallExpr:
			s.runNested(command)
			s.runCommand(statement, command)
		case *syntax.DeclClause:
			s.runNested(command)
			s.declare(command)
		case *syntax.Block:
			s.run(command.Stmts)
		case *syntax.WhileClause, *syntax.ForClause:
			s.forgetWrites(command) // a later iteration sees what an earlier one set
			s.runNested(command)
		case *syntax.ArithmCmd, *syntax.LetClause:
			s.forgetWrites(command)
		case nil, *syntax.FuncDecl:
			// There is nothing to run here: runFile follows the bodies of functions at the end.
		default:
			s.runNested(command)
		}
		for _, redirection := range statement.Redirs {
			s.runNested(redirection)
		}
	}
}

// runBranch follows statements that may or may not run, or that run in a subshell.
// What they assign is unknown afterwards.
func (s *script) runBranch(statements ...*syntax.Stmt) {
	before := len(s.assigned)
	s.run(statements)
	for _, variable := range s.assigned[before:] {
		delete(s.values, variable)
	}
	s.assigned = s.assigned[:before]
}

// runNested follows each list of statements within node as a branch.
func (s *script) runNested(node syntax.Node) {
	syntax.Walk(node, func(node syntax.Node) bool {
		switch n := node.(type) {
		case *syntax.IfClause:
			for ; n != nil; n = n.Else {
				s.runBranch(slices.Concat(n.Cond, n.Then)...)
			}
		case *syntax.WhileClause:
			s.runBranch(slices.Concat(n.Cond, n.Do)...)
		case *syntax.ForClause:
			s.runNested(n.Loop)
			s.runBranch(n.Do...)
			s.unroll(n)
		case *syntax.CaseItem:
			s.runBranch(n.Stmts...)
		case *syntax.Subshell:
			s.runBranch(n.Stmts...)
		case *syntax.CmdSubst:
			s.runBranch(n.Stmts...)
		case *syntax.ProcSubst:
			s.runBranch(n.Stmts...)
		case *syntax.Stmt:
			s.runBranch(n)
		default:
			return true
		}
		return false
	})
}

func (s *script) runCommand(statement *syntax.Stmt, call *syntax.CallExpr) {
	if len(call.Args) == 0 {
		for _, a := range call.Assigns {
			s.assign(a)
		}
		return
	}
	s.readCommand(statement, call)
	for _, word := range call.Args {
		s.forgetWrites(word)
	}
	if isInclude(call) {
		s.values = map[string][]string{}
	}
}

func (s *script) declare(clause *syntax.DeclClause) {
	// Flags such as -n, -i and -l change what a value means.
	plain := !slices.ContainsFunc(clause.Args, func(a *syntax.Assign) bool {
		return a.Name == nil && (a.Value == nil || strings.Trim(a.Value.Lit(), "-argx") != "")
	})
	for _, a := range clause.Args {
		if a.Name == nil || a.Naked && keepsValues(clause) {
			continue
		}
		if plain && !a.Naked {
			s.assign(a)
		} else {
			delete(s.values, a.Name.Value)
		}
	}
}

// longestValue bounds a known value, since a script can double one on each line.
const longestValue = 4096

// assign gives a variable its value, or makes it unknown.
func (s *script) assign(a *syntax.Assign) {
	if a.Name == nil {
		return
	}
	variable := a.Name.Value
	old, known := s.values[variable]
	items := s.itemsAfter(a, old)
	delete(s.values, variable)

	// An empty value is usually a setting for the user to fill in.
	if all := strings.Join(items, " "); all == "" || len(all) > longestValue {
		return
	}
	setsOnlyPart := a.Index != nil || a.Append && !known
	if setsOnlyPart || s.mayChangeAnytime(variable) {
		return
	}
	s.values[variable] = items
	s.assigned = append(s.assigned, variable)
}

// mayChangeAnytime reports whether this is the top level, and a function may set the variable.
func (s *script) mayChangeAnytime(variable string) bool {
	return !s.inFunction && s.setByFunction[variable]
}

// itemsAfter returns the value that an assignment makes of an old one.
func (s *script) itemsAfter(a *syntax.Assign, old []string) (items []string) {
	switch {
	case a.Array != nil:
		for _, element := range a.Array.Elems {
			if element.Index == nil && element.Value != nil {
				items = append(items, s.fields(element.Value)...)
			} else {
				items = append(items, unknown)
			}
		}
		if a.Append {
			items = slices.Concat(old, items)
		}
	case a.Value != nil:
		text := s.text(a.Value)
		if a.Append && len(old) == 1 {
			text = old[0] + text
		}
		items = []string{text}
	}
	return items
}

func (s *script) place(at syntax.Pos) textfile.Place { return s.code.PlaceOf(int(at.Offset())) }
