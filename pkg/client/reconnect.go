package client

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/cenkalti/backoff/v5"
)

const (
	firstPause   = 200 * time.Millisecond
	longestPause = 10 * time.Second
	// maxOutagesWithoutVerdict stops the endless resending of a message that
	// makes the broker hang up, which is the only way that MQTT 3 can refuse it.
	maxOutagesWithoutVerdict = 4
)

func (c *Client) maxOutages() int { return maxOutagesWithoutVerdict * len(c.servers.all) }

// A supervisor keeps a client connected. It runs in one goroutine, for the client's lifetime.
type supervisor struct {
	client *Client
	pauses *backoff.ExponentialBackOff
	// mustResubscribe stays set until the broker is known to have every subscription again.
	mustResubscribe bool
	// lostQoS0 is set when a lost connection carried QoS 0, until OnFailover has been told.
	lostQoS0 bool
}

func newSupervisor(c *Client) *supervisor {
	pauses := backoff.NewExponentialBackOff()
	pauses.InitialInterval = firstPause
	pauses.MaxInterval = longestPause
	pauses.Multiplier = 2
	// A single pause must not use up the reconnect timeout, with nothing tried.
	if limit := c.config.ReconnectTimeout; limit > 0 {
		pauses.MaxInterval = min(longestPause, max(limit/4, firstPause))
	}
	return &supervisor{client: c, pauses: pauses}
}

// run takes the first connection, and replaces each that is lost. It returns why the client
// must end. Close ends ctx.
func (s *supervisor) run(ctx context.Context, conn *connection) error {
	for reconnected := false; ; reconnected = true {
		cause := s.serve(ctx, conn, reconnected)
		if err := s.recordLoss(ctx, conn, cause); err != nil {
			return err
		}
		// The pauses start afresh only after a connection that was of use. One that is lost
		// soon and with nothing done, as when two clients have one id, must go on backing off.
		lasted := conn.pahoConn.Age() > longestPause
		if lasted || conn.acknowledged.Load() {
			s.pauses.Reset()
		}
		if lasted {
			s.client.servers.newRound(conn.server)
		}
		if wait := s.client.config.BeforeReconnect; wait != nil {
			wait(ctx, cause)
		}
		next, err := s.reconnect(ctx, cause)
		if err != nil {
			return err
		}
		conn = next
	}
}

// serve looks after one connection until it ends, and returns why it did.
func (s *supervisor) serve(ctx context.Context, conn *connection, reconnected bool) error {
	c := s.client
	stop := context.AfterFunc(ctx, func() {
		conn.pahoConn.Fail(context.Cause(ctx))
		c.mu.Update(func() { c.closing = true })
	})
	var watching sync.WaitGroup
	if c.config.OnWarning != nil {
		watching.Go(func() { c.watchPublishing(conn) })
	}
	if reconnected {
		s.restore(ctx, conn)
	}
	cause := conn.wait()
	stop()
	watching.Wait()
	return cause
}

// restore brings back the subscriptions and the unconfirmed publishes on a new connection,
// and then lets the application use it.
func (s *supervisor) restore(ctx context.Context, conn *connection) {
	c := s.client
	// MQTT 3.1 does not say whether it resumed the session, and another broker's may
	// be an old one, with other subscriptions.
	if !conn.resumed || conn.version == V31 || conn.moved {
		s.mustResubscribe = true
	}
	if s.mustResubscribe {
		if err := c.resubscribe(ctx, conn); err != nil {
			conn.pahoConn.Fail(err)
			return
		}
		s.mustResubscribe = false
	}
	c.reportFailover(conn, s.lostQoS0)
	s.lostQoS0 = false
	lasted := c.resend(ctx, conn)
	if !lasted {
		return
	}
	c.mu.Update(func() { conn.ready = true })
	if c.config.OnReconnect != nil {
		c.config.OnReconnect(conn.resumed)
	}
}

func (c *Client) reportFailover(conn *connection, lostQoS0 bool) {
	if c.servers.hasFallbacks() && c.config.OnFailover != nil {
		c.config.OnFailover(Failover{Address: conn.address(), Skipped: conn.skipped, Resent: conn.resent, LostQoS0: lostQoS0})
	}
}

// recordLoss records what was lost with a connection. It returns an error if the client
// must end, and nil if it should reconnect.
func (s *supervisor) recordLoss(ctx context.Context, conn *connection, cause error) error {
	c := s.client
	c.mu.Lock()
	defer c.mu.Unlock()
	defer c.mu.Broadcast()
	c.inbox.unacked.Clear()
	if !c.config.keepsSession() {
		c.inbox.forgetSession()
	}
	if conn.pahoConn.Status().SentQoS0 {
		s.lostQoS0 = true
		if cause != nil && c.receipts.unconfirmed == nil {
			c.receipts.unconfirmed = fmt.Errorf("messages at QoS 0 may not have arrived: %w", cause)
		}
	}
	if c.receipts.unsettled() > 0 {
		c.receipts.outages++
	}
	c.servers.noteReferral(cause)
	switch {
	case !c.servers.mayRetry(cause):
		return cause
	case ctx.Err() != nil || c.disconnecting:
		return ErrClosed
	case c.config.NoReconnect:
		return cause
	case c.receipts.outages >= c.maxOutages():
		return fmt.Errorf("%w, each of the %d times that it was sent a message", cause, c.receipts.outages)
	}
	return nil
}

// reconnect tries the brokers round after round, with pauses, until it has a connection or must give up.
func (s *supervisor) reconnect(lifetime context.Context, cause error) (*connection, error) {
	c := s.client
	outage := lifetime
	if limit := c.config.ReconnectTimeout; limit > 0 {
		var cancel context.CancelFunc
		outage, cancel = context.WithTimeoutCause(lifetime, limit, fmt.Errorf("%w; gave up reconnecting after %v", cause, limit))
		defer cancel()
	}
	for first := true; ; first = false {
		ctx := outage
		// The first round has no timeout, so that brokers that hang cannot use up the time of one that works.
		if first && c.servers.hasFallbacks() {
			ctx = lifetime
		}
		var pause time.Duration
		if c.servers.roundIsOver() {
			pause = s.pauses.NextBackOff()
			c.servers.newRound(nil)
		}
		if c.config.OnRetry != nil {
			c.config.OnRetry(cause, pause)
		}
		select {
		case <-time.After(pause):
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		}
		conn, final, err := c.connectAny(ctx, c.config.keepsSession())
		if err == nil || final {
			return conn, err
		}
		if outage.Err() != nil {
			return nil, context.Cause(outage)
		}
		cause = err
	}
}
