package project

import (
	"slices"
	"strings"

	"example.com/mq/internal/lint/reader/source/lex"
	"example.com/mq/internal/lint/reader/source/outline"
)

// An Origin is what the declarations and the first values of an object say about it.
type Origin struct {
	// Classes and Modules are those of the project that it is, or is an instance of.
	Classes []*outline.Scope
	Modules []*outline.File
	// Types are the names that it is declared or made with.
	Types []string
	// IsForeign is set when it has a type, or comes from a module, that the project does not define.
	IsForeign bool
	// Words are the modules, types and names that lead to it, the most telling first.
	Words []string
}

// Origin returns the origin of the object that an expression stands for. The caller must not change its lists.
func (p *Project) Origin(s outline.Span) Origin {
	type origin struct{ outline.Span }
	return Once(p, origin{s}, func() Origin {
		t := tracer{project: p, steps: 40}
		t.trace(s)
		return t.Origin
	})
}

type tracer struct {
	Origin
	project *Project
	steps   int // how many more expressions may be looked at
	seen    []*outline.Binding
}

func (t *tracer) trace(s outline.Span) {
	t.steps--
	if s.IsEmpty() || t.steps < 0 {
		return
	}
	if s.Len() < 256 {
		s, _ = s.Cut("as", "||", "??", "or")
	}
	last := s.To - 1
	if module, isRequire := t.project.Required(s); isRequire {
		t.traceModule(module, "", s.Tokens[s.From+2].Value())
		return
	}
	switch {
	case s.IsEmpty():
	case s.Kind(last) == lex.Word:
		t.traceName(s.Operand(last))
	case s.Kind(last) != lex.Close:
	case s.CallAt(s.Mate(last)) != nil:
		t.traceCall(s.CallAt(s.Mate(last)))
	case s.Mate(last) > s.From:
		t.trace(s.Before(s.Mate(last)))
	case s.Last() == ")":
		t.trace(s.Inside(last))
	}
}

// traceOwner traces what stands before a dot. Only its words say something about what comes after the dot.
func (t *tracer) traceOwner(s outline.Span) Origin {
	inner := tracer{project: t.project, steps: t.steps, seen: t.seen}
	inner.trace(s)
	t.steps = inner.steps
	return inner.Origin
}

func (t *tracer) traceName(s outline.Span) {
	name := s.Last()
	switch {
	case s.IsEmpty():
		return
	case s.Len() == 1 && (outline.IsSelf(name) || name == "super" || name == "base"):
		t.addType(s.File, s.ScopeAt(s.From).Owner)
		return
	case s.Len() == 1:
		bindings, _ := t.project.Lookup(s.File, s.From, name)
		t.traceBindings(bindings, s)
		if len(bindings) == 0 && name[0] >= 'A' && name[0] <= 'Z' {
			t.addType(s.File, name)
		}
		t.Words = append(t.Words, name)
		return
	}
	owner := t.traceOwner(s.Before(s.To - 2))
	var bindings []*outline.Binding
	for _, module := range owner.Modules {
		bindings = append(bindings, t.project.Global(module, name)...)
	}
	if len(owner.Classes) > 0 {
		bindings = t.project.Member(owner.Classes[0].File, owner.Classes[0].Owner, name)
	}
	if len(bindings) == 0 && outline.IsSelf(s.First()) {
		bindings = s.Shared[name]
	}
	t.traceBindings(bindings, s)
	t.Words = append(t.Words, name)
	if !outline.IsSelf(s.First()) || s.Len() > 3 {
		t.Words = append(t.Words, owner.Words...)
	}
}

// traceBindings traces the few writes that say most about the name at use: the first, and the last before it.
func (t *tracer) traceBindings(bindings []*outline.Binding, use outline.Span) {
	const most = 4
	if len(bindings) > most {
		before, _ := slices.BinarySearchFunc(bindings, use.From, func(b *outline.Binding, at int) int { return b.At - at })
		bindings = append(bindings[:most-1:most-1], bindings[max(before-1, 0)])
	}
	for _, b := range bindings {
		if slices.Contains(t.seen, b) {
			continue
		}
		t.seen = append(t.seen, b)
		if !b.Type.IsEmpty() {
			t.addTypes(b.Type)
		}
		switch {
		case b.Kind == outline.Imported:
			module, name := t.project.Imported(b)
			t.traceModule(module, name, b.Module)
		case b.Kind == outline.Assigned && len(b.Path) == 1 && b.Value.First() == "require" && b.Value.Len() == 4:
			module, _ := t.project.Required(b.Value)
			t.traceModule(module, b.Path[0], b.Value.Tokens[b.Value.From+2].Text)
		case b.Kind == outline.Assigned, b.Kind == outline.Element && len(b.Path) == 0:
			t.trace(b.Value)
		}
	}
}

