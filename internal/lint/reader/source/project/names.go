package project

import (
	"slices"
	"strings"

	"example.com/mq/internal/lint/reader/source/layout"
	"example.com/mq/internal/lint/reader/source/outline"
)

// mostWrites bounds the writes to one name that are looked at.
const mostWrites = 256

func hasValue(b *outline.Binding) bool {
	return b.Kind != outline.Declared && b.Kind != outline.Lent && b.Kind != outline.Imported
}

func isNotLent(b *outline.Binding) bool { return b.Kind != outline.Lent }

// writes returns the shared bindings of a name in a file that keep accepts.
func writes(f *outline.File, name string, keep func(*outline.Binding) bool) (found []*outline.Binding) {
	all := f.Shared[name]
	if len(all) > mostWrites {
		return []*outline.Binding{{File: f, Name: name, Kind: outline.Changed, At: all[0].At, Home: f.Root}}
	}
	for _, b := range all {
		if keep(b) {
			found = append(found, b)
		}
	}
	return found
}

// Lookup returns the writes to what a name or a path means at token at, and whether that is a local variable.
func (p *Project) Lookup(f *outline.File, at int, name string) (found []*outline.Binding, isLocal bool) {
	variable, _, isPath := strings.Cut(name, ".")
	scope := f.ScopeAt(at)
	if home := scope.HomeOf(variable); home != nil {
		return home.Locals[name], true
	}
	if f.Language.HasImplicitThis || scope.Kind == outline.Class {
		for class := scope; class != nil; class = class.Outer {
			own := writes(f, name, func(b *outline.Binding) bool { return b.Class != "" && b.Class == class.Owner })
			if len(own) > 0 && !isPath {
				own = p.Member(f, class.Owner, name)
			}
			// To hand a name to a call does not make it a member.
			if slices.ContainsFunc(own, isNotLent) {
				return own, false
			}
		}
	}
	found = p.Global(f, name)
	if slices.ContainsFunc(found, hasValue) || f.Language.HasModules && (len(found) > 0 || len(f.Imports) > 0 || f.Language == outline.Python) {
		return found, false
	}
	if isPath {
		return found, false
	}
	if f.Language.HasImplicitThis && scope.Owner != "" && len(found) == 0 {
		if members := p.Member(f, scope.Owner, name); slices.ContainsFunc(members, isNotLent) {
			return members, false
		}
	}
	return append(found, p.elsewhere(f, name, found)...), false
}

// Global returns the writes to a name at the top of a file, or of a file that it includes.
func (p *Project) Global(f *outline.File, name string) []*outline.Binding {
	found := writes(f, name, (*outline.Binding).IsGlobal)
	if f.Language != outline.C && len(found) > 0 || slices.ContainsFunc(found, isDefinition) {
		return found
	}
	for _, other := range p.Visible(f) {
		more := writes(other, name, (*outline.Binding).IsGlobal)
		found = append(found, more...)
		if slices.ContainsFunc(more, isDefinition) {
			break
		}
	}
	return found
}

func isDefinition(b *outline.Binding) bool {
	return b.Kind == outline.Imported || hasValue(b) && b.Scope().Nearest(outline.Function) == nil
}

// elsewhere finds a global that its file does not show the way to. Such a
// name in C must be declared, or else stand in a file of the same sketch.
func (p *Project) elsewhere(f *outline.File, name string, declarations []*outline.Binding) []*outline.Binding {
	type global struct {
		*outline.File
		name string
	}
	return Once(p, global{f, name}, func() []*outline.Binding { return p.findElsewhere(f, name, declarations) })
}

func (p *Project) findElsewhere(f *outline.File, name string, declarations []*outline.Binding) []*outline.Binding {
	isExtern := slices.ContainsFunc(declarations, func(b *outline.Binding) bool { return b.Lead.File != nil && b.Lead.Find("extern") >= 0 })
	isDeclared := slices.ContainsFunc(declarations, func(b *outline.Binding) bool { return b.Kind == outline.Declared })
	if isDeclared && !isExtern || f.Language == outline.C && !isExtern && !strings.HasSuffix(f.Path, ".ino") && !strings.HasSuffix(f.Path, ".h") {
		return nil
	}
	return agreeing(nearest(p, f, name, func(other *outline.File) []*outline.Binding {
		if f.Language == outline.C && !isExtern && layout.Closeness(other.Path, f.Path)%2 == 0 {
			return nil
		}
		return writes(other, name, func(b *outline.Binding) bool {
			return b.Kind != outline.Imported && b.Kind != outline.Lent && (b.IsGlobal() || importsMember(f, b))
		})
	}), isExtern)
}

