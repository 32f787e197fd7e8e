package source

import (
	"slices"
	"strings"

	"example.com/mq/internal/lint/model"
	"example.com/mq/internal/lint/reader/source/outline"
)

// A proof is what it takes to believe that a call of some name is MQTT's.
type proof byte

const (
	byName      proof = iota // only MQTT clients have that name
	byFile                   // the file must be about MQTT
	byReceiver               // the receiver must be a client
	byContext                // other systems have the name too; see [evidence.judge]
	byTopicOnly              // the project's own function, which counts only with a plain topic
)

// A signature says where a call has its topic.
type signature struct {
	role  model.Role
	proof proof
	topic int // the position of the argument
	// qos and retain are positions too, or 0 where the literals themselves have to tell.
	qos, retain int
	isVariadic  bool // each argument from the topic on is one
	isBatch     bool // the argument is a list of messages, or a record of subscriptions
	// isBuilder is set for what makes a message or a filter, which a later call then sends.
	isBuilder bool
}

func publishes(p proof, topic int) signature {
	return signature{role: model.Publish, proof: p, topic: topic}
}

func subscribes(p proof, topic int) signature {
	return signature{role: model.Subscribe, proof: p, topic: topic}
}

func (s signature) with(qos, retain int) signature {
	s.qos, s.retain = qos, retain
	return s
}

func (s signature) builder() signature {
	s.isBuilder = true
	return s
}

// topicNames are the names that clients have for the argument or the field with a topic.
func topicNames() []string {
	return []string{
		"topic", "Topic", "topics", "topic_name", "topicName", "topic_filter", "topicFilter", "TopicFilter", "subscriptions",
		"destinationName", "message_or_topic", "subscription_or_topic", "msgs", "publish_packet", "subscribe_packet",
	}
}

// signatureOf returns the signature of a call that may be a client's.
func signatureOf(c *outline.Call) (signature, bool) {
	for _, find := range []func(*outline.Call) (signature, bool){methodSignature, functionSignature, willSignature, builderSignature} {
		if s, found := find(c); found {
			return s, true
		}
	}
	return signature{}, false
}

// methodSignature knows the methods that publish and subscribe.
func methodSignature(c *outline.Call) (signature, bool) {
	switch c.Name {
	case "publish", "Publish", "publishAsync", "PublishAsync", "async_publish", "try_publish", "publish_bytes", "publish_with_properties",
		"publish_P", "publish_json":
		return publishes(byContext, leadingArguments(c)), true
	case "subscribe", "Subscribe", "subscribeAsync", "SubscribeAsync", "async_subscribe", "try_subscribe", "subscribe_many", "subscribe_json",
		"subscribe_with_properties", "subscribe_with_options", "subscribeWithResponse", "subscribeMultiple":
		s := subscribes(byContext, leadingArguments(c))
		s.isVariadic = c.Language == outline.Python && c.Text(c.Receiver.From-1) == "@" // fastapi-mqtt's decorator
		return s, true
	case "PublishStringAsync", "PublishBinaryAsync", "beginPublish", "unsafePublish", "publish_to_iot_core":
		return publishes(byFile, 0), true
	case "publishMQTT": // openHAB's action
		return publishes(byName, 0), true
	case "subscribe_to_iot_core", "subscribeToTopic":
		return subscribes(byReceiver, 0), true
	case "beginMessage", "EnqueueAsync", "enqueue":
		return publishes(byReceiver, 0), true
	case "publishString", "publishData":
		return publishes(byReceiver, 1), len(c.Arguments()) >= 3
	case "send":
		return publishes(byReceiver, 0), c.Language == outline.JavaScript && len(c.Arguments()) >= 2
	case "single", "multiple":
		s := publishes(byReceiver, 0)
		s.isBatch = c.Name == "multiple"
		return s, c.Language == outline.Python
	case "simple":
		return subscribes(byReceiver, 0), c.Language == outline.Python
	case "callback":
		return subscribes(byReceiver, 1), c.Language == outline.Python && strings.Contains(c.Receiver.Last(), "sub")
	case "observe", "observeRetained":
		return subscribes(byReceiver, 0), c.Language == outline.JavaScript
	case "setDefaultTopic", "defaultTopic":
		return publishes(byReceiver, 0), true
	case "addTopic":
		return subscribes(byReceiver, 0), true
	case "setHeader":
		return publishes(byName, 1), outline.Pick(c.Arguments(), 0).Dotted() == "MqttHeaders.TOPIC"
	case "MqttPahoMessageDrivenChannelAdapter", "Mqttv5PahoMessageDrivenChannelAdapter":
		return adapterSignature(c), true
	case "async_call", "call", "call_service":
		return serviceSignature(c)
	case "async_prepare_subscribe_topics":
		s := subscribes(byName, 2)
		s.isBatch = true
		return s, true
	case "MessagePattern", "EventPattern":
		return subscribes(byTopicOnly, 0), c.Text(c.At-1) == "@"
	}
	return signature{}, false
}

