package shell

import (
	"maps"
	"slices"

	"mvdan.cc/sh/v3/syntax"

	"example.com/mq/internal/lint/model"
)

// The effects of some code are what it may do, as far as its text shows.
type effects struct {
	mayCall  bool     // it may run a client
	includes bool     // it has an include
	writes   []string // the variables that it may set, but for the local ones
	locals   []string
	commands []string // the names that it runs
}

func (src *source) effectsOf(node syntax.Node) effects {
	var e effects
	writes, locals, commands := map[string]bool{}, map[string]bool{}, map[string]bool{}
	syntax.Walk(node, func(node syntax.Node) bool {
		writesAt(node, func(variable string) { writes[variable] = true })
		switch n := node.(type) {
		case *syntax.FuncDecl:
			return false
		case *syntax.DeclClause:
			for _, a := range n.Args {
				if a.Name != nil && isLocal(n) {
					locals[a.Name.Value] = true
				}
			}
		case *syntax.CallExpr:
			if len(n.Args) > 0 {
				name := commandName(n)
				commands[name] = true
				e.includes = e.includes || isInclude(name)
				e.mayCall = e.mayCall || name == "" || model.HasUnknown(name) || mayRunClient(name) ||
					slices.ContainsFunc(n.Args, func(word *syntax.Word) bool { return mosquittoCommand(word.Lit()) != "" })
			}
		case *syntax.Redirect:
			e.mayCall = e.mayCall || n.Hdoc != nil && MayCallMQTT(src.textOf(n.Hdoc))
		}
		return true
	})
	if writes[positional] {
		locals[positional] = true
	}
	maps.DeleteFunc(writes, func(variable string, _ bool) bool { return locals[variable] })
	e.writes, e.locals, e.commands = slices.Collect(maps.Keys(writes)), slices.Collect(maps.Keys(locals)), slices.Sorted(maps.Keys(commands))
	return e
}

// mayRunClient reports whether a program is a client, or can run other commands.
func mayRunClient(name string) bool {
	program := programOf(name)
	return mosquittoCommand(name) != "" || isWrapper(name) || isInclude(name) || runsString(program) ||
		slices.Contains([]string{"aws", "mq", "mqtt", "mqttx", "tedge", "pub", "sub", "eval", "trap", "alias"}, program)
}

// withCallees adds the effects of the functions that some code calls, and of those that they call.
func (s *script) withCallees(e effects) effects {
	e.writes = slices.Clone(e.writes)
	seen := map[*function]bool{}
	for queue := slices.Clone(e.commands); len(queue) > 0; queue = queue[1:] {
		f := s.functions[queue[0]]
		if f == nil || seen[f] {
			continue
		}
		if s.hasSpent(1) {
			e.mayCall = true
			break
		}
		seen[f] = true
		callee := f.effects
		e.mayCall = e.mayCall || callee.mayCall
		e.writes = append(e.writes, callee.writes...)
		queue = append(queue, callee.commands...)
		s.spent += costOfPiece * (1 + len(callee.writes) + len(callee.commands))
	}
	return e
}

// effectsOfCall returns all that a call of a function may do.
func (s *script) effectsOfCall(f *function) effects {
	e, found := s.callEffects[f]
	if !found {
		e = s.withCallees(f.effects)
		s.callEffects[f] = e
	}
	return e
}

func (s *script) forgetAll(variables []string) {
	s.spent += len(variables)
	for _, variable := range variables {
		s.forget(variable)
	}
}

// writesOf returns how many places in the script and its includes may set a variable.
func (s *script) writesOf(variable string) (n int) {
	for _, src := range s.files {
		n += src.writes[variable]
	}
	return n + s.otherWrites[variable]
}

func (s *script) isSetByFunction(variable string) bool {
	return slices.ContainsFunc(s.files, func(src *source) bool { return src.setByFunction[variable] })
}

func (s *script) isExported(variable string) bool {
	_, given := s.environment[variable]
	return given || slices.ContainsFunc(s.files, func(src *source) bool { return src.exported[variable] })
}

func (s *script) runsOtherCode() bool {
	return slices.ContainsFunc(s.files, func(src *source) bool { return src.runsOtherCode })
}
