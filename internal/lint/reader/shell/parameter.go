package shell

import (
	"slices"
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"example.com/mq/internal/lint/model"
)

// topicPrefixes are the first levels that the shell takes for variables outside
// single quotes, each with the mark that stands for it in an expanded word.
var topicPrefixes = []struct {
	variable string
	mark     rune
}{{"share", model.UnsetShare}, {"queue", model.UnsetQueue}, {"SYS", model.UnsetSys}}

var perInstanceVariables = []string{"$", "BASHPID", "PPID", "RANDOM", "SRANDOM", "HOSTNAME", "HOST_NAME", "POD_NAME"}

// positional is the name under which a scope holds $1, $2 and so on, as an array.
const positional = "@"

// expand returns the items that a variable or another substitution stands for.
func (s *script) expand(part syntax.WordPart) []field {
	items := []field{newField(unknown, nil)}
	switch p := part.(type) {
	case *syntax.ParamExp:
		if p.Param != nil && !s.hasSpent(2) {
			items = s.parameter(p)
		}
	case *syntax.CmdSubst:
		if output, found := s.outputs[p]; found {
			items[0] = output
		}
	}
	for _, item := range items {
		s.spent += len(item.text) + costOfPiece*len(item.pieces)
	}
	return items
}

func (s *script) parameter(p *syntax.ParamExp) []field {
	name := p.Param.Value
	items, known := s.itemsOf(p)
	if slices.ContainsFunc(items, func(f field) bool { return f.argument() != nil && !isOneUnknown(f.text) }) {
		s.argumentReads++
	}
	// Comparing with the source text rules out every operator, whichever shell has it.
	written := s.source.textOf(p)
	simple := p.Short && p.Index == nil || written == "${"+name+"}"
	indexed := p.Index != nil && strings.HasPrefix(written, "${"+name+"[") && p.Exp == nil && p.Repl == nil && p.Slice == nil
	switch {
	case known && (simple || indexed):
		return items
	case known && written == "${!"+name+"[@]}" && s.lookUp(name).keys != nil:
		return s.lookUp(name).keys
	case p.Excl || p.Length:
	case p.Exp != nil:
		if result, ok := s.withOperator(p, items, known); ok {
			return result
		}
	case known && p.Slice != nil && name == positional:
		if rest, ok := sliceOfArguments(items, p.Slice); ok {
			return rest
		}
	case known && p.Repl != nil && len(items) == 1:
		if text, ok := s.replaced(items[0].text, p.Repl); ok {
			return []field{items[0].withText(text)}
		}
	}
	result := newField(s.markFor(name, simple), joinFields(items, "").argument())
	if simple {
		result.pieces[0].guesses = s.guessesFor(name)
	}
	result.spread = name == positional || name == "*" || s.subscriptOf(p) == "@"
	return []field{result}
}

func (s *script) subscriptOf(p *syntax.ParamExp) string {
	if p.Index == nil {
		return ""
	}
	return s.source.textOf(p.Index)
}

// itemsOf returns what a parameter holds, before any operator is applied.
func (s *script) itemsOf(p *syntax.ParamExp) (items []field, known bool) {
	name, subscript := p.Param.Value, s.subscriptOf(p)
	number, err := strconv.Atoi(name)
	isNumbered := err == nil
	if isNumbered || name == positional || name == "*" || name == "#" {
		name, subscript = positional, name
	}
	v := s.lookUp(name)
	switch {
	case !v.known:
		return nil, false
	case subscript == "@":
		return v.items, true
	case subscript == "*":
		return []field{joinFields(v.items, " ")}, true
	case v.keys != nil:
		return s.entryOf(v, p.Index)
	case subscript == "#":
		return []field{newField(strconv.Itoa(len(v.items)), v.from)}, !slices.ContainsFunc(v.items, isSpread)
	case isNumbered:
		return v.item(number - 1)
	case subscript == "":
		return v.item(0)
	}
	index, err := strconv.Atoi(subscript)
	if err != nil {
		return nil, false
	}
	return v.item(index)
}

func isSpread(f field) bool { return f.spread }

// sliceOfArguments expands ${@:2}.
func sliceOfArguments(items []field, slice *syntax.Slice) ([]field, bool) {
	word, isWord := slice.Offset.(*syntax.Word)
	if !isWord || slice.Length != nil {
		return nil, false
	}
	first, err := strconv.Atoi(word.Lit())
	if err != nil || first < 1 {
		return nil, false
	}
	return withoutFirst(items, first-1), true
}

// withoutFirst drops n arguments. Past one that stands for several, nothing is known of the rest.
func withoutFirst(items []field, n int) []field {
	n = min(n, len(items))
	if at := slices.IndexFunc(items[:n], isSpread); at >= 0 {
		return items[at : at+1]
	}
	return items[n:]
}

