// Package embedbroker is an MQTT 3.1, 3.1.1 and 5 broker that runs inside a Go
// program. It routes only through pkg/match, and keeps its state in memory and,
// with [Config.DataDir], also on disk.
//
// A shared group ($share/NAME/FILTER or $queue/FILTER) owns its queue. Messages
// go to the members that are connected and have room, by a [Strategy], and a lost
// member's unacknowledged QoS 1 messages go to another at once.
//
// Every queue is bounded. A full queue slows its publishers for as long as it
// drains, and every message that the broker gives up on is counted in [Stats]
// and logged.
package embedbroker

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"net"
	"net/netip"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"example.com/mq/internal/mqtt/dialect"
	"example.com/mq/internal/mqtt/wire"
	"example.com/mq/internal/net/netio"
	"example.com/mq/pkg/match"
)

// ErrClosed is returned by [Broker.Serve] and [Broker.DialContext] once
// [Broker.Shutdown] has been called.
var ErrClosed = errors.New("the broker is shut down")

// A Broker routes messages between its connections. Its methods are safe for
// concurrent use.
type Broker struct {
	config         Config
	like           *dialect.Dialect
	started        time.Time
	logsPublishes  bool                   // asked once, to keep the logger off the hot path
	workers        sync.WaitGroup         // one for each connection, each Serve and the journal
	access         atomic.Pointer[Access] // changed under the lock
	settingAccess  sync.Mutex
	passwordChecks chan struct{} // has an element for each that is under way; nil for no limit

	// mu guards everything below, and every session, group and queue. It is
	// taken with lock and given up with unlock, and never held over I/O.
	mu       sync.Mutex
	now      time.Duration // since started, as of the last lock
	deferred deferred
	flushes  flushes
	closing  bool // takes no new connections
	stopping bool // is ending the ones that it has
	waiters  []*waiter

	listeners map[*net.Listener]struct{}
	conns     map[*conn]struct{}
	pending   pendingConns
	// keptPlaces counts the connections that have ended in a takeover that is not finished.
	keptPlaces int
	intake     intake
	sessions   map[string]*session
	groups     map[*group]struct{}
	routes     match.Index[*route]
	retained   match.TopicIndex[retained]
	sequence   uint64 // orders flights and retained messages
	journal    *journal
	stats      Stats
	sys        sys
	losses     lossLog
	warnings   warningQuota
	scratch    scratch
}

// New returns a broker that has no listeners yet. It fails if the data directory
// is in use, damaged or of a later release, and then leaves it as it is.
func New(config Config) (*Broker, error) {
	like, err := config.applyDialect()
	if err == nil {
		config, err = config.withDefaults()
	}
	if err != nil {
		return nil, err
	}
	b := &Broker{
		config:        config,
		like:          like,
		started:       time.Now(),
		logsPublishes: config.Logger.Enabled(context.Background(), slog.LevelDebug),
		listeners:     map[*net.Listener]struct{}{},
		conns:         map[*conn]struct{}{},
		pending:       pendingConns{byHost: connLines[netip.Addr]{}, byClient: connLines[clientKey]{}},
		sessions:      map[string]*session{},
		groups:        map[*group]struct{}{},
		intake:        intake{holders: map[*conn]struct{}{}},
		flushes:       flushes{spare: usualRounds()},
		stats:         Stats{Dropped: map[DropReason]uint64{}, Refused: map[Refusal]uint64{}},
	}
	b.access.Store(&b.config.Access)
	if config.MaxPasswordChecks > 0 {
		b.passwordChecks = make(chan struct{}, config.MaxPasswordChecks)
	}
	if config.DataDir != "" {
		if err := b.openStore(); err != nil {
			return nil, err
		}
	}
	return b, nil
}

