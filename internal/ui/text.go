package ui

import (
	"fmt"
	"io"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/charmbracelet/x/ansi"
)

// Escape makes users' text safe for a terminal: control characters, invisible
// ones and bytes that are not UTF-8 become escapes such as \x1b.
func Escape(text string) string { return escapeExcept(text, "") }

// EscapeBlock is Escape for text whose lines and tabs are part of its look.
func EscapeBlock(text string) string { return escapeExcept(text, "\n\t") }

func escapeExcept(text, kept string) string {
	var b strings.Builder
	for text != "" {
		r, size := utf8.DecodeRuneInString(text)
		if (unicode.IsGraphic(r) || strings.ContainsRune(kept, r)) && (r != utf8.RuneError || size > 1) {
			b.WriteString(text[:size])
		} else {
			quoted := strconv.Quote(text[:size])
			b.WriteString(quoted[1 : len(quoted)-1])
		}
		text = text[size:]
	}
	return b.String()
}

// EscapeJSON spells out the invisible characters that JSON allows bare in a
// string. The value stays the same.
func EscapeJSON(text string) string {
	var b strings.Builder
	for _, r := range text {
		if unicode.IsGraphic(r) || r == '\n' || r == '\t' {
			b.WriteRune(r)
			continue
		}
		for _, unit := range utf16.AppendRune(nil, r) {
			fmt.Fprintf(&b, `\u%04x`, unit)
		}
	}
	return b.String()
}

// JSON returns w, or for a terminal a writer that applies [EscapeJSON]. Each
// write must be whole lines.
func (o *Output) JSON(w io.Writer) io.Writer {
	if o.Terminal {
		return jsonEscaper{w}
	}
	return w
}

type jsonEscaper struct{ io.Writer }

func (j jsonEscaper) Write(line []byte) (int, error) {
	_, err := io.WriteString(j.Writer, EscapeJSON(string(line)))
	return len(line), err
}

// Shorten escapes text and cuts it to a width.
func Shorten(text string, width int) string { return ansi.Truncate(Escape(text), width, "…") }

// ShellQuote writes text so that it can be pasted into a POSIX shell.
func ShellQuote(text string) string { return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'" }

// Count writes a number with its noun, singular or plural.
func Count(n int, one, many string) string {
	if n == 1 {
		return "1 " + one
	}
	return fmt.Sprintf("%d %s", n, many)
}

// Number writes n, with commas between the thousands if people read it.
func (o *Output) Number(n int) string {
	digits := strconv.Itoa(n)
	for at := len(digits) - 3; o.ForPeople && at > 0; at -= 3 {
		digits = digits[:at] + "," + digits[at:]
	}
	return digits
}