// withOperator expands ${name:-word} and the like, if the result is known.
func (s *script) withOperator(p *syntax.ParamExp, items []field, known bool) ([]field, bool) {
	name, whole := p.Param.Value, joinFields(items, " ")
	switch p.Exp.Op {
	case syntax.DefaultUnset, syntax.DefaultUnsetOrNull:
		return s.withDefault(p, items, known)
	case syntax.AssignUnset, syntax.AssignUnsetOrNull:
		result, ok := s.withDefault(p, items, known)
		if ok && p.Index == nil && syntax.ValidName(name) {
			s.set(name, result)
		}
		return result, ok
	case syntax.ErrorUnset, syntax.ErrorUnsetOrNull:
		return items, known && whole.text != ""
	case syntax.AlternateUnset, syntax.AlternateUnsetOrNull:
		if known && whole.text == "" {
			return items, true
		}
		return s.alternative(p, known && !isOneUnknown(whole.text))
	}
	if len(items) != 1 || model.HasUnknown(whole.text) {
		return nil, false
	}
	text, ok := edited(whole.text, p.Exp.Op, s.text(p.Exp.Word).text)
	return []field{whole.withText(text)}, ok
}

// alternative expands ${name:+word}. If the variable may not be set, only options are of use, as in ${user:+-u $user}.
func (s *script) alternative(p *syntax.ParamExp, isSet bool) ([]field, bool) {
	if p.Exp.Word == nil {
		return nil, false
	}
	words := s.fields(p.Exp.Word)
	if isSet {
		return []field{joinFields(words, " ")}, true
	}
	// The unknown after the options keeps them from counting as certain.
	return append(words, newField(unknown, nil)), len(words) > 1 && len(words[0].text) > 1 && words[0].text[0] == '-'
}

// withDefault takes the default for a variable that the script has given no value.
func (s *script) withDefault(p *syntax.ParamExp, items []field, known bool) ([]field, bool) {
	whole := joinFields(items, " ")
	if known && whole.text != "" && !isOneUnknown(whole.text) {
		return items, true
	}
	fallback := s.text(p.Exp.Word)
	switch {
	case startsWithUnsetPrefix(fallback.text) || holdsClient([]field{fallback}):
		// Such a topic is wrong whenever the default applies, and such a program is the same in any case.
	case fallback.text == "" || whole.text != "":
		return items, known
	case !known && (isOneUnknown(fallback.text) && !strings.HasPrefix(fallback.text, unknownPerInstance) || slices.Contains(perInstanceVariables, p.Param.Value)):
		return nil, false
	case whole.argument() != nil:
		// The caller chose the default by leaving the argument out.
		fallback = whole.withText(fallback.text)
	}
	return []field{fallback}, true
}

// edited applies an operator that trims text or changes its case, unless it has a pattern.
func edited(text string, operator syntax.ParExpOperator, operand string) (string, bool) {
	if !isPlain(operand) {
		return "", false
	}
	switch operator {
	case syntax.RemSmallPrefix, syntax.RemLargePrefix:
		return strings.TrimPrefix(text, operand), true
	case syntax.RemSmallSuffix, syntax.RemLargeSuffix:
		return strings.TrimSuffix(text, operand), true
	case syntax.LowerAll:
		return strings.ToLower(text), operand == ""
	case syntax.UpperAll:
		return strings.ToUpper(text), operand == ""
	}
	return "", false
}

// replaced expands ${name/old/new}, unless old is a pattern.
func (s *script) replaced(text string, r *syntax.Replace) (string, bool) {
	old, with := s.text(r.Orig).text, s.text(r.With).text
	isAnchored := strings.HasPrefix(old, "#") || strings.HasPrefix(old, "%")
	if old == "" || !isPlain(old) || isAnchored || model.HasUnknown(text) || len(with) > longestValue/max(len(text), 1) {
		return "", false
	}
	if r.All {
		return strings.ReplaceAll(text, old, with), true
	}
	return strings.Replace(text, old, with, 1), true
}

// isPlain reports whether a pattern matches only itself.
func isPlain(pattern string) bool {
	return !strings.ContainsAny(pattern, `*?[\(`) && !model.HasUnknown(pattern)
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
	if slices.Contains(perInstanceVariables, variable) && s.writesOf(variable) == 0 {
		return model.Named(model.UnknownPerInstance, strings.Replace(variable, "$", "pid", 1))
	}
	for _, prefix := range topicPrefixes {
		// Code that was not read might well set $queue, but hardly $share or $SYS.
		if prefix.variable == variable && simple && s.writesOf(variable) == 0 && (variable != "queue" || !s.runsOtherCode()) {
			return string(prefix.mark)
		}
	}
	if variable == positional || variable == "*" {
		return model.NamedUnknown("arguments")
	}
	return model.NamedUnknown(variable)
}
