package nodered

import (
	"cmp"
	"slices"
	"strings"

	"example.com/mq/internal/lint/model"
	"example.com/mq/internal/lint/reader/smarthome"
	"example.com/mq/internal/text/yamldoc"
)

// This file says what each kind of node does to msg.topic.

// keepsTopic reports whether a node passes on the topic that it gets. If not, it records those that the node sets.
func (t *trace) keepsTopic(s step) bool {
	n := s.node
	switch n.kind {
	case "delay", "trigger", "rbe", "junction", "link in", "link out", "range", "json", "yaml", "xml", "csv", "html",
		"split", "join", "sort", "batch", "smooth", "random", "http request":
		return true
	case "link call":
		if s.port < 0 {
			return true
		}
	case "inject":
		t.inject(s)
		return false
	case "change":
		return t.change(s)
	case "switch":
		return t.branch(s)
	case "template":
		return t.template(s)
	case "function":
		return t.function(s)
	}
	if isWidget(n) {
		t.found(t.property(n, s.in, "topic"), n)
	}
	if !isWidget(n) || n.text("topic") == "" {
		t.lose(n)
	}
	return false
}

// isWidget reports whether a node is one of a dashboard's that sends its own topic as a string.
func isWidget(n *node) bool {
	return (strings.HasPrefix(n.kind, "ui_") || strings.HasPrefix(n.kind, "ui-")) && cmp.Or(n.text("topicType"), "str") == "str"
}

func (t *trace) inject(s step) {
	properties := s.node.json.Get("props")
	if !properties.IsList() {
		t.found(t.property(s.node, s.in, "topic"), s.node)
	}
	for _, p := range properties.Items() {
		if p.Get("p").Text() == "topic" {
			t.setTo(cmp.Or(p.Get("v"), s.node.json.Get("topic")), p.Get("vt").Text(), s)
		}
	}
}

// setTo records the topic that a typed value gives.
func (t *trace) setTo(json yamldoc.Node, kind string, s step) {
	if json.Text() == "" {
		return
	}
	switch kind {
	case "str", "string", "":
		t.found(t.filled(json, s.node, s.in), s.node)
	case "env":
		t.found(t.ofEnvironmentType(json, s.node, s.in, 0), s.node)
	case "jsonata":
		t.found(value{smarthome.Topic{Text: t.jsonata(json.Text(), s)}, json.Place()}, s.node)
	case "json":
		t.setToJSON(json, s)
	default:
		t.lose(s.node)
	}
}

// setToJSON records a string, an object with a topic, or a list of those, as a dynamic subscription takes them.
func (t *trace) setToJSON(json yamldoc.Node, s step) {
	roots, _ := yamldoc.ParseExcerpt(json.Excerpt())
	if len(roots) != 1 {
		t.lose(s.node)
		return
	}
	for _, item := range roots[0].AsList() {
		topic := cmp.Or(item.Get("topic"), item)
		t.found(value{smarthome.Topic{Text: topic.Text()}, topic.Place()}, s.node)
	}
}

// jsonata returns the text of strings, paths and $env calls that are joined by &. Anything else is unknown.
func (t *trace) jsonata(expression string, s step) string {
	var b strings.Builder
	for rest := strings.TrimSpace(expression); b.Len() <= smarthome.LongestTopic; {
		term, after, hasMore := strings.Cut(rest, "&")
		term = strings.TrimSpace(term)
		name, isVariable := strings.CutPrefix(term, "$env(")
		switch {
		case isString(term):
			b.WriteString(term[1 : len(term)-1])
		case isVariable && isString(strings.TrimSuffix(name, ")")):
			b.WriteString(t.variable(strings.Trim(name, `"')`), s.node, s.in, 0).Text)
		case isSimpleTerm(term):
			b.WriteString(model.NamedUnknown(smarthome.ExpressionName(term[strings.LastIndexByte(term, '(')+1:])))
		default:
			return model.NamedUnknown("topic")
		}
		if !hasMore {
			return b.String()
		}
		rest = after
	}
	return model.NamedUnknown("topic")
}

func isString(term string) bool {
	return len(term) >= 2 && (term[0] == '"' || term[0] == '\'') && strings.IndexByte(term[1:], term[0]) == len(term)-2 &&
		!strings.Contains(term, `\`)
}

// isSimpleTerm reports whether a term is whole, and is no part of a condition.
func isSimpleTerm(term string) bool {
	return term != "" && !strings.ContainsAny(term, "?:;=~") && strings.Count(term, "(") == strings.Count(term, ")") &&
		strings.Count(term, `"`)%2 == 0 && strings.Count(term, "'")%2 == 0
}

// change follows the last rule of a change node that touches the topic.
func (t *trace) change(s step) (keeps bool) {
	rules := s.node.json.Get("rules").Items()
	if rules == nil && s.node.text("property") == "topic" {
		t.lose(s.node)
		return false
	}
	t.budget -= len(rules)
	for _, rule := range slices.Backward(rules) {
		isOfTopic := rule.Get("p").Text() == "topic" && cmp.Or(rule.Get("pt").Text(), "msg") == "msg"
		switch action := rule.Get("t").Text(); {
		case isOfTopic && action == "set":
			t.setTo(rule.Get("to"), rule.Get("tot").Text(), s)
			return false
		case isOfTopic || action == "move" && rule.Get("to").Text() == "topic":
			t.lose(s.node)
			return false
		}
	}
	return true
}

// branch follows a switch node. One that tests the topic lets only some topics through.
func (t *trace) branch(s step) (keeps bool) {
	if !strings.Contains(s.node.text("property"), "topic") {
		return true
	}
	rules := s.node.json.Get("rules").Items()
	t.budget -= len(rules)
	if s.node.text("property") == "topic" && s.port >= 0 && s.port < len(rules) && rules[s.port].Get("t").Text() == "eq" {
		t.setTo(rules[s.port].Get("v"), rules[s.port].Get("vt").Text(), s)
	} else {
		t.lose(s.node)
	}
	return false
}

func (t *trace) template(s step) (keeps bool) {
	n := s.node
	if n.text("field") != "topic" || cmp.Or(n.text("fieldType"), "msg") != "msg" {
		return true
	}
	template := n.json.Get("template")
	if template.Text() == "" || smarthome.ContainsAny(template.Text(), "{{#", "{{^", "{{!", "{{=") {
		t.lose(n)
		return false
	}
	t.found(t.filled(template, n, s.in), n)
	return false
}
