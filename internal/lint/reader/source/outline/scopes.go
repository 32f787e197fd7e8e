package outline

import (
	"cmp"
	"slices"
	"strings"

	"example.com/mq/internal/lint/reader/source/lex"
)

// A ScopeKind says what a scope is.
type ScopeKind byte

// The kinds of scope.
const (
	Block ScopeKind = iota
	Loop
	Switch // its statements belong to several cases
	Literal
	Function
	Class
	Namespace // a class whose members can also be reached without its name
	Root
)

// A Scope is a part of a file that has names of its own, or that is not always run.
type Scope struct {
	Span
	Kind  ScopeKind
	Outer *Scope
	// Name is that of a function or a class. Owner is the class that the scope is or belongs to.
	Name, Owner string
	// Header is what comes before the body: a condition, the base classes, or a function's modifiers.
	Header Span
	// Previous is the branch before this one in an if statement. A last else has no Header.
	Previous *Scope
	IsIf     bool

	Parameters []Parameter
	Returns    []Span
	// Locals has the writes to the variables of the scope, in their order.
	Locals map[string][]*Binding
}

// Encloses reports whether inner is the scope or lies in it.
func (s *Scope) Encloses(inner *Scope) bool { return s.From <= inner.From && inner.To <= s.To }

// Nearest returns the innermost scope of one of some kinds, starting with s, or nil.
func (s *Scope) Nearest(kinds ...ScopeKind) *Scope {
	for s != nil && !slices.Contains(kinds, s.Kind) {
		s = s.Outer
	}
	return s
}

// IsConstructor reports whether calling a class runs the function.
func (s *Scope) IsConstructor() bool {
	return s.Kind == Class || s.Owner != "" && (s.Name == s.Owner || s.Name == "__init__" || s.Name == "constructor")
}

func (p *parser) addScope(kind ScopeKind, from, to int) *Scope {
	s := &Scope{Span: p.Span(from, to), Kind: kind, Header: p.Span(from, from)}
	p.scopes = append(p.scopes, s)
	return s
}

func (p *parser) findScopes() {
	p.Root = p.addScope(Root, -1, len(p.Tokens)+1)
	p.branchEndingAt = map[int]*Scope{}
	if p.Language == Python {
		p.findIndentedScopes()
	} else {
		p.findBracedScopes()
	}
	p.nestScopes()
}

// nestScopes gives each scope the one around it, and each token its innermost scope.
func (p *parser) nestScopes() {
	const deepest = 400
	slices.SortStableFunc(p.scopes, func(a, b *Scope) int { return cmp.Or(a.From-b.From, b.To-a.To) })
	open, rest := []*Scope{p.Root}, p.scopes[1:]
	for i := range p.links {
		for len(open) > 1 && open[len(open)-1].To <= i {
			open = open[:len(open)-1]
		}
		for ; len(rest) > 0 && rest[0].From <= i; rest = rest[1:] {
			s := rest[0]
			s.Outer = open[len(open)-1]
			s.To = min(s.To, s.Outer.To)
			p.register(s)
			if len(open) < deepest && s.To > i {
				open = append(open, s)
			}
		}
		p.links[i].scope = open[len(open)-1]
	}
}

func (p *parser) register(s *Scope) {
	switch {
	case s.Kind == Class || s.Kind == Namespace:
		s.Owner = cmp.Or(s.Name, s.Outer.Owner)
		p.Classes[s.Owner] = append(p.Classes[s.Owner], s)
	case s.Kind == Function && s.Name != "":
		p.Functions[s.Name] = append(p.Functions[s.Name], s)
	}
	s.Owner = cmp.Or(s.Owner, s.Outer.Owner)
}

func isControlWord(word string) bool {
	switch word {
	case "if", "for", "foreach", "while", "switch", "when", "catch", "using", "lock", "synchronized", "try":
		return true
	}
	return false
}

func (p *parser) findBracedScopes() {
	for i, t := range p.Tokens {
		switch {
		case p.claimed[i] || p.Text(i-1) == "." && t.Kind == lex.Word:
		case t.Text == "else":
			p.addElse(i)
		case t.Kind == lex.Word && (isControlWord(t.Text) || t.Text == "match" && p.Language == Rust):
			p.addControl(i)
		case t.Kind == lex.Word && slices.Contains(p.Language.ClassWords, t.Text):
			p.addClass(i)
		case t.Text == "#define":
			p.addMacro(i + 1)
		case t.Text == "(":
			p.addFunction(i)
		case t.Text == p.Language.Arrow:
			p.addArrow(i)
		case t.Text == "|" && p.Language == Rust:
			p.addClosure(i)
		case t.Text == "{":
			p.addBraces(i)
		}
	}
}

