package wsconn

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"strings"

	"github.com/coder/websocket"
	"golang.org/x/net/http/httpguts"
)

// maxAnswerBytes bounds the headers that a server answers with.
const maxAnswerBytes = 256 << 10

// A Request describes the WebSocket that a client asks for. The query and the header may hold secrets,
// so no error quotes them, or the server's answer, which may echo them.
type Request struct {
	Host, Path, Query string
	Header            http.Header // a Host in it replaces the one above
}

// A StatusError is an answer in HTTP that opens no WebSocket.
type StatusError struct {
	Path string
	Code int
}

func (e *StatusError) Error() string {
	text := fmt.Sprintf("it answered the WebSocket request for %s with HTTP status %d", e.Path, e.Code)
	if e.Code/100 == 3 {
		return text + ", a redirect, which mq does not follow"
	}
	return text
}

// Denied reports whether the server refused the client's credentials.
func (e *StatusError) Denied() bool {
	return e.Code == http.StatusUnauthorized || e.Code == http.StatusForbidden
}

// isHandshakeHeader reports whether the WebSocket handshake sets this header itself.
func isHandshakeHeader(name string) bool {
	switch name {
	case "Connection", "Upgrade", "Content-Length", "Transfer-Encoding", "Trailer":
		return true
	}
	return strings.HasPrefix(name, "Sec-Websocket-")
}

// ParseHeader parses lines of the form "NAME: VALUE".
func ParseHeader(lines []string) (http.Header, error) {
	header := http.Header{}
	for _, line := range lines {
		name, value, found := strings.Cut(line, ":")
		name = http.CanonicalHeaderKey(name)
		value = strings.TrimSpace(value)
		switch {
		case !found || !httpguts.ValidHeaderFieldName(name):
			return nil, errors.New("give 'NAME: VALUE', in quotes")
		case value == "":
			return nil, errors.New("a header has no value; put 'NAME: VALUE' in quotes, and in a script, look for an unset variable")
		case !httpguts.ValidHeaderFieldValue(value):
			return nil, fmt.Errorf("the value of %s has a line break or another control character", name)
		case name == "Host" && (header[name] != nil || !httpguts.ValidHostHeader(value)):
			return nil, errors.New("give one Host, as HOST or HOST:PORT")
		case name == "Proxy-Authorization":
			return nil, fmt.Errorf("%s would go to the broker; put the proxy's user name and password in --proxy", name)
		case isHandshakeHeader(name):
			return nil, fmt.Errorf("%s belongs to the handshake itself, and cannot be set", name)
		}
		header.Add(name, value)
	}
	return header, nil
}

// Open makes the opening handshake over raw, which has its TLS already if it needs any.
func Open(ctx context.Context, raw net.Conn, r Request) (net.Conn, error) {
	target := (&url.URL{Scheme: "ws", Host: r.Host}).String() + r.Path
	if r.Query != "" {
		target += "?" + r.Query
	}
	ws, response, err := websocket.Dial(ctx, target, &websocket.DialOptions{
		Subprotocols: subprotocols[:1], HTTPHeader: r.Header, Host: r.Header.Get("Host"),
		HTTPClient: &http.Client{
			Transport: &http.Transport{
				DialContext:            func(context.Context, string, string) (net.Conn, error) { return raw, nil },
				MaxResponseHeaderBytes: maxAnswerBytes,
			},
			CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
		},
	})
	switch {
	case err == nil:
		return wrap(ws, raw), nil
	case response != nil && response.StatusCode == http.StatusSwitchingProtocols:
		return nil, errors.New("it switched protocols, but not to a WebSocket for MQTT")
	case response != nil:
		return nil, &StatusError{r.Path, response.StatusCode}
	case ctx.Err() != nil:
		return nil, fmt.Errorf("it did not answer the WebSocket request: %w", context.Cause(ctx))
	}
	// In TLS 1.3, the refusal of a client certificate comes only now.
	if op, ok := errors.AsType[*net.OpError](err); ok && op.Op == "remote error" {
		return nil, op
	}
	return nil, errors.New("it does not answer a WebSocket request")
}
