package transport

import (
	"crypto/tls"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"net/netip"
	"syscall"
)

// A Listener takes connections for an endpoint, with TLS if it has that. Serving
// WebSocket on it is left to the caller.
type Listener struct {
	net.Listener
	// Endpoint has the port that was bound, also when port 0 was asked for.
	Endpoint Endpoint
}

// IsLocal reports whether only this machine can reach the endpoint.
func (e Endpoint) IsLocal() (bool, error) {
	if e.Socket != "" {
		return true, nil
	}
	address, err := net.ResolveTCPAddr("tcp", e.Address())
	return err == nil && address.IP.IsLoopback(), err
}

// ListenOptions narrow who can reach a listener. The zero value narrows nothing.
type ListenOptions struct {
	// OneFamily keeps a listener to the family of its address. Otherwise 0.0.0.0 and :: each take both.
	OneFamily bool
	// Mode, unless zero, is that of a Unix socket before anyone can connect, whatever the umask.
	Mode fs.FileMode
	// Limit may be shared by several listeners.
	Limit *ConnLimit
}

// Listen opens a listener. The secure argument is used only for an endpoint with TLS.
func Listen(e Endpoint, secure *ServerTLS, options ListenOptions) (*Listener, error) {
	l, err := listen(e, secure, options)
	if errors.Is(err, syscall.EADDRINUSE) {
		err = whyInUse(e)
	} else if op, ok := errors.AsType[*net.OpError](err); ok {
		err = op.Err
	}
	if err != nil {
		return nil, fmt.Errorf("cannot listen on %v: %w", e, err)
	}
	if tcp, ok := l.Addr().(*net.TCPAddr); ok {
		e.Port = tcp.Port
	}
	return &Listener{l, e}, nil
}

func whyInUse(e Endpoint) error {
	if e.Socket == "" {
		return errors.New("the port is in use; stop what holds it, or take a free one with -p 0")
	}
	if isOtherFile(e.Socket) {
		return errNotSocket
	}
	return errors.New("the socket is in use; stop what holds it, or choose another path")
}

func listen(e Endpoint, secure *ServerTLS, options ListenOptions) (net.Listener, error) {
	l, err := bind(e, options)
	if err == nil && options.Limit != nil {
		l = limitedListener{l, options.Limit}
	}
	if err == nil && e.TLS {
		protocol := "mqtt"
		if e.WebSocket {
			protocol = "http/1.1"
		}
		l = tls.NewListener(l, secure.listenerConfig(protocol))
	}
	return l, err
}

func bind(e Endpoint, options ListenOptions) (net.Listener, error) {
	if e.Socket != "" {
		return listenOnSocket(e.Socket, options.Mode)
	}
	ip, err := netip.ParseAddr(e.Host)
	switch {
	case err != nil || !options.OneFamily:
		return net.Listen("tcp", e.Address())
	case ip.Is4():
		return net.Listen("tcp4", e.Address())
	}
	return net.Listen("tcp6", e.Address())
}
