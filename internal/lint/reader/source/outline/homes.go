package outline

import (
	"cmp"
	"slices"
	"strings"
)

// placeBindings finds the variable that each binding writes to.
func (p *parser) placeBindings() {
	slices.SortStableFunc(p.bindings, func(a, b *Binding) int { return a.At - b.At })
	globals := p.pythonGlobals()
	for _, b := range p.bindings {
		if b.Home == nil && !b.isMember {
			b.Home = p.declaringScope(b, globals)
		}
		if b.Home != nil && b.Home.isLocal() {
			b.Home.addLocal(b.Name, nil)
		}
	}
	for _, b := range p.bindings {
		variable, field, isPath := strings.Cut(b.Name, ".")
		if isPath && !b.isMember && (b.Kind == Assigned || b.Kind == Formatted) {
			p.Fields[field] = append(p.Fields[field], b)
		}
		if b.Home == nil && !b.isMember {
			b.Home = b.Scope().HomeOf(variable)
		}
		if b.Home != nil && b.Home.isLocal() {
			b.Home.addLocal(b.Name, b)
		} else {
			p.share(b)
		}
	}
}

func (s *Scope) isLocal() bool { return s.Kind < Class }

func (s *Scope) addLocal(name string, b *Binding) {
	if s.Locals == nil {
		s.Locals = map[string][]*Binding{}
	}
	writes := s.Locals[name]
	if b != nil {
		writes = append(writes, b)
	}
	s.Locals[name] = writes
}

// HomeOf returns the scope of the local variable that a name means in s, or nil if it means none.
func (s *Scope) HomeOf(name string) *Scope {
	for ; s != nil; s = s.Outer {
		if _, found := s.Locals[name]; found {
			return s
		}
	}
	return nil
}

func (p *parser) share(b *Binding) {
	switch {
	case b.Home != nil:
		b.Class = b.Home.Owner
	case b.isMember:
		b.Class = cmp.Or(b.Class, b.Scope().Owner)
	default:
		// The write is to whatever was declared under its name, or else to a member that another file declares.
		variable, _, _ := strings.Cut(b.Name, ".")
		isGlobal := slices.ContainsFunc(p.Shared[variable][:min(len(p.Shared[variable]), 8)], func(d *Binding) bool { return d.Class == "" })
		if p.Language.HasImplicitThis && !isGlobal {
			b.Class = b.Scope().Owner
		}
	}
	b.Home = cmp.Or(b.Home, b.Scope().Nearest(Class, Namespace, Root))
	p.Shared[b.Name] = append(p.Shared[b.Name], b)
}

// A global is a name that a Python function declares not to be its own.
type global struct {
	function *Scope
	name     string
}

func (p *parser) pythonGlobals() map[global]bool {
	globals := map[global]bool{}
	for i, t := range p.Tokens {
		if p.Language == Python && (t.Text == "global" || t.Text == "nonlocal") && t.StartsLine {
			for _, name := range p.restOfLine(i + 1).Split(",") {
				globals[global{p.ScopeAt(i).Nearest(Function), name.First()}] = true
			}
		}
	}
	return globals
}

// declaringScope returns the scope in which a binding makes a new variable, or nil if it writes to an old one.
func (p *parser) declaringScope(b *Binding, globals map[global]bool) *Scope {
	outer := b.Scope().Nearest(Function, Class, Root)
	switch {
	case strings.Contains(b.Name, "."):
		return nil
	case p.Language == Python:
		if b.Kind != Assigned && b.Kind != Declared || globals[global{outer, b.Name}] {
			return nil
		}
		return outer
	case !b.declares:
		return nil
	case p.Language == JavaScript && b.Lead.Last() == "var":
		return outer
	}
	return b.Scope()
}
