// Package property reads the MQTT 5 properties of -D.
package property

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"example.com/mq/internal/mqtt/wire"
	"example.com/mq/pkg/client"
)

var names = [...]string{
	wire.PayloadFormat:        "payload-format-indicator",
	wire.MessageExpiry:        "message-expiry-interval",
	wire.ContentType:          "content-type",
	wire.ResponseTopic:        "response-topic",
	wire.CorrelationData:      "correlation-data",
	wire.SubscriptionID:       "subscription-identifier",
	wire.SessionExpiry:        "session-expiry-interval",
	wire.AuthenticationMethod: "authentication-method",
	wire.AuthenticationData:   "authentication-data",
	wire.RequestProblemInfo:   "request-problem-information",
	wire.WillDelay:            "will-delay-interval",
	wire.RequestResponseInfo:  "request-response-information",
	wire.ReasonString:         "reason-string",
	wire.ReceiveMaximum:       "receive-maximum",
	wire.TopicAliasMaximum:    "topic-alias-maximum",
	wire.TopicAlias:           "topic-alias",
	wire.UserProperty:         "user-property",
	wire.MaximumPacketSize:    "maximum-packet-size",
}

// Name returns the name that -D has for a property.
func Name(id wire.Property) string {
	if int(id) >= len(names) {
		return ""
	}
	return names[id]
}

// Words returns how many words follow -D, given the property's name.
func Words(name string) int {
	if strings.EqualFold(name, names[wire.UserProperty]) {
		return 4
	}
	return 3
}

// A Set holds what -D has said, in the form that the client takes.
type Set struct {
	Config         client.Config // -D sets only some of its fields
	Will, Publish  client.Properties
	SubscriptionID int
	Disconnect     client.ShutdownOptions

	packets map[string]bool
	given   map[packetProperty]bool
}

type packetProperty struct{ packet, name string }

// Has reports whether a packet, such as "publish", was given a property.
func (s *Set) Has(packet string) bool { return s.packets[packet] }

// A setter takes the words after a property's name.
type setter func(values []string) error

// setters returns, for each packet, a setter for each property that it can have.
func (s *Set) setters() map[string]map[wire.Property]setter {
	c := &s.Config
	will, publish := messageSetters(&s.Will), messageSetters(&s.Publish)
	will[wire.WillDelay] = number(0, math.MaxUint32, func(n int64) { c.WillDelay = time.Duration(n) * time.Second })
	publish[wire.TopicAlias] = number(1, math.MaxUint16, func(n int64) { s.Publish.TopicAlias = uint16(n) })
	return map[string]map[wire.Property]setter{
		"will":    will,
		"publish": publish,
		"connect": {
			wire.SessionExpiry:        number(0, math.MaxUint32, func(n int64) { c.SessionExpiry = SessionExpiry(uint32(n)) }),
			wire.ReceiveMaximum:       number(1, math.MaxUint16, func(n int64) { c.ReceiveMaximum = uint16(n) }),
			wire.MaximumPacketSize:    number(1, math.MaxUint32, func(n int64) { c.Connect.MaxPacketSize = uint32(n) }),
			wire.TopicAliasMaximum:    number(0, math.MaxUint16, func(n int64) { c.Connect.TopicAliasMaximum = uint16(n) }),
			wire.RequestProblemInfo:   number(0, 1, func(n int64) { c.Connect.NoProblemInfo = n == 0 }),
			wire.RequestResponseInfo:  number(0, 1, func(n int64) { c.Connect.RequestResponseInfo = n == 1 }),
			wire.AuthenticationMethod: text(&c.Connect.AuthMethod),
			wire.AuthenticationData:   binary(&c.Connect.AuthData),
			wire.UserProperty:         pair(&c.Connect.User),
		},
		"subscribe": {
			wire.SubscriptionID: number(1, wire.MaxVarint, func(n int64) { s.SubscriptionID = int(n) }),
			wire.UserProperty:   pair(&c.SubscribeUserProperties),
		},
		"unsubscribe": {wire.UserProperty: pair(&c.UnsubscribeUserProperties)},
		"disconnect": {
			wire.SessionExpiry: number(0, math.MaxUint32, func(n int64) { s.Disconnect.SessionExpiry = SessionExpiry(uint32(n)) }),
			wire.ReasonString:  text(&s.Disconnect.Reason),
			wire.UserProperty:  pair(&s.Disconnect.User),
		},
	}
}

