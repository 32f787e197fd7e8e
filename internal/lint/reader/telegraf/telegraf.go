// Package telegraf reads the MQTT plugins in Telegraf's configuration.
package telegraf

import (
	"slices"
	"strings"

	"example.com/mq/internal/lint/model"
	"example.com/mq/internal/lint/reader"
	"example.com/mq/internal/text/textfile"
)

// The names of the plugins' tables.
const (
	inputName  = "inputs.mqtt_consumer"
	outputName = "outputs.mqtt"
)

// Reader reads *.conf and *.toml files that name one of the plugins.
var Reader = &reader.Reader{
	Name:         "telegraf",
	Doc:          "Telegraf's configuration",
	MatchContent: matches,
	Read:         read,
}

func matches(c *reader.Candidate) bool {
	name := string(c.Name)
	if !c.Name.HasExtension(".conf", ".toml") && !strings.Contains(name, ".conf.") && !strings.Contains(name, ".toml.") {
		return false
	}
	text := c.Start(textfile.MaxSize)
	return strings.Contains(text, inputName) || strings.Contains(text, outputName)
}

func read(file *textfile.File, _ reader.Options) ([]*model.Document, error) {
	document := &model.Document{}
	for _, t := range parseTables(file) {
		switch {
		case t.name == inputName:
			addInput(document, t)
		case t.fault == nil: // a key after the fault may change the topic
			addOutput(document, t)
		}
		if t.fault != nil {
			document.Skipped = append(document.Skipped, t.fault)
		}
	}
	return []*model.Document{document}, nil
}

// addInput adds one client, as the plugin sends all its filters in one SUBSCRIBE.
func addInput(document *model.Document, t *table) {
	client := &model.Client{SubscribesAtOnce: true}
	topics := t.settings["topics"]
	for _, filter := range topics.values {
		filter.Text = expandTemplate(expandVariables(filter.Text), nil)
		client.Uses = append(client.Uses, t.newUse(model.Subscribe, filter, topics.line))
	}
	document.Clients = append(document.Clients, client)
}

func addOutput(document *model.Document, t *table) {
	prefix, topic := t.settings["topic_prefix"], t.settings["topic"]
	prefixText := expandVariables(prefix.text())
	written := topic
	text := expandTemplate(expandVariables(topic.text()), map[string]string{"TopicPrefix": prefixText})
	switch {
	case text == "" && prefixText != "":
		// This is the form from before the option topic existed.
		written = prefix
		text = expandTemplate(prefixText, nil) + "/" + model.NamedUnknown("host") + "/" + model.NamedUnknown("name")
	case text == "":
		written = setting{t.header.Line, []textfile.Value{{Place: t.header}}}
		text = model.NamedUnknown("name")
	}
	switch t.settings["layout"].text() {
	case "field":
		text += "/" + model.NamedUnknown("field")
	case "homie-v4":
		text += "/" + model.NamedUnknown("node") + "/" + model.NamedUnknown("property")
	}
	u := t.newUse(model.Publish, textfile.Value{Text: withoutEmptyLevels(text), Place: written.values[0].Place}, written.line)
	u.Retain = t.settings["retain"].text() == "true"
	document.AddCall(u)
}

// withoutEmptyLevels does what the output plugin does to each topic. It keeps a slash at the start.
func withoutEmptyLevels(topic string) string {
	levels := strings.FieldsFunc(topic, func(r rune) bool { return r == '/' })
	switch {
	case len(levels) == 0:
		return model.NamedUnknown("name")
	case topic[0] == '/':
		return "/" + strings.Join(levels, "/")
	}
	return strings.Join(levels, "/")
}

func (t *table) newUse(role model.Role, topic textfile.Value, line int) *model.Use {
	if topic.Text == "" {
		topic.Text = model.NamedUnknown("topic")
	}
	u := model.NewUse(role, topic)
	u.Statement = int32(line)
	if qos := slices.Index([]string{"0", "1", "2"}, t.settings["qos"].text()); qos >= 0 {
		u.QoS = qos
	}
	return u
}
