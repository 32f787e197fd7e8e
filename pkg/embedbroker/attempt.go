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
	// lookBack is how many of a host's earlier connections are looked at. Each of those looks back too.
	lookBack = 16
	// orderPatience is how long an attempt waits for an earlier one's CONNECT, and again
	// for its credentials to be checked.
	orderPatience = time.Second
)

// An attempt is the state of a connection until it is admitted or refused.
type attempt struct {
	started time.Time
	queued  time.Duration   // for a password check
	host    netip.Addr      // zero unless it is known to have come over TCP
	ctx     context.Context // ends with the attempt
	cancel  context.CancelFunc
	checked context.Context // ends once its credentials are checked, or with the attempt
	passed  context.CancelFunc

	// reading is set from before bytes leave the socket until they have been looked at.
	reading atomic.Bool
	// The broker's lock guards the rest.
	looked chan struct{} // made by one that waits, and closed when it has caught up
	client clientKey
	// Its places in pendingConns.byHost and byClient, or nil.
	amongHost, amongClient *list.Element
}

// A clientKey has the user name too, so that nobody waits behind a stranger's password.
type clientKey struct{ id, username string }

// newAttempt asks only a real socket for its address. A wrapper, such as one for the
// PROXY protocol, may wait for the peer to name it.
func newAttempt(nc net.Conn) *attempt {
	a := &attempt{started: time.Now()}
	if socket, ok := netio.Innermost(nc).(*net.TCPConn); ok {
		from, _ := socket.RemoteAddr().(*net.TCPAddr)
		a.host = from.AddrPort().Addr()
	}
	a.ctx, a.cancel = context.WithCancel(context.Background())
	a.checked, a.passed = context.WithCancel(a.ctx)
	return a
}

// caughtUp says that nothing which has arrived is left to look at.
func (a *attempt) caughtUp() {
	a.reading.Store(false)
	if a.looked != nil {
		close(a.looked)
		a.looked = nil
	}
}

// awaitEarlierConnects returns when the connections that its host opened just before c
// have looked at what they were sent.
func (c *conn) awaitEarlierConnects() {
	earlier := c.earlierConnects()
	if len(earlier) == 0 {
		return
	}
	ctx, cancel := context.WithTimeout(c.attempt.ctx, orderPatience)
	defer cancel()
	for _, looked := range earlier {
		select {
		case <-looked:
		case <-ctx.Done():
		}
	}
}

func (c *conn) earlierConnects() (looked []chan struct{}) {
	c.broker.lock()
	defer c.broker.unlock()
	if c.attempt.amongHost == nil {
		return nil
	}
	at := c.attempt.amongHost.Prev()
	for n := 0; n < lookBack && at != nil; n, at = n+1, at.Prev() {
		if other := at.Value.(*conn); other.isBehind() {
			looked = append(looked, other.attempt.awaited())
		}
	}
	return looked
}

// isBehind asks the socket first, since reading is set before bytes leave it. Under TLS
// or WebSocket those may be no CONNECT, and only a close shows that none is to be waited for.
func (c *conn) isBehind() bool {
	return c.in.HasUnread() || c.attempt.reading.Load() || netio.PeerHasClosed(c.nc)
}

func (a *attempt) awaited() chan struct{} {
	if a.looked == nil {
		a.looked = make(chan struct{})
	}
	return a.looked
}

// queueAttempt puts c behind the other attempts of its client.
func (c *conn) queueAttempt(p *wire.Connect) {
	a := c.attempt
	a.client.id = c.id
	if p.Username != nil {
		a.client.username = *p.Username
	}
	a.amongClient = c.broker.pending.byClient.join(a.client, c)
}

// awaitEarlierAttempts returns when those of the same client are over, or the check of one hangs.
func (c *conn) awaitEarlierAttempts() {
	c.attempt.passed()
	for previous := c.previousAttempt(); previous != nil; previous = c.previousAttempt() {
		select {
		case <-previous.checked.Done():
			<-previous.ctx.Done()
		case <-c.attempt.ctx.Done():
			return
		case <-time.After(orderPatience):
			return
		}
	}
}

func (c *conn) previousAttempt() *attempt {
	c.broker.lock()
	defer c.broker.unlock()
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
	c.broker.pending.byClient.leave(a.client, a.amongClient)
	a.amongClient = nil
}

// hasGivenUp reports whether the client has hung up, and left nothing to publish.
func (c *conn) hasGivenUp() bool {
	if !netio.PeerHasClosed(c.nc) {
		return false
	}
	if len(c.in.Buffered()) == 0 {
		_ = c.nc.SetReadDeadline(time.Now().Add(lingerTimeout)) // the time to connect may have passed
		_ = c.in.FillSparingly()
	}
	rest := c.in.Buffered()
	return len(rest) == 0 || wire.TypeOf(rest[0]) == wire.TypeDisconnect
}
