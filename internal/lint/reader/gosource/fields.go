package gosource

import (
	"go/ast"
	"slices"
)

// This file is about what any part of the program can write to: fields and top-level variables.

// writesByTarget is the writes to one name outside tests, by the name in the declaration of what they write to.
type writesByTarget struct {
	declared map[*ast.Ident][]*write
	// hasUntyped is set when one assigns to a field of a value whose type is not known.
	hasUntyped bool
}

func (p *program) writesNamed(name string, f *file) *writesByTarget {
	key := keyOf(name, f)
	if p.writes[key] != nil {
		return p.writes[key]
	}
	all := &writesByTarget{declared: map[*ast.Ident][]*write{}}
	for _, source := range p.filesWith(key) {
		for _, w := range source.writes[name] {
			if source.isTest() {
				break
			}
			target, isTyped := p.targetOf(w)
			all.declared[target] = append(all.declared[target], w)
			all.hasUntyped = all.hasUntyped || !isTyped
		}
	}
	p.writes[key] = all
	return all
}

func (p *program) targetOf(w *write) (declared *ast.Ident, isTyped bool) {
	if w.kind == keyed {
		return p.ownMember(p.typeOf(w.file, w.key), nameOf(w.target)).name, true
	}
	if s := p.symbolOf(w.file, w.target); s != nil {
		return s.name, true
	}
	field, ok := w.target.(*ast.SelectorExpr)
	if !ok || p.importOf(w.file, field.X) != nil {
		return nil, true
	}
	owner := p.typeOf(w.file, field.X)
	return p.memberOf(owner, field.Sel.Name).name, !owner.isUnknown()
}

func (p *program) writesTo(name *ast.Ident, f *file) []*write {
	return p.writesNamed(name.Name, f).declared[name]
}

// evalTopLevel returns a constant, or the one default of a variable.
func (e *evaluator) evalTopLevel(s *symbol) []value {
	if s == nil || len(s.writes) == 0 {
		return nil
	}
	return e.remember(s.name, func(e *evaluator) []value {
		values := e.evalWrite(scope{}, s.writes[0])
		if s.isConstant {
			return renamed(values, s.name.Name)
		}
		for _, w := range e.writesTo(s.name, s.file) {
			isDecoded := w.kind == addressed && !isFlagVariable(w) && values[0].kind == composite
			if !isDecoded {
				values = slices.Concat(values, e.evalWrite(scope{}, w))
			}
		}
		return renamed(agreed(values, s.name.Name), s.name.Name)
	})
}

// evalField returns a field from the literal that made its struct, if that is known, and otherwise its one default.
func (e *evaluator) evalField(in scope, n *ast.SelectorExpr) []value {
	m := e.memberOf(e.typeOf(in.file, n.X), n.Sel.Name)
	if m.name == nil {
		return nil
	}
	e.noteField(m, n)
	if e.isAssigned(m) {
		return doubtedUnlessSetting(m, e.defaultOf(m))
	}
	// The struct is evaluated for its literal only, which the callers of a constructor do not agree on.
	before, isDefault := e.need, e.isDefault
	e.need, e.isDefault = need{}, false
	structs := e.eval(in, n.X)
	needed := need{parameter: e.need.parameter, isField: true}
	e.need, e.isDefault = before, isDefault

	var values []value
	for _, s := range structs {
		if s.kind == composite && e.typeOf(s.scope.file, s.literal).node == m.owner.node {
			values = append(values, under(s.choices, e.evalEntry(s, m))...)
			continue
		}
		byDefault := e.defaultOf(m)
		if !byDefault[0].isKnown() && byDefault[0].kind == text && e.need.parameter == nil {
			e.need = needed
		}
		values = append(values, under(s.choices, doubtedUnlessSetting(m, byDefault))...)
	}
	return renamed(values, n.Sel.Name)
}

// doubtedUnlessSetting marks the values that a field has in some struct. That one may only ever subscribe, though its type can publish.
func doubtedUnlessSetting(m member, values []value) []value {
	if isConfiguration(m) {
		return values
	}
	return under([]choice{{among: m.name, isDoubtful: true}}, values)
}

// isAssigned reports whether a field can change after its struct has been made.
func (p *program) isAssigned(m member) bool {
	is, found := p.assigned[m.name]
	if !found {
		is = p.writesNamed(m.name.Name, m.owner.file).hasUntyped ||
			slices.ContainsFunc(p.writesTo(m.name, m.owner.file), func(w *write) bool { return w.kind != keyed })
		p.assigned[m.name] = is
	}
	return is
}

func (e *evaluator) evalEntry(s value, m member) []value {
	entry := fieldIn(s.literal, m)
	switch {
	case entry != nil && m.field.Tag != nil:
		return withoutPlaceholders(e.eval(s.scope, entry), m.name.Name)
	case entry != nil:
		return e.eval(s.scope, entry)
	case isConfiguration(m):
		return agreed(e.declaredDefaults(m), m.name.Name)
	}
	return unknown(m.name.Name)
}

// fieldIn returns what a literal gives to a field, by name or by position, or nil.
func fieldIn(l *ast.CompositeLit, m member) ast.Expr {
	if m.position < len(l.Elts) && isPositional(l) {
		return l.Elts[m.position]
	}
	return entryOf(l, m.name.Name)
}

func isPositional(l *ast.CompositeLit) bool {
	_, isKeyed := l.Elts[0].(*ast.KeyValueExpr)
	return !isKeyed
}

// defaultOf returns the one value that the program gives to a field, in whatever struct.
func (e *evaluator) defaultOf(m member) []value {
	name := m.name.Name
	values := e.remember(m.name, func(e *evaluator) (values []value) {
		switch {
		case e.writesNamed(name, m.owner.file).hasUntyped:
			return unknown(name)
		case isConfiguration(m):
			values = e.declaredDefaults(m)
		// A decoder fills such a struct with data, of which a value in the code is only one example.
		case m.field.Tag != nil:
			return unknown(name)
		}
		for _, l := range e.literalsOf(m.owner) {
			switch entry := fieldIn(l.CompositeLit, m); {
			case isPositional(l.CompositeLit) && entry != nil:
				values = append(values, e.eval(scope{file: l.file}, entry)...)
			case entry == nil && !isConfiguration(m) && !e.isAssigned(m), !e.step():
				return unknown(name)
			}
		}
		for _, w := range e.writesTo(m.name, m.owner.file) {
			values = append(values, e.evalWrite(scope{}, w)...)
		}
		return renamed(agreed(values, name), name)
	})
	if values[0].kind == text && values[0].isBlank() && values[0].field == nil {
		values[0].field = &m
	}
	if values[0].field != nil {
		e.fields = append(e.fields, values[0].field.name)
	}
	return values
}

// literalsOf returns the literals of a struct type in its own package, less empty ones and those of tests.
func (p *program) literalsOf(t goType) []*literal {
	pkg := packageOf(t.file)
	if pkg.literals == nil {
		pkg.literals = map[*ast.StructType][]*literal{}
		for _, f := range pkg.files {
			for _, l := range f.literals {
				if f.isTest() || len(l.Elts) == 0 {
					continue
				}
				if of, ok := p.typeOf(f, l.CompositeLit).node.(*ast.StructType); ok {
					pkg.literals[of] = append(pkg.literals[of], l)
				}
			}
		}
	}
	of, _ := t.node.(*ast.StructType)
	return pkg.literals[of]
}
