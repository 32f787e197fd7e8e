// Package wsconn makes a WebSocket look like any other connection. MQTT treats it
// as a byte stream: a frame may hold several packets, or part of one.
package wsconn

import (
	"bufio"
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"time"

	"github.com/coder/websocket"
)

// subprotocols are those that a server accepts. The second is the name that MQTT 3.1 used.
var subprotocols = []string{"mqtt", "mqttv3.1"}

// A conn puts its deadlines on the connection underneath. The library's own
// would close the WebSocket, and so lose the DISCONNECT that explains a timeout.
type conn struct {
	net.Conn
	ws  *websocket.Conn
	raw net.Conn
}

func wrap(ws *websocket.Conn, raw net.Conn) *conn {
	return &conn{websocket.NetConn(context.Background(), ws, websocket.MessageBinary), ws, raw}
}

func (c *conn) Read(b []byte) (int, error) {
	n, err := c.Conn.Read(b)
	// A hang-up looks as it does on TCP, with or without a close frame, and inside a frame too.
	if websocket.CloseStatus(err) != -1 || errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		err = io.EOF
	}
	return n, err
}

// Close does not wait for the peer.
func (c *conn) Close() error {
	err := c.raw.Close()
	_ = c.ws.CloseNow()
	return err
}

// NetConn returns the connection underneath, as tls.Conn does.
func (c *conn) NetConn() net.Conn { return c.raw }

func (c *conn) LocalAddr() net.Addr                { return c.raw.LocalAddr() }
func (c *conn) RemoteAddr() net.Addr               { return c.raw.RemoteAddr() }
func (c *conn) SetDeadline(t time.Time) error      { return c.raw.SetDeadline(t) }
func (c *conn) SetReadDeadline(t time.Time) error  { return c.raw.SetReadDeadline(t) }
func (c *conn) SetWriteDeadline(t time.Time) error { return c.raw.SetWriteDeadline(t) }

// A serverConn ends with the closing handshake, which browsers expect. A client
// must not start one: it would discard the broker's last packets.
type serverConn struct{ *conn }

// Read drops the part of a frame that comes with an error, which the library has not unmasked.
func (c serverConn) Read(b []byte) (int, error) {
	n, err := c.conn.Read(b)
	if err != nil {
		return 0, err
	}
	return n, nil
}

func (c serverConn) CloseWrite() error { return c.ws.Close(websocket.StatusNormalClosure, "") }

// Accept upgrades a request, or answers it with an error. It does not check the origin.
func Accept(w http.ResponseWriter, r *http.Request) (net.Conn, error) {
	h := &hijacker{ResponseWriter: w}
	ws, err := websocket.Accept(h, r, &websocket.AcceptOptions{Subprotocols: subprotocols, InsecureSkipVerify: true})
	if err != nil {
		return nil, err
	}
	return serverConn{wrap(ws, h.raw)}, nil
}

// A hijacker keeps the connection that the upgrade takes over.
type hijacker struct {
	http.ResponseWriter
	raw net.Conn
}

func (h *hijacker) Hijack() (raw net.Conn, rw *bufio.ReadWriter, err error) {
	h.raw, rw, err = http.NewResponseController(h.ResponseWriter).Hijack()
	return h.raw, rw, err
}
