package forward

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"example.com/mq/internal/connect/target"
	"example.com/mq/internal/process/condlock"
	"example.com/mq/pkg/client"
)

// A side is one broker, and the client that the bridge has there. The client rides out
// outages by itself. The side replaces it only when it has given up; see outage.go.
type side struct {
	Side
	bridge *bridge
	other  *side
	config client.Config
	// twoWay is set if a topic can cross in both directions, and so could echo.
	twoWay bool
	// subscribedEarly is set if [bridge.subscribeEarly] has done this side's subscribing.
	subscribedEarly bool

	pipeline pipeline // of what leaves this side
	echoes   echoes
	retained retained

	started     atomic.Bool   // outages are reported from now on
	offline     atomic.Bool   // the connection is lost, and not yet made again
	losses      atomic.Int64  // of a connection
	reconnected chan struct{} // tells watch of a reconnect
	received    atomic.Int64  // messages, on a side that could echo
	awaited     atomic.Int32  // how many wait for a reply from this broker
	sentQoS0    atomic.Bool   // on the present connection
	lostQoS0    atomic.Bool   // a connection that carried some was lost

	mu     condlock.Mutex // guards the rest
	client *client.Client
	err    error // why there will be no other client
}

func (b *bridge) newSides() {
	_, out := Feeds(b.From.Routes, b.To.Routes)
	_, back := Feeds(b.To.Routes, b.From.Routes)
	b.from, b.to = b.newSide(b.From, out || back), b.newSide(b.To, out || back)
	b.from.pairWith(b.to)
	b.to.pairWith(b.from)
}

func (b *bridge) newSide(options Side, twoWay bool) *side {
	options.Routes = withoutCovered(options.Routes)
	s := &side{Side: options, bridge: b, config: options.Target.Config, twoWay: twoWay, reconnected: make(chan struct{}, 1)}
	s.pipeline.limit = usualLimit
	s.config.Bridge = !options.NoBridgeFlag
	s.config.OnRetry = s.onRetry
	s.config.OnReconnect = s.onReconnect
	return s
}

func (s *side) pairWith(other *side) {
	s.other = other
	s.config.Resend = len(other.Routes) > 0
	s.config.ReleaseOldQoS2 = other.highestQoS() == 2 || s.highestQoS() == 2 && s.bridge.DeadLetter != ""
}

func (s *side) highestQoS() (qos byte) {
	for _, r := range s.Routes {
		qos = max(qos, r.QoS)
	}
	return qos
}

// keepsSession reports whether the broker holds this side's messages while the bridge is away.
func (s *side) keepsSession() bool { return s.config.Persistent && s.config.SessionExpiry >= 0 }

func (s *side) address() string {
	if c := s.current(); c != nil {
		return c.Address()
	}
	return s.config.Address
}

func (s *side) current() *client.Client {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.client
}

// liveClient returns the present client, or if that has ended the one that replaces it.
func (s *side) liveClient(ctx context.Context) (*client.Client, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if err := s.mu.Await(ctx, func() bool { return s.err != nil || s.client.Err() == nil }); err != nil {
		return nil, err
	}
	return s.client, s.err
}

// dial makes one attempt to connect.
func (s *side) dial(ctx context.Context) error {
	own := *s.Target
	own.Config = s.config
	c, err := own.Dial(ctx)
	if err != nil {
		return err
	}
	if len(s.Routes) == 0 {
		c.StopReceiving() // an old session may have subscriptions, whose messages would be in the way of verdicts
	}
	s.mu.Update(func() { s.client = c })
	return nil
}

// dialGuest makes a second, short connection, which shares nothing with the bridge's session.
func (s *side) dialGuest(ctx context.Context, asBridge bool) (*client.Client, error) {
	c := s.current()
	server := s.Target.ServerAt(c.Address())
	return client.Dial(ctx, client.Config{
		Address: server.Address, Dial: server.Dial, Username: server.Username, Password: server.Password,
		Version: c.Version(), Connect: s.config.Connect, ClientID: NewClientID(), Bridge: asBridge, NoReconnect: true,
	})
}

