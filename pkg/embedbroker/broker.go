package embedbroker

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"example.com/mq/internal/broker/budget"
	"example.com/mq/internal/broker/clock"
	"example.com/mq/internal/broker/journal"
	"example.com/mq/internal/broker/outbox"
	"example.com/mq/internal/broker/report"
	"example.com/mq/internal/broker/routing"
	"example.com/mq/internal/mqtt/dialect"
)

// ErrClosed is returned by [Broker.Serve] and [Broker.DialContext] once
// [Broker.Shutdown] has been called.
var ErrClosed = errors.New("the broker is shut down")

// A Broker routes messages between its connections. Its methods are safe for
// concurrent use.
type Broker struct {
	config         Config
	like           *dialect.Dialect
	goroutines     sync.WaitGroup         // one for each connection, each Serve and the journal
	access         atomic.Pointer[Access] // changed under mu
	settingAccess  sync.Mutex
	backingUp      sync.Mutex
	passwordChecks chan struct{} // has an element for each that is under way; nil for no limit
	longLookups    chan struct{} // has an element for each lookup of many retained messages

	// mu guards everything below, and all that those lead to.
	mu      brokerLock
	clock   *clock.Clock
	budget  *budget.Budget
	report  *report.Reporter
	journal *journal.Journal // nil without Config.DataDir
	router  *routing.Router
	flusher *outbox.Flusher

	listeners map[*net.Listener]struct{}
	conns     map[*conn]struct{}
	pending   pendingConns
	partial   partialPackets
	// inTakeover counts the connections that have ended in a takeover that is not finished.
	// They count towards Config.MaxConnections, so that the new connection has a place.
	inTakeover int
	closing    bool // Shutdown has begun, and no new connection is taken
	stopping   bool // Shutdown is ending the connections
}

// New returns a broker that has no listeners yet. It fails if the data directory
// is in use, damaged or of a later release, and then leaves it as it is.
func New(config Config) (*Broker, error) {
	like, maxDiskQueue, err := config.complete()
	if err != nil {
		return nil, err
	}
	b := &Broker{
		config:    config,
		budget:    newBudget(&config, maxDiskQueue),
		like:      like,
		listeners: map[*net.Listener]struct{}{},
		conns:     map[*conn]struct{}{},
		pending:   newPendingConns(),
	}
	b.access.Store(&b.config.Access)
	b.longLookups = make(chan struct{}, maxLongLookups)
	if config.MaxPasswordChecks > 0 {
		b.passwordChecks = make(chan struct{}, config.MaxPasswordChecks)
	}
	b.clock = clock.New(&b.mu)
	b.report = report.New(config.Logger, b.clock)
	b.partial = newPartialPackets(b.clock, config.MaxPacketSize)
	if err := b.start(); err != nil {
		return nil, err
	}
	return b, nil
}

// Check returns the error that [New] would for config, as far as reading can tell. It
// creates and changes nothing. A store that another broker has open gives [ErrStoreInUse].
func Check(config Config) error {
	if _, _, err := config.complete(); err != nil {
		return err
	}
	return checkBackend(&config)
}

func newBudget(c *Config, maxDiskQueue int64) *budget.Budget {
	return budget.New(budget.Limits{
		Queue:         c.MaxQueueBytes,
		AllQueues:     c.MaxTotalQueueBytes,
		Subscriptions: c.MaxSubscriptionBytes,
		Retained:      c.MaxRetainedBytes,
		Offline:       c.MaxOfflineBytes,
		Packet:        c.MaxPacketSize,
		DiskQueue:     maxDiskQueue,
		Disk:          c.MaxDiskBytes,
	})
}

// assemble makes the parts that depend on the journal, which may be nil.
func (b *Broker) assemble(j *journal.Journal) {
	c := &b.config
	strategy := c.Strategy.forRouting()
	strategy.BindsAtOnce = b.like.BindsAtOnce
	b.journal = j
	b.router = routing.New(routing.Config{
		Strategy: strategy, WhenFull: c.WhenFull.forRouting(), Like: b.like, NoSys: c.NoSys, MaxSubscriptions: c.MaxSubscriptions,
		Budget: b.budget, Clock: b.clock, Journal: j, Reporter: b.report,
	})
	b.flusher = outbox.NewFlusher(outbox.Config{
		Lock: &b.mu, Mutex: &b.mu.bare,
		Budget: b.budget, Clock: b.clock, Journal: j, Traffic: &b.report.Out,
	})
	b.mu = brokerLock{clock: b.clock, router: b.router, flusher: b.flusher, report: b.report}
}

// Serve accepts connections until the listener fails or the broker shuts down,
// and then closes the listener. It may run for several listeners at once.
func (b *Broker) Serve(l net.Listener) error {
	defer l.Close()
	if err := b.addListener(&l); err != nil {
		return err
	}
	defer b.goroutines.Done()
	err := b.acceptAll(l)
	b.mu.Lock()
	defer b.mu.Unlock()
	delete(b.listeners, &l)
	if b.closing {
		return ErrClosed
	}
	return fmt.Errorf("accept on %v: %w", l.Addr(), err)
}

func (b *Broker) addListener(l *net.Listener) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.closing {
		return ErrClosed
	}
	b.listeners[l] = struct{}{}
	b.goroutines.Add(1)
	return nil
}

func (b *Broker) acceptAll(l net.Listener) error {
	for {
		nc, err := l.Accept()
		var temporary interface{ Temporary() bool }
		switch {
		case err == nil:
			b.awaitRoomToOpen()
			_ = b.serveConn(nc) // if the broker is shutting down, the next Accept fails
		case errors.As(err, &temporary) && temporary.Temporary():
			b.recoverFromAccept(err)
		default:
			return err
		}
	}
}

// recoverFromAccept is for a temporary error, which is most often that file descriptors have run out.
func (b *Broker) recoverFromAccept(err error) {
	b.mu.Lock()
	b.report.Log(slog.LevelWarn, "cannot accept a connection", "error", err.Error())
	c := b.pending.nextToClose()
	if c != nil {
		c.closePending()
	}
	b.mu.Unlock()
	if c == nil {
		time.Sleep(250 * time.Millisecond)
	}
}

// DialContext returns an in-process connection to the broker, which speaks MQTT
// like any other. It fits the Dial field of pkg/client's Config.
func (b *Broker) DialContext(ctx context.Context) (net.Conn, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	clientEnd, brokerEnd := net.Pipe()
	if err := b.serveConn(brokerEnd); err != nil {
		return nil, err
	}
	return clientEnd, nil
}

// serveConn starts the goroutine of a new connection, or closes it if the broker is shutting down.
func (b *Broker) serveConn(nc net.Conn) error {
	c := newConn(b, nc)
	if err := b.addConn(c); err != nil {
		_ = nc.Close()
		return err
	}
	go c.serve()
	return nil
}

func (b *Broker) addConn(c *conn) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.closing {
		return ErrClosed
	}
	b.conns[c] = struct{}{}
	b.pending.addOpening(c)
	b.goroutines.Add(1)
	return nil
}
