package adminserver

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync"

	"example.com/mq/internal/connect/adminapi"
	"example.com/mq/internal/payload/record"
	"example.com/mq/pkg/embedbroker"
)

const (
	jsonType   = "application/json"
	linesType  = "application/x-ndjson"
	binaryType = "application/octet-stream"
)

type route struct {
	pattern     string // the method and the path
	parameters  []string
	contentType string
	slots       *slots // nil for a change, which waits for no reader
	answer      func(context.Context, *answer, parameters) error
}

func (s *Server) newRoutes() []route {
	t := s.timeouts
	listings := newSlots("listings", maxListings, t.Slot, t.BusyStall)
	peeks := newSlots("peeks", maxPeeks, t.Slot, t.BusyStall)
	backups := newSlots("backups", maxBackups, t.Slot, t.BusyBackupStall)
	b := s.broker
	return []route{
		{adminapi.RouteClients, []string{"id", "user", "topic", "full"}, linesType, listings, s.clients},
		{adminapi.RouteGroups, []string{"group"}, linesType, listings, s.groups},
		{adminapi.RoutePeek, []string{"group", "client", "n"}, linesType, peeks, s.peek},
		{adminapi.RouteKick, []string{"client", "dry_run"}, jsonType, nil, ending(b.Kick, b.PreviewKick)},
		{adminapi.RouteForget, []string{"client", "dry_run"}, jsonType, nil, ending(b.Forget, b.PreviewForget)},
		{adminapi.RoutePurge, []string{"group", "client", "dry_run"}, jsonType, nil, s.purge},
		{adminapi.RouteBackup, nil, binaryType, backups, s.backup},
	}
}

// findRoute stands in for an [http.ServeMux], which redirects, takes HEAD for GET, and refuses in plain text.
func (s *Server) findRoute(r *http.Request) (route, error) {
	var patterns []string
	for _, candidate := range s.routes {
		method, path, _ := strings.Cut(candidate.pattern, " ")
		switch {
		case path != r.URL.Path:
			patterns = append(patterns, candidate.pattern)
		case method != r.Method:
			return route{}, &methodError{path: path, allowed: method}
		default:
			return candidate, nil
		}
	}
	message := fmt.Sprintf("there is no route %.80q; there are %s", r.URL.Path, strings.Join(patterns, ", "))
	return route{}, &adminapi.Error{Code: adminapi.CodeNoRoute, Message: message}
}

func (s *Server) clients(ctx context.Context, a *answer, p parameters) error {
	query := embedbroker.ClientQuery{ID: p.id, User: p.user, Topic: p.topic, Full: p.full}
	clients, err := s.broker.Clients(ctx, query)
	if err != nil {
		return err
	}
	return writeLines(a, clients, clientOf)
}

func (s *Server) groups(ctx context.Context, a *answer, p parameters) error {
	if p.group != "" {
		group, err := s.broker.Group(ctx, p.group)
		if err != nil {
			return err
		}
		return a.line(groupOf(group))
	}
	groups, err := s.broker.AllGroups(ctx)
	if err != nil {
		return err
	}
	return writeLines(a, groups, groupOf)
}

func writeLines[T, Line any](a *answer, all []T, lineOf func(T) Line) error {
	for _, item := range all {
		if err := a.line(lineOf(item)); err != nil {
			return err
		}
	}
	return nil
}

func (s *Server) peek(ctx context.Context, a *answer, p parameters) error {
	messages, err := s.broker.Peek(ctx, p.queue(), p.n)
	if err != nil {
		return err
	}
	for i := 0; i < len(messages) && !a.broken; i++ {
		record.Write(a.body, deliveryOf(messages[i]), record.Decoding{}, messages[i].Published)
	}
	return nil
}

type endFunc = func(ctx context.Context, id string) (embedbroker.Outcome, error)

// ending returns the answer of a route that ends a connection or a session.
func ending(end, preview endFunc) func(context.Context, *answer, parameters) error {
	return func(ctx context.Context, a *answer, p parameters) error {
		act := end
		if p.dryRun {
			act = preview
		}
		outcome, err := act(ctx, p.client)
		if err != nil {
			return err
		}
		return a.line(outcomeOf(p.client, outcome))
	}
}

func (s *Server) purge(ctx context.Context, a *answer, p parameters) error {
	act := s.broker.Purge
	if p.dryRun {
		act = s.broker.PreviewPurge
	}
	purged, err := act(ctx, p.queue())
	if err != nil {
		return err
	}
	return a.line(adminapi.Purged{Dropped: purged.Dropped, InFlight: purged.Unacknowledged})
}

// backup goes through a pipe, since WriteBackup may leave a Write behind, and none may outlast the handler.
func (s *Server) backup(request context.Context, a *answer, _ parameters) error {
	// The broker logs the cause, and the request's own says only "context canceled".
	ctx, cancel := context.WithCancelCause(context.WithoutCancel(request))
	defer cancel(nil)
	context.AfterFunc(request, func() { cancel(errReaderLost) })
	from, to := io.Pipe()
	var writer sync.WaitGroup
	writer.Go(func() { to.CloseWithError(s.broker.WriteBackup(ctx, to)) })
	_, err := a.body.ReadFrom(from)
	from.CloseWithError(errReaderLost)
	writer.Wait()
	return err
}
