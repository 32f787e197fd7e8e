package homeassistant

import (
	"slices"
	"strings"
	"unicode"

	"example.com/mq/internal/lint/model"
	"example.com/mq/internal/lint/reader/smarthome"
)

// Past these limits, all of a template is unknown.
const (
	mostBranches    = 16
	longestTemplate = 8192
)

func isTemplate(text string) bool { return smarthome.ContainsAny(text, "{{", "{%", "{#") }

// A piece is a stretch of a template: plain text, or what stands in one pair of braces.
type piece struct {
	kind       byte // '{' for an expression, '%' for a statement, '#' for a comment and 0 for plain text
	text       string
	start, end int // in the template, with the braces
}

// split returns the pieces of a template, and whether all its braces are closed.
func split(template string) (pieces []piece, ok bool) {
	plainStart := 0
	for at := 0; at+1 < len(template); at++ {
		kind := template[at+1]
		if template[at] != '{' || kind != '{' && kind != '%' && kind != '#' {
			continue
		}
		size := indexOfCloser(template[at+2:], kind)
		if size < 0 {
			return nil, false
		}
		end := at + 2 + size + 2
		pieces = append(pieces, piece{0, template[plainStart:at], plainStart, at}, piece{kind, template[at+2 : end-2], at, end})
		plainStart, at = end, end-1
	}
	return append(pieces, piece{0, template[plainStart:], plainStart, len(template)}), true
}

func indexOfCloser(text string, kind byte) int {
	if kind == '#' {
		return strings.Index(text, "#}")
	}
	closer := "%}"
	if kind == '{' {
		closer = "}}"
	}
	return indexAtTop(text, func(rest string) bool { return strings.HasPrefix(rest, closer) })
}

// indexAtTop returns the first offset outside strings and brackets at which the rest of an expression is wanted, or -1.
func indexAtTop(expression string, wanted func(rest string) bool) int {
	var quote byte
	depth := 0
	for at := 0; at < len(expression); at++ {
		switch c := expression[at]; {
		case quote != 0 && c == '\\':
			at++
		case quote != 0:
			if c == quote {
				quote = 0
			}
		case depth == 0 && wanted(expression[at:]):
			return at
		case c == '"' || c == '\'':
			quote = c
		case c == '(' || c == '[' || c == '{':
			depth++
		case c == ')' || c == ']' || c == '}':
			depth--
		}
	}
	return -1
}

// render returns the texts that a template can give: one for each way through its if statements.
func render(template string, variable func(name string) string) []string {
	unknown := []string{model.NamedUnknown("topic")}
	pieces, ok := split(template)
	if !ok || len(template) > longestTemplate {
		return unknown
	}
	trimAtDashes(pieces)
	r := &renderer{rest: pieces, outer: variable, assigned: map[string]string{}}
	texts := r.block()
	if r.failed || len(r.rest) > 0 {
		return unknown
	}
	for i := range texts {
		texts[i] = strings.TrimSpace(texts[i])
		// White space between statements is layout that a branch may never reach.
		if r.hasStatement && strings.ContainsFunc(texts[i], unicode.IsSpace) {
			return unknown
		}
	}
	texts = slices.DeleteFunc(texts, func(text string) bool { return text == "" })
	if len(texts) == 0 {
		return unknown
	}
	return texts
}

// trimAtDashes removes the white space that {{- and -}} remove. Plain pieces and others take turns.
func trimAtDashes(pieces []piece) {
	for i := 1; i < len(pieces); i += 2 {
		if strings.HasPrefix(pieces[i].text, "-") {
			pieces[i-1].text = strings.TrimRightFunc(pieces[i-1].text, unicode.IsSpace)
		}
		if strings.HasSuffix(pieces[i].text, "-") {
			pieces[i+1].text = strings.TrimLeftFunc(pieces[i+1].text, unicode.IsSpace)
		}
		pieces[i].text = strings.TrimSpace(strings.Trim(pieces[i].text, "-+"))
	}
}

type renderer struct {
	rest     []piece
	outer    func(name string) string
	assigned map[string]string // by set statements

	openIfs      int
	hasStatement bool
	failed       bool
}

// block renders pieces up to the end of the template or of a branch.
func (r *renderer) block() []string {
	texts := []string{""}
	for len(r.rest) > 0 && !r.failed {
		p := r.rest[0]
		keyword := smarthome.NameAt(p.text)
		if p.kind == '%' && (keyword == "elif" || keyword == "else" || keyword == "endif") {
			break
		}
		r.rest = r.rest[1:]
		r.hasStatement = r.hasStatement || p.kind == '%'
		switch {
		case p.kind == 0:
			texts = r.join(texts, p.text)
		case p.kind == '{':
			texts = r.join(texts, r.alternatives(p.text)...)
		case p.kind == '#':
		case keyword == "if":
			texts = r.join(texts, r.branches()...)
		case keyword == "set":
			r.set(strings.TrimPrefix(p.text, keyword))
		default:
			r.failed = true
		}
	}
	return texts
}

// branches renders the rest of an if statement. A missing else gives no text, since the conditions may cover every case.
func (r *renderer) branches() (texts []string) {
	r.openIfs++
	defer func() { r.openIfs-- }()
	for {
		texts = append(texts, r.block()...)
		if r.failed || len(r.rest) == 0 {
			r.failed = true
			return nil
		}
		keyword := smarthome.NameAt(r.rest[0].text)
		r.rest = r.rest[1:]
		if keyword == "endif" {
			return texts
		}
	}
}

func (r *renderer) set(assignment string) {
	name, expression, found := strings.Cut(assignment, "=")
	name = strings.TrimSpace(name)
	value := model.NamedUnknown(name)
	if known := r.evaluate(expression); r.openIfs == 0 && !model.IsUnresolved(known) {
		value = known
	}
	r.assigned[name] = value
	r.failed = r.failed || !found
}

// join returns each of the starts with each of the ends.
func (r *renderer) join(starts []string, ends ...string) (joined []string) {
	for _, start := range starts {
		for _, end := range ends {
			if len(joined) == mostBranches || len(start)+len(end) > smarthome.LongestTopic {
				r.failed = true
				return nil
			}
			joined = append(joined, start+end)
		}
	}
	return joined
}
