package source

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"example.com/mq/internal/lint/model"
	"example.com/mq/internal/lint/reader"
	"example.com/mq/internal/lint/reader/source/eval"
	"example.com/mq/internal/lint/reader/source/outline"
)

// A site is a place that hands a topic to a client: a call, or a write to a property.
type site struct {
	signature
	belief belief
	call   *outline.Call // nil for a property
	// isLiteral is set for a field of a message that is written out. It often copies another's, so no guess is made.
	isLiteral bool
	// topics are the expressions that hold the topics, and arguments all that the call is given.
	topics    []outline.Span
	arguments []outline.Argument
}

// A topic is one that a site is given in one evaluation.
type topic struct {
	text string
	// at is the item of a list or the field that holds the text, or else the whole argument.
	at outline.Span
	// stored is where the code stores a text that was found by a guess.
	stored outline.Span
	// field is the value in the literal of a message or a filter that the text was taken from.
	field  outline.Span
	qos    int
	retain bool
	// isMessage is set when the site got a message or a filter that a builder made, and no text.
	isMessage bool
	isRough   bool   // see [eval.Evaluator]
	reason    string // why a text is unresolved, if it is known
}

// topicText returns a value as a topic. An empty one is taken to be filled in at run time.
func topicText(v eval.Value, name string) string {
	if v.Kind != eval.Text && v.Text != "" && v.Kind != eval.Number {
		name = v.Text
	}
	if v.Kind != eval.Text || v.Text == "" {
		return model.NamedUnknown(name)
	}
	return v.Text
}

// withhold makes an unknown of a topic that may never get to a broker.
func (t *topic) withhold(format string) {
	t.reason = fmt.Sprintf(format, model.ShowUnknowns(t.text))
	t.text = model.NamedUnknown("topic")
}

// An extraction takes the topics out of the arguments of a site.
type extraction struct {
	*eval.Evaluator
	site   *site
	topics []topic
}

// extract returns the topics of a site, when it is reached through the calls of a frame.
func (s *site) extract(e *eval.Evaluator, frame *eval.Frame) []topic {
	x := extraction{Evaluator: e, site: s}
	if !e.Reaches(s.scope(), frame) {
		return nil
	}
	e.IsPublished = s.role == model.Publish
	for _, argument := range s.topics {
		x.add(eval.Expression{Span: argument, Frame: frame}, topic{at: argument, qos: model.UnknownQoS}, 0)
	}
	return x.topics
}

func (s *site) scope() *outline.Scope { return s.topics[0].ScopeAt(s.topics[0].From) }

// add adds the topics in one expression, with what the lists and records around it have said.
func (x *extraction) add(expression eval.Expression, t topic, depth int) {
	const deepest, most = 6, 1000
	if expression.File == t.at.File && t.at.Contains(expression.From) {
		t.at = expression.Span
	}
	if len(x.topics) > most {
		return
	}
	v := x.Value(expression)
	field, hasTopic := x.Field(v, topicNames()...)
	language := x.site.topics[0].Language
	if !hasTopic && language == outline.C {
		field, hasTopic = x.Field(v, "filter") // of esp-mqtt
	}
	switch {
	case depth > deepest:
	case v.Kind == eval.Function || depth > 0 && (v.Kind == eval.Number || v.Kind == eval.Boolean):
		return
	case v.Kind == eval.Object && isBuilderClass(v.Text) && !x.site.isBuilder:
		t.isMessage = true
	case hasTopic:
		x.readOptions(v, &t)
		t.field = field.Span
		x.add(field, t, depth+1)
		return
	case v.Kind == eval.List && len(v.Entries) > 0:
		before := len(x.topics)
		x.addList(v, t, depth)
		if len(x.topics) > before || depth > 0 {
			return
		}
	case v.Kind == eval.Record && x.site.isBatch && depth == 0:
		for _, entry := range v.Entries {
			x.add(entry.Expression, t, depth+1)
		}
		return
	case v.Kind == eval.Record && x.site.role == model.Subscribe && language != outline.C && language != outline.Rust && x.addKeys(v, t):
		return
	case v.Kind == eval.Object || v.Kind == eval.Record:
		t.isMessage = true
	}
	if v.Kind == eval.Text && !reader.IsValid(x.site.role, v.Text) {
		v = x.WithoutProvisional(expression)
	}
	t.text, t.stored, t.isRough = topicText(v, "topic"), v.Stored, x.IsRough
	x.topics = append(x.topics, t)
}

// isBuilderClass reports whether the constructor of a class is a site of its own.
func isBuilderClass(name string) bool {
	return slices.Contains([]string{"PublishableMessage", "Will", "Subscription", "PublishCommand"}, name)
}

func (x *extraction) addList(list eval.Value, t topic, depth int) {
	entries := list.Entries
	isOneMessage := x.site.role == model.Publish && (depth > 0 || !x.site.isBatch)
	if len(entries) == 2 && !isOneMessage && (list.IsTuple || depth > 0) {
		// The second of a pair is its QoS or its options, unless it is a topic too.
		if second := x.Value(entries[1].Expression); second.Kind != eval.Text && second.Kind != eval.List {
			t.qos, isOneMessage = qosOf(second, entries[1].Span), true
		}
	}
	if isOneMessage {
		entries = entries[:1]
	}
	for _, entry := range entries {
		x.add(entry.Expression, t, depth+1)
	}
}

