package host

import (
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"time"

	"golang.org/x/net/netutil"
)

const (
	maxScrapers   = 64
	scrapeTimeout = 10 * time.Second
)

// A monitor is the web server of --metrics.
type monitor struct {
	http.Server
	listener net.Listener
}

func (s *Server) listenForMetrics() error {
	l, err := net.Listen("tcp", s.options.Metrics)
	if err != nil {
		return fmt.Errorf("--metrics: %w", err)
	}
	routes := http.NewServeMux()
	routes.HandleFunc("GET /metrics", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "text/plain; version=0.0.4; charset=utf-8")
		_, _ = w.Write(s.metrics())
	})
	routes.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) {
		s.Broker.Stats() // it takes the lock that routing does, so a stuck broker gives no answer
		fmt.Fprintln(w, "ok")
	})
	s.monitor = &monitor{listener: netutil.LimitListener(l, maxScrapers), Server: http.Server{
		Handler: routes, ReadTimeout: scrapeTimeout / 2, WriteTimeout: scrapeTimeout, MaxHeaderBytes: 16 << 10,
		ErrorLog: slog.NewLogLogger(s.options.Broker.Logger.Handler(), slog.LevelWarn),
	}}
	s.monitor.SetKeepAlivesEnabled(false) // idle connections would use up maxScrapers
	s.MetricsURL = "http://" + l.Addr().String() + "/metrics"
	return nil
}

func (m *monitor) close() {
	_ = m.Close()
	_ = m.listener.Close() // in case it never served
}
