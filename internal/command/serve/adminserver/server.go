// Package adminserver answers the routes of [adminapi] with the methods of a broker.
// It checks no identity: whoever can open the listener's socket may do everything.
package adminserver

import (
	"context"
	"errors"
	"log/slog"
	"math"
	"net"
	"net/http"
	"sync"
	"time"

	"golang.org/x/net/netutil"
	"golang.org/x/sync/semaphore"

	"example.com/mq/pkg/embedbroker"
	"example.com/mq/pkg/match"
)

const (
	// Each of these answers holds a snapshot until it has been read.
	maxListings = 8
	maxPeeks    = 2
	maxBackups  = 1
	// maxConnections is well above what those and their waiting requests can take, so a change always finds room.
	maxConnections = 512
	// maxHeaderBytes has room for three names of the greatest length, with every byte percent-encoded.
	maxHeaderBytes = 3*3*match.MaxLength + 16<<10
)

// Timeouts bound how long a caller can keep what the server has for it.
type Timeouts struct {
	Request time.Duration // for a request to arrive
	Slot    time.Duration // for its turn, when too many of its kind are under way
	// An answer is cut when its reader has taken nothing for Stall, or for BusyStall while another request waits.
	Stall, BusyStall time.Duration
	BusyBackupStall  time.Duration // BusyStall for a backup, which costs more to take again
	Close            time.Duration // for the changes that are under way to be answered
}

// DefaultTimeouts are those of docs/admin-api.md.
func DefaultTimeouts() Timeouts {
	return Timeouts{
		Request:         10 * time.Second,
		Slot:            10 * time.Second,
		Stall:           time.Minute,
		BusyStall:       time.Second,
		BusyBackupStall: 5 * time.Second,
		Close:           2 * time.Second,
	}
}

// A Server serves one broker on one listener.
type Server struct {
	broker   *embedbroker.Broker
	log      *slog.Logger
	timeouts Timeouts
	routes   []route
	web      *http.Server
	listener net.Listener
	changes  *semaphore.Weighted // each holds one unit, and Close takes all
	closing  sync.Once
}

// New takes over the listener.
func New(l net.Listener, broker *embedbroker.Broker, log *slog.Logger, timeouts Timeouts) *Server {
	s := &Server{
		broker: broker, log: log, timeouts: timeouts,
		listener: netutil.LimitListener(l, maxConnections),
		changes:  semaphore.NewWeighted(math.MaxInt64),
	}
	s.routes = s.newRoutes()
	s.web = &http.Server{
		Handler:                      http.HandlerFunc(s.handle),
		ReadTimeout:                  timeouts.Request,
		MaxHeaderBytes:               maxHeaderBytes,
		DisableGeneralOptionsHandler: true,
		ErrorLog:                     slog.NewLogLogger(log.Handler(), slog.LevelWarn),
	}
	s.web.SetKeepAlivesEnabled(false) // Idle connections would use up maxConnections.
	return s
}

// Serve answers requests until Close, and fails if the listener breaks.
func (s *Server) Serve() error {
	if err := s.web.Serve(s.listener); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}

// Close refuses new changes, lets those under way be answered, and cuts every other answer.
func (s *Server) Close() { s.closing.Do(s.close) }

func (s *Server) close() {
	ctx, cancel := context.WithTimeout(context.Background(), s.timeouts.Close)
	defer cancel()
	_ = s.changes.Acquire(ctx, math.MaxInt64)
	_ = s.web.Close()
	_ = s.listener.Close() // The server closes it only if Serve has begun.
}

func (s *Server) handle(w http.ResponseWriter, r *http.Request) {
	a := newAnswer(w, s.timeouts.Stall)
	err := s.dispatch(a, r)
	if err == nil {
		return
	}
	if !a.begun {
		a.refuse(err)
		return
	}
	if !a.broken && r.Context().Err() == nil {
		s.log.Warn("admin answer cut", "route", r.URL.Path, "reason", err)
	}
	// Without its last chunk, no client takes the part for the whole.
	panic(http.ErrAbortHandler)
}

func (s *Server) dispatch(a *answer, r *http.Request) error {
	route, err := s.findRoute(r)
	if err != nil {
		return err
	}
	p, err := parseParameters(r, route.parameters)
	if err != nil {
		return err
	}
	ctx := r.Context()
	if route.slots != nil {
		if err := route.slots.acquire(ctx, a); err != nil {
			return err
		}
		defer route.slots.release(a)
	} else {
		if !s.changes.TryAcquire(1) {
			return embedbroker.ErrClosed
		}
		defer s.changes.Release(1)
		ctx = context.WithoutCancel(ctx) // A caller that hangs up must not leave half of a change.
	}
	a.header.Set("Content-Type", route.contentType)
	if err := route.answer(ctx, a, p); err != nil {
		return err
	}
	return a.flush()
}
