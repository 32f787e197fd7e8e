package embedbroker_test

import (
	"context"
	"net"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"github.com/coder/websocket"

	"example.com/mq/internal/mqtt/wire"
)

// overWebSocket connects a client, each of whose writes is one WebSocket message.
func overWebSocket(t *testing.T, c config, connect *wire.Connect) (*client, *websocket.Conn) {
	t.Helper()
	r := listen(t, wire.V5, c)
	r.connect("over TCP").disconnect() // so that Serve has started before any Shutdown
	web := httptest.NewServer(r.broker.Handler())
	t.Cleanup(web.Close)
	ws, _, err := websocket.Dial(t.Context(), web.URL+"/any/path", &websocket.DialOptions{Subprotocols: []string{"mqtt"}})
	r.equal("dialling", err, nil)
	r.equal("subprotocol", ws.Subprotocol(), "mqtt")
	client := &client{rig: r, version: wire.V5, nc: websocket.NetConn(context.Background(), ws, websocket.MessageBinary)}
	r.conns = append(r.conns, client.nc)
	connect.Version, connect.ClientID = wire.V5, "web"
	client.send(connect)
	r.equal("CONNACK code", next[*wire.Connack](client).Code, wire.Success)
	return client, ws
}

func TestWebSocketIsAByteStream(t *testing.T) {
	var stream []byte
	for _, payload := range numbers(0, 3) {
		stream = message("t", payload, 0).Append(stream, wire.V5)
	}
	for name, size := range map[string]int{
		"all in one frame": len(stream), "a frame for each byte": 1, "frames that straddle packets": 5,
	} {
		t.Run(name, func(t *testing.T) {
			c, _ := overWebSocket(t, config{}, &wire.Connect{})
			c.subscribe("t", 0)
			for frame := range slices.Chunk(stream, size) {
				c.write(frame)
				c.write(nil)
			}
			for _, want := range numbers(0, 3) {
				c.equal("payload", string(c.receive().Payload), want)
			}
		})
	}
}

func TestLargeMessageOverWebSocket(t *testing.T) {
	c, _ := overWebSocket(t, config{}, &wire.Connect{})
	payload := strings.Repeat("0123456789", 300_000)
	c.subscribe("t", 0)
	c.send(message("t", payload, 0))
	c.equalBytes("payload", c.receive().Payload, []byte(payload))
}

func TestWebSocketClientIsToldWhyItEnds(t *testing.T) {
	t.Run("keep-alive", func(t *testing.T) {
		c, _ := overWebSocket(t, config{}, &wire.Connect{KeepAlive: 1})
		c.wantEnded(wire.KeepAliveTimeout)
	})
	t.Run("too large", func(t *testing.T) {
		c, _ := overWebSocket(t, config{MaxPacketSize: 1000}, &wire.Connect{})
		c.send(message("t", padded("", 256<<10), 0))
		c.wantEnded(wire.PacketTooLarge)
	})
	t.Run("shutdown", func(t *testing.T) {
		c, _ := overWebSocket(t, config{}, &wire.Connect{})
		done := make(chan error, 1)
		go func() { done <- c.broker.Shutdown(t.Context()) }()
		c.wantEnded(wire.ServerShuttingDown)
		c.equal("Shutdown", <-done, nil)
	})
}

func TestWebSocketThatEndsWithoutDisconnectLeavesItsWill(t *testing.T) {
	for name, end := range map[string]func(*websocket.Conn) error{
		"close frame": func(ws *websocket.Conn) error { return ws.Close(websocket.StatusGoingAway, "") },
		"hang-up":     (*websocket.Conn).CloseNow,
		"text frame": func(ws *websocket.Conn) error { // [MQTT-6.0.0-1]
			defer ws.CloseRead(context.Background())
			return ws.Write(context.Background(), websocket.MessageText, []byte("hello"))
		},
	} {
		t.Run(name, func(t *testing.T) {
			c, ws := overWebSocket(t, config{}, &wire.Connect{Will: message("will", "gone", 0)})
			watcher := c.subscriber("heir", "will", 0)
			c.equal("ending", end(ws), nil)
			c.equal("will", string(watcher.receive().Payload), "gone")
		})
	}
}

func TestWebSocketOrigins(t *testing.T) {
	const loopback, beyond = "127.0.0.1", "192.0.2.1"
	for _, tc := range []struct {
		origin, listener string
		allowed          []string
		want             bool
	}{
		{"", loopback, nil, true},
		{"http://localhost:5173", loopback, nil, true},
		{"http://app.localhost", loopback, nil, true},
		{"http://[::1]:8080", loopback, nil, true},
		{"http://localhost.foreign.test", loopback, nil, false},
		{"http://notlocalhost", loopback, nil, false},
		{"http://broker.test", loopback, nil, false},
		{"http://broker.test", beyond, nil, true},
		{"http://foreign.test", beyond, nil, false},
		{"null", loopback, nil, false},
		{"null", loopback, []string{"null"}, true},
		{"https://app.test", loopback, []string{"*"}, true},
		{"https://app.test", loopback, []string{"https://App.test:443/"}, true},
		{"http://app.test", loopback, []string{"https://app.test"}, false},
		{"https://app.test:80", loopback, []string{"https://app.test"}, false},
	} {
		t.Run(tc.origin+" to "+tc.listener, func(t *testing.T) {
			r := newRig(t, wire.V5, config{})
			ctx := context.WithValue(t.Context(), http.LocalAddrContextKey, &net.TCPAddr{IP: net.ParseIP(tc.listener)})
			request := httptest.NewRequestWithContext(ctx, http.MethodGet, "http://broker.test:1883/", nil)
			response := httptest.NewRecorder()
			request.Header.Set("Origin", tc.origin)
			r.broker.Handler(tc.allowed...).ServeHTTP(response, request)
			// A request that gets past the check is then found to be no WebSocket.
			status := http.StatusForbidden
			if tc.want {
				status = http.StatusUpgradeRequired
			}
			r.equal("status", response.Code, status)
		})
	}
}

func TestFrameThatIsCutShortDeliversNoMaskedBytes(t *testing.T) {
	r := listen(t, wire.V311, config{})
	sub := r.subscriber("sub", "t", 0)
	web := httptest.NewServer(r.broker.Handler())
	defer web.Close()
	raw := r.dialer(web.Listener.Addr())()
	ws, _, err := websocket.Dial(t.Context(), web.URL, &websocket.DialOptions{HTTPClient: &http.Client{
		Transport: &http.Transport{DialContext: func(context.Context, string, string) (net.Conn, error) { return raw, nil }},
	}})
	r.equal("dialling", err, nil)
	c := r.over(func() net.Conn { return websocket.NetConn(context.Background(), ws, websocket.MessageBinary) })
	c.send(&wire.Connect{ClientID: "web", Will: message("t", "will", 0)})
	next[*wire.Connack](c)

	packet := message("t", "data", 0).Append(nil, r.version)
	c.write(packet[:len(packet)-4])
	_, err = raw.Write([]byte("\x82\x88    DATA")) // four of a frame's eight bytes, under a mask of spaces
	r.equal("writing", err, nil)
	_ = raw.Close()
	r.equal("payload", string(sub.receive().Payload), "will")
}
