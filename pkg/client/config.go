package client

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"math"
	"net"
	"reflect"
	"time"

	"example.com/mq/internal/mqtt/wire"
)

// A Version is a version of MQTT.
type Version byte

// The protocol versions. With the zero Version, the client asks for MQTT 5 and
// falls back to 3.1.1 if the broker turns 5 down.
const (
	V31  Version = 3
	V311 Version = 4
	V5   Version = 5
)

func (v Version) String() string { return wire.Version(v).String() }

// Config says how to connect. The zero Config connects to localhost:1883.
type Config struct {
	// Address is the broker's host:port. With Dial set, it only names the broker in errors.
	Address string
	// Dial opens each connection, in place of TCP.
	Dial    func(context.Context) (net.Conn, error)
	Version Version
	// Fallbacks are tried in order when a broker cannot be reached, is lost, or says
	// that it is unavailable, busy or not the one to use. A Server Reference is
	// followed only to Address or to one of them. With any, a publish that has no
	// verdict is sent again even to a broker that lacks the session, so it can
	// arrive twice, at QoS 2 too.
	Fallbacks []Server
	// Resend does that without Fallbacks too: a lost connection fails no publish, and the
	// messages still arrive in their order.
	Resend bool
	// Bridge asks an MQTT 3 broker to treat the client as a bridge, with the flag that mosquitto
	// calls try_private. That stands for NoLocal and RetainAsPublished on every subscription, so
	// on MQTT 3 those options, and RetainHandling, are left out and are no error. If the broker
	// refuses the flag, the client connects without it; see [Client.Session].
	Bridge bool

	// ClientID may be empty, unless the session is Persistent.
	ClientID string
	Username string
	Password []byte
	// Will is what the broker publishes if the connection ends without a Shutdown.
	Will *Message
	// WillDelay holds the will back, so that a quick reconnect cancels it. The will
	// goes no later than the session, so this needs one that lasts. MQTT 5 only.
	WillDelay time.Duration

	// Persistent resumes the session of ClientID, and asks the broker to keep it.
	Persistent bool
	// SessionExpiry is how long the broker keeps the session after a connection
	// ends. Zero means for ever when Persistent, and a negative value, or zero
	// otherwise, not at all. MQTT 5 only.
	SessionExpiry time.Duration
	// ReleaseOldQoS2 is for publishing at QoS 2 in a session that an earlier process may have
	// left in the middle of an exchange. That takes up room at the broker, which may also take the
	// next message with that packet identifier for a repeat, and confirm it without delivering it.
	// So if Dial resumes a session, it first sends a PUBREL for each of the 65,535 identifiers.
	ReleaseOldQoS2 bool

	// KeepAlive is the longest silence before a ping. Zero means a minute, and a
	// negative value turns pings off.
	KeepAlive time.Duration
	// ConnectTimeout bounds each attempt to connect. Zero means ten seconds, or
	// five with Fallbacks.
	ConnectTimeout time.Duration
	// ReplyTimeout is how long a broker that answers pings may take over a SUBACK or
	// an UNSUBACK. Zero means until the context's deadline, or ten seconds if it has none.
	// A reply that is behind unread deliveries is not late. A broker that sends nothing at
	// all gets twice as long, and then counts as lost, unless it may be slowing this
	// client's publishes. A publish has no limit.
	ReplyTimeout time.Duration
	// ReceiveMaximum is how many QoS 1 and 2 deliveries may be unacknowledged.
	// Zero means 1024. MQTT 3 has no way to tell the broker.
	ReceiveMaximum uint16
	// MaxInFlight is how many publishes may await a verdict, where the broker does
	// not ask for fewer. Zero means 1024, or 20 at QoS 2 on MQTT 3.
	MaxInFlight uint16
	// MaxUnsent is how many bytes may wait for the network before Publish blocks. The last message
	// may go over it. Zero means 256 KiB, which is also the most. A process with many clients may want less.
	MaxUnsent int
	// MaxUnread is for an application that may not call Receive while it waits for the broker.
	// The client reads 1 MiB ahead of Receive, and further only to find a reply. With MaxUnread,
	// it reads on while a Subscribe, an Unsubscribe, a verdict or a blocked Publish is awaited,
	// until this many bytes of deliveries are unread. It then drops the connection, and ends
	// with [ErrInboxFull]. The least is 1 MiB, and the last message may go over it.
	//
	// With zero the client stops at 32 MiB, and the reply waits until the application receives.
	// So does the reply to an Unsubscribe whose context has a deadline, which at worst times out.
	MaxUnread int

	// Connect holds the rarer properties of each CONNECT. MQTT 5 only.
	Connect ConnectProperties
	// These go with each SUBSCRIBE and each UNSUBSCRIBE. MQTT 5 only.
	SubscribeUserProperties, UnsubscribeUserProperties []UserProperty

	// NoReconnect makes the first lost connection end the client.
	NoReconnect bool
	// ReconnectTimeout ends the client when an outage has lasted this long, though
	// not before each other broker has been tried. Zero means that it keeps trying.
	ReconnectTimeout time.Duration
	// BeforeReconnect is called once for each lost connection that the client will replace. The
	// client stays away until it returns, which it must do when ctx ends. ReconnectTimeout starts afterwards.
	BeforeReconnect func(ctx context.Context, cause error)
	// OnRetry is called before each attempt to reconnect, with what went wrong
	// and the pause that follows. With Fallbacks an attempt is a round of the
	// brokers, and the pause may be zero. It must not block.
	OnRetry func(cause error, pause time.Duration)
	// OnReconnect is called when the client is connected and subscribed again.
	// Unless the session was resumed, what was published meanwhile is missed. It
	// must not block.
	OnReconnect func(resumed bool)
	// OnFailover is called only with Fallbacks: before each OnReconnect, and by Dial
	// if it skipped a broker. It must not block.
	OnFailover func(Failover)
	// OnWarning hears of what fails no call: a wait for the broker that has lasted five
	// seconds or half of ReplyTimeout, most often as a [*NoReplyError], a lower QoS after a reconnect,
	// properties that a DISCONNECT had no room for, and a ping of [Client.Shutdown] that got
	// no answer. It must not block, and calls may overlap.
	OnWarning func(error)
}

