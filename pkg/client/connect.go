package client

import (
	"context"
	"errors"
	"fmt"

	"example.com/mq/internal/mqtt/pahoconn"
	"example.com/mq/internal/mqtt/wire"
)

// This file makes a connection: it goes through the brokers, and for each through the versions.

// connectAny tries the brokers that are left in the round, until one accepts. An error is
// final if it rules out any further attempt.
func (c *Client) connectAny(ctx context.Context, resume bool) (conn *connection, final bool, err error) {
	var failures attemptsError
	for s := c.servers.next(); s != nil; s = c.servers.next() {
		conn, err = c.negotiate(ctx, s, resume)
		if err == nil {
			conn.skipped = failures
			return conn, false, nil
		}
		failures = append(failures, err)
		c.servers.noteReferral(err)
		final = !c.servers.mayRetry(err)
		if final || ctx.Err() != nil {
			break
		}
	}
	if len(failures) == 1 || ctx.Err() != nil {
		return nil, final, err
	}
	return nil, final, failures
}

// negotiate connects to one broker. It chooses the version, unless the application or an
// earlier connection to that broker has.
func (c *Client) negotiate(ctx context.Context, s *server, resume bool) (*connection, error) {
	switch {
	case s.known:
		return c.connect(ctx, newConnection(s, s.version, s.asBridge), resume)
	case s.version != 0:
		return c.connectWithVersion(ctx, s, s.version, resume)
	}
	conn, err := c.connectWithVersion(ctx, s, V5, resume)
	if !mayRefuseLevel(err) {
		return conn, err
	}
	if feature := s.config.needsV5(); feature != "" {
		return nil, fmt.Errorf("%w; %s needs MQTT 5", err, feature)
	}
	return c.connectWithVersion(ctx, s, V311, resume)
}

// connectWithVersion tries the flag of Config.Bridge first, where that applies.
func (c *Client) connectWithVersion(ctx context.Context, s *server, v Version, resume bool) (*connection, error) {
	if c.config.Bridge && v != V5 {
		conn, err := c.connect(ctx, newConnection(s, v, true), resume)
		if !mayRefuseLevel(err) {
			return conn, err
		}
	}
	return c.connect(ctx, newConnection(s, v, false), resume)
}

// mayRefuseLevel reports whether err is how a broker answers a CONNECT whose protocol
// level it does not know. Some send a refusal, and others just hang up.
func mayRefuseLevel(err error) bool {
	refusal, isRefusal := errors.AsType[*RefusedError](err)
	return errors.Is(err, ErrHungUp) || isRefusal && refusal.meaning() == wire.UnsupportedVersion
}

// connect makes one attempt, within the connect timeout.
func (c *Client) connect(ctx context.Context, attempt *connection, resume bool) (*connection, error) {
	timeout := c.config.ConnectTimeout
	ctx, cancel := context.WithTimeoutCause(ctx, timeout, fmt.Errorf("no answer within %v", timeout))
	defer cancel()
	conn, err := c.handshake(ctx, attempt, resume)
	if _, isRefusal := errors.AsType[*RefusedError](err); err == nil || isRefusal {
		return conn, err
	}
	if ctx.Err() != nil {
		err = context.Cause(ctx)
	}
	return nil, fmt.Errorf("cannot connect to %s: %w", attempt.address(), trimNetworkError(err))
}

// handshake dials, and exchanges CONNECT and CONNACK. When it succeeds, HandleConnack has
// made the connection the client's current one.
func (c *Client) handshake(ctx context.Context, conn *connection, resume bool) (*connection, error) {
	s, v := conn.server, conn.version
	network, err := s.config.Dial(ctx)
	if err != nil {
		return nil, err
	}
	packet := s.config.connectPacket(c.clientIDFor(s), resume)
	packet.Bridge = conn.asBridge
	conn.pahoConn = pahoconn.New(network, wire.Version(v), c.session, &handler{c, conn, packet})
	err = conn.pahoConn.Connect(ctx, packet)
	if connack, isRefusal := errors.AsType[*pahoconn.RefusedError](err); isRefusal {
		refusal := c.servers.refusal(OpConnect, s.config.Address, connack.Code, connack.Properties)
		if v != V5 {
			refusal.Code = connack.Code.ReturnCode()
		}
		return nil, refusal
	}
	if errors.Is(err, pahoconn.ErrAuthChallenge) {
		return nil, ErrAuthChallenge
	}
	if err != nil {
		return nil, err
	}
	s.version, s.asBridge, s.known = v, conn.asBridge, true
	return conn, nil
}

// clientIDFor returns the client id to give a broker. An id that one broker assigned may
// be some other client's at another, so it goes there only if the session is to be resumed.
func (c *Client) clientIDFor(s *server) string {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.last != nil && c.last.server != s && !c.config.keepsSession() {
		return c.config.ClientID
	}
	return c.clientID
}

func (c *Config) connectPacket(clientID string, resume bool) *wire.Connect {
	p := &wire.Connect{
		ClientID:   clientID,
		CleanStart: !resume,
		KeepAlive:  uint16(wholeSeconds(c.KeepAlive)),
		Password:   c.Password,
		Properties: c.Connect.encode().WithInt(wire.ReceiveMaximum, uint32(c.ReceiveMaximum)),
	}
	if c.Username != "" {
		p.Username = new(c.Username)
	}
	if c.SessionExpiry > 0 {
		p.Properties = p.Properties.WithInt(wire.SessionExpiry, wholeSeconds(c.SessionExpiry))
	} else if c.Persistent && c.SessionExpiry == 0 {
		p.Properties = p.Properties.WithInt(wire.SessionExpiry, wire.NeverExpires)
	}
	if c.Will != nil {
		p.Will = new(c.Will.packet())
		if c.WillDelay > 0 {
			p.Will.Properties = p.Will.Properties.WithInt(wire.WillDelay, wholeSeconds(c.WillDelay))
		}
	}
	return p
}

func (p *ConnectProperties) encode() (encoded wire.Properties) {
	if p.MaxPacketSize > 0 {
		encoded = encoded.WithInt(wire.MaximumPacketSize, p.MaxPacketSize)
	}
	if p.TopicAliasMaximum > 0 {
		encoded = encoded.WithInt(wire.TopicAliasMaximum, uint32(p.TopicAliasMaximum))
	}
	if p.NoProblemInfo {
		encoded = encoded.WithInt(wire.RequestProblemInfo, 0)
	}
	if p.RequestResponseInfo {
		encoded = encoded.WithInt(wire.RequestResponseInfo, 1)
	}
	if p.AuthMethod != "" {
		encoded = encoded.WithText(wire.AuthenticationMethod, p.AuthMethod)
	}
	if len(p.AuthData) > 0 {
		encoded = encoded.With(wire.AuthenticationData, wire.Value{Bytes: p.AuthData})
	}
	return withUserProperties(encoded, p.User)
}
