package shell

import (
	"cmp"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// maxCallDepth bounds how many functions and loops are followed inside each other.
const maxCallDepth = 32

// A frame is one call of a function, or one turn of a loop whose values are known.
type frame struct {
	outer    *frame
	function *function // nil for a loop
	depth    int
	ended    bool
	// guarded is set after a condition that may depend on an argument, and could not be worked out.
	guarded bool

	locals map[string]bool
	unsure map[string]bool // the variables that were set on the way to an early return
}

func (s *script) enter(f *function) *frame {
	entered := &frame{outer: s.frame, function: f}
	if f != nil {
		entered.locals, entered.unsure = map[string]bool{positional: true}, map[string]bool{}
	}
	if s.frame != nil {
		entered.depth, entered.guarded = s.frame.depth+1, s.frame.guarded
	}
	s.frame = entered
	return entered
}

func (s *script) leave() {
	s.frame.ended = true
	s.frame = s.frame.outer
}

// call returns the frame of the innermost function, or nil. Like the next methods, it takes a nil frame.
func (f *frame) call() *frame {
	for f != nil && f.function == nil {
		f = f.outer
	}
	return f
}

func (f *frame) isRunning(wanted *function) bool {
	for f != nil && f.function != wanted {
		f = f.outer
	}
	return f != nil
}

func (f *frame) isGuarded() bool { return f != nil && f.guarded }

func (f *frame) isLocal(variable string) bool { return f.call() != nil && f.call().locals[variable] }

func (f *frame) declareLocal(variable string) {
	if call := f.call(); call != nil {
		call.locals[variable] = true
	}
}

func (f *frame) noteEarlyReturn(way *scope) {
	if call := f.call(); call != nil {
		for variable := range way.values {
			call.unsure[variable] = true
		}
	}
}

// define makes a function known. Before its definition is reached, it replaces no other.
func (s *script) define(f *function, reached bool) {
	old := s.functions[f.name]
	// Of two definitions in different branches, the one that does nothing is for a dry run.
	if old == nil || reached && old != f && (f.effects.mayCall || !s.effectsOfCall(old).mayCall || s.effectsOfCall(f).mayCall) {
		s.functions[f.name] = f
		if len(s.callEffects) > 0 {
			s.callEffects, s.pastCalls = map[*function]effects{}, nil
		}
	}
}

func (s *script) redefine(declaration *syntax.FuncDecl) {
	if f := s.source.functionOf[declaration.Body]; f != nil {
		s.define(f, true)
	}
}

// defineAliases makes a function of each alias that may run a client.
func (s *script) defineAliases(c command) {
	for _, arg := range c.args[1:] {
		name, text, found := strings.Cut(arg.text, "=")
		if !found || !MayCallMQTT(text) && !holdsClient([]field{arg.suffix(text)}) {
			continue
		}
		rest := field{text: `"$@"`, pieces: []piece{{text: `"$@"`, at: arg.at}}, at: arg.at}
		if src := s.parseString(c, joinFields([]field{arg.suffix(text), rest}, " ")); src != nil && len(src.statements) > 0 {
			src.isAlias = true
			s.define(&function{name, part{src, src.statements}, effects{mayCall: true}}, true)
		}
	}
}

// callFunction follows a function with the arguments of one call.
func (s *script) callFunction(f *function, c command) {
	e := s.effectsOfCall(f)
	tooDeep := s.frame != nil && s.frame.depth+1 >= maxCallDepth
	// Half the budget is kept for the functions that may run a client.
	isWanted := e.mayCall || (len(e.writes) > 0 || s.capture != nil) && s.spent < s.budget/2
	if !isWanted || tooDeep || s.hasSpent(1) {
		if e.mayCall {
			s.skipOverLimit(c.call)
		}
		s.forgetAll(e.writes)
		s.mayPrint()
		return
	}
	capture := s.capture
	if redirectsOutput(c.statement) || capture != nil && capture.unsure {
		s.capture = nil
	}
	if !s.repeatCall(f, c) {
		s.returnFrom(s.rememberCall(f, c))
	}
	s.capture = capture
}

// runCall follows the body of a function, and returns its frame and what it did to variables.
func (s *script) runCall(f *function, c command) (called *frame, body *scope) {
	s.spent += len(f.source.textOf(f.statements[0]))
	body = s.inScope(func() {
		called = s.enterCall(f, c)
		s.runPart(f.part)
		s.leave()
	})
	return called, body
}

// enterCall starts a frame with the command's arguments, and the assignments before it.
func (s *script) enterCall(f *function, c command) *frame {
	args := c.args[1:]
	called := s.enter(f)
	for _, a := range c.call.Assigns {
		s.assign(a)
	}
	for variable := range s.scope.values {
		called.locals[variable] = true
	}
	passed := make([]field, len(args))
	for i, arg := range args {
		passed[i] = arg.passedAs(argument{frame: called, source: s.source, command: c.call, at: arg.at})
	}
	whole := &argument{frame: called, source: s.source, command: c.call, at: c.args[0].at}
	s.scope.put(positional, value{known: true, items: passed, from: whole, local: true})
	return called
}

// returnFrom takes over what a function did to the global variables.
func (s *script) returnFrom(called *frame, body *scope) {
	for variable := range body.values {
		if !called.locals[variable] {
			v := s.lookUpIn(body, variable)
			v.time, v.local = s.now(), s.frame.isLocal(variable)
			s.scope.put(variable, v)
		}
	}
	for variable := range called.unsure {
		if !called.locals[variable] {
			s.forget(variable)
		}
	}
	s.scope.included = s.scope.included || body.included
	if body.jump == leaveScript {
		s.scope.jump = leaveScript
	}
}

// partsOf returns the functions of some files. Those that nothing calls by name come first, since they may call the others.
func (s *script) partsOf(files ...*source) []part {
	var first, rest []part
	var functions []*function
	for _, src := range files {
		functions = append(functions, src.functions...)
	}
	for _, f := range functions {
		switch {
		case !s.effectsOfCall(f).mayCall:
		case slices.ContainsFunc(s.files, func(file *source) bool { return file.commands[f.name] }):
			rest = append(rest, f.part)
		default:
			first = append(first, f.part)
		}
	}
	return append(first, rest...)
}

// runUnreached follows those of some parts that have not been run, and then those of ruledOut
// from first on that own accepts. These may run at any time, so they know only the variables that never change.
func (s *script) runUnreached(parts []part, first int, own func(part) bool) {
	for _, p := range parts {
		s.runAlone(p)
	}
	// The list grows while it is gone through.
	for done := first; done != len(s.ruledOut); done++ {
		if p := s.ruledOut[done]; own(p) {
			s.runAlone(p)
		}
	}
}

func (s *script) runAlone(p part) {
	if s.reached[p.statements[0]] != nil {
		return
	}
	s.inScope(func() {
		s.scope.inherits = func(variable string) bool { return variable != positional && s.writesOf(variable) <= 1 }
		s.enter(cmp.Or(p.source.functionOf[p.statements[0]], &function{part: p}))
		s.runPart(p)
		s.leave()
	})
}
