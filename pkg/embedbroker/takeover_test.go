package embedbroker_test

import (
	"context"
	"crypto/tls"
	"errors"
	"net"
	"net/http/httptest"
	"path/filepath"
	"slices"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/coder/websocket"

	"example.com/mq/internal/mqtt/wire"
	"example.com/mq/pkg/embedbroker"
)

// A transport is one way to reach a rig that listens. Its connections close without
// waiting for the broker, as a device's do.
type transport func(*rig) (dial func() net.Conn)

func (r *rig) serveAlso(l net.Listener, err error) net.Addr {
	r.Helper()
	r.equal("listening", err, nil)
	var serving sync.WaitGroup
	serving.Go(func() { _ = r.broker.Serve(l) }) // the clean-up closes it
	r.Cleanup(func() {
		_ = l.Close()
		serving.Wait()
	})
	return l.Addr()
}

func (r *rig) dialer(address net.Addr) func() net.Conn {
	return func() net.Conn {
		nc, err := net.Dial(address.Network(), address.String())
		r.equal("dialling", err, nil)
		return nc
	}
}

func overTCP(r *rig) func() net.Conn { return r.dialer(r.serveAlso(net.Listen("tcp", "127.0.0.1:0"))) }

func overUnix(r *rig) func() net.Conn {
	r.Chdir(r.TempDir()) // a socket's path must be short
	return r.dialer(r.serveAlso(net.Listen("unix", filepath.Join(".", "mq.sock"))))
}

func overTLS(r *rig) func() net.Conn {
	certSource := httptest.NewTLSServer(nil)
	certSource.Close()
	dial := r.dialer(r.serveAlso(tls.Listen("tcp", "127.0.0.1:0", &tls.Config{Certificates: certSource.TLS.Certificates})))
	return func() net.Conn { return tls.Client(dial(), &tls.Config{InsecureSkipVerify: true}) }
}

type abruptWebSocket struct {
	net.Conn
	ws *websocket.Conn
}

func (c abruptWebSocket) Close() error { return c.ws.CloseNow() }

func overWS(r *rig) func() net.Conn {
	web := httptest.NewServer(r.broker.Handler())
	r.Cleanup(web.Close)
	return func() net.Conn {
		ws, _, err := websocket.Dial(r.Context(), web.URL, &websocket.DialOptions{Subprotocols: []string{"mqtt"}})
		r.equal("dialling", err, nil)
		return abruptWebSocket{websocket.NetConn(context.Background(), ws, websocket.MessageBinary), ws}
	}
}

var transports = map[string]transport{"TCP": overTCP, "Unix": overUnix, "TLS": overTLS, "WebSocket": overWS}

func (r *rig) over(dial func() net.Conn) *client {
	c := &client{rig: r, version: r.version, nc: dial()}
	r.conns = append(r.conns, c.nc)
	return c
}

func deviceConnect(options ...option) *wire.Connect {
	p := &wire.Connect{ClientID: "device", CleanStart: true, Will: message("t/will", "will", 0)}
	for _, apply := range options {
		apply(p)
	}
	return p
}

// wantOnly expects these payloads, and then nothing more even once the device has been
// taken over one last time.
func (c *client) wantOnly(want []string) {
	c.Helper()
	var got []*wire.Publish
	for len(got) == 0 || payloads(got[len(got)-1:])[0] != want[len(want)-1] {
		got = append(got, c.receive())
		c.ack(got[len(got)-1])
	}
	c.equal("payloads", payloads(got), want)
	c.connect("device").disconnect()
	c.wantDrained()
}

func TestReconnectingDeviceLosesNothing(t *testing.T) {
	for name, transport := range transports {
		t.Run(name, func(t *testing.T) {
			r := listen(t, wire.V311, config{})
			sub := r.subscriber("sub", "t/#", 0)
			dial := transport(r)
			sent := numbers(0, 200)
			if name == "TCP" {
				sent = numbers(0, 2000)
			}
			for _, payload := range sent {
				device := r.over(dial)
				device.send(deviceConnect())
				next[*wire.Connack](device)
				device.send(message("t/data", payload, 0))
				device.send(&wire.Disconnect{})
				device.die()
			}
			sub.wantOnly(sent)
		})
	}
}