// Serve accepts connections until the listener fails or the broker shuts down,
// and then closes the listener. It may run for several listeners at once.
func (b *Broker) Serve(l net.Listener) error {
	defer l.Close()
	if !b.track(func() { b.listeners[&l] = struct{}{} }) {
		return ErrClosed
	}
	defer b.workers.Done()
	err := b.acceptAll(l)
	b.lock()
	defer b.unlock()
	delete(b.listeners, &l)
	if b.closing {
		return ErrClosed
	}
	return fmt.Errorf("accept on %v: %w", l.Addr(), err)
}

func (b *Broker) acceptAll(l net.Listener) error {
	for {
		nc, err := l.Accept()
		var passing interface{ Temporary() bool }
		switch {
		case err == nil:
			b.awaitRoomToOpen()
			b.adopt(nc)
		case errors.As(err, &passing) && passing.Temporary(): // such as running out of descriptors
			b.lock()
			b.log(slog.LevelWarn, "cannot accept a connection", "error", err.Error())
			madeRoom := b.freeDescriptor()
			if b.unlock(); !madeRoom {
				time.Sleep(250 * time.Millisecond)
			}
		default:
			return err
		}
	}
}

// DialContext returns an in-process connection to the broker, which speaks MQTT
// like any other. It fits the Dial field of pkg/client's Config.
func (b *Broker) DialContext(ctx context.Context) (net.Conn, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	near, far := net.Pipe()
	if !b.adopt(far) {
		return nil, ErrClosed
	}
	return near, nil
}

func (b *Broker) adopt(nc net.Conn) bool {
	c := newConn(b, nc)
	tracked := b.track(func() {
		b.conns[c] = struct{}{}
		c.enlistAsOpening()
	})
	if !tracked {
		_ = nc.Close()
		return false
	}
	go c.serve()
	return true
}

// track registers a worker for Shutdown to wait for, unless it is too late.
func (b *Broker) track(register func()) bool {
	b.lock()
	defer b.unlock()
	if !b.closing {
		register()
		b.workers.Add(1)
	}
	return !b.closing
}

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
	b.awaitLastWords(grace)
	_ = b.await(grace, b.owesNothing)
	conns := b.endEverything()
	for _, nc := range conns {
		_ = nc.SetDeadline(time.Now().Add(shutdownGrace))
	}
	stop := context.AfterFunc(ctx, func() {
		for _, nc := range conns {
			_ = nc.Close()
		}
	})
	b.workers.Wait()
	if !stop() {
		return ctx.Err()
	}
	if b.journal != nil {
		return b.journal.failure
	}
	return nil
}

func (b *Broker) stopListening() {
	b.lock()
	b.closing = true
	var listeners []net.Listener
	for l := range b.listeners {
		listeners = append(listeners, *l)
	}
	b.unlock()
	for _, l := range listeners {
		_ = l.Close()
	}
}

// awaitLastWords lets the connections whose clients have hung up handle what those sent.
func (b *Broker) awaitLastWords(ctx context.Context) {
	b.lock()
	conns := slices.Collect(maps.Keys(b.conns))
	b.unlock()
	for _, c := range conns {
		if netio.PeerHasClosed(c.nc) {
			_ = b.await(ctx, c.ended)
		}
	}
}

func (b *Broker) owesNothing() bool {
	for c := range b.conns {
		if c.session != nil && c.session.isOwed() {
			return false
		}
	}
	return true
}

func (b *Broker) endEverything() []net.Conn {
	b.lock()
	defer b.unlock()
	b.stopping = true
	conns := make([]net.Conn, 0, len(b.conns))
	for _, s := range b.sessions {
		s.cancelWill()
	}
	farewell := &wire.Error{Code: wire.ServerShuttingDown}
	for _, s := range b.sessions {
		if s.conn != nil && s.expiry == 0 { // these end for good, on disk too
			s.conn.end(farewell)
		}
	}
	b.journal.freeze()
	for c := range b.conns {
		c.end(farewell)
		conns = append(conns, c.nc)
	}
	for _, s := range b.sessions {
		s.end()
	}
	b.clearRetained()
	b.flushLosses()
	b.losses.timer.stop()
	return conns
}