// serviceSignature is that of a call of Home Assistant's action mqtt.publish, from an integration or from AppDaemon.
func serviceSignature(c *outline.Call) (signature, bool) {
	arguments := c.Arguments()
	first, _ := outline.Pick(arguments, 0).Literal()
	second, _ := outline.Pick(arguments, 1).Literal()
	return publishes(byName, 2), first == "mqtt" && second == "publish" || first == "mqtt/publish"
}

// isVariant reports whether what looks like a call is a variant of a Rust enum, as in Packet::Publish(p).
func isVariant(c *outline.Call) bool {
	return c.Language == outline.Rust && c.Name[0] >= 'A' && c.Name[0] <= 'Z'
}

// leadingArguments counts those before the topic: Home Assistant's hass, or the message id of libmosquittopp.
func leadingArguments(c *outline.Call) int {
	first, rest := c.Inside(c.Open).Cut(",")
	isID := c.Language == outline.C && (slices.Contains([]string{"NULL", "nullptr", "0"}, first.First()) || first.First() == "&")
	if !rest.IsEmpty() && (isID || strings.HasSuffix(first.Dotted(), "hass")) {
		return 1
	}
	return 0
}

// adapterSignature is that of Spring Integration's inbound adapters, whose topics come after all else.
func adapterSignature(c *outline.Call) signature {
	s := subscribes(byName, 2)
	s.isVariadic = true
	for i, a := range c.Arguments() {
		if name := strings.ToLower(a.Value.LastWord()); strings.Contains(name, "factory") || strings.Contains(name, "manager") {
			s.topic = i + 1
		}
	}
	return s
}

// functionSignature knows the functions of the libraries for C.
func functionSignature(c *outline.Call) (signature, bool) {
	if c.Language != outline.C {
		return signature{}, false
	}
	switch c.Name {
	case "mosquitto_publish", "mosquitto_publish_v5":
		return publishes(byName, 2).with(5, 6), true
	case "mosquitto_subscribe", "mosquitto_subscribe_v5":
		return subscribes(byName, 2).with(3, 0), true
	case "mosquitto_subscribe_multiple":
		return subscribes(byName, 3).with(4, 0), true
	case "mosquitto_subscribe_simple":
		return subscribes(byName, 3).with(4, 0), true
	case "mosquitto_subscribe_callback":
		return subscribes(byName, 2).with(3, 0), true
	case "esp_mqtt_client_publish", "esp_mqtt_client_enqueue", "MQTTClient_publish", "MQTTClient_publish5", "MQTTAsync_send":
		return publishes(byName, 1).with(4, 5), true
	case "MQTTClient_publishMessage", "MQTTClient_publishMessage5", "MQTTAsync_sendMessage", "MQTTPublish", "aws_iot_mqtt_publish":
		return publishes(byName, 1), true
	case "esp_mqtt_client_subscribe", "esp_mqtt_client_subscribe_single", "MQTTClient_subscribe", "MQTTClient_subscribe5",
		"MQTTAsync_subscribe", "MQTTSubscribe":
		return subscribes(byName, 1).with(2, 0), true
	case "esp_mqtt_client_subscribe_multiple", "aws_iot_mqtt_subscribe":
		return subscribes(byName, 1), true
	case "MQTTClient_subscribeMany", "MQTTAsync_subscribeMany":
		return subscribes(byName, 2), true
	case "mqtt_publish", "MQTT_Publish":
		// lwIP, MQTT-C and esp_mqtt have these. So do many projects, with fewer arguments.
		return publishes(byName, 1), len(c.Arguments()) >= 5
	case "mqtt_subscribe", "mqtt_sub_unsub", "MQTT_Subscribe":
		first := outline.Pick(c.Arguments(), 0)
		return subscribes(byName, 1), len(c.Arguments()) >= 3 && strings.Contains(strings.ToLower(first.LastWord()), "client")
	}
	return signature{}, false
}

