package bench

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"slices"
	"strconv"
	"sync"
	"time"

	"example.com/mq/internal/connect/target"
	"example.com/mq/internal/mqtt/wire"
	"example.com/mq/internal/net/netio"
	"example.com/mq/pkg/client"
)

// A connPool opens the connections of one run, keeps them alive and closes them.
type connPool struct {
	server    client.Server
	version   wire.Version
	keepAlive time.Duration
	inFlight  int
	idPrefix  string

	stop   context.CancelFunc
	alive  context.Context
	pinger sync.WaitGroup
	mu     sync.Mutex
	conns  []*conn
}

// newConnPool first connects once with pkg/client, as any command does. That picks
// the broker and the version, and gives the usual advice with a failure.
func newConnPool(ctx context.Context, t *target.Target, name string) (*connPool, error) {
	first, err := t.Dial(ctx)
	if err != nil {
		return nil, err
	}
	config := t.Config
	pool := &connPool{
		server:    t.ServerAt(first.Address()),
		version:   wire.Version(first.Version()),
		keepAlive: max(config.KeepAlive, 0),
		inFlight:  int(cmp.Or(config.MaxInFlight, maxInFlight)),
		idPrefix:  cmp.Or(config.ClientID, "bench"+name),
	}
	pool.alive, pool.stop = context.WithCancel(context.Background())
	return pool, first.Shutdown(ctx)
}

func (pool *connPool) connect(ctx context.Context) (*conn, error) {
	ctx, cancel := context.WithTimeout(ctx, replyTimeout)
	defer cancel()
	nc, err := pool.server.Dial(ctx)
	if err != nil {
		return nil, fmt.Errorf("cannot open connection %d to %s: %w", len(pool.conns)+1, pool.server.Address, err)
	}
	c := &conn{Conn: nc, connPool: pool, in: netio.NewReader(nc)}
	connect := &wire.Connect{
		Version: pool.version, ClientID: pool.idPrefix + "-" + strconv.Itoa(len(pool.conns)), CleanStart: true,
		KeepAlive: uint16(pool.keepAlive / time.Second), Password: pool.server.Password,
	}
	if pool.server.Username != "" {
		connect.Username = &pool.server.Username
	}
	connack, err := roundTrip[*wire.Connack](ctx, c, connect.Append(nil, pool.version))
	if err == nil && connack.Code.Failed() {
		refusal := c.refusal(client.OpConnect, pool.server.Address, connack.Code, connack.Properties)
		if pool.version != wire.V5 {
			refusal.Code = connack.Code.ReturnCode()
		}
		err = refusal
	}
	if err != nil {
		_ = nc.Close()
		return nil, err
	}
	c.limits = slices.Clone(connack.Properties)
	c.in.Release()
	pool.mu.Lock()
	defer pool.mu.Unlock()
	pool.conns = append(pool.conns, c)
	if len(pool.conns) == 1 {
		pool.pinger.Go(func() { pool.keepPinging(c.limits.Int(wire.ServerKeepAlive, uint32(connect.KeepAlive))) })
	}
	return c, nil
}

func (pool *connPool) keepPinging(seconds uint32) {
	ping := (&wire.Ping{Type: wire.TypePingreq}).Append(nil, pool.version)
	for seconds > 0 {
		select {
		case <-pool.alive.Done():
			return
		case <-time.After(time.Duration(seconds) * time.Second / 2):
		}
		for _, c := range pool.all() {
			_, _ = c.Write(ping) // Its reader reports a failure.
		}
	}
}

func (pool *connPool) all() []*conn {
	pool.mu.Lock()
	defer pool.mu.Unlock()
	return pool.conns
}

// isLocal reports whether the broker is on this machine. It asks the socket, since a
// host name would need a lookup, and any broker of a list may be the one in use.
func (pool *connPool) isLocal() bool {
	conns := pool.all()
	if len(conns) == 0 {
		return false
	}
	tcp, isTCP := netio.Innermost(conns[0].Conn).RemoteAddr().(*net.TCPAddr)
	return !isTCP || tcp.IP.IsLoopback()
}

// close disconnects every connection. It may be called twice.
func (pool *connPool) close() {
	if pool.alive.Err() != nil {
		return
	}
	pool.stop()
	disconnect := (&wire.Disconnect{}).Append(nil, pool.version)
	deadline := time.Now().Add(time.Second)
	for _, c := range pool.all() {
		_ = c.SetWriteDeadline(deadline)
		_, _ = c.Write(disconnect)
		_ = netio.Innermost(c.Conn).Close()
	}
	pool.pinger.Wait()
}
