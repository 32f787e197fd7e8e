package nodered

import (
	"cmp"
	"fmt"
	"strings"

	"example.com/mq/internal/lint/model"
	"example.com/mq/internal/lint/reader/smarthome"
)

// A trace finds the topics of the messages that reach one node.
type trace struct {
	*flows
	role    model.Role
	pending []step
	visited map[visit]bool

	topics []value
	// gap says why some of the messages have a topic that is not known, or is empty.
	gap string
}

// A step is an output in one instance of its subflow.
type step struct {
	output
	in *instance
}

// A visit names a step. Instances are made as the wires lead into them, so it has their nodes in place of their addresses.
type visit struct {
	output
	instance, outer *node
}

// addTraced adds the topics that a node takes from msg.topic.
func (f *flows) addTraced(s smarthome.Setting, n *node, in *instance) {
	t := &trace{flows: f, role: s.Role, visited: map[visit]bool{}}
	t.follow(f.sources[n.id], in)
	for len(t.pending) > 0 && f.budget >= 0 {
		next := t.pending[0]
		t.pending = t.pending[1:]
		t.leave(next)
	}
	if len(t.pending) > 0 {
		t.gap = "whose wires are too long to follow"
	}
	for _, topic := range t.topics {
		f.add(s, topic)
	}
	if t.gap != "" || len(t.topics) == 0 {
		reason := "the node takes msg.topic, " + cmp.Or(t.gap, "which no node before it sets")
		f.add(s, value{smarthome.Unknown("topic", reason), n.topicPlace()})
	}
}

func (t *trace) follow(outputs []output, in *instance) {
	for _, o := range outputs {
		t.budget--
		v := visit{output: o}
		if in != nil {
			v.instance = in.node
		}
		if in != nil && in.outer != nil {
			v.outer = in.outer.node
		}
		if !t.visited[v] {
			t.visited[v] = true
			t.pending = append(t.pending, step{o, in})
		}
	}
}

// leave finds the topics of the messages that leave an output.
func (t *trace) leave(s step) {
	id, isInstance := strings.CutPrefix(s.node.kind, "subflow:")
	switch subflow := t.byID[id]; {
	case isInstance && subflow != nil:
		t.follow(t.outputsOf(subflow, s.port), &instance{s.node, subflow, s.in})
	case s.node.kind == "subflow" && s.in != nil && s.in.node != nil:
		t.follow(t.sources[s.in.node.id], s.in.outer)
	case t.keepsTopic(s):
		t.follow(t.sources[s.node.id], s.in)
	}
}

// found records a topic that a node sets. One of which nothing is known is counted at the MQTT node.
func (t *trace) found(topic value, n *node) {
	switch {
	case model.IsUnresolved(topic.Text):
		t.lose(n)
	case topic.Text != "":
		t.topics = append(t.topics, topic)
	}
}

// lose records that a node gives its messages a topic that is not known.
func (t *trace) lose(n *node) {
	t.gap = cmp.Or(t.gap, fmt.Sprintf("which is not known after the node %.60q", cmp.Or(n.text("name"), n.kind)))
}