// isLibraryCall reports whether a call is of a well-known function, and so is a site even where the project holds the library's source.
func isLibraryCall(c *outline.Call) bool {
	_, isKnown := functionSignature(c)
	return isKnown && !strings.HasPrefix(strings.ToLower(c.Name), "mqtt_")
}

func willSignature(c *outline.Call) (signature, bool) {
	switch c.Name {
	case "will_set":
		if c.Language == outline.C {
			return publishes(byName, 0).with(3, 4), true
		}
		return publishes(byName, 0), true
	case "set_last_will":
		return publishes(byName, 0), c.Language == outline.Python
	case "WithWillTopic", "enableLastWillMessage", "configureLastWill", "beginWill", "setWillTopic", "AWSIotMqttLastWillAndTestament":
		return publishes(byName, 0), true
	case "setWill", "Will", "will", "LastWillAndTestamentBuilder", "will_options":
		return publishes(byFile, 0), c.Name != "will" || c.Language == outline.C
	case "mosquitto_will_set", "mosquitto_will_set_v5":
		return publishes(byName, 1).with(4, 5), true
	case "connect":
		// PubSubClient takes a will after the id, or after the id and a login.
		switch count := len(c.Arguments()); {
		case c.Language == outline.C && count == 5:
			return publishes(byReceiver, 1).with(2, 3), true
		case c.Language == outline.C && (count == 7 || count == 8):
			return publishes(byReceiver, 3).with(4, 5), true
		}
	case "Connect":
		return publishes(byReceiver, 6).with(4, 3), c.Language == outline.CSharp && len(c.Arguments()) == 10
	}
	return signature{}, false
}

// builderSignature knows what makes a message or a filter.
func builderSignature(c *outline.Call) (signature, bool) {
	switch c.Name {
	case "Adafruit_MQTT_Publish":
		return publishes(byName, 1).with(2, 0).builder(), true
	case "Adafruit_MQTT_Subscribe":
		return subscribes(byName, 1).with(2, 0).builder(), true
	case "make_message", "PublishableMessage", "AWSIotMessage":
		return publishes(byFile, 0).builder(), true
	case "PublishCommand":
		return publishes(byFile, 0).builder(), strings.Contains(c.Source[:min(len(c.Source), 8<<10)], "iot-data")
	case "MqttSubscription", "AWSIotTopic":
		return subscribes(byFile, 0).builder(), true
	case "Subscription":
		return subscribes(byFile, 0).builder(), c.Language == outline.Python
	case "Message":
		return publishes(byFile, 0).builder(), c.Language == outline.Python && (c.Receiver.Last() == "gmqtt" || importsFrom(c.File, c.Name, "gmqtt"))
	case "MqttMessage":
		return publishes(byFile, 0).builder(), c.Language.Family() == outline.Java && len(c.Arguments()) >= 3
	case "getTopic":
		return publishes(byReceiver, 0).builder(), len(c.Arguments()) == 1 && c.Language.Family() == outline.Java && !c.Receiver.IsEmpty()
	case "new", "new_retained", "create":
		switch owner := c.Receiver.Last(); {
		case c.Language == outline.Rust && (owner == "LastWill" || owner == "Publish" || owner == "Message" && len(c.Arguments()) == 3),
			c.Language == outline.C && owner == "message":
			return publishes(byFile, 0).builder(), true
		case c.Language == outline.Rust && (owner == "SubscribeFilter" || owner == "Subscribe" || owner == "Filter" && len(c.Arguments()) == 2):
			return subscribes(byFile, 0).builder(), true
		}
	case "topicFilter", "WithTopicFilter", "withSubscription", "withTopicFilter":
		return subscribes(byFile, 0).builder(), !chainHas(c, "unsubscribe")
	case "topic", "WithTopic", "withTopic":
		if chainHas(c, "filter", "subscri") {
			return subscribes(byFile, 0).builder(), !chainHas(c, "unsubscribe")
		}
		return publishes(byFile, 0).builder(), chainHas(c, "publish", "messagebuilder", "will")
	}
	return signature{}, false
}

