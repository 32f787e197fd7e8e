// Package outline finds in the tokens of a file its scopes, its calls, and what is written to its
// names. It goes by the shapes that the languages share, so what it does not know affects only itself.
package outline

import (
	"example.com/mq/internal/lint/reader/source/lex"
)

// A File is the outline of one source file. Places in it are indexes of its tokens.
type File struct {
	Path     string
	Source   string
	Language *Language
	lex.Code

	Root      *Scope
	Functions map[string][]*Scope
	Classes   map[string][]*Scope
	Calls     []*Call
	// Shared has the writes to all that outlives a function: constants, globals and the members of classes.
	Shared map[string][]*Binding
	// Fields has the writes to variable.field that replace its value, by the field.
	Fields map[string][]*Binding
	// Properties are the values that are given to a member or a key of any object.
	Properties []Property
	Imports    []Import
	// Export is the value of a JavaScript module as a whole, if it has one.
	Export Span

	links  []link
	callAt map[int]*Call // by the open bracket of the arguments
}

// A link says what a token is part of.
type link struct {
	statement int32 // the first token of its statement, or of its item in a list
	operand   int32 // the first token of the chain of names, calls and indexes that it ends
	end       int32 // the end of the expression that starts with it
	scope     *Scope
}

// Parse returns the outline of a text. An error is a [*lex.Error].
func Parse(path, source string, language *Language, grammar lex.Grammar) (*File, error) {
	code, err := lex.Scan(grammar, source)
	if err != nil {
		return nil, err
	}
	f := &File{
		Path: path, Source: source, Language: language, Code: code, links: make([]link, len(code.Tokens)+1),
		Functions: map[string][]*Scope{}, Classes: map[string][]*Scope{}, Shared: map[string][]*Binding{},
		Fields: map[string][]*Binding{}, callAt: map[int]*Call{},
	}
	f.linkTokens()
	p := &parser{File: f, claimed: make([]bool, len(f.Tokens)+1)}
	p.findScopes()
	p.findImports()
	p.findCalls()
	p.findBindings()
	p.placeBindings()
	return f, nil
}

// A parser holds what is only needed while an outline is made.
type parser struct {
	*File
	scopes   []*Scope
	bindings []*Binding
	// claimed marks the brackets that hold the parameters or the body of something already found.
	claimed []bool
	// branchEndingAt has the branches of if statements, by the token after them.
	branchEndingAt map[int]*Scope
}

// Text returns the text of a token, or "" if there is none.
func (f *File) Text(i int) string {
	if i < 0 || i >= len(f.Tokens) {
		return ""
	}
	return f.Tokens[i].Text
}

// Kind returns the kind of a token, or Symbol if there is none.
func (f *File) Kind(i int) lex.Kind {
	if i < 0 || i >= len(f.Tokens) {
		return lex.Symbol
	}
	return f.Tokens[i].Kind
}

// Mate returns the other half of a bracket, and i for any other token.
func (f *File) Mate(i int) int {
	if i < 0 || i >= len(f.Tokens) {
		return i
	}
	return int(f.Tokens[i].Mate)
}

// Parent returns the open bracket around a token, or -1.
func (f *File) Parent(i int) int {
	if i < 0 || i >= len(f.Tokens) {
		return -1
	}
	return int(f.Tokens[i].Parent)
}

func (f *File) link(i int) *link { return &f.links[min(max(i, 0), len(f.Tokens))] }

// ScopeAt returns the innermost scope around a token.
func (f *File) ScopeAt(i int) *Scope { return f.link(i).scope }

// Operand returns the chain of names, calls and indexes that ends with token i.
func (f *File) Operand(i int) Span {
	if !f.endsValue(i) {
		return f.Span(i+1, i+1)
	}
	return f.Span(int(f.link(i).operand), i+1)
}

// Expression returns the tokens from i up to a comma or the end of the statement.
func (f *File) Expression(i int) Span { return f.Span(i, int(f.link(i).end)) }

// Lead returns the tokens before i in its statement, or in its item of a list.
func (f *File) Lead(i int) Span { return f.Span(int(f.link(i).statement), i) }