// addKeys adds the filters of MQTT.js's {filter: {qos}}, and reports whether a record is such a map.
func (x *extraction) addKeys(record eval.Value, t topic) bool {
	before := len(x.topics)
	for _, entry := range record.Entries {
		options := x.Value(entry.Expression)
		key := x.Key(entry)
		if options.Kind != eval.Record && options.Kind != eval.Number && !isTopicShaped(key.String()) {
			continue
		}
		keyed := t
		if entry.Key.File == t.at.File && t.at.Contains(entry.Key.From) {
			keyed.at = entry.Key.Span
		}
		keyed.text, keyed.qos = topicText(key, "topic"), qosOf(options, entry.Span)
		x.readOptions(options, &keyed)
		x.topics = append(x.topics, keyed)
	}
	return len(x.topics) > before
}

// readOptions takes the QoS and the retain flag from a record.
func (x *extraction) readOptions(record eval.Value, t *topic) {
	if qos, found := x.Field(record, "qos", "QoS"); found {
		t.qos = qosOf(x.Value(qos), qos.Span)
	}
	if retain, found := x.Field(record, "retain", "retained"); found {
		t.retain = isTrue(x.Value(retain))
	}
}

func isTrue(v eval.Value) bool {
	return v.Kind == eval.Boolean && v.Text == "true" || v.Kind == eval.Number && v.Text == "1"
}

// qosOf returns the QoS that a number or the name of a constant stands for.
func qosOf(v eval.Value, written outline.Span) int {
	if qos, err := strconv.Atoi(v.Text); v.Kind == eval.Number && err == nil && qos >= 0 && qos <= 2 {
		return qos
	}
	return qosNamed(written.LastWord())
}

func qosNamed(constant string) int {
	name := strings.ReplaceAll(strings.ToLower(constant), "_", "")
	for qos, words := range []string{"atmostonce", "atleastonce", "exactlyonce"} {
		if strings.Contains(name, words) || strings.HasSuffix(name, "qos"+strconv.Itoa(qos)) {
			return qos
		}
	}
	return model.UnknownQoS
}

// options returns the QoS and the retain flag that the other arguments of a site state.
func (s *site) options(e *eval.Evaluator) topic {
	x, t := extraction{Evaluator: e}, topic{qos: model.UnknownQoS}
	if s.call == nil {
		return t
	}
	value := func(span outline.Span) eval.Value {
		// Most arguments are payloads, which are not worth following.
		if word := span.Last(); span.Len() == 1 && !strings.Contains(strings.ToLower(word), "qos") && strings.ToUpper(word) != word &&
			!strings.EqualFold(word, "true") || span.Len() > 1 && span.First() != "{" {
			return eval.Value{}
		}
		return e.Value(eval.Expression{Span: span})
	}
	qosAt, retainAt := s.optionPositions()
	if qos := outline.Pick(s.arguments, qosAt, "qos", "QoS"); !qos.IsEmpty() {
		t.qos = qosOf(value(qos), qos)
	}
	t.retain = isTrue(value(outline.Pick(s.arguments, retainAt, "retain", "retained")))
	for i, a := range s.arguments {
		t.qos = max(t.qos, qosNamed(a.Value.Last()))
		if s.call.Language == outline.JavaScript && a.Value.First() == "{" && i > s.topic && (i > s.topic+1 || s.role == model.Subscribe) {
			x.readOptions(value(a.Value), &t)
		}
	}
	if s.isBuilder {
		s.readChain(&t)
	}
	return t
}

// optionPositions returns where a call has its QoS and its retain flag, or -1.
func (s *site) optionPositions() (qos, retain int) {
	isBoolean := func(position int) bool {
		word := outline.Pick(s.arguments, position).Last()
		return strings.EqualFold(word, "true") || strings.EqualFold(word, "false")
	}
	switch next := s.topic + 1; {
	case s.qos > 0 && s.retain > 0:
		return s.qos, s.retain
	case s.qos > 0:
		return s.qos, -1
	case s.isVariadic:
		return -1, -1
	case s.role == model.Subscribe:
		return next, -1
	case isBoolean(next+1) && (s.call.Language == outline.Rust || s.call.Language == outline.C && len(outline.Pick(s.arguments, next).Last()) == 1 &&
		len(s.arguments) > next+2 && len(outline.Pick(s.arguments, next+2).Last()) > 1):
		return next, next + 1 // rumqttc and AsyncMqttClient have the payload last
	case isBoolean(next + 1):
		return next + 2, next + 1
	case s.call.Language != outline.C:
		return next + 1, next + 2
	case isBoolean(next + 2):
		return -1, next + 2 // after the payload comes its length
	}
	return -1, -1
}

// readChain takes the QoS and the retain flag from the other methods of a builder.
func (s *site) readChain(t *topic) {
	c := s.call
	chain := c.Span(max(c.Receiver.From, c.At-100), min(c.Expression(c.At).To, c.At+100))
	for i := chain.From; i < chain.To; i++ {
		t.qos = max(t.qos, qosNamed(c.Text(i)))
		if name := c.Text(i); (name == "WithRetainFlag" || name == "retain" || name == "retained") && c.Text(i+1) == "(" {
			t.retain = c.Text(i+2) == ")" || c.Text(i+2) == "true"
		}
	}
}
