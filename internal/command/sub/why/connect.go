package why

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"example.com/mq/internal/mqtt/wire"
	"example.com/mq/pkg/client"
	"example.com/mq/pkg/match"
)

const (
	idSuffix = "-why"
	// maxConnections bounds the attempts on a broker that hangs up on what it forbids.
	maxConnections = 8
	setupLimit     = 10 * time.Second
	answerLimit    = 2 * time.Second
)

var (
	errTooSlow   = errors.New("the broker did not answer in time")
	errOneID     = errors.New("the broker chooses the client id, so a second connection would replace the first")
	errNoFilters = errors.New("the broker allows no filter that would show the traffic")
)

// A scout finds the widest filters that the broker lets the watcher have.
type scout struct {
	ladders []ladder
	// checks are only tried, for the broker's answer.
	checks []match.Filter

	tried   []match.Filter
	denials map[match.Filter]string // in words; a filter that was tried and has none is granted
	watched []match.Filter
}

// config takes from sub only what proves who it is: no will, no session and no other broker.
func (q *Inquiry) config() (client.Config, error) {
	t, err := q.Untapped()
	if err != nil {
		return client.Config{}, err
	}
	own, server := &t.Config, t.ServerAt(q.server.Address)
	if id := q.sub.ClientID(); id != own.ClientID && (own.ClientID != "" || id == server.Username) {
		return client.Config{}, errOneID
	}
	config := client.Config{
		Address: server.Address, Dial: server.Dial, Username: server.Username, Password: server.Password,
		Version: q.sub.Version(), KeepAlive: own.KeepAlive, NoReconnect: true, SubscribeUserProperties: own.SubscribeUserProperties,
		Connect: client.ConnectProperties{AuthMethod: own.Connect.AuthMethod, AuthData: own.Connect.AuthData, User: own.Connect.User},
	}
	if own.ClientID != "" {
		config.ClientID = own.ClientID + idSuffix
	}
	return config, nil
}

// connect returns a watcher with at least one subscription.
func (q *Inquiry) connect(ctx context.Context) (*client.Client, error) {
	config, err := q.config()
	if err != nil {
		return nil, err
	}
	for _, s := range q.subjects {
		q.scout.ladders = append(q.scout.ladders, laddersFor(s.filter)...)
		if !s.granted && s.filter.Shared() && isHarmless(plain(s.filter)) {
			q.scout.checks = append(q.scout.checks, plain(s.filter))
		}
	}
	ctx, cancel := context.WithTimeout(ctx, setupLimit)
	defer cancel()
	watcher, err := q.scout.connect(ctx, config)
	if err != nil && ctx.Err() != nil {
		err = errTooSlow
	}
	return watcher, err
}

func (s *scout) connect(ctx context.Context, config client.Config) (*client.Client, error) {
	s.denials = map[match.Filter]string{}
	for attempt := 1; ; attempt++ {
		watcher, err := client.Dial(ctx, config)
		if err != nil {
			return nil, err
		}
		last := attempt == maxConnections
		if err = s.climb(ctx, watcher, last); err == nil && len(s.watched) > 0 {
			return watcher, nil
		}
		s.watched = nil
		if leave(ctx, watcher); err == nil {
			return nil, errNoFilters
		} else if last {
			return nil, err
		}
	}
}

// climb takes the first rung of each ladder that the broker grants. Its error is
// the loss of the connection. With knownOnly, it risks nothing new.
func (s *scout) climb(ctx context.Context, watcher *client.Client, knownOnly bool) error {
	for _, f := range s.checks {
		if knownOnly || slices.Contains(s.tried, f) {
			continue
		}
		granted, err := s.ask(ctx, watcher, f)
		if err != nil {
			return err
		}
		if granted {
			_ = watcher.Unsubscribe(ctx, f.String()) // a loss shows at the next request
		}
	}
	for _, l := range s.ladders {
		for _, f := range l {
			if s.covers(f) {
				break
			}
			if s.denials[f] != "" || knownOnly && !slices.Contains(s.tried, f) {
				continue
			}
			granted, err := s.ask(ctx, watcher, f)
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

func (s *scout) ask(ctx context.Context, watcher *client.Client, f match.Filter) (granted bool, lost error) {
	if lost = watcher.Err(); lost != nil || ctx.Err() != nil {
		return false, lost
	}
	if !slices.Contains(s.tried, f) {
		s.tried = append(s.tried, f)
	}
	ctx, cancel := context.WithTimeout(ctx, answerLimit)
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
func (s *scout) covers(f match.Filter) bool {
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

func leave(ctx context.Context, watcher *client.Client) {
	ctx, cancel := context.WithTimeout(ctx, beat)
	defer cancel()
	_ = watcher.Shutdown(ctx) // nothing depends on a clean close
}
