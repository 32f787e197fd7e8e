package openhab

import (
	"strings"

	"example.com/mq/internal/lint/model"
	"example.com/mq/internal/lint/reader"
	"example.com/mq/internal/lint/reader/smarthome"
	"example.com/mq/internal/process/lazy"
	"example.com/mq/internal/text/textfile"
)

// This file is about version 1 of the MQTT binding.

// readItems reads each mqtt="<[broker:topic:...], >[broker:topic:...]".
func readItems(document *model.Document, c *code) {
	statement := 0
	for i, t := range c.tokens {
		if t.kind == word && isItemType(t.text) {
			statement = c.place(t).Line
		}
		value := c.at(i + 2)
		if !t.is("mqtt") || !c.at(i+1).is("=") || value.kind != quoted {
			continue
		}
		binding := textfile.Value{Text: value.text, Place: c.source.PlaceOf(value.start + 1)}.Excerpt()
		readBinding(document, binding, statement)
	}
}

func isItemType(name string) bool {
	switch name {
	case "Switch", "Number", "String", "Contact", "Dimmer", "Color", "Rollershutter", "DateTime", "Location", "Image", "Player", "Group":
		return true
	}
	return false
}

// nextBinding finds the end of one binding and the direction of the next.
var nextBinding = lazy.Regexp{Pattern: `\][\s,]*[<>]\s*\[`}

// readBinding splits each binding of an item at the colons that have no backslash before them.
func readBinding(document *model.Document, binding textfile.Excerpt, statement int) {
	for offset := 0; offset < len(binding.Text); {
		part := binding.Text[offset:]
		if next := nextBinding.Get().FindStringIndex(part); next != nil {
			part = part[:next[0]+strings.IndexAny(part[next[0]:], "<>")]
		}
		direction, rest, _ := strings.Cut(part, "[")
		_, rest, hasTopic := strings.Cut(rest, ":")
		start := offset + len(part) - len(strings.TrimLeft(rest, " \t"))
		offset += len(part)
		const colon = "\x00"
		topic, _, _ := strings.Cut(strings.ReplaceAll(rest, `\:`, colon), ":")
		topic = strings.TrimSpace(strings.ReplaceAll(topic, colon, ":"))
		direction = strings.TrimSpace(direction)
		switch {
		case hasTopic && direction == "<":
			add(document, smarthome.Setting{Role: model.Subscribe, Statement: statement}, topic, binding.PlaceOf(start))
		case hasTopic && direction == ">":
			add(document, smarthome.Setting{Role: model.Publish, Statement: statement}, topic, binding.PlaceOf(start))
		case direction == "<" || direction == ">":
			document.Skipped = append(document.Skipped, binding.PlaceOf(start).Errorf("the binding has no topic"))
		}
	}
}

const persistenceFile = "mqtt-persistence.cfg"

// readServiceSettings reads the topics of the event bus and of persistence, and the wills of brokers.
func readServiceSettings(document *model.Document, file *textfile.File) {
	for i, line := range file.Lines() {
		key, value, _ := strings.Cut(line, "=")
		place := textfile.Place{File: file, Line: i + 1, Offset: len(line) - len(strings.TrimLeft(value, " \t"))}
		key, value = strings.TrimSpace(key), strings.TrimSpace(value)
		if strings.HasPrefix(key, "#") {
			continue
		}
		key = strings.TrimPrefix(key, "mqtt-eventbus:")
		switch {
		case key == "statePublishTopic" || key == "commandPublishTopic":
			add(document, smarthome.Setting{Role: model.Publish}, value, place)
		case key == "stateSubscribeTopic" || key == "commandSubscribeTopic":
			add(document, smarthome.Setting{Role: model.Subscribe}, strings.ReplaceAll(value, "${item}", "+"), place)
		case key == "mqtt-persistence:topic" || key == "topic" && reader.NameOf(file.Path) == persistenceFile:
			// The value is a format, whose first argument is the item's name.
			topic := strings.NewReplacer("%1$s", "${item}", "%2$s", "${alias}", "%3$s", "${state}", "%s", "${item}").Replace(value)
			add(document, smarthome.Setting{Role: model.Publish}, topic, place)
		case strings.HasSuffix(key, ".lwt"):
			// The value is topic:message:qos:retained.
			fields := append(strings.Split(value, ":"), "", "", "")
			add(document, smarthome.Setting{Role: model.Publish, QoS: fields[2], Retain: fields[3]}, fields[0], place)
		}
	}
}
