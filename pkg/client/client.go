// Package client is one MQTT client for versions 3.1, 3.1.1 and 5, built on
// paho.golang.
//
// Publishing is pipelined, and each publish has a receipt with the broker's
// verdict. Receiving is pull-style, and nothing is acknowledged until the
// application says so. A lost connection is made again with back-off, and the
// subscriptions with it, to another broker if there are [Config.Fallbacks].
package client

import (
	"cmp"
	"context"

	"github.com/eclipse/paho.golang/paho/session/state"
	"golang.org/x/sync/semaphore"
)

// A Client is a session with a broker. Its methods are safe for concurrent use.
// End it with [Client.Shutdown] or [Client.Close].
type Client struct {
	config     Config
	roster     roster
	session    *state.State
	publishing *semaphore.Weighted // held over each Publish
	stop       context.CancelCauseFunc
	done       chan struct{}
	// mustResubscribe stays set until the broker is known to have every
	// subscription again. Only the supervisor uses it.
	mustResubscribe bool
	// lostQoS0 stays set until OnFailover has been told. Only the supervisor uses it.
	lostQoS0 bool

	monitor
	conn        *connection // nil between connections
	last        *connection // the latest, even once it has ended
	lostBecause error       // why the last one ended
	// separateSessions is set once a broker has not known the session of another.
	separateSessions bool
	clientID         string
	subscriptions    map[string]granted
	requests         int // subscribes and unsubscribes that are under way
	requestCalls     int // calls of Subscribe and Unsubscribe, even those that wait for a connection
	stalledPublishes int // see watchForStall
	inbox            inbox
	outbox           outbox
	closing          bool  // Shutdown or Close has been called
	leaving          bool  // Shutdown is sending DISCONNECT
	err              error // why the client ended
}

// Dial connects to a broker. The context bounds only this call. The first
// connection is tried once with each broker, so that a wrong address or password
// shows at once. If none takes it, the error has a line for each.
func Dial(ctx context.Context, config Config) (*Client, error) {
	config = config.withDefaults()
	roster, err := newRoster(config)
	if err != nil {
		return nil, err
	}
	c := &Client{
		config: config, roster: roster, session: state.NewInMemory(), publishing: semaphore.NewWeighted(1), done: make(chan struct{}),
		lostBecause: ErrConnectionLost, clientID: config.ClientID, subscriptions: map[string]granted{},
		inbox:  inbox{unreleased: map[uint16]uint64{}, doubtful: map[uint16]uint64{}, unanswered: map[uint16]*Delivery{}},
		outbox: outbox{pending: map[uint16]*Receipt{}, leftOpen: map[uint16]struct{}{}},
	}
	c.init()
	conn, _, err := c.connectAny(ctx, config.Persistent)
	if err != nil {
		return nil, err
	}
	if len(conn.skipped) > 0 {
		c.reportFailover(conn)
	}
	life, stop := context.WithCancelCause(context.Background())
	c.update(func() { c.stop, conn.ready = stop, true })
	go func() { c.finish(c.supervise(life, conn)) }()
	return c, nil
}

// Version returns the protocol version that is in use.
func (c *Client) Version() Version {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.last.version
}

// Address returns that of the broker that is in use, or was last.
func (c *Client) Address() string {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.last.server.config.Address
}

// ClientID returns the client id, which an MQTT 5 broker may have assigned.
func (c *Client) ClientID() string {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.clientID
}

// Done returns a channel that closes when the client has ended.
func (c *Client) Done() <-chan struct{} { return c.done }

// Err returns why the client ended, or nil while it runs. It is [ErrClosed]
// after a clean Shutdown or a Close.
func (c *Client) Err() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.err
}

func (c *Client) resumes() bool { return c.config.Persistent || c.config.SessionExpiry > 0 }

// connection waits for one that is not lost, which may be nil.
func (c *Client) connection(ctx context.Context, lost *connection) (*connection, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.awaitConnection(ctx, func(conn *connection) bool { return conn != lost })
}

func (c *Client) awaitConnection(ctx context.Context, suits func(*connection) bool) (*connection, error) {
	if ctx.Err() != nil { // a caller that has given up must not start anything
		return nil, context.Cause(ctx)
	}
	err := c.await(ctx, func() bool {
		return c.err != nil || c.closing || c.conn != nil && c.conn.ready && suits(c.conn)
	})
	if err = cmp.Or(err, c.err); err == nil && c.closing {
		err = ErrClosed
	}
	return c.conn, err
}