func (t *tracer) traceModule(module *outline.File, name, written string) {
	switch {
	case module == nil:
		t.IsForeign = t.IsForeign || !strings.HasPrefix(written, ".")
	case name == "" || name == outline.DefaultExport:
		t.Modules = append(t.Modules, module)
		t.trace(module.Export)
	case len(module.Classes[name]) > 0:
		t.addType(module, name)
	default:
		t.traceBindings(t.project.Global(module, name), module.Span(0, 0))
	}
	if module != nil {
		written = stem(module.Path)
	}
	t.Words = append(t.Words, written)
}

func (t *tracer) traceCall(c *outline.Call) {
	if c.Receiver.IsEmpty() {
		t.traceFunction(c.File, c.At)
		return
	}
	owner := t.traceOwner(c.Receiver)
	for _, module := range owner.Modules {
		if len(module.Classes[c.Name]) > 0 {
			t.addType(module, c.Name)
		}
		t.traceResults(module.Functions[c.Name])
	}
	if len(owner.Classes) > 0 {
		t.traceResults(t.project.Methods(owner.Classes[0].File, owner.Classes[0].Owner, c.Name))
	}
	switch c.Name {
	case "new", "clone", "unwrap", "lock", "expect", "as_ref", "as_mut", "read", "getInstance", "instance", "get":
		t.Classes, t.Types = append(t.Classes, owner.Classes...), append(t.Types, owner.Types...)
	}
	t.IsForeign = t.IsForeign || owner.IsForeign && len(t.Classes) == 0
	t.Words = append(t.Words, c.TypeArguments[c.At]...)
	if !outline.IsSelf(c.Receiver.Last()) {
		t.Words = append(t.Words, owner.Words...)
	}
	t.Words = append(t.Words, c.Name)
}

// traceFunction traces the result of calling the bare name at a token.
func (t *tracer) traceFunction(f *outline.File, at int) {
	name := f.Text(at)
	if functions := t.project.functions(f, at, name); len(functions) > 0 && !functions[0].IsConstructor() {
		t.traceResults(functions)
		t.Words = append(t.Words, name)
		return
	}
	for _, argument := range f.TypeArguments[at] {
		t.addType(f, argument)
	}
	t.traceName(f.Span(at, at+1))
}

func (t *tracer) traceResults(functions []*outline.Scope) {
	if len(functions) == 0 {
		return
	}
	function := functions[0]
	if !function.Language.TypeFollowsName {
		t.addTypes(function.Header)
	}
	if len(function.Returns) > 0 {
		t.trace(function.Returns[len(function.Returns)-1])
	}
}

// addTypes adds the names in a declared type.
func (t *tracer) addTypes(declared outline.Span) {
	words := declared.Words()
	if declared.Last() == "]" {
		words = append(words, declared.Inside(declared.To-1).Words()...)
	}
	for _, word := range words {
		if isTypeName(word) {
			t.addType(declared.File, word)
		}
	}
}

func isTypeName(word string) bool {
	switch word {
	case "private", "public", "protected", "internal", "static", "final", "readonly", "const", "extern", "volatile", "struct", "var", "auto",
		"mut", "null", "undefined", "None", "any", "Any", "Object", "object", "Optional", "Option", "Arc", "Rc", "Box", "Mutex", "RwLock",
		"std", "unique_ptr", "shared_ptr", "Autowired", "Inject", "Resource", "Lazy":
		return false
	}
	return true
}

func (t *tracer) addType(f *outline.File, name string) {
	if name == "" || slices.Contains(t.Types, name) {
		return
	}
	t.Types = append(t.Types, name)
	classes := t.project.Classes(f, name)
	t.Classes = append(t.Classes, classes...)
	t.IsForeign = len(t.Classes) == 0
	if len(classes) > 0 {
		t.Words = append(t.Words, Bases(classes[0])...)
	} else {
		t.Words = append(t.Words, importsOf(f, name)...)
	}
	t.Words = append(t.Words, name)
}

// importsOf returns the modules or packages that a file takes a name from.
func importsOf(f *outline.File, name string) (modules []string) {
	if bindings := f.Shared[name]; len(bindings) > 0 && bindings[0].Kind == outline.Imported {
		return []string{bindings[0].Module}
	}
	for _, i := range f.Imports[:min(len(f.Imports), 200)] {
		if strings.HasSuffix(i.Module, "."+name) || f.Language == outline.Rust && strings.Contains(i.Module, name) {
			modules = append(modules, i.Module)
		}
	}
	return modules
}
