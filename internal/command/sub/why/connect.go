package why

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"example.com/mq/internal/connect/target"
	"example.com/mq/internal/mqtt/wire"
	"example.com/mq/pkg/client"
	"example.com/mq/pkg/match"
)

const (
	idSuffix = "-why"
	// maxConnections bounds the attempts on a broker that hangs up on what it forbids.
	maxConnections = 8
	setupTimeout   = 10 * time.Second
	answerTimeout  = 2 * time.Second
	// disconnectTimeout is short, since nothing depends on a clean close.
	disconnectTimeout = 250 * time.Millisecond
)

var (
	errTooSlow   = errors.New("the broker did not answer in time")
	errOneID     = errors.New("the broker chooses the client id, so a second connection would replace the first")
	errNoFilters = errors.New("the broker allows no filter that would show the traffic")
)

// A filterSearch finds the widest filters that the broker lets the watcher have.
type filterSearch struct {
	lists []candidates
	// checks are subscribed to only to learn the broker's answer, and are not watched.
	checks []match.Filter

	tried   []match.Filter
	denials map[match.Filter]string // in words; a filter that was tried and has none is granted
	watched []match.Filter
}

// config returns the watcher's configuration. It takes from sub's only what proves who
// the user is, and so has no will, no session and no other broker.
func (e *Explainer) config() (client.Config, error) {
	t, err := e.Untapped()
	if err != nil {
		return client.Config{}, err
	}
	own, server := &t.Config, t.ServerAt(e.server.Address)
	if id := e.client.ClientID(); id != own.ClientID && (own.ClientID != "" || id == server.Username) {
		return client.Config{}, errOneID
	}
	config := client.Config{
		Address: server.Address, Dial: server.Dial, Username: server.Username, Password: server.Password,
		Version: e.client.Version(), KeepAlive: own.KeepAlive, NoReconnect: true,
		SubscribeUserProperties: own.SubscribeUserProperties,
		Connect: client.ConnectProperties{
			AuthMethod: own.Connect.AuthMethod, AuthData: own.Connect.AuthData, User: own.Connect.User,
		},
	}
	if own.ClientID != "" {
		config.ClientID = own.ClientID + idSuffix
	}
	return config, nil
}

// connect returns a watcher with at least one subscription.
func (e *Explainer) connect(ctx context.Context) (*client.Client, error) {
	config, err := e.config()
	if err != nil {
		return nil, err
	}
	for _, ev := range e.evidence {
		e.search.lists = append(e.search.lists, candidatesFor(ev.filter)...)
		if !ev.granted && ev.filter.Shared() && joinsNoGroup(withoutGroup(ev.filter)) {
			e.search.checks = append(e.search.checks, withoutGroup(ev.filter))
		}
	}
	ctx, cancel := context.WithTimeout(ctx, setupTimeout)
	defer cancel()
	watcher, err := e.search.connect(ctx, config)
	if err != nil && ctx.Err() != nil {
		err = errTooSlow
	}
	return watcher, err
}

// connect starts again on a new connection whenever the broker hangs up on a filter.
func (s *filterSearch) connect(ctx context.Context, config client.Config) (*client.Client, error) {
	s.denials = map[match.Filter]string{}
	for attempt := 1; ; attempt++ {
		watcher, err := client.Dial(ctx, config)
		if err != nil {
			return nil, err
		}
		last := attempt == maxConnections
		err = s.subscribe(ctx, watcher, last)
		if err == nil && len(s.watched) > 0 {
			return watcher, nil
		}
		s.watched = nil
		disconnect(ctx, watcher)
		if err == nil {
			return nil, errNoFilters
		}
		if last {
			return nil, err
		}
	}
}

// subscribe takes from each list the first filter that the broker grants. Its error is
// the loss of the connection. With knownOnly, it asks only for what was granted before.
func (s *filterSearch) subscribe(ctx context.Context, watcher *client.Client, knownOnly bool) error {
	for _, f := range s.checks {
		if knownOnly || slices.Contains(s.tried, f) {
			continue
		}
		granted, err := s.try(ctx, watcher, f)
		if err != nil {
			return err
		}
		if granted {
			_ = watcher.Unsubscribe(ctx, f.String()) // a lost connection shows at the next request
		}
	}
	for _, list := range s.lists {
		for _, f := range list {
			if s.covers(f) {
				break
			}
			if s.denials[f] != "" || knownOnly && !slices.Contains(s.tried, f) {
				continue
			}
			granted, err := s.try(ctx, watcher, f)
			if err != nil {
				return err
			}
			if granted {
				s.watched = append(s.watched, f)
				break
			}
		}
	}
	return nil
}

// try subscribes to f, and records a denial. Its error is the loss of the connection.
func (s *filterSearch) try(ctx context.Context, watcher *client.Client, f match.Filter) (granted bool, err error) {
	if err := watcher.Err(); err != nil || ctx.Err() != nil {
		return false, err
	}
	if !slices.Contains(s.tried, f) {
		s.tried = append(s.tried, f)
	}
	ctx, cancel := context.WithTimeout(ctx, answerTimeout)
	defer cancel()
	grants, err := watcher.Subscribe(ctx, client.Subscription{Filter: f.String()})
	switch {
	case err == nil:
		return true, nil
	case grants != nil:
		s.denials[f] = "refused: " + refusalWords(err)
	case ctx.Err() != nil:
		s.denials[f] = "not answered"
	default:
		s.denials[f] = "answered by closing the connection"
		return false, err
	}
	return false, nil
}

// covers reports whether the watcher has asked for all that f matches.
func (s *filterSearch) covers(f match.Filter) bool {
	_, more := match.Uncovered(f, s.watched...)
	return !more
}

// refusalWords leaves out the filter, which the sentence around it names.
func refusalWords(err error) string {
	refusal, ok := errors.AsType[*client.RefusedError](err)
	if !ok {
		return err.Error()
	}
	words := fmt.Sprintf("%s (code %d)", wire.Code(refusal.Code).Words(), refusal.Code)
	if refusal.Detail != "" {
		words += fmt.Sprintf(", %.200q", refusal.Detail)
	}
	return words
}

func disconnect(ctx context.Context, watcher *client.Client) {
	_ = target.Disconnect(ctx, watcher, target.DisconnectOptions{Timeout: disconnectTimeout})
}
