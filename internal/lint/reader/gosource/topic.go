package gosource

import (
	"go/ast"
	"slices"
	"strconv"
	"strings"

	"example.com/mq/internal/lint/model"
)

// This file makes uses of the values of a site.

// evaluate returns the uses of a site as far as some calls tell, and what more it needs.
func (s *search) evaluate(from *site, calls []binding, at place) (uses []use, needed need) {
	in := scope{file: from.file}
	for _, b := range slices.Backward(calls) {
		b.next = in.bindings
		in.bindings = &b
	}
	base := use{place: at, role: from.role, qos: s.qosOf(in, from.qos), retain: s.isTrue(in, from.retain), noLocal: s.isTrue(in, from.noLocal)}
	e := &evaluator{program: s.program}
	elements := []element{{key: from.topic, scope: in}}
	if from.isMap {
		elements = e.elementsOf(in, from.topic)
	}
	for _, item := range elements {
		u := base
		if from.isMap && item.key != nil {
			u.qos = s.qosOf(item.scope, item.value)
			if item.scope.file == at.file {
				u.pos = item.key.Pos()
			}
		}
		for _, v := range orUnknown(e.evalPart(item, item.key, nameOf(from.topic)), nameOf(from.topic)) {
			u.text, u.reason = topicOf(from, v)
			u.field = v.field
			uses = append(uses, u)
		}
	}
	for _, field := range e.fields {
		s.fieldRoles[fieldRole{field, from.role}] = true
	}
	return uses, e.need
}

// topicOf returns the text of a use, which is an unknown where a value might be a false alarm.
func topicOf(from *site, v value) (topic, reason string) {
	blank := model.NamedUnknown(nameOf(from.topic))
	_, isLiteral := from.topic.(*ast.BasicLit)
	switch {
	case v.kind == scalar, v.text == "" && !isLiteral:
		return blank, ""
	case (v.isDoubtful() || from.isDoubtful) && from.role == model.Publish && strings.ContainsAny(v.text, "+#"):
		return blank, "a condition decides whether " + strconv.Quote(model.ShowUnknowns(v.text)) + " is published"
	case from.isPresumed && (v.text == "" || v.text[0] == '/'):
		return model.NamedUnknown("prefix") + v.text, ""
	}
	return v.text, ""
}

func (p *program) scalarOf(in scope, node ast.Expr) string {
	if node == nil {
		return ""
	}
	s, _ := only((&evaluator{program: p}).eval(in, node))
	return s
}

func (p *program) isTrue(in scope, node ast.Expr) bool { return p.scalarOf(in, node) == "true" }

func (p *program) qosOf(in scope, node ast.Expr) int {
	if options, ok := node.(*ast.CompositeLit); ok {
		node = entryOf(options, "QoS")
	}
	if qos := slices.Index([]string{"0", "1", "2"}, p.scalarOf(in, node)); qos >= 0 {
		return qos
	}
	return model.UnknownQoS
}
