package eval

import (
	"slices"
	"strings"

	"example.com/mq/internal/lint/reader/source/outline"
	"example.com/mq/internal/lint/reader/source/project"
)

// A Budget is shared by the evaluations of one topic for each of its callers. Once they have taken many steps, the rest get few.
type Budget struct{ spent int }

// handicap returns the steps that an evaluation starts with.
func (b *Budget) handicap() int {
	const plenty, few = 3 * mostSteps, mostSteps / 40
	if b.spent > plenty {
		return mostSteps - few
	}
	return 0
}

type choice struct {
	key          any
	index, count int
	isBranch     bool
}

// Each returns what run gives for each combination of choices, and the functions whose parameters
// had no value. If there are too many combinations, all that would need a choice is unknown.
func Each[T any](p *project.Project, place *outline.Scope, budget *Budget, run func(*Evaluator) T) (results []T, open []*outline.Scope) {
	return each(Evaluator{project: p, place: place}, budget, run)
}

// Guess is [Each], except that what cannot be followed is looked for by its name. See guess.go.
func Guess[T any](p *project.Project, place *outline.Scope, budget *Budget, run func(*Evaluator) T) (results []T, open []*outline.Scope) {
	return each(Evaluator{project: p, place: place, mayGuess: true}, budget, run)
}

// each tries with all choices, then with only those of loops, and then with none. A guess need not be complete.
func each[T any](start Evaluator, budget *Budget, run func(*Evaluator) T) ([]T, []*outline.Scope) {
	start.steps = budget.handicap()
	for _, mayBranch := range []bool{true, false} {
		e := start
		e.mayChoose, e.mayBranch = true, mayBranch
		results, isComplete := trials(&e, run)
		budget.spent += e.steps - start.steps
		if isComplete || e.mayGuess && len(results) > 1 {
			return results, e.Open
		}
	}
	last := run(&start)
	return []T{last}, start.Open
}

func trials[T any](e *Evaluator, run func(*Evaluator) T) (results []T, isComplete bool) {
	for len(results) < mostTrials && e.steps < mostSteps {
		e.made = 0
		result := run(e)
		if e.combinesTooMany() {
			return nil, false
		}
		if e.steps >= mostSteps {
			break
		}
		results = append(results, result)
		if !e.nextChoices() {
			return results, true
		}
	}
	return results, false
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
	switch i := e.branch(key, len(telling)); {
	case i < 0:
		v := common(telling)
		e.IsRough = e.IsRough || v.Kind == Text
		return v
	case telling[i].Kind == Number || telling[i].Kind == Boolean:
		return unknown("")
	case len(telling) > 1 && !e.isFreeChoice(key):
		return e.doubted(telling[i])
	default:
		return telling[i]
	}
}

// isFreeChoice reports whether each alternative of a choice gets to where the value is needed.
func (e *Evaluator) isFreeChoice(key any) bool {
	switch among := key.(type) {
	case *outline.Binding: // the writes of one function to a variable
		return e.isSureToGetHere(among.Scope())
	case *outline.Scope: // the results of a function, of which an argument may select one
		return len(among.Parameters) == 0
	}
	return false
}

// isSureToGetHere reports whether a scope is in the function that needs the value, and no condition there may keep the value from it.
func (e *Evaluator) isSureToGetHere(from *outline.Scope) bool {
	function := e.place.Nearest(outline.Function, outline.Root)
	if e.place != function || from.Nearest(outline.Function, outline.Root) != function {
		return false
	}
	return !e.mentions(function, "return", "subscribe")
}

// mentions reports whether a scope has one of some tokens, or is too long to look through.
func (e *Evaluator) mentions(s *outline.Scope, tokens ...string) bool {
	const longest = 400
	e.steps += min(s.Len(), longest) / 8
	for i := s.From; i < min(s.To, s.From+longest); i++ {
		if slices.Contains(tokens, s.Text(i)) {
			return true
		}
	}
	return s.Len() > longest
}

// doubted marks a value that may be meant for another call. A table or a class often serves
// for both publishing and subscribing, so a filter that is found that way is not published.
func (e *Evaluator) doubted(v Value) Value {
	if e.IsPublished && v.Kind == Text && strings.ContainsAny(v.Text, "+#") {
		return unknown("")
	}
	v.isDoubtful = true
	return v
}
