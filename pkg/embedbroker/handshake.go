package embedbroker

import (
	"bytes"
	"cmp"
	"log/slog"
	"net"
	"time"

	"example.com/mq/internal/mqtt/wire"
	"example.com/mq/internal/net/netio"
)

// handshake reads the CONNECT and answers it.
func (c *conn) handshake() error {
	connect, err := c.receiveConnect()
	if err != nil {
		return err
	}
	for {
		holder, err := c.obtainPass(connect)
		if err != nil {
			return err
		}
		c.awaitEarlierAttempts()
		admitted, err := c.admit(connect, holder)
		if admitted || err != nil {
			return err
		}
	}
}

// receiveConnect returns a CONNECT that is worth checking the credentials of.
func (c *conn) receiveConnect() (*wire.Connect, error) {
	b, p := c.broker, new(wire.Connect)
	version, size, err := c.readConnect(p)
	if err == nil {
		c.awaitEarlierConnects()
	}

	b.lock()
	defer b.unlock()
	c.version = b.versionToAnswer(version)
	c.maxPacketSize = int(min(p.Properties.Int(wire.MaximumPacketSize, wire.MaxPacketSize), wire.MaxPacketSize))
	switch {
	case err != nil:
		return nil, err
	case c.ended():
		return nil, net.ErrClosed
	}
	b.stats.In.count(size, 0)
	c.id = p.ClientID
	if c.id == "" { // [MQTT-3.1.3-6]
		c.id = c.makeUpID(p)
	}
	if refusal := cmp.Or(b.checkVersion(p.Version), checkConnect(p), b.checkClientID(c.id), c.checkConnackFits(p)); refusal != nil {
		return nil, refusal
	}
	refusal := c.enlistAsChecking(p, size+len(c.in.Buffered()))
	if refusal != nil {
		return nil, refusal
	}
	c.queueAttempt(p)
	return p, nil
}

// readConnect fills in as much of p as it can. The version is the one to answer in, or
// zero for no answer.
func (c *conn) readConnect(p *wire.Connect) (version wire.Version, size int, err error) {
	for {
		if c.in.AwaitUnread() {
			c.attempt.reading.Store(true)
		}
		err := c.in.FillSparingly()
		if err != nil {
			return 0, 0, err
		}
		buffered := c.in.Buffered()
		if wire.TypeOf(buffered[0]) != wire.TypeConnect { // [MQTT-3.1.0-1]
			return 0, 0, wire.Errorf(wire.ProtocolError, "it began with %.8q, which is not an MQTT CONNECT", buffered)
		}
		version := wire.ConnectVersion(buffered)
		frame, size, refusal := wire.Split(buffered, min(c.broker.config.MaxPacketSize, maxConnectSize))
		switch {
		case refusal != nil:
		case size == 0:
			refusal = wire.CheckHeader(buffered, version)
		default:
			if c.broker.passwordChecks != nil { // hasGivenUp may read on while p is in use
				frame, _, _ = wire.Split(bytes.Clone(buffered[:size]), size)
			}
			refusal = p.Decode(frame, 0)
		}
		if refusal != nil {
			return version, 0, refusal
		}
		if size > 0 {
			c.in.Discard(size)
			return version, size, nil
		}
		c.notePartialConnect(len(buffered))
	}
}

func (c *conn) notePartialConnect(buffered int) {
	c.broker.lock()
	defer c.broker.unlock()
	switch {
	case c.ended() || c.in.HasUnread() || netio.PeerHasClosed(c.nc): // the next read will not wait
	case buffered > maxOpeningBytes:
		c.enlistAsSurplus(buffered)
	default:
		c.attempt.caughtUp()
	}
}

// checkConnect finds the faults of the packet itself.
func checkConnect(p *wire.Connect) *wire.Error {
	switch {
	case p.Properties.Has(wire.AuthenticationMethod):
		return wire.Errorf(wire.BadAuthenticationMethod, "enhanced authentication is not supported")
	case p.Properties.Has(wire.AuthenticationData):
		return wire.Errorf(wire.ProtocolError, "authentication data without a method")
	case p.ClientID == "" && (p.Version == wire.V31 || p.Version == wire.V311 && !p.CleanStart):
		return wire.Errorf(wire.ClientIDNotValid, "MQTT %v needs a client id here", p.Version)
	}
	return nil
}

// admit gives c its session. It does not, and has no error, if the rules have changed
// and the client has to be checked again.
func (c *conn) admit(p *wire.Connect, holder pass) (admitted bool, err error) {
	b := c.broker
	b.lock()
	defer b.unlock()
	var drained *conn
	for holder.issuer == b.access.Load() {
		will, err := c.checkAdmission(p, holder, drained != nil)
		if err != nil {
			return false, err
		}
		switch old := b.connOf(c.id); {
		case old == nil || old == drained:
			c.accept(p, holder, will)
			if drained != nil {
				c.inheritHold(drained.takeover.hold)
			}
			return true, nil
		case old.takeover != nil:
			old.awaitTakeover()
		default:
			drained = old
			old.drain()
			defer old.finishTakeover()
		}
	}
	return false, nil
}

