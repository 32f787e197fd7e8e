package embedbroker

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"math"
	"slices"
	"strings"
	"time"

	"example.com/mq/internal/broker/clock"
	"example.com/mq/internal/mqtt/dialect"
	"example.com/mq/internal/mqtt/wire"
	"example.com/mq/pkg/match"
)

// The limits that a zero [Config] field stands for.
const (
	DefaultMaxPacketSize        = 16 << 20
	DefaultReceiveMaximum       = 1024
	DefaultMaxLevels            = 256
	DefaultMaxSubscriptions     = 100_000
	DefaultMaxConnections       = 100_000
	DefaultMaxQueueBytes        = 32 << 20
	DefaultMaxTotalQueueBytes   = 256 << 20
	DefaultMaxSubscriptionBytes = 256 << 20
	DefaultMaxRetainedBytes     = 128 << 20
	DefaultMaxOfflineBytes      = 128 << 20
	DefaultConnectTimeout       = 10 * time.Second

	DefaultMaxDiskBytes int64 = 16 << 30
)

// Config sets up a broker. The zero Config works.
type Config struct {
	// Strategy is that of every shared group. The default is [RoundRobin].
	Strategy Strategy
	// WhenFull says what a full queue does to its publishers. The default is [WaitWhenFull].
	WhenFull WhenFull
	// DataDir is where retained messages, persistent sessions and groups' backlogs
	// outlast the process. What needs storing is acknowledged once it is on disk.
	// The directory is made if need be. Empty keeps everything in memory alone.
	DataDir string
	// Access says who may connect, and what they may do.
	Access Access
	// WhenDenied says what becomes of a client that cannot be told of a denial. The
	// default is [CloseWhenDenied].
	WhenDenied Denial
	// MaxPasswordChecks is the most calls of [Access.Authenticate] that run at once for
	// clients that send a user name. The others wait their turn, and that wait does
	// not count towards ConnectTimeout. Zero is no limit.
	MaxPasswordChecks int
	// NoSys makes $SYS an ordinary branch. Otherwise the broker publishes its
	// figures there, and a client only to $SYS/broker/connection/ID/state, with its own id.
	NoSys bool

	// MaxPacketSize is the largest packet that a client may send, in bytes.
	MaxPacketSize int
	// MaxPayloadSize is the largest payload of a message or a will, in bytes. Zero
	// leaves that to MaxPacketSize.
	MaxPayloadSize int
	// ReceiveMaximum is how many QoS 1 and 2 publishes an MQTT 5 client may have
	// unacknowledged.
	ReceiveMaximum int
	// MaxKeepAlive, in whole seconds, is imposed on an MQTT 5 client that asks
	// for more or for none. MQTT 3 has no way to tell a client. Zero is no limit.
	MaxKeepAlive time.Duration
	// MaxQoS is the highest QoS that is accepted and granted. Nil means 2.
	MaxQoS *int
	// NoRetain refuses retained messages.
	NoRetain bool
	// MaxLevels is the most levels in a topic or a filter's pattern.
	MaxLevels int
	// MaxSubscriptions is the most subscriptions in one session.
	MaxSubscriptions int
	// MaxConnections is the most clients that are connected at once.
	MaxConnections int
	// MaxQueueBytes is the size at which one session's or group's queue is full. For
	// what a queue has on disk, it defaults to a quarter of MaxDiskBytes.
	MaxQueueBytes int
	// MaxTotalQueueBytes bounds the memory of all queued and unacknowledged messages
	// together. It defaults to no less than twice MaxQueueBytes.
	MaxTotalQueueBytes int
	// MaxDiskBytes bounds all the queued and unacknowledged messages in DataDir
	// together. It needs a DataDir, and defaults to no less than twice MaxQueueBytes.
	MaxDiskBytes int64
	// MaxSubscriptionBytes bounds the memory of all subscriptions together. Past it,
	// each session may still have a few.
	MaxSubscriptionBytes int
	// MaxRetainedBytes bounds the memory of all retained messages.
	MaxRetainedBytes int
	// MaxOfflineBytes bounds the memory of the sessions that can outlast their
	// connections, with their subscriptions and without their queues.
	MaxOfflineBytes int
	// MaxSessionExpiry, in whole seconds, is the longest that an offline session is
	// kept. Zero is no limit.
	MaxSessionExpiry time.Duration
	// ConnectTimeout is how long a new connection has to be accepted.
	ConnectTimeout time.Duration

	// Like names another broker, such as "aws" or "mosquitto", whose limits and
	// quirks to enforce. A limit or a Strategy that is set here still wins.
	Like string
	// Rules change only how filters are read and matched. They cannot go with Like.
	Rules match.Rules

	// Logger gets losses and refusals at Warn, connections and subscriptions at
	// Info, and each publish at Debug. Nil logs nothing.
	Logger *slog.Logger
}

// complete checks c and fills in its defaults. It also returns what follows from c and has no field there.
func (c *Config) complete() (like *dialect.Dialect, maxDiskQueue int64, err error) {
	like, err = c.applyDialect()
	if err != nil {
		return nil, 0, err
	}
	maxDiskQueue, c.MaxDiskBytes, err = c.diskLimits()
	if err != nil {
		return nil, 0, err
	}
	*c, err = c.withDefaults()
	return like, maxDiskQueue, err
}

