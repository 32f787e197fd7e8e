package embedbroker

import (
	"context"
	"maps"
	"net"
	"slices"
	"time"

	"example.com/mq/internal/mqtt/wire"
	"example.com/mq/internal/net/netio"
)

// shutdownGrace is how long Shutdown waits for queues to empty, and then again
// for clients to take the DISCONNECT.
const shutdownGrace = time.Second

// Shutdown stops the listeners, gives connected clients a second to take what
// is queued for them, and disconnects them. What is left and not stored counts
// as dropped, and wills are not published. It returns when every connection is
// closed. If ctx ends first, it closes them at once and returns the context's
// error. It also fails if the last changes could not be stored.
func (b *Broker) Shutdown(ctx context.Context) error {
	b.stopListening()
	grace, cancel := context.WithTimeout(ctx, shutdownGrace)
	defer cancel()
	b.awaitClosedByPeers(grace)
	_ = b.mu.await(grace, b.hasDeliveredAll)
	conns := b.endEverything()
	for _, nc := range conns {
		_ = nc.SetDeadline(time.Now().Add(shutdownGrace))
	}
	stop := context.AfterFunc(ctx, func() {
		for _, nc := range conns {
			_ = nc.Close()
		}
	})
	b.goroutines.Wait()
	inTime := stop()
	if !inTime {
		return ctx.Err()
	}
	return b.journal.Err()
}

func (b *Broker) stopListening() {
	b.mu.Lock()
	b.closing = true
	listeners := slices.Collect(maps.Keys(b.listeners))
	b.mu.Unlock()
	for _, l := range listeners {
		_ = (*l).Close()
	}
}

// awaitClosedByPeers lets the connections whose clients have hung up handle what those sent.
func (b *Broker) awaitClosedByPeers(ctx context.Context) {
	b.mu.Lock()
	conns := slices.Collect(maps.Keys(b.conns))
	b.mu.Unlock()
	for _, c := range conns {
		if netio.PeerHasClosed(c.nc) {
			_ = b.mu.await(ctx, c.ended)
		}
	}
}

func (b *Broker) hasDeliveredAll() bool {
	for c := range b.conns {
		if c.session != nil && c.session.HasUndelivered() {
			return false
		}
	}
	return true
}

// endEverything ends every connection and session, and returns the sockets, which
// have yet to write their last bytes.
func (b *Broker) endEverything() []net.Conn {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.stopping = true
	b.router.BeginShutdown()
	cause := &wire.Error{Code: wire.ServerShuttingDown}
	// A session that ends with its connection must end on disk too, so these come before the freeze.
	for c := range b.conns {
		if c.session != nil && c.session.Expiry() == 0 {
			c.End(cause)
		}
	}
	b.journal.Freeze()
	sockets := make([]net.Conn, 0, len(b.conns))
	for c := range b.conns {
		c.End(cause)
		sockets = append(sockets, c.nc)
	}
	b.router.Close()
	b.report.Close()
	return sockets
}
