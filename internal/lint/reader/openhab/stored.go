package openhab

import (
	"strings"

	"example.com/mq/internal/lint/model"
	"example.com/mq/internal/lint/reader/smarthome"
	"example.com/mq/internal/text/textfile"
	"example.com/mq/internal/text/yamldoc"
)

// isStored reports whether YAML or JSON has MQTT things, or rules that publish. That
// covers the JSON database, the files in conf/yaml, and what the main UI shows as code.
func isStored(text string) bool {
	if !strings.Contains(text, "Topic") && !strings.Contains(text, "publishMQTT") {
		return false
	}
	hasThing := smarthome.ContainsAny(text, "mqtt:topic", "mqtt:broker", "mqtt:systemBroker") ||
		strings.Contains(text, `"mqtt"`) && strings.Contains(text, `"segments"`)
	hasRule := strings.Contains(text, "publishMQTT") && smarthome.ContainsAny(text, "script.ScriptAction", "mqtt.publishMQTT")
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
		case key.Text() == "script" && strings.Contains(value.Text(), "publishMQTT"):
			readScript(document, value)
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

// readScript reads the script of a rule. JavaScript writes the call as the language of rules does.
func readScript(document *model.Document, script yamldoc.Node) {
	code := scan(script.Excerpt())
	readRules(document, code)
	if code.fault != nil {
		document.Skipped = append(document.Skipped, code.fault)
	}
}