// nextBrace returns the first brace of the statement from token i on, or -1. It looks only at a header's length.
func (p *parser) nextBrace(i int) int {
	const longestHeader = 200
	for n := 0; n < longestHeader && i < len(p.Tokens); n++ {
		switch {
		case p.Text(i) == "{":
			return i
		case p.Text(i) == ";" || p.Kind(i) == lex.Close || n > 0 && p.startsStatement(i) && p.Text(i-1) != ",":
			return -1
		}
		i = p.Mate(i) + 1
	}
	return -1
}

// bodyEnd returns the end of the block or the single statement that starts at token i.
func (p *parser) bodyEnd(i int) int {
	if p.Text(i) == "{" {
		p.claimed[i] = true
		return p.Mate(i) + 1
	}
	body := p.Expression(i)
	if at := p.Span(i, min(body.To, i+64)).Find("else"); at >= 0 {
		return at
	}
	if p.Text(body.To) == ";" {
		return body.To + 1
	}
	return body.To
}

func (p *parser) addControl(word int) {
	open := word + 1
	if p.Text(open) == "await" {
		open++
	}
	var header Span
	var body int
	switch {
	case p.Language == Rust:
		body = p.nextBrace(open)
		header = p.Span(open, body)
	case p.Text(open) == "(":
		body, header = p.Mate(open)+1, p.Inside(open)
		p.claimed[open] = true
	default:
		return
	}
	if body < 0 {
		return
	}
	s := p.addScope(Block, open, p.bodyEnd(body))
	s.Header = header
	switch p.Text(word) {
	case "if":
		s.IsIf = true
		p.branchEndingAt[s.To] = s
		if p.Text(word-1) == "else" {
			s.Previous = p.branchEndingAt[word-1]
		}
	case "for", "foreach", "while":
		s.Kind = Loop
		p.bindLoop(s, header)
	case "switch", "when", "match":
		s.Kind = Switch
	}
}

func (p *parser) addElse(word int) {
	if next := p.Text(word + 1); next != "if" && next != "->" {
		p.addScope(Block, word+1, p.bodyEnd(word+1)).Previous = p.branchEndingAt[word]
	}
}

func (p *parser) addClass(word int) {
	name := word + 1
	if p.Text(name) == "class" || p.Text(name) == "struct" {
		return
	}
	var end int
	brace := p.nextBrace(name)
	hasParameters := p.Text(name+1) == "(" && p.Language != C && p.Language != Rust
	switch {
	case p.Kind(name) != lex.Word && brace != name && p.Text(name) != ":":
		return
	case brace >= 0 && (hasParameters || p.Language == Kotlin || p.Span(name, brace).Find("(", "=") < 0):
		end = p.bodyEnd(brace)
	case hasParameters:
		end = p.Mate(name+1) + 1
	default:
		return
	}
	s := p.addScope(Class, name, end)
	s.Header = p.Span(name, max(brace, name))
	if at := s.Header.Find("for"); at >= 0 {
		name = at + 1
	}
	switch {
	case p.Kind(name) == lex.Word:
		s.Name = p.Text(name)
	case p.Language == C && p.Kind(end) == lex.Word:
		s.Name = p.Text(end) // typedef struct { ... } name;
	}
	if w := p.Text(word); w == "namespace" || w == "mod" || w == "enum" && p.Language == C {
		s.Kind = Namespace
	}
	if hasParameters {
		p.bindParameters(s, name+1)
	}
}

// addBraces makes a scope of braces that belong to no statement or function.
func (p *parser) addBraces(open int) {
	s := p.addScope(Block, open, p.Mate(open)+1)
	switch {
	case p.Language == Kotlin:
		p.bindTrailingLambda(s)
	case p.opensLiteral(open):
		s.Kind = Literal
	}
}

func (p *parser) opensLiteral(open int) bool {
	switch previous := p.Text(open - 1); previous {
	case "", ";", "}", "=>", "->", "try", "finally", "do", "loop", "unsafe", "static", "move", "async", "get", "set", "catch":
		return false
	case "{":
		return p.Text(p.Mate(open)+1) == "," || p.Text(p.Mate(open)-1) != ";"
	case ":":
		first := p.Lead(open).First()
		return first != "case" && first != "default"
	case ")":
		return p.Language == CSharp || p.Language == C && p.Text(open+1) == "."
	default:
		isAccessor := p.Language == CSharp && slices.Contains([]string{"get", "set", "init"}, p.Text(open+1))
		return !isAccessor && !strings.HasPrefix(previous, `"`)
	}
}
