package bench

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"net"
	"slices"
	"strconv"
	"sync"
	"time"

	"example.com/mq/internal/connect/target"
	"example.com/mq/internal/mqtt/wire"
	"example.com/mq/internal/net/netio"
	"example.com/mq/pkg/client"
)

const (
	// patience is how long the broker may take over one CONNECT or SUBSCRIBE.
	patience    = 10 * time.Second
	maxInFlight = 1024
)

var errNoAnswer = errors.New("did not answer")

// A crowd is all the connections of one run.
type crowd struct {
	server    client.Server
	version   wire.Version
	keepAlive time.Duration
	inFlight  int
	idPrefix  string

	stop   context.CancelFunc
	life   context.Context
	pinger sync.WaitGroup
	mu     sync.Mutex
	peers  []*peer
}

// newCrowd connects once as any command does, to pick the broker and the version,
// and for the advice that comes with a failure.
func newCrowd(ctx context.Context, t *target.Target, name string) (*crowd, error) {
	scout, err := t.Dial(ctx)
	if err != nil {
		return nil, err
	}
	config := t.Config
	c := &crowd{
		server:  t.ServerAt(scout.Address()),
		version: wire.Version(scout.Version()), keepAlive: max(config.KeepAlive, 0),
		inFlight: int(cmp.Or(config.MaxInFlight, maxInFlight)), idPrefix: cmp.Or(config.ClientID, "bench"+name),
	}
	c.life, c.stop = context.WithCancel(context.Background())
	return c, scout.Shutdown(ctx)
}

// A peer is one connection, with a clean session.
type peer struct {
	net.Conn
	*crowd
	in     *netio.Reader
	limits wire.Properties // of its CONNACK
	// Each packet is decoded into one of these.
	message wire.Publish
	ack     wire.Ack
}

func (c *crowd) connect(ctx context.Context) (*peer, error) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	nc, err := c.server.Dial(ctx)
	if err != nil {
		return nil, fmt.Errorf("cannot open connection %d to %s: %w", len(c.peers)+1, c.server.Address, err)
	}
	p := &peer{Conn: nc, crowd: c, in: netio.NewReader(nc)}
	hello := &wire.Connect{
		Version: c.version, ClientID: c.idPrefix + "-" + strconv.Itoa(len(c.peers)), CleanStart: true,
		KeepAlive: uint16(c.keepAlive / time.Second), Password: c.server.Password,
	}
	if c.server.Username != "" {
		hello.Username = &c.server.Username
	}
	connack, err := ask[*wire.Connack](ctx, p, hello.Append(nil, c.version))
	if err == nil && connack.Code.Failed() {
		refusal := p.refusal(client.OpConnect, c.server.Address, connack.Code, connack.Properties)
		if err = refusal; c.version != wire.V5 {
			refusal.Code = connack.Code.ReturnCode()
		}
	}
	if err != nil {
		_ = nc.Close()
		return nil, err
	}
	p.limits = slices.Clone(connack.Properties)
	p.in.Release()
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.peers = append(c.peers, p); len(c.peers) == 1 {
		c.pinger.Go(func() { c.keepPinging(p.limits.Int(wire.ServerKeepAlive, uint32(hello.KeepAlive))) })
	}
	return p, nil
}

func (c *crowd) keepPinging(seconds uint32) {
	ping := (&wire.Ping{Type: wire.TypePingreq}).Append(nil, c.version)
	for seconds > 0 {
		select {
		case <-c.life.Done():
			return
		case <-time.After(time.Duration(seconds) * time.Second / 2):
		}
		for _, p := range c.all() {
			_, _ = p.Write(ping) // its reader reports a failure
		}
	}
}

func (c *crowd) all() []*peer {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.peers
}

// isLocal goes by the socket, since a name would take a lookup, and of a list any broker may be in use.
func (c *crowd) isLocal() bool {
	peers := c.all()
	if len(peers) == 0 {
		return false
	}
	tcp, isTCP := netio.Innermost(peers[0].Conn).RemoteAddr().(*net.TCPAddr)
	return !isTCP || tcp.IP.IsLoopback()
}

