package probe

import (
	"encoding/json"
	"math"
	"strconv"

	"example.com/mq/internal/mqtt/wire"
)

// A Limit is one property of an MQTT 5 CONNACK.
type Limit struct {
	Name string `json:"-"`
	// Value is the specification's default unless it is Announced, and nil where there is no default.
	Value     *uint32 `json:"value"`
	Announced bool    `json:"announced"`
	// Unit is "bytes", "seconds", "flag", or "" for a plain number.
	Unit string `json:"-"`
}

// unitFlag is the unit of a limit that is 1 if a feature is available, and else 0.
const unitFlag = "flag"

func (l Limit) String() string {
	if l.Value == nil {
		return "none"
	}
	return strconv.FormatUint(uint64(*l.Value), 10)
}

// Limits are all the limits of a CONNACK, in the order of a report.
type Limits []Limit

// MarshalJSON makes an object with a key for each name.
func (limits Limits) MarshalJSON() ([]byte, error) {
	byName := map[string]Limit{}
	for _, l := range limits {
		byName[l.Name] = l
	}
	return json.Marshal(byName)
}

func limitsIn(connack wire.Properties) Limits {
	limit := func(name string, id wire.Property, unit string, usual *uint32) Limit {
		if v, found := connack.Get(id); found {
			return Limit{name, &v.Int, true, unit}
		}
		return Limit{name, usual, false, unit}
	}
	return Limits{
		limit("maximum-qos", wire.MaximumQoS, "", new(uint32(2))),
		limit("receive-maximum", wire.ReceiveMaximum, "", new(uint32(wire.MaxInFlight))),
		limit("maximum-packet-size", wire.MaximumPacketSize, "bytes", nil),
		limit("topic-alias-maximum", wire.TopicAliasMaximum, "", new(uint32(0))),
		limit("server-keep-alive", wire.ServerKeepAlive, "seconds", nil),
		limit("session-expiry-interval", wire.SessionExpiry, "seconds", nil),
		limit("retain-available", wire.RetainAvailable, unitFlag, new(uint32(1))),
		limit("wildcard-subscription-available", wire.WildcardsAvailable, unitFlag, new(uint32(1))),
		limit("subscription-identifier-available", wire.SubscriptionIDsAvailable, unitFlag, new(uint32(1))),
		limit("shared-subscription-available", wire.SharedAvailable, unitFlag, new(uint32(1))),
	}
}

// readLimits asks for a long keep-alive and a long session, since a broker names
// its bounds on those only to a client that is over them.
func readLimits(e *experiment) error {
	const week = 7 * 24 * 60 * 60
	login := e.newLogin(wire.V5)
	login.KeepAlive = math.MaxUint16
	login.Properties = login.Properties.WithInt(wire.SessionExpiry, week)
	c, err := e.open(login)
	if err != nil {
		return err
	}
	e.report.Limits = limitsIn(c.connack.Properties)
	c.write(&wire.Disconnect{Properties: wire.Properties(nil).WithInt(wire.SessionExpiry, 0)})
	c.abort()
	return nil
}
