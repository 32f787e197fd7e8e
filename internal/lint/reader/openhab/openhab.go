// Package openhab reads the MQTT topics in openHAB's configuration.
//
// things.go reads *.things, items.go the binding of version 1 in *.items and *.cfg, rules.go the
// calls in rules, and stored.go the same things in YAML and JSON. token.go splits openHAB's own languages.
package openhab

import (
	"strings"

	"example.com/mq/internal/lint/model"
	"example.com/mq/internal/lint/reader"
	"example.com/mq/internal/lint/reader/smarthome"
	"example.com/mq/internal/text/textfile"
)

// Reader reads the files of openHAB that have MQTT topics. Other programs use *.rules and *.items too.
var Reader = &reader.Reader{
	Name:         "openhab",
	Doc:          "openHAB's things, items and rules",
	MatchContent: matches,
	Read:         read,
}

func matches(c *reader.Candidate) bool {
	mentions := func(parts ...string) bool { return smarthome.ContainsAny(c.Start(textfile.MaxSize), parts...) }
	switch {
	case c.Name.HasExtension(".things"):
		return mentions("mqtt")
	case c.Name.HasExtension(".items"):
		return mentions("mqtt=", "mqtt =")
	case c.Name.HasExtension(".rules", ".script"):
		return mentions("publishMQTT") || c.Name.HasExtension(".rules") && mentions("publish(", "publish (") && mentions("when")
	case c.Name == persistenceFile:
		return mentions("topic")
	case c.Name == "mqtt-eventbus.cfg" || c.Name == "mqtt.cfg" || c.Name == "openhab.cfg":
		return mentions("PublishTopic", "SubscribeTopic", ".lwt", "mqtt-persistence:topic")
	case c.Name.IsYAML():
		return isStored(c.Start(textfile.MaxSize))
	}
	return false
}

func read(file *textfile.File, _ reader.Options) ([]*model.Document, error) {
	document := &model.Document{}
	switch name := reader.NameOf(file.Path); {
	case name.IsYAML():
		if err := readStored(document, file); err != nil {
			return nil, err
		}
	case name.HasExtension(".cfg"):
		readServiceSettings(document, file)
	default:
		// The three languages share their tokens, and no text is a topic in more than one of them.
		code := scan(file.Whole())
		readThings(document, code)
		readItems(document, code)
		readRules(document, code)
		if code.fault != nil {
			document.Skipped = append(document.Skipped, code.fault)
		}
	}
	return []*model.Document{document}, nil
}

// add adds the use of a topic in a setting. An empty one turns the feature off.
func add(document *model.Document, s smarthome.Setting, topic string, at textfile.Place) {
	if topic == "" {
		return
	}
	// These stand for ${ENV:NAME}, for version 1's ${item}, and for what a template fills in.
	topic = smarthome.ReplaceBetween(topic, "${", "}", func(name string) string { return model.NamedUnknown(strings.TrimPrefix(name, "ENV:")) })
	topic = smarthome.ReplaceBetween(topic, "{{", "}}", func(expression string) string {
		return model.NamedUnknown(smarthome.ExpressionName(expression))
	})
	document.AddCall(s.Use(smarthome.Topic{Text: topic}, at))
}