// importsMember reports whether a file has a static import that covers a member of a class.
func importsMember(f *outline.File, b *outline.Binding) bool {
	return slices.ContainsFunc(f.Imports, func(i outline.Import) bool {
		module := "." + strings.Replace(i.Module, ".Companion", "", 1)
		return strings.HasSuffix(module, "."+b.Class+"."+b.Name) || strings.HasSuffix(module, "."+b.Class+".*") ||
			f.Language == outline.CSharp && strings.HasSuffix(module, "."+b.Class)
	})
}

// agreeing returns writes that were found by their name alone, or none if two files define that name in different ways.
func agreeing(found []*outline.Binding, isOneVariable bool) []*outline.Binding {
	var first *outline.Binding
	for _, b := range found {
		switch {
		case !hasValue(b) || isOneVariable && !isDefinition(b):
		case first == nil:
			first = b
		case b.File != first.File && !sameTokens(b.Value, first.Value):
			return nil
		}
	}
	return found
}

func sameTokens(a, b outline.Span) bool {
	for i := range min(a.Len(), b.Len()) {
		if a.Text(a.From+i) != b.Text(b.From+i) {
			return false
		}
	}
	return a.Len() == b.Len()
}

// Qualified returns the writes to module::name, where module may be a file, a namespace or a package.
func (p *Project) Qualified(from *outline.File, module, name string) []*outline.Binding {
	return agreeing(nearest(p, from, name, func(f *outline.File) []*outline.Binding {
		if module != "crate" && module != "super" && module != stem(f.Path) {
			return nil
		}
		return writes(f, name, (*outline.Binding).IsGlobal)
	}), false)
}

// Classes returns the definitions of the class that a name means in a file.
func (p *Project) Classes(from *outline.File, name string) []*outline.Scope {
	type class struct {
		*outline.File
		name string
	}
	return Once(p, class{from, name}, func() []*outline.Scope { return p.findClasses(from, name) })
}

func (p *Project) findClasses(from *outline.File, name string) []*outline.Scope {
	for range 4 {
		if classes := from.Classes[name]; len(classes) > 0 {
			return classes[:min(len(classes), mostCandidates)]
		}
		i := slices.IndexFunc(from.Shared[name], func(b *outline.Binding) bool { return b.Kind == outline.Imported })
		if i < 0 {
			break
		}
		module, inner := p.Imported(from.Shared[name][i])
		if module == nil {
			return nil
		}
		from = module
		if inner != outline.DefaultExport && inner != "" {
			name = inner
		}
	}
	for _, f := range p.Visible(from) {
		if classes := f.Classes[name]; len(classes) > 0 {
			return classes
		}
	}
	if name == "" || from.Language != outline.C && (name[0] < 'A' || name[0] > 'Z') && from.Language != outline.Rust {
		return nil
	}
	for _, s := range near(p.byStem[name], from.Path) {
		if f := s.file(); f != nil && len(f.Classes[name]) > 0 && isImportedByPath(from, s.Path) {
			return f.Classes[name]
		}
	}
	return nearest(p, from, name, func(f *outline.File) []*outline.Scope { return f.Classes[name] })
}

