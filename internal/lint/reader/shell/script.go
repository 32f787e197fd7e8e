package shell

import (
	"slices"
	"strconv"

	"mvdan.cc/sh/v3/syntax"

	"example.com/mq/internal/lint/model"
	"example.com/mq/internal/lint/reader"
)

// A script is the state of following one shell script, with the files that it includes.
type script struct {
	options     reader.Options
	environment map[string]string // nil for a script that is a file of its own
	image       Image             // the one that the code runs in
	results     *results
	missing     *results // the includes that were not found

	files       []*source // the script, and then each file that it has included
	including   []string  // the paths of the files that are being run
	functions   map[string]*function
	callEffects map[*function]effects
	otherWrites map[string]int // how often the environment and strings that were run set each variable

	source  *source // the code that is being run
	scope   *scope
	frame   *frame   // nil outside functions and loops
	capture *capture // nil outside $(...)
	outputs map[*syntax.CmdSubst]field
	clock   int

	reached  map[*syntax.Stmt]*source // the statements in functions and loops that have been run, or with nil ruled out
	ruledOut []part                   // the statements that the arguments of some call kept from running

	pastCalls       map[*syntax.CallExpr]*pastCall
	reads           []variableRead // those of the calls that are running
	outermostCaller int            // the least depth of a frame at whose argument a use was placed

	hasUnknownTopic bool // some topic starts with an unknown
	inHealthCheck   bool // the code that is being run is that of docker's --health-cmd

	argumentReads int // how often a known value from an argument has been expanded
	clientCalls   int
	nesting       int  // how many strings are being run inside each other
	unrolling     int  // how many of the enclosing loops are being unrolled
	unrolledBytes int  // the size of all the loops that were read again
	overLimit     bool // a limit has been reported
	spent, budget int  // in bytes of code that was read again, and of values that were expanded
}

const (
	// A script may spend leastBudget, and budgetPerByte for each byte of its files.
	leastBudget   = 8 << 20
	budgetPerByte = 16
	costOfPiece   = 16
	costOfClient  = 256
)

// hasSpent reports whether the script has spent so many times its budget.
func (s *script) hasSpent(times int) bool { return s.spent/times > s.budget }

// follow runs a script, and then the parts of its own file that this did not reach.
func follow(src *source, environment map[string]string, image Image, options reader.Options) *script {
	s := &script{
		image:       image,
		options:     options,
		environment: environment,
		results:     newResults(),
		missing:     newResults(),
		functions:   map[string]*function{},
		callEffects: map[*function]effects{},
		otherWrites: map[string]int{},
		scope:       &scope{},
		outputs:     map[*syntax.CmdSubst]field{},
		reached:     map[*syntax.Stmt]*source{},
		budget:      leastBudget,
	}
	for variable, text := range environment {
		s.otherWrites[variable]++
		s.set(variable, []field{newField(text, nil)})
	}
	s.runFile(src)
	s.runUnreached(s.partsOf(src), 0, func(p part) bool { return !slices.Contains(s.files[1:], p.source) })
	return s
}

// runSource runs all of a source in the current scope.
func (s *script) runSource(src *source) {
	for _, f := range src.functions {
		s.define(f, false)
	}
	s.runPart(part{src, src.statements})
}

func (s *script) runPart(p part) {
	outer := s.source
	s.source = p.source
	s.run(p.statements)
	s.source = outer
}

// run follows statements one after the other, and returns whether the last succeeds.
func (s *script) run(statements []*syntax.Stmt) (result truth) {
	for i, statement := range statements {
		if s.frame != nil {
			if i > 0 && s.scope.jump != noJump {
				s.ruleOut(statements[i:])
				return maybe
			}
			s.reached[statement] = s.source
		}
		for _, redirection := range statement.Redirs {
			s.runSubstitutions(redirection)
		}
		result = s.runStatement(statement)
		if statement.Negated {
			result = result.negated()
		}
	}
	return result
}

func (s *script) runStatement(statement *syntax.Stmt) truth {
	switch command := statement.Cmd.(type) {
	case *syntax.CallExpr:
		s.runSubstitutions(command)
		return s.runCommand(statement, command)
	case *syntax.DeclClause:
		s.runSubstitutions(command)
		s.declare(command)
	case *syntax.Block:
		return s.run(command.Stmts)
	case *syntax.BinaryCmd:
		return s.runBinary(command)
	case *syntax.IfClause:
		s.runIf(command)
	case *syntax.CaseClause:
		s.runCase(command)
	case *syntax.WhileClause:
		s.runWhile(command)
	case *syntax.ForClause:
		s.runFor(command)
	case *syntax.TestClause:
		s.runSubstitutions(command)
		return s.testExpression(command.X)
	case *syntax.ArithmCmd, *syntax.LetClause:
		s.runSubstitutions(command)
		s.forgetAll(s.source.effectsOf(command).writes)
		s.argumentReads++ // a bare name in arithmetic may be that of an argument's copy
	case *syntax.FuncDecl:
		s.redefine(command)
	case nil:
	default:
		s.runSubstitutions(command)
	}
	return maybe
}

