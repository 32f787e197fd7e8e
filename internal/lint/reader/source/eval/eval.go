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
	// IsForFilter tells a guess that the value is subscribed to, and not published.
	IsForFilter bool

	project *project.Project
	// place is where the value is needed. The callers of the functions around it are left to the user of this package.
	place               *outline.Scope
	choices             []choice
	made                int // how many of the choices this run has come to
	mayChoose           bool
	mayBranch, mayGuess bool
	depth, steps        int
	active              []activeWrite
}

type choice struct {
	key          any
	index, count int
	isBranch     bool
}

// Each returns what run gives for each combination of choices, and the functions whose parameters
// had no value. If there are too many combinations, all that would need a choice is unknown.
func Each[T any](p *project.Project, place *outline.Scope, run func(*Evaluator) T) (results []T, open []*outline.Scope) {
	return each(Evaluator{project: p, place: place}, run)
}

// Guess is [Each], except that what cannot be followed is looked for by its name. See guess.go.
func Guess[T any](p *project.Project, place *outline.Scope, run func(*Evaluator) T) (results []T, open []*outline.Scope) {
	return each(Evaluator{project: p, place: place, mayGuess: true}, run)
}

// each tries with all choices, then with only those of loops, and then with none.
func each[T any](start Evaluator, run func(*Evaluator) T) ([]T, []*outline.Scope) {
	for _, mayBranch := range []bool{true, false} {
		e := start
		e.mayChoose, e.mayBranch = true, mayBranch
		if results, isComplete := trials(&e, run); isComplete {
			return results, e.Open
		}
	}
	last := run(&start)
	return []T{last}, start.Open
}

func trials[T any](e *Evaluator, run func(*Evaluator) T) (results []T, isComplete bool) {
	for len(results) < mostTrials && e.steps < mostSteps {
		e.made = 0
		results = append(results, run(e))
		if e.combinesTooMany() {
			break
		}
		if !e.nextChoices() && e.steps < mostSteps {
			return results, true
		}
	}
	return nil, false
}

// combinesTooMany reports whether the last run took two branches that each had many alternatives.
func (e *Evaluator) combinesTooMany() bool {
	widest := 1
	for _, c := range e.choices[:e.made] {
		if c.isBranch && widest > 2 && c.count > 2 && widest*c.count > mostCombinations {
			return true
		}
		if c.isBranch {
			widest = max(widest, c.count)
		}
	}
	return false
}

// nextChoices moves on to the next combination, and reports whether there is one.
func (e *Evaluator) nextChoices() bool {
	e.choices = e.choices[:min(e.made, len(e.choices))]
	for last := len(e.choices) - 1; last >= 0; last-- {
		e.choices[last].index++
		if e.choices[last].index < e.choices[last].count {
			return true
		}
		e.choices = e.choices[:last]
	}
	return false
}

// choose returns one of count indexes, or -1. Within a run the same key gives the same one.
func (e *Evaluator) choose(key any, count int) int {
	switch {
	case count <= 1:
		return count - 1
	case !e.mayChoose || e.made > 64:
		return -1
	}
	for _, c := range e.choices[:e.made] {
		if c.key == key && c.count == count {
			return c.index
		}
	}
	if e.made == len(e.choices) {
		e.choices = append(e.choices, choice{key: key, count: count})
	}
	e.made++
	return min(e.choices[e.made-1].index, count-1)
}

// branch is choose for alternatives of which some may never be taken.
func (e *Evaluator) branch(key any, count int) int {
	if count > 1 && !e.mayBranch {
		return -1
	}
	before := e.made
	index := e.choose(key, count)
	if e.made > before {
		e.choices[before].isBranch = true
	}
	return index
}

// oneOf chooses among the values that say something.
func (e *Evaluator) oneOf(key any, values []Value) Value {
	var telling []Value
	for _, v := range values {
		isRepeat := v.Kind == Text && slices.ContainsFunc(telling, func(o Value) bool { return o.Kind == Text && o.Text == v.Text })
		if !v.isBlank() && !isRepeat {
			telling = append(telling, v)
		}
	}
	if len(values) == 1 {
		return values[0]
	}
	// A number that is written in several places counts something.
	if i := e.branch(key, len(telling)); i >= 0 && telling[i].Kind != Number && telling[i].Kind != Boolean {
		return telling[i]
	}
	return unknown("")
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
		return e.orGuess(x, e.operand(x))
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
	if branch == undecided {
		branch = truth(e.branch(x.conditionKey(condition), 2))
	}
	if branch == undecided {
		return unknown(condition.LastWord())
	}
	taken := []outline.Span{no, yes}[branch]
	if taken.IsBracketed() && taken.First() == "{" && x.Language != outline.JavaScript && x.Language != outline.Python {
		taken = taken.Inside(taken.From)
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
		word := strings.ToLower(s.Text(i))
		has := func(part string) bool { return strings.Contains(word, part) }
		if s.Kind(i) == lex.Word && slices.ContainsFunc([]string{"env", "conf", "cfg", "setting", "opt", "arg", "pref", "prop", "topic"}, has) {
			return true
		}
	}
	return false
}
