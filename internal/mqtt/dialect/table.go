package dialect

import (
	"time"

	"example.com/mq/pkg/match"
)

// Standard is the specification, with $queue/ as a shared subscription.
var Standard = &Dialect{Title: "MQTT"}

// Artemis is the one dialect that mq also translates names for.
var Artemis = &Dialect{
	Name: "artemis", Title: "ActiveMQ Artemis", Rules: match.Rules{NoQueue: true, Dots: match.DotsEndLevels},
	Misread: []Misreading{
		{[]string{"::"}, "reads :: as the end of the address, and the start of a queue's name"},
		{[]string{`\/`}, "takes a backslash before a slash for an escape"},
	},
	MinKeepAlive: time.Second, MaxKeepAlive: time.Minute,
}

// table holds every fact about a broker. docs/dialects.md gives the source of each.
var table = []*Dialect{
	{
		Name: "mosquitto", Title: "Mosquitto", Rules: match.Rules{NoQueue: true},
		MaxLevels: 201, BindsAtOnce: true, MaxPacketSize: 2_000_000, ReceiveMaximum: 20,
	},
	{
		Name: "emqx", Title: "EMQX", Rules: match.Rules{Exclusive: true},
		MaxLevels: 128, PrefixIsFree: true, NoNestedGroups: true, DeniesCatchAll: true,
		MaxPacketSize: 1 << 20, ReceiveMaximum: 32, MQTT3SessionExpiry: 2 * time.Hour,
	},
	{
		Name: "hivemq", Title: "HiveMQ", Rules: match.Rules{NoQueue: true},
		MaxFilterLevels: 1000, NoReservedPublish: true, ReceiveMaximum: 10,
	},
	Artemis,
	{
		Name: "aws", Title: "AWS IoT Core", Rules: match.Rules{NoQueue: true, HashSkipsParent: true},
		MaxLevels: 8, MaxBytes: 256, PrefixIsFree: true, MaxGroupBytes: 128, MaxSubscriptions: 50, MaxFiltersAtOnce: 8,
		NoQoS2: true, NoRetainedForWildcards: true, NoReservedRetain: true,
		OwnPrefix: "$aws/", RulePrefix: "$aws/rules/", DeepPrefix: "$aws/commands/",
		MaxPayload: 128 << 10, MaxClientIDBytes: 128,
		MinKeepAlive: 30 * time.Second, MaxKeepAlive: 1200 * time.Second, MaxSessionExpiry: time.Hour,
	},
	{
		Name: "azure", Title: "Azure Event Grid", Rules: match.Rules{NoQueue: true},
		MaxLevels: 15, MaxBytes: 256, PrefixIsFree: true, MaxSubscriptions: 50, MaxFiltersAtOnce: 10, NoQoS2: true, ShareNeedsV5: true,
		MaxPacketSize: 512 << 10, MaxKeepAlive: 1160 * time.Second, MaxSessionExpiry: time.Hour,
	},
	{Name: "connectmq", Title: "ConnectMQ", MaxLevels: 8, PrefixIsFree: true, MaxSubscriptions: 10},
	{
		Name: "rabbitmq", Title: "RabbitMQ",
		Rules:        match.Rules{NoQueue: true, NoShare: true, WildcardsMatchReserved: true, Dots: match.DotsAreSlashes},
		OwnWildcards: map[string]string{"*": match.SingleLevel},
		Misread:      []Misreading{{[]string{"*"}, "delivers each * of a topic as +, which no topic may hold"}},
		NoQoS2:       true, NoRetainedForWildcards: true, NoSys: true, AnnouncesNoShare: true, RenamesDots: true,
		MaxPacketSize: 16 << 20, MaxSessionExpiry: 24 * time.Hour,
	},
	{
		Name: "nats", Title: "NATS", Rules: match.Rules{NoQueue: true, NoShare: true}, HiddenPrefix: "$MQTT/",
		OwnWildcards: map[string]string{"*": match.SingleLevel, ">": match.MultiLevel},
		Misread: []Misreading{
			{[]string{" ", "\t", "\n", "\r", "\f", "\x7f"}, "allows no space, tab, line break or DEL in a topic or a filter"},
		},
		OnlyV311: true, NoSys: true, NotInClientID: " \t\n\r\f.*>", MaxPacketSize: 1 << 20,
	},
	{
		Name: "vernemq", Title: "VerneMQ", Rules: match.Rules{NoQueue: true},
		MaxLevels: 10, MaxClientIDBytes: 100, DropsReservedPublish: true,
	},
}