func TestDeviceThatAwaitsNoAnswerLosesNothing(t *testing.T) {
	for name, c := range map[string]struct {
		transport transport
		config    config
		options   []option
		qos       byte
	}{
		"TCP":                  {transport: overTCP},
		"Unix":                 {transport: overUnix},
		"TLS":                  {transport: overTLS},
		"QoS 1":                {transport: overTCP, qos: 1},
		"a persistent session": {transport: overTCP, options: []option{persistent}, qos: 1},
		"TLS and a long token": {transport: overTLS, options: []option{func(p *wire.Connect) { p.Password = make([]byte, 3000) }}},
		"passwords": {
			transport: overTCP, config: config{Access: rules(nil), MaxPasswordChecks: 2}, options: []option{as("ann")},
		},
	} {
		t.Run(name, func(t *testing.T) {
			r := listen(t, wire.V5, c.config)
			sub := r.subscriber("sub", "t/#", 0)
			dial := c.transport(r)
			sent := numbers(0, 100) // within any listener's backlog
			for _, payload := range sent {
				device := r.over(dial)
				device.send(deviceConnect(c.options...), device.numbered(message("t/data", payload, c.qos)), &wire.Disconnect{})
				device.die()
			}
			for _, want := range sent {
				r.equal("payload", string(sub.receive().Payload), want)
			}
			r.equal("Await", r.broker.Await(r.Context(), func(s embedbroker.Stats) bool { return s.Connections == 1 }), nil)
			sub.wantPending()
		})
	}
}

// stuck returns a config whose broker stops in the middle of the publish to "t/stuck",
// outside its lock, until it is released.
func stuck() (c config, reached chan struct{}, release func()) {
	reached, released := make(chan struct{}), make(chan struct{})
	c.Logger = onRecord(func(text string, attributes map[string]string) {
		if text == "published" && attributes["topic"] == "t/stuck" {
			close(reached)
			<-released
		}
	})
	return c, reached, sync.OnceFunc(func() { close(released) })
}

func TestTakeoverFollowsWhatHasArrived(t *testing.T) {
	for name, transport := range transports {
		for ending, last := range map[string][]wire.Packet{"DISCONNECT": {&wire.Disconnect{}}, "silence": nil} {
			t.Run(name+" and "+ending, func(t *testing.T) {
				c, reached, release := stuck()
				defer release()
				arriving := make(chan struct{}, 3)
				c.Access.Authorize = func(_, id string) embedbroker.Permissions {
					if id == "device" {
						arriving <- struct{}{}
					}
					return nil
				}
				r := listen(t, wire.V5, c)
				sub := r.subscriber("sub", "t/#", 0)
				dial := transport(r)
				old := r.over(dial)
				old.send(deviceConnect())
				next[*wire.Connack](old)
				old.send(message("t/stuck", "first", 0))
				<-reached
				want := slices.Concat([]string{"first"}, numbers(0, 50))
				var burst []wire.Packet
				for _, payload := range want[1:] {
					burst = append(burst, message("t/data", padded(payload, 500), 0))
				}
				old.send(append(burst, last...)...)

				successor := r.over(dial)
				successor.send(deviceConnect(), message("t/data", "new", 0))
				<-arriving
				<-arriving
				release()
				if last == nil {
					want = append(want, "will")
					old.wantEnded(wire.SessionTakenOver)
				}
				for _, payload := range append(want, "new") {
					r.equal("payload", payloads([]*wire.Publish{sub.receive()})[0], payload)
				}
			})
		}
	}
}

