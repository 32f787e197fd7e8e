package outline

import (
	"slices"
	"strconv"
	"strings"

	"example.com/mq/internal/lint/reader/source/lex"
)

// A BindingKind says how a name gets a value.
type BindingKind byte

// The kinds of binding.
const (
	Declared    BindingKind = iota // with no value yet
	Assigned                       // it is Value
	Appended                       // Value is added to its end
	Truncated                      // its text ends at index Value
	Formatted                      // Call prints into it
	Constructed                    // Value is the arguments of its type's constructor
	Element                        // it is each element of Value in turn
	Key                            // it is each key of Value in turn
	Passed                         // it is parameter Index of its Home
	Lent                           // it is argument Index of Call, which may fill it
	Imported                       // it is Module
	Changed                        // in a way that is not followed
)

// Entries follows the name of a variable in that of the bindings that are made by variable[key] = value.
const Entries = ".[]"

// A Binding is one place at which a name gets a value.
type Binding struct {
	*File
	// Name is that of a variable, or a path such as config.topic.
	Name string
	Kind BindingKind
	At   int
	// Home is the scope that the variable lives in, and Class the class that it is a member of, if any.
	Home  *Scope
	Class string

	Value Span
	Key   Span // of one of a variable's Entries
	// Path has the keys and positions by which a pattern takes the name out of the value. Default is used if it is not there.
	Path    []string
	Default Span
	// Type is the declared type, and Lead all that stands before the name, annotations included.
	Type, Lead Span
	Index      int
	Call       *Call
	Module     string

	declares bool
	isMember bool
}

// A Property is a value that is given to a member or a key of an object.
type Property struct {
	Name  string
	At    int
	Owner Span // what stands before the dot; it is empty in a literal
	Value Span
}

// Scope returns the scope that the write stands in.
func (b *Binding) Scope() *Scope {
	s := b.ScopeAt(b.At)
	for s.Kind == Literal { // the braces of a pattern
		s = s.Outer
	}
	return s
}

// IsGlobal reports whether a shared name can be reached without its class.
func (b *Binding) IsGlobal() bool { return b.Class == "" || b.Home.Kind == Namespace }

func (p *parser) bind(b Binding) {
	b.File = p.File
	p.bindings = append(p.bindings, &b)
}

// bindTarget binds a variable or a path, with or without self before it. It ignores any other target.
func (p *parser) bindTarget(target Span, b Binding) {
	if target.Len() > 2 && IsSelf(target.First()) {
		target, b.isMember = target.After(target.From+1), true
	}
	b.Name, b.At = target.Dotted(), target.From
	if b.Name == "" {
		return
	}
	if !b.Key.IsEmpty() {
		b.Name += Entries
	}
	p.bind(b)
}

// bindPattern binds each name of a pattern such as "a, b", "[a, b]" or "{a, b: c}".
func (p *parser) bindPattern(pattern Span, b Binding) {
	const deepest = 4
	if pattern.IsEmpty() || len(b.Path) > deepest {
		return
	}
	isObject := pattern.First() == "{"
	if pattern.IsBracketed() {
		pattern = p.Inside(pattern.From)
	} else if pattern.Find(",") < 0 {
		if pattern.Len() == 3 && IsSelf(pattern.First()) && p.Text(pattern.From+1) == "." {
			p.bindTarget(pattern, b)
		} else if p.Kind(pattern.To-1) == lex.Word {
			b.Name, b.At = pattern.Last(), pattern.To-1
			p.bind(b)
		}
		return
	}
	for i, item := range pattern.Split(",") {
		inner, key := b, strconv.Itoa(i)
		item, inner.Default = item.Cut("=")
		if isObject {
			key = item.First()
			if _, renamed := item.Cut(":"); !renamed.IsEmpty() {
				item = renamed
			}
		}
		if first := item.First(); first == "..." || first == "*" {
			inner.Kind = Changed
		}
		inner.Path = append(slices.Clip(b.Path), key)
		p.bindPattern(item, inner)
	}
}

// bindLoop binds the variable of "x in list", "x of list" or "Type x : list".
func (p *parser) bindLoop(s *Scope, header Span) {
	at := header.Find(";", "in", "of", ":")
	if at < 0 || p.Text(at) == ";" {
		return
	}
	b := Binding{Kind: Element, Value: header.After(at), Home: s}
	target := header.Before(at)
	if p.Language == JavaScript && p.Text(at) == "in" {
		b.Kind = Key
	}
	if p.Language != Python && p.Kind(at-1) == lex.Close {
		target.From = p.Mate(at - 1)
	}
	p.bindPattern(target, b)
}

