package source

import (
	"cmp"
	"slices"

	"example.com/mq/internal/lint/model"
	"example.com/mq/internal/lint/reader/source/eval"
	"example.com/mq/internal/lint/reader/source/outline"
	"example.com/mq/internal/lint/reader/source/project"
)

// Past one of these bounds a wrapper's own call is listed in place of its callers.
const (
	deepestWrapper = 5     // wrappers that call each other
	mostPaths      = 20000 // ways to reach one site, or a twentieth of that through several wrappers
)

// A walk goes from a site up through the functions that pass their parameters into its topic.
type walk struct {
	*analysis
	site     *site
	found    *findings
	callers  []*outline.Call // all that were followed
	deep     int             // how many of them were beyond the first wrapper
	isSender bool
	budget   eval.Budget
}

// A step is a call of a wrapper.
type step struct {
	call     *outline.Call
	function *outline.Scope
}

// usesAt returns the uses of the site when it is reached by a path of calls, the innermost first.
func (w *walk) usesAt(path []step) []use {
	own, wrapper := w.evaluate(path, eval.Each)
	if wrapper == nil || len(path) == deepestWrapper || w.deep > mostPaths/20 {
		return own
	}
	callers := w.project.Callers(wrapper)
	if len(callers) == 0 {
		return own
	}
	if len(callers) > mostPaths/w.spread(wrapper, path) {
		w.reportUnfollowed(wrapper)
		return own
	}
	// A caller that adds nothing to what the wrapper already says of the topic is left to the wrapper's own use.
	var general []string
	for _, u := range own {
		if !model.IsUnresolved(u.text) {
			general = append(general, model.FillUnknowns(u.text, "\x00"))
		}
	}
	var uses []use
	needsOwn, isCalled := false, false
	for _, c := range callers {
		if slices.ContainsFunc(path, func(s step) bool { return s.call == c }) || c == w.site.call || wrapper.File == c.File && wrapper.Contains(c.At) {
			continue
		}
		w.callers = append(w.callers, c)
		w.deep += min(len(path), 1)
		// A test's call is no reason to leave out the wrapper's own use, and counts only for a whole topic.
		isTrial := w.project.InTest(c.File, c.At) && !w.project.InTest(wrapper.File, wrapper.From)
		isCalled = isCalled || !isTrial
		if isNeverSent(c) || isLibraryCall(c) || isTrial && len(general) > 0 {
			continue
		}
		for _, u := range w.usesAt(append(slices.Clip(path), step{c, wrapper})) {
			switch isUnresolved := model.IsUnresolved(u.text); {
			case isTrial && isUnresolved:
			case slices.Contains(general, model.FillUnknowns(u.text, "\x00")):
				needsOwn = true
			case isUnresolved && len(path) > 0 && len(own) > 0:
				// Callers that are further out show ever less of where the topic comes from.
				u.at, u.statement, u.text = own[0].at, own[0].statement, own[0].text
				fallthrough
			default:
				uses = append(uses, u)
			}
		}
	}
	if needsOwn || !isCalled {
		uses = append(uses, own...)
	}
	return uses
}

// spread estimates how many sites each caller of a wrapper leads to, since the work is the product of the two.
// A few calls are free, as most are not sites.
func (w *walk) spread(wrapper *outline.Scope, path []step) int {
	const free = 8
	most := w.callsWithArguments(wrapper)
	for _, s := range path {
		most = max(most, w.callsWithArguments(s.function))
	}
	return max(most-free, 1)
}

// callsWithArguments counts the calls in a function that are given anything.
func (w *walk) callsWithArguments(function *outline.Scope) int {
	type count struct{ *outline.Scope }
	return project.Once(w.project, count{function}, func() (n int) {
		for i := function.From; i < function.To; i++ {
			if function.CallAt(i) != nil && function.Mate(i) > i+1 {
				n++
			}
		}
		return n
	})
}

// reportUnfollowed records, once for a file, that the callers of a wrapper are too many.
func (w *walk) reportUnfollowed(wrapper *outline.Scope) {
	if len(w.found.faults) == 0 {
		at := w.site.topics[0]
		w.found.faults = []error{faultAt(at.File, at.From, "the calls of %s lead to too many topics, and are not followed", cmp.Or(wrapper.Name, "a handler"))}
	}
}

