package outline

import (
	"slices"

	"example.com/mq/internal/lint/reader/source/lex"
)

// A Parameter is one of a function's.
type Parameter struct {
	Name    string // "" for a pattern
	Default Span
	IsRest  bool // it takes all the arguments that are left
}

// addFunction adds the function whose parameters start at a round bracket, if it is one.
func (p *parser) addFunction(open int) {
	name := open - 1
	isAnonymous := p.Text(name) == "function" || p.Text(name) == "delegate" || p.Language == C && p.Text(name) == "]"
	if !isAnonymous && !p.canNameFunction(name) {
		return
	}
	body, isExpression := p.functionBody(p.Mate(open) + 1)
	if body < 0 || p.claimed[body] {
		return
	}
	s := p.addScope(Function, open, 0)
	s.Header = p.Lead(name)
	if isExpression {
		p.claimed[body] = true
		s.Returns = []Span{p.Expression(body + 1)}
		s.To = s.Returns[0].To
	} else {
		s.To = p.bodyEnd(body)
	}
	switch {
	case isAnonymous:
		s.Name = p.nameGivenTo(min(name, p.Mate(name)))
	case p.Text(name-1) == "~":
		s.Name, s.Owner = "~"+p.Text(name), p.Text(name)
	case p.Text(name-1) == "." && p.Language == C:
		s.Name, s.Owner = p.Text(name), p.Text(name-2)
	default:
		s.Name = p.Text(name)
	}
	p.bindParameters(s, open)
	if p.Language == C && p.Text(p.Mate(open)+1) == ":" {
		p.bindInitializers(p.Span(p.Mate(open)+2, body))
	}
}

func (p *parser) canNameFunction(name int) bool {
	if p.Kind(name) != lex.Word || !p.endsValue(name) {
		return false
	}
	first := p.Operand(name).From
	before := p.Text(first - 1)
	switch {
	case p.Language.FunctionWord != "":
		return before == p.Language.FunctionWord || p.Text(name) == "constructor"
	case first != name && p.Language != C:
		return false
	}
	return p.startsStatement(first) || p.endsValue(first-1) || slices.Contains([]string{"*", "**", "&", "~", ":", "?", "#"}, before) &&
		(before != "?" || p.Language == CSharp) && (before != ":" || p.Language == C)
}

// functionBody returns the brace, or the symbol before an expression, that follows the parameters. It returns -1 if none does.
func (p *parser) functionBody(i int) (body int, isExpression bool) {
	switch p.Text(i) {
	case "=>":
		if p.Language == CSharp {
			return i, true
		}
		return -1, false
	case "{", "=", ":", "->", "const", "override", "noexcept", "final", "mutable", "throws", "where":
	default:
		return -1, false
	}
	if p.Language == Kotlin {
		if at := p.Span(i, min(p.Expression(i).To, i+64)).Find("=", "{"); at >= 0 {
			return at, p.Text(at) == "="
		}
	}
	if p.Text(i) == "=" {
		return -1, false
	}
	// A brace can also be part of a result's type, or give a member its first value.
	isInitializer := func(brace int) bool { return p.Language == C && p.Text(i) == ":" && p.Kind(brace-1) == lex.Word }
	brace := p.nextBrace(i)
	for brace >= 0 && (p.Text(brace-1) == ":" || p.Text(brace-1) == "|" || p.Text(brace-1) == "<" || isInitializer(brace)) {
		brace = p.nextBrace(p.Mate(brace) + 1)
	}
	return brace, false
}

// addMacro adds a #define that has parameters as a function.
func (p *parser) addMacro(name int) {
	open := name + 1
	if p.Text(open) != "(" || !p.touchesName(open) {
		return
	}
	body := p.Expression(p.Mate(open) + 1)
	s := p.addScope(Function, open, body.To)
	s.Name, s.Returns = p.Text(name), []Span{body}
	p.bindParameters(s, open)
}

func (p *parser) addArrow(arrow int) {
	last := arrow - 1
	if lead := p.Lead(arrow); p.Language == JavaScript && p.Text(last) != ")" && lead.Len() < 64 {
		// The type of the result may stand between the parameters and the arrow.
		for i := range lead.Outermost() {
			if p.Text(i) == "(" && p.Text(p.Mate(i)+1) == ":" {
				last = p.Mate(i)
			}
		}
	}
	first := p.Mate(last)
	isProperty := p.Language == CSharp && p.Text(last) != ")" && p.isDeclared(last) && p.Text(last-1) != "async"
	if p.Text(last) != ")" && p.Kind(last) != lex.Word || isProperty || p.Lead(arrow).First() == "case" {
		return
	}
	body := p.Expression(arrow + 1)
	s := p.addScope(Function, first, body.To)
	s.Name = p.nameGivenTo(first)
	p.claimed[arrow] = true
	if body.First() == "{" {
		s.To = p.bodyEnd(body.From)
	} else {
		s.Returns = []Span{body}
	}
	parameters := p.Span(first, last+1)
	if p.Text(first) == "(" {
		p.claimed[first] = true
		parameters = p.Inside(first)
	}
	p.bindLambda(s, parameters, p.Parent(first)-1)
}

