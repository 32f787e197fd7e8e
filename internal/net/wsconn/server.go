package wsconn

import (
	"container/list"
	"crypto/tls"
	"errors"
	"log/slog"
	"maps"
	"net"
	"net/http"
	"sync"
	"time"

	"example.com/mq/internal/net/netio"
)

const (
	maxHeaderBytes = 16 << 10
	// maxPending bounds the connections that have not upgraded. Past it, new ones wait in
	// the listener's queue, and the oldest is closed once it is overdue. So a burst of
	// clients gets through in turn, and those that never finish cannot keep out one that does.
	maxPending = 1024
	// While steadyUpgrades connections upgrade within each netio.HandshakeGrace, none is closed:
	// the slow ones are then part of a burst that is getting through.
	steadyUpgrades = 128
	// maxWarnings is how many refusals are logged in one second.
	maxWarnings = 10
)

// A Server takes WebSocket requests, and bounds what the unfinished ones cost.
type Server struct {
	web *http.Server
	log *slog.Logger

	mu       sync.Mutex
	pending  list.List                   // the *httpConns that have not upgraded, oldest first
	places   map[*httpConn]*list.Element // where each is in pending
	refused  map[string]uint64           // by reason
	upgrades [steadyUpgrades]time.Time   // a ring of the latest upgrades, with the oldest at next
	next     int
	second   time.Time // when the current second of logging began
	warnings int       // refusals logged in this second
	leftOut  int       // refusals not logged since the last warning
}

// NewServer returns a server that gives each connection the timeout to upgrade.
func NewServer(handler http.Handler, timeout time.Duration, log *slog.Logger) *Server {
	s := &Server{log: log, places: map[*httpConn]*list.Element{}, refused: map[string]uint64{}}
	s.web = &http.Server{
		Handler: handler, ReadTimeout: timeout, WriteTimeout: timeout, MaxHeaderBytes: maxHeaderBytes,
		ConnState: s.trackState, ErrorLog: slog.NewLogLogger(log.Handler(), slog.LevelWarn),
	}
	s.web.SetKeepAlivesEnabled(false) // close the connection of a request that does not upgrade
	return s
}

// Serve returns [http.ErrServerClosed] after Close.
func (s *Server) Serve(l net.Listener) error { return s.web.Serve(httpListener{l}) }

// Close closes the listeners, and the connections that have not upgraded.
func (s *Server) Close() { _ = s.web.Close() }

// Refused counts the connections that never upgraded, by reason.
func (s *Server) Refused() map[string]uint64 {
	s.mu.Lock()
	defer s.mu.Unlock()
	return maps.Clone(s.refused)
}

func (s *Server) trackState(nc net.Conn, state http.ConnState) {
	c, ok := nc.(*httpConn)
	if !ok {
		return
	}
	switch state {
	case http.StateNew:
		s.addPending(c)
	case http.StateHijacked:
		c.upgraded.Store(true)
		s.removePending(c)
		s.noteUpgrade()
	case http.StateClosed:
		wasPending := s.removePending(c)
		if wasPending {
			s.recordFailure(c)
		}
	case http.StateActive, http.StateIdle:
	}
}

// addPending runs in the goroutine that accepts, which it holds up until there is room for c.
func (s *Server) addPending(c *httpConn) {
	for oldest := s.tryAddPending(c); oldest != nil; oldest = s.tryAddPending(c) {
		if s.isSteady() || !netio.HandshakeOverdue(oldest, oldest.accepted) {
			time.Sleep(netio.AcceptPoll)
			continue
		}
		wasPending := s.removePending(oldest)
		if wasPending {
			_ = netio.Innermost(oldest).Close()
			s.refuse(oldest, "crowded-out", "too many connections have not finished their WebSocket request")
		}
	}
}

// tryAddPending adds c to the pending connections. If there is no room, it returns the oldest of them instead.
func (s *Server) tryAddPending(c *httpConn) (oldest *httpConn) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.pending.Len() >= maxPending {
		return s.pending.Front().Value.(*httpConn)
	}
	c.accepted = time.Now()
	s.places[c] = s.pending.PushBack(c)
	return nil
}

func (s *Server) noteUpgrade() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.upgrades[s.next] = time.Now()
	s.next = (s.next + 1) % steadyUpgrades
}

// isSteady reports whether connections are upgrading fast enough that none should be closed to make room.
func (s *Server) isSteady() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return time.Since(s.upgrades[s.next]) < netio.HandshakeGrace
}

// removePending removes c from the pending connections, and reports whether it was among them.
func (s *Server) removePending(c *httpConn) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	place, found := s.places[c]
	if found {
		s.pending.Remove(place)
		delete(s.places, c)
	}
	return found
}

// recordFailure records why a connection closed before it had upgraded.
func (s *Server) recordFailure(c *httpConn) {
	_, secure := c.Conn.(*tls.Conn)
	switch {
	case time.Since(c.accepted) >= s.web.ReadTimeout:
		s.refuse(c, "timeout", "it did not finish its WebSocket request in time")
	case c.saidNothing(): // a check for an open port is no refusal
	case c.failure == nil:
		s.refuse(c, "not-upgraded", "") // the HTTP status has said why
	case secure && !errors.Is(c.failure, errNotHTTP) && !errors.Is(c.failure, errTooManyLines):
		s.refuse(c, "tls", c.failure.Error())
	default:
		s.refuse(c, "not-upgraded", c.failure.Error())
	}
}

// refuse counts a refusal. It also logs it, if there is a detail and this second's quota allows.
func (s *Server) refuse(c *httpConn, reason, detail string) {
	leftOut, mayLog := s.countRefusal(reason, detail != "")
	if !mayLog {
		return
	}
	args := []any{"address", c.RemoteAddr().String(), "reason", detail}
	if leftOut > 0 {
		args = append(args, "left_out", leftOut)
	}
	s.log.Warn("not connected", args...)
}

// countRefusal reports whether the refusal may be logged, and how many were left out of the log before it.
func (s *Server) countRefusal(reason string, wantsLog bool) (leftOut int, mayLog bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.refused[reason]++
	if time.Since(s.second) >= time.Second {
		s.second = time.Now()
		s.warnings = 0
	}
	if !wantsLog {
		return 0, false
	}
	if s.warnings == maxWarnings {
		s.leftOut++
		return 0, false
	}
	s.warnings++
	leftOut = s.leftOut
	s.leftOut = 0
	return leftOut, true
}
