package markdown

import (
	"strings"

	"example.com/mq/internal/lint/reader/embedded"
	"example.com/mq/internal/lint/reader/shell"
	"example.com/mq/internal/text/textfile"
)

// readProse reads the commands in a paragraph or in HTML: those in backquotes, and those that have their own lines.
func (p page) readProse(lines []textfile.Excerpt) {
	for _, line := range p.readCallLines(lines) {
		for _, span := range codeSpans(line) {
			if givesTopic(span.Text) {
				p.readDoubted(span)
			}
		}
	}
}

// withoutMarkup returns lines of HTML as they are shown, with backquotes around the code that a line holds whole.
func withoutMarkup(lines []textfile.Excerpt) (shown []textfile.Excerpt) {
	for _, line := range lines {
		quote := ""
		if strings.Contains(line.Text, "<code>") && strings.Contains(line.Text, "</code>") {
			quote = "`"
		}
		for _, pair := range [][2]string{
			{"<pre>", ""},
			{"</pre>", ""},
			{"<code>", quote},
			{"</code>", quote},
			{"&lt;", "<"},
			{"&gt;", ">"},
			{"&quot;", `"`},
			{"&#39;", "'"},
			{"&amp;", "&"},
		} {
			line = embedded.ReplaceAll(line, pair[0], pair[1])
		}
		shown = append(shown, line)
	}
	return shown
}

// readOtherLanguage reads the lines that are calls in a block whose tag names no shell, as tags are often wrong.
func (p page) readOtherLanguage(lines []textfile.Excerpt) {
	for _, line := range p.readCallLines(lines) {
		if givesTopic(line.Text) && !strings.HasPrefix(strings.TrimSpace(line.Text), "#") {
			p.host.Skip(line.PlaceOf(0).Errorf("the command is in a block of another language than a shell's"))
			return
		}
	}
}

// readCallLines reads each line that starts with a call, with those that continue it. It returns the other lines.
func (p page) readCallLines(lines []textfile.Excerpt) (others []textfile.Excerpt) {
	for len(lines) > 0 {
		end := 1
		if startsWithCall(strings.TrimPrefix(strings.TrimSpace(lines[0].Text), "$ ")) && !strings.Contains(lines[0].Text, "`") {
			for end < len(lines) && strings.HasSuffix(lines[end-1].Text, `\`) {
				end++
			}
			p.readDoubted(lines[:end]...)
		} else {
			others = append(others, lines[0])
		}
		lines = lines[end:]
	}
	return others
}

func (p page) readDoubted(lines ...textfile.Excerpt) {
	b := &block{page: p, lines: lines, firstLine: lines[0].PlaceOf(0).Line, isDoubted: true}
	b.read()
}

// givesTopic reports whether a text names a client and then a topic. A sentence often has only a part of a command.
func givesTopic(text string) bool {
	if strings.Contains(text, "tedge mqtt pub ") || strings.Contains(text, "tedge mqtt sub ") {
		return true
	}
	at := embedded.IndexClient(text)
	if at < 0 {
		at = shell.IndexImage(text)
	}
	return at >= 0 && (strings.Contains(text[at:], " -t ") || strings.Contains(text[at:], `"-t"`))
}

// codeSpans returns the parts of a line that are between backquotes.
func codeSpans(line textfile.Excerpt) (spans []textfile.Excerpt) {
	for at := 0; ; {
		_, rest, found := strings.Cut(line.Text[at:], "`")
		if !found {
			return spans
		}
		inside := strings.TrimLeft(rest, "`")
		quotes := strings.Repeat("`", 1+len(rest)-len(inside))
		code, _, isClosed := strings.Cut(inside, quotes)
		if !isClosed {
			return spans
		}
		start := len(line.Text) - len(inside)
		spans = append(spans, line.Slice(start, start+len(code)))
		at = start + len(code) + len(quotes)
	}
}
