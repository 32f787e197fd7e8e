package client

import (
	"time"

	"example.com/mq/internal/mqtt/wire"
)

// Limits are what a broker announced as the client connected. MQTT 3 announces
// nothing, and there they are those of the protocol.
type Limits struct {
	MaxPacketSize int // in bytes
	MaxQoS        byte
	// NoSharedSubscriptions is set when the broker says that it has none.
	NoSharedSubscriptions bool
}

// Limits returns those of the broker that is in use, or was last.
func (c *Client) Limits() Limits {
	c.mu.Lock()
	defer c.mu.Unlock()
	return Limits{
		MaxPacketSize:         c.last.maxPacketSize,
		MaxQoS:                byte(c.last.maxQoS),
		NoSharedSubscriptions: !c.last.allows(wire.SharedAvailable),
	}
}

// limits are what a CONNACK announced. Those that every publish needs are read once.
type limits struct {
	announced        wire.Properties
	maxPacketSize    int
	receiveMaximum   uint32
	maxQoS, maxAlias uint32
	retains          bool
}

func readLimits(p wire.Properties) limits {
	return limits{
		announced:      p,
		maxPacketSize:  int(min(p.Int(wire.MaximumPacketSize, wire.MaxPacketSize), wire.MaxPacketSize)),
		receiveMaximum: p.Int(wire.ReceiveMaximum, wire.MaxInFlight),
		maxQoS:         p.Int(wire.MaximumQoS, 2),
		maxAlias:       p.Int(wire.TopicAliasMaximum, 0),
		retains:        p.Int(wire.RetainAvailable, 1) == 1,
	}
}

func (l *limits) allows(feature wire.Property) bool { return l.announced.Int(feature, 1) == 1 }

// keepAlive is the interval in force, which the broker may have changed.
func (l *limits) keepAlive(asked time.Duration) time.Duration {
	return time.Duration(l.announced.Int(wire.ServerKeepAlive, wholeSeconds(asked))) * time.Second
}
