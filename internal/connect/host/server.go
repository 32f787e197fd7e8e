// Package host runs the embedded broker on some listeners, with the access rules of a
// password file, an ACL and certificates. It is for mq serve, and for --serve.
package host

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"runtime"
	"slices"

	"example.com/mq/internal/net/transport"
	"example.com/mq/internal/net/wsconn"
	"example.com/mq/pkg/embedbroker"
)

// Options says where and how to serve.
type Options struct {
	Broker         embedbroker.Config // with a Logger, and no Access
	Endpoints      []transport.Endpoint
	TLS            transport.TLSOptions
	PasswordFile   string
	ACLFile        string
	AllowAnonymous bool
	Origins        []string // the web pages that may connect, beside those on this machine
}

// A Server is a broker with its listeners.
type Server struct {
	Broker *embedbroker.Broker
	// Endpoints have the real ports, also where the options asked for free ones.
	Endpoints []transport.Endpoint

	options   Options
	policy    *policy // only Reload changes it
	tls       transport.ServerTLS
	listeners []*transport.Listener
	web       *wsconn.Server
}

// Listen reads the files and opens the listeners. Clients can connect from then on,
// but wait until Accept.
func Listen(options Options) (*Server, error) {
	if err := options.check(); err != nil {
		return nil, err
	}
	p, err := options.readFirstPolicy()
	if err != nil {
		return nil, err
	}
	config := options.Broker
	config.Access = p.access()
	if p.passwords != nil {
		// Hashing passwords is slow, so leave half of the cores for routing.
		config.MaxPasswordChecks = max(1, runtime.GOMAXPROCS(0)/2)
	}
	broker, err := embedbroker.New(config)
	if err != nil {
		return nil, err
	}
	s := &Server{Broker: broker, options: options, policy: p}
	timeout := cmp.Or(config.ConnectTimeout, embedbroker.DefaultConnectTimeout)
	s.web = wsconn.NewServer(broker.Handler(options.Origins...), timeout, config.Logger)
	s.tls.Use(p.tls)
	if err := s.listen(); err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}

func (s *Server) listen() error {
	for _, e := range s.options.Endpoints {
		l, err := transport.Listen(e, &s.tls)
		if err != nil {
			return err
		}
		s.listeners = append(s.listeners, l)
		s.Endpoints = append(s.Endpoints, l.Endpoint)
	}
	return nil
}

func hasTLS(e transport.Endpoint) bool { return e.TLS }

func hasWebSocket(e transport.Endpoint) bool { return e.WebSocket }

// check refuses options that would have no effect.
func (o *Options) check() error {
	switch {
	case o.TLS != (transport.TLSOptions{}) && !slices.ContainsFunc(o.Endpoints, hasTLS):
		return errors.New("the TLS flags need a listener with TLS; add --listen mqtts://HOST:PORT or wss://HOST:PORT")
	case len(o.Origins) > 0 && !slices.ContainsFunc(o.Endpoints, hasWebSocket):
		return errors.New("--allow-origin needs a WebSocket listener; add --listen ws://HOST:PORT")
	}
	return nil
}

// Accept starts to take clients, and calls fail if a listener breaks.
func (s *Server) Accept(fail func(error)) {
	start := func(serve func(net.Listener) error, l net.Listener) {
		if err := serve(l); !errors.Is(err, embedbroker.ErrClosed) && !errors.Is(err, http.ErrServerClosed) {
			fail(err)
		}
	}
	for _, l := range s.listeners {
		if l.Endpoint.WebSocket {
			go start(s.web.Serve, l)
		} else {
			go start(s.Broker.Serve, l)
		}
	}
}

// RefusedUpgrades counts the WebSocket requests that were refused, by reason.
func (s *Server) RefusedUpgrades() map[string]uint64 { return s.web.Refused() }

// Close stops the broker cleanly. It fails if the last changes could not be stored.
func (s *Server) Close() error {
	s.web.Close()
	err := s.Broker.Shutdown(context.Background())
	for _, l := range s.listeners {
		_ = l.Close() // The servers close only those that Accept gave them.
	}
	if err != nil {
		return fmt.Errorf("the last changes were not stored: %w; "+
			"nothing that was acknowledged is lost, but messages may be delivered again", err)
	}
	return nil
}