func TestTakeoverReadsOnPastBackPressure(t *testing.T) {
	r := listen(t, wire.V311, config{MaxQueueBytes: 1 << 10})
	sub := r.subscriber("sub", "t/#", 1, speaking(wire.V5), with(wire.ReceiveMaximum, 1))
	device := r.connect("device", will(message("t/will", "will", 1)))
	sent := numbers(0, 200)
	var burst []wire.Packet
	for _, payload := range sent {
		burst = append(burst, device.numbered(message("t/data", payload, 1)))
	}
	device.send(append(burst, &wire.Disconnect{})...)
	r.connect("device")
	r.equal("received by the time of the CONNACK", int(r.broker.Stats().Received), len(sent))
	sub.wantOnly(sent)
}

func TestReconnectingIsNoWayPastBackPressure(t *testing.T) {
	simulate(t, wire.V311, config{MaxQueueBytes: 1 << 20}, func(r *rig) {
		r.subscriber("slow", "t", 1)
		burst := slices.Repeat([]wire.Packet{&wire.Publish{Topic: "t", Payload: make([]byte, 1000), QoS: 1, PacketID: 1}}, 60)
		queued := func() int { return r.broker.Stats().QueuedBytes }
		for {
			device := r.dial()
			device.send(deviceConnect())
			err := device.fill(4)
			if err != nil {
				break // The broker makes this connection wait for its CONNACK.
			}
			device.send(burst...)
			r.below("queued bytes", queued(), 40<<20)
		}
		r.above("queued bytes, as takeovers read on past the limit", queued(), 30<<20)
		r.wantDrops(nil)
	})
}

func TestAttemptThatFailsKeepsTheOthersInOrder(t *testing.T) {
	var release chan struct{}
	access := embedbroker.Access{Authenticate: func(_ context.Context, c embedbroker.Credentials) (string, error) {
		switch string(c.Password) {
		case "slow":
			<-release
		case "wrong":
			return "", errors.New("wrong password")
		}
		return c.Username, nil
	}}
	simulate(t, wire.V311, config{Access: access}, func(r *rig) {
		release = make(chan struct{})
		sub := r.subscriber("sub", "t", 0)
		for _, password := range []string{"slow", "wrong", "quick"} {
			connect := &wire.Connect{ClientID: "device", Username: new("ann"), Password: []byte(password)}
			r.dial().send(connect, message("t", password, 0), &wire.Disconnect{})
		}
		close(release)
		r.settle()
		sub.wantPending("slow", "quick")
	})
}

// A proxiedConn has no address until its peer has sent a header, as with the PROXY protocol.
type proxiedConn struct {
	net.Conn
	awaitHeader func()
}

func (c proxiedConn) Read(b []byte) (int, error) {
	c.awaitHeader()
	return c.Conn.Read(b)
}

func (c proxiedConn) RemoteAddr() net.Addr {
	c.awaitHeader()
	return c.Conn.RemoteAddr()
}

func (c proxiedConn) LocalAddr() net.Addr {
	c.awaitHeader()
	return c.Conn.LocalAddr()
}

type proxiedListener struct{ net.Listener }

func (l proxiedListener) Accept() (net.Conn, error) {
	nc, err := l.Listener.Accept()
	return proxiedConn{nc, sync.OnceFunc(func() { _, _ = nc.Read(make([]byte, 1)) })}, err
}

func TestSilentConnectionBehindAProxyHoldsUpNobody(t *testing.T) {
	r := listen(t, wire.V5, config{ConnectTimeout: time.Hour})
	l, err := net.Listen("tcp", "127.0.0.1:0")
	dial := r.dialer(r.serveAlso(proxiedListener{l}, err))
	r.over(dial)
	for range 2 { // the second takes over a connection that hides its socket
		c := r.over(dial)
		c.write([]byte("H"))
		c.send(deviceConnect())
		r.equal("code", next[*wire.Connack](c).Code, wire.Success)
	}
}

func TestTakeoverOfASilentConnectionTakesNoTime(t *testing.T) {
	for name, unfinished := range map[string]string{"idle": "", "half a packet": "\x30\x7f\x00\x01t"} {
		t.Run(name, func(t *testing.T) {
			simulate(t, wire.V5, config{}, func(r *rig) {
				old := r.connect("c")
				old.write([]byte(unfinished))
				before := time.Now()
				r.connect("c")
				r.equal("time", time.Since(before), time.Duration(0))
				old.wantEnded(wire.SessionTakenOver)
			})
		})
	}
}