// runSubstitutions follows each list of statements within a node as a subshell.
func (s *script) runSubstitutions(node syntax.Node) {
	syntax.Walk(node, func(node syntax.Node) bool {
		switch n := node.(type) {
		case *syntax.CmdSubst:
			s.substitute(n)
		case *syntax.ProcSubst:
			s.inScope(func() { s.run(n.Stmts) })
		case *syntax.Subshell:
			s.inScope(func() { s.run(n.Stmts) })
		case *syntax.Stmt:
			s.inScope(func() { s.run([]*syntax.Stmt{n}) })
		case *syntax.ArithmExp:
			s.forgetAll(s.source.effectsOf(n).writes)
			return true
		default:
			return true
		}
		return false
	})
}

// A command is a simple command with its words expanded.
type command struct {
	statement *syntax.Stmt
	call      *syntax.CallExpr
	args      []field
}

func (s *script) runCommand(statement *syntax.Stmt, call *syntax.CallExpr) truth {
	c := command{statement, call, s.fields(call.Args...)}
	if len(c.args) == 0 {
		for _, a := range call.Assigns {
			s.assign(a)
		}
		return maybe
	}
	name := c.args[0].text
	if name == "[" || name == "test" {
		return s.testCommand(c.args)
	}
	if s.runBuiltin(c) {
		return maybe
	}
	if f := s.functions[name]; f != nil && !s.frame.isRunning(f) {
		s.callFunction(f, c)
	} else {
		s.runProgram(c)
	}
	write := s.forget
	if name == "read" || name == "unset" {
		write = func(variable string) { s.set(variable, []field{newField("", nil)}) }
	}
	for _, word := range call.Args[1:] {
		writesOfWord(word, write)
	}
	if name == "unset" {
		s.forgetArraysOf(c.args[1:])
	}
	// OpenWrt's config_get VARIABLE SECTION OPTION DEFAULT.
	if name == "config_get" && len(c.args) == 5 {
		s.scope.put(c.args[1].text, value{time: s.now(), local: s.frame.isLocal(c.args[1].text), guesses: guessesFrom(c.args[4])})
	}
	return maybe
}

// runBuiltin follows a command that changes the state of the shell, and reports whether it is one.
func (s *script) runBuiltin(c command) bool {
	name, args := c.args[0].text, c.args[1:]
	switch {
	case isInclude(name):
		s.include(c)
	case name == "eval":
		s.eval(c)
	case name == "alias":
		s.defineAliases(c)
	case name == "shift":
		s.shift(args)
	case name == "set" && len(args) > 0 && args[0].text == "--":
		s.setArguments(args[1:])
	case name == "set" && setsArguments(c.call):
		s.forget(positional)
	case name == "printf" && len(args) > 2 && args[0].text == "-v":
		text, known := formatted(args[2:])
		if !known {
			text = newField(unknown, nil)
		}
		s.set(args[1].text, []field{text})
	case name == ":" || name == "set":
	default:
		j := slices.Index([]string{nextTurn: "continue", leaveLoop: "break", leaveFunction: "return", leaveScript: "exit"}, name)
		s.scope.jump = max(s.scope.jump, jump(max(j, 0)))
		return j > 0
	}
	return true
}

func (s *script) setArguments(items []field) {
	v := s.lookUp(positional)
	s.scope.put(positional, value{known: len(items) <= longestValue, items: items, from: v.from, local: true})
}

func (s *script) shift(args []field) {
	count := "1"
	if len(args) > 0 {
		count = args[0].text
	}
	v := s.lookUp(positional)
	n, err := strconv.Atoi(count)
	if err != nil || n < 0 || !v.known {
		s.forget(positional)
		return
	}
	s.setArguments(withoutFirst(v.items, n))
}

// runProgram follows a command that is neither a function nor a builtin.
func (s *script) runProgram(c command) {
	s.print(c.statement, c.args)
	if s.readCommand(c) {
		return
	}
	s.readVariableCall(c)
	s.runWrittenScript(c)
	s.skipForeignCode(c)
	if !model.HasUnknown(programOf(c.args[0].text)) {
		return
	}
	// The command may be any function, and in a string that eval runs it may be an assignment.
	s.scope.unknownCall = s.now()
	if s.nesting > 0 {
		s.scope.unreadCode = s.now()
	}
}
