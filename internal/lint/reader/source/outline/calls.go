package outline

import (
	"slices"
	"strings"

	"example.com/mq/internal/lint/reader/source/lex"
)

// A Call is a call of a function, a method or a constructor.
type Call struct {
	*File
	Name     string
	At       int  // the name
	Open     int  // the bracket of the arguments
	Receiver Span // what stands before the dot, if anything
	Skip     int  // how many of the first arguments are not handed on to the function
}

// An Argument is one of a call's, or an entry of a literal.
type Argument struct {
	Name  string // "" if it goes by its position
	Value Span
}

// CallAt returns the call whose arguments start at a bracket, or nil.
func (f *File) CallAt(open int) *Call { return f.callAt[open] }

// Scope returns the scope that the call is in.
func (c *Call) Scope() *Scope { return c.ScopeAt(c.At) }

// Arguments returns the arguments in their order.
func (c *Call) Arguments() []Argument {
	parts := c.Inside(c.Open).Split(",")[c.Skip:]
	arguments := make([]Argument, len(parts))
	for i, part := range parts {
		arguments[i].Value = part
		if part.Len() > 2 && c.Kind(part.From) == lex.Word && c.Text(part.From+1) == c.Language.NamedArgument {
			arguments[i] = Argument{part.First(), part.After(part.From + 1)}
		}
	}
	return arguments
}

// Pick returns the argument that has one of some names, or else the one at a position. It may be empty.
func Pick(arguments []Argument, position int, names ...string) Span {
	for _, a := range arguments {
		if a.Name != "" && slices.Contains(names, a.Name) {
			return a.Value
		}
	}
	if position >= 0 && position < len(arguments) && arguments[position].Name == "" {
		return arguments[position].Value
	}
	return Span{}
}

func (p *parser) findCalls() {
	for i, t := range p.Tokens {
		switch {
		case t.Text == "return":
			if function := p.ScopeAt(i).Nearest(Function); function != nil && !p.startsStatement(i+1) {
				function.Returns = append(function.Returns, p.Expression(i+1))
			}
		case t.Text == "(" && !p.claimed[i] && p.Kind(i-1) == lex.Word && p.endsValue(i-1) && !p.startsStatement(i):
			p.addCall(i)
		case t.Text == "(" && p.Text(i-1) == "new" && p.Language == CSharp:
			p.addTargetTypedCall(i)
		}
	}
	if p.Language != Rust {
		return
	}
	for _, s := range p.scopes {
		if last := s.To - 2; s.Kind == Function && s.Text(s.To-1) == "}" && p.endsValue(last) && s.Text(s.From) == "(" {
			s.Returns = append(s.Returns, p.Span(p.Lead(last).From, last+1))
		}
	}
}

func (p *parser) addCall(open int) {
	c := &Call{File: p.File, Name: p.Text(open - 1), At: open - 1, Open: open, Receiver: p.Span(open-1, open-1)}
	switch scope := p.ScopeAt(open); {
	case p.Text(open-2) == "#define", p.Language == C && scope.Kind == Class && c.Name == scope.Name && p.Text(open-2) != "new":
		return // the body of a macro, or the declaration of a constructor
	case p.Text(open-2) == ".":
		c.Receiver = p.Operand(open - 3)
		if p.Language == C && c.Receiver.Dotted() != "" && p.isDeclared(c.Receiver.From) {
			return
		}
	case p.Language == C && p.isDeclared(c.At) && p.Kind(c.At-1) == lex.Word:
		// "Type name(arguments)" calls the type's constructor.
		c.Name, c.At = p.Text(open-2), open-2
	case p.isDeclared(c.At), p.Language == JavaScript && p.isSignature(open):
		return
	}
	p.Calls = append(p.Calls, c)
	p.callAt[open] = c
	p.bindEffect(c)
}

// addTargetTypedCall adds C#'s new(arguments), which makes the type that is declared or returned.
func (p *parser) addTargetTypedCall(open int) {
	var class string
	switch function := p.ScopeAt(open).Nearest(Function); p.Text(open - 2) {
	case "=":
		class = p.Text(open - 4)
	case "=>", "return":
		if function != nil {
			class = function.Header.LastWord()
		}
	}
	if class != "" && class[0] >= 'A' && class[0] <= 'Z' {
		c := &Call{File: p.File, Name: class, At: open - 1, Open: open, Receiver: p.Span(open-1, open-1)}
		p.Calls = append(p.Calls, c)
		p.callAt[open] = c
	}
}

// isSignature reports whether a round bracket holds the parameters of a TypeScript method with no body.
func (p *parser) isSignature(open int) bool {
	after := p.Text(open + 2)
	return p.Kind(open+1) == lex.Word && (after == ":" || after == "?:")
}

