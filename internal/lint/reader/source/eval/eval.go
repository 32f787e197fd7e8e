// Package eval works out the values that an expression in source code can have, without running it.
//
// An evaluation gives one value. Where the code allows several, as a loop or a branch does, it makes a
// choice, and [Each] repeats it until every choice has been tried. What cannot be known is an unknown.
package eval

import (
	"slices"
	"strings"

	"example.com/mq/internal/lint/reader/source/lex"
	"example.com/mq/internal/lint/reader/source/outline"
	"example.com/mq/internal/lint/reader/source/project"
)

// Past one of these bounds a value is unknown.
const (
	deepest    = 48      // expressions and names within each other
	mostSteps  = 200_000 // tokens and writes looked at, in all the runs of one Each
	mostTrials = 256     // combinations of choices
	// Branches are chosen one by one, so many of their combinations never happen.
	mostCombinations = 16 // of any two branches
)

// An Evaluator holds the state of one evaluation.
type Evaluator struct {
	// Open has the functions whose parameters were needed, and that no frame gave values.
	Open []*outline.Scope
	// IsPublished says that the value is published to, and not subscribed to.
	IsPublished bool
	// IsRough is set once too many alternatives have been reduced to what they have in common.
	IsRough bool

	project *project.Project
	// place is where the value is needed. The callers of the functions around it are left to the user of this package.
	place               *outline.Scope
	choices             []choice
	made                int // how many of the choices this run has come to
	mayChoose           bool
	mayBranch, mayGuess bool
	isWary              bool // see provisional.go
	depth, steps        int
	active              []activeWrite
}

// Value returns the value of an expression.
func (e *Evaluator) Value(x Expression) Value {
	if x.value != nil {
		return *x.value
	}
	e.steps += 1 + min(x.Len(), 50)
	if x.IsEmpty() || e.depth > deepest || e.steps > mostSteps {
		return unknown("")
	}
	e.depth++
	defer func() { e.depth-- }()
	if subject, isSelection := subjectOf(x.Span); isSelection {
		return e.selection(x, subject)
	}
	if x.Operand(x.To-1).From == x.From {
		return e.orGuess(x, e.orOverride(x, e.operand(x)))
	}
	return e.operation(x)
}

// precedence ranks the operators that matter to a topic, the loosest first. It is 0 for any other token.
func precedence(operator string) int {
	switch operator {
	case "=>", "->", "lambda", "function":
		return 1
	case ",":
		return 2
	case "?", "if":
		return 3
	case "||", "??", "?:", "or":
		return 4
	case "==", "!=", "===", "!==", "<", ">", "<=", ">=", "&&", "and", "not", "!", "in", "is", "=", "|", "..":
		return 5
	case "as", "satisfies", "to":
		return 6
	case "+", "<<", "-":
		return 7
	case "%", "*", "/":
		return 8
	}
	return 0
}

// loosest returns the operator that is applied last, or -1.
func (e *Evaluator) loosest(s outline.Span) int {
	found := -1
	for i := range s.Outermost() {
		e.steps++
		rank := precedence(s.Text(i))
		isName := s.Text(i-1) == "." || s.Text(i) == "to" && (s.Language != outline.Kotlin || i == s.From)
		if rank > 0 && !isName && (i > s.From || rank < 7) && (found < 0 || rank < precedence(s.Text(found))) {
			found = i
		}
	}
	return found
}

func (e *Evaluator) operation(x Expression) Value {
	at := e.loosest(x.Span)
	if at < 0 {
		return e.adjacent(x)
	}
	left, right := x.At(x.Before(at)), x.At(x.After(at))
	switch operator := x.Text(at); precedence(operator) {
	case 1:
		return Value{Kind: Function}
	case 2:
		return e.list(x, true)
	case 3:
		return e.conditional(x, at)
	case 4:
		return e.orElse(left, func() Value { return e.Value(right) })
	case 5:
		if _, isLiteral := right.Literal(); isLiteral && operator == "|" {
			return e.orElse(left, func() Value { return e.Value(right) }) // ArduinoJson's default
		}
	case 6:
		if operator == "to" {
			return Value{Kind: List, IsTuple: true, Entries: []Entry{{Expression: left}, {Expression: right}}}
		}
		return e.Value(left)
	case 7:
		if x.Find("-") < 0 {
			return e.sum(x, operator)
		}
	case 8:
		if template := e.Value(left); operator == "%" && template.Kind == Text {
			return e.percent(template.Text, right)
		}
	}
	return unknown(left.LastWord())
}

