// Package host runs the embedded broker on some listeners, with the access rules of a
// password file, an ACL and certificates. It is for mq serve, and for --serve.
package host

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"runtime"
	"slices"
	"sync/atomic"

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

	// Listeners, if there are any, replace all of the above but Broker and ACLFile.
	Listeners []Listener
	// ExactACL reads the ACL as mosquitto does, and in no other format.
	ExactACL bool
}

// The rules are a [policy], or with Options.Listeners a [listenerPolicy].
type rules interface {
	access(*Server) embedbroker.Access
	checksPasswords() bool
	tlsOf(listener int) *tls.Config // nil for none
	warnings(maxRules int) []string
}

// A Server is a broker with its listeners.
type Server struct {
	Broker *embedbroker.Broker
	// Endpoints have the real ports, also where the options asked for free ones.
	Endpoints []transport.Endpoint

	options   Options
	rules     rules                      // only a reload changes them
	listeners atomic.Pointer[[]Listener] // those of the last reload
	tls       []transport.ServerTLS      // for each of Options.Listeners, or else one for all
	sockets   []socket
	web       *wsconn.Server
}

// Listen reads the files and opens the listeners. Clients can connect from then on,
// but wait until Accept.
func Listen(options Options) (*Server, error) {
	r, err := options.readRules()
	if err != nil {
		return nil, err
	}
	s := &Server{options: options, tls: make([]transport.ServerTLS, max(1, len(options.Listeners)))}
	s.listeners.Store(&options.Listeners)
	s.use(r)
	config := options.Broker
	config.Access = r.access(s)
	if r.checksPasswords() {
		// Hashing passwords is slow, so leave half of the cores for routing.
		config.MaxPasswordChecks = max(1, runtime.GOMAXPROCS(0)/2)
	}
	s.Broker, err = embedbroker.New(config)
	if err != nil {
		return nil, err
	}
	timeout := cmp.Or(config.ConnectTimeout, embedbroker.DefaultConnectTimeout)
	s.web = wsconn.NewServer(s.webHandler(), timeout, config.Logger)
	if err := s.listen(); err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}

func (o *Options) readRules() (rules, error) {
	if o.Listeners != nil {
		return o.readListenerPolicy()
	}
	if err := o.check(); err != nil {
		return nil, err
	}
	return o.readFirstPolicy()
}

func (s *Server) listen() error {
	for _, e := range s.options.Endpoints {
		l, err := transport.Listen(e, &s.tls[0], transport.ListenOptions{})
		if err != nil {
			return err
		}
		s.add(socket{Listener: l})
	}
	for i, listener := range s.options.Listeners {
		opened, err := listener.open(&s.tls[i], s.options.Broker.Logger)
		for _, l := range opened {
			s.add(socket{l, i})
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (s *Server) add(open socket) {
	s.sockets = append(s.sockets, open)
	s.Endpoints = append(s.Endpoints, open.Endpoint)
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
	for _, l := range s.sockets {
		if l.Endpoint.WebSocket {
			go start(s.web.Serve, l.Listener)
		} else {
			go start(s.Broker.Serve, l.Listener)
		}
	}
}

// RefusedUpgrades counts the WebSocket requests that were refused, by reason.
func (s *Server) RefusedUpgrades() map[string]uint64 { return s.web.Refused() }

// Close stops the broker cleanly. It fails if the last changes could not be stored.
func (s *Server) Close() error {
	s.web.Close()
	err := s.Broker.Shutdown(context.Background())
	for _, l := range s.sockets {
		_ = l.Close() // The servers close only those that Accept gave them.
	}
	if err != nil {
		return fmt.Errorf("the last changes were not stored: %w; "+
			"nothing that was acknowledged is lost, but messages may be delivered again", err)
	}
	return nil
}