// isDeclared reports whether a type, or a word such as let, stands before the name at token i.
func (p *parser) isDeclared(i int) bool {
	if p.startsStatement(i) || p.Text(i-2) == "#define" {
		return false
	}
	switch before := p.Text(i - 1); before {
	case "*", "**", "&":
		return p.Language == C && p.Lead(i).Len() < 16 && p.Kind(i-2) == lex.Word && !p.startsStatement(i-1) &&
			p.Lead(i).Find("=", "return", "(") < 0
	case "]":
		return p.Text(i-2) == "["
	case "?":
		return p.Language == CSharp && p.Lead(i).Len() < 16 && p.Lead(i).Find("=", "return", "=>") < 0 && p.Text(p.Parent(i)) != "("
	default:
		if p.Language.TypeFollowsName {
			return slices.Contains([]string{"let", "const", "var", "val", "mut", "static", "function", "fun", "fn", "def"}, before)
		}
		return p.Kind(i-1) == lex.Word && p.endsValue(i-1)
	}
}

// bindEffect records what a call writes to its receiver or to a buffer.
func (p *parser) bindEffect(c *Call) {
	switch c.Name {
	case "set", "TryAdd":
		if len(c.Arguments()) == 2 && (p.Language == JavaScript || p.Language == CSharp) {
			p.bindTarget(c.Receiver, Binding{Kind: Appended, Value: p.Inside(c.Open), Call: c})
		}
	case "append", "concat", "push", "push_str", "push_back", "emplace_back", "add", "Add", "Append", "extend", "put":
		// The concat of Arduino's String changes it, and the others return a new one.
		if c.Name != "concat" || p.Language == C {
			p.bindTarget(p.appendedTo(c), Binding{Kind: Appended, Value: p.Inside(c.Open), Call: c})
		}
		return
	case "assign":
		p.bindTarget(c.Receiver, Binding{Kind: Assigned, Value: p.Inside(c.Open)})
	case "toCharArray":
		p.bindTarget(Pick(c.Arguments(), 0), Binding{Kind: Assigned, Value: c.Receiver})
		return
	case "replace", "toLowerCase", "toUpperCase":
		if p.Language == C {
			p.bindTarget(c.Receiver, Binding{Kind: Assigned, Value: p.Operand(p.Mate(c.Open))})
		}
	case "remove", "erase", "insert", "clear", "Clear", "setLength", "pop", "pop_back", "truncate", "unshift",
		"resize", "setCharAt", "deleteCharAt":
		p.bindTarget(c.Receiver, Binding{Kind: Changed})
	}
	if p.Language == C {
		p.bindBuffer(c)
	}
}

// appendedTo returns the variable at the start of a chain such as b.append(x).append(y).
func (p *parser) appendedTo(c *Call) Span {
	receiver := c.Receiver
	for range 32 {
		previous := p.callAt[p.Mate(receiver.To-1)]
		if receiver.Last() != ")" || previous == nil || previous.Name != c.Name {
			break
		}
		receiver = previous.Receiver
	}
	return receiver
}

// bindBuffer records what a function of C's library writes, and which buffers any other is given.
func (p *parser) bindBuffer(c *Call) {
	arguments := c.Arguments()
	target, b := Pick(arguments, 0), Binding{Value: Pick(arguments, 1), Call: c}
	switch strings.TrimSuffix(strings.TrimSuffix(strings.TrimPrefix(c.Name, "os_"), "_P"), "_s") {
	case "sprintf", "asprintf", "snprintf", "snprintk":
		b.Kind, b.Value = Formatted, p.Inside(c.Open)
	case "strcpy", "strncpy", "strlcpy":
		b.Kind = Assigned
	case "strcat", "strncat", "strlcat":
		b.Kind, b.Call = Appended, nil
	case "memcpy", "memmove", "vsnprintf", "vsprintf", "strftime", "fgets", "strtok", "strtok_r":
		b.Kind = Changed
	case "memset":
		b.Kind = Truncated
		if !isZero(b.Value) {
			b.Kind = Changed
		}
	case "strchr", "strrchr":
		// The text may be cut through a pointer that is kept, and not through one that is only tested.
		if before := p.Text(c.At - 1); before != "=" && before != "*" {
			return
		}
		b.Kind = Changed
	default:
		for i, a := range arguments {
			if a.Value.Len() == 1 && c.Name != "sizeof" && c.Name != "strlen" {
				p.bindTarget(a.Value, Binding{Kind: Lent, Call: c, Index: i})
			}
		}
		return
	}
	if target.First() == "(" && !target.IsBracketed() {
		target = target.After(p.Mate(target.From))
	}
	if target.First() == "&" {
		target.From++
	}
	if target.IsEmpty() {
		return
	}
	if buffer, _ := target.Cut("+", "["); buffer.To < target.To {
		target, b.Kind = buffer, Changed
	}
	p.bindTarget(target, b)
}
