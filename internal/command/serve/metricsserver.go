package serve

import (
	"errors"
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

// metricsHandler answers /metrics and /healthz.
func (r *run) metricsHandler() http.Handler {
	routes := http.NewServeMux()
	routes.HandleFunc("GET /metrics", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "text/plain; version=0.0.4; charset=utf-8")
		_, _ = w.Write(r.renderMetrics())
	})
	routes.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) {
		// Stats takes the lock that routing does, so a stuck broker gives no answer.
		r.server.Broker.Stats()
		fmt.Fprintln(w, "ok")
	})
	return routes
}

// A metricsServer is the web server of --metrics.
type metricsServer struct {
	web      *http.Server
	listener net.Listener
}

func listenForMetrics(address string, handler http.Handler, logger *slog.Logger) (*metricsServer, error) {
	l, err := net.Listen("tcp", address)
	if err != nil {
		return nil, fmt.Errorf("--metrics: %w", err)
	}
	web := &http.Server{
		Handler:        handler,
		ReadTimeout:    scrapeTimeout / 2,
		WriteTimeout:   scrapeTimeout,
		MaxHeaderBytes: 16 << 10,
		ErrorLog:       slog.NewLogLogger(logger.Handler(), slog.LevelWarn),
	}
	web.SetKeepAlivesEnabled(false) // Idle connections would use up maxScrapers.
	return &metricsServer{web: web, listener: netutil.LimitListener(l, maxScrapers)}, nil
}

// url has the real port, also where the address asked for a free one.
func (m *metricsServer) url() string { return "http://" + m.listener.Addr().String() + "/metrics" }

// serve answers requests until close, and calls fail if the listener breaks.
func (m *metricsServer) serve(fail func(error)) {
	if err := m.web.Serve(m.listener); !errors.Is(err, http.ErrServerClosed) {
		fail(err)
	}
}

func (m *metricsServer) close() {
	_ = m.web.Close()
	_ = m.listener.Close() // The server closes it only if serve has begun.
}
