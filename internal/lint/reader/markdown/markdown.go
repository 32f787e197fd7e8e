// Package markdown reads the commands in the code blocks of a Markdown file.
//
// A block is written for people, so it may hold prompts, output, placeholders and prose.
// block.go picks out its commands, prompt.go and placeholder.go remove what is not shell,
// and readable.go keeps what it can of a block that still does not parse. prose.go finds the
// commands outside such blocks, and doubt.go keeps a mistake that may be on purpose from being reported.
package markdown

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/yuin/goldmark/v2/ast"
	"github.com/yuin/goldmark/v2/parser"
	"github.com/yuin/goldmark/v2/text"
	"github.com/yuin/goldmark/v2/util"

	"example.com/mq/internal/lint/model"
	"example.com/mq/internal/lint/reader"
	"example.com/mq/internal/lint/reader/embedded"
	"example.com/mq/internal/lint/reader/quoted"
	"example.com/mq/internal/lint/reader/shell"
	"example.com/mq/internal/process/lazy"
	"example.com/mq/internal/text/textfile"
)

// Reader reads *.md, *.markdown and *.mdx, and notes in plain text that show a call, whose lines read the same way.
var Reader = &reader.Reader{
	Name:      "markdown",
	Doc:       "Markdown files",
	MatchName: func(name reader.Name) bool { return name.HasExtension(".md", ".markdown", ".mdx") },
	MatchContent: func(c *reader.Candidate) bool {
		// Jenkinsfile, Vagrantfile and their like are programs.
		isNotes := c.Name.HasExtension("", ".txt", ".rst", ".adoc") && !strings.HasSuffix(string(c.Name), "file")
		return isNotes && shell.HoldsCall(c) && !strings.HasPrefix(c.Start(len("#!")), "#!")
	},
	Read: read,
}

// blockParser leaves the text of paragraphs unparsed, which is most of the work.
var blockParser = lazy.Value[parser.Parser]{Build: func() parser.Parser {
	return parser.New(parser.WithDefaultParsers(false), parser.WithBlockParsers(
		util.Prioritized(parser.NewSetextHeadingParser(), 100),
		util.Prioritized(parser.NewThematicBreakParser(), 200),
		util.Prioritized(parser.NewListParser(), 300),
		util.Prioritized(parser.NewListItemParser(), 400),
		util.Prioritized(parser.NewCodeBlockParser(), 500),
		util.Prioritized(parser.NewATXHeadingParser(), 600),
		util.Prioritized(parser.NewFencedCodeBlockParser(), 700),
		util.Prioritized(parser.NewBlockquoteParser(), 800),
		util.Prioritized(parser.NewHTMLBlockParser(), 900),
		util.Prioritized(parser.NewParagraphParser(), 1000),
	))
}}

// maxNesting bounds the lists and quotations that one line opens, since the parser's time grows with their square.
const maxNesting = 64

func read(file *textfile.File, options reader.Options) ([]*model.Document, error) {
	if !embedded.NamesClient(file.Text) && !quoted.MayBeIn(file.Text) {
		return nil, nil
	}
	if at := slices.IndexFunc(file.Lines(), isTooDeep); at >= 0 {
		return nil, fmt.Errorf("%s, line %d: its lists and quotations are over the limit of %d levels", file.Path, at+1, maxNesting)
	}
	p := page{host: embedded.NewHost(file, options, embedded.Format{}), mentionsWindows: mentionsWindows(file.Text), doubted: map[int]bool{}}
	root := blockParser.Get().ParseStringSource(file.Text)
	p.walk(root)
	documents := p.host.Documents()
	documents[0].Example = true
	p.withholdDoubted(documents[0])
	for _, client := range documents[0].Clients {
		for _, use := range client.Uses {
			use.Reason = cmp.Or(use.Reason, "the example leaves it to be filled in")
		}
	}
	return append(documents, readConfigurations(root, file, options)...), nil
}

func isTooDeep(line string) bool {
	markers := line[:len(line)-len(strings.TrimLeft(line, "> \t-+*0123456789.)"))]
	levels := strings.Count(markers, ">")
	for _, marker := range []string{"- ", "+ ", "* ", ". ", ") ", "\t"} {
		levels += strings.Count(markers, marker)
	}
	// A line of nothing but markers is more likely to be a rule or a table of numbers, unless it is very long.
	return levels > maxNesting && (len(markers) < len(line) || levels > 16*maxNesting)
}

func mentionsWindows(text string) bool {
	return strings.Contains(text, "Windows") || strings.Contains(text, `C:\`) || strings.Contains(text, ".exe")
}

// A page is the state of reading one file.
type page struct {
	host            *embedded.Host
	mentionsWindows bool
	doubted         map[int]bool // by line
}

func (p page) walk(node ast.Node) {
	switch n := node.(type) {
	case *ast.CodeBlock:
		p.readBlock(n)
	case *ast.Paragraph:
		p.readProse(p.linesOf(n.Source()))
	case *ast.HTMLBlock:
		if n.HTMLBlockKind != ast.HTMLBlockKind2 { // a comment
			p.readProse(withoutMarkup(p.linesOf(n.Value.Segments())))
		}
	}
	for child := range node.Children() {
		p.walk(child)
	}
}

// linesOf returns the lines of a part of the page, or none if they name no client.
func (p page) linesOf(segments []text.Segment) (lines []textfile.Excerpt) {
	file := p.host.File
	if len(segments) == 0 || !embedded.NamesClient(file.Text[segments[0].Start:segments[len(segments)-1].Stop]) {
		return nil
	}
	for _, segment := range segments {
		lines = append(lines, embedded.TrimRight(file.Whole().Slice(segment.Start, segment.Stop)))
	}
	return lines
}

func (p page) readBlock(code *ast.CodeBlock) {
	lines := p.linesOf(code.Value.Segments())
	if lines == nil {
		return
	}
	b := &block{page: p, lines: lines, firstLine: lines[0].PlaceOf(0).Line, isDoubted: saysWrong(p.introductionOf(code))}
	if code.CodeBlockKind == ast.CodeBlockKindFenced {
		b.firstLine--
		b.language = languageOf(textfile.Place{File: p.host.File, Line: b.firstLine}.Source())
	}
	if b.language == otherLanguage {
		p.readOtherLanguage(lines)
	} else {
		b.read()
	}
}

// A language is what the tag of a block says of its text.
type language byte

const (
	untagged language = iota
	script
	session // commands after prompts, and their output
	windows
	powerShell
	otherLanguage
)

// languageOf reads the line that opens a fenced block.
func languageOf(fence string) language {
	tag := strings.TrimLeft(fence[max(strings.IndexAny(fence, "`~"), 0):], "`~ \t{.")
	if end := strings.IndexAny(tag, " \t{}:,"); end >= 0 {
		tag = tag[:end]
	}
	switch strings.ToLower(tag) {
	case "", "text", "txt", "plain", "plaintext", "none":
		return untagged
	case "sh", "bash", "shell", "zsh", "ksh", "ash", "dash", "shell-script", "shellscript":
		return script
	case "console", "terminal", "shell-session", "shellsession", "sh-session", "bash-session", "shell_session", "commandline", "cli":
		return session
	case "cmd", "bat", "batch", "dos", "doscon":
		return windows
	case "powershell", "pwsh", "ps", "ps1":
		return powerShell
	}
	return otherLanguage
}
