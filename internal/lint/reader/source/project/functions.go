package project

import (
	"slices"
	"strings"
	"unicode"

	"example.com/mq/internal/lint/reader/source/outline"
)

// named returns the first functions of a name in a file that keep accepts.
func named(f *outline.File, name string, keep func(*outline.Scope) bool) (found []*outline.Scope) {
	all := f.Functions[name]
	for _, function := range all[:min(len(all), mostWrites)] {
		if keep(function) {
			found = append(found, function)
		}
	}
	return found
}

func isMethod(function *outline.Scope) bool {
	return function.Outer.Kind == outline.Class || function.Owner != function.Outer.Owner
}

func isFree(function *outline.Scope) bool { return !isMethod(function) }

// Methods returns the overloads of a method of a class.
func (p *Project) Methods(from *outline.File, class, name string) []*outline.Scope {
	return inherited(p, from, class, 0, func(f *outline.File, class string) []*outline.Scope {
		return named(f, name, func(function *outline.Scope) bool { return function.Owner == class })
	})
}

// functions returns the overloads of the function that a bare name means at a token.
func (p *Project) functions(f *outline.File, at int, name string) []*outline.Scope {
	scope := f.ScopeAt(at)
	own := named(f, name, func(function *outline.Scope) bool {
		if isMethod(function) {
			return f.Language.HasImplicitThis && (function.Owner == scope.Owner || function.Outer.Kind == outline.Class && function.Outer.Encloses(scope))
		}
		return function.Outer.Encloses(scope) && function.Outer.Kind != outline.Literal || function.Outer.Kind == outline.Namespace
	})
	if len(own) > 0 {
		return own
	}
	if f.Language.HasImplicitThis && scope.Owner != "" {
		if methods := p.Methods(f, scope.Owner, name); len(methods) > 0 {
			return methods
		}
	}
	if bindings, isLocal := p.Lookup(f, at, name); f.Language.HasModules && len(bindings) > 0 {
		return p.boundFunctions(bindings[0], 0)
	} else if isLocal {
		return nil
	}
	for _, other := range p.Visible(f) {
		if found := named(other, name, isFree); len(found) > 0 {
			return found
		}
	}
	if f.Language == outline.Python || f.Language == outline.JavaScript && len(f.Imports) > 0 {
		return nil
	}
	return nearest(p, f, name, func(other *outline.File) []*outline.Scope {
		return named(other, name, func(function *outline.Scope) bool {
			if isMethod(function) {
				return importsMember(f, &outline.Binding{Class: function.Owner, Name: name})
			}
			return f.Language != outline.C || function.Header.Find("static") < 0
		})
	})
}

// boundFunctions returns the functions that an import gives a name to, or that a name is taken out of an object for.
func (p *Project) boundFunctions(b *outline.Binding, depth int) []*outline.Scope {
	var module *outline.File
	name := b.Name
	switch {
	case b.Kind == outline.Imported:
		module, name = p.Imported(b)
	case b.Kind != outline.Assigned:
	case len(b.Path) == 1 && b.Value.First() != "require" && hasSeveralWords(b.Path[0]):
		return nearest(p, b.File, b.Path[0], func(f *outline.File) []*outline.Scope { return f.Functions[b.Path[0]] })
	default:
		module, _ = p.Required(b.Value)
		name = append(b.Path[:len(b.Path):len(b.Path)], outline.DefaultExport)[0]
	}
	if module == nil || depth > 3 {
		return nil
	}
	if name == outline.DefaultExport && !module.Export.IsEmpty() {
		name = module.Export.LastWord()
	}
	for _, f := range append([]*outline.File{module}, p.Visible(module)...) {
		if found := named(f, name, isFree); len(found) > 0 {
			return found
		}
	}
	if again := module.Shared[name]; len(again) > 0 {
		return p.boundFunctions(again[0], depth+1)
	}
	return nil
}

