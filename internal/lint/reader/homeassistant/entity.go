package homeassistant

import (
	"cmp"
	"slices"
	"strings"

	"example.com/mq/internal/lint/model"
	"example.com/mq/internal/lint/reader/smarthome"
	"example.com/mq/internal/text/yamldoc"
)

// hasPlainTopic reports whether the entities of a domain subscribe to the key topic.
func hasPlainTopic(domain string) bool {
	return domain == "camera" || domain == "tag" || domain == "device_automation"
}

// isMQTTPlatform reports whether a platform is one of Home Assistant's for MQTT. ESPHome has mqtt_subscribe.
func isMQTTPlatform(platform string) bool {
	switch platform {
	case "mqtt", "mqtt_json", "mqtt_template", "mqtt_room", "manual_mqtt":
		return true
	}
	return false
}

// isKnownByKey reports whether the keys of a mapping have their meaning only from the key above it.
func isKnownByKey(key string) bool {
	switch key {
	case "birth_message", "will_message", "mqtt_statestream", "mqtt_eventstream", "owntracks", "shell_command":
		return true
	}
	return false
}

// roleOf returns what Home Assistant does with the topic of an entity's key, in full or abbreviated.
func roleOf(key string) (role model.Role, found bool) {
	stem, found := strings.CutSuffix(key, "_topic")
	if !found {
		stem, found = strings.CutSuffix(key, "_t")
	}
	if !found {
		return 0, false
	}
	switch stem {
	case "set_position", "set_pos", "set_fan_speed", "set_fan_spd":
		return model.Publish, true
	case "availability", "avty", "json_attributes", "json_attr", "position", "pos", "get_position", "tilt_status",
		"action", "act", "current_temperature", "curr_temp", "current_humidity", "image", "img", "url", "latest_version", "l_ver",
		"last_reset", "lrst", "battery_level", "bat_lev", "charging", "chrg", "cleaning", "cln", "docked", "dock",
		"error", "err", "fan_speed", "fanspd":
		return model.Subscribe, true
	}
	switch stem[strings.LastIndexByte(stem, '_')+1:] {
	case "command", "cmd":
		return model.Publish, true
	case "state", "stat":
		return model.Subscribe, true
	}
	return 0, false
}

// isEntityTopicKey reports whether a key holds a topic of an entity.
func isEntityTopicKey(key string) bool {
	_, found := roleOf(key)
	return found
}

// hasEntityTopic reports whether a mapping has a key that makes it an entity. Names such
// as error_topic and image_topic are too common elsewhere to count on their own.
func hasEntityTopic(n yamldoc.Node) bool {
	for key := range n.Pairs() {
		switch key.Text() {
		case "state_topic", "stat_t", "command_topic", "cmd_t", "availability_topic", "avty_t", "json_attributes_topic", "json_attr_t",
			"position_topic", "set_position_topic", "current_temperature_topic", "mode_command_topic", "mode_state_topic",
			"temperature_command_topic", "activity_state_topic", "url_topic":
			return true
		}
	}
	return false
}

// readIntegration reads the topics that are among the keys of one mapping.
func (c *configuration) readIntegration(n yamldoc.Node, at position) {
	publish, subscribe := settingOf(model.Publish, n), settingOf(model.Subscribe, n)
	switch platform := n.Last("platform").Text(); {
	case at.key == "birth_message" || at.key == "will_message":
		c.add(publish, n.Last("topic"), at, nil)
	case at.key == "mqtt_statestream":
		publish.QoS, publish.Retain = "1", "true"
		c.add(publish, n.Last("base_topic"), at, func(base string) string {
			return strings.TrimSuffix(base, "/") + "/" + model.NamedUnknown("domain") + "/" + model.NamedUnknown("object_id") + "/state"
		})
	case at.key == "mqtt_eventstream":
		c.add(publish, n.Last("publish_topic"), at, nil)
		c.add(subscribe, n.Last("subscribe_topic"), at, nil)
	case at.key == "owntracks":
		c.add(subscribe, n.Last("mqtt_topic"), at, nil)
	case at.key == "gateways":
		// MySensors adds a node, a child, a command, an acknowledgement and a type.
		c.add(subscribe, n.Last("topic_in_prefix"), at, func(prefix string) string { return prefix + "/+/+/+/+/+" })
		c.add(publish, n.Last("topic_out_prefix"), at, func(prefix string) string { return prefix + "/" + model.NamedUnknown("message") })
	case platform == "mqtt_room":
		c.add(subscribe, n.Last("state_topic"), at, func(base string) string { return base + "/+" })
	case platform == "manual_mqtt":
		// Home Assistant is the alarm here, and not its remote control.
		c.add(publish, n.Last("state_topic"), at, nil)
		c.add(subscribe, n.Last("command_topic"), at, nil)
	case isMQTTPlatform(platform):
		c.readEntity(n, at, true)
		for _, topic := range c.resolve(n.Last("devices"), at).Pairs() {
			c.add(subscribe, topic, at, nil)
		}
	case n.Last("trigger").Text() == "mqtt":
		c.readEntity(n, at, true)
		c.readEntity(n.Last("options"), at, true)
	case platform == "" && hasPlainTopic(at.key):
		c.readEntity(n, at, true)
	case hasEntityTopic(n) || platform == "" && (at.inMQTT || smarthome.IsDomain(at.key) || at.key == ""):
		c.readEntity(n, at, false)
	}
}