// close may be called twice.
func (c *crowd) close() {
	if c.life.Err() != nil {
		return
	}
	c.stop()
	goodbye, deadline := (&wire.Disconnect{}).Append(nil, c.version), time.Now().Add(time.Second)
	for _, p := range c.all() {
		_ = p.SetWriteDeadline(deadline)
		_, _ = p.Write(goodbye)
		_ = netio.Innermost(p.Conn).Close()
	}
	c.pinger.Wait()
}

// ask sends some requests, or none, and waits for the next reply of type R.
func ask[R wire.Packet](ctx context.Context, p *peer, requests []byte) (reply R, err error) {
	_ = p.SetDeadline(time.Now().Add(patience))
	defer func() { _ = p.SetDeadline(time.Time{}) }()
	defer context.AfterFunc(ctx, func() { _ = p.SetDeadline(time.Now()) })()
	if len(requests) > 0 {
		if _, err = p.Write(requests); err != nil {
			return reply, p.lost(err)
		}
	}
	for {
		frame, found, err := p.next()
		if err == nil && !found {
			err = p.fill()
		}
		if err != nil {
			return reply, err
		} else if found {
			packet, err := p.decode(frame)
			if reply, isReply := packet.(R); isReply || err != nil {
				return reply, err
			}
		}
	}
}

// receiveMaximum is how many of its publishes may be unacknowledged.
func (p *peer) receiveMaximum(qos byte) int {
	const legacyQoS2 = 20 // mosquitto's limit, which MQTT 3 cannot announce
	switch {
	case qos == 0:
		return math.MaxInt
	case qos == 2 && p.version != wire.V5 && p.inFlight == maxInFlight:
		return legacyQoS2
	}
	return min(p.inFlight, int(p.limits.Int(wire.ReceiveMaximum, wire.MaxInFlight)))
}

func (p *peer) maxPacketSize() int {
	return int(min(p.limits.Int(wire.MaximumPacketSize, wire.MaxPacketSize), wire.MaxPacketSize))
}

func (p *peer) fill() error { return p.lost(p.in.Fill()) }

// next returns a packet that has been read already.
func (p *peer) next() (frame wire.Frame, found bool, err error) {
	frame, size, fault := wire.Split(p.in.Buffered(), wire.MaxPacketSize)
	if fault != nil {
		return frame, false, p.lost(fault)
	}
	p.in.Discard(size)
	return frame, size > 0, nil
}

// eachBuffered passes on the packets of one read, and allocates nothing for the usual ones.
func (p *peer) eachBuffered(onPublish func(*wire.Publish), onAck func(*wire.Ack)) error {
	for {
		frame, found, err := p.next()
		if !found {
			return err
		}
		var fault *wire.Error
		switch frame.Type() {
		case wire.TypePublish:
			if fault = p.message.Decode(frame, p.version); fault == nil && onPublish != nil {
				onPublish(&p.message)
			}
		case wire.TypePuback, wire.TypePubrec, wire.TypePubrel, wire.TypePubcomp:
			if fault = p.ack.Decode(frame, p.version); fault == nil {
				onAck(&p.ack)
			}
		default:
			_, err = p.decode(frame)
		}
		if fault != nil {
			err = p.lost(fault)
		}
		if err != nil {
			return err
		}
	}
}

// decode is for the rare packets, and turns a DISCONNECT into an error.
func (p *peer) decode(frame wire.Frame) (wire.Packet, error) {
	packet, fault := wire.Decode(frame, p.version)
	if fault != nil {
		return nil, p.lost(fault)
	}
	if end, isEnd := packet.(*wire.Disconnect); isEnd {
		return nil, p.refusal(client.OpConnection, p.server.Address, max(end.Code, wire.UnspecifiedError), end.Properties)
	}
	return packet, nil
}

func (*peer) refusal(op client.Operation, subject string, code wire.Code, properties wire.Properties) *client.RefusedError {
	return &client.RefusedError{Op: op, Subject: subject, Code: byte(code), Detail: properties.Text(wire.ReasonString)}
}

func (p *peer) lost(cause error) error {
	if timeout, isNet := errors.AsType[net.Error](cause); isNet && timeout.Timeout() {
		return fmt.Errorf("%s %w within %v", p.server.Address, errNoAnswer, patience)
	} else if cause != nil {
		return fmt.Errorf("lost a connection to %s: %w", p.server.Address, cause)
	}
	return nil
}
