package embedbroker

import (
	"cmp"
	"context"
	"crypto/x509"
	"net"
	"time"

	"example.com/mq/internal/mqtt/wire"
	"example.com/mq/internal/net/netio"
	"example.com/mq/pkg/match"
)

// Access says who may connect, and what they may do. The zero Access lets
// everyone do everything. Both functions are called concurrently, and routing
// goes on meanwhile.
type Access struct {
	// Authenticate returns the user that the credentials prove, or "" to let the
	// client in as anonymous. The text of an error is logged and sent to the client.
	// The context ends when the client's time to connect does.
	//
	// A session belongs to the user that made it, and no other can use its client id.
	Authenticate func(context.Context, Credentials) (user string, err error)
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
	b.settingAccess.Lock()
	defer b.settingAccess.Unlock()
	isRevoked := map[string]bool{}
	for _, user := range revoked {
		isRevoked[user] = true
	}
	b.lock()
	b.access.Store(&access)
	owners := make(map[*session]string, len(b.sessions))
	for _, s := range b.sessions {
		owners[s] = s.user
	}
	b.unlock()
	for s, user := range owners {
		permissions := access.authorize(user, s.id)
		if b.lock(); s.user == user { // or else it has just been given the new ones
			s.permit(permissions)
		}
		if s.conn != nil && isRevoked[s.user] {
			s.conn.end(wire.Errorf(wire.NotAuthorized, "its access was revoked"))
		}
		b.unlock()
	}
	b.lock()
	defer b.unlock()
	for g := range b.groups {
		g.reconsider()
		g.dispatch()
	}
}

func (a *Access) authorize(user, clientID string) Permissions {
	if a.Authorize == nil {
		return nil
	}
	return a.Authorize(user, clientID)
}

// A pass is what an [Access] has made of a client.
type pass struct {
	issuer      *Access
	user        string
	permissions Permissions
}

// obtainPass runs outside the lock, since a password's hash takes long.
func (c *conn) obtainPass(p *wire.Connect) (pass, error) {
	b := c.broker
	if b.limitsCheckOf(p) {
		queued := time.Now()
		err := c.awaitPasswordCheck()
		if err != nil {
			return pass{}, err
		}
		defer func() { <-b.passwordChecks }()
		c.attempt.queued += time.Since(queued)
	}
	access := b.access.Load()
	if access.Authenticate == nil {
		return pass{access, "", access.authorize("", c.id)}, nil
	}
	ctx, cancel := context.WithDeadline(c.attempt.ctx, c.attempt.started.Add(b.config.ConnectTimeout+c.attempt.queued))
	defer cancel()
	user, err := access.Authenticate(ctx, Credentials{
		ClientID: c.id, Username: *cmp.Or(p.Username, new("")), Password: p.Password,
		Certificate: netio.VerifiedPeer(c.nc), Address: c.nc.RemoteAddr(),
	})
	switch {
	case err != nil && ctx.Err() != nil:
		return pass{}, wire.Errorf(wire.ServerBusy, "the credentials could not be checked in time")
	case err != nil: // 0x86 would tell more, but scripts know mosquitto's 0x87
		return pass{}, wire.Errorf(wire.NotAuthorized, "%v", err)
	}
	return pass{access, user, access.authorize(user, c.id)}, nil
}

func (b *Broker) limitsCheckOf(p *wire.Connect) bool {
	return p.Username != nil && b.passwordChecks != nil
}

// awaitPasswordCheck takes one of the places in passwordChecks. A client that has given
// up meanwhile costs no check, or a fleet that keeps retrying might never get through.
func (c *conn) awaitPasswordCheck() error {
	checks := c.broker.passwordChecks
	select {
	case checks <- struct{}{}:
		return nil
	default:
	}
	select {
	case checks <- struct{}{}:
	case <-c.attempt.ctx.Done():
		return net.ErrClosed
	}
	if c.hasGivenUp() {
		<-checks
		return wire.Errorf(wire.ServerBusy, "it hung up while it waited to have its password checked")
	}
	return nil
}

// mayReplace reports whether the holder may take s, or end it. Anyone could have
// made an anonymous session, so that keeps no user from an id.
func (p pass) mayReplace(s *session) bool { return p.mayResume(s) || s.user == "" }

// mayResume lets sessions that were stored with an owner be used where nobody can prove a name.
func (p pass) mayResume(s *session) bool { return p.user == s.user || p.issuer.Authenticate == nil }

// permit gives the session new permissions. Each message is checked from then on,
// until the client subscribes again.
func (s *session) permit(permissions Permissions) {
	s.permissions = permissions
	for _, sub := range s.subscriptions {
		sub.allReadable = false
	}
}

func (s *session) mayReceive(m *message) bool {
	return s.permissions == nil || s.permissions.MayReceive(m.topic)
}

func (sub *subscription) mayReceive(m *message) bool {
	return sub.allReadable || sub.session.mayReceive(m)
}

// checkPermission returns why the client may not publish to a topic.
func (b *Broker) checkPermission(clientID string, permissions Permissions, topic string) *wire.Error {
	switch {
	case match.Reserved(topic) && !b.config.NoSys && sysBranch.Match(topic) && !isStateTopicOf(clientID, topic):
		return wire.Errorf(wire.NotAuthorized, "%.120q is under $SYS, where a client may publish only its own state", topic)
	case permissions != nil && !permissions.MayPublish(topic):
		return wire.Errorf(wire.NotAuthorized, "it may not publish to %.120q", topic)
	}
	return nil
}
