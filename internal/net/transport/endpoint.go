// Package transport opens the connections that MQTT runs over: TCP, TLS,
// WebSocket and Unix sockets, as a client or as a server.
package transport

import (
	"cmp"
	"net"
	"net/url"
	"path/filepath"
	"strconv"
	"strings"
)

// An Endpoint says where a broker is, and how to reach it.
type Endpoint struct {
	Host      string
	Port      int
	TLS       bool
	WebSocket bool
	Path      string // of the WebSocket
	Query     string // of the WebSocket, as it was written; it may hold a token
	Socket    string // the path of a Unix socket, which replaces Host and Port
	// InDoubt is set when the URL is valid, but could also be the result of a password with
	// an unescaped / or ?. Host and Port may then be pieces of that password, and must not be shown.
	InDoubt bool
}

// Credentials are those in a URL. Password is nil when there is none.
type Credentials struct {
	Username string
	Password []byte
}

func (c Credentials) given() bool { return c.Username != "" || c.Password != nil }

// The ports of MQTT without and with TLS. Like mosquitto's clients, mq uses them
// for WebSocket too.
const (
	PlainPort = 1883
	TLSPort   = 8883
)

// The ports of HTTP, which a Host header leaves out.
const (
	httpPort  = 80
	httpsPort = 443
)

// Address is host:port, or the path of the socket.
func (e Endpoint) Address() string {
	return cmp.Or(e.Socket, net.JoinHostPort(e.Host, strconv.Itoa(e.Port)))
}

// hostHeader is the host that a WebSocket request names. A browser leaves out the
// scheme's own port, and so does the signature of a signed URL.
func (e Endpoint) hostHeader() string {
	address := net.JoinHostPort(cmp.Or(e.Host, "localhost"), strconv.Itoa(e.Port))
	if e.TLS && e.Port == httpsPort || !e.TLS && e.Port == httpPort {
		return strings.TrimSuffix(address, ":"+strconv.Itoa(e.Port))
	}
	return address
}

// String returns a URL that [ParseURL] reads. It has no query, so it can be printed.
func (e Endpoint) String() string {
	if e.Socket != "" {
		return "unix://" + e.Socket
	}
	scheme := "mqtt"
	if e.WebSocket {
		scheme = "ws"
	}
	if e.TLS {
		scheme += "s"
	}
	return (&url.URL{Scheme: scheme, Host: e.Address()}).String() + e.Path
}

// Absolute returns e with a socket's path that holds in every folder.
func (e Endpoint) Absolute() Endpoint {
	if e.Socket == "" || e.Socket[0] == '@' { // A socket in Linux's abstract namespace has no folder.
		return e
	}
	if path, err := filepath.Abs(e.Socket); err == nil {
		e.Socket = path
	}
	return e
}

// IsSameBroker reports whether two endpoints have one address, scheme and path. No name is resolved.
func (e Endpoint) IsSameBroker(other Endpoint) bool {
	e, other = e.Reachable(), other.Reachable()
	e.Host, other.Host = strings.ToLower(e.Host), strings.ToLower(other.Host)
	return e.String() == other.String()
}