// SessionExpiry turns seconds into the client's form. There zero means "not given", so zero seconds are negative.
func SessionExpiry(seconds uint32) time.Duration {
	if seconds == 0 {
		return -1
	}
	return time.Duration(seconds) * time.Second
}

func messageSetters(p *client.Properties) map[wire.Property]setter {
	return map[wire.Property]setter{
		wire.PayloadFormat:   number(0, 1, func(n int64) { p.PayloadFormat = new(byte(n)) }),
		wire.MessageExpiry:   number(0, math.MaxUint32, func(n int64) { p.MessageExpiry = new(uint32(n)) }),
		wire.ContentType:     text(&p.ContentType),
		wire.ResponseTopic:   text(&p.ResponseTopic),
		wire.CorrelationData: binary(&p.CorrelationData),
		wire.UserProperty:    pair(&p.User),
	}
}

// Add takes the words of one -D: a packet, a property's name and its value. Its
// errors never quote a value, which may be a secret.
func (s *Set) Add(words []string) error {
	if len(words) < 3 || len(words) != Words(words[1]) {
		return fmt.Errorf("-D takes PACKET NAME VALUE, or PACKET %s NAME VALUE", names[wire.UserProperty])
	}
	all := s.setters()
	packet, name := strings.ToLower(words[0]), strings.ToLower(words[1])
	if all[packet] == nil {
		return fmt.Errorf("-D: %q is not one of %s", words[0], strings.Join(slices.Sorted(maps.Keys(all)), ", "))
	}
	byName := map[string]setter{}
	for id, set := range all[packet] {
		byName[names[id]] = set
	}
	set := byName[name]
	if set == nil {
		return fmt.Errorf("-D %s: %q is not one of %s", packet, words[1], strings.Join(slices.Sorted(maps.Keys(byName)), ", "))
	}
	key := packetProperty{packet, name}
	if s.given[key] && name != names[wire.UserProperty] {
		return fmt.Errorf("-D %s %s is given twice", packet, name)
	}
	if s.given == nil {
		s.packets = map[string]bool{}
		s.given = map[packetProperty]bool{}
	}
	s.packets[packet] = true
	s.given[key] = true
	if err := set(words[2:]); err != nil {
		return fmt.Errorf("-D %s %s: %w", packet, name, err)
	}
	return nil
}

func number(least, most int64, set func(int64)) setter {
	return func(values []string) error {
		n, err := strconv.ParseInt(values[0], 10, 64)
		if err != nil || n < least || n > most {
			return fmt.Errorf("give a whole number from %d to %d", least, most)
		}
		set(n)
		return nil
	}
}

func text(target *string) setter {
	return func(values []string) error {
		*target = values[0]
		return checkText(values)
	}
}

func binary(target *[]byte) setter {
	return func(values []string) error {
		*target = []byte(values[0])
		return nil
	}
}

func pair(target *[]client.UserProperty) setter {
	return func(values []string) error {
		*target = append(*target, client.UserProperty{Name: values[0], Value: values[1]})
		return checkText(values)
	}
}

// checkText repeats a check of the client's, which for a DISCONNECT would come only after the work is done.
func checkText(values []string) error {
	for _, v := range values {
		if !utf8.ValidString(v) || len(v) > wire.MaxFieldLength {
			return fmt.Errorf("give UTF-8 text of at most %d bytes", wire.MaxFieldLength)
		}
	}
	return nil
}
