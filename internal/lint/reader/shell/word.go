package shell

import (
	"path"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"example.com/mq/internal/lint/model"
)

const (
	unknown            = string(model.Unknown)
	unknownPerInstance = string(model.UnknownPerInstance)
)

// topicPrefixes are the first levels that the shell takes for variables outside
// single quotes, each with the mark that stands for it in an expanded word.
var topicPrefixes = []struct {
	variable string
	mark     rune
}{{"share", model.UnsetShare}, {"queue", model.UnsetQueue}, {"SYS", model.UnsetSys}}

var (
	perInstanceVariables = []string{"$", "BASHPID", "PPID", "RANDOM", "SRANDOM", "HOSTNAME", "HOST_NAME", "POD_NAME"}
	perInstanceCommands  = []string{"hostname", "uuidgen", "uname -n", "cat /etc/hostname", "cat /proc/sys/kernel/random/uuid"}
)

// An expander builds the fields that one word becomes. A field is one argument of a command.
type expander struct {
	script  *script
	fields  []string
	current strings.Builder
	started bool // there is a current field, though it may be empty
	braces  bool // the shell would expand {a,b}
}

// fields expands a word as an argument, which unquoted values break at white space.
func (s *script) fields(word *syntax.Word) []string {
	e := &expander{script: s, braces: true}
	e.add(word.Parts, false)
	e.endField()
	return e.fields
}

// text expands a word as an assignment does, in one piece.
func (s *script) text(word *syntax.Word) string {
	e := &expander{script: s}
	e.add(word.Parts, true)
	e.endField()
	return strings.Join(e.fields, " ")
}

func (e *expander) write(text string) {
	e.current.WriteString(text)
	e.started = true
}

func (e *expander) endField() {
	if e.started {
		e.fields = append(e.fields, e.current.String())
	}
	e.current.Reset()
	e.started = false
}

// add expands the parts of a word. With whole set, values do not break at white space.
func (e *expander) add(parts []syntax.WordPart, whole bool) {
	for _, part := range parts {
		switch p := part.(type) {
		case *syntax.Lit:
			if e.braces && strings.Contains(p.Value, "{") && strings.Contains(p.Value, ",") {
				e.write(unknown)
			} else {
				e.write(unescape(p.Value, ""))
			}
		case *syntax.SglQuoted:
			if p.Dollar && strings.Contains(p.Value, `\`) {
				e.write(unknown)
			} else {
				e.write(p.Value)
			}
		case *syntax.DblQuoted:
			e.addQuoted(p.Parts)
		default:
			e.addValue(e.script.value(part), whole)
		}
	}
}

func (e *expander) addQuoted(parts []syntax.WordPart) {
	e.write("")
	for _, part := range parts {
		if literal, ok := part.(*syntax.Lit); ok {
			e.write(unescape(literal.Value, "$`\"\\\n"))
		} else {
			e.addValue(e.script.value(part), true)
		}
	}
}

func (e *expander) addValue(items []string, whole bool) {
	for i, item := range items {
		if i > 0 {
			e.endField()
		}
		if whole {
			e.write(item)
			continue
		}
		for _, r := range item {
			if r == ' ' || r == '\t' || r == '\n' {
				e.endField()
			} else {
				e.write(string(r))
			}
		}
	}
}

// unescape removes each backslash that comes before one of special, or every one if special
// is empty. A line end that is escaped goes too.
func unescape(text, special string) string {
	var b strings.Builder
	for i := 0; i < len(text); i++ {
		if text[i] == '\\' && i+1 < len(text) && (special == "" || strings.IndexByte(special, text[i+1]) >= 0) {
			i++
			if text[i] == '\n' {
				continue
			}
		}
		b.WriteByte(text[i])
	}
	return b.String()
}

// value returns the items that a variable or another substitution stands for.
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
	return []string{unknown}
}

// output returns what a command prints, as far as that is known: for the commands that
// find a program, and for those that name this instance.
func output(call *syntax.CallExpr) string {
	var words []string
	for _, word := range call.Args {
		words = append(words, word.Lit())
	}
	words[0] = path.Base(words[0])
	line, last := strings.Join(words, " "), words[len(words)-1]
	switch {
	case last != "" && (line == "which "+last || line == "command -v "+last):
		return unknown + "/" + last
	case slices.Contains(perInstanceCommands, line) || slices.Contains(perInstanceCommands, words[0]):
		return unknownPerInstance
	}
	return unknown
}

var defaulting = []syntax.ParExpOperator{
	syntax.DefaultUnset, syntax.DefaultUnsetOrNull, syntax.AssignUnset, syntax.AssignUnsetOrNull,
}

func (s *script) variable(p *syntax.ParamExp) []string {
	if p.Param == nil {
		return []string{unknown}
	}
	variable := p.Param.Value
	// Comparing with the source text rules out every operator, whichever shell has it.
	written := s.code.Text[p.Pos().Offset():min(int(p.End().Offset()), len(s.code.Text))]
	simple := p.Short && p.Index == nil || written == "${"+variable+"}"
	items, known := s.values[variable]
	if !known && p.Exp != nil && p.Exp.Word != nil && slices.Contains(defaulting, p.Exp.Op) {
		// If the shell expands the $share in a default value, the topic is wrong whenever that default applies.
		if fallback := s.text(p.Exp.Word); startsWithUnsetPrefix(fallback) {
			return []string{fallback}
		}
	}
	switch {
	case known && simple:
		return items[:1]
	case known && written == "${"+variable+"[@]}":
		return items
	}
	return []string{s.markFor(variable, simple)}
}

func startsWithUnsetPrefix(text string) bool {
	for _, prefix := range topicPrefixes {
		if strings.HasPrefix(text, string(prefix.mark)) {
			return true
		}
	}
	return false
}

// markFor returns the mark for a variable whose value is not known. It is simple when it has no operator.
func (s *script) markFor(variable string, simple bool) string {
	if s.writes[variable] > 0 {
		return unknown
	}
	if slices.Contains(perInstanceVariables, variable) {
		return unknownPerInstance
	}
	// A file that is included might well set $queue, but hardly $share or $SYS.
	if !simple || s.includes && variable == "queue" {
		return unknown
	}
	for _, prefix := range topicPrefixes {
		if prefix.variable == variable {
			return string(prefix.mark)
		}
	}
	return unknown
}
