package schema

import (
	"slices"
	"strings"

	"example.com/mq/internal/text/textfile"
)

// A parser reads the text of a .proto.
type parser struct {
	scanner
	budget *budget
	syntax string
	depth  int
}

func parse(text *textfile.File, b *budget) (*file, error) {
	f := &file{path: text.Path, text: text}
	p := parser{scanner: scanner{file: f}, budget: b, syntax: "proto2"}
	p.next()
	p.syntaxStatement()
	for p.kind != endToken {
		p.topStatement()
	}
	return f, p.err
}

func (p *parser) syntaxStatement() {
	isStated := p.accept("syntax") || p.accept("edition")
	if isStated {
		p.expect("=")
		p.syntax = p.quoted()
	}
	defaults, err := defaultFeatures(p.syntax)
	if err != nil {
		p.fail("%w", err)
	}
	p.file.features = defaults
	if isStated {
		p.expect(";")
	}
}

func (p *parser) topStatement() {
	switch {
	case p.accept("package"):
		p.file.packageName = p.dottedName("the name of a package")
		p.expect(";")
	case p.accept("import"):
		p.importStatement()
	case p.accept("service"):
		p.word("the name of a service")
		p.skipBraces(nil)
	case p.isEmptyOrOption(&p.file.features), p.isDefinition(&p.file.body):
	case p.text == "syntax" || p.text == "edition":
		p.fail("%s must be the first statement of the file", p.text)
	default:
		p.failExpecting("a statement of a .proto file, such as message")
	}
}

func (p *parser) importStatement() {
	isPublic := p.accept("public")
	isForOptions := p.accept("option")
	p.accept("weak")
	name := p.quoted()
	p.expect(";")
	if !isForOptions {
		p.file.imports = append(p.file.imports, &dependency{name: name, isPublic: isPublic})
	}
}

// isDefinition reads a message, an enum or an extend block, if one is next.
func (p *parser) isDefinition(in *body) bool {
	if p.syntax == "2024" && (p.text == "export" || p.text == "local") && (p.peek() == "message" || p.peek() == "enum") {
		p.next()
	}
	switch {
	case p.accept("message"):
		p.messageBody(in, p.declare("the name of a message"))
	case p.accept("enum"):
		in.enums = append(in.enums, p.enum())
	case p.accept("extend"):
		extendee := p.dottedName("the name of a message")
		p.block(new(features), func() {
			f := p.field(in, "")
			f.extendee = extendee
			in.extensions = append(in.extensions, f)
		})
	default:
		return false
	}
	return true
}

func (p *parser) declare(wanted string) declaration {
	if err := p.budget.spend(); err != nil {
		p.fail("%w", err)
	}
	offset := p.offset
	return declaration{offset: offset, name: p.word(wanted)}
}

// block reads statements in braces. It deals with empty ones and with options itself.
func (p *parser) block(own *features, statement func()) {
	p.expect("{")
	for p.text != "}" && p.kind != endToken {
		if !p.isEmptyOrOption(own) {
			statement()
		}
	}
	p.expect("}")
}

func (p *parser) messageBody(in *body, d declaration) {
	m := &Message{declaration: d}
	in.messages = append(in.messages, m)
	p.depth++
	if p.depth > maxNesting {
		p.fail("%w", overLimit(maxNesting, "levels of nested messages"))
	}
	p.block(&m.features, func() {
		switch {
		case p.isDefinition(&m.body):
		case p.accept("reserved"), p.accept("extensions"):
			p.ranges()
		case p.accept("oneof"):
			oneof := p.word("the name of a oneof")
			p.block(new(features), func() { m.Fields = append(m.Fields, p.field(&m.body, oneof)) })
		default:
			m.Fields = append(m.Fields, p.field(&m.body, ""))
		}
	})
	p.depth--
}

// ranges passes over the numbers or names after reserved and extensions.
func (p *parser) ranges() {
	for more := true; more; more = p.accept(",") {
		if p.kind == stringToken || p.kind == wordToken {
			p.next()
			continue
		}
		p.integer()
		if p.accept("to") && !p.accept("max") {
			p.integer()
		}
	}
	p.fieldOptions(new(Field))
	p.expect(";")
}

func (p *parser) enum() *Enum {
	e := &Enum{declaration: p.declare("the name of an enum")}
	p.block(&e.features, func() {
		if p.accept("reserved") {
			p.ranges()
			return
		}
		name := p.declare("the name of a value").name
		p.expect("=")
		e.add(name, p.integer())
		p.fieldOptions(new(Field))
		p.expect(";")
	})
	return e
}

// field adds the type that a group or a map brings with it to in.
func (p *parser) field(in *body, oneof string) *Field {
	f := &Field{Oneof: oneof}
	var entry *Message
	if p.text == "map" && p.peek() == "<" {
		entry = p.mapEntry()
	} else {
		p.label(f)
		p.fieldType(f)
	}
	declared := p.declare("the name of a field")
	f.name, f.offset = declared.name, declared.offset
	p.expect("=")
	f.Number = p.integer()
	p.fieldOptions(f)
	if f.Kind == Group {
		f.typeName = f.name
		p.messageBody(in, declared)
		f.name = strings.ToLower(f.name)
		return f
	}
	if entry != nil {
		entry.name, entry.offset = CamelCase("_"+f.name)+"Entry", f.offset
		entry.Fields[0].offset, entry.Fields[1].offset = f.offset, f.offset
		f.typeName, f.Repeated = entry.name, true
		in.messages = append(in.messages, entry)
	}
	p.expect(";")
	return f
}

func (p *parser) label(f *Field) {
	switch {
	case p.accept("repeated"):
		f.Repeated = true
	case p.accept("optional"):
		f.features[fieldPresence] = explicit
	case p.accept("required"):
		f.features[fieldPresence] = legacyRequired
	case p.syntax == "proto2" && f.Oneof == "":
		p.failExpecting(`optional, required or repeated, as the file does not start with syntax = "proto3"`)
	}
}

func (p *parser) fieldType(f *Field) {
	if p.syntax == "proto2" && p.accept("group") {
		f.Kind = Group
		return
	}
	name := p.dottedName("the type of a field")
	if kind := Kind(max(0, slices.Index(kindNames[:], name))); kind.isScalar() {
		f.Kind = kind
	} else {
		f.typeName = name
	}
}

func (p *parser) mapEntry() *Message {
	key := &Field{Number: 1, declaration: declaration{name: "key"}}
	value := &Field{Number: 2, declaration: declaration{name: "value"}}
	p.expect("map")
	p.expect("<")
	p.fieldType(key)
	p.expect(",")
	p.fieldType(value)
	p.expect(">")
	return &Message{Fields: []*Field{key, value}, isMapEntry: true}
}
