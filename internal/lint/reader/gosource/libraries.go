package gosource

import (
	"go/ast"
	"path/filepath"
	"slices"
	"strings"

	"example.com/mq/internal/lint/model"
)

// A library is a package that takes MQTT topics.
type library byte

const (
	noLibrary library = iota
	pahoV3            // paho.mqtt.golang
	pahoV5            // paho.golang, with autopaho
	mochi
	gobot
	awsIoT
	mqClient
	otherMQTT // any other package that has MQTT in its path
)

func libraryAt(importPath string) library {
	switch {
	case strings.Contains(importPath, "paho.mqtt.golang") && !strings.HasSuffix(importPath, "/packets"):
		return pahoV3
	case containsAny(importPath, "paho.golang/paho", "paho.golang/autopaho"):
		return pahoV5
	case strings.HasSuffix(importPath, "mochi-mqtt/server/v2"), strings.HasSuffix(importPath, "mochi-co/mqtt/v2"):
		return mochi
	case strings.Contains(importPath, "gobot") && strings.HasSuffix(importPath, "/platforms/mqtt"):
		return gobot
	case strings.HasSuffix(importPath, "/service/iotdataplane"):
		return awsIoT
	case strings.HasSuffix(importPath, "/mq/pkg/client"):
		return mqClient
	case nameHas(importPath, "mqtt"):
		return otherMQTT
	}
	return noLibrary
}

func speaksOfMQTT(text string) bool {
	return containsAny(text, "mqtt", "MQTT", "Mqtt", "paho", "iotdataplane", "/mq/pkg/client")
}

func mayHaveSites(text string) bool {
	return containsAny(text, "Publish", "Subscri", "Will", "/platforms/mqtt", ".On(", ".OnWithQOS(", "/mq/pkg/client")
}

// namesOtherBus reports whether a name or an import path is that of something else that has Publish and Subscribe.
func namesOtherBus(name string) bool {
	return nameHas(name, "redis", "nats", "amqp", "rabbit", "kafka", "eventbus", "pubsub") && !nameHas(name, "mqtt")
}

func importsOtherBus(f *file) bool {
	return slices.ContainsFunc(f.syntax.Imports, func(spec *ast.ImportSpec) bool { return namesOtherBus(spec.Path.Value) })
}

// isForMQTT reports whether a method's type is named for MQTT, or its file imports something that is.
func isForMQTT(method *function) bool {
	syntax := method.file.syntax
	return nameHas(syntax.Name.Name+" "+method.receiverType+" "+filepath.Base(method.file.path), "mqtt", "paho") ||
		slices.ContainsFunc(syntax.Imports, func(spec *ast.ImportSpec) bool { return libraryAt(strings.Trim(spec.Path.Value, `"`)) != noLibrary })
}

// none is the position of an argument that a method does not have.
const none = -1

// A method is one of a library's that takes a topic. The numbers are positions of arguments.
type method struct {
	library            library
	name               string
	arguments          int
	role               model.Role
	topic, qos, retain int
}

var libraryMethods = []method{
	{pahoV3, "Publish", 4, model.Publish, 0, 1, 2},
	{pahoV3, "Subscribe", 3, model.Subscribe, 0, 1, none},
	{pahoV3, "SubscribeMultiple", 2, model.Subscribe, 0, none, none},
	{pahoV3, "SetWill", 4, model.Publish, 0, 2, 3},
	{pahoV3, "SetBinaryWill", 4, model.Publish, 0, 2, 3},
	{pahoV5, "SetWillMessage", 4, model.Publish, 0, 2, 3},
	{mochi, "Publish", 4, model.Publish, 0, 3, 2},
	{mochi, "Subscribe", 3, model.Subscribe, 0, none, none},
	{gobot, "Publish", 2, model.Publish, 0, none, none},
	{gobot, "PublishAndRetain", 2, model.Publish, 0, none, none},
	{gobot, "PublishWithQOS", 3, model.Publish, 0, 1, none},
	{gobot, "On", 2, model.Subscribe, 0, none, none},
	{gobot, "OnWithQOS", 3, model.Subscribe, 0, 1, none},
	{awsIoT, "SetTopic", 1, model.Publish, 0, none, none},
}

// A message is one of a library's structs that holds a topic. The strings after the role are names of fields.
type message struct {
	library            library
	name               string
	role               model.Role
	topic, qos, retain string
}

// anyType is for a struct that comes from a chain of calls, and whose field no other type of its library has.
const anyType = "*"

var libraryMessages = []message{
	{pahoV5, "Publish", model.Publish, "Topic", "QoS", "Retain"},
	{pahoV5, "WillMessage", model.Publish, "Topic", "QoS", "Retain"},
	{pahoV5, "SubscribeOptions", model.Subscribe, "Topic", "QoS", ""},
	{pahoV3, anyType, model.Publish, "WillTopic", "WillQos", "WillRetained"},
	{awsIoT, "PublishInput", model.Publish, "Topic", "Qos", "Retain"},
	{mqClient, "Message", model.Publish, "Topic", "QoS", "Retain"},
	{mqClient, "Subscription", model.Subscribe, "Filter", "QoS", ""},
}

func methodOf(l library, name string, arguments int) (method, bool) {
	i := slices.IndexFunc(libraryMethods, func(m method) bool { return m.library == l && m.name == name && m.arguments == arguments })
	if i < 0 {
		return method{}, false
	}
	return libraryMethods[i], true
}

func messageOf(t goType) (message, bool) {
	if t.importPath == "" {
		return message{}, false
	}
	l := libraryAt(t.importPath)
	i := slices.IndexFunc(libraryMessages, func(m message) bool { return m.library == l && (m.name == t.name || m.name == anyType) })
	if i < 0 {
		return message{}, false
	}
	return libraryMessages[i], true
}

// roleByName returns the role that a name such as PublishJSON implies.
func roleByName(name string) (role model.Role, found bool) {
	role = model.Publish
	rest, found := strings.CutPrefix(name, "Publish")
	if !found {
		role = model.Subscribe
		rest, found = strings.CutPrefix(name, "Subscribe")
	}
	return role, found && (rest == "" || rest[0] <= 'Z')
}

func mayTakeTopic(name string) bool {
	return strings.HasPrefix(name, "Publish") || strings.HasPrefix(name, "Subscribe") ||
		slices.ContainsFunc(libraryMethods, func(m method) bool { return m.name == name })
}