// ConnectProperties are what a client can tell an MQTT 5 broker as it connects.
type ConnectProperties struct {
	// MaxPacketSize, unless zero, has the broker drop what is larger instead of sending it.
	MaxPacketSize uint32
	// TopicAliasMaximum is how many topic aliases the broker may use.
	TopicAliasMaximum   uint16
	NoProblemInfo       bool // asks for no reason strings
	RequestResponseInfo bool
	// AuthMethod and AuthData suit a method that needs no further exchange, such as a token.
	AuthMethod string
	AuthData   []byte
	User       []UserProperty
}

func (p *ConnectProperties) check() error {
	if p.AuthData != nil && p.AuthMethod == "" {
		return errors.New("authentication data needs an authentication method")
	}
	return cmp.Or(
		checkText("authentication method", p.AuthMethod),
		checkBinary("authentication data", p.AuthData),
		checkUserProperties(p.User),
	)
}

func (c Config) withAddress() Config {
	if c.Dial == nil {
		c.Address = cmp.Or(c.Address, "localhost:1883")
		address := c.Address
		c.Dial = func(ctx context.Context) (net.Conn, error) {
			return new(net.Dialer).DialContext(ctx, "tcp", address)
		}
	}
	c.Address = cmp.Or(c.Address, "the broker")
	return c
}

func (c Config) withDefaults() Config {
	if len(c.Fallbacks) > 0 {
		c.ConnectTimeout = cmp.Or(c.ConnectTimeout, 5*time.Second)
	}
	c.KeepAlive = max(cmp.Or(c.KeepAlive, time.Minute), 0)
	c.ConnectTimeout = cmp.Or(c.ConnectTimeout, 10*time.Second)
	c.ReceiveMaximum = cmp.Or(c.ReceiveMaximum, 1024)
	// An MQTT 3.1 broker assigns no client ids, and allows 23 bytes in one.
	if c.ClientID == "" && c.Version == V31 && !c.Persistent {
		c.ClientID = "mq" + rand.Text()[:21]
	}
	return c
}

func (c *Config) check() error {
	switch {
	case c.Version != 0 && (c.Version < V31 || c.Version > V5):
		return fmt.Errorf("there is no MQTT protocol level %d", c.Version)
	case c.Persistent && c.ClientID == "":
		return errors.New("a persistent session needs a client id")
	case c.KeepAlive > 65535*time.Second:
		return fmt.Errorf("a keep-alive of %v is over MQTT's limit of 65535 seconds", c.KeepAlive)
	case c.ReplyTimeout < 0:
		return errors.New("a reply timeout cannot be negative")
	case c.MaxUnread != 0 && c.MaxUnread < inboxLimit:
		return fmt.Errorf("the limit on unread deliveries is %d bytes, but must be at least 1 MiB", c.MaxUnread)
	case c.MaxUnsent < 0:
		return errors.New("the limit on unsent bytes cannot be negative")
	case c.WillDelay < 0:
		return errors.New("a will delay cannot be negative")
	case c.Will != nil && c.Will.Properties.TopicAlias != 0:
		return errors.New("a will cannot have a topic alias")
	case c.Version != 0 && c.Version != V5 && c.needsV5() != "":
		return errNeedsV5(c.needsV5(), c.Version)
	}
	return cmp.Or(
		checkText("client id", c.ClientID),
		checkText("user name", c.Username),
		checkBinary("password", c.Password),
		c.Connect.check(),
		checkUserProperties(c.SubscribeUserProperties),
		checkUserProperties(c.UnsubscribeUserProperties),
		checkWill(c.Will),
	)
}

func checkWill(will *Message) error {
	if will == nil {
		return nil
	}
	if err := cmp.Or(will.Check(), checkBinary("payload", will.Payload)); err != nil {
		return fmt.Errorf("will: %w", err)
	}
	return nil
}

// keepsSession reports whether the session is meant to outlive a connection.
func (c *Config) keepsSession() bool { return c.Persistent || c.SessionExpiry > 0 }

// needsV5 names a setting that MQTT 3 cannot express, if there is one.
func (c *Config) needsV5() string {
	switch {
	case c.SessionExpiry != 0:
		return "a session expiry"
	case c.Will != nil && (c.WillDelay != 0 || !c.Will.Properties.isZero()):
		return "a will with a delay or properties"
	case !reflect.ValueOf(c.Connect).IsZero() || len(c.SubscribeUserProperties)+len(c.UnsubscribeUserProperties) > 0:
		return "a packet with properties"
	case c.Password != nil && c.Username == "":
		return "a password without a user name"
	}
	return ""
}

// wholeSeconds converts an interval for a packet. It rounds up, so that a short one does not turn into "none".
func wholeSeconds(d time.Duration) uint32 {
	return uint32(min(math.Ceil(d.Seconds()), wire.NeverExpires))
}
