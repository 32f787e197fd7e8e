package openhab

import (
	"strings"

	"example.com/mq/internal/lint/model"
	"example.com/mq/internal/lint/reader/smarthome"
	"example.com/mq/internal/lint/reader/source"
	"example.com/mq/internal/text/textfile"
	"example.com/mq/internal/text/yamldoc"
)

// isStored reports whether YAML or JSON has MQTT things, or rules that publish. That
// covers the JSON database, the files in conf/yaml, and what the main UI shows as code.
func isStored(text string) bool {
	publishes := smarthome.ContainsAny(text, "publishMQTT", "publish_mqtt")
	if !publishes && !strings.Contains(text, "Topic") {
		return false
	}
	hasThing := smarthome.ContainsAny(text, "mqtt:topic", "mqtt:broker", "mqtt:systemBroker") ||
		strings.Contains(text, `"mqtt"`) && strings.Contains(text, `"segments"`)
	hasRule := publishes && smarthome.ContainsAny(text, "script.ScriptAction", "mqtt.publishMQTT")
	return hasThing || hasRule
}

func readStored(document *model.Document, file *textfile.File) error {
	roots, err := yamldoc.Parse(file)
	for _, root := range roots {
		walk(document, root)
	}
	return err
}

func walk(document *model.Document, n yamldoc.Node) {
	for _, item := range n.Items() {
		walk(document, item)
	}
	if strings.HasPrefix(n.Get("type").Text(), "mqtt.publishMQTT") {
		configuration := n.Get("configuration")
		if topic := configuration.Get("topic"); topic.Exists() {
			s := smarthome.Setting{Role: model.Publish, Retain: configuration.Get("retain").Text(), Statement: n.Line()}
			add(document, s, topic.Text(), topic.Place())
		}
	}
	var siblings map[string]string
	sibling := func(name string) string {
		if siblings == nil {
			siblings = scalarsOf(n)
		}
		return siblings[name]
	}
	for key, value := range n.Pairs() {
		s, isTopic := settingOf(key.Text(), sibling)
		switch {
		case isTopic:
			s.Statement = n.Line()
			s.AddComment(document, value)
			add(document, s, value.Text(), value.Place())
		case key.Text() == "script" && smarthome.ContainsAny(value.Text(), "publishMQTT", "publish_mqtt"):
			readScript(document, value, sibling("type"))
		default:
			walk(document, value)
		}
	}
}

func scalarsOf(n yamldoc.Node) map[string]string {
	scalars := map[string]string{}
	for key, value := range n.Pairs() {
		scalars[key.Text()] = value.Text()
	}
	return scalars
}

// readScript reads the script of a rule, whose language is given as a media type.
func readScript(document *model.Document, script yamldoc.Node, mediaType string) {
	var uses []*model.Use
	switch {
	case mediaType == "" || strings.Contains(mediaType, "dsl"):
		code := scan(script.Excerpt())
		readRules(document, code)
		if code.fault != nil {
			document.Skipped = append(document.Skipped, code.fault)
		}
		return
	case strings.Contains(mediaType, "javascript"):
		uses = source.Uses(source.JavaScript.Name, script.Excerpt())
	case strings.Contains(mediaType, "python"):
		uses = source.Uses(source.Python.Name, script.Excerpt())
	}
	for _, u := range uses {
		document.AddCall(u)
	}
	if len(uses) == 0 {
		document.Skipped = append(document.Skipped, script.Place().Errorf("no call could be read in a script of the type %.60q", mediaType))
	}
}
