package embedbroker

import (
	"context"
	"log/slog"
	"net"
	"runtime"
	"time"

	"example.com/mq/internal/net/netio"
)

// deferred is the work that gathers under the lock and is done by unlock.
type deferred struct {
	// evictions end after routing, because ending a connection routes its will.
	evictions []*conn
	groups    []*group // those that have messages to hand out
	toClose   []net.Conn
	logs      []slog.Record
	// batchBytes is about how much is being routed.
	batchBytes int
}

func (b *Broker) lock() {
	b.mu.Lock()
	b.now = time.Since(b.started)
}

// unlock gives up the lock, and then does all the I/O that the critical section
// asked for: one write for each connection, however many packets it got.
func (b *Broker) unlock() {
	d := &b.deferred
	for len(d.evictions)+len(d.groups) > 0 {
		evictions, groups := d.evictions, d.groups
		d.evictions, d.groups = nil, nil
		for _, g := range groups {
			g.dispatch()
		}
		for _, c := range evictions {
			c.end(errMissedMessages)
		}
	}
	if len(b.waiters) > 0 {
		b.wakeWaiters()
	}
	toClose, logs := d.toClose, d.logs
	*d = deferred{}
	round := b.startRound()
	b.mu.Unlock()

	if round.list != nil {
		b.flush(round)
	}
	for _, nc := range toClose {
		_ = netio.Innermost(nc).Close() // closing a layer of TLS could wait for the peer
	}
	for _, record := range logs {
		_ = b.config.Logger.Handler().Handle(context.Background(), record)
	}
}

// longTurn is how long one client's work may keep the lock from the others.
const longTurn = 2 * time.Millisecond

// takeTurns lets others in, in the middle of a long request. It fails if c has ended meanwhile.
func (c *conn) takeTurns() error {
	if b := c.broker; time.Since(b.started)-b.now > longTurn {
		b.unlock()
		runtime.Gosched()
		b.lock()
	}
	if c.ended() {
		return net.ErrClosed
	}
	return nil
}
