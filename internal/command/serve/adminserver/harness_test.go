package adminserver_test

import (
	"bufio"
	"context"
	"encoding/json"
	"io"
	"log/slog"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"example.com/mq/internal/command/serve/adminserver"
	"example.com/mq/internal/connect/adminapi"
	"example.com/mq/internal/testpeer"
	"example.com/mq/pkg/client"
	"example.com/mq/pkg/embedbroker"
)

// A site is a broker with its admin socket.
type site struct {
	t      *testing.T
	broker *embedbroker.Broker
	server *adminserver.Server
	socket string // empty with inProcess
	dial   func() (net.Conn, error)
	log    *testpeer.Log
}

func onSocket(s *site) net.Listener {
	folder, err := os.MkdirTemp("", "mq") // the path of t.TempDir is too long for a socket
	s.check(err)
	s.t.Cleanup(func() { s.check(os.RemoveAll(folder)) })
	s.socket = filepath.Join(folder, "s")
	s.dial = func() (net.Conn, error) { return net.Dial("unix", s.socket) }
	l, err := net.Listen("unix", s.socket)
	s.check(err)
	return l
}

// inProcess is for a test on a fake clock, which a real socket would keep from moving.
func inProcess(s *site) net.Listener {
	l := &pipeListener{conns: make(chan net.Conn)}
	s.dial = func() (net.Conn, error) {
		near, far := net.Pipe()
		l.conns <- far
		return near, nil
	}
	return l
}

type pipeListener struct {
	conns   chan net.Conn
	closing sync.Once
}

func (l *pipeListener) Accept() (net.Conn, error) {
	conn, isOpen := <-l.conns
	if !isOpen {
		return nil, net.ErrClosed
	}
	return conn, nil
}

func (l *pipeListener) Close() error {
	l.closing.Do(func() { close(l.conns) })
	return nil
}

func (*pipeListener) Addr() net.Addr { return &net.UnixAddr{} }

func newSite(t *testing.T, listen func(*site) net.Listener, config embedbroker.Config, timeouts adminserver.Timeouts) *site {
	t.Helper()
	s := &site{t: t, log: new(testpeer.Log)}
	config.Logger = slog.New(slog.NewTextHandler(s.log, &slog.HandlerOptions{Level: slog.LevelWarn}))
	broker, err := embedbroker.New(config)
	s.check(err)
	s.broker = broker
	s.server = adminserver.New(listen(s), broker, config.Logger, timeouts)
	served := make(chan error)
	go func() { served <- s.server.Serve() }()
	t.Cleanup(func() {
		s.server.Close()
		s.check(<-served)
		s.check(broker.Shutdown(context.Background()))
	})
	return s
}

func newPlainSite(t *testing.T) *site {
	t.Helper()
	return newSite(t, onSocket, embedbroker.Config{}, adminserver.DefaultTimeouts())
}

func (s *site) check(err error) {
	s.t.Helper()
	if err != nil {
		s.t.Fatal(err)
	}
}

// connect starts a persistent session.
func (s *site) connect(id string, filters ...string) *client.Client {
	s.t.Helper()
	c, err := client.Dial(s.t.Context(), client.Config{Dial: s.broker.DialContext, ClientID: id, Persistent: true, NoReconnect: true})
	s.check(err)
	s.t.Cleanup(c.Close)
	for _, filter := range filters {
		_, err := c.Subscribe(s.t.Context(), client.Subscription{Filter: filter, QoS: 1})
		s.check(err)
	}
	return c
}

func (s *site) leave(c *client.Client) {
	s.t.Helper()
	before := s.broker.Stats().Connections
	s.check(c.Shutdown(s.t.Context()))
	s.check(s.broker.Await(s.t.Context(), func(now embedbroker.Stats) bool { return now.Connections < before }))
}

func (s *site) publish(times int, m client.Message) {
	s.t.Helper()
	c, err := client.Dial(s.t.Context(), client.Config{Dial: s.broker.DialContext})
	s.check(err)
	m.QoS = 1
	for range times {
		_, err := c.Publish(s.t.Context(), m)
		s.check(err)
	}
	s.leave(c)
}

// send writes a request as it is, which no HTTP client would do for every one.
func (s *site) send(request string) net.Conn {
	s.t.Helper()
	conn, err := s.dial()
	s.check(err)
	s.t.Cleanup(func() { conn.Close() })
	_, err = io.WriteString(conn, request)
	s.check(err)
	return conn
}

// plain returns the request for a method and a target.
func plain(route string) string { return route + " HTTP/1.1\r\nHost: mq\r\n\r\n" }

// begin returns once the answer has begun, and leaves its body unread.
func (s *site) begin(request string) *http.Response {
	s.t.Helper()
	response, err := http.ReadResponse(bufio.NewReader(s.send(request)), nil)
	s.check(err)
	return response
}

func (s *site) get(route string) string {
	s.t.Helper()
	response := s.begin(plain(route))
	body, err := io.ReadAll(response.Body)
	if err != nil || response.StatusCode != http.StatusOK {
		s.t.Fatalf("%.80s: %s, %v: %.200s", route, response.Status, err, body)
	}
	return string(body)
}

func (s *site) wantRefusal(request string, status int, code adminapi.ErrorCode, message string) adminapi.Error {
	s.t.Helper()
	response := s.begin(request)
	var got adminapi.Error
	err := json.NewDecoder(response.Body).Decode(&got)
	isJSON := response.Header.Get("Content-Type") == "application/json"
	if err != nil || !isJSON || response.StatusCode != status || got.Code != code || !strings.Contains(got.Message, message) {
		s.t.Errorf("%.80q: got %s, %s %.200q, %v; want %d, %s %q", request, response.Status, got.Code, got.Message, err, status, code, message)
	}
	return got
}
