package homeassistant

import (
	"strings"

	"example.com/mq/internal/lint/reader"
	"example.com/mq/internal/lint/reader/smarthome"
	"example.com/mq/internal/text/textfile"
	"example.com/mq/internal/text/yamldoc"
)

func matches(c *reader.Candidate) bool {
	if !c.Name.IsYAML() || c.Name == smarthome.SecretsFile {
		return false
	}
	text := c.Start(textfile.MaxSize)
	if c.Name.HasExtension(".json") {
		return smarthome.ContainsAny(text, `"uniq_id"`, `"unique_id"`, `"~"`) && mentionsEntityTopic(text) && isDiscoveryPayload(text)
	}
	return isHomeAssistant(text)
}

func isHomeAssistant(text string) bool {
	if !mayLeadToTopics(text) {
		return false
	}
	isCertain, isOtherTool := judgeLines(text)
	if isCertain || isOtherTool || !mentionsEntityTopic(text) {
		return isCertain && !isOtherTool
	}
	roots, err := yamldoc.Parse(&textfile.File{Text: text})
	if err != nil {
		return smarthome.ContainsAny(text, "unique_id:", "value_template:", "payload_on:")
	}
	var e evidence
	for _, root := range roots {
		e.gather(root, "", 0)
	}
	return e.hasEntityInDomain || e.hasLoneEntity && !e.hasConnection
}

// mayLeadToTopics is a quick test that most files fail.
func mayLeadToTopics(text string) bool {
	return smarthome.ContainsAny(text, "topic", "mqtt", "mosquitto_", "mq ", "!include", "use_blueprint") || mentionsEntityTopic(text)
}

func mentionsEntityTopic(text string) bool {
	return smarthome.ContainsAny(text, "_topic", "stat_t", "cmd_t") ||
		strings.Contains(text, "topic") && smarthome.ContainsAny(text, "mqtt", "availability")
}

// judgeLines looks for lines that only Home Assistant's files have, and for those that only other tools' have.
func judgeLines(text string) (isCertain, isOtherTool bool) {
	var previous smarthome.KeyLine
	for line := range smarthome.KeyLines(text) {
		if line.IsOtherTool() {
			return false, true
		}
		switch line.Key {
		case "platform":
			isCertain = isCertain || isMQTTPlatform(line.Value) || line.Value == "command_line"
		case "trigger":
			isCertain = isCertain || line.Value == "mqtt"
		case "service", "action", "perform_action", "service_template":
			isCertain = isCertain || line.Value == publishAction || line.Value == dumpAction
		case "mqtt_statestream", "mqtt_eventstream", "use_blueprint", "topic_in_prefix":
			isCertain = true
		case "shell_command", "command_line", "default_config":
			isCertain = isCertain || line.IsTop && (line.Value == "" || strings.HasPrefix(line.Value, "!include"))
		case "mqtt", "automation", "script", "packages":
			isCertain = isCertain || strings.HasPrefix(line.Value, "!include")
		case "birth_message", "will_message":
			isCertain = isCertain || line.Value == "" || line.Value == "!include"
		case "mqtt_topic":
			isCertain = isCertain || previous.Key == "owntracks"
		}
		// The usual start of a file of entities is known here, which saves parsing the file twice.
		isCertain = isCertain || previous.Key == "mqtt" && previous.IsTop && !line.IsTop && smarthome.IsDomain(line.Key) && line.Value == ""
		previous = line
	}
	return isCertain, false
}

func isDiscoveryPayload(text string) bool {
	roots, _ := yamldoc.Parse(&textfile.File{Path: "payload.json", Text: text})
	return len(roots) == 1 && hasEntityTopic(roots[0]) && looksLikeEntity(roots[0], 0)
}

// evidence is what the structure of a file says about whose it is. Devices, robots and Kafka's
// clients have a state_topic and a command_topic too, often with the directions reversed.
type evidence struct {
	hasEntityInDomain bool
	hasLoneEntity     bool
	// hasConnection is set when the file says where to connect, which a file of entities never does.
	hasConnection bool
}

// gather looks at a node that is the value of key, and has depth keys above it.
func (e *evidence) gather(n yamldoc.Node, key string, depth int) {
	for _, item := range n.Items() {
		e.hasEntityInDomain = e.hasEntityInDomain || smarthome.IsDomain(key) && isEntityOf(key, item) && item.Get("name").Exists()
		e.gather(item, key, depth)
	}
	if hasEntityTopic(n) && looksLikeEntity(n, depth) || isMQTTPlatform(n.Get("platform").Text()) {
		e.hasLoneEntity = true
	}
	for child, value := range n.Pairs() {
		e.hasConnection = e.hasConnection || isConnectionKey(child.Text())
		if key == "mqtt" && smarthome.IsDomain(child.Text()) {
			for _, entity := range value.AsList() {
				e.hasEntityInDomain = e.hasEntityInDomain || isEntityOf(child.Text(), entity)
			}
		}
		e.gather(value, child.Text(), depth+1)
	}
}

func isEntityOf(domain string, n yamldoc.Node) bool {
	return !n.Get("platform").Exists() && (hasEntityTopic(n) || hasPlainTopic(domain) && n.Get("topic").Exists())
}

// looksLikeEntity reports whether a mapping with a topic has a key of Home Assistant's own,
// or else stands near the top of its file with nothing but a name and topics.
func looksLikeEntity(n yamldoc.Node, depth int) bool {
	isBare := depth <= 2
	for key, value := range n.Pairs() {
		name := key.Text()
		switch name {
		case "unique_id", "uniq_id", "~", "device_class", "dev_cla", "unit_of_measurement", "state_class", "availability",
			"payload_on", "payload_off", "payload_press", "value_template", "val_tpl", "optimistic", "expire_after", "icon":
			return true
		case "name", "qos", "retain":
		default:
			// The topics of ROS start with a slash.
			isBare = isBare && isEntityTopicKey(name) && !strings.HasPrefix(value.Text(), "/")
		}
	}
	return isBare
}

func isConnectionKey(key string) bool {
	key = strings.ToLower(key)
	return smarthome.ContainsAny(key, "broker", "kafka", "bootstrap", "ros__parameters") ||
		key == "host" || key == "hosts" || key == "server" || key == "client_id" || key == "mqtt_host" || key == "mqtt_server"
}
