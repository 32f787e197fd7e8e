package embedbroker

import (
	"cmp"
	"errors"
	"strings"
	"time"

	"example.com/mq/internal/mqtt/dialect"
	"example.com/mq/internal/mqtt/wire"
	"example.com/mq/pkg/match"
)

// applyDialect fills in the limits that are zero from Like, and returns its other rules.
func (c *Config) applyDialect() (*dialect.Dialect, error) {
	if c.Like == "" {
		return &dialect.Dialect{Title: dialect.Standard.Title, Rules: c.Rules}, nil
	}
	if c.Rules != (match.Rules{}) {
		return nil, errors.New("both Like and Rules are set")
	}
	d, err := dialect.Named(c.Like)
	if err != nil {
		return nil, err
	}
	like := *d
	// A setting that is given replaces the dialect's rule for the same thing.
	like.BindsAtOnce = like.BindsAtOnce && c.Strategy == ""
	if c.MaxPacketSize != 0 {
		like.MaxPayload = 0
	}
	if c.MaxKeepAlive != 0 {
		like.MinKeepAlive = 0
	}
	if c.MaxSessionExpiry != 0 {
		like.MQTT3SessionExpiry = 0
	}
	c.NoSys = c.NoSys || like.NoSys
	c.MaxPacketSize = cmp.Or(c.MaxPacketSize, like.MaxPacketSize)
	c.MaxKeepAlive = cmp.Or(c.MaxKeepAlive, like.MaxKeepAlive)
	c.MaxSessionExpiry = cmp.Or(c.MaxSessionExpiry, like.MaxSessionExpiry)
	c.ReceiveMaximum = cmp.Or(c.ReceiveMaximum, like.ReceiveMaximum)
	c.MaxSubscriptions = cmp.Or(c.MaxSubscriptions, like.MaxSubscriptions)
	if c.MaxLevels != 0 {
		like.MaxLevels, like.MaxFilterLevels = 0, 0
	} else {
		c.MaxLevels = max(DefaultMaxLevels, like.MaxFilterLevels)
	}
	if like.NoQoS2 && c.MaxQoS == nil {
		c.MaxQoS = new(1)
	}
	return &like, nil
}

// checkVersion returns why the broker that this one is like would refuse a version of MQTT.
func (b *Broker) checkVersion(v wire.Version) *wire.Error {
	if b.like.OnlyV311 && v != wire.V311 {
		return wire.Errorf(wire.UnsupportedVersion, "%s speaks only MQTT 3.1.1, and not %v", b.like.Title, v)
	}
	return nil
}

// versionToAnswer returns the form of the CONNACK. A broker without MQTT 5 refuses it in the older one.
func (b *Broker) versionToAnswer(asked wire.Version) wire.Version {
	if b.like.OnlyV311 && asked == wire.V5 {
		return wire.V311
	}
	return asked
}

// announceQuirks adds to a CONNACK's properties, if the client has room for more.
func (c *conn) announceQuirks(properties wire.Properties) wire.Properties {
	if !c.broker.like.AnnouncesNoShare || c.version() != wire.V5 {
		return properties
	}
	more := properties.WithInt(wire.SharedAvailable, 0)
	if connackSize(more) > c.Outbox.MaxPacketSize {
		return properties
	}
	return more
}

// sessionExpiry returns how many seconds the client's session outlasts its connection.
func (b *Broker) sessionExpiry(p *wire.Connect) uint32 {
	expiry := b.config.limitExpiry(requestedExpiry(p))
	if most := b.like.MQTT3SessionExpiry; most > 0 && p.Version != wire.V5 {
		return min(expiry, uint32(most/time.Second))
	}
	return expiry
}

// deliveredTopic returns the topic under which subscribers get a client's publish.
func (b *Broker) deliveredTopic(topic string) string {
	if !b.like.RenamesDots {
		return topic
	}
	return strings.ReplaceAll(topic, ".", "/")
}

// checkClientID returns why the broker that this one is like would refuse an id.
func (b *Broker) checkClientID(id string) *wire.Error {
	if refusal := b.like.CheckClientID(id); refusal != nil {
		return wire.Errorf(wire.ClientIDNotValid, "%s", refusal.Problem)
	}
	return nil
}

// clampKeepAlive keeps the keep-alive within the bounds of the broker that this one is like.
// That broker tells the client nothing, so this applies to MQTT 3 too.
func (c *conn) clampKeepAlive() {
	if like := c.broker.like; like.MinKeepAlive > 0 {
		c.keepAlive = min(max(cmp.Or(c.keepAlive, like.MaxKeepAlive), like.MinKeepAlive), like.MaxKeepAlive)
	}
}

// checkQuirks returns why the broker that this one is like would refuse a valid filter.
func (c *conn) checkQuirks(f match.Filter) *wire.Error {
	like := c.broker.like
	if like.ShareNeedsV5 && f.Shared() && c.version() != wire.V5 {
		return wire.Errorf(wire.SharedNotSupported, "%.120q: %s has groups only on MQTT 5", f, like.Title)
	}
	if refusal := like.CheckDefaultACL(f); refusal != nil && c.session.Permissions() == nil {
		return wire.Errorf(wire.NotAuthorized, "%v", refusal)
	}
	isExclusive := !f.Shared() && f.String() != f.Pattern() // only $exclusive/ is a prefix that makes no group
	if isExclusive && c.session.Subscription(f.String()) == nil && c.broker.router.HasRoute(f) {
		return wire.Errorf(wire.QuotaExceeded, "%.120q is taken by another client", f)
	}
	return nil
}
