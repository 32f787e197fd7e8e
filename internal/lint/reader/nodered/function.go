package nodered

import (
	"cmp"
	"slices"
	"strconv"

	"example.com/mq/internal/lint/model"
	"example.com/mq/internal/lint/reader/smarthome"
	"example.com/mq/internal/lint/reader/source/lex"
	"example.com/mq/internal/lint/reader/source/outline"
	"example.com/mq/internal/process/lazy"
	"example.com/mq/internal/text/textfile"
)

// A sending finds the topics that leave one output of a function node. The topics
// on its other outputs are often no more than the labels of a chart.
type sending struct {
	*trace
	*script
	step step
	code textfile.Excerpt

	seen     map[string]bool // the names that are sent
	followed map[string]bool // the variables and functions whose values have been looked at
	recorded map[int]bool    // the properties, by their first token
	keeps    bool
}

// function records the topics that the code of a function node sets, and reports whether it also passes one on.
func (t *trace) function(at step) (keeps bool) {
	for _, key := range []string{"func", "initialize"} {
		json := at.node.json.Get(key)
		if json.Text() == "" {
			continue
		}
		code := t.withEnvironment(json.Excerpt(), at)
		parsed := t.scriptOf(code.Text)
		if parsed == nil {
			t.lose(at.node)
			continue
		}
		s := &sending{
			trace: t, script: parsed, step: at, code: code,
			seen: map[string]bool{}, followed: map[string]bool{}, recorded: map[int]bool{},
		}
		for _, sent := range parsed.sent {
			s.send(sent)
		}
		if s.hasOneOutput() && s.hasUnfollowedWrite() {
			t.lose(at.node)
			continue
		}
		keeps = keeps || s.keeps
	}
	return keeps
}

func (s *sending) hasOneOutput() bool { return cmp.Or(s.step.node.text("outputs"), "1") == "1" }

// hasUnfollowedWrite reports whether a topic is set under a name that was not seen to be sent, as a helper's parameter may be.
func (s *sending) hasUnfollowedWrite() bool {
	for name := range s.onVariable {
		if !s.seen[name] {
			return true
		}
	}
	return false
}

var environmentCall = lazy.Regexp{Pattern: `\benv\.get\(\s*["']([\w.$]+)["']\s*\)`}

// withEnvironment puts a string in place of each env.get("NAME") that the flows have a value for.
func (t *trace) withEnvironment(code textfile.Excerpt, at step) textfile.Excerpt {
	t.budget -= len(code.Text) / bytesPerStep
	var b textfile.ExcerptBuilder
	copied := 0
	for _, call := range environmentCall.Get().FindAllStringSubmatchIndex(code.Text, -1) {
		text := t.variable(code.Text[call[2]:call[3]], at.node, at.in, 0).Text
		t.budget -= len(text) / bytesPerStep
		if model.HasUnknown(text) || t.budget < 0 {
			continue
		}
		b.Copy(code.Slice(copied, call[0]))
		b.Put(strconv.Quote(text), code.PlaceOf(call[0]))
		copied = call[1]
	}
	b.Copy(code.Slice(copied, len(code.Text)))
	return b.Excerpt()
}

// send looks at what is returned or given to node.send. That is a message for the first output, or a list with an item for each.
func (s *sending) send(sent outline.Span) {
	switch {
	case sent.First() == "[" && sent.IsBracketed():
		rest := s.Inside(sent.From)
		for range min(s.step.port, rest.Len()) {
			_, rest = rest.Cut(",")
		}
		item, _ := rest.Cut(",")
		s.messages(item, 0)
	case !s.hasOneOutput() && s.mayBeList(sent):
		s.lose(s.step.node)
	case s.step.port == 0:
		s.messages(sent, 0)
	}
}

