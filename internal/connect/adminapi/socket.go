package adminapi

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/url"
	"strconv"
	"time"

	"example.com/mq/pkg/embedbroker"
)

// A Socket makes requests of one broker. A refusal comes back as a [*Refusal], which wraps
// the broker's [*Error], and a request that got no whole answer as a [*SocketError].
type Socket struct {
	path string
	// Timeout is how long the broker may send nothing. DiskTimeout is the same for a change
	// or a backup, which wait for the disk.
	Timeout, DiskTimeout time.Duration
}

// NewSocket connects only when there is a request.
func NewSocket(path string) *Socket {
	// A busy broker has a request wait ten seconds for its turn, and then says so.
	return &Socket{path: path, Timeout: 12 * time.Second, DiskTimeout: 5 * time.Minute}
}

// Path returns where the socket is.
func (s *Socket) Path() string { return s.path }

// Clients lists the sessions that fit a query.
func (s *Socket) Clients(ctx context.Context, q embedbroker.ClientQuery) ([]Client, error) {
	values := query("id", q.ID, "user", q.User, "topic", q.Topic, "full", strconv.FormatBool(q.Full))
	return list[Client](ctx, s, request{route: RouteClients, query: values, subject: embedbroker.ClientQueue(q.ID)})
}

// Groups lists one group, or all if filter is empty.
func (s *Socket) Groups(ctx context.Context, filter string) ([]Group, error) {
	return list[Group](ctx, s, about(RouteGroups, embedbroker.GroupQueue(filter)))
}

// Peek writes the first n messages of a queue to w, as the lines of mq sub --json. Each
// write is one whole line.
func (s *Socket) Peek(ctx context.Context, w io.Writer, q embedbroker.Queue, n int) error {
	r := about(RoutePeek, q)
	r.query.Set("n", strconv.Itoa(n))
	return each(ctx, s, r, func(line json.RawMessage) error {
		_, err := w.Write(append(line, '\n'))
		return err
	})
}

// Kick ends a connection, or with dryRun says what that would do.
func (s *Socket) Kick(ctx context.Context, id string, dryRun bool) (Outcome, error) {
	return one[Outcome](ctx, s, change(RouteKick, embedbroker.ClientQueue(id), dryRun))
}

// Forget ends a session, or with dryRun says what that would do.
func (s *Socket) Forget(ctx context.Context, id string, dryRun bool) (Outcome, error) {
	return one[Outcome](ctx, s, change(RouteForget, embedbroker.ClientQueue(id), dryRun))
}

// Purge drops what waits in a queue, or with dryRun says what that would do.
func (s *Socket) Purge(ctx context.Context, q embedbroker.Queue, dryRun bool) (Purged, error) {
	return one[Purged](ctx, s, change(RoutePurge, q, dryRun))
}

// WriteBackup is embedbroker's Broker.WriteBackup.
func (s *Socket) WriteBackup(ctx context.Context, w io.Writer) error {
	a, err := s.send(ctx, request{route: RouteBackup})
	if err != nil {
		return err
	}
	defer a.close()
	_, err = io.Copy(w, a)
	return err
}

func about(route string, q embedbroker.Queue) request {
	key := "client"
	if q.IsGroup {
		key = "group"
	}
	return request{route: route, query: query(key, q.Name), subject: q}
}

func change(route string, q embedbroker.Queue, dryRun bool) request {
	r := about(route, q)
	r.query.Set("dry_run", strconv.FormatBool(dryRun))
	r.changes = !dryRun
	return r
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

func each[T any](ctx context.Context, s *Socket, r request, use func(T) error) error {
	a, err := s.send(ctx, r)
	if err != nil {
		return err
	}
	defer a.close()
	lines := json.NewDecoder(bufio.NewReaderSize(a, 64<<10))
	for {
		var item T
		err := lines.Decode(&item)
		if err == io.EOF {
			return nil
		}
		if _, isExplained := errors.AsType[*SocketError](err); isExplained {
			return err
		}
		if err != nil {
			return s.foreign(r, "its answer is not the JSON that was asked for")
		}
		if err := use(item); err != nil {
			return err
		}
	}
}

func list[T any](ctx context.Context, s *Socket, r request) (all []T, err error) {
	err = each(ctx, s, r, func(item T) error {
		all = append(all, item)
		return nil
	})
	if err != nil {
		return nil, err
	}
	return all, nil
}

func one[T any](ctx context.Context, s *Socket, r request) (answer T, err error) {
	all, err := list[T](ctx, s, r)
	if err != nil {
		return answer, err
	}
	if len(all) != 1 {
		return answer, s.foreign(r, "it gave "+strconv.Itoa(len(all))+" answers to one request")
	}
	return all[0], nil
}
