package embedbroker

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"example.com/mq/internal/broker/routing"
	"example.com/mq/internal/mqtt/wire"
)

// ErrNotConnected is wrapped by the error of [Broker.Kick] for a session that is offline.
var ErrNotConnected = errors.New("not connected")

// ErrNotStored is wrapped by the error for a change that was made in memory, and that
// [Config.DataDir] could not take. The broker goes on trying to store it, unless it is shutting down.
var ErrNotStored = errors.New("it is done, but not stored, so a restart would undo it")

// An Outcome is what a kick or the end of a session does to a client's messages.
type Outcome struct {
	WasConnected bool
	SessionEnds  bool
	// Subscriptions counts those that end with the session.
	Subscriptions int
	// Returned counts its unacknowledged messages that go back to their groups.
	Returned int
	// Kept counts the messages that stay with the session, until it connects again. A group's
	// QoS 2 messages are among them, since MQTT forbids giving those to another member.
	Kept int
	// Dropped counts those that are lost with the session, waiting or unacknowledged.
	Dropped int
	// EndedGroups are those of which it is the last member, in the order of their filters.
	EndedGroups []EndedGroup
	// HasWill says that its will is published: at once if the session ends, and else after its delay.
	HasWill bool
	// ExpiresAfter is the time that a kicked client has to connect again, or zero if there is no such limit.
	// AtRisk then counts the messages that are lost if it does not: its own, and those of groups that have no other member.
	ExpiresAfter time.Duration
	AtRisk       int
}

// An EndedGroup is one that has lost its last member, and with it its messages.
type EndedGroup struct {
	Filter  string
	Dropped int
}

// Kick ends a client's connection, on MQTT 5 with the reason code 0x98. Its groups take back
// what it has not acknowledged at QoS 1. A session that is not persistent ends too.
//
// Like Forget and Purge, it is logged and counted in [Stats], and returns once the change is stored.
// If ctx ends during that wait, or with [ErrNotStored], the change has been made and is returned too.
func (b *Broker) Kick(ctx context.Context, id string) (Outcome, error) {
	return change(ctx, b, b.planKick(ctx, id))
}

// PreviewKick returns what [Broker.Kick] would now, and changes nothing.
func (b *Broker) PreviewKick(ctx context.Context, id string) (Outcome, error) {
	return preview(ctx, b, b.planKick(ctx, id))
}

// Forget ends a session, and its connection if it has one.
func (b *Broker) Forget(ctx context.Context, id string) (Outcome, error) {
	return change(ctx, b, b.planForget(ctx, id))
}

// PreviewForget returns what [Broker.Forget] would now, and changes nothing.
func (b *Broker) PreviewForget(ctx context.Context, id string) (Outcome, error) {
	return preview(ctx, b, b.planForget(ctx, id))
}

// Purged is what [Broker.Purge] does to a queue.
type Purged struct {
	Dropped int
	// Unacknowledged counts the messages that have been sent already, and so stay.
	Unacknowledged int
}

// Purge drops the messages that wait in a queue. Later ones are not touched.
func (b *Broker) Purge(ctx context.Context, q Queue) (Purged, error) {
	return change(ctx, b, b.planPurge(ctx, q))
}

// PreviewPurge returns what [Broker.Purge] would now, and changes nothing.
func (b *Broker) PreviewPurge(ctx context.Context, q Queue) (Purged, error) {
	return preview(ctx, b, b.planPurge(ctx, q))
}

// A plan works out what a change would do, and returns what makes it. Both need the lock.
type plan[T any] func() (result T, carryOut func(), err error)

func preview[T any](ctx context.Context, b *Broker, p plan[T]) (result T, err error) {
	err = b.operate(ctx, func() (err error) {
		result, _, err = p()
		return err
	})
	return result, err
}

func change[T any](ctx context.Context, b *Broker, p plan[T]) (result T, err error) {
	err = b.operate(ctx, func() (err error) {
		var carryOut func()
		result, carryOut, err = p()
		if err == nil {
			carryOut()
		}
		return err
	})
	if err != nil {
		return result, err
	}
	return result, b.awaitStored(ctx)
}

func (b *Broker) planKick(ctx context.Context, id string) plan[Outcome] {
	return func() (Outcome, func(), error) {
		s, err := b.findSession(ctx, id)
		if err != nil {
			return Outcome{}, nil, err
		}
		if s.Conn() == nil {
			return Outcome{}, nil, fmt.Errorf("the client %q is %w", id, ErrNotConnected)
		}
		outcome := outcomeOf(s, s.Expiry() == 0)
		return outcome, func() {
			b.report.Kicks++
			b.logOutcome("admin: kicked a client", id, outcome)
			s.Conn().End(wire.Errorf(wire.AdministrativeAction, wire.EndedByOperator+" the connection"))
		}, nil
	}
}

func (b *Broker) planForget(ctx context.Context, id string) plan[Outcome] {
	return func() (Outcome, func(), error) {
		s, err := b.findSession(ctx, id)
		if err != nil {
			return Outcome{}, nil, err
		}
		outcome := outcomeOf(s, true)
		return outcome, func() {
			b.report.Forgets++
			b.logOutcome("admin: forgot a session", id, outcome)
			if c := s.Conn(); c != nil {
				s.SetExpiry(0)
				c.End(wire.Errorf(wire.AdministrativeAction, wire.EndedByOperator+" the session"))
			} else {
				b.router.EndSession(s)
			}
		}, nil
	}
}

func outcomeOf(s *routing.Session, sessionEnds bool) Outcome {
	loss := s.Loss(sessionEnds)
	outcome := Outcome{
		WasConnected: s.Conn() != nil, SessionEnds: sessionEnds, Subscriptions: loss.Subscriptions,
		Returned: loss.Returned, Kept: loss.Kept, Dropped: loss.Dropped, HasWill: loss.HasWill,
	}
	if !sessionEnds && s.ExpiresAfter() > 0 {
		outcome.ExpiresAfter, outcome.AtRisk = s.ExpiresAfter(), s.Loss(true).Dropping()-loss.Dropping()
	}
	for g, dropped := range loss.EndedGroups {
		outcome.EndedGroups = append(outcome.EndedGroups, EndedGroup{g.Filter(), dropped})
	}
	slices.SortFunc(outcome.EndedGroups, func(x, y EndedGroup) int { return strings.Compare(x.Filter, y.Filter) })
	return outcome
}

func (b *Broker) logOutcome(text, id string, o Outcome) {
	dropped := o.Dropped
	for _, g := range o.EndedGroups {
		dropped += g.Dropped
	}
	b.report.LogAction(text, "client", id, "returned", o.Returned, "dropped", dropped, "ended_groups", len(o.EndedGroups))
}

func (b *Broker) planPurge(ctx context.Context, q Queue) plan[Purged] {
	return func() (Purged, func(), error) {
		owner, err := b.findQueue(ctx, q)
		if err != nil {
			return Purged{}, nil, err
		}
		purged := Purged{Dropped: owner.Waiting(), Unacknowledged: owner.Unacknowledged()}
		return purged, func() {
			b.report.Purges++
			b.report.LogAction("admin: purged a queue", q.kind(), q.Name, "dropped", purged.Dropped)
			owner.Purge()
		}, nil
	}
}
