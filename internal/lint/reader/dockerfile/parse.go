package dockerfile

import (
	"slices"
	"strings"

	"example.com/mq/internal/lint/reader/embedded"
	"example.com/mq/internal/text/textfile"
)

// An instruction is a logical line of a Dockerfile.
type instruction struct {
	keyword   string           // in upper case
	arguments textfile.Excerpt // without the flags before them
	documents []hereDocument
	line      int
}

// A hereDocument is the lines that an operator such as <<EOF stands for.
type hereDocument struct {
	operator, name string
	isQuoted       bool
	body           textfile.Excerpt
}

// escapeOf returns the escape character, which a directive at the top of the file can change.
func escapeOf(file *textfile.File) byte {
	for _, line := range file.Lines() {
		comment, isComment := strings.CutPrefix(strings.TrimSpace(line), "#")
		key, value, isDirective := strings.Cut(comment, "=")
		if !isComment || !isDirective {
			break
		}
		if strings.EqualFold(strings.TrimSpace(key), "escape") && strings.TrimSpace(value) == "`" {
			return '`'
		}
	}
	return '\\'
}

// A parser has the lines that are yet to be read.
type parser struct {
	lines  []textfile.Excerpt
	escape string
}

func parse(file *textfile.File, escape byte) (instructions []*instruction) {
	p := &parser{slices.Collect(embedded.Lines(file.Whole())), string(escape)}
	for {
		line, found := p.logicalLine()
		if !found {
			return instructions
		}
		instructions = append(instructions, p.instruction(line))
	}
}

// logicalLine joins continued lines. Comments and blank lines among them are left out.
func (p *parser) logicalLine() (line textfile.Excerpt, found bool) {
	var parts []textfile.Excerpt
	for len(p.lines) > 0 {
		line := embedded.TrimRight(p.lines[0])
		p.lines = p.lines[1:]
		if line.Text == "" || strings.HasPrefix(strings.TrimSpace(line.Text), "#") {
			continue
		}
		before, isContinued := strings.CutSuffix(line.Text, p.escape)
		if !isContinued || strings.HasSuffix(before, p.escape) {
			parts = append(parts, line)
			break
		}
		parts = append(parts, line.Slice(0, len(before)))
	}
	if parts == nil {
		return line, false
	}
	return embedded.Join(parts, ""), true
}

func (p *parser) instruction(line textfile.Excerpt) *instruction {
	keyword, rest := embedded.CutWord(line)
	if strings.EqualFold(keyword, "ONBUILD") {
		keyword, rest = embedded.CutWord(rest)
	}
	flagsEnd := 0
	for strings.HasPrefix(rest.Text[flagsEnd:], "--") {
		after := strings.TrimLeftFunc(rest.Text[flagsEnd:], func(r rune) bool { return r != ' ' && r != '\t' })
		flagsEnd = len(rest.Text) - len(strings.TrimLeft(after, " \t"))
	}
	in := &instruction{
		keyword:   strings.ToUpper(keyword),
		arguments: embedded.WithoutTemplateTags(embedded.From(rest, flagsEnd)),
		line:      line.PlaceOf(0).Line,
	}
	if in.keyword == "RUN" || in.keyword == "COPY" || in.keyword == "ADD" {
		for _, operator := range hereDocumentOperators(in.arguments.Text) {
			in.documents = append(in.documents, p.hereDocument(operator, line.PlaceOf(0)))
		}
	}
	return in
}

// hereDocumentOperators returns each <<NAME that starts a word outside quotes.
func hereDocumentOperators(text string) (operators []string) {
	var quote byte
	for i := 0; i < len(text); i++ {
		c := text[i]
		switch {
		case c == '\\' && quote != '\'':
			i++
		case quote != 0 && c == quote:
			quote = 0
		case quote != 0:
		case c == '"' || c == '\'':
			quote = c
		case strings.HasPrefix(text[i:], "<<") && (i == 0 || text[i-1] == ' ' || text[i-1] == '\t'):
			rest := strings.TrimLeft(strings.TrimPrefix(text[i+2:], "-"), " \t")
			name, _, _ := strings.Cut(rest, " ")
			end := len(text) - len(rest) + len(name)
			if name != "" && !strings.Contains(name, "<") {
				operators = append(operators, text[i:end])
			}
			i = end
		}
	}
	return operators
}

// hereDocument takes the lines up to the one that ends a here-document.
func (p *parser) hereDocument(operator string, at textfile.Place) hereDocument {
	written, dropsTabs := strings.CutPrefix(operator[len("<<"):], "-")
	written = strings.TrimSpace(written)
	name := strings.Trim(written, `"'`)
	var lines []textfile.Excerpt
	for len(p.lines) > 0 {
		line := p.lines[0]
		p.lines = p.lines[1:]
		if dropsTabs {
			line = embedded.TrimLeft(line, "\t")
		}
		if line.Text == name {
			break
		}
		lines = append(lines, line)
	}
	body := embedded.Literal("", at)
	if lines != nil {
		body = embedded.Join(lines, "\n")
	}
	return hereDocument{operator, name, name != written, body}
}
