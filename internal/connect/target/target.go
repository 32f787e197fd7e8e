// Package target is the broker that a command works with: one that it dials, or
// with --serve one that it hosts.
package target

import (
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"sync"
	"time"

	"example.com/mq/internal/connect/adminapi"
	"example.com/mq/internal/connect/host"
	"example.com/mq/internal/connect/inherit"
	"example.com/mq/internal/net/transport"
	"example.com/mq/pkg/client"
	"example.com/mq/pkg/embedbroker"
)

// A Target is a broker, or a list of them to fail over between, and all that a
// client needs to connect and to leave.
type Target struct {
	Endpoint transport.Endpoint // of the first broker
	Config   client.Config
	Shutdown client.ShutdownOptions // what a client says in its DISCONNECT
	// Hosted is nil unless the broker runs in this process.
	Hosted *host.Server
	// Exported is how a child process is told of each broker, in the order of the list.
	Exported []transport.Broker
	// Inherited, if set, is what a child's mq needs beside those URLs to connect as this one does.
	Inherited *inherit.Connection
	Origin    Origin

	dialers []*transport.Dialer // one for each remote broker
}

type dialFunc = func(context.Context) (net.Conn, error)

// Remote returns a broker that is reached over the network.
func Remote(e transport.Endpoint, options transport.DialOptions, config client.Config) (*Target, error) {
	dialer, err := transport.NewDialer(e, options)
	if err != nil {
		return nil, err
	}
	config.Address = e.Address()
	config.Dial = withRefusals(dialer, e.Address(), config.Version)
	return &Target{
		Endpoint: e,
		Config:   config,
		Exported: []transport.Broker{{Endpoint: e}},
		dialers:  []*transport.Dialer{dialer},
	}, nil
}

// AddFallback puts a remote broker at the end of the list.
func (t *Target) AddFallback(e transport.Endpoint, options transport.DialOptions, c transport.Credentials) error {
	dialer, err := transport.NewDialer(e, options)
	if err != nil {
		return err
	}
	// In a list, an HTTP refusal may be only one gateway's, so it must not make the
	// client give up. That undoes withRefusals.
	t.Config.Dial = t.dialers[0].Dial
	server := client.Server{Address: e.Address(), Dial: dialer.Dial, Username: c.Username, Password: c.Password}
	t.Config.Fallbacks = append(t.Config.Fallbacks, server)
	t.Exported = append(t.Exported, transport.Broker{Endpoint: e})
	t.dialers = append(t.dialers, dialer)
	return nil
}

// FailsOver reports whether there is more than one broker.
func (t *Target) FailsOver() bool { return len(t.Config.Fallbacks) > 0 }

// Environment tells a child process of every broker. The list starts at the one
// that c uses, so that the two meet even if the brokers share nothing.
func (t *Target) Environment(c *client.Client) []string {
	at := max(0, slices.IndexFunc(t.Exported, func(b transport.Broker) bool { return b.Endpoint.Address() == c.Address() }))
	env := transport.Environment(slices.Concat(t.Exported[at:], t.Exported[:at])...)
	if t.Inherited != nil {
		const prefix = transport.InheritedVariable + "="
		env[slices.Index(env, prefix)] += t.Inherited.Encode()
	}
	if t.Hosted != nil {
		env = append(env, adminapi.Variable+"=") // An inherited one is another broker's.
	}
	return env
}

// Host starts a broker on one endpoint. It takes other clients once the caller
// has called Hosted.Accept, so that none can come before the caller is ready.
func Host(options host.Options, config client.Config) (*Target, error) {
	s, err := host.Listen(options)
	if err != nil {
		return nil, err
	}
	e := s.Endpoints[0]
	config.Address = e.Address()
	config.Dial = s.Broker.DialContext
	config.NoReconnect = true
	return &Target{Endpoint: e, Config: config, Hosted: s, Exported: []transport.Broker{{Endpoint: e}}}, nil
}

// ServerAt returns the broker that has an address, out of those that t fails over between.
func (t *Target) ServerAt(address string) client.Server {
	c := &t.Config
	at := slices.IndexFunc(c.Fallbacks, func(s client.Server) bool { return s.Address == address })
	if at >= 0 && address != c.Address {
		return c.Fallbacks[at]
	}
	return client.Server{Address: c.Address, Dial: c.Dial, Username: c.Username, Password: c.Password}
}

// UseListener has clients reach a hosted broker as others do, and not in process.
func (t *Target) UseListener() error {
	dialer, err := transport.NewDialer(t.Endpoint, transport.DialOptions{})
	if err != nil {
		return err
	}
	t.Config.Dial = dialer.Dial
	return nil
}

// Wrap passes each new connection through wrap. Copies of t are left as they are.
func (t *Target) Wrap(wrap func(net.Conn) net.Conn) {
	t.Config.Dial = wrapped(t.Config.Dial, wrap)
	t.Config.Fallbacks = slices.Clone(t.Config.Fallbacks)
	for i, s := range t.Config.Fallbacks {
		t.Config.Fallbacks[i].Dial = wrapped(s.Dial, wrap)
	}
}

func wrapped(dial dialFunc, wrap func(net.Conn) net.Conn) dialFunc {
	return func(ctx context.Context) (net.Conn, error) {
		conn, err := dial(ctx)
		if err != nil {
			return nil, err
		}
		return wrap(conn), nil
	}
}

// Dial connects. When no broker answers, it tries to find out why. Each client
// starts at the head of the list, and fails over by itself.
func (t *Target) Dial(ctx context.Context) (*client.Client, error) {
	c, err := client.Dial(ctx, t.Config)
	if err == nil || ctx.Err() != nil {
		return c, err
	}
	if _, refused := errors.AsType[*client.RefusedError](err); refused {
		return nil, t.Origin.Explain(err)
	}
	for i, advice := range t.diagnose(ctx) {
		if advice == "" {
			continue
		}
		if t.FailsOver() {
			err = fmt.Errorf("%w\n%s: %s", err, t.Exported[i].Endpoint.Address(), advice)
		} else {
			err = fmt.Errorf("%w; %s", err, advice)
		}
	}
	for _, b := range t.Exported {
		err = b.Endpoint.HideIfInDoubt(err)
	}
	return nil, t.Origin.Explain(err)
}

// diagnose returns, for each broker, a likely reason why it did not answer, or "".
func (t *Target) diagnose(ctx context.Context) []string {
	advice := make([]string, len(t.dialers))
	var probes sync.WaitGroup
	for i, dialer := range t.dialers {
		probes.Go(func() { advice[i] = dialer.Diagnose(ctx, t.FailsOver()) })
	}
	probes.Wait()
	return advice
}

// Close stops a hosted broker. Its other clients get a moment to leave first, so
// that one whose work is done does not see a failure.
func (t *Target) Close() {
	if t.Hosted == nil {
		return
	}
	ctx, cancel := context.WithTimeout(context.Background(), 250*time.Millisecond)
	defer cancel()
	_ = t.Hosted.Broker.Await(ctx, func(s embedbroker.Stats) bool { return s.Connections == 0 })
	t.Hosted.Close()
}
