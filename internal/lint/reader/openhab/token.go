package openhab

import (
	"strconv"
	"strings"

	"example.com/mq/internal/lint/reader/smarthome"
	"example.com/mq/internal/text/textfile"
)

type tokenKind byte

const (
	endOfCode tokenKind = iota
	word                // a name or a number
	quoted
	punctuation // one byte
)

// A token has a string's text without its quotes and escapes.
type token struct {
	kind       tokenKind
	text       string
	start, end int
}

func (t token) is(text string) bool { return t.kind != quoted && t.text == text }

// code is text without its comments.
type code struct {
	source textfile.Excerpt
	tokens []token
	// fault says why the tokens stop before the end of the text.
	fault error
}

// at returns a token, or the end of the code for an index that has none.
func (c *code) at(i int) token {
	if i < 0 || i >= len(c.tokens) {
		return token{}
	}
	return c.tokens[i]
}

func (c *code) place(t token) textfile.Place { return c.source.PlaceOf(t.start) }

func scan(source textfile.Excerpt) *code {
	c := &code{source: source}
	for at := 0; at < len(source.Text); {
		rest := source.Text[at:]
		t, size := token{start: at}, 1
		switch name := smarthome.NameAt(rest); {
		case rest[0] <= ' ':
		case strings.HasPrefix(rest, "//"):
			line, _, _ := strings.Cut(rest, "\n")
			size = len(line)
		case strings.HasPrefix(rest, "/*"):
			comment, _, _ := strings.Cut(rest[2:], "*/")
			size = len(comment) + 4
		case rest[0] == '"' || rest[0] == '\'':
			t.kind = quoted
			t.text, size = unquote(rest)
		case name != "":
			t.kind, t.text, size = word, name, len(name)
		default:
			t.kind, t.text = punctuation, rest[:1]
		}
		if size == 0 {
			c.fault = source.PlaceOf(at).Errorf("a string is not closed, here or above, so some topics may be missing")
			break
		}
		at += size
		t.end = at
		if t.kind != endOfCode {
			c.tokens = append(c.tokens, t)
		}
	}
	return c
}

// unquote returns the string that text starts with and its size with the quotes, which is zero if it is not closed.
func unquote(text string) (value string, size int) {
	var b strings.Builder
	for rest := text[1:]; ; {
		at := strings.IndexAny(rest, text[:1]+`\`)
		if at < 0 || rest[at:] == `\` {
			return "", 0
		}
		b.WriteString(rest[:at])
		if rest[at] != '\\' {
			return b.String(), len(text) - len(rest) + at + 1
		}
		r, _, tail, err := strconv.UnquoteChar(rest[at:], text[0])
		if err != nil {
			b.WriteByte(rest[at+1])
			rest = rest[at+2:]
			continue
		}
		b.WriteRune(r)
		rest = tail
	}
}
