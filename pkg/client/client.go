package client

import (
	"context"
	"time"

	"golang.org/x/sync/semaphore"

	"example.com/mq/internal/mqtt/pahoconn"
	"example.com/mq/internal/process/condlock"
)

// A Client is a session with a broker. Its methods are safe for concurrent use.
// End it with [Client.Shutdown] or [Client.Close].
type Client struct {
	config     Config
	servers    serverList
	session    *pahoconn.Session
	publishing *semaphore.Weighted     // held over each Publish, to keep messages in order
	stop       context.CancelCauseFunc // stops the supervisor
	done       chan struct{}

	mu condlock.Mutex // guards the rest

	conn        *connection // nil between connections
	last        *connection // the latest, even once it has ended
	lostBecause error       // why the last one ended
	// separateSessions is set once a broker has not known the session of another.
	separateSessions bool
	clientID         string
	subscriptions    map[string]granted

	inbox    inbox
	receipts receiptTable

	// These count the waits for the broker, which decide how far to read ahead. See readahead.go.
	requestRuns      int // calls of runRequests, the client's own after a reconnect too
	requestCalls     int // see countRequestCall; those that wait for a connection count too
	blockedPublishes int // see watchIfBlocked

	closing       bool  // Shutdown or Close has been called
	disconnecting bool  // Shutdown is sending the DISCONNECT
	err           error // why the client ended
}

// Dial connects to a broker. The context bounds only this call. The first
// connection is tried once with each broker, so that a wrong address or password
// shows at once. If none takes it, the error has a line for each.
func Dial(ctx context.Context, config Config) (*Client, error) {
	config = config.withDefaults()
	servers, err := newServerList(config)
	if err != nil {
		return nil, err
	}
	c := &Client{
		config:        config,
		servers:       servers,
		session:       pahoconn.NewSession(),
		publishing:    semaphore.NewWeighted(1),
		done:          make(chan struct{}),
		lostBecause:   ErrConnectionLost,
		clientID:      config.ClientID,
		subscriptions: map[string]granted{},
		inbox:         newInbox(),
		receipts:      newReceiptTable(),
	}
	conn, _, err := c.connectAny(ctx, config.Persistent)
	if err != nil {
		return nil, err
	}
	if len(conn.skipped) > 0 {
		c.reportFailover(conn, false)
	}
	lifetime, stop := context.WithCancelCause(context.Background())
	c.mu.Update(func() {
		c.stop = stop
		conn.ready = true
	})
	go func() {
		cause := newSupervisor(c).run(lifetime, conn)
		c.finish(cause)
	}()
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
	return c.last.address()
}

// ClientID returns the client id, which an MQTT 5 broker may have assigned.
func (c *Client) ClientID() string {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.clientID
}

// A Session is how the broker took the client.
type Session struct {
	// Resumed is set if the broker still had the session. MQTT 3.1 does not say, and there it is assumed.
	Resumed bool
	// Bridge is set if an MQTT 3 broker accepted the flag of [Config.Bridge]. Some accept it and ignore it.
	Bridge bool
	// GrantedExpiry, unless zero, is what the broker has chosen in place of [Config.SessionExpiry].
	GrantedExpiry time.Duration
}

// Session describes the connection that is in use, or was last.
func (c *Client) Session() Session {
	c.mu.Lock()
	defer c.mu.Unlock()
	return Session{Resumed: c.last.resumed, Bridge: c.last.asBridge, GrantedExpiry: c.last.grantedExpiry}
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

// awaitConnection waits for a connection that is ready and suits the caller. Suits runs under the lock.
func (c *Client) awaitConnection(ctx context.Context, suits func(*connection) bool) (*connection, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if ctx.Err() != nil { // a caller that has given up must not start anything
		return nil, context.Cause(ctx)
	}
	err := c.mu.Await(ctx, func() bool {
		return c.err != nil || c.closing || c.conn != nil && c.conn.ready && suits(c.conn)
	})
	switch {
	case err != nil:
		return nil, err
	case c.err != nil:
		return nil, c.err
	case c.closing:
		return nil, ErrClosed
	}
	return c.conn, nil
}
