package embedbroker

import (
	"bytes"
	"fmt"
	"log/slog"
	"net"
	"time"

	"example.com/mq/internal/broker/message"
	"example.com/mq/internal/broker/routing"
	"example.com/mq/internal/broker/sys"
	"example.com/mq/internal/mqtt/wire"
)

// maxClaimedUser, in characters, keeps a name that is only shown from needing a place in the budget.
const maxClaimedUser = 128

// admit gives c its session, once any connection that has it now has been read to its end.
// It returns false and no error if the access rules have changed, and the client has to be
// authenticated again.
func (c *conn) admit(p *wire.Connect, g grant) (admitted bool, err error) {
	b := c.broker
	b.mu.Lock()
	defer b.mu.Unlock()
	var drained *conn
	// Each wait gives up the lock, so every check is made again afterwards.
	for g.issuer == b.access.Load() {
		terms, err := c.checkAdmission(p, g, drained != nil)
		if err != nil {
			return false, err
		}
		switch old := b.connOf(c.id); {
		case old == nil || old == drained:
			c.accept(p, g, terms)
			if drained != nil {
				c.Publisher.Inherit(drained.takeover.hold)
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
func (b *Broker) connOf(clientID string) *conn {
	s := b.router.Session(clientID)
	if s == nil {
		return nil
	}
	c, _ := s.Conn().(*conn)
	return c
}

// checkAdmission returns the terms of the client's session, or why it cannot be let in. A client
// that has waited for its old connection to end has that one's place among the connections.
func (c *conn) checkAdmission(p *wire.Connect, g grant, hasPlace bool) (routing.Terms, error) {
	b := c.broker
	terms := routing.Terms{ClientID: c.id, User: g.user, Permissions: g.permissions, Expiry: b.sessionExpiry(p)}
	if c.ended() {
		return terms, net.ErrClosed
	}
	if g.user == "" && p.Username != nil {
		terms.ClaimedUser = fmt.Sprintf("%.*s", maxClaimedUser, *p.Username)
	}
	if p.Will != nil {
		will, refusal := c.checkWill(p.Will, g)
		if refusal != nil {
			return terms, refusal
		}
		terms.Will = will
		terms.WillDelay = p.Will.Properties.Int(wire.WillDelay, 0)
	}
	if old := b.router.Session(c.id); old != nil && !g.mayReplace(old) {
		return terms, wire.Errorf(wire.NotAuthorized, "the client id belongs to another user's session")
	}
	isFull := b.router.Connected()+b.inTakeover >= b.config.MaxConnections
	if isFull && !hasPlace && b.connOf(c.id) == nil {
		return terms, wire.Errorf(wire.QuotaExceeded, "the limit of %d connections is reached", b.config.MaxConnections)
	}
	if refusal := b.router.CheckRoomForSession(terms); refusal != nil {
		return terms, refusal
	}
	return terms, nil
}

// checkWill returns the will as a message that owns its bytes. Under [DropWhenDenied] it
// accepts one that is denied, since the rules that count are those in force when it is due.
func (c *conn) checkWill(will *wire.Publish, g grant) (*message.Message, *wire.Error) {
	b := c.broker
	will.Topic = b.deliveredTopic(will.Topic)
	refusal := b.checkPublish(will)
	if refusal == nil && b.config.WhenDenied == CloseWhenDenied {
		refusal = b.router.CheckPermission(c.id, g.permissions, will.Topic)
		if refusal != nil && sys.IsStateTopicOf(c.id, will.Topic) {
			refusal.Detail += ", where a bridge reports its state; add a rule for that, or use --when-denied drop"
		}
	}
	if refusal != nil {
		return nil, wire.Errorf(refusal.Code, "will: %s", refusal.Detail)
	}
	copied := *will
	copied.Properties = bytes.Clone(will.Properties) // Set rewrites them
	var borrowed message.Message
	borrowed.Set(&copied, c.id)
	return borrowed.Keep(), nil
}

// accept connects c to its session, and sends the CONNACK and what has waited for the client.
func (c *conn) accept(p *wire.Connect, g grant, terms routing.Terms) {
	b := c.broker
	b.pending.remove(c)
	c.endAttempt()
	c.attempt = nil
	_ = c.nc.SetWriteDeadline(time.Time{})
	properties := c.negotiate(p)
	properties = c.announceQuirks(properties)
	c.clampKeepAlive()

	hadStoredSession := c.endPrevious(p, g)
	s, resumed := b.router.Connect(&c.Client, terms)
	c.session = s
	c.warnIfWillIsDenied(terms)
	c.connackCommit = s.SaveConnect(hadStoredSession)
	c.Outbox.GateOn(c.connackCommit)
	c.Outbox.Reply(&wire.Connack{SessionPresent: resumed, Properties: properties})
	c.accepted = true
	c.logConnected(resumed)
	b.router.StartSending(s)
	c.resetReadDeadline()
}

// endPrevious ends the client's old connection, and its old session unless that is to be resumed.
func (c *conn) endPrevious(p *wire.Connect, g grant) (hadStoredSession bool) {
	b := c.broker
	old := b.router.Session(c.id)
	if old == nil {
		return false
	}
	hadStoredSession = old.IsStored()
	if oldConn := b.connOf(c.id); oldConn != nil {
		oldConn.endByTakeover()
	}
	old = b.router.Session(c.id) // it may have ended with its connection
	if old != nil && (p.CleanStart || !g.mayResume(old)) {
		b.router.EndSession(old)
	}
	return hadStoredSession
}

func (c *conn) warnIfWillIsDenied(t routing.Terms) {
	if t.Will == nil {
		return
	}
	if denial := c.broker.router.CheckPermission(c.id, t.Permissions, t.Will.Topic); denial != nil {
		c.broker.report.Log(slog.LevelWarn, "its will would be dropped", "client", c.id, "reason", denial.Error())
	}
}

func (c *conn) logConnected(resumed bool) {
	report := c.broker.report
	if !report.Logs(slog.LevelInfo) {
		return
	}
	args := []any{"client", c.id, "address", c.nc.RemoteAddr().String(), "mqtt", c.version().String(), "resumed", resumed}
	if user := c.session.User(); user != "" {
		args = append(args, "user", user)
	}
	if c.isBridge {
		args = append(args, "bridge", true)
	}
	report.Log(slog.LevelInfo, "connected", args...)
}
