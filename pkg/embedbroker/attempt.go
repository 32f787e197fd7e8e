package embedbroker

import (
	"container/list"
	"context"
	"net"
	"net/netip"
	"sync/atomic"
	"time"

	"example.com/mq/internal/mqtt/wire"
	"example.com/mq/internal/net/netio"
)

// A client may send its messages right behind its CONNECT, close, and connect again
// (section 3.1.4). Each connection has its own goroutine, so without the order that
// this file keeps, the second could be admitted first, and be taken over by the first.

const (
	// maxLookBack is how many of a host's earlier connections one waits for. That is enough,
	// since each of those waits for its own earlier ones.
	maxLookBack = 16
	// orderTimeout is how long an attempt waits for an earlier one's CONNECT, and again
	// for its credentials to be checked.
	orderTimeout = time.Second
)

// An attempt is the state of a connection until it is admitted or refused.
type attempt struct {
	started     time.Time
	queuedFor   time.Duration   // how long it has waited for a password check
	host        netip.Addr      // zero unless it is known to have come over TCP
	ctx         context.Context // ends with the attempt
	cancel      context.CancelFunc
	checked     context.Context // ends once its credentials are checked, or with the attempt
	markChecked context.CancelFunc

	// reading is set from before bytes leave the socket until they have been looked at.
	reading atomic.Bool
	// The broker's lock guards the rest.
	caughtUp chan struct{} // made by a connection that waits for this one, and closed by markCaughtUp
	client   clientKey
	// Its places in pendingConns.byHost and byClient, or nil.
	amongHost, amongClient *list.Element
}

// A clientKey tells whose attempt it is. It has the user name too, so that a client never
// waits for the password check of someone else who has sent its id.
type clientKey struct{ id, username string }

// newAttempt asks only a real socket for its address. Asking a wrapper, such as one for
// the PROXY protocol, could block until the peer has sent its header.
func newAttempt(nc net.Conn) *attempt {
	a := &attempt{started: time.Now()}
	if socket, ok := netio.Innermost(nc).(*net.TCPConn); ok {
		from, _ := socket.RemoteAddr().(*net.TCPAddr)
		a.host = from.AddrPort().Addr()
	}
	a.ctx, a.cancel = context.WithCancel(context.Background())
	a.checked, a.markChecked = context.WithCancel(a.ctx)
	return a
}

// markCaughtUp says that nothing which has arrived is left to look at.
func (a *attempt) markCaughtUp() {
	a.reading.Store(false)
	if a.caughtUp != nil {
		close(a.caughtUp)
		a.caughtUp = nil
	}
}

// awaitEarlierConnects returns when the connections that its host opened just before c
// have looked at what they were sent.
func (c *conn) awaitEarlierConnects() {
	earlier := c.watchEarlierConnects()
	if len(earlier) == 0 {
		return
	}
	ctx, cancel := context.WithTimeout(c.attempt.ctx, orderTimeout)
	defer cancel()
	for _, caughtUp := range earlier {
		select {
		case <-caughtUp:
		case <-ctx.Done():
		}
	}
}

// watchEarlierConnects returns a channel for each of those that is behind.
func (c *conn) watchEarlierConnects() (caughtUp []chan struct{}) {
	c.broker.mu.Lock()
	defer c.broker.mu.Unlock()
	if c.attempt.amongHost == nil {
		return nil
	}
	at := c.attempt.amongHost.Prev()
	for n := 0; n < maxLookBack && at != nil; n++ {
		if other := at.Value.(*conn); other.isBehind() {
			caughtUp = append(caughtUp, other.attempt.watch())
		}
		at = at.Prev()
	}
	return caughtUp
}

// isBehind reports whether bytes have arrived that c has not looked at. It asks the socket first,
// since reading is set before bytes leave it. Under TLS or WebSocket the socket's bytes may be
// no CONNECT, so they do not count. There only a close shows that all has been sent.
func (c *conn) isBehind() bool {
	return c.in.HasUnread() || c.attempt.reading.Load() || netio.PeerHasClosed(c.nc)
}

// watch returns a channel that markCaughtUp closes.
func (a *attempt) watch() chan struct{} {
	if a.caughtUp == nil {
		a.caughtUp = make(chan struct{})
	}
	return a.caughtUp
}

// queueAttempt puts c behind the other attempts of its client.
func (c *conn) queueAttempt(p *wire.Connect) {
	a := c.attempt
	a.client.id = c.id
	if p.Username != nil {
		a.client.username = *p.Username
	}
	a.amongClient = c.broker.pending.byClient.add(a.client, c)
}

// awaitEarlierAttempts returns when the same client's earlier connections have been admitted or
// refused, or when checking the credentials of one takes too long.
func (c *conn) awaitEarlierAttempts() {
	c.attempt.markChecked()
	for previous := c.previousAttempt(); previous != nil; previous = c.previousAttempt() {
		select {
		case <-previous.checked.Done():
			<-previous.ctx.Done()
		case <-c.attempt.ctx.Done():
			return
		case <-time.After(orderTimeout):
			return
		}
	}
}

func (c *conn) previousAttempt() *attempt {
	c.broker.mu.Lock()
	defer c.broker.mu.Unlock()
	place := c.attempt.amongClient
	if place == nil || place.Prev() == nil {
		return nil
	}
	return place.Prev().Value.(*conn).attempt
}

// endAttempt lets the client's next attempt go on.
func (c *conn) endAttempt() {
	a := c.attempt
	if a == nil {
		return
	}
	a.cancel()
	c.broker.pending.byClient.remove(a.client, a.amongClient)
	a.amongClient = nil
}
