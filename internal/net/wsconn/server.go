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
	// maxWaiting bounds the connections that have not upgraded. Past it new ones wait
	// in the listener's backlog, and the oldest is closed once it has stalled. So a crowd
	// takes turns, and those who never finish cannot keep out one who does.
	maxWaiting = 1024
	// While so many upgrade within netio.StallTime, none is closed: the slow ones are
	// then part of a crowd that is getting through.
	steadyUpgrades = 128
	// maxWarnings is for one second.
	maxWarnings = 10
)

// A Server takes WebSocket requests, and bounds what the unfinished ones cost.
type Server struct {
	web *http.Server
	log *slog.Logger

	mu       sync.Mutex
	waiting  list.List // of *httpConn
	places   map[*httpConn]*list.Element
	refused  map[string]uint64
	upgrades [steadyUpgrades]time.Time // the latest; the oldest is at next
	next     int
	second   time.Time // when warnings was last zero
	// warnings counts those of this second, and leftOut those not yet owned up to.
	warnings, leftOut int
}

// NewServer gives each connection so long to upgrade.
func NewServer(handler http.Handler, timeout time.Duration, log *slog.Logger) *Server {
	s := &Server{log: log, places: map[*httpConn]*list.Element{}, refused: map[string]uint64{}}
	s.web = &http.Server{
		Handler: handler, ReadTimeout: timeout, WriteTimeout: timeout, MaxHeaderBytes: maxHeaderBytes,
		ConnState: s.follow, ErrorLog: slog.NewLogLogger(log.Handler(), slog.LevelWarn),
	}
	s.web.SetKeepAlivesEnabled(false) // a request that does not upgrade has no business staying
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

func (s *Server) follow(nc net.Conn, state http.ConnState) {
	switch c := nc.(*httpConn); state {
	case http.StateNew:
		s.enter(c)
	case http.StateHijacked:
		c.upgraded.Store(true)
		s.leave(c)
		s.noteUpgrade()
	case http.StateClosed:
		if s.leave(c) {
			s.explain(c)
		}
	case http.StateActive, http.StateIdle:
	}
}

// enter runs in the goroutine that accepts, which it holds up until there is room for c.
func (s *Server) enter(c *httpConn) {
	for oldest := s.tryEnter(c); oldest != nil; oldest = s.tryEnter(c) {
		if s.isSteady() || !netio.Stalled(oldest, oldest.accepted) {
			time.Sleep(netio.AcceptPoll)
			continue
		}
		wasWaiting := s.leave(oldest)
		if wasWaiting {
			_ = netio.Innermost(oldest).Close()
			s.refuse(oldest, "crowded-out", "too many connections have not finished their WebSocket request")
		}
	}
}

// tryEnter returns the oldest connection if there is no room.
func (s *Server) tryEnter(c *httpConn) (oldest *httpConn) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.waiting.Len() >= maxWaiting {
		return s.waiting.Front().Value.(*httpConn)
	}
	c.accepted = time.Now()
	s.places[c] = s.waiting.PushBack(c)
	return nil
}

func (s *Server) noteUpgrade() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.upgrades[s.next] = time.Now()
	s.next = (s.next + 1) % steadyUpgrades
}

func (s *Server) isSteady() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return time.Since(s.upgrades[s.next]) < netio.StallTime
}

// leave reports whether c was still waiting.
func (s *Server) leave(c *httpConn) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	place, found := s.places[c]
	if found {
		s.waiting.Remove(place)
		delete(s.places, c)
	}
	return found
}

func (s *Server) explain(c *httpConn) {
	_, secure := c.Conn.(*tls.Conn)
	switch {
	case time.Since(c.accepted) >= s.web.ReadTimeout:
		s.refuse(c, "timeout", "it did not finish its WebSocket request in time")
	case c.saidNothing():
	case c.failure == nil:
		s.refuse(c, "not-upgraded", "") // the HTTP status has said why
	case secure && !errors.Is(c.failure, errNotHTTP) && !errors.Is(c.failure, errTooManyLines):
		s.refuse(c, "tls", c.failure.Error())
	default:
		s.refuse(c, "not-upgraded", c.failure.Error())
	}
}

// refuse counts, and logs if there is a detail and the second's quota allows.
func (s *Server) refuse(c *httpConn, reason, detail string) {
	s.mu.Lock()
	if s.refused[reason]++; time.Since(s.second) >= time.Second {
		s.second, s.warnings = time.Now(), 0
	}
	var args []any
	switch {
	case detail == "":
	case s.warnings == maxWarnings:
		s.leftOut++
	default:
		if args = []any{"address", c.RemoteAddr().String(), "reason", detail}; s.leftOut > 0 {
			args = append(args, "left_out", s.leftOut)
		}
		s.warnings, s.leftOut = s.warnings+1, 0
	}
	if s.mu.Unlock(); args != nil {
		s.log.Warn("not connected", args...)
	}
}
