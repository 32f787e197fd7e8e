package adminapi

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"net"
	"net/http"
	"net/url"
	"os"
	"strings"
	"time"

	"example.com/mq/pkg/embedbroker"
)

type request struct {
	route   string
	query   url.Values
	subject embedbroker.Queue
	changes bool
}

// answerType keeps another program's 200 from passing for an empty list, or a change that was made.
func (r request) answerType() string {
	switch r.route {
	case RouteClients, RouteGroups, RoutePeek:
		return "application/x-ndjson"
	case RouteBackup:
		return "application/octet-stream"
	}
	return "application/json"
}

// An answer is the body of a 200. Its errors are of type [*SocketError].
type answer struct {
	body    io.Reader
	explain func(error) error
	close   func()
}

func (a *answer) Read(b []byte) (int, error) {
	n, err := a.body.Read(b)
	if err != nil && !errors.Is(err, io.EOF) {
		err = a.explain(err)
	}
	return n, err
}

// maxHeadBytes bounds a header or a refusal, since the socket may be another program's.
const maxHeadBytes = 1 << 20

// send uses a connection of its own in place of an http.Client, which hides whether a
// request was sent, follows redirects, and cannot limit the silence within a body.
func (s *Socket) send(ctx context.Context, r request) (*answer, error) {
	conn, err := (&net.Dialer{Timeout: s.Timeout}).DialContext(ctx, "unix", s.path)
	if ctx.Err() != nil && err != nil {
		return nil, context.Cause(ctx)
	}
	if err != nil {
		return nil, s.cannotConnect(err)
	}
	timed := &timedConn{Conn: conn, timeout: s.Timeout}
	if r.changes || r.route == RouteBackup {
		timed.timeout = s.DiskTimeout
	}
	stop := context.AfterFunc(ctx, func() { conn.Close() })
	a := &answer{
		explain: func(error) error { return s.cutShort(ctx, r, timed) },
		close: func() {
			stop()
			conn.Close()
		},
	}
	a.body, err = s.exchange(ctx, r, timed)
	if err != nil {
		a.close()
		return nil, err
	}
	return a, nil
}

func (s *Socket) exchange(ctx context.Context, r request, conn *timedConn) (body io.Reader, err error) {
	method, path, _ := strings.Cut(r.route, " ")
	question := &http.Request{Method: method, URL: &url.URL{Host: "mq", Path: path, RawQuery: r.query.Encode()}, Close: true}
	_ = question.Write(conn) // The read fails too then, unless an answer says why.
	limited := &io.LimitedReader{R: conn, N: maxHeadBytes}
	response, err := http.ReadResponse(bufio.NewReaderSize(limited, 64<<10), question)
	switch {
	case err != nil && (!conn.answered || ctx.Err() != nil):
		return nil, s.cutShort(ctx, r, conn)
	case err != nil:
		return nil, s.foreign(r, "its answer is not HTTP")
	case response.StatusCode == http.StatusOK && response.Header.Get("Content-Type") != r.answerType():
		return nil, s.foreign(r, fmt.Sprintf("its answer has the type %.60q", response.Header.Get("Content-Type")))
	case response.StatusCode == http.StatusOK:
		limited.N = math.MaxInt64
		return response.Body, nil
	}
	refusal := &Error{}
	err = json.NewDecoder(response.Body).Decode(refusal)
	if err != nil || refusal.Code == "" || refusal.Message == "" {
		return nil, s.foreign(r, fmt.Sprintf("it answered %.60q", response.Status))
	}
	return nil, &Refusal{Reason: refusal, Subject: r.subject}
}

// A timedConn limits each wait for the peer. Time spent on a slow reader of the answer does not count.
type timedConn struct {
	net.Conn
	timeout  time.Duration
	answered bool
	lastErr  error
}

func (c *timedConn) Read(b []byte) (int, error) {
	if c.timedOut() { // in a write, so the wait is over
		return 0, c.lastErr
	}
	_ = c.SetReadDeadline(time.Now().Add(c.timeout)) // On a closed connection the read fails too.
	n, err := c.Conn.Read(b)
	c.answered = c.answered || n > 0
	c.lastErr = err
	return n, err
}

func (c *timedConn) Write(b []byte) (int, error) {
	_ = c.SetWriteDeadline(time.Now().Add(c.timeout))
	n, err := c.Conn.Write(b)
	c.lastErr = err
	return n, err
}

func (c *timedConn) timedOut() bool { return errors.Is(c.lastErr, os.ErrDeadlineExceeded) }