// addClosure adds Rust's |a, b| body.
func (p *parser) addClosure(bar int) {
	if p.endsValue(bar-1) && p.Text(bar-1) != "move" {
		return
	}
	end := bar + 1
	for end < bar+32 && p.Text(end) != "|" && p.Kind(end) != lex.Close {
		end = p.Mate(end) + 1
	}
	if p.Text(end) != "|" {
		return
	}
	p.claimed[end] = true
	body := p.Expression(end + 1)
	s := p.addScope(Function, bar, body.To)
	s.Name, s.Returns = p.nameGivenTo(bar), []Span{body}
	p.bindLambda(s, p.Span(bar+1, end), p.Parent(bar)-1)
}

// bindTrailingLambda binds the parameters of Kotlin's { a, b -> body }, or else its implicit "it".
func (p *parser) bindTrailingLambda(s *Scope) {
	arrow := p.Span(s.From+1, min(s.From+16, s.To-1)).Find("->")
	switch list := p.loopedOver(s.From - 1); {
	case arrow >= 0:
		p.bindLambda(s, p.Span(s.From+1, arrow), s.From-1)
	case !list.IsEmpty():
		p.bind(Binding{Name: "it", At: s.From, Kind: Element, Value: list, Home: s})
	}
}

// bindLambda binds the parameters of a lambda that may be an argument of the method at token method.
func (p *parser) bindLambda(s *Scope, parameters Span, method int) {
	list := p.loopedOver(method)
	if list.IsEmpty() {
		p.bindParameterList(s, parameters)
		return
	}
	parts := parameters.Split(",")
	for i, part := range parts {
		target, _ := p.declared(part)
		b := Binding{Kind: Element, Value: list, Home: s}
		switch {
		case len(parts) == 2 && p.Language.Family() == Java:
			b.Path = []string{[]string{"0", "1"}[i]}
		case i > 0:
			b.Kind = Changed
		}
		p.bindPattern(target, b)
	}
}

// loopedOver returns the receiver of the method at a token, if that method calls its argument with each element.
func (p *parser) loopedOver(method int) Span {
	switch p.Text(method) {
	case "forEach", "ForEach", "for_each", "map", "Select", "flatMap", "SelectMany":
		if p.Text(method-1) == "." {
			return p.Operand(method - 2)
		}
	}
	return Span{}
}

// nameGivenTo returns the name that the lambda at token first is assigned to, or "".
func (p *parser) nameGivenTo(first int) string {
	if p.Text(first-1) == "async" || p.Text(first-1) == "move" {
		first--
	}
	if p.Text(first-1) == "(" && p.Text(first-2) == "useCallback" {
		first -= 2
	}
	if sign := p.Text(first - 1); sign != "=" && sign != ":" || p.Lead(first-1).Len() > 64 {
		return ""
	}
	target, _ := p.Lead(first - 1).Cut(":")
	return target.LastWord()
}

func (p *parser) bindParameters(s *Scope, open int) {
	p.claimed[open] = true
	p.bindParameterList(s, p.Inside(open))
}

func (p *parser) bindParameterList(s *Scope, list Span) {
	for _, part := range list.Split(",") {
		declaration, fallback := part.Cut("=")
		target, kind := p.declared(declaration)
		if target.IsEmpty() || IsSelf(target.First()) || target.First() == "void" {
			continue
		}
		b := Binding{Kind: Passed, Home: s, Type: kind, Index: len(s.Parameters), Lead: declaration.Before(target.From)}
		p.bindPattern(target, b)
		s.Parameters = append(s.Parameters, Parameter{
			Name: target.Dotted(), Default: fallback,
			IsRest: declaration.Find("...", "params", "vararg") >= 0 || p.Language == Python && declaration.First() == "*",
		})
		isProperty := s.Kind == Function && p.Language == JavaScript && b.Lead.Find("private", "public", "protected", "readonly") >= 0
		if isProperty {
			p.bind(Binding{Name: target.First(), At: target.From, Kind: Assigned, Value: target, Type: kind, isMember: true})
		}
	}
}

// declared splits a declaration into the name or the pattern that it declares, and its type.
func (p *parser) declared(declaration Span) (target, kind Span) {
	if p.Language.TypeFollowsName {
		declaration, kind = declaration.Cut(":", "?:")
		if declaration.Last() == "?" {
			declaration.To--
		}
		if p.Kind(declaration.To-1) == lex.Close && !declaration.IsEmpty() {
			return p.Span(p.Mate(declaration.To-1), declaration.To), kind
		}
	}
	last := declaration.To - 1
	for last >= declaration.From && p.Kind(last) == lex.Close {
		last = p.Mate(last) - 1
	}
	if last < declaration.From || p.Kind(last) != lex.Word {
		return p.Span(0, 0), kind
	}
	if !p.Language.TypeFollowsName {
		kind = declaration.Before(last)
	}
	return p.Span(last, last+1), kind
}

// bindInitializers binds the members that a C++ constructor sets before its body.
func (p *parser) bindInitializers(list Span) {
	for _, item := range list.Split(",") {
		if p.Kind(item.From+1) == lex.Open {
			p.bind(Binding{Name: item.First(), At: item.From, Kind: Assigned, Value: p.Inside(item.From + 1), isMember: true})
		}
	}
}