func importsFrom(f *outline.File, name, module string) bool {
	bindings := f.Shared[name]
	return len(bindings) > 0 && strings.HasPrefix(bindings[0].Module, module)
}

// chainHas reports whether a name before a builder's method has one of some parts. The names are those of the
// chain, of what its first variable was made with, and of the call whose lambda the builder is handed to.
func chainHas(c *outline.Call, parts ...string) bool {
	words := c.Receiver.Words()
	if c.Receiver.IsEmpty() {
		return false
	}
	if home := c.Scope().HomeOf(c.Receiver.First()); home != nil {
		b := home.Locals[c.Receiver.First()][0]
		words = slices.Concat(words, b.Value.Words(), b.Type.Words())
		if outer := c.CallAt(c.Parent(home.From)); outer != nil && b.Kind == outline.Passed {
			words = append(words, outer.Name)
		}
	}
	return slices.ContainsFunc(words, func(word string) bool { return hasAny(strings.ToLower(word), parts...) })
}

func hasAny(text string, parts ...string) bool {
	return slices.ContainsFunc(parts, func(part string) bool { return strings.Contains(text, part) })
}

// ownSignature guesses at a function of the project's whose way to a client cannot be followed, as when it fills a queue.
func ownSignature(c *outline.Call) (signature, bool) {
	if len(c.Name) < 4 || c.Text(c.Open+1) == ")" {
		return signature{}, false
	}
	words := splitWords(c.Name)
	has := func(names ...string) bool {
		return slices.ContainsFunc(words, func(word string) bool { return slices.Contains(names, word) })
	}
	switch {
	case has("on", "is", "has", "can", "get", "handle", "assert", "expect", "verify", "check", "log", "parse", "build", "make", "topic") && !has("to"):
		return signature{}, false
	case has("subscribe") || has("sub") && has("mqtt"):
		return subscribes(byTopicOnly, 0), true
	}
	return publishes(byTopicOnly, 0), has("publish") || has("pub", "send") && (has("mqtt") || isMQTTName(c.Receiver.LastWord()))
}

// propertyRole returns the role of a topic that is stored in a property, if clients have such a property.
func propertyRole(p outline.Property) (role model.Role, isTopic bool) {
	switch p.Name {
	case "destinationName", "lwt_topic", "will_topic", "WillTopic", "pTopicName":
		return model.Publish, p.Value.Language != outline.Python && (p.Name != "will_topic" && p.Name != "lwt_topic" || p.Value.Language == outline.C)
	case "pTopicFilter":
		return model.Subscribe, true
	case "will", "last_will":
		return model.Publish, p.Value.First() == "{" || p.Value.First() == "(" || p.Value.First() == "["
	case "topic", "topicName":
		return model.Publish, p.Value.Language == outline.C && strings.Contains(strings.ToLower(p.Owner.Last()), "will")
	}
	return 0, false
}
