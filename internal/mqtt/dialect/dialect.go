// Package dialect says where real brokers depart from the specification. It holds
// data and limits. The matching itself stays in pkg/match, which takes the Rules.
package dialect

import (
	"fmt"
	"strings"
	"time"

	"example.com/mq/pkg/match"
)

// A Dialect is one broker's rules. A limit of zero is no limit beyond MQTT's own.
type Dialect struct {
	Name  string // for --like
	Title string // for people
	Rules match.Rules

	MaxLevels, MaxBytes int
	PrefixIsFree        bool // $share/NAME/ does not count towards those two
	MaxFilterLevels     int  // of a pattern, where topics have no such limit
	MaxGroupBytes       int
	MaxSubscriptions    int // of one client
	MaxFiltersAtOnce    int // in one SUBSCRIBE

	MaxPacketSize, MaxPayload int
	MaxClientIDBytes          int
	ReceiveMaximum            int
	MaxSessionExpiry          time.Duration
	// MQTT3SessionExpiry ends the persistent sessions of MQTT 3, which cannot ask for a time.
	MQTT3SessionExpiry time.Duration
	MaxKeepAlive       time.Duration
	// If MinKeepAlive is set, the broker holds every client between it and MaxKeepAlive,
	// even an MQTT 3 client, which cannot be told so.
	MinKeepAlive time.Duration

	OnlyV311               bool
	NoQoS2                 bool
	NoSys                  bool // $SYS is an ordinary branch
	AnnouncesNoShare       bool // its CONNACK says that it has no groups
	RenamesDots            bool // subscribers get a topic with slashes for its dots
	NoNestedGroups         bool // the pattern of a shared filter cannot start as a shared filter does
	ShareNeedsV5           bool
	NoRetainedForWildcards bool
	BindsAtOnce            bool // a group assigns each message to the next member, even an offline one, and never reassigns it
	NoReservedPublish      bool // clients may subscribe to $ topics, but not publish to them
	DropsReservedPublish   bool // a publish to a $ topic is dropped without an answer
	NoReservedRetain       bool // a publish to a $ topic cannot be retained
	// DeniesCatchAll is set when the default ACL refuses #, +/# and all filters under $SYS.
	DeniesCatchAll bool
	// NotInClientID has the characters that a client id cannot hold.
	NotInClientID string
	// Misread is the text that the broker refuses in a name, or takes for something else.
	Misread []Misreading
	// OwnWildcards are the levels that the broker takes for wildcards, with MQTT's for each.
	OwnWildcards map[string]string
	// HiddenPrefix, if set, starts the filters that the broker refuses.
	HiddenPrefix string
	// OwnPrefix, if set, is the only way that a topic may start with $.
	OwnPrefix string
	// RulePrefix, if set, and the level after it do not count towards MaxLevels and MaxBytes.
	RulePrefix string
	// DeepPrefix, if set, starts topics of the broker's own that go past MaxLevels.
	DeepPrefix string
}

// A Misreading is text that means more to a broker than to MQTT.
type Misreading struct {
	Any    []string
	Effect string // what the broker does with it, to follow its title in a sentence
}

// Names returns the values of --like.
func Names() (names []string) {
	for _, d := range table {
		names = append(names, d.Name)
	}
	return names
}

// Named returns a dialect by its name, in any letter case.
func Named(name string) (*Dialect, error) {
	for _, d := range table {
		if strings.EqualFold(d.Name, name) {
			return d, nil
		}
	}
	return nil, fmt.Errorf("there is no broker %q; choose from %s", name, strings.Join(Names(), ", "))
}
