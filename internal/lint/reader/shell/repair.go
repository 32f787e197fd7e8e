package shell

import (
	"bytes"
	"errors"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// This file gets the parser past what it does not accept. Bash looks inside ${...}, ((...)) and
// the like only when it runs them, so such a part is overwritten with one that is as long and
// unknown. Any other fault costs its line.

const (
	// Repairs may parse leastRepairBudget bytes, and repairsPerByte for each byte of the code.
	leastRepairBudget = 4 << 20
	repairsPerByte    = 8
	// longestPart is how far from a fault its brackets are looked for.
	longestPart = 1024
	mostReasons = 20
)

// A repair is the state of making one source parse.
type repair struct {
	source *source
	text   []byte
	// mayBeRight is set when a fault of syntax need not be one of the script's.
	mayBeRight bool
}

// parseWithRepairs returns the statements that can be read. It records in the source what was lost.
func (src *source) parseWithRepairs(mayBeRight bool) ([]*syntax.Stmt, error) {
	r := &repair{source: src, text: withoutStrayBytes(src.code.Text), mayBeRight: mayBeRight}
	budget := leastRepairBudget + repairsPerByte*len(r.text)
	for start := 0; budget > 0; {
		rest := bytes.NewReader(r.text[start:])
		statements, err := parseAs(syntax.LangBash, rest)
		if err == nil || errors.Is(err, errTooDeep) {
			break
		}
		budget -= len(r.text) - start - rest.Len()
		at, message := faultOf(err)
		if !r.mend(start+at, message) {
			break
		}
		start += lastToStartLine(r.text[start:start+min(at, len(r.text)-start)], statements)
	}
	statements, err := parseAs(syntax.LangBash, bytes.NewReader(r.text))
	if err == nil || errors.Is(err, errTooDeep) {
		return statements, err
	}
	at, _ := faultOf(err)
	src.skipped = slices.Insert(src.skipped, 0, src.code.PlaceOf(at).Errorf("the rest was not read, as it has too much that mq cannot parse"))
	return statements, nil
}

func faultOf(err error) (offset int, message string) {
	if fault, ok := errors.AsType[syntax.ParseError](err); ok {
		return int(fault.Pos.Offset()), fault.Text
	}
	if fault, ok := errors.AsType[syntax.LangError](err); ok {
		return int(fault.Pos.Offset()), fault.Feature + " are not a feature of bash"
	}
	return 0, err.Error()
}

// lastToStartLine returns the offset of the last statement in text that starts a line, or zero.
// Parsing can start again there, since no here-document is open.
func lastToStartLine(text []byte, statements []*syntax.Stmt) int {
	for _, statement := range slices.Backward(statements) {
		at := offsetOf(statement)
		if at < len(text) && bytes.HasSuffix(bytes.TrimRight(text[:at], " \t"), []byte("\n")) {
			return at
		}
	}
	return 0
}

// acceptedByBash are parts of the parser's messages for what bash's own parser lets through.
var acceptedByBash = []string{
	"arrays cannot be nested", "inline variables cannot be arrays", "invalid var name", "invalid func name",
	"must be followed by an expression", "not a valid", "parameter", "must be followed by a literal",
	"`function` must be followed by a name", "cannot negate", "`!` cannot form", "in heredoc words",
}

// mend changes the text so that the fault at an offset is gone, and reports whether it could.
func (r *repair) mend(at int, message string) bool {
	at = min(at, len(r.text)-1)
	if quoted, found := strings.CutPrefix(message, "unclosed here-document "); found && len(r.text) == len(r.source.code.Text) {
		r.text = append(r.text, "\n"+strings.Trim(quoted, "`\"")+"\n"...)
		r.skip(at, "the rest is a here-document that never ends")
		return true
	}
	// The parser puts a fault of NAME[...]= within the name.
	afterName := len(r.text) - len(bytes.TrimLeftFunc(r.text[at:], isNameCharacter))
	if bytes.HasPrefix(r.text[afterName:], []byte("[")) && r.overwritePart(afterName) || r.overwritePart(at) {
		return true
	}
	isAccepted := slices.ContainsFunc(acceptedByBash, func(part string) bool { return strings.Contains(message, part) })
	// The line that goes may open or close a block, so later faults prove nothing.
	r.mayBeRight = r.mayBeRight || isAccepted
	switch {
	case r.source.err != nil:
	case r.mayBeRight:
		r.skip(at, "mq cannot parse this statement: "+message)
	default:
		r.source.err = r.source.code.PlaceOf(at).Errorf("it is not valid shell: %s", message)
	}
	start, end := lineAround(r.text, at)
	return r.overwrite(start, end, ":", ' ', "")
}

func (r *repair) skip(at int, reason string) {
	if len(r.source.skipped) < mostReasons {
		r.source.skipped = append(r.source.skipped, r.source.code.PlaceOf(at).Errorf("%s", reason))
	}
}

// lineAround returns the line that an offset is in, with the lines that backslashes join to it.
func lineAround(text []byte, at int) (start, end int) {
	endsLine := func(i int) bool { return text[i] == '\n' && (i == 0 || text[i-1] != '\\') }
	start, end = at, at
	for start > 0 && !endsLine(start-1) {
		start--
	}
	for end < len(text) && !endsLine(end) {
		end++
	}
	return start, end
}

// overwrite fills a range with a prefix, padding and a suffix. It reports whether that fits and changes anything.
func (r *repair) overwrite(start, end int, prefix string, padding byte, suffix string) bool {
	size := end - start - len(prefix) - len(suffix)
	if size < 0 {
		return false
	}
	text := prefix + strings.Repeat(string(rune(padding)), size) + suffix
	if text == string(r.text[start:end]) {
		return false
	}
	copy(r.text[start:], text)
	return true
}

// overwritePart overwrites the innermost part around an offset that bash parses late, and reports whether there is one.
func (r *repair) overwritePart(at int) bool {
	from := max(at-longestPart, 0)
	window := string(r.text[from:min(at+longestPart, len(r.text))])
	lineStart, _ := lineAround([]byte(window), at-from)
	for start := min(at-from, len(window)-1); start >= lineStart; start-- {
		size, prefix, padding, suffix := lateParsed(window[lineStart:start], window[start:])
		if start+size <= at-from || !r.overwrite(from+start, from+start+size, prefix, padding, suffix) {
			continue
		}
		if MayCallMQTT(window[start : start+size]) {
			r.skip(at, "mq cannot parse the command in these brackets or backquotes")
		}
		return true
	}
	return false
}

// lateParsed returns the size of the part that text starts with, or zero, and what can stand in for it.
func lateParsed(before, text string) (size int, prefix string, padding byte, suffix string) {
	switch {
	case strings.HasPrefix(text, "${"):
		size = sizeOfBrackets(text, '{', '}')
		name := text[2 : len(text)-len(strings.TrimLeftFunc(text[2:], isNameCharacter))]
		if syntax.ValidName(name) && size >= len(name)+len("${%*}") {
			return size, "${" + name + "%*", '_', "}"
		}
		return size, "$", '_', ""
	case strings.HasPrefix(text, "$(("):
		return sizeOfBrackets(text, '(', ')'), "$((", '0', "))"
	case strings.HasPrefix(text, "$["):
		return sizeOfBrackets(text, '[', ']'), "$", '_', ""
	case strings.HasPrefix(text, "((") && strings.HasSuffix(strings.TrimSpace(before), "for"):
		return sizeOfBrackets(text, '(', ')'), "((;;", ' ', "))"
	case strings.HasPrefix(text, "(("):
		return sizeOfBrackets(text, '(', ')'), "((", '0', "))"
	case strings.HasPrefix(text, "[[ ") && strings.Contains(text, " ]]"):
		return strings.Index(text, " ]]") + len(" ]]"), "[[ $", '_', " ]]"
	case strings.HasPrefix(text, "["):
		size = sizeOfBrackets(text, '[', ']')
		if strings.HasPrefix(strings.TrimPrefix(text[size:], "+"), "=") {
			return size, "[", '_', "]"
		}
	case strings.HasPrefix(text, "`") && strings.Count(before, "`")%2 == 0 && strings.Contains(text[1:], "`"):
		return strings.Index(text[1:], "`") + 2, "`:", ' ', "`"
	}
	return 0, "", 0, ""
}

func isNameCharacter(r rune) bool {
	return r == '_' || r >= '0' && r <= '9' || r >= 'a' && r <= 'z' || r >= 'A' && r <= 'Z'
}

// sizeOfBrackets returns the offset after the bracket that closes the first one in text, or zero.
func sizeOfBrackets(text string, opening, closing byte) int {
	depth := 0
	for i := 0; i < len(text); i++ {
		switch text[i] {
		case '\\':
			i++
		case opening:
			depth++
		case closing:
			depth--
			if depth == 0 {
				return i + 1
			}
		}
	}
	return 0
}
