package esphome

import (
	"path/filepath"
	"strings"

	"example.com/mq/internal/lint/reader"
	"example.com/mq/internal/lint/reader/smarthome"
	"example.com/mq/internal/text/textfile"
)

func matches(c *reader.Candidate) bool {
	if !c.Name.HasExtension(".yaml", ".yml") || c.Name == smarthome.SecretsFile {
		return false
	}
	text := c.Start(textfile.MaxSize)
	return mayLeadToTopics(text) && isESPHome(text)
}

func mentionsMQTT(text string) bool { return smarthome.ContainsAny(text, "mqtt", "_topic") }

func mayLeadToTopics(text string) bool {
	return smarthome.ContainsAny(text, "topic", "mqtt", "!include") || hasClientCall(text)
}

// isESPHome looks for lines that ESPHome's files have and Home Assistant's do not.
func isESPHome(text string) bool {
	var isCertain, hasSubstitutions, hasPlatform, hasHardware, isHomeAssistant bool
	var previous smarthome.KeyLine
	for line := range smarthome.KeyLines(text) {
		if line.IsOtherTool() || isOnlyHomeAssistants(line, previous) {
			return false
		}
		previous = line
		isCertain = isCertain || line.Value == "!lambda" || line.Key == "lambda" && strings.Contains(text, "id(") && hasClientCall(text)
		switch line.Key {
		case "esphome", "esp32", "esp8266", "rp2040", "bk72xx", "rtl87xx", "libretiny", "esphomeyaml":
			isCertain = isCertain || line.IsTop && line.Value == ""
		case "mqtt.publish", "mqtt.publish_json", "on_json_message", "on_message":
			isCertain = isCertain || strings.Contains(text, "topic:") && (line.Key != "on_message" || strings.Contains(text, "then:"))
		case "substitutions", "defaults":
			hasSubstitutions = hasSubstitutions || line.IsTop
		case "vars":
			hasSubstitutions = hasSubstitutions || strings.Contains(text, "!include")
		case "platform":
			isCertain = isCertain || line.Value == "mqtt_subscribe"
			hasPlatform = true
		case "pin", "update_interval", "lambda", "filters", "accuracy_decimals", "output", "i2c_id", "uart_id",
			"restore_mode", "turn_on_action", "on_turn_on", "on_press", "on_value", "on_state":
			hasHardware = true
		case "broker":
			hasHardware = hasHardware || line.Value == "!secret"
		case "topic_prefix", "log_topic", "shutdown_message":
			hasPlatform = true
		case "service", "alias", "unique_id", "value_template", "payload_on":
			isHomeAssistant = isHomeAssistant || line.Key != "service" || strings.Contains(line.Value, ".")
		}
	}
	hasParts := hasPlatform || smarthome.ContainsAny(text, "!include", "birth_message:")
	return isCertain || !isHomeAssistant && (hasSubstitutions && hasParts || hasPlatform && (hasHardware || strings.Contains(text, "${")))
}

// isOnlyHomeAssistants reports whether a line rules out ESPHome. Home Assistant too has
// had the keys esphome and broker, and to mistake its file would reverse all that it includes.
func isOnlyHomeAssistants(line, previous smarthome.KeyLine) bool {
	switch line.Key {
	case "platform", "trigger":
		return line.Value == "mqtt"
	case "service", "action":
		return line.Value == "mqtt.publish"
	case "homeassistant", "default_config", "automation", "frontend", "recorder", "group", "notify", "zone", "input_boolean", "shell_command":
		return line.IsTop
	}
	return previous.Key == "mqtt" && previous.IsTop && !line.IsTop && smarthome.IsDomain(line.Key)
}

// isIncluded reports whether another of ESPHome's files in the tree includes a file.
func isIncluded(tree *reader.Tree, file *textfile.File) bool {
	type key struct{}
	return reader.Shared(tree, key{}, func() map[string]bool {
		included := map[string]bool{}
		for _, path := range tree.Paths() {
			if !reader.NameOf(path).HasExtension(".yaml", ".yml") {
				continue
			}
			includer, err := textfile.Read(path)
			if err != nil || !strings.Contains(includer.Text, "!include") {
				continue
			}
			for _, name := range includedNames(includer.Text) {
				included[filepath.Join(filepath.Dir(path), filepath.FromSlash(name))] = true
			}
		}
		return included
	})[filepath.Clean(file.Path)]
}

// includedNames returns the words that follow !include or file: in a text. This saves parsing every file twice.
func includedNames(text string) (names []string) {
	for line := range strings.Lines(text) {
		line, _, _ = strings.Cut(line, "#")
		words := strings.FieldsFunc(line, func(r rune) bool { return strings.ContainsRune(" \t\n{}[],\"'", r) })
		for i := 1; i < len(words); i++ {
			if words[i-1] == "!include" || words[i-1] == "file:" {
				names = append(names, words[i])
			}
		}
	}
	return names
}
