package nodered

import (
	"slices"

	"example.com/mq/internal/lint/reader/source"
	"example.com/mq/internal/lint/reader/source/lex"
	"example.com/mq/internal/lint/reader/source/outline"
	"example.com/mq/internal/text/textfile"
)

// bytesPerStep is how much of a function's code counts as one step.
const bytesPerStep = 32

// A script is the code of a function node, indexed for following its messages.
type script struct {
	*outline.File
	// sent has what the code returns or gives to node.send.
	sent []outline.Span
	// given has what each variable is assigned or has pushed onto it, and what each function returns.
	given map[string][]outline.Span

	// The properties named topic: by the bracket of their literal, or by the variable before their dot.
	// One with no value stands for a change that is not followed.
	inLiteral  map[int]outline.Property
	onVariable map[string][]outline.Property
	// values has the texts of those properties, by the offset of the value.
	values map[int][]string
	// returns is set for those whose block goes on to a return.
	returns map[int]bool
}

// scriptOf returns nil for code that cannot be read.
func (f *flows) scriptOf(code string) *script {
	parsed, found := f.scripts[code]
	if !found {
		parsed = parseScript(code)
		f.scripts[code] = parsed
	}
	return parsed
}

func parseScript(code string) *script {
	file, err := outline.Parse("", code, outline.JavaScript, outline.JavaScript.GrammarOf(""))
	if err != nil {
		return nil
	}
	s := &script{
		File: file, given: map[string][]outline.Span{}, inLiteral: map[int]outline.Property{},
		onVariable: map[string][]outline.Property{}, values: map[int][]string{}, returns: map[int]bool{},
	}
	for i := range file.Tokens {
		if s.Kind(i) == lex.Word {
			s.indexWord(i)
		}
	}
	s.indexTopics()
	return s
}

func (s *script) indexWord(i int) {
	name, next := s.Text(i), i+1
	if s.Text(next) == "[" && name != "return" {
		next = s.Mate(next) + 1
	}
	switch method := s.Text(next + 1); {
	case s.Text(i-1) == ".":
	case s.isChanged(i):
		s.onVariable[name] = append(s.onVariable[name], outline.Property{At: i, Value: s.Span(i, i)})
	case name == "return":
		if function := s.ScopeAt(i).Nearest(outline.Function); function == nil {
			s.sent = append(s.sent, s.Expression(next))
		} else {
			s.given[function.Name] = append(s.given[function.Name], s.Expression(next))
		}
	case s.Text(next) == "=" && (name != "msg" || next == i+1) || s.Text(next) == "of":
		s.given[name] = append(s.given[name], s.Expression(next+1))
	case s.Text(next) != "." || s.Text(next+2) != "(":
	case name == "node" && method == "send":
		first, _ := s.Inside(next + 2).Cut(",")
		s.sent = append(s.sent, first)
	case method == "push" || method == "unshift":
		s.given[name] = append(s.given[name], s.Inside(next+2))
	}
}

// isChanged reports whether the topic of the variable at a token is changed other than by an assignment.
func (s *script) isChanged(i int) bool {
	if s.Text(i-1) == "(" && (s.Text(i-2) == "assign" || s.Text(i-2) == "setMessageProperty") {
		return true
	}
	isUpdate := slices.Contains([]string{"+=", "||=", "??="}, s.Text(i+3))
	return s.Text(i+1) == "." && s.Text(i+2) == "topic" && (isUpdate || s.Text(i-1) == "delete")
}

func (s *script) indexTopics() {
	// exits has the next return, break or continue in each block, as the tokens are gone through from the end.
	exits, token := map[*outline.Scope]string{}, len(s.Tokens)
	topics := slices.DeleteFunc(slices.Clone(s.Properties), func(p outline.Property) bool { return p.Name != "topic" || p.Value.IsEmpty() })
	slices.SortFunc(topics, byPlace)
	for _, p := range slices.Backward(topics) {
		for ; token > p.At; token-- {
			if word := s.Text(token); word == "return" || word == "break" || word == "continue" {
				exits[s.ScopeAt(token)] = word
			}
		}
		s.returns[p.At] = exits[s.ScopeAt(p.At)] == "return"
	}
	for _, p := range topics {
		if p.Owner.IsEmpty() {
			s.inLiteral[s.Parent(p.At)] = p
		} else if p.Owner.Find(".") < 0 {
			s.onVariable[p.Owner.First()] = append(s.onVariable[p.Owner.First()], p)
		}
	}
	for _, writes := range s.onVariable {
		slices.SortFunc(writes, byPlace)
	}
	alone := &textfile.File{Text: s.Source}
	for _, v := range source.Assigned(outline.JavaScript.Name, alone.Whole(), "topic") {
		s.values[v.Index()] = append(s.values[v.Index()], v.Text)
	}
}

func byPlace(a, b outline.Property) int { return a.At - b.At }

// isLiteral reports whether a token is the brace that starts an object.
func (s *script) isLiteral(i int) bool {
	return s.Text(i) == "{" && (s.ScopeAt(i+1).Kind == outline.Literal || s.Text(i+1) == "}")
}

// isWhole reports whether the name at a token stands for itself or for a list's items, and not for one of its properties.
func (s *script) isWhole(i int) bool {
	if next := s.Text(i + 1); next != "." && next != "?." {
		return next != "[" || s.Text(i) != "msg"
	}
	return s.Text(i+3) == "("
}

// mayBeList reports whether an expression that is no list itself may give one.
func (s *script) mayBeList(expression outline.Span) bool {
	hasList := func(given outline.Span) bool { return given.Find("[", "Array", "map") >= 0 }
	return hasList(expression) || slices.ContainsFunc(s.given[expression.First()], hasList)
}
