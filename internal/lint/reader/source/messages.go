package source

import (
	"example.com/mq/internal/lint/model"
	"example.com/mq/internal/lint/reader/source/eval"
	"example.com/mq/internal/lint/reader/source/outline"
)

// This file finds the topics that are not the plain argument of a client's call.

// literalSite returns the site of a topic in the literal of a client's own struct or class, or nil.
func literalSite(p outline.Property) *site {
	if p.Name != "Topic" && p.Name != "topic" && p.Name != "path" || !p.Owner.IsEmpty() || p.Value.IsEmpty() || isReceived(p) {
		return nil
	}
	f := p.Value.File
	before := f.Parent(p.At) - 1
	class := f.Text(before)
	if c := f.CallAt(f.Mate(before)); c != nil {
		class = c.Name
	}
	s := &site{belief: always, isLiteral: true, topics: []outline.Span{p.Value}}
	switch {
	case class == "MqttApplicationMessage", class == "LastWill" && f.Language == outline.Rust:
		s.signature = publishes(byName, 0).builder()
	case class == "MqttTopicFilter", class == "SubscribeFilter" && f.Language == outline.Rust:
		s.signature = subscribes(byName, 0).builder()
	default:
		return nil
	}
	return s
}

// willSite returns the site of a will that Python gives to a library by name, or nil.
func (e evidence) willSite(c *outline.Call) *site {
	if c.Language != outline.Python || !e.hasMQTT {
		return nil
	}
	will := outline.Pick(c.Arguments(), -1, "will")
	if will.IsEmpty() || will.First() == "None" || isNeverSent(c) || e.project.Callee(c) != nil {
		return nil
	}
	return &site{signature: signature{role: model.Publish, proof: byFile}, belief: always, call: c, topics: []outline.Span{will}}
}

// levelChain returns the expression in which HiveMQ's topic().addLevel(...) builds a topic. It may be empty.
func levelChain(c *outline.Call) (chain outline.Span) {
	if c.Name != "topic" && c.Name != "topicFilter" {
		return chain
	}
	for next := c.CallAt(c.Mate(c.Open) + 3); next != nil && next.Text(next.At-1) == "." && eval.AddsLevel(next.Name); {
		chain = c.Operand(c.Mate(next.Open))
		next = c.CallAt(chain.To + 2)
	}
	return chain
}
