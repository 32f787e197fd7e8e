package embedbroker

import (
	"context"
	"crypto/x509"
	"net"
	"time"

	"example.com/mq/internal/broker/routing"
	"example.com/mq/internal/mqtt/wire"
	"example.com/mq/pkg/match"
)

// Access says who may connect, and what they may do. The zero Access lets
// everyone do everything. The functions are called concurrently, and routing
// goes on meanwhile.
type Access struct {
	// Authenticate returns the user that the credentials prove, or "" to let the
	// client in as anonymous. The text of an error is logged and sent to the client.
	// The context ends when the client's time to connect does.
	//
	// A session belongs to the user that made it, and no other can use its client id.
	Authenticate func(context.Context, Credentials) (user string, err error)
	// ClientID, if set, returns the id that a client is to have in place of its own, or "" to leave
	// that. It is called before Authenticate, which still gets the id that the client sent.
	ClientID func(Credentials) string
	// Authorize returns what one session may do. Nil allows everything.
	Authorize func(user, clientID string) Permissions
}

// Credentials are what a client presents as it connects.
type Credentials struct {
	ClientID    string            // the assigned one, if the client sent none
	Username    string            // empty if it sent none
	Password    []byte            // nil if it sent none
	Certificate *x509.Certificate // nil unless the TLS handshake verified one
	Address     net.Addr

	LocalAddress net.Addr      // the broker's end, which tells listeners apart
	HasUsername  bool          // it sent a user name, though that may be empty
	AssignedID   bool          // it sent no client id
	Version      int           // the protocol level: 3 for MQTT 3.1, 4 for 3.1.1, or 5
	KeepAlive    time.Duration // as it asked; zero for none
}

// Permissions are asked about real topics, never ones with a group's prefix. A
// broker calls them one at a time, with routing held up, so they must be quick.
// They must not keep a topic, whose memory is reused.
type Permissions interface {
	MayPublish(topic string) bool
	MayReceive(topic string) bool
	// Readable reports whether MayReceive allows some of the topics that the filter
	// matches, and whether all. With none, the subscription is refused. With all,
	// its messages need no further check.
	Readable(filter match.Filter) (some, all bool)
}

// SysPermissions are [Permissions] that can open topics under $SYS, where a client
// may otherwise publish only its own state. MayPublish must allow them too.
type SysPermissions interface {
	Permissions
	MayPublishToSys(topic string) bool
}

// A Denial is a way to treat an MQTT 3 publish at QoS 1 or 2, or a will, that is
// not permitted. Neither has an answer that refuses it and keeps the client.
type Denial string

// The ways to deny.
const (
	// CloseWhenDenied closes or refuses the connection, so every acknowledgement is true.
	CloseWhenDenied Denial = "close"
	// DropWhenDenied keeps the client, as mosquitto does. The message is
	// acknowledged, and then dropped, counted and logged.
	DropWhenDenied Denial = "drop"
)

// SetAccess replaces [Config.Access], and disconnects the revoked users. Once it
// has returned, the new permissions apply to every session, and to what is queued.
func (b *Broker) SetAccess(access Access, revoked ...string) {
	isRevoked := map[string]bool{}
	for _, user := range revoked {
		isRevoked[user] = true
	}
	b.SetAccessFunc(access, func(user string) bool { return isRevoked[user] })
}

// SetAccessFunc is [Broker.SetAccess] for revoked users that cannot be listed. It calls
// isRevoked with routing held up, and with "" for an anonymous client.
func (b *Broker) SetAccessFunc(access Access, isRevoked func(user string) bool) {
	b.settingAccess.Lock()
	defer b.settingAccess.Unlock()

	b.mu.Lock()
	b.access.Store(&access)
	owners := map[*routing.Session]string{}
	for s := range b.router.Sessions() {
		owners[s] = s.User()
		b.mu.yield() // a session that is made meanwhile has the new rules, and may be left out
	}
	b.mu.Unlock()

	for s, user := range owners {
		permissions := access.authorize(user, s.ID()) // outside the lock, so that routing goes on
		b.mu.Lock()
		if s.User() == user { // or else another user has connected meanwhile, under the new rules
			s.SetPermissions(permissions)
		}
		if c := s.Conn(); c != nil && isRevoked(s.User()) {
			c.End(wire.Errorf(wire.NotAuthorized, "its access was revoked"))
		}
		b.mu.Unlock()
	}

	b.mu.Lock()
	defer b.mu.Unlock()
	b.router.RetryUndeliverable(b.mu.yield)
}

func (a *Access) authorize(user, clientID string) routing.Permissions {
	if a.Authorize == nil {
		return nil
	}
	return a.Authorize(user, clientID)
}