// messages records the topic of each message that an expression can stand for.
func (s *sending) messages(expression outline.Span, depth int) {
	if depth > deepestVariable {
		s.lose(s.step.node)
		return
	}
	for i := expression.From; i < expression.To && s.budget >= 0; i++ {
		s.budget--
		switch {
		case s.isLiteral(i):
			s.literal(i, depth)
			i = s.Mate(i)
		case s.Kind(i) == lex.Word && s.Text(i-1) != "." && s.isWhole(i):
			s.named(i, depth)
		}
	}
}

// literal looks at an object. Its other keys may have a topic too, which is then a part of the payload.
func (s *sending) literal(bracket, depth int) {
	if topic, found := s.inLiteral[bracket]; found {
		s.record(topic, depth)
		return
	}
	for _, entry := range s.Inside(bracket).Split(",") {
		if entry.First() == "..." {
			s.messages(entry.After(entry.From), depth+1)
		}
	}
}

// named looks at the variable or function whose name is a token.
func (s *sending) named(token, depth int) {
	name := s.Text(token)
	s.seen[name] = true
	writes, isSet := s.writesReaching(token)
	for _, topic := range writes {
		s.record(topic, depth)
	}
	if isSet {
		return
	}
	if name == "msg" && !s.isReplaced(token) {
		// Branches that set a topic often cover every case, so the earlier topic may never get through.
		if len(writes) > 0 {
			s.lose(s.step.node)
		} else {
			s.keeps = true
		}
	}
	if s.followed[name] {
		return
	}
	s.followed[name] = true
	for _, given := range s.given[name] {
		s.messages(given, depth+1)
	}
}

// writesReaching returns each NAME.topic = VALUE that may be in force at a token with that name, and whether one must be.
func (s *sending) writesReaching(token int) (writes []outline.Property, isSet bool) {
	here := s.ScopeAt(token)
	for _, write := range slices.Backward(s.onVariable[s.Text(token)]) {
		s.budget--
		there := s.ScopeAt(write.At)
		switch {
		case s.budget < 0:
			return nil, true
		case there.Nearest(outline.Function) != here.Nearest(outline.Function):
			writes = append(writes, write)
		case write.At > token:
		case there.Encloses(here):
			return append(writes, write), true
		case !s.returns[write.At]:
			writes = append(writes, write)
		}
	}
	return writes, false
}

// isReplaced reports whether msg has been given another object before a token.
func (s *sending) isReplaced(token int) bool {
	s.budget -= len(s.given["msg"])
	return slices.ContainsFunc(s.given["msg"], func(given outline.Span) bool {
		return given.To <= token && s.ScopeAt(given.From-1).Encloses(s.ScopeAt(token))
	})
}

// record records the values of a property named topic.
func (s *sending) record(topic outline.Property, depth int) {
	if s.recorded[topic.At] {
		return
	}
	s.recorded[topic.At] = true
	switch first := topic.Value.First(); {
	case topic.Value.IsEmpty():
		s.lose(s.step.node)
	case topic.Value.Dotted() == "msg.topic":
		s.named(topic.Value.From, depth+1)
	case s.role == model.Subscribe && (first == "[" || first == "{"):
		s.subscriptions(topic.Value, depth)
	default:
		offset := int(s.Tokens[topic.Value.From].Offset)
		for _, text := range s.values[offset] {
			s.found(value{smarthome.Topic{Text: text}, s.code.PlaceOf(offset)}, s.step.node)
		}
	}
}

// subscriptions records an object with a topic, or a list of those and of strings.
func (s *sending) subscriptions(written outline.Span, depth int) {
	items := []outline.Span{written}
	if written.First() == "[" {
		items = s.Inside(written.From).Split(",")
	}
	for _, item := range items {
		text, isString := item.Literal()
		switch {
		case isString:
			s.found(value{smarthome.Topic{Text: text}, s.code.PlaceOf(int(s.Tokens[item.From].Offset))}, s.step.node)
		case item.First() == "{":
			s.messages(item, depth+1)
		default:
			s.lose(s.step.node)
		}
	}
}
