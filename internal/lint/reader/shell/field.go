package shell

import (
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"example.com/mq/internal/lint/model"
)

// A field is an expanded word: one argument of a command, or one item of a variable.
type field struct {
	text   string
	pieces []piece // the text again, in parts that differ in where they came from
	at     int     // the offset of the word in its source
	spread bool    // it is unknown, and stands for any number of fields
}

// A piece is a part of a field.
type piece struct {
	text    string
	at      int  // the offset in the source of what was expanded to it
	literal bool // the source has the text there, perhaps with escapes
	from    *argument
	guesses []string // for the unknown of a variable
}

// An argument is a value that a function was called with, or that a loop gave to its variable.
type argument struct {
	frame *frame
	outer *argument // the argument that the caller had this one from, or nil

	// These say where a function's argument was written.
	source  *source
	command *syntax.CallExpr
	at      int
}

// current returns the innermost argument of the chain whose frame is still running, or nil.
// A value can outlast its frame in a global variable, and is then like any other.
func (a *argument) current() *argument {
	for a != nil && a.frame.ended {
		a = a.outer
	}
	return a
}

func newField(text string, from *argument) field {
	return field{text: text, pieces: []piece{{text: text, from: from}}}
}

// passedAs returns the field as the function or the loop gets it.
func (f field) passedAs(a argument) field {
	f.pieces = slices.Clone(f.pieces)
	for i, p := range f.pieces {
		passed := a
		passed.outer = p.from.current()
		f.pieces[i].from = &passed
	}
	return f
}

// slice returns the field of text[start:end].
func (f field) slice(start, end int) field {
	part := field{text: f.text[start:end], at: f.at}
	for _, p := range f.pieces {
		size := len(p.text)
		if start < size && end > 0 {
			p.text = p.text[max(start, 0):min(end, size)]
			part.pieces = append(part.pieces, p)
		}
		start, end = start-size, end-size
	}
	return part
}

// suffix returns the part of the field that is rest, which its text must end with.
func (f field) suffix(rest string) field { return f.slice(len(f.text)-len(rest), len(f.text)) }

// withText returns other text that comes from the same argument as the field.
func (f field) withText(text string) field {
	changed := newField(text, f.argument())
	changed.at = f.at
	return changed
}

// joinFields makes one field of several, with a separator between them.
func joinFields(fields []field, separator string) field {
	var joined field
	var text strings.Builder
	for i, f := range fields {
		if i > 0 && separator != "" {
			joined.pieces = append(joined.pieces, piece{text: separator, at: f.at})
			text.WriteString(separator)
		}
		joined.pieces = append(joined.pieces, f.pieces...)
		text.WriteString(f.text)
	}
	joined.text = text.String()
	return joined
}

// argument returns an argument that a part of the field came from, or nil.
func (f field) argument() *argument {
	for _, p := range slices.Backward(f.pieces) {
		if a := p.from.current(); a != nil {
			return a
		}
	}
	return nil
}

// caller returns the outermost argument of a function that makes the field what it is, or nil.
func (f field) caller() (outermost *argument) {
	for i, p := range f.pieces {
		if !f.isTelling(i) {
			continue
		}
		for a := p.from.current(); a != nil; a = a.outer {
			if a.command != nil && (outermost == nil || a.frame.depth < outermost.frame.depth) {
				outermost = a
			}
		}
	}
	return outermost
}

// isTelling reports whether a piece tells one caller's topic from another's. An unknown in
// the middle, such as the id of a device, does not: that topic is the function's own.
func (f field) isTelling(i int) bool {
	p := f.pieces[i]
	if i == len(f.pieces)-1 || !isOneUnknown(p.text) {
		return true
	}
	// The variable of a loop is unknown only on the first reading, and has its values after that.
	for a := p.from.current(); a != nil; a = a.outer {
		if a.command == nil {
			return true
		}
	}
	return false
}

func isOneUnknown(text string) bool { return text != "" && model.FillUnknowns(text, "") == "" }

// nameOfUnknown returns the name of the unknown that is all of text, or "".
func nameOfUnknown(text string) string {
	if !isOneUnknown(text) {
		return ""
	}
	return model.ReplaceUnknowns(text, func(_ rune, name string) string { return name })
}