// An evaluation is [eval.Each] or [eval.Guess].
type evaluation func(*project.Project, *outline.Scope, *eval.Budget, func(*eval.Evaluator) []topic) ([][]topic, []*outline.Scope)

// guesses returns the likely topics of the unresolved among some uses. None of them can cause an error about a wildcard.
func (w *walk) guesses(uses []use) (guessed []use) {
	const most = 64
	tried := 0
	w.budget = eval.Budget{}
	for _, u := range uses {
		isVague := u.isRough || model.IsUnresolved(u.text)
		if !isVague || u.isMessage && w.found.hasBuilder || w.site.belief != always || tried == most || w.project.InTest(u.at.File, u.at.From) {
			continue
		}
		tried++
		likely, _ := w.evaluate(u.path, eval.Guess)
		for _, g := range likely {
			g.at, g.statement = u.at, u.statement
			if !g.stored.IsEmpty() {
				g.at, g.statement = g.stored, g.stored.From
			}
			known := model.FillUnknowns(g.text, "")
			g.isAlternative = true
			if !model.IsUnresolved(g.text) && !hasAny(known, "<", "{", "*", ":/", "  ", "\n") && (g.role == model.Subscribe || !hasAny(known, "+", "#")) {
				guessed = append(guessed, g)
			}
		}
	}
	return guessed
}

// evaluate returns the uses at the end of a path, and the function there whose parameters they still depend on, if any.
func (w *walk) evaluate(path []step, each evaluation) (uses []use, wrapper *outline.Scope) {
	var frame *eval.Frame
	for _, s := range slices.Backward(path) {
		frame = &eval.Frame{Function: s.function, Arguments: s.call.Arguments(), Caller: frame, Outer: frame}
	}
	place, statement := w.site.scope(), w.site.topics[0].From
	if len(path) > 0 {
		place, statement = path[len(path)-1].call.Scope(), path[len(path)-1].call.At
	}
	runs, open := each(w.project, place, &w.budget, func(e *eval.Evaluator) []topic { return w.site.extract(e, frame) })
	for _, topics := range runs {
		for _, t := range topics {
			if len(path) > 0 {
				t.at = argumentWith(path[len(path)-1].call, t.text)
			}
			uses = append(uses, use{topic: t, role: w.site.role, statement: statement, isAlternative: len(runs) > 1 || len(path) > 0, path: path})
		}
	}
	mayHaveCallers := func(function *outline.Scope) bool { return function.Name != "" || project.EventOf(function) != "" }
	if i := slices.IndexFunc(open, mayHaveCallers); i >= 0 {
		wrapper = open[i]
	}
	return uses, wrapper
}

// argumentWith returns the argument of a wrapper's call that a topic most likely comes from.
func argumentWith(c *outline.Call, text string) outline.Span {
	arguments := c.Arguments()
	// Such a call is a site too, and one place keeps its topic from being listed twice.
	if s, isKnown := functionSignature(c); isKnown && s.topic < len(arguments) {
		return arguments[s.topic].Value
	}
	for _, a := range arguments {
		if literal, isLiteral := a.Value.Literal(); isLiteral && len(literal) > 1 && hasAny(text, literal) {
			return a.Value
		}
	}
	if first := outline.Pick(arguments, 0, topicNames()...); !first.IsEmpty() {
		return first
	}
	return c.Span(c.At, c.At+1)
}

// isSentElsewhere reports whether a site only sends what a builder made. The builder's own site lists the topic.
func (w *walk) isSentElsewhere(u use) bool {
	s := w.site
	if s.call == nil || s.isBuilder && !u.isMessage {
		return false
	}
	if u.isMessage && u.text == model.NamedUnknown("Will") {
		return true
	}
	// Only Python's clients publish with a topic and no payload.
	lacksPayload := s.role == model.Publish && s.proof == byContext && s.call.Language != outline.Python && !isTopicShaped(u.text) &&
		(len(s.arguments) == 1 || s.call.Language == outline.CSharp && hasAny(s.arguments[1].Value.LastWord(), "oken", "None"))
	if !u.isMessage && !lacksPayload {
		return false
	}
	return !model.IsUnresolved(u.text) || w.found.hasBuilder
}
