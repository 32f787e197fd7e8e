package embedbroker

import (
	"bytes"
	"cmp"
	"net"

	"example.com/mq/internal/mqtt/wire"
	"example.com/mq/internal/net/netio"
)

// handshake reads the CONNECT and answers it. The steps are in this file, authenticate.go and admit.go.
func (c *conn) handshake() error {
	connect, err := c.receiveConnect()
	if err != nil {
		return err
	}
	for {
		g, err := c.authenticate(connect)
		if err != nil {
			return err
		}
		c.awaitEarlierAttempts()
		admitted, err := c.admit(connect, g)
		if admitted || err != nil {
			return err
		}
	}
}

// receiveConnect returns a CONNECT that is worth checking the credentials of.
func (c *conn) receiveConnect() (*wire.Connect, error) {
	b, p := c.broker, new(wire.Connect)
	version, size, err := c.readConnect(p)
	var imposedID string
	if err == nil {
		c.awaitEarlierConnects()
		imposedID = c.imposedID(p)
	}

	b.mu.Lock()
	defer b.mu.Unlock()
	// A refusal too must be in a form and a size that the client can read.
	c.Outbox.Version = b.versionToAnswer(version)
	c.Outbox.MaxPacketSize = int(min(p.Properties.Int(wire.MaximumPacketSize, wire.MaxPacketSize), wire.MaxPacketSize))
	switch {
	case err != nil:
		return nil, err
	case c.ended():
		return nil, net.ErrClosed
	}
	b.report.In.Count(size, 0)
	c.id = cmp.Or(imposedID, p.ClientID)
	if c.id == "" { // [MQTT-3.1.3-6]
		c.id = c.makeUpID(p)
	}
	if refusal := cmp.Or(b.checkVersion(p.Version), checkConnect(p), b.checkClientID(c.id), c.checkConnackFits(p)); refusal != nil {
		return nil, refusal
	}
	refusal := b.pending.addChecking(c, size+len(c.in.Buffered()), b.limitsCheckOf(p))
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
		hasArrived := c.in.AwaitUnread()
		if hasArrived {
			c.attempt.reading.Store(true)
		}
		if err := c.in.FillSparingly(); err != nil {
			return 0, 0, err
		}
		buffered := c.in.Buffered()
		if wire.TypeOf(buffered[0]) != wire.TypeConnect { // [MQTT-3.1.0-1]
			return 0, 0, wire.Errorf(wire.ProtocolError, "it began with %.8q, which is not an MQTT CONNECT", buffered)
		}
		version := wire.ConnectVersion(buffered)
		size, refusal := c.decodeConnect(buffered, version, p)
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

// decodeConnect returns a size of zero while the packet has not all arrived.
func (c *conn) decodeConnect(buffered []byte, version wire.Version, p *wire.Connect) (size int, refusal *wire.Error) {
	frame, size, refusal := wire.Split(buffered, min(c.broker.config.MaxPacketSize, maxConnectSize))
	if refusal != nil {
		return 0, refusal
	}
	if size == 0 {
		return 0, wire.CheckHeader(buffered, version)
	}
	if c.broker.passwordChecks != nil { // p points into the frame, and probeHangUp may read over it
		frame, _, _ = wire.Split(bytes.Clone(buffered[:size]), size)
	}
	return size, p.Decode(frame, 0)
}

// notePartialConnect is for a reader that may now have to wait for the rest of the CONNECT.
func (c *conn) notePartialConnect(buffered int) {
	c.broker.mu.Lock()
	defer c.broker.mu.Unlock()
	if c.ended() || c.in.HasUnread() || netio.PeerHasClosed(c.nc) { // the next read will not wait
		return
	}
	if buffered > maxOpeningBytes {
		c.becomeExpendable(buffered)
	} else {
		c.attempt.markCaughtUp()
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