// StatementStart returns the first token of the whole statement that holds token i.
func (f *File) StatementStart(i int) int {
	for parent := f.Parent(i); parent >= 0 && (f.Text(parent) != "{" || f.ScopeAt(parent).Kind == Literal); parent = f.Parent(i) {
		i = parent
	}
	for f.Text(f.Lead(i).From-1) == "," && f.Lead(i).From > i-64 {
		i = f.Lead(i).From - 2
	}
	return f.Lead(i).From
}

func (f *File) startsStatement(i int) bool {
	return i >= len(f.Tokens) || int(f.link(i).statement) == i
}

func (f *File) endsValue(i int) bool {
	switch f.Kind(i) {
	case lex.Word:
		return !isKeyword(f.Text(i)) || f.Text(i-1) == "." || f.Text(i-1) == "fn"
	case lex.String, lex.Number, lex.Close:
		return true
	}
	return false
}

func (f *File) linkTokens() {
	for i, t := range f.Tokens {
		l := &f.links[i]
		l.statement, l.operand = int32(i), int32(i)
		switch {
		case t.Kind == lex.Close:
			*l = f.links[t.Mate]
			continue
		case f.breaksBefore(i):
			continue
		case f.Text(i-1) == "." && f.endsValue(i-2) && t.Kind != lex.Open:
			l.operand = f.links[i-2].operand
		case f.continuesOperand(i):
			l.operand = f.links[i-1].operand
		}
		l.statement = f.links[i-1].statement
	}
	last := len(f.Tokens)
	f.links[last] = link{statement: int32(last), operand: int32(last), end: int32(last)}
	for i := last - 1; i >= 0; i-- {
		next := f.Mate(i) + 1
		switch t := f.Tokens[i]; {
		case t.Kind == lex.Close || t.Text == ";" || t.Text == ",":
			f.links[i].end = int32(i)
		case f.startsStatement(next):
			f.links[i].end = int32(next)
		default:
			f.links[i].end = f.links[next].end
		}
	}
}

// continuesOperand reports whether token i opens the arguments, the index or the initializer of what is before it.
func (f *File) continuesOperand(i int) bool {
	startsMacro := f.Text(i-2) == "#define" || f.Text(i-1) == ")" && f.Text(f.Mate(i-1)-2) == "#define" && f.touchesName(f.Mate(i-1))
	if !f.endsValue(i-1) || startsMacro {
		return false
	}
	before := f.Text(int(f.links[i-1].operand) - 1)
	switch f.Text(i) {
	case "(", "[":
		return f.Text(i-1) != "}" && (f.Text(i-1) != ")" || !isControlWord(f.Text(f.Mate(i-1)-1)))
	case "{":
		return before == "new" || f.Language == Kotlin && f.Text(i-2) == "."
	}
	return false
}

// touchesName reports whether no space stands before token i, as none does before the parameters of a macro.
func (f *File) touchesName(i int) bool {
	return int(f.Tokens[i-1].Offset)+len(f.Text(i-1)) == int(f.Tokens[i].Offset)
}

// breaksBefore reports whether token i starts a statement, or an item of a list.
func (f *File) breaksBefore(i int) bool {
	t, previous := f.Tokens[i], f.Text(i-1)
	switch {
	case i == 0 || previous == ";" || previous == "," || f.Kind(i-1) == lex.Open:
		return true
	case f.Language == Python:
		return t.Parent < 0 && (t.StartsLine || previous == ":" && isBlockWord(f.Lead(i-1).First()))
	case t.Parent >= 0 && f.Text(int(t.Parent)) != "{" || joinsStatement(t.Text):
		return false
	case previous == "}":
		return t.Kind == lex.Word || t.StartsLine && (t.Kind != lex.Symbol && t.Text != "{" || t.Text == "@" || t.Text == "#" || t.Text == "*")
	case !f.Language.LineEndsStatement || !t.StartsLine || f.Text(int(f.links[i-1].operand)-1) == "@":
		return false
	}
	startsValue := t.Kind == lex.Word || t.Kind == lex.String || t.Text == "@" || t.Text == lex.TemplateStart
	endsLine := f.endsValue(i-1) || previous == "++" || previous == "--" || previous == "return"
	return startsValue && endsLine && (previous != ")" || !isControlWord(f.Text(f.Mate(i-1)-1)))
}

func joinsStatement(word string) bool {
	switch word {
	case "else", "as", "from", "of", "in", "extends", "implements", "satisfies":
		return true
	}
	return false
}