func hasSeveralWords(name string) bool {
	name = strings.TrimSuffix(strings.Trim(name, "_"), "Async")
	return name != "" && (strings.Contains(name, "_") || strings.ToLower(name[1:]) != name[1:])
}

// Callee returns the function or the constructor of the project that a call runs, or nil.
func (p *Project) Callee(c *outline.Call) *outline.Scope {
	type callee struct{ *outline.Call }
	return Once(p, callee{c}, func() *outline.Scope { return p.findCallee(c) })
}

func (p *Project) findCallee(c *outline.Call) *outline.Scope {
	var candidates []*outline.Scope
	if c.Receiver.IsEmpty() {
		candidates = p.functions(c.File, c.At, c.Name)
	} else {
		candidates = p.methodsFor(c)
	}
	if len(candidates) == 0 && c.Name[0] >= 'A' && c.Name[0] <= 'Z' && !p.isOfForeignModule(c) {
		candidates = p.Constructors(c.File, c.Name)
	}
	return Overload(candidates, c.Arguments(), c.Scope())
}

func (p *Project) isOfForeignModule(c *outline.Call) bool {
	return !c.Receiver.IsEmpty() && len(p.Origin(c.Receiver).Modules) == 0
}

// Constructors returns those of a class. A class that has none, or that has parameters, stands for its own.
func (p *Project) Constructors(from *outline.File, name string) []*outline.Scope {
	classes := p.Classes(from, name)
	if len(classes) == 0 || len(classes[0].Parameters) > 0 {
		return classes
	}
	class := classes[0]
	constructor := class.Name
	switch from.Language {
	case outline.Python:
		constructor = "__init__"
	case outline.JavaScript, outline.Kotlin:
		constructor = "constructor"
	}
	if found := p.Methods(class.File, class.Name, constructor); len(found) > 0 {
		return found
	}
	return classes
}

// Overload picks the candidate that takes some arguments. It returns nil if files that are equally near each have one.
func Overload(candidates []*outline.Scope, arguments []outline.Argument, caller *outline.Scope) (best *outline.Scope) {
	bestMisfit := 0
	for _, function := range candidates {
		misfit := len(function.Parameters) - len(arguments)
		isVariadic := slices.ContainsFunc(function.Parameters, func(p outline.Parameter) bool { return p.IsRest })
		if misfit < 0 && !isVariadic && !function.Language.HasModules && function.Kind != outline.Class {
			continue
		}
		misfit = 2 * max(misfit, -misfit)
		if function.File == caller.File && function.Encloses(caller) || isStandIn(function) {
			misfit++
		}
		switch {
		case best == nil || misfit < bestMisfit:
			best, bestMisfit = function, misfit
		case misfit == bestMisfit && function.File != best.File && function.Owner == best.Owner:
			return nil
		}
	}
	return best
}

// isStandIn reports whether a method belongs to a class that only takes the place of the real one.
func isStandIn(function *outline.Scope) bool {
	return slices.ContainsFunc([]string{"Mock", "Fake", "Dummy", "Null", "Noop", "NoOp"}, func(word string) bool { return strings.Contains(function.Owner, word) })
}

