package esphome

import (
	"strings"

	"example.com/mq/internal/lint/model"
	"example.com/mq/internal/lint/reader/smarthome"
	"example.com/mq/internal/text/yamldoc"
)

// walk finds the topics in a node that is the value of key, or an item of that value.
func (d *device) walk(n yamldoc.Node, key string, in *inclusion) {
	d.budget--
	switch {
	case d.budget < 0:
	case smarthome.IsInclude(n):
		d.walkIncluded(n, key, in)
	case n.IsList():
		for _, item := range n.Items() {
			d.walk(item, key, in)
		}
	case n.IsMapping():
		d.walkMapping(n, key, in)
	case n.Tag() == "!lambda" || key == "lambda":
		d.readLambda(n, in)
	}
}

func (d *device) walkIncluded(n yamldoc.Node, key string, in *inclusion) {
	inclusions, err := d.include(n, in)
	if err != nil {
		d.unread = append(d.unread, err)
	}
	for _, inner := range inclusions {
		file := inner.root.File()
		d.usesMQTT = d.usesMQTT || mentionsMQTT(file.Text)
		if !mayLeadToTopics(file.Text) {
			continue
		}
		before := len(d.document.Clients)
		d.walk(inner.root, key, inner)
		if len(d.document.Clients) > before {
			// Without this, a file of bare components could be taken for Home Assistant's, whose directions are the reverse.
			d.document.Includes = append(d.document.Includes, model.Include{Path: file.Path, Type: typeName})
		}
	}
}

func (d *device) walkMapping(n yamldoc.Node, key string, in *inclusion) {
	for _, merged := range n.TaggedMerges() {
		d.walk(merged, key, in)
	}
	for child, value := range n.Pairs() {
		switch name := child.Text(); {
		case name == "substitutions" || name == "defaults" || name == "vars" || name == "variables":
		case name == "data" && value.Tag() != "!lambda":
		case strings.HasPrefix(name, ".") && key == "":
			// ESPHome ignores such a key, which only holds anchors for use elsewhere.
		case name == "topic":
			if role, found := roleOfTopicIn(n, key); found {
				d.add(d.setting(role, n, "qos", in), value, in, "")
			}
		case name == "command_topic" || strings.HasSuffix(name, "_command_topic"):
			d.add(d.setting(model.Subscribe, n, "subscribe_qos", in), value, in, "")
		case name == "state_topic" || strings.HasSuffix(name, "_state_topic") || name == "log_topic" && value.IsScalar():
			d.add(d.setting(model.Publish, n, "qos", in), value, in, "")
		case name == "topic_prefix":
			d.add(d.setting(model.Publish, n, "qos", in), value, in, "/"+model.NamedUnknown("topic"))
		default:
			d.walk(value, name, in)
		}
	}
}

// roleOfTopicIn returns what a device does with the key topic of a mapping that is below key.
func roleOfTopicIn(n yamldoc.Node, key string) (role model.Role, found bool) {
	switch key {
	case "birth_message", "will_message", "shutdown_message", "log_topic", "availability", "mqtt.publish", "mqtt.publish_json":
		return model.Publish, true
	case "on_message", "on_json_message":
		return model.Subscribe, true
	}
	return model.Subscribe, n.Get("platform").Text() == "mqtt_subscribe"
}

func (d *device) setting(role model.Role, n yamldoc.Node, qosKey string, in *inclusion) smarthome.Setting {
	return smarthome.Setting{
		Role:      role,
		QoS:       d.substitute(n.Get(qosKey).Text(), in, false),
		Retain:    d.substitute(n.Get("retain").Text(), in, false),
		Statement: n.Line(),
	}
}

// add adds the use of a value, with a suffix after its text. An empty topic turns the feature off.
func (d *device) add(s smarthome.Setting, value yamldoc.Node, in *inclusion, suffix string) {
	s.AddComment(d.document, value)
	if value.Tag() == "!lambda" {
		d.addReturned(s, value, in)
		return
	}
	topic := d.topicText(value, in)
	if topic.Text == "" || value.Tag() == "!remove" {
		return
	}
	topic.Text += suffix
	d.addUse(s.Use(topic, value.Place()), in)
}

// addUse marks the uses that a device gives to a file that it includes, so that they replace those of that file alone.
func (d *device) addUse(u *model.Use, in *inclusion) {
	u.Unrolled = in != nil && (!model.HasUnknown(u.Text) || !d.isPackage())
	d.document.AddCall(u)
}