// diskLimits returns the bounds on one stored queue and on all of them. It must see c as it was given.
func (c Config) diskLimits() (queue, all int64, err error) {
	const unbounded = math.MaxInt64 >> 2
	switch {
	case c.MaxDiskBytes < 0 || c.MaxDiskBytes > unbounded:
		return 0, 0, fmt.Errorf("the maximum size on disk is %d, but must be between 0 and %d", c.MaxDiskBytes, int64(unbounded))
	case c.MaxDiskBytes > 0 && c.DataDir == "":
		return 0, 0, errors.New("a maximum size on disk needs a data directory")
	}
	queue = int64(c.MaxQueueBytes)
	all = cmp.Or(c.MaxDiskBytes, max(DefaultMaxDiskBytes, min(2*queue, unbounded)))
	return cmp.Or(queue, max(all/4, 1)), all, nil
}

// withDefaults checks the limits and fills in those that are zero.
func (c Config) withDefaults() (Config, error) {
	const unbounded = int(^uint(0) >> 2)
	c.MaxQueueBytes = cmp.Or(c.MaxQueueBytes, DefaultMaxQueueBytes)
	c.MaxQoS = new(*cmp.Or(c.MaxQoS, new(2)))
	c.Logger = cmp.Or(c.Logger, slog.New(slog.DiscardHandler))
	for _, limit := range []struct {
		name           string
		value          *int
		fallback, most int
	}{
		{"maximum packet size", &c.MaxPacketSize, DefaultMaxPacketSize, wire.MaxPacketSize},
		{"maximum payload size", &c.MaxPayloadSize, 0, wire.MaxPacketSize},
		{"receive maximum", &c.ReceiveMaximum, DefaultReceiveMaximum, wire.MaxInFlight},
		{"maximum QoS", c.MaxQoS, 0, 2},
		{"maximum of levels", &c.MaxLevels, DefaultMaxLevels, unbounded},
		{"maximum of subscriptions", &c.MaxSubscriptions, DefaultMaxSubscriptions, unbounded},
		{"maximum of connections", &c.MaxConnections, DefaultMaxConnections, unbounded},
		{"maximum of password checks", &c.MaxPasswordChecks, 0, unbounded},
		{"maximum size of all subscriptions", &c.MaxSubscriptionBytes, DefaultMaxSubscriptionBytes, unbounded},
		{"maximum size of retained messages", &c.MaxRetainedBytes, DefaultMaxRetainedBytes, unbounded},
		{"maximum size of offline sessions", &c.MaxOfflineBytes, DefaultMaxOfflineBytes, unbounded},
		{"maximum queue size", &c.MaxQueueBytes, 0, unbounded},
		{"maximum size of all queues", &c.MaxTotalQueueBytes, max(DefaultMaxTotalQueueBytes, min(2*c.MaxQueueBytes, unbounded)), unbounded},
	} {
		if *limit.value < 0 || *limit.value > limit.most {
			return c, fmt.Errorf("the %s is %d, but must be between 0 and %d", limit.name, *limit.value, limit.most)
		}
		*limit.value = cmp.Or(*limit.value, limit.fallback)
	}
	c.Strategy = cmp.Or(c.Strategy, RoundRobin)
	if !c.Strategy.isKnown() {
		return c, fmt.Errorf("there is no strategy %q", c.Strategy)
	}
	c.WhenFull = cmp.Or(c.WhenFull, WaitWhenFull)
	if !slices.Contains(WhenFullModes(), c.WhenFull) {
		return c, fmt.Errorf("WhenFull is %q, but must be one of %q", c.WhenFull, WhenFullModes())
	}
	c.WhenDenied = cmp.Or(c.WhenDenied, CloseWhenDenied)
	if c.WhenDenied != CloseWhenDenied && c.WhenDenied != DropWhenDenied {
		return c, fmt.Errorf("WhenDenied is %q, but must be %q or %q", c.WhenDenied, CloseWhenDenied, DropWhenDenied)
	}
	c.ConnectTimeout = cmp.Or(c.ConnectTimeout, DefaultConnectTimeout)
	if c.ConnectTimeout < 0 {
		return c, fmt.Errorf("the time to connect is %v, but cannot be negative", c.ConnectTimeout)
	}
	if err := checkSeconds("keep-alive", c.MaxKeepAlive, math.MaxUint16); err != nil {
		return c, err
	}
	return c, checkSeconds("session expiry", c.MaxSessionExpiry, wire.NeverExpires)
}

func checkSeconds(name string, d time.Duration, most uint32) error {
	if d < 0 || d > clock.Seconds(most) || d%time.Second != 0 {
		return fmt.Errorf("the maximum %s is %v, but must be whole seconds up to %d", name, d, most)
	}
	return nil
}

func (c *Config) limitExpiry(interval uint32) uint32 {
	return min(interval, cmp.Or(uint32(c.MaxSessionExpiry/time.Second), wire.NeverExpires))
}

func (c *Config) maxQoS() byte { return byte(*c.MaxQoS) }

// tooDeep reports whether a topic or a pattern has more than MaxLevels. A short one is not even looked at.
func (c *Config) tooDeep(topic string) bool {
	return len(topic) >= c.MaxLevels && strings.Count(topic, "/") >= c.MaxLevels
}
