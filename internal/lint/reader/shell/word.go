package lint

import (
	"path"
	"slices"
	"strings"
	"unicode/utf8"

	"mvdan.cc/sh/v3/syntax"
)

// These stand in a word's text for what cannot be known. They are Unicode
// noncharacters, which no real topic holds.
const (
	unknown            = '\ufdd0'
	unknownPerInstance = '\ufdd1' // a host name, a process id or the like
	// The rest stand for a variable that was meant as the start of a topic.
	eatenShare = '\ufdd2'
	eatenQueue = '\ufdd3'
	eatenSys   = '\ufdd4'
)

var eaten = map[string]rune{"share": eatenShare, "queue": eatenQueue, "SYS": eatenSys}

func isUnknown(r rune) bool { return r >= unknown && r <= eatenSys }

func withUnknown(text, value string) string {
	var b strings.Builder
	for _, r := range text {
		if isUnknown(r) {
			b.WriteString(value)
		} else {
			b.WriteRune(r)
		}
	}
	return b.String()
}

var (
	perInstanceVariables = []string{"$", "BASHPID", "PPID", "RANDOM", "SRANDOM", "HOSTNAME", "HOST_NAME", "POD_NAME"}
	perInstanceCommands  = []string{"hostname", "uuidgen", "uname -n", "cat /etc/hostname", "cat /proc/sys/kernel/random/uuid"}
)

// An expansion builds the arguments that one word becomes.
type expansion struct {
	*script
	done    []string
	current strings.Builder
	started bool
	split   bool // unquoted values break at white space
}

func (s *script) fields(word *syntax.Word) []string {
	e := &expansion{script: s, split: true}
	e.add(word.Parts, false)
	e.end()
	return e.done
}

// text expands a word as an assignment does, in one piece.
func (s *script) text(word *syntax.Word) string {
	e := &expansion{script: s}
	e.add(word.Parts, true)
	e.end()
	return strings.Join(e.done, " ")
}

func (e *expansion) write(text string) {
	e.current.WriteString(text)
	e.started = true
}

func (e *expansion) end() {
	if e.started {
		e.done = append(e.done, e.current.String())
	}
	e.current.Reset()
	e.started = false
}

func (e *expansion) add(parts []syntax.WordPart, whole bool) {
	for _, part := range parts {
		switch p := part.(type) {
		case *syntax.Lit:
			if e.split && strings.Contains(p.Value, "{") && strings.Contains(p.Value, ",") { // brace expansion
				e.write(string(unknown))
			} else {
				e.write(unescape(p.Value, ""))
			}
		case *syntax.SglQuoted:
			if p.Dollar && strings.Contains(p.Value, `\`) {
				e.write(string(unknown))
			} else {
				e.write(p.Value)
			}
		case *syntax.DblQuoted:
			e.addQuoted(p.Parts)
		default:
			e.addValue(e.value(part), whole)
		}
	}
}

func (e *expansion) addQuoted(parts []syntax.WordPart) {
	e.write("")
	for _, part := range parts {
		if literal, ok := part.(*syntax.Lit); ok {
			e.write(unescape(literal.Value, "$`\"\\\n"))
		} else {
			e.addValue(e.value(part), true)
		}
	}
}

func (e *expansion) addValue(items []string, whole bool) {
	for i, item := range items {
		if i > 0 {
			e.end()
		}
		if whole {
			e.write(item)
			continue
		}
		for _, r := range item {
			if r == ' ' || r == '\t' || r == '\n' {
				e.end()
			} else {
				e.write(string(r))
			}
		}
	}
}

// unescape removes the backslash before one of special, or with none before anything.
func unescape(text, special string) string {
	var b strings.Builder
	for i := 0; i < len(text); i++ {
		if text[i] == '\\' && i+1 < len(text) && (special == "" || strings.IndexByte(special, text[i+1]) >= 0) {
			if i++; text[i] == '\n' {
				continue
			}
		}
		b.WriteByte(text[i])
	}
	return b.String()
}

func (s *script) value(part syntax.WordPart) []string {
	switch p := part.(type) {
	case *syntax.ParamExp:
		return s.variable(p)
	case *syntax.CmdSubst:
		if len(p.Stmts) == 1 {
			if call, ok := p.Stmts[0].Cmd.(*syntax.CallExpr); ok && len(call.Args) > 0 {
				return []string{output(call)}
			}
		}
	}
	return []string{string(unknown)}
}

// output knows the commands that find a program, and those that name this instance.
func output(call *syntax.CallExpr) string {
	var words []string
	for _, word := range call.Args {
		words = append(words, word.Lit())
	}
	words[0] = path.Base(words[0])
	line, last := strings.Join(words, " "), words[len(words)-1]
	switch {
	case last != "" && (line == "which "+last || line == "command -v "+last):
		return string(unknown) + "/" + last
	case slices.Contains(perInstanceCommands, line) || slices.Contains(perInstanceCommands, words[0]):
		return string(unknownPerInstance)
	}
	return string(unknown)
}

var defaulting = []syntax.ParExpOperator{syntax.DefaultUnset, syntax.DefaultUnsetOrNull, syntax.AssignUnset, syntax.AssignUnsetOrNull}

func (s *script) variable(p *syntax.ParamExp) []string {
	if p.Param == nil {
		return []string{string(unknown)}
	}
	variable := p.Param.Value
	// Comparing with the source rules out every operator that any shell has.
	written := s.file.Text[p.Pos().Offset():min(int(p.End().Offset()), len(s.file.Text))]
	simple := p.Short && p.Index == nil || written == "${"+variable+"}"
	items, known := s.values[variable]
	if !known && p.Exp != nil && p.Exp.Word != nil && slices.Contains(defaulting, p.Exp.Op) {
		// A default that the shell eats is wrong whenever it applies.
		fallback := s.text(p.Exp.Word)
		if first, _ := utf8.DecodeRuneInString(fallback); first >= eatenShare && first <= eatenSys {
			return []string{fallback}
		}
	}
	switch {
	case known && simple:
		return items[:1]
	case known && written == "${"+variable+"[@]}":
		return items
	case s.writes[variable] > 0:
	case slices.Contains(perInstanceVariables, variable):
		return []string{string(unknownPerInstance)}
	// A file that is included might well set $queue, but hardly the other two.
	case simple && eaten[variable] != 0 && (!s.includes || eaten[variable] != eatenQueue):
		return []string{string(eaten[variable])}
	}
	return []string{string(unknown)}
}
