package shell

import (
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"example.com/mq/internal/lint/model"
)

const (
	unknown            = string(model.Unknown)
	unknownPerInstance = string(model.UnknownPerInstance)

	blanks = " \t\n"
	// These are the characters that a backslash escapes in double quotes and in a here-document.
	escapedInQuotes       = "$`\"\\\n"
	escapedInHereDocument = "$`\\\n"
)

// An expander builds the fields that one word becomes.
type expander struct {
	script  *script
	at      int
	fields  []field
	current field
	braces  bool // the shell would expand {a,b}
}

// fields expands words as arguments, which unquoted values break at white space.
func (s *script) fields(words ...*syntax.Word) []field {
	e := &expander{script: s, braces: true, fields: make([]field, 0, len(words))}
	for _, word := range words {
		e.at = offsetOf(word)
		e.add(word.Parts, false)
		e.endField()
	}
	return e.fields
}

// text expands a word as an assignment does, in one field. The word may be nil.
func (s *script) text(word *syntax.Word) field {
	if word == nil {
		return newField("", nil)
	}
	e := &expander{script: s, at: offsetOf(word)}
	e.add(word.Parts, true)
	return e.joined()
}

// hereDocument expands the body of a here-document.
func (s *script) hereDocument(redirection *syntax.Redirect) field {
	e := &expander{script: s, at: offsetOf(redirection.Hdoc)}
	escaped := escapedInHereDocument
	if strings.ContainsAny(s.source.textOf(redirection.Word), `'"\`) {
		escaped = "\x00" // a quoted delimiter turns escapes off
	}
	e.addQuoted(redirection.Hdoc.Parts, escaped)
	return e.joined()
}

func offsetOf(node syntax.Node) int { return int(node.Pos().Offset()) }

func (e *expander) joined() field {
	e.endField()
	if len(e.fields) == 1 {
		return e.fields[0]
	}
	return joinFields(e.fields, " ")
}

func (e *expander) write(p piece) {
	// An empty piece matters only as the start of a field, or as a trace of an empty argument.
	pieces := e.current.pieces
	if len(pieces) == 1 && pieces[0].text == "" && pieces[0].from == nil {
		pieces = pieces[:0]
	}
	if p.text != "" || p.from != nil || len(pieces) == 0 {
		pieces = append(pieces, p)
	}
	e.current.pieces = pieces
}

func (e *expander) writeLiteral(text string, node syntax.Node) {
	e.write(piece{text: text, at: offsetOf(node), literal: true, from: e.script.source.argumentIn(node)})
}

func (e *expander) endField() {
	f := e.current
	e.current = field{}
	switch len(f.pieces) {
	case 0:
		return
	case 1:
		f.text = f.pieces[0].text
	default:
		var text strings.Builder
		for _, p := range f.pieces {
			text.WriteString(p.text)
		}
		f.text = text.String()
	}
	if strings.Contains(f.text, templateChoice) && !strings.ContainsAny(f.text, blanks) {
		f = newField(unknown, nil)
	}
	f.at = e.at
	e.fields = append(e.fields, f)
}

// add expands the parts of a word. With whole set, values do not break at white space.
func (e *expander) add(parts []syntax.WordPart, whole bool) {
	for _, part := range parts {
		switch p := part.(type) {
		case *syntax.Lit:
			if e.braces && strings.Contains(p.Value, "{") && (strings.Contains(p.Value, ",") || strings.Contains(p.Value, "..")) {
				e.write(piece{text: unknown, at: offsetOf(p)})
			} else {
				e.writeLiteral(unescape(p.Value, ""), p)
			}
		case *syntax.SglQuoted:
			if p.Dollar && strings.Contains(p.Value, `\`) {
				e.write(piece{text: unknown, at: offsetOf(p)})
			} else {
				e.writeLiteral(p.Value, p)
			}
		case *syntax.DblQuoted:
			e.addQuoted(p.Parts, escapedInQuotes)
		default:
			e.addValue(part, whole)
		}
	}
}

func (e *expander) addQuoted(parts []syntax.WordPart, escaped string) {
	if len(parts) == 0 {
		e.write(piece{})
	}
	for _, part := range parts {
		if literal, ok := part.(*syntax.Lit); ok {
			e.writeLiteral(unescape(literal.Value, escaped), literal)
		} else {
			e.addValue(part, true)
		}
	}
}

func (e *expander) addValue(part syntax.WordPart, whole bool) {
	for i, item := range e.script.expand(part) {
		if i > 0 {
			e.endField()
		}
		for _, p := range item.pieces {
			p.at, p.literal = offsetOf(part), false
			if whole {
				e.write(p)
			} else {
				e.writeSplit(p)
			}
		}
		e.current.spread = e.current.spread || item.spread
	}
}

// writeSplit writes a piece, and starts a new field at each white space in it.
func (e *expander) writeSplit(p piece) {
	for rest := p.text; rest != ""; {
		end := strings.IndexAny(rest, blanks)
		if end == 0 {
			e.endField()
			rest = rest[1:]
			continue
		}
		if end < 0 {
			end = len(rest)
		}
		p.text, rest = rest[:end], rest[end:]
		e.write(p)
	}
}

// splitWords breaks fields at white space.
func splitWords(fields []field) []field {
	var e expander
	for _, f := range fields {
		for _, p := range f.pieces {
			e.writeSplit(p)
		}
		e.endField()
	}
	return e.fields
}

// unescape removes each backslash that comes before one of special, or every one if special
// is empty. A line end that is escaped goes too.
func unescape(text, special string) string {
	if !strings.Contains(text, `\`) {
		return text
	}
	var b strings.Builder
	for i := 0; i < len(text); i++ {
		if text[i] == '\\' && i+1 < len(text) && (special == "" || strings.IndexByte(special, text[i+1]) >= 0) {
			i++
			if text[i] == '\n' {
				continue
			}
		}
		b.WriteByte(text[i])
	}
	return b.String()
}
