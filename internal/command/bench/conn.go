package bench

import (
	"context"
	"errors"
	"fmt"
	"math"
	"net"
	"time"

	"example.com/mq/internal/mqtt/wire"
	"example.com/mq/internal/net/netio"
	"example.com/mq/pkg/client"
)

const (
	// replyTimeout is how long the broker may take over one CONNECT or SUBSCRIBE.
	replyTimeout = 10 * time.Second
	maxInFlight  = 1024
)

var errNoAnswer = errors.New("did not answer")

// A conn is one MQTT connection, with a clean session.
type conn struct {
	net.Conn
	*connPool
	in     *netio.Reader
	limits wire.Properties // of its CONNACK
	// Each packet is decoded into one of these.
	message wire.Publish
	ack     wire.Ack
}

// roundTrip sends some requests, or none, and waits for the next reply of type R.
func roundTrip[R wire.Packet](ctx context.Context, c *conn, requests []byte) (R, error) {
	var none R
	_ = c.SetDeadline(time.Now().Add(replyTimeout))
	defer func() { _ = c.SetDeadline(time.Time{}) }()
	stop := context.AfterFunc(ctx, func() { _ = c.SetDeadline(time.Now()) })
	defer stop()
	if len(requests) > 0 {
		if _, err := c.Write(requests); err != nil {
			return none, c.lost(err)
		}
	}
	for {
		packet, err := c.readPacket()
		if err != nil {
			return none, err
		}
		if reply, ok := packet.(R); ok {
			return reply, nil
		}
	}
}

// readPacket waits for the next packet.
func (c *conn) readPacket() (wire.Packet, error) {
	for {
		frame, found, err := c.next()
		if err != nil {
			return nil, err
		}
		if found {
			return c.decode(frame)
		}
		if err := c.fill(); err != nil {
			return nil, err
		}
	}
}

// receiveMaximum is how many of its publishes may be unacknowledged.
func (c *conn) receiveMaximum(qos byte) int {
	const legacyQoS2 = 20 // mosquitto's limit, which MQTT 3 cannot announce
	switch {
	case qos == 0:
		return math.MaxInt
	case qos == 2 && c.version != wire.V5 && c.inFlight == maxInFlight:
		return legacyQoS2
	}
	return min(c.inFlight, int(c.limits.Int(wire.ReceiveMaximum, wire.MaxInFlight)))
}

func (c *conn) maxPacketSize() int {
	return int(min(c.limits.Int(wire.MaximumPacketSize, wire.MaxPacketSize), wire.MaxPacketSize))
}

func (c *conn) fill() error { return c.lost(c.in.Fill()) }

// next takes a packet that is already buffered, if there is a whole one.
func (c *conn) next() (frame wire.Frame, found bool, err error) {
	frame, size, fault := wire.Split(c.in.Buffered(), wire.MaxPacketSize)
	if fault != nil {
		return frame, false, c.lost(fault)
	}
	c.in.Discard(size)
	return frame, size > 0, nil
}

// eachBuffered passes on the packets of one read, and allocates nothing for the usual ones.
func (c *conn) eachBuffered(onPublish func(*wire.Publish), onAck func(*wire.Ack)) error {
	for {
		frame, found, err := c.next()
		if !found {
			return err
		}
		var fault *wire.Error
		switch frame.Type() {
		case wire.TypePublish:
			fault = c.message.Decode(frame, c.version)
			if fault == nil && onPublish != nil {
				onPublish(&c.message)
			}
		case wire.TypePuback, wire.TypePubrec, wire.TypePubrel, wire.TypePubcomp:
			fault = c.ack.Decode(frame, c.version)
			if fault == nil {
				onAck(&c.ack)
			}
		default:
			_, err = c.decode(frame)
		}
		if fault != nil {
			err = c.lost(fault)
		}
		if err != nil {
			return err
		}
	}
}

// decode allocates, so it is only for rare packets. It turns a DISCONNECT into an error.
func (c *conn) decode(frame wire.Frame) (wire.Packet, error) {
	packet, fault := wire.Decode(frame, c.version)
	if fault != nil {
		return nil, c.lost(fault)
	}
	if end, isEnd := packet.(*wire.Disconnect); isEnd {
		return nil, c.refusal(client.OpConnection, c.server.Address, max(end.Code, wire.UnspecifiedError), end.Properties)
	}
	return packet, nil
}

func (*conn) refusal(op client.Operation, subject string, code wire.Code, properties wire.Properties) *client.RefusedError {
	return &client.RefusedError{Op: op, Subject: subject, Code: byte(code), Detail: properties.Text(wire.ReasonString)}
}

// tooLarge is the error for a packet that would be over the broker's Maximum Packet Size.
func (c *conn) tooLarge(op client.Operation, subject string) error {
	detail := fmt.Sprintf("its limit is %d bytes", c.maxPacketSize())
	return &client.RefusedError{Op: op, Subject: subject, Code: byte(wire.PacketTooLarge), Detail: detail}
}

// lost describes the failure of the connection, and returns nil for a nil cause.
func (c *conn) lost(cause error) error {
	if cause == nil {
		return nil
	}
	if netErr, ok := errors.AsType[net.Error](cause); ok && netErr.Timeout() {
		return fmt.Errorf("%s %w within %v", c.server.Address, errNoAnswer, replyTimeout)
	}
	return fmt.Errorf("lost a connection to %s: %w", c.server.Address, cause)
}