func TestTakeoverEndsAFlood(t *testing.T) {
	for name, transport := range transports {
		t.Run(name, func(t *testing.T) {
			r := listen(t, wire.V5, config{})
			old := r.over(transport(r))
			old.send(deviceConnect())
			next[*wire.Connack](old)
			var flooding sync.WaitGroup
			defer flooding.Wait()
			defer old.die()
			flooding.Go(func() {
				_ = old.nc.SetWriteDeadline(r.deadline())
				burst := slices.Repeat(message("t", padded("", 1000), 0).Append(nil, wire.V5), 64)
				for err := error(nil); err == nil; {
					_, err = old.nc.Write(burst)
				}
			})
			r.equal("Await", r.broker.Await(r.Context(), func(s embedbroker.Stats) bool { return s.Received > 1000 }), nil)
			r.connect("device").wantPending()
			r.equal("takeovers", r.refused(embedbroker.OpConnection, "session-taken-over"), 1)
		})
	}
}

func TestSessionStaysConnectedThroughATakeover(t *testing.T) {
	r := listen(t, wire.V5, config{})
	r.subscriber("c", "t", 0, persistent)
	pub := r.connect("pub")
	done := make(chan struct{})
	var publishing sync.WaitGroup
	publishing.Go(func() {
		for {
			select {
			case <-done:
				return
			default:
				pub.publishAll("t", 1, "x")
			}
		}
	})
	for range 200 {
		r.connect("c", persistent)
	}
	close(done)
	publishing.Wait()
	r.wantDrops(nil)
}

func TestManyConnectionsAtOnceLeaveOne(t *testing.T) {
	r := listen(t, wire.V5, config{
		Access: embedbroker.Access{Authenticate: func(context.Context, embedbroker.Credentials) (string, error) { return "", nil }},
	})
	var clients []*client
	for range 100 {
		clients = append(clients, r.dial())
	}
	for i, c := range clients {
		c.send(deviceConnect(as(strconv.Itoa(i % 7)))) // The attempts of one user would wait for each other.
	}
	for _, c := range clients {
		r.equal("code", next[*wire.Connack](c).Code, wire.Success)
	}
	r.equal("connections", r.broker.Stats().Connections, 1)
	r.equal("takeovers", r.refused(embedbroker.OpConnection, "session-taken-over"), len(clients)-1)
}

func TestHungCheckDoesNotKeepOutTheRetry(t *testing.T) {
	hangs := embedbroker.Access{Authenticate: func(ctx context.Context, c embedbroker.Credentials) (string, error) {
		if string(c.Password) == "hang" {
			<-ctx.Done()
		}
		return c.Username, ctx.Err()
	}}
	simulate(t, wire.V5, config{Access: hangs}, func(r *rig) {
		r.dial().send(&wire.Connect{ClientID: "device", Username: new("ann"), Password: []byte("hang")})
		retry := r.dial()
		retry.send(deviceConnect(as("ann")))
		r.advance(time.Second)
		r.equal("code", next[*wire.Connack](retry).Code, wire.Success)
	})
}

func TestShutdownHandlesWhatADepartedClientSent(t *testing.T) {
	c, reached, release := stuck()
	defer release()
	r := listen(t, wire.V311, c)
	sub := r.subscriber("sub", "t/#", 0)
	device := r.connect("device")
	device.send(message("t/stuck", "first", 0))
	<-reached
	device.send(message("t/data", "last", 0), &wire.Disconnect{})
	device.die()

	l, err := net.Listen("tcp", "127.0.0.1:0")
	r.equal("listening", err, nil)
	go func() {
		_ = r.broker.Serve(l) // it returns once Shutdown has begun
		release()
	}()
	r.equal("Shutdown", r.broker.Shutdown(r.Context()), nil)
	r.equal("payloads", payloads([]*wire.Publish{sub.receive(), sub.receive()}), []string{"first", "last"})
}
