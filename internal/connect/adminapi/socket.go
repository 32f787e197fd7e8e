package adminapi

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strconv"
	"strings"

	"example.com/mq/pkg/embedbroker"
)

// A Socket makes requests of one broker. A refusal comes back as an [*Error].
type Socket struct {
	path string
	web  http.Client
}

// NewSocket connects only when there is a request.
func NewSocket(path string) *Socket {
	dial := func(ctx context.Context, _, _ string) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, "unix", path)
	}
	return &Socket{path: path, web: http.Client{Transport: &http.Transport{DialContext: dial, DisableKeepAlives: true}}}
}

// Path returns where the socket is.
func (s *Socket) Path() string { return s.path }

// Clients lists the sessions that fit a query.
func (s *Socket) Clients(ctx context.Context, q embedbroker.ClientQuery) ([]Client, error) {
	return list[Client](ctx, s, RouteClients, query("id", q.ID, "user", q.User, "topic", q.Topic, "full", strconv.FormatBool(q.Full)))
}

// Groups lists one group, or all if filter is empty.
func (s *Socket) Groups(ctx context.Context, filter string) ([]Group, error) {
	return list[Group](ctx, s, RouteGroups, query("group", filter))
}

// Peek writes the first n messages of a queue to w, as the lines of mq sub --json.
func (s *Socket) Peek(ctx context.Context, w io.Writer, q embedbroker.Queue, n int) error {
	return s.copy(ctx, w, RoutePeek, query(keyOf(q), q.Name, "n", strconv.Itoa(n)))
}

// Kick ends a connection, or with dryRun says what that would do.
func (s *Socket) Kick(ctx context.Context, id string, dryRun bool) (Outcome, error) {
	return one[Outcome](ctx, s, RouteKick, query("client", id, "dry_run", strconv.FormatBool(dryRun)))
}

// Forget ends a session, or with dryRun says what that would do.
func (s *Socket) Forget(ctx context.Context, id string, dryRun bool) (Outcome, error) {
	return one[Outcome](ctx, s, RouteForget, query("client", id, "dry_run", strconv.FormatBool(dryRun)))
}

// Purge drops what waits in a queue, or with dryRun says what that would do.
func (s *Socket) Purge(ctx context.Context, q embedbroker.Queue, dryRun bool) (Purged, error) {
	return one[Purged](ctx, s, RoutePurge, query(keyOf(q), q.Name, "dry_run", strconv.FormatBool(dryRun)))
}

// WriteBackup is embedbroker's Broker.WriteBackup.
func (s *Socket) WriteBackup(ctx context.Context, w io.Writer) error {
	return s.copy(ctx, w, RouteBackup, nil)
}

func keyOf(q embedbroker.Queue) string {
	if q.IsGroup {
		return "group"
	}
	return "client"
}

// query takes keys and values in turn, and leaves out a value that is empty.
func query(pairs ...string) url.Values {
	values := url.Values{}
	for i := 0; i < len(pairs); i += 2 {
		if pairs[i+1] != "" {
			values.Set(pairs[i], pairs[i+1])
		}
	}
	return values
}

func list[T any](ctx context.Context, s *Socket, route string, query url.Values) ([]T, error) {
	body, err := s.request(ctx, route, query)
	if err != nil {
		return nil, err
	}
	defer body.Close()
	var all []T
	for lines := json.NewDecoder(bufio.NewReader(body)); ; {
		var item T
		err := lines.Decode(&item)
		if err == io.EOF {
			return all, nil
		}
		if err != nil {
			return nil, fmt.Errorf("the answer from %s broke off: %w", s.path, err)
		}
		all = append(all, item)
	}
}

func one[T any](ctx context.Context, s *Socket, route string, query url.Values) (answer T, err error) {
	all, err := list[T](ctx, s, route, query)
	if err != nil {
		return answer, err
	}
	if len(all) != 1 {
		return answer, fmt.Errorf("%s gave %d answers to one request", s.path, len(all))
	}
	return all[0], nil
}

func (s *Socket) copy(ctx context.Context, w io.Writer, route string, query url.Values) error {
	body, err := s.request(ctx, route, query)
	if err != nil {
		return err
	}
	defer body.Close()
	_, err = io.Copy(w, body)
	return err
}

func (s *Socket) request(ctx context.Context, route string, query url.Values) (io.ReadCloser, error) {
	method, path, _ := strings.Cut(route, " ")
	request, err := http.NewRequestWithContext(ctx, method, "http://mq"+path+"?"+query.Encode(), nil)
	if err != nil {
		return nil, err
	}
	response, err := s.web.Do(request)
	if err != nil {
		return nil, err
	}
	if response.StatusCode == http.StatusOK {
		return response.Body, nil
	}
	defer response.Body.Close()
	refusal := &Error{}
	err = json.NewDecoder(response.Body).Decode(refusal)
	if err != nil || refusal.Code == "" {
		return nil, fmt.Errorf("%s answered %q, so it is not the --admin socket of mq serve", s.path, response.Status)
	}
	return nil, refusal
}
