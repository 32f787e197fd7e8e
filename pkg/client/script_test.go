package client_test

import (
	"context"
	"errors"
	"io"
	"net"
	"os"
	"testing"
	"testing/synctest"
	"time"

	"example.com/mq/internal/mqtt/wire"
	"example.com/mq/pkg/client"
)

// A script is a broker whose every packet the test sends and expects itself. It runs in a synctest bubble.
type script struct {
	t     *testing.T
	conns chan net.Conn
}

// A peer is the broker's end of one connection.
type peer struct {
	net.Conn
	t       *testing.T
	connect *wire.Connect
	version wire.Version
	unread  []byte
}

func newScript(t *testing.T) *script { return &script{t, make(chan net.Conn)} }

// scripted connects a client to a new script, whose CONNACK has these properties.
func scripted(t *testing.T, config client.Config, limits ...byte) (*client.Client, *peer, *script) {
	t.Helper()
	s := newScript(t)
	result := s.startDial(config)
	p := s.accept(wire.Connack{Properties: limits})
	c, err := result()
	must(t, err)
	return c, p, s
}

func (s *script) dial(ctx context.Context) (net.Conn, error) {
	near, far := net.Pipe()
	select {
	case s.conns <- far:
		return near, nil
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

func (s *script) startDial(config client.Config) (result func() (*client.Client, error)) {
	config.Address = "script"
	if config.Dial == nil {
		config.Dial = s.dial
	}
	var c *client.Client
	done := start(func() (err error) {
		c, err = client.Dial(s.t.Context(), config)
		return err
	})
	return func() (*client.Client, error) {
		err := <-done
		if err == nil {
			s.t.Cleanup(c.Close)
		}
		return c, err
	}
}

// next takes a connection and reads its CONNECT.
func (s *script) next() *peer {
	s.t.Helper()
	p := &peer{t: s.t}
	select {
	case p.Conn = <-s.conns:
	case <-time.After(time.Hour):
		s.t.Fatal("the client did not connect")
	}
	s.t.Cleanup(p.hangUp)
	p.connect = expect[*wire.Connect](p)
	p.version = p.connect.Version
	return p
}

func (s *script) accept(connack wire.Connack) *peer {
	s.t.Helper()
	p := s.next()
	p.send(&connack)
	return p
}

func (p *peer) hangUp() { _ = p.Close() }

func (p *peer) send(packets ...wire.Packet) {
	p.t.Helper()
	for _, packet := range packets {
		_ = p.SetWriteDeadline(time.Now().Add(time.Hour))
		_, err := p.Write(packet.Append(nil, p.version))
		must(p.t, err)
	}
}

// raw is bytes that are sent as they are.
type raw string

func (r raw) Append(dst []byte, _ wire.Version) []byte { return append(dst, r...) }

func (p *peer) read(timeout time.Duration) (wire.Packet, error) {
	_ = p.SetReadDeadline(time.Now().Add(timeout))
	for {
		frame, size, fault := wire.Split(p.unread, wire.MaxPacketSize)
		if fault != nil {
			return nil, fault
		}
		if size > 0 {
			p.unread = p.unread[size:]
			packet, fault := wire.Decode(frame, p.version)
			if fault != nil {
				return nil, fault
			}
			return packet, nil
		}
		var buffer [4096]byte
		n, err := p.Read(buffer[:])
		if err != nil {
			return nil, err
		}
		p.unread = append(p.unread, buffer[:n]...)
	}
}

func expect[P wire.Packet](p *peer) P {
	p.t.Helper()
	packet, err := p.read(time.Hour)
	wanted, ok := packet.(P)
	if !ok {
		p.t.Fatalf("got %T %+[1]v, error %v; want a %T", packet, err, wanted)
	}
	return wanted
}

func ack(kind wire.Type, id uint16) *wire.Ack { return &wire.Ack{Type: kind, PacketID: id} }

func (p *peer) expectAck(kind wire.Type, id uint16) {
	p.t.Helper()
	equal(p.t, expect[*wire.Ack](p), ack(kind, id))
}

func (p *peer) expectSilence() {
	p.t.Helper()
	if packet, err := p.read(time.Second); !errors.Is(err, os.ErrDeadlineExceeded) {
		p.t.Fatalf("got %T %+[1]v, error %v; want silence", packet, err)
	}
}

func (p *peer) expectHangUp() {
	p.t.Helper()
	if packet, err := p.read(time.Hour); !errors.Is(err, io.EOF) {
		p.t.Fatalf("got %T %+[1]v, error %v; want the connection to close", packet, err)
	}
}

// grant answers the next SUBSCRIBE with what it asks for.
func (p *peer) grant() *wire.Subscribe {
	p.t.Helper()
	request := expect[*wire.Subscribe](p)
	reply := wire.Results{Type: wire.TypeSuback, PacketID: request.PacketID}
	for _, s := range request.Subscriptions {
		reply.Codes = append(reply.Codes, wire.Code(s.QoS))
	}
	p.send(&reply)
	return request
}

// seeOff expects a DISCONNECT, and closes.
func (p *peer) seeOff() {
	p.t.Helper()
	expect[*wire.Disconnect](p)
	p.hangUp()
}

// drop hangs up, and lets the client notice.
func (p *peer) drop() {
	p.hangUp()
	synctest.Wait()
}

func delivery(id uint16, payload string, qos byte) *wire.Publish {
	return &wire.Publish{Topic: "t", PacketID: id, Payload: []byte(payload), QoS: qos}
}

func again(p *wire.Publish) *wire.Publish {
	repeat := *p
	repeat.Duplicate = true
	return &repeat
}

func limit(id wire.Property, n uint32) wire.Properties { return wire.Properties{}.WithInt(id, n) }

func reason(text string) wire.Properties { return wire.Properties{}.WithText(wire.ReasonString, text) }

func persistent(v client.Version) client.Config {
	return client.Config{Version: v, ClientID: "keeper", Persistent: true}
}

var resumed = wire.Connack{SessionPresent: true}