// adjacent evaluates a value with a prefix or a cast, or literals and macros with nothing between them.
func (e *Evaluator) adjacent(x Expression) Value {
	switch first := x.First(); {
	case slices.Contains([]string{"await", "new", "&", "*", "**", "...", "mut", "ref", "const", "return"}, first):
		return e.Value(x.At(x.After(x.From)))
	case first == "(" && !x.Language.TypeFollowsName:
		return e.Value(x.At(x.After(x.Mate(x.From))))
	case x.Last() == "}" && x.Text(x.Mate(x.To-1)) == "{" && x.Mate(x.To-1) > x.From:
		return e.braces(x.At(x.Span.Span(x.Mate(x.To-1), x.To)))
	case x.Language != outline.C && x.Language != outline.Python:
		return unknown(x.LastWord())
	}
	var parts []string
	size := 0
	for end := x.To; end > x.From; {
		part := x.Operand(end - 1)
		if part.IsEmpty() || part.From < x.From || size > longestText {
			return unknown(x.LastWord())
		}
		parts = append(parts, e.Value(x.At(part)).String())
		size += len(parts[len(parts)-1])
		end = part.From
	}
	slices.Reverse(parts)
	return text(strings.Join(parts, ""))
}

func (e *Evaluator) sum(x Expression, operator string) Value {
	parts := x.Split(operator)
	total := e.Value(x.At(parts[0]))
	for _, part := range parts[1:] {
		total = add(total, e.Value(x.At(part)), x.Language)
	}
	return total
}

// add joins two texts or two lists. Any other sum may be one of numbers, and is unknown.
func add(a, b Value, language *outline.Language) Value {
	switch {
	case a.Kind == List && b.Kind == List && len(a.Entries)+len(b.Entries) <= mostTrials:
		a.Entries, a.isSample = slices.Concat(a.Entries, b.Entries), a.isSample || b.isSample
		return a
	case a.Kind == List && language == outline.Python:
		a.Entries, a.isSample = append(slices.Clip(a.Entries), constant(b)), true
		return a
	case a.Kind == Text || b.Kind == Text:
		return text(a.String() + b.String())
	case a.Kind == Unknown:
		return a
	}
	return unknown(b.Text)
}

// conditional evaluates "c ? a : b", "a if c else b" and "if (c) a else b".
func (e *Evaluator) conditional(x Expression, at int) Value {
	condition := x.Before(at)
	yes, no := x.After(at).Cut(":")
	switch {
	case x.Text(at) == "?":
	case at > x.From:
		yes = x.Before(at)
		condition, no = x.After(at).Cut("else")
	default:
		yes, no = x.After(at).Cut("else")
		body := yes.Mate(yes.To - 1)
		if yes.First() == "(" {
			body = yes.Mate(yes.From) + 1
		}
		condition, yes = yes.Before(max(body, yes.From)), yes.After(max(body, yes.From)-1)
	}
	branch := e.truth(x.At(condition))
	isChosen := branch == undecided
	if isChosen {
		branch = truth(e.branch(x.conditionKey(condition), 2))
	}
	if branch == undecided {
		return unknown(condition.LastWord())
	}
	taken := []outline.Span{no, yes}[branch]
	if taken.IsBracketed() && taken.First() == "{" && x.Language != outline.JavaScript && x.Language != outline.Python {
		taken = taken.Inside(taken.From)
	}
	if isChosen && !e.isSureToGetHere(x.ScopeAt(x.From)) {
		return e.doubted(e.Value(x.At(taken)))
	}
	return e.Value(x.At(taken))
}

// conditionKey makes two tests of the same name in one function go the same way.
func (x Expression) conditionKey(condition outline.Span) any {
	type key struct {
		name     string
		function *outline.Scope
	}
	if name := condition.Dotted(); name != "" {
		return key{name, x.ScopeAt(x.From).Nearest(outline.Function, outline.Root)}
	}
	return condition
}

// orElse returns the value of first, or else a default. The default of a run-time value, as in
// "message.room || 'none'", is no likely topic: first must look like a setting, or the default like a topic.
func (e *Evaluator) orElse(first Expression, fallback func() Value) Value {
	v := e.Value(first)
	if !v.isBlank() || v.isGiven {
		return v
	}
	other := fallback()
	if v.Kind != Unknown || !other.isBlank() && (other.Kind != Text && other.Kind != Number || isSetting(first.Span) || strings.Contains(other.Text, "/")) {
		return other
	}
	return v
}

// isSetting reports whether an expression has a word that marks where a program's settings come from.
func isSetting(s outline.Span) bool {
	for i := s.From; i < min(s.To, s.From+24); i++ {
		if s.Kind(i) == lex.Word && isSettingWord(s.Text(i)) {
			return true
		}
	}
	return false
}

func isSettingWord(word string) bool {
	word = strings.ToLower(word)
	has := func(part string) bool { return strings.Contains(word, part) }
	return slices.ContainsFunc([]string{"env", "conf", "cfg", "setting", "opt", "arg", "pref", "prop", "topic", "yaml", "toml", ".json"}, has)
}
