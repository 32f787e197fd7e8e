package lint

import (
	"maps"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"example.com/mq/internal/text/textfile"
)

// A script is a shell script under inspection. This file follows its variables,
// shellword.go expands its words, shellloop.go tries the values of its loops, and
// shellcall.go reads its MQTT commands.
//
// A variable has a value only where every way through the script gives it the
// same one. Anything that might change it makes it unknown.
type script struct {
	*checker
	file *textfile.File

	values  map[string][]string // an array's items, or a scalar as one
	changes []string            // the variables that were given values, in order
	// writes counts the places that may set each variable, and inFunctions holds
	// those that a function may set, at any time.
	writes      map[string]int
	inFunctions map[string]bool
	inFunction  bool
	includes    bool // it runs code from elsewhere
	unrolled    int  // the bytes of loops that were read again

	functions     []*syntax.FuncDecl
	functionNames map[string]bool
	subscriptions []*subscription
}

func (c *checker) checkShell(file *textfile.File) error {
	if !mayCallMQTT(file.Text) {
		return nil
	}
	parsed, err := parseShell(file)
	if err != nil {
		return err
	}
	s := &script{checker: c, file: file, values: map[string][]string{}, writes: map[string]int{}, inFunctions: map[string]bool{}, functionNames: map[string]bool{}}
	s.survey(parsed)
	s.run(parsed.Stmts)

	// A function may be called at any time, so it knows only what never changes.
	maps.DeleteFunc(s.values, func(variable string, _ []string) bool { return s.writes[variable] > 1 })
	constants, values := maps.Clone(s.values), s.values
	s.inFunction = true
	for _, function := range s.functions {
		s.branch(function.Body)
		s.values = values // an included file puts them aside
		eachWrite(function.Body, func(variable string) {
			delete(values, variable)
			if items, isConstant := constants[variable]; isConstant {
				values[variable] = items
			}
		})
	}
	c.checkGroups(s.subscriptions)
	c.findings = dropRepeats(c.findings)
	return nil
}

// mayCallMQTT spares most scripts the parser, and their faults a report.
func mayCallMQTT(text string) bool {
	return strings.Contains(text, "mosquitto_") || strings.Contains(text, "mq") && slices.ContainsFunc(strings.Fields(text), func(word string) bool {
		return slices.Contains([]string{"sub", "pub", "rr", "work", "match", "route"}, word)
	})
}

func (s *script) survey(parsed *syntax.File) {
	eachWrite(parsed, func(variable string) { s.writes[variable]++ })
	syntax.Walk(parsed, func(node syntax.Node) bool {
		if function, ok := node.(*syntax.FuncDecl); ok {
			if s.functions = append(s.functions, function); function.Name != nil {
				s.functionNames[function.Name.Value] = true
			}
			eachWrite(function.Body, func(variable string) { s.inFunctions[variable] = true })
		}
		s.includes = s.includes || isInclude(node)
		return true
	})
}

func isInclude(node syntax.Node) bool {
	call, ok := node.(*syntax.CallExpr)
	return ok && len(call.Args) > 0 && slices.Contains([]string{".", "source", "eval"}, call.Args[0].Lit())
}

// eachWrite names what node may set. A bare word counts, since read, getopts and
// many a script's own functions take the name of the variable to set.
func eachWrite(node syntax.Node, write func(variable string)) {
	syntax.Walk(node, func(node syntax.Node) bool {
		switch n := node.(type) {
		case *syntax.Assign:
			if n.Name != nil && !n.Naked {
				write(n.Name.Value)
			}
		case *syntax.DeclClause:
			for _, a := range n.Args {
				if a.Naked && a.Name != nil && n.Variant.Value != "export" && n.Variant.Value != "readonly" {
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

func (s *script) forgetWrites(node syntax.Node) {
	eachWrite(node, func(variable string) { delete(s.values, variable) })
}

func (s *script) run(statements []*syntax.Stmt) {
	for _, statement := range statements {
		switch command := statement.Cmd.(type) {
		case *syntax.CallExpr:
			s.inside(command)
			s.command(statement, command)
		case *syntax.DeclClause:
			s.inside(command)
			s.declare(command)
		case *syntax.Block:
			s.run(command.Stmts)
		case *syntax.WhileClause, *syntax.ForClause:
			s.forgetWrites(command) // a later turn sees what an earlier one set
			s.inside(command)
		case *syntax.ArithmCmd, *syntax.LetClause:
			s.forgetWrites(command)
		case nil, *syntax.FuncDecl:
		default:
			s.inside(command)
		}
		for _, redirection := range statement.Redirs {
			s.inside(redirection)
		}
	}
}

// branch runs statements that may or may not run, or run in a subshell.
func (s *script) branch(statements ...*syntax.Stmt) {
	mark := len(s.changes)
	s.run(statements)
	for _, variable := range s.changes[mark:] {
		delete(s.values, variable)
	}
	s.changes = s.changes[:mark]
}

// inside runs each list of statements within node as a branch.
func (s *script) inside(node syntax.Node) {
	syntax.Walk(node, func(node syntax.Node) bool {
		switch n := node.(type) {
		case *syntax.IfClause:
			for ; n != nil; n = n.Else {
				s.branch(slices.Concat(n.Cond, n.Then)...)
			}
		case *syntax.WhileClause:
			s.branch(slices.Concat(n.Cond, n.Do)...)
		case *syntax.ForClause:
			s.inside(n.Loop)
			s.branch(n.Do...)
			s.unroll(n)
		case *syntax.CaseItem:
			s.branch(n.Stmts...)
		case *syntax.Subshell:
			s.branch(n.Stmts...)
		case *syntax.CmdSubst:
			s.branch(n.Stmts...)
		case *syntax.ProcSubst:
			s.branch(n.Stmts...)
		case *syntax.Stmt:
			s.branch(n)
		default:
			return true
		}
		return false
	})
}

func (s *script) command(statement *syntax.Stmt, call *syntax.CallExpr) {
	if len(call.Args) == 0 {
		for _, a := range call.Assigns {
			s.assign(a)
		}
		return
	}
	s.checkCall(statement, call)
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
		switch {
		case a.Name == nil, a.Naked && (clause.Variant.Value == "export" || clause.Variant.Value == "readonly"):
		case plain && !a.Naked:
			s.assign(a)
		default:
			delete(s.values, a.Name.Value)
		}
	}
}

// longestValue stops a value that doubles on each line.
const longestValue = 4096

func (s *script) assign(a *syntax.Assign) {
	if a.Name == nil {
		return
	}
	var items []string
	old, known := s.values[a.Name.Value]
	switch {
	case a.Array != nil:
		for _, element := range a.Array.Elems {
			if element.Index == nil && element.Value != nil {
				items = append(items, s.fields(element.Value)...)
			} else {
				items = append(items, string(unknown))
			}
		}
		if a.Append {
			items = slices.Concat(old, items)
		}
	case a.Value != nil:
		if items = []string{s.text(a.Value)}; a.Append && len(old) == 1 {
			items[0] = old[0] + items[0]
		}
	}
	delete(s.values, a.Name.Value)
	// An empty value is usually a setting for the user to fill in.
	if all := strings.Join(items, " "); all != "" && len(all) <= longestValue && a.Index == nil && (known || !a.Append) && (s.inFunction || !s.inFunctions[a.Name.Value]) {
		s.values[a.Name.Value] = items
		s.changes = append(s.changes, a.Name.Value)
	}
}

func (s *script) place(at syntax.Pos) textfile.Place { return s.file.PlaceOf(int(at.Offset())) }
