package embedbroker

import (
	"context"
	"net"
	"runtime"
	"slices"
	"sync"
	"time"

	"example.com/mq/internal/broker/clock"
	"example.com/mq/internal/broker/outbox"
	"example.com/mq/internal/broker/report"
	"example.com/mq/internal/broker/routing"
	"example.com/mq/internal/net/netio"
)

// brokerLock is the broker's one lock. It covers all state that connections share: sessions,
// routes, groups, queues, retained messages, counters, the journal's batch, and the packets
// that wait in each outbox.
//
// Nothing that can block happens under it. Code that holds it only gathers what is to be
// written, closed or logged, and Unlock does that afterwards. So a batch of packets costs
// one Lock, and one write for each connection that it reaches.
type brokerLock struct {
	// bare is taken directly only to wait on a condition or to write outboxes, neither of
	// which leaves anything for Unlock to do.
	bare sync.Mutex

	clock   *clock.Clock
	router  *routing.Router
	flusher *outbox.Flusher
	report  *report.Reporter

	waiters []*waiter
	toClose []net.Conn
}

// Lock takes the lock, and brings the broker's clock up to date.
func (l *brokerLock) Lock() {
	l.bare.Lock()
	l.clock.Tick()
}

// Unlock finishes the work that routing has deferred, and gives up the lock. Then, on the
// caller's goroutine, it writes to the connections, closes sockets, and writes the log.
func (l *brokerLock) Unlock() {
	l.router.RunDeferred()
	if len(l.waiters) > 0 {
		l.wakeWaiters()
	}
	toClose := l.toClose
	l.toClose = nil
	lines := l.report.TakeLines()
	l.flusher.ExpectBytes(0)
	round := l.flusher.StartRound()
	l.bare.Unlock()

	l.flusher.Write(round)
	for _, nc := range toClose {
		_ = netio.Innermost(nc).Close() // closing a layer of TLS could wait for the peer
	}
	l.report.Write(lines)
}

// closeOnUnlock has the next Unlock close a socket.
func (l *brokerLock) closeOnUnlock(nc net.Conn) { l.toClose = append(l.toClose, nc) }

// maxLockTime is how long one client's request may keep the lock from the others. It is short,
// since a client takes the lock several times for one round trip.
const maxLockTime = 500 * time.Microsecond

// yield lets others take the lock, if it has been held for long. Any state may have changed afterwards.
func (l *brokerLock) yield() {
	if l.clock.SinceTick() > maxLockTime {
		l.pause(nil)
	}
}

// pause lets others take the lock, and meanwhile does some work that needs none, unless that is nil.
func (l *brokerLock) pause(work func()) {
	l.Unlock()
	runtime.Gosched()
	if work != nil {
		work()
	}
	l.Lock()
}

// pause is the [routing.Pause] of a connection.
func (c *conn) pause(work func()) error {
	c.broker.mu.pause(work)
	if c.ended() {
		return net.ErrClosed
	}
	return nil
}

// A waiter is a condition that is looked at each time the lock is given up.
type waiter struct {
	ready func() bool
	met   chan struct{}
}

// await returns when ready is true, or with the cause of ctx's end. The caller must not
// hold the lock, and ready is called under it.
func (l *brokerLock) await(ctx context.Context, ready func() bool) error {
	w := &waiter{ready, make(chan struct{})}
	l.Lock()
	l.waiters = append(l.waiters, w)
	l.Unlock()
	select {
	case <-w.met:
		return nil
	case <-ctx.Done():
	}
	l.Lock()
	defer l.Unlock()
	at := slices.Index(l.waiters, w)
	if at < 0 { // it was met just as ctx ended
		return nil
	}
	l.waiters = slices.Delete(l.waiters, at, at+1)
	return context.Cause(ctx)
}

func (l *brokerLock) wakeWaiters() {
	unmet := l.waiters[:0]
	for _, w := range l.waiters {
		if w.ready() {
			close(w.met)
		} else {
			unmet = append(unmet, w)
		}
	}
	clear(l.waiters[len(unmet):])
	l.waiters = unmet
}