func (p *parser) findBindings() {
	for i, t := range p.Tokens {
		switch t.Text {
		case "=", ":=", "??=", "||=":
			p.addAssignment(i)
		case "=>":
			if p.Language == CSharp && !p.claimed[i] && p.ScopeAt(i).Kind == Class {
				p.addAssignment(i)
			}
		case "+=":
			p.bindTarget(p.Operand(i-1), Binding{Kind: Appended, Value: p.Expression(i + 1)})
		case "<<":
			if p.Language == C && p.startsStatement(i-1) {
				p.bindTarget(p.Operand(i-1), Binding{Kind: Appended, Value: p.Expression(i + 1)})
			}
		case "++", "--", "-=", "*=", "%=", "|=", "&=", "^=":
			p.bindTarget(p.Operand(i-1), Binding{Kind: Changed})
			if !p.endsValue(i - 1) {
				p.bindTarget(p.Span(i+1, i+2), Binding{Kind: Changed})
			}
		case "#define":
			if p.ScopeAt(i+2).Kind != Function || p.ScopeAt(i+2).From != i+2 {
				p.bind(Binding{Name: p.Text(i + 1), At: i + 1, Kind: Assigned, Value: p.Expression(i + 2), Home: p.Root})
			}
		default:
			if t.Kind == lex.Word || t.Kind == lex.String {
				p.addEntryOrDeclaration(i)
			}
		}
	}
}

// addEntryOrDeclaration looks at a name that may be a key of a literal, or be declared with no equals sign.
func (p *parser) addEntryOrDeclaration(i int) {
	scope, next, parent := p.ScopeAt(i), p.Text(i+1), p.Parent(i)
	switch {
	case scope.Kind == Literal && parent == scope.From:
		if p.startsStatement(i) {
			p.addEntry(i)
		}
	case p.Kind(i) != lex.Word || parent >= 0 && p.Text(parent) != "{":
	case p.Language.TypeFollowsName && (next == ":" || next == "?:") && (scope.Kind == Class || p.isDeclared(i)):
		if kind := p.Expression(i + 2); kind.Len() < 64 && kind.Find("=") < 0 {
			p.bind(Binding{Name: p.Text(i), At: i, Type: kind, Lead: p.Lead(i), declares: true})
		}
	case next == "(" && scope.Kind == Class && p.Text(scope.From-1) == "enum" && p.startsStatement(i) && !p.claimed[i+1]:
		p.bind(Binding{Name: p.Text(i), At: i, Kind: Constructed, Value: p.Inside(i + 1), Type: p.Span(scope.From, scope.From+1), declares: true})
	case (next == ";" || next == "," || next == "[" || next == "(" || next == "{" || next == "PROGMEM") && p.isDeclared(i):
		p.addDeclaration(i)
	}
}

func (p *parser) addDeclaration(name int) {
	b := Binding{Name: p.Text(name), At: name, Type: p.Lead(name), Lead: p.Lead(name), declares: true}
	after := name + 1
	for p.Text(after) == "[" || p.Text(after) == "PROGMEM" {
		after = p.Mate(after) + 1
	}
	switch next := p.Text(after); {
	case next == "=" || p.claimed[after] || next == "(" && p.Language != C || p.Text(p.Mate(after)+1) == "=" && next == "{":
		return
	case next == "{" && p.Language == C && after > name+1:
		b.Kind, b.Value = Assigned, p.Span(after, p.Mate(after)+1)
	case (next == "(" || next == "{") && p.Language == C:
		b.Kind, b.Value = Constructed, p.Inside(after)
	case next == "{" && p.Text(after+1) == "get" && p.Text(after+2) == "=>":
		b.Kind, b.Value = Assigned, p.Expression(after+3)
	case next == "{" && p.Text(after+2) == "{" && p.Text(after+3) == "return":
		b.Kind, b.Value = Assigned, p.Expression(after+4)
	}
	p.bind(b)
}

// addEntry adds "key: value" of a literal, or a lone name that stands for both.
func (p *parser) addEntry(key int) {
	property := Property{Name: strings.TrimPrefix(p.Text(key), `"`), At: key, Owner: p.Span(key, key)}
	switch next := p.Text(key + 1); {
	case next == ":":
		property.Value = p.Expression(key + 2)
	case (next == "," || next == "}") && p.Kind(key) == lex.Word && p.Language.TypeFollowsName:
		property.Value = p.Span(key, key+1)
	default:
		return
	}
	p.Properties = append(p.Properties, property)
	if class := p.Text(p.Parent(key) - 1); p.Language == Rust && p.Kind(p.Parent(key)-1) == lex.Word {
		if class == "Self" {
			class = p.ScopeAt(key).Owner
		}
		p.bind(Binding{Name: property.Name, At: key, Kind: Assigned, Value: property.Value, Class: class, isMember: true})
	}
}

