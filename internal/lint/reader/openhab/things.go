package openhab

import (
	"strings"

	"example.com/mq/internal/lint/model"
	"example.com/mq/internal/lint/reader/smarthome"
)

// settingOf returns what openHAB does with the topic of a parameter. It gets the parameters beside it from sibling.
func settingOf(parameter string, sibling func(name string) string) (s smarthome.Setting, found bool) {
	switch parameter {
	case "stateTopic", "availabilityTopic":
		return smarthome.Setting{Role: model.Subscribe}, true
	case "commandTopic", "stopCommandTopic":
		return smarthome.Setting{Role: model.Publish, QoS: sibling("qos"), Retain: sibling("retained")}, true
	case "lwtTopic", "birthTopic", "shutdownTopic":
		message := strings.TrimSuffix(parameter, "Topic")
		return smarthome.Setting{Role: model.Publish, QoS: sibling(message + "Qos"), Retain: sibling(message + "Retain")}, true
	}
	return smarthome.Setting{}, false
}

// readThings reads the parameters of things and channels, which stand in [ name="value", ... ].
func readThings(document *model.Document, c *code) {
	start := -1
	for i, t := range c.tokens {
		if t.is("[") {
			start = i
		} else if t.is("]") && start >= 0 {
			readParameters(document, c, start, i)
			start = -1
		}
	}
}

// readParameters reads the tokens between the brackets at two indexes.
func readParameters(document *model.Document, c *code, start, end int) {
	var names []int
	values := map[string]string{}
	for i := start + 1; i+2 < end; i++ {
		if c.at(i).kind == word && c.at(i+1).is("=") {
			names = append(names, i)
			values[c.at(i).text] = c.at(i + 2).text
		}
	}
	for _, i := range names {
		s, found := settingOf(c.at(i).text, func(name string) string { return values[name] })
		if value := c.at(i + 2); found && value.kind == quoted {
			s.Statement = c.place(c.at(start - 1)).Line
			add(document, s, value.text, c.place(value))
		}
	}
}