// methodsFor returns the functions that a call with a receiver may run.
func (p *Project) methodsFor(c *outline.Call) []*outline.Scope {
	owner, isOwn := c.Scope().Owner, c.Receiver.Len() == 1 && outline.IsSelf(c.Receiver.First())
	if isOwn && owner == "" {
		return named(c.File, c.Name, isFree)
	}
	if isOwn {
		return p.Methods(c.File, owner, c.Name)
	}
	if first := c.Receiver.First(); first == "super" && c.Receiver.Len() <= 6 || first == "base" && c.Language == outline.CSharp {
		return p.baseMethods(c.File, owner, c.Name)
	}
	origin := p.Origin(c.Receiver)
	// A wrapper often has the name of the method that it wraps, and its class that of the client's.
	isOther := func(function *outline.Scope) bool { return function.File != c.File || !function.Encloses(c.Scope()) }
	for _, class := range origin.Classes[:min(len(origin.Classes), 4)] {
		if found := p.Methods(class.File, class.Owner, c.Name); slices.ContainsFunc(found, isOther) {
			return found
		}
	}
	for _, module := range origin.Modules {
		if found := named(module, c.Name, isOther); len(found) > 0 && !origin.IsForeign {
			return found
		}
	}
	if origin.IsForeign && len(origin.Classes) == 0 && !isModulePath(c) {
		return nil
	}
	pick := func(f *outline.File) []*outline.Scope {
		return named(f, c.Name, func(function *outline.Scope) bool { return isOther(function) && mayReceive(c, origin, function) })
	}
	if found := pick(c.File); len(found) > 0 {
		return found
	}
	return nearest(p, c.File, c.Name, pick)
}

func isModulePath(c *outline.Call) bool {
	return c.Language == outline.Rust && c.Receiver.First() == "crate"
}

// mayReceive reports whether a function can be the one that a call means, where no declaration leads to it.
func mayReceive(c *outline.Call, origin Origin, function *outline.Scope) bool {
	if len(origin.Classes) > 0 {
		class := function.Nearest(outline.Class)
		return class != nil && slices.ContainsFunc(Bases(class), func(base string) bool { return slices.Contains(origin.Types, base) })
	}
	if hasSeveralWords(c.Name) {
		return true
	}
	receiver := plain(c.Receiver.LastWord())
	if function.Outer.Kind == outline.Literal && function.File == c.File {
		return function.Text(function.Outer.From-2) == c.Receiver.Last()
	}
	isGeneric := receiver == "client" || receiver == "mqttclient" && function.File == c.File || len(receiver) < 4
	return !isGeneric && function.Owner != c.Scope().Owner && (strings.HasPrefix(plain(function.Owner), receiver) ||
		strings.HasSuffix(plain(function.Owner), receiver)) || !isGeneric && function.File != c.File && plain(stem(function.Path)) == receiver
}

func plain(name string) string {
	return strings.Map(func(r rune) rune {
		if strings.ContainsRune("_-.$", r) {
			return -1
		}
		return unicode.ToLower(r)
	}, name)
}

// Callers returns the calls of a function in all of the project.
func (p *Project) Callers(function *outline.Scope) []*outline.Call {
	switch event := EventOf(function); {
	case event != "":
		return p.emitters()[event]
	case function.Name == "":
		return nil
	case function.IsConstructor():
		type constructing struct{ *outline.Scope }
		return Once(p, constructing{function}, func() []*outline.Call {
			return slices.Concat(p.callsByCallee(function.Owner)[function], p.superCalls(function))
		})
	}
	return p.callsByCallee(function.Name)[function]
}

// callsByCallee returns the calls of all the functions of a name, by the function.
func (p *Project) callsByCallee(name string) map[*outline.Scope][]*outline.Call {
	type callers string
	return Once(p, callers(name), func() map[*outline.Scope][]*outline.Call {
		byCallee := map[*outline.Scope][]*outline.Call{}
		for _, s := range p.calls()[name] {
			for _, c := range p.callsIn(s.file())[name] {
				if callee := p.Callee(c); callee != nil {
					byCallee[callee] = append(byCallee[callee], c)
				}
			}
		}
		return byCallee
	})
}

func (p *Project) callsIn(f *outline.File) map[string][]*outline.Call {
	if f == nil {
		return nil
	}
	type calls struct{ *outline.File }
	return Once(p, calls{f}, func() map[string][]*outline.Call {
		byName := map[string][]*outline.Call{}
		for _, c := range f.Calls {
			byName[c.Name] = append(byName[c.Name], c)
		}
		return byName
	})
}

// CallsOf returns the calls in a file of whatever has a name.
func (p *Project) CallsOf(f *outline.File, name string) []*outline.Call { return p.callsIn(f)[name] }
