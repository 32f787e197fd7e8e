package embedbroker

import (
	"cmp"
	"context"
	"net"
	"time"

	"example.com/mq/internal/broker/clock"
	"example.com/mq/internal/broker/outbox"
	"example.com/mq/internal/broker/routing"
	"example.com/mq/internal/mqtt/wire"
	"example.com/mq/internal/net/netio"
)

// A grant is who a client has proved to be, and what it may do, under one [Access].
type grant struct {
	issuer      *Access
	user        string
	permissions routing.Permissions
}

// mayReplace reports whether the client may take s over or end it. Anyone could have made
// an anonymous session, so one of those keeps no user from a client id.
func (g grant) mayReplace(s *routing.Session) bool { return g.mayResume(s) || s.User() == "" }

// mayResume reports whether the client may go on with s. A broker that authenticates nobody
// lets anyone resume a session, even one that was stored with an owner.
func (g grant) mayResume(s *routing.Session) bool {
	return g.user == s.User() || g.issuer.Authenticate == nil
}

// authenticate runs outside the lock, since a password's hash takes long.
func (c *conn) authenticate(p *wire.Connect) (grant, error) {
	b := c.broker
	if b.limitsCheckOf(p) {
		queued := time.Now()
		if err := c.awaitPasswordCheck(); err != nil {
			return grant{}, err
		}
		defer func() { <-b.passwordChecks }()
		c.attempt.queuedFor += time.Since(queued)
	}
	access := b.access.Load()
	user, err := c.checkCredentials(access, p)
	if err != nil {
		return grant{}, err
	}
	return grant{access, user, access.authorize(user, c.id)}, nil
}

func (c *conn) checkCredentials(access *Access, p *wire.Connect) (user string, err error) {
	if access.Authenticate == nil {
		return "", nil
	}
	a := c.attempt
	ctx, cancel := context.WithDeadline(a.ctx, a.started.Add(c.broker.config.ConnectTimeout+a.queuedFor))
	defer cancel()
	user, err = access.Authenticate(ctx, c.credentialsOf(p))
	switch {
	case err == nil:
		return user, nil
	case ctx.Err() != nil:
		return "", wire.Errorf(wire.ServerBusy, "the credentials could not be checked in time")
	}
	// "Bad user name or password" would tell more, but scripts know this code from mosquitto.
	return "", wire.Errorf(wire.NotAuthorized, "%v", err)
}

func (c *conn) credentialsOf(p *wire.Connect) Credentials {
	credentials := Credentials{
		ClientID: cmp.Or(p.ClientID, c.id), Password: p.Password, Certificate: netio.VerifiedPeer(c.nc),
		Address: c.nc.RemoteAddr(), LocalAddress: netio.Innermost(c.nc).LocalAddr(),
		HasUsername: p.Username != nil, AssignedID: p.ClientID == "",
		Version: int(p.Version), KeepAlive: clock.Seconds(uint32(p.KeepAlive)),
	}
	if p.Username != nil {
		credentials.Username = *p.Username
	}
	return credentials
}

// imposedID returns the id that [Access.ClientID] gives a client, or "".
func (c *conn) imposedID(p *wire.Connect) string {
	choose := c.broker.access.Load().ClientID
	if choose == nil {
		return ""
	}
	return choose(c.credentialsOf(p))
}

// limitsCheckOf reports whether a CONNECT counts towards [Config.MaxPasswordChecks].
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
	hasGivenUp := c.probeHangUp()
	if hasGivenUp {
		<-checks
		return wire.Errorf(wire.ServerBusy, "it hung up while it waited to have its password checked")
	}
	return nil
}

// probeHangUp reports whether the client has closed the connection and left nothing to
// publish. To find out, it may read what follows the CONNECT.
func (c *conn) probeHangUp() bool {
	if !netio.PeerHasClosed(c.nc) {
		return false
	}
	if len(c.in.Buffered()) == 0 {
		_ = c.nc.SetReadDeadline(time.Now().Add(outbox.LingerTimeout)) // the time to connect may have passed
		_ = c.in.FillSparingly()
	}
	rest := c.in.Buffered()
	return len(rest) == 0 || wire.TypeOf(rest[0]) == wire.TypeDisconnect
}