// connOf returns nil for a client that is not connected.
func (b *Broker) connOf(id string) *conn {
	if s := b.sessions[id]; s != nil {
		return s.conn
	}
	return nil
}

// checkAdmission returns the client's will, or why it cannot be let in. One that has
// waited for its old connection to end keeps that one's place among the connections.
func (c *conn) checkAdmission(p *wire.Connect, holder pass, hasPlace bool) (*message, error) {
	b := c.broker
	if c.ended() {
		return nil, net.ErrClosed
	}
	will, refusal := c.checkWill(p.Will, holder)
	old := b.sessions[c.id]
	switch {
	case refusal != nil:
	case old != nil && !holder.mayReplace(old):
		refusal = wire.Errorf(wire.NotAuthorized, "the client id belongs to another user's session")
	case b.stats.Connections+b.keptPlaces >= b.config.MaxConnections && !hasPlace && b.connOf(c.id) == nil:
		refusal = wire.Errorf(wire.QuotaExceeded, "the limit of %d connections is reached", b.config.MaxConnections)
	case requestedExpiry(p) != 0:
		refusal = b.checkRoomForSession(sessionCost(c.id, holder.user, will), will, old)
	}
	if refusal != nil {
		return nil, refusal
	}
	return will, nil
}

// checkWill keeps a denied will under [DropWhenDenied], since the rules that count are
// those in force when it is due.
func (c *conn) checkWill(will *wire.Publish, holder pass) (*message, *wire.Error) {
	if will == nil {
		return nil, nil
	}
	b := c.broker
	will.Topic = b.deliveredTopic(will.Topic)
	refusal := b.checkPublish(will)
	if refusal == nil && b.config.WhenDenied == CloseWhenDenied {
		refusal = b.checkPermission(c.id, holder.permissions, will.Topic)
		if refusal != nil && isStateTopicOf(c.id, will.Topic) {
			refusal.Detail += ", where a bridge reports its state; add a rule for that, or use --when-denied drop"
		}
	}
	if refusal != nil {
		return nil, wire.Errorf(refusal.Code, "will: %s", refusal.Detail)
	}
	scratch := *will
	scratch.Properties = bytes.Clone(will.Properties) // set rewrites them
	var borrowed message
	borrowed.set(&scratch, c.id)
	return borrowed.keep(), nil
}

func requestedExpiry(p *wire.Connect) uint32 {
	if p.Version != wire.V5 && !p.CleanStart {
		return wire.NeverExpires
	}
	return p.Properties.Int(wire.SessionExpiry, 0)
}

func (c *conn) accept(p *wire.Connect, holder pass, will *message) {
	b := c.broker
	c.delist()
	c.endAttempt()
	c.attempt = nil
	_ = c.nc.SetWriteDeadline(time.Time{})
	b.sequence++
	c.number = b.sequence
	connack := wire.Connack{Properties: c.announceQuirks(c.negotiate(p))}
	c.clampKeepAlive()

	old := b.sessions[c.id]
	replacesStored := old != nil && old.record != 0
	if old != nil && old.conn != nil {
		old.conn.endByTakeover()
	}
	if old := b.sessions[c.id]; old != nil && (p.CleanStart || !holder.mayResume(old)) {
		old.end()
	}
	s := b.sessions[c.id]
	connack.SessionPresent = s != nil
	if s == nil {
		s = b.newSession(c.id, holder.user)
	}
	s.user = holder.user
	s.permit(holder.permissions)
	s.attach(c)
	s.expiry, s.will, s.willDelay = b.sessionExpiry(p), will, 0
	if will != nil {
		s.willDelay = p.Will.Properties.Int(wire.WillDelay, 0)
		c.warnIfDenied(will)
	}
	s.recharge()

	c.saveAccepted(replacesStored)
	c.greeted = true
	c.reply(&connack)
	c.logConnected(connack.SessionPresent)
	s.forgetOutdatedState()
	s.announceState()
	for g := range s.groups {
		g.dispatch()
	}
	s.pump()
	c.awaitPackets()
}

func (c *conn) warnIfDenied(will *message) {
	if denial := c.broker.checkPermission(c.id, c.session.permissions, will.topic); denial != nil {
		c.broker.log(slog.LevelWarn, "its will would be dropped", "client", c.id, "reason", denial.Error())
	}
}

func (c *conn) logConnected(resumed bool) {
	if !c.broker.logs(slog.LevelInfo) {
		return
	}
	args := []any{"client", c.id, "address", c.nc.RemoteAddr().String(), "mqtt", c.version.String(), "resumed", resumed}
	if user := c.session.user; user != "" {
		args = append(args, "user", user)
	}
	if c.isBridge {
		args = append(args, "bridge", true)
	}
	c.broker.log(slog.LevelInfo, "connected", args...)
}
