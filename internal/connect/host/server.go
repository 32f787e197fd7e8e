// Package host runs the embedded broker on some listeners: for mq serve, and
// for --serve.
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
	Origins        []string  // the web pages that may connect, beside those on this machine
	Metrics        string    // HOST:PORT, or empty for none
	Log            *LogQueue // the one that Broker.Logger writes to, if any
}

// A Server is a broker with its listeners.
type Server struct {
	Broker *embedbroker.Broker
	// Endpoints have the real ports, and so has MetricsURL, if there is one.
	Endpoints  []transport.Endpoint
	MetricsURL string

	options      Options
	gate         *gate // only reload changes it
	reloadFailed atomic.Bool
	tls          transport.ServerTLS
	listeners    []*transport.Listener
	web          *wsconn.Server
	monitor      *monitor
}

// Listen reads the files and opens the listeners. Clients can connect from then on,
// but wait until Accept.
func Listen(options Options) (*Server, error) {
	g, err := options.check()
	if err != nil {
		return nil, err
	}
	config := options.Broker
	config.Access = g.access()
	if g.passwords != nil {
		config.MaxPasswordChecks = max(1, runtime.GOMAXPROCS(0)/2) // the other cores go on routing
	}
	broker, err := embedbroker.New(config)
	if err != nil {
		return nil, err
	}
	s := &Server{Broker: broker, options: options, gate: g}
	s.web = wsconn.NewServer(broker.Handler(options.Origins...), cmp.Or(config.ConnectTimeout, embedbroker.DefaultConnectTimeout), config.Logger)
	s.tls.Use(g.tls)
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
		s.listeners, s.Endpoints = append(s.listeners, l), append(s.Endpoints, l.Endpoint)
	}
	if s.options.Metrics == "" {
		return nil
	}
	return s.listenForMetrics()
}

func hasTLS(e transport.Endpoint) bool { return e.TLS }

// check refuses what would have no effect, be open by accident, or let nobody in.
func (o *Options) check() (*gate, error) {
	switch {
	case o.TLS != (transport.TLSOptions{}) && !slices.ContainsFunc(o.Endpoints, hasTLS):
		return nil, errors.New("the TLS flags need a listener with TLS; add --listen mqtts://HOST:PORT or wss://HOST:PORT")
	case len(o.Origins) > 0 && !slices.ContainsFunc(o.Endpoints, func(e transport.Endpoint) bool { return e.WebSocket }):
		return nil, errors.New("--allow-origin needs a WebSocket listener; add --listen ws://HOST:PORT")
	}
	anonymous, err := o.admitsAnonymous()
	if err != nil {
		return nil, err
	}
	g, err := o.readGate(anonymous)
	if err != nil {
		return nil, err
	}
	if e, found := g.closedListener(o.Endpoints); found {
		return nil, fmt.Errorf("%s has no users, so nobody could connect to %v; add one with 'mq passwd'", o.PasswordFile, e)
	}
	return g, nil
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
	if s.monitor != nil {
		go start(s.monitor.Serve, s.monitor.listener)
	}
}

// Close stops the broker cleanly. It fails if the last changes could not be stored.
func (s *Server) Close() error {
	if s.monitor != nil {
		s.monitor.close()
	}
	s.web.Close()
	err := s.Broker.Shutdown(context.Background())
	for _, l := range s.listeners {
		_ = l.Close() // in case it never accepted
	}
	if err != nil {
		return fmt.Errorf("the last changes were not stored: %w; nothing that was acknowledged is lost, but messages may be delivered again", err)
	}
	return nil
}