func (p *parser) addAssignment(sign int) {
	parent, lead := p.Parent(sign), p.Lead(sign)
	inArguments := parent >= 0 && p.Text(parent) != "{" && p.Text(sign) != ":=" && !isControlWord(p.Text(parent-1))
	if inArguments || p.claimed[sign] || lead.IsEmpty() || lead.Len() > 256 {
		return
	}
	b := Binding{Kind: Assigned, Value: p.Expression(sign + 1)}
	target := p.assignmentTarget(lead, &b)
	if target.IsEmpty() {
		return
	}
	if p.Language == Python && parent < 0 {
		b.Value = p.valuesOfLine(sign + 1)
	}
	isEntry := p.ScopeAt(sign).Kind == Literal && p.ScopeAt(sign).From == parent
	name, owner := p.Text(target.To-1), target.Before(target.To-2)
	if key, isKey := p.Inside(target.To - 1).Literal(); isKey && name == "]" {
		name, owner = key, target.Before(p.Mate(target.To-1))
	}
	if isEntry || !owner.IsEmpty() && !target.IsBracketed() {
		p.Properties = append(p.Properties, Property{Name: name, At: target.From, Owner: owner, Value: b.Value})
	}
	switch path := target.Dotted(); {
	case isEntry:
	case target.IsBracketed() || target.Find(",") >= 0:
		p.bindPattern(target, b)
	case path == "module.exports":
		p.Export = b.Value
	case owner.Dotted() == "exports" || owner.Dotted() == "module.exports" || owner.Dotted() == "window":
		b.Name, b.At, b.Home = name, target.To-1, p.Root
		p.bind(b)
	case b.declares && owner.Len() == 1:
		b.Name, b.At, b.Class, b.isMember = name, target.To-1, owner.First(), true
		p.bind(b)
	case name == "]" && p.Language == C:
		p.bindCharacter(target.Before(p.Mate(target.To-1)), p.Inside(target.To-1), b.Value)
	case target.Last() == "]":
		b.Key = p.Inside(target.To - 1)
		p.bindTarget(target.Before(b.Key.From-1), b)
	case !b.declares && extends(b.Value, target):
		p.bindTarget(target, Binding{Kind: Appended, Value: b.Value.After(b.Value.From + target.Len())})
	default:
		p.bindTarget(target, b)
	}
}

// bindCharacter records C's buffer[index] = value.
func (p *parser) bindCharacter(buffer, index, value Span) {
	// A zero in the last byte is how a copy is made safe, and leaves its text.
	size, _ := index.Cut("-")
	isLast := size.First() == "sizeof" && p.Inside(size.To-1).Last() == buffer.Last() ||
		size.Len() == 1 && index.Len() == 3 && strings.ToUpper(size.First()) == size.First()
	switch {
	case !isZero(value):
		p.bindTarget(buffer, Binding{Kind: Changed})
	case !isLast:
		p.bindTarget(buffer, Binding{Kind: Truncated, Value: index})
	}
}

func isZero(value Span) bool { return value.Last() == "0" || value.Last() == "\"\x00" }

// extends reports whether a value is "target + more".
func extends(value, target Span) bool {
	plus := value.From + target.Len()
	return plus < value.To && value.Text(plus) == "+" && value.Before(plus).Dotted() == target.Dotted() && value.Find("?", "if", "||", "or") < 0
}

// valuesOfLine returns what Python assigns: the rest of the line, after any further targets.
func (p *parser) valuesOfLine(i int) Span {
	for n := 0; n < 8 && p.Text(i+1) == "="; n++ {
		i += 2
	}
	return p.restOfLine(i)
}

// assignmentTarget returns what is assigned to, from what stands before the equals sign. It fills in how that is declared.
func (p *parser) assignmentTarget(lead Span, b *Binding) Span {
	last := lead.To - 1
	if colon := lead.Find(":", "?:"); p.Language.TypeFollowsName && colon > lead.From && lead.Find("case", "default", "?") < 0 {
		b.Type, last = lead.After(colon), colon-1
	}
	if p.Text(last) == "PROGMEM" || p.Language == CSharp && p.Text(last) == "}" {
		last = p.Mate(last) - 1
	}
	target := p.Operand(last)
	switch first := target.From; {
	case target.IsEmpty():
		return target
	case p.Language == Python:
		for n := 0; n < 8 && p.Text(target.From-1) == "," && p.Parent(first) < 0; n++ {
			target.From = p.Operand(target.From - 2).From
		}
	case p.Kind(first+1) == lex.Open && p.isDeclared(first+1) && p.Language.TypeFollowsName:
		target.From, b.declares = first+1, true // const [a, b]
	case p.isDeclared(first):
		target, _ = target.Cut("[")
		if target.IsEmpty() || p.Language == Rust && target.Last() == ")" && !target.IsBracketed() {
			target = p.Span(p.Mate(last), last+1)
		}
		b.declares = true
	default:
		b.declares = p.Text(first-1) == "," || p.ScopeAt(first).Kind == Class
	}
	b.Lead = lead.Before(target.From)
	if !p.Language.TypeFollowsName && b.declares {
		b.Type = b.Lead
	}
	return target
}
