package awspolicy

import (
	"strconv"
	"strings"

	"example.com/mq/internal/text/textfile"
)

// maxNesting is how deep brackets may be in HCL.
const maxNesting = 200

// An hclParser reads the structure of Terraform's language, of which JSON is a part. It
// checks only that strings and brackets are closed, and evaluates nothing but texts and lists.
type hclParser struct {
	source  textfile.Excerpt
	at      int
	nesting int
	fault   error
}

func parseHCL(source textfile.Excerpt) (*node, error) {
	p := &hclParser{source: source}
	root := p.collection(0)
	return root, p.fault
}

func (p *hclParser) rest() string { return p.source.Text[p.at:] }

// fail keeps the first fault, and ends the parse.
func (p *hclParser) fail(offset int, problem string) {
	if p.fault == nil {
		p.fault = p.source.PlaceOf(offset).Errorf("%s", problem)
	}
	p.at = len(p.source.Text)
}

// skip passes over comments and the characters of a set.
func (p *hclParser) skip(set string) {
	for {
		p.at = len(p.source.Text) - len(strings.TrimLeft(p.rest(), set))
		switch rest := p.rest(); {
		case strings.HasPrefix(rest, "#"), strings.HasPrefix(rest, "//"):
			line, _, _ := strings.Cut(rest, "\n")
			p.at += len(line)
		case strings.HasPrefix(rest, "/*"):
			_, after, _ := strings.Cut(rest[2:], "*/")
			p.at = len(p.source.Text) - len(after)
		default:
			return
		}
	}
}

// A term is a word, a sign, a text, or what is in a pair of brackets.
type term struct {
	offset int
	word   string // the word, the sign or the opening bracket; "" for a text
	value  *node  // nil for a word or a sign
}

// collection reads entries and items up to a closing bracket, or for 0 up to the end.
func (p *hclParser) collection(closer byte) *node {
	n, start := &node{}, max(p.at-1, 0)
	p.nesting++
	defer func() { p.nesting-- }()
	if p.nesting > maxNesting {
		p.fail(start, "its brackets are nested too deeply")
	}
	for {
		p.skip(" \t\r\n,")
		switch rest := p.rest(); {
		case rest == "" && closer != 0:
			p.fail(start, "a bracket is not closed")
			return n
		case rest == "":
			return n
		case rest[0] == closer && closer != 0:
			p.at++
			return n
		case strings.ContainsRune(")]}", rune(rest[0])):
			p.fail(p.at, "a closing bracket has no opening one")
		default:
			p.add(n, p.terms(closer == 0 || closer == '}'), closer == 0 || closer == '}')
		}
	}
}

// terms reads up to a comma or a closing bracket, and in a mapping up to the end of a line that is complete.
func (p *hclParser) terms(inMapping bool) (terms []term) {
	for {
		if inMapping && len(terms) > 0 && terms[len(terms)-1].word != ":" {
			p.skip(" \t\r")
		} else {
			p.skip(" \t\r\n")
		}
		if p.rest() == "" || strings.ContainsRune(",\n)]}", rune(p.rest()[0])) {
			return terms
		}
		terms = append(terms, p.term())
	}
}

func (p *hclParser) term() term {
	t, rest := term{offset: p.at}, p.rest()
	switch bracket := strings.IndexByte("([{", rest[0]); {
	case rest[0] == '"':
		t.value = p.quoted()
	case strings.HasPrefix(rest, "<<"):
		t.value = p.heredoc()
	case bracket >= 0:
		p.at++
		t.word, t.value = rest[:1], p.collection(")]}"[bracket])
	case variableSize(rest) > 0:
		p.at += variableSize(rest)
		if rest[0] != '%' { // a directive between the items of a template is no item
			t.value = textNode(p.source.Slice(t.offset, p.at))
		}
	default:
		t.word = rest[:max(wordSize(rest), 1)]
		p.at += len(t.word)
	}
	return t
}

func (p *hclParser) quoted() *node {
	var b textfile.ExcerptBuilder
	text, opening := p.source.Text, p.at
	start := opening + 1
	for i := start; i < len(text) && text[i] != '\n'; i++ {
		switch {
		case text[i] == '"':
			p.at = i + 1
			b.Copy(p.source.Slice(start, i))
			return textNode(b.Excerpt())
		case text[i] == '\\' && i+1 < len(text):
			b.Copy(p.source.Slice(start, i))
			size, meant := unescape(text[i:])
			b.Put(meant, p.source.PlaceOf(i))
			start = i + size
			i = start - 1
		case strings.HasPrefix(text[i:], "$${"), strings.HasPrefix(text[i:], "%%{"):
			i += len("${")
		case strings.HasPrefix(text[i:], "${"), strings.HasPrefix(text[i:], "%{"):
			i += interpolationSize(text[i:]) - 1
		}
	}
	p.fail(opening, "a string is not closed")
	return nil
}

// interpolationSize returns the length of the ${...} that starts a text. A brace in one of its own strings does not count.
func interpolationSize(text string) int {
	var open []byte
	for i := 1; i < len(text); i++ {
		inString := len(open) > 0 && open[len(open)-1] == '"'
		switch c := text[i]; {
		case c == '\\':
			i++
		case c == '"' && inString, c == '}' && !inString:
			open = open[:len(open)-1]
		case c == '"', c == '{' && (!inString || text[i-1] == '$'):
			open = append(open, c)
		}
		if len(open) == 0 {
			return i + 1
		}
	}
	return len(text)
}

// unescape returns the length of the escape that starts a text, and what it stands for.
func unescape(text string) (size int, meant string) {
	if r, _, rest, err := strconv.UnquoteChar(text, '"'); err == nil {
		return len(text) - len(rest), string(r)
	}
	return 2, text[1:2]
}

func (p *hclParser) heredoc() *node {
	opening := p.at
	first, body, _ := strings.Cut(p.rest(), "\n")
	marker := strings.TrimSpace(strings.TrimLeft(first, "<-"))
	start := len(p.source.Text) - len(body)
	end := start
	for line := range strings.Lines(body) {
		if strings.TrimSpace(line) == marker {
			p.at = end + len(strings.TrimSuffix(line, "\n"))
			return textNode(p.source.Slice(start, end))
		}
		end += len(line)
	}
	p.fail(opening, "a heredoc is not closed")
	return nil
}