// readEntity reads an entity or a trigger. The key topic counts only if withTopic is set.
func (c *configuration) readEntity(n yamldoc.Node, at position, withTopic bool) {
	if !n.IsMapping() {
		return
	}
	pairs := lastPairs(n)
	var base yamldoc.Node
	if i := slices.IndexFunc(pairs, func(p pair) bool { return p.key == "~" }); i >= 0 {
		base = pairs[i].value
	}
	withBase := func(topic string) string {
		if !strings.HasPrefix(topic, "~") && !strings.HasSuffix(topic, "~") {
			return topic
		}
		baseText := model.NamedUnknown("base")
		if texts := c.textsAtDepth(base, at, 1); len(texts) == 1 {
			baseText = texts[0].Text
		}
		if rest, found := strings.CutPrefix(topic, "~"); found {
			return baseText + rest
		}
		return strings.TrimSuffix(topic, "~") + baseText
	}
	publish, subscribe := settingOf(model.Publish, n), settingOf(model.Subscribe, n)
	isEntity := hasEntityTopic(n)
	for _, pair := range pairs {
		role, isTopic := roleOf(pair.key)
		switch {
		case isTopic && role == model.Publish:
			c.add(publish, pair.value, at, withBase)
		case isTopic || withTopic && (pair.key == "topic" || pair.key == "t"):
			c.add(subscribe, pair.value, at, withBase)
		case pair.key == "availability" || pair.key == "avty":
			for _, item := range c.resolve(pair.value, at).AsList() {
				c.add(subscribe, cmp.Or(item.Last("topic"), item.Last("t")), at, withBase)
			}
		case strings.HasSuffix(pair.key, "_topic") && pair.value.IsScalar() && isEntity:
			c.skip(pair.value.Place().Errorf("it is not known whether %.60q is published or subscribed to", pair.key))
		}
	}
}

type pair struct {
	key   string
	value yamldoc.Node
}

// lastPairs returns the pairs of a mapping, with only the last value of a repeated key, as Home Assistant takes them.
func lastPairs(n yamldoc.Node) (pairs []pair) {
	indexOf := map[string]int{}
	for key, value := range n.Pairs() {
		name := key.Text()
		if name == "" && key.IsPlain() {
			name = "~" // YAML reads it as a null unless it is in quotes
		}
		if i, found := indexOf[name]; found {
			pairs[i].value = value
			continue
		}
		indexOf[name] = len(pairs)
		pairs = append(pairs, pair{name, value})
	}
	return pairs
}

func settingOf(role model.Role, n yamldoc.Node) smarthome.Setting {
	return smarthome.Setting{Role: role, QoS: n.Last("qos").Text(), Retain: cmp.Or(n.Last("retain"), n.Last("ret")).Text(), Statement: n.Line()}
}

// add adds a use for each text that a value can have. If complete is not nil, it makes the topic from the text.
func (c *configuration) add(s smarthome.Setting, value yamldoc.Node, at position, complete func(string) string) {
	s.AddComment(c.document, value)
	for _, topic := range c.texts(value, at) {
		if topic.Text == "" {
			continue
		}
		if complete != nil {
			topic.Text = complete(topic.Text)
		}
		use := s.Use(topic, value.Place())
		use.Unrolled = at.inBlueprint
		c.document.AddCall(use)
	}
}
