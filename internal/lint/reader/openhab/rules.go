package openhab

import (
	"slices"
	"strings"

	"example.com/mq/internal/lint/model"
	"example.com/mq/internal/lint/reader/smarthome"
)

// Past these limits, an expression is unknown.
const (
	longestExpression = 256 // in tokens
	deepestVariable   = 8
	mostSteps         = 1000
)

// A span is the tokens from start up to end.
type span struct{ start, end int }

// A variable is a name in one rule. Rules count from 1, and 0 is the whole file.
type variable struct {
	name string
	rule int
}

// rules finds the calls in the code of rules.
type rules struct {
	*code
	// assignments has, for each variable, the index of the first token of every value that it is given.
	assignments map[variable][]int
	ruleStarts  []int
	steps       int // how many terms the present topic has taken
}

// readRules reads publishMQTT(topic, payload, retain) and version 1's publish(broker, topic, payload).
func readRules(document *model.Document, c *code) {
	r := &rules{code: c}
	for i, t := range c.tokens {
		isVersion1 := t.is("publish") && !c.at(i-1).is(".")
		if !isVersion1 && !t.is("publishMQTT") || !c.at(i+1).is("(") {
			continue
		}
		arguments, isClosed := r.arguments(i + 1)
		s := smarthome.Setting{Role: model.Publish, Statement: c.place(t).Line}
		switch {
		case isVersion1 && (len(arguments) == 3 || len(arguments) == 2 && !isClosed):
			arguments = arguments[1:]
		case isVersion1:
			continue
		case len(arguments) == 0:
			arguments = []span{{i, i}}
		case len(arguments) == 3:
			s.Retain = c.at(arguments[2].start).text
		}
		r.steps = 0
		topic := r.evaluate(arguments[0], 0)
		if topic == "" {
			topic = model.NamedUnknown("topic")
		}
		document.AddCall(s.Use(smarthome.Topic{Text: topic}, c.place(c.at(arguments[0].start))))
	}
}

func nesting(t token) int {
	switch {
	case t.is("(") || t.is("[") || t.is("{"):
		return 1
	case t.is(")") || t.is("]") || t.is("}"):
		return -1
	}
	return 0
}

// arguments returns those arguments after a parenthesis that end within the limit, and whether that is all of them.
func (r *rules) arguments(parenthesis int) (arguments []span, isClosed bool) {
	start, depth := parenthesis+1, 0
	for i := start; i < min(len(r.tokens), parenthesis+longestExpression); i++ {
		depth += nesting(r.at(i))
		if depth < 0 || depth == 0 && r.at(i).is(",") {
			arguments = append(arguments, span{start, i})
			start = i + 1
		}
		if depth < 0 {
			return arguments, true
		}
	}
	return arguments, false
}

// evaluate returns the text of terms that are joined by +.
func (r *rules) evaluate(expression span, depth int) string {
	var terms []span
	start, open := expression.start, 0
	for i := start; i < expression.end; i++ {
		t := r.at(i)
		open += nesting(t)
		if open == 0 && (t.is("if") || t.kind == punctuation && strings.ContainsAny(t.text, "?|&=<>") && !r.at(i+1).is(".")) {
			return model.NamedUnknown("topic")
		}
		if open == 0 && t.is("+") {
			terms = append(terms, span{start, i})
			start = i + 1
		}
	}
	var b strings.Builder
	for _, term := range append(terms, span{start, expression.end}) {
		r.steps++
		if depth > deepestVariable || r.steps > mostSteps || b.Len() > smarthome.LongestTopic {
			return model.NamedUnknown("topic")
		}
		b.WriteString(r.term(term, depth))
	}
	return b.String()
}

func (r *rules) term(term span, depth int) string {
	first, size := r.at(term.start), term.end-term.start
	switch {
	case size <= 0:
		return ""
	case size == 1 && first.kind == quoted:
		return first.text
	case size == 1 && first.kind == word:
		return r.variable(term.start, depth)
	case first.is("String"):
		if text, found := r.format(term, depth); found {
			return text
		}
	}
	return model.NamedUnknown(r.nameOf(term))
}

