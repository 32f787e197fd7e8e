package forward

import (
	"context"
	"errors"
	"time"

	"github.com/cenkalti/backoff/v5"

	"example.com/mq/internal/mqtt/wire"
	"example.com/mq/internal/process/wait"
	"example.com/mq/pkg/client"
)

// This file has what a side does when its connection is lost, and when its client ends.

const (
	firstPause   = 200 * time.Millisecond
	longestPause = 10 * time.Second
	// smallestWindow is mosquitto's on MQTT 3. With so many unacknowledged, a source may have begun to queue.
	smallestWindow = 20
)

// onRetry is the client's OnRetry.
func (s *side) onRetry(cause error, pause time.Duration) {
	s.losses.Add(1)
	if !s.started.Load() {
		return
	}
	if report := s.Target.Config.OnRetry; report != nil {
		report(cause, pause)
	}
	s.postponeEchoExpiry()
	s.warnOfQueueing()
	wasOffline := s.offline.Swap(true)
	if wasOffline {
		return
	}
	sentQoS0 := s.sentQoS0.Swap(false)
	if sentQoS0 {
		s.lostQoS0.Store(true)
		s.bridge.Warn("the last messages at QoS 0 may not have reached %s", s.address())
	}
	if c := s.current(); c != nil && (!s.keepsSession() || c.Version() == client.V31) {
		s.retained.expectReplays()
	}
}

// onReconnect is the client's OnReconnect. The rest is left to watch, since it must not block.
func (s *side) onReconnect(resumed bool) {
	s.offline.Store(false)
	if !s.started.Load() {
		return
	}
	if report := s.Target.Config.OnReconnect; report != nil {
		report(resumed)
	}
	s.postponeEchoExpiry()
	s.warnOfQueueing()
	s.retained.onResubscribed()
	select {
	case s.reconnected <- struct{}{}:
	default:
	}
}

// warnOfQueueing is for an outage of this side as a target.
func (s *side) warnOfQueueing() {
	if s.other.pipeline.length() >= smallestWindow {
		s.bridge.warnOnce("while %s is away, messages queue at %s, which may drop those past its limit without telling the bridge; "+
			"on mosquitto that is max_queued_messages", s.address(), s.other.address())
	}
}

// watch looks after the side until ctx ends, or the side has failed for good.
func (s *side) watch(ctx context.Context) {
	s.notifyConnect()
	for {
		c := s.current()
		var err error
		select {
		case <-ctx.Done():
			return
		case <-s.reconnected:
			err = s.afterReconnect(ctx, c)
		case <-c.Done():
			err = s.replace(ctx, c.Err())
		}
		if err != nil && ctx.Err() == nil {
			s.bridge.fail(err)
			s.mu.Update(func() { s.err = err })
			return
		}
	}
}

func (s *side) notifyConnect() {
	if s.OnConnect != nil {
		s.OnConnect(s.current())
	}
}

func (s *side) afterReconnect(ctx context.Context, c *client.Client) error {
	s.notifyConnect()
	s.endReplays(ctx)
	if c.Session().Resumed {
		return nil
	}
	switch {
	case len(s.Routes) == 0:
	case s.keepsSession():
		s.bridge.Warn("%s no longer has the bridge's session, so the messages that it held are lost", c.Address())
	default:
		s.bridge.Warn("messages published at %s during the outage were missed", c.Address())
	}
	if !s.keepsSession() || s.other.offline.Load() || s.bridge.taking.Err() != nil {
		return nil
	}
	// A broker that has lost a session has most likely lost its retained messages too.
	err := s.other.subscribe(ctx, client.RetainedAlways)
	if errors.Is(err, client.ErrConnectionLost) {
		return nil
	}
	return err
}

// replace gives the side a new client, if a message may be why the last one ended.
func (s *side) replace(ctx context.Context, cause error) error {
	if len(s.other.Routes) == 0 || !mayBeRefusal(cause) {
		return cause
	}
	for errors.Is(cause, client.ErrConnectionLost) {
		s.onRetry(cause, firstPause)
		if err := wait.For(ctx, firstPause); err != nil {
			return err
		}
		s.current().Close()
		if err := s.redial(ctx); err != nil {
			return err
		}
		cause = s.subscribe(ctx, client.RetainedIfNew)
	}
	if cause == nil {
		s.onReconnect(s.current().Session().Resumed)
	}
	return cause
}

// mayBeRefusal reports whether a client's end may be how its broker refused a message: it
// kept hanging up, or sent a DISCONNECT that is not about the session or its queue.
func mayBeRefusal(cause error) bool {
	refusal, hasCode := errors.AsType[*client.RefusedError](cause)
	if !hasCode {
		return errors.Is(cause, client.ErrConnectionLost) && !errors.Is(cause, client.ErrNoQoS2)
	}
	switch wire.Code(refusal.Code) {
	case wire.SessionTakenOver, wire.QuotaExceeded, wire.UseAnotherServer, wire.ServerMoved:
		return false
	}
	return refusal.Op == client.OpConnection
}

// redial dials until the broker answers. It gives up only when the broker refuses the client.
func (s *side) redial(ctx context.Context) error {
	pauses := backoff.ExponentialBackOff{InitialInterval: firstPause, MaxInterval: longestPause, Multiplier: 2, RandomizationFactor: 0.5}
	for {
		err := s.dial(ctx)
		if err == nil || ctx.Err() != nil || isFinal(err) {
			return err
		}
		pause := pauses.NextBackOff()
		if report := s.Target.Config.OnRetry; report != nil {
			report(err, pause)
		}
		if err := wait.For(ctx, pause); err != nil {
			return err
		}
	}
}

func isFinal(err error) bool {
	refusal, refused := errors.AsType[*client.RefusedError](err)
	if !refused {
		return errors.Is(err, client.ErrAuthChallenge)
	}
	code := wire.ConnackCode(refusal.Code)
	return code != wire.ServerUnavailable && code != wire.ServerBusy
}
