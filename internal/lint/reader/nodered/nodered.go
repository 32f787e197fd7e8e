// Package nodered reads the MQTT nodes in Node-RED's flows.
//
// flows.go indexes the nodes and their wires, environment.go fills in the variables of flows
// and subflows, and trace.go follows the wires back from a node that takes its topic from a message.
// nodes.go says what each node on the way does, and function.go with script.go what a function node's code does.
package nodered

import (
	"strings"

	"example.com/mq/internal/lint/model"
	"example.com/mq/internal/lint/reader"
	"example.com/mq/internal/lint/reader/smarthome"
	"example.com/mq/internal/text/textfile"
	"example.com/mq/internal/text/yamldoc"
)

// Reader reads JSON files that have one of Node-RED's MQTT nodes.
var Reader = &reader.Reader{
	Name:         "nodered",
	Doc:          "Node-RED flows",
	MatchContent: matches,
	Read:         read,
}

func matches(c *reader.Candidate) bool {
	// The editor exports to the clipboard, and people paste that into a file of any name.
	isExport := c.Name.HasExtension(".txt", ".flow", ".flows", "") && strings.HasPrefix(strings.TrimSpace(c.Start(100)), "[")
	return (isExport || c.Name.HasExtension(".json")) && hasMQTTNode(c.Start(textfile.MaxSize))
}

func hasMQTTNode(text string) bool {
	for rest := text; ; {
		before, after, found := strings.Cut(rest, `"mqtt`)
		if !found {
			return false
		}
		isType := strings.HasSuffix(strings.TrimRight(before, ": \t\n"), `"type"`)
		if isType && (strings.HasPrefix(after, ` in"`) || strings.HasPrefix(after, ` out"`)) {
			return true
		}
		if isType && strings.HasPrefix(after, `-broker"`) {
			return strings.Contains(text, `"birthTopic"`) || strings.Contains(text, `"wires"`)
		}
		rest = after
	}
}

func read(file *textfile.File, _ reader.Options) ([]*model.Document, error) {
	roots, err := yamldoc.Parse(file)
	if err != nil {
		return nil, err
	}
	f := newFlows(roots)
	if len(f.nodes) == 0 {
		return nil, reader.OtherKind(file, "Node-RED flows")
	}
	for _, n := range f.nodes {
		if n.kind != "mqtt in" && n.kind != "mqtt out" && n.kind != "mqtt-broker" || !f.isEnabled(n) {
			continue
		}
		for _, in := range f.instancesOf(n) {
			f.readNode(n, in)
		}
	}
	if f.budget < 0 {
		f.document.Skipped = append(f.document.Skipped, file.PlaceOf(0).Errorf("its subflows and wires take over %d steps to follow", mostSteps))
	}
	return []*model.Document{f.document}, nil
}

func (f *flows) readNode(n *node, in *instance) {
	setting := func(role model.Role, qos, retain string) smarthome.Setting {
		return smarthome.Setting{Role: role, QoS: f.property(n, in, qos).Text, Retain: f.property(n, in, retain).Text}
	}
	topic := f.property(n, in, "topic")
	switch {
	case n.kind == "mqtt-broker":
		for _, message := range []string{"birth", "close", "will"} {
			f.add(setting(model.Publish, message+"Qos", message+"Retain"), f.property(n, in, message+"Topic"))
		}
	case n.kind == "mqtt out" && topic.Text != "":
		f.add(setting(model.Publish, "qos", "retain"), topic)
	case n.kind == "mqtt out":
		f.addTraced(setting(model.Publish, "qos", "retain"), n, in)
	case n.text("inputs") == "1":
		f.addTraced(smarthome.Setting{Role: model.Subscribe}, n, in)
	case topic.Text == "":
		f.add(setting(model.Subscribe, "qos", ""), value{smarthome.Unknown("topic", "the node has no topic"), n.topicPlace()})
	default:
		f.add(setting(model.Subscribe, "qos", ""), topic)
	}
}

// A value is a topic and the place where it is written.
type value struct {
	smarthome.Topic
	place textfile.Place
}

// add adds a use once, however many nodes and instances lead to it.
func (f *flows) add(s smarthome.Setting, topic value) {
	key := addedUse{s, topic}
	if topic.Text != "" && !f.added[key] {
		f.added[key] = true
		f.document.AddCall(s.Use(topic.Topic, topic.place))
	}
}

type addedUse struct {
	smarthome.Setting
	value
}