// NewClientID returns a client id that every broker takes, with room for a suffix.
func NewClientID() string { return "mqbridge" + rand.Text()[:12] }

// survey finds out how the broker treats a bridge. On a side that could echo, it returns the retained messages.
func (s *side) survey(ctx context.Context) (holds snapshot) {
	s.started.Store(true)
	if len(s.Routes) == 0 {
		return nil
	}
	if s.twoWay {
		s.echoes.flagIsIgnored = s.ignoresBridgeFlag(ctx)
		holds = s.takeSnapshot(ctx)
	}
	if c := s.current(); c.Version() != client.V5 && (!c.Session().Bridge || s.echoes.flagIsIgnored) && !s.DropRetain {
		s.bridge.Warn("%s has neither MQTT 5 nor a mode for bridges, so a new retained message from there crosses without its retain flag",
			c.Address())
	}
	return holds
}

func (s *side) subscribe(ctx context.Context, handling client.RetainHandling) error {
	if len(s.Routes) == 0 {
		return nil
	}
	c := s.current()
	subscriptions := make([]client.Subscription, len(s.Routes))
	for i, r := range s.Routes {
		subscriptions[i] = client.Subscription{
			Filter: r.Filter.String(), QoS: r.QoS,
			NoLocal: !r.Filter.Shared(), RetainAsPublished: true, RetainHandling: handling,
		}
		if s.NoBridgeFlag && c.Version() != client.V5 { // nothing stands for the options there
			subscriptions[i] = client.Subscription{Filter: r.Filter.String(), QoS: r.QoS}
		}
	}
	var grants []client.Grant
	err := s.awaitReply(func() (err error) {
		grants, err = c.Subscribe(ctx, subscriptions...)
		return err
	})
	if err != nil && (grants == nil || !s.bridge.SkipRefusedRoutes) {
		return fmt.Errorf("at %s: %w", c.Address(), err)
	}
	for i, g := range grants {
		switch r := s.Routes[i]; {
		case g.Err != nil:
			s.bridge.warnOnce("at %s: %v; the bridge goes on without it", c.Address(), g.Err)
		case g.QoS < r.QoS:
			s.bridge.warnOnce("%s lowered the subscription to %.200q to QoS %d", c.Address(), r.Filter, g.QoS)
		}
	}
	return nil
}

func (s *side) filters() []string {
	filters := make([]string, len(s.Routes))
	for i, r := range s.Routes {
		filters[i] = r.Filter.String()
	}
	return filters
}

// awaitReply runs a wait for this broker. See [pipeline.awaitRoom] for who needs to know.
func (s *side) awaitReply(wait func() error) error {
	s.awaited.Add(1)
	defer s.awaited.Add(-1)
	return wait()
}

// lastWordTimeout lets a bridge whose time is up still get its acknowledgements to a broker that is well.
const lastWordTimeout = 500 * time.Millisecond

// disconnect leaves the broker. It fails only if messages at QoS 0 may be lost: a clean
// close is all the confirmation that they have. A lost acknowledgement only means a repeat.
func (s *side) disconnect() error {
	options := target.DisconnectOptions{Shutdown: s.Target.Shutdown, Timeout: target.DisconnectTimeout}
	if s.bridge.sending.Err() != nil {
		options.Timeout = lastWordTimeout
	}
	err := target.Disconnect(context.Background(), s.current(), options)
	switch {
	case s.lostQoS0.Load() && s.bridge.Count > 0:
		return errors.New("messages at QoS 0 may have been lost with a connection to " + s.address())
	case s.lostQoS0.Load(): // that has been reported, and the client only repeats it
		return nil
	case err != nil && s.sentQoS0.Load():
		return fmt.Errorf("the last messages at QoS 0 may not have reached %s: %w", s.address(), err)
	}
	return nil
}