// isImportedByPath reports whether a file imports a.b.Name, and path is a/b/Name with some extension.
func isImportedByPath(from *outline.File, path string) bool {
	dotted := strings.NewReplacer("/", ".", `\`, ".").Replace(path)
	return slices.ContainsFunc(from.Imports, func(i outline.Import) bool { return strings.Contains(dotted, i.Module+".") })
}

// Bases returns the words of a class's header, among which are the classes that it extends.
func Bases(class *outline.Scope) []string {
	return slices.DeleteFunc(class.Header.Words(), func(word string) bool {
		return word == class.Name || word == "public" || word == "extends" || word == "implements" || word == "for"
	})
}

// inherited returns what find gives for a class, or else for the nearest of its bases.
// Find gets each file that may hold a part of that class.
func inherited[T any](p *Project, from *outline.File, class string, depth int, find func(f *outline.File, class string) []T) []T {
	const deepest = 3
	definitions := p.Classes(from, class)
	var files []*outline.File
	if len(definitions) == 0 || from.Language == outline.C || from.Language == outline.Rust {
		files = append(files, from)
	}
	for _, d := range definitions {
		class = d.Owner
		files = append(files, d.File)
		if from.Language == outline.C {
			files = append(files, p.siblings(d.File)...)
		}
	}
	var found []T
	for i, f := range files {
		if !slices.Contains(files[:i], f) {
			found = append(found, find(f, class)...)
		}
	}
	if len(found) > 0 || depth == deepest || len(definitions) == 0 {
		return found
	}
	bases := Bases(definitions[0])
	for _, base := range bases[:min(len(bases), 4)] {
		if found := inherited(p, definitions[0].File, base, depth+1, find); len(found) > 0 {
			return found
		}
	}
	return nil
}

// siblings returns the nearest files with the same name but for the extension, as a header has in its source file.
func (p *Project) siblings(header *outline.File) (files []*outline.File) {
	best := -1
	for _, s := range near(p.byStem[stem(header.Path)], header.Path) {
		score := layout.Closeness(s.Path, header.Path)
		if s.Path == header.Path || score < best || s.file() == nil {
			continue
		}
		if score > best {
			files, best = nil, score
		}
		files = append(files, s.file())
	}
	return files
}

// Member returns the writes to a member of a class.
func (p *Project) Member(from *outline.File, class, name string) []*outline.Binding {
	found := inherited(p, from, class, 0, func(f *outline.File, class string) []*outline.Binding {
		return writes(f, name, func(b *outline.Binding) bool { return b.Class == class })
	})
	if from.Language == outline.C || from.Language == outline.Rust {
		return found
	}
	return agreeing(found, false)
}

// Settings returns the values that the nearest files give to a member of that name, whatever it is a member of.
func (p *Project) Settings(from *outline.File, name string) []outline.Span {
	pick := func(f *outline.File) (values []outline.Span) {
		for _, b := range writes(f, name, func(b *outline.Binding) bool { return b.Kind == outline.Assigned && len(b.Path) == 0 }) {
			values = append(values, b.Value)
		}
		return append(values, p.properties(f)[name]...)
	}
	values := append(pick(from), nearest(p, from, name, pick)...)
	return values[:min(len(values), mostCandidates)]
}

// Keys returns the values that a file gives to a key or a member of any object.
func (p *Project) Keys(f *outline.File, name string) []outline.Span { return p.properties(f)[name] }

func (p *Project) properties(f *outline.File) map[string][]outline.Span {
	type properties struct{ *outline.File }
	return Once(p, properties{f}, func() map[string][]outline.Span {
		byName := map[string][]outline.Span{}
		for _, property := range f.Properties {
			if len(byName[property.Name]) < mostCandidates {
				byName[property.Name] = append(byName[property.Name], property.Value)
			}
		}
		return byName
	})
}

// Stores returns the writes outside tests to a member of a class. With no class, they
// are those of the nearest files to any member or key of that name.
func (p *Project) Stores(from *outline.File, class, name string) []*outline.Binding {
	pick := func(f *outline.File) []*outline.Binding {
		found := writes(f, name, func(b *outline.Binding) bool {
			return b.Class != "" && (b.Class == class || class == "") && (b.Kind == outline.Assigned || b.Kind == outline.Passed)
		})
		for _, value := range p.Keys(f, name) {
			isFound := slices.ContainsFunc(found, func(b *outline.Binding) bool { return b.Value == value })
			if !isFound && !value.IsEmpty() && (class == "" || f.Text(f.Parent(value.From)-1) == class) {
				found = append(found, &outline.Binding{File: f, Name: name, Kind: outline.Assigned, At: value.From, Value: value, Home: f.Root})
			}
		}
		for _, b := range f.Fields[name][:min(len(f.Fields[name]), mostCandidates)] {
			isFound := slices.ContainsFunc(found, func(other *outline.Binding) bool { return other.Value == b.Value })
			if !isFound && class != "" && slices.Contains(p.Origin(f.Span(b.At, b.At+1)).Types, class) {
				found = append(found, b)
			}
		}
		return slices.DeleteFunc(found, func(b *outline.Binding) bool { return p.InTest(f, b.At) })
	}
	if class == "" {
		return append(pick(from), nearest(p, from, name, pick)...)
	}
	found := pick(from)
	sources := slices.Concat(near(p.definitions()[class], from.Path), near(p.calls()[class], from.Path))
	for i, s := range sources {
		if s.Path != from.Path && !slices.Contains(sources[:i], s) && s.file() != nil {
			found = append(found, pick(s.file())...)
		}
	}
	return found
}