// nameOf names a term for the last property in it that is not a conversion.
func (r *rules) nameOf(term span) string {
	name := ""
	for i := term.start; i < term.end && (name == "" || !r.at(i).is("(")); i++ {
		if t := r.at(i); t.kind == word && !strings.HasPrefix(t.text, "to") && (name == "" || t.text != "state" && !r.at(i+1).is("(")) {
			name = t.text
		}
	}
	return name
}

// format returns the text of String::format(...) or String.format(...).
func (r *rules) format(term span, depth int) (text string, found bool) {
	name := term.start + 2
	if r.at(name).is(":") {
		name++
	}
	if !r.at(name).is("format") || !r.at(name+1).is("(") {
		return "", false
	}
	arguments, isClosed := r.arguments(name + 1)
	if !isClosed || arguments[len(arguments)-1].end+1 != term.end {
		return "", false
	}
	var b strings.Builder
	rest := r.evaluate(arguments[0], depth+1)
	for {
		before, after, hasVerb := strings.Cut(rest, "%")
		b.WriteString(before)
		verb := strings.TrimLeft(after, "0123456789$.,+-# (")
		if !hasVerb || verb == "" {
			return b.String(), true
		}
		switch {
		case after[0] == '%':
			b.WriteByte('%')
		case len(arguments) < 2:
			b.WriteString(model.NamedUnknown("value"))
		case after[0] == 's':
			b.WriteString(r.evaluate(arguments[1], depth+1))
		default:
			b.WriteString(model.NamedUnknown(r.nameOf(arguments[1])))
		}
		if after[0] != '%' && len(arguments) > 1 {
			arguments = arguments[1:]
		}
		rest = verb[1:]
	}
}

// variable returns the text of the variable at a token, if it is given only one value: in the rule that declares it, or else in the file.
func (r *rules) variable(at, depth int) string {
	if r.assignments == nil {
		r.findAssignments()
	}
	name := r.at(at).text
	rule, _ := slices.BinarySearch(r.ruleStarts, at)
	values := r.assignments[variable{name, rule}]
	if values == nil {
		values = r.assignments[variable{name, 0}]
	}
	if len(values) == 1 && values[0] >= 0 {
		if text := r.evaluate(r.valueAt(values[0]), depth+1); text != "" && !model.IsUnresolved(text) {
			return text
		}
	}
	return model.NamedUnknown(name)
}

// findAssignments records each "name = value". An index of -1 stands for += and for a lambda's parameter.
func (r *rules) findAssignments() {
	r.assignments = map[variable][]int{}
	for i, t := range r.tokens {
		next, afterNext := r.at(i+1), r.at(i+2)
		value := -1
		switch {
		case t.kind != word:
			continue
		case t.is("rule") && next.kind == quoted:
			r.ruleStarts = append(r.ruleStarts, i)
			continue
		case next.is("=") && !afterNext.is("=") && !afterNext.is(">"):
			value = i + 2
		case next.is("+") && afterNext.is("=") || next.is("|") && !afterNext.is("|") || next.is(",") && r.at(i-1).is("String"):
		default:
			continue
		}
		v := variable{t.text, len(r.ruleStarts)}
		isDeclared := r.at(i-1).is("val") || r.at(i-1).is("var") || r.at(i-1).is("String")
		if !isDeclared && r.assignments[v] == nil {
			v.rule = 0
		}
		r.assignments[v] = append(r.assignments[v], value)
	}
}

// valueAt returns the expression that starts at a token. It ends with its line, unless an operator carries it on.
func (r *rules) valueAt(start int) span {
	open := 0
	for i := start; i < min(len(r.tokens), start+longestExpression); i++ {
		t, next := r.at(i), r.at(i+1)
		open += nesting(t)
		if open < 0 || open == 0 && (t.is(";") || t.is(",")) {
			return span{start, i}
		}
		endsLine := next.kind == endOfCode || strings.Contains(r.source.Text[t.end:next.start], "\n")
		if open == 0 && endsLine && !t.is("+") && !next.is("+") && !next.is(".") {
			return span{start, i + 1}
		}
	}
	return span{start, start}
}
