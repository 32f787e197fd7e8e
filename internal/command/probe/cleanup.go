package probe

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"example.com/mq/internal/mqtt/wire"
)

// expirySeconds is when an MQTT 5 broker drops what a killed probe has left.
const expirySeconds = 120

// A leftover is a session or a retained message. It is remembered before it is
// asked for, since an interruption can come before the answer.
type leftover struct {
	session, retained string // a client id, or a topic
	version           wire.Version
}

func (l leftover) String() string {
	if l.session != "" {
		return fmt.Sprintf("the session of client %q", l.session)
	}
	return fmt.Sprintf("the retained message on %q", l.retained)
}

func (r *run) remember(l leftover) (isNew bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if isNew = !slices.Contains(r.leftovers, l); isNew {
		r.leftovers = append(r.leftovers, l)
	}
	return isNew
}

func (r *run) forget(l leftover) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.leftovers = slices.DeleteFunc(r.leftovers, func(other leftover) bool { return other == l })
}

// lastingLogin returns a CONNECT that starts a session, and resumes it when it is
// sent again. Its expiry marks it for the clean-up, even where MQTT 3 does not send it.
func (t *trial) lastingLogin() *wire.Connect {
	login := t.login(t.version)
	login.CleanStart, login.Properties = false, login.Properties.WithInt(wire.SessionExpiry, expirySeconds)
	return login
}

// retain publishes a retained message, which the run will clear.
func (p *peer) retain(topic, label string) error {
	l := leftover{retained: topic, version: p.login.Version}
	p.trial.remember(l)
	err := p.send(&wire.Publish{
		Topic: topic, Payload: []byte(label), QoS: p.trial.qos, Retain: true,
		Properties: wire.Properties(nil).WithInt(wire.MessageExpiry, expirySeconds),
	})
	if _, refused := errors.AsType[refusal](err); refused && !leavesOpen(err) {
		p.trial.forget(l)
	}
	return err
}

// cleanUp returns what it could not remove. It runs when every trial has ended,
// one connection at a time, so that a limit on connections does not stop it.
func (r *run) cleanUp(ctx context.Context) (failures []error) {
	ctx, cancel := context.WithTimeoutCause(ctx, r.cleaning, errors.New("the time for cleaning up ran out"))
	defer cancel()
	// Sessions go first, since they take one step each, and MQTT 3 may keep them for ever.
	slices.SortStableFunc(r.leftovers, func(a, b leftover) int { return cmp.Compare(a.retained, b.retained) })
	for _, l := range r.leftovers {
		if err := r.try(ctx, "cleanup", l.remove); err != nil {
			failures = append(failures, fmt.Errorf("%v may be left on the broker: %w", l, err))
		}
	}
	return failures
}

func (l leftover) remove(t *trial) error {
	if l.retained != "" {
		return l.removeRetained(t)
	}
	login := t.login(l.version)
	login.ClientID = l.session
	_, err := t.connectWith(login)
	return err
}

// removeRetained tries twice and then looks, because on RabbitMQ the queue of a
// subscriber that has just left rejects the clearing message for a moment.
func (l leftover) removeRetained(t *trial) error {
	t.version = l.version
	err := t.clear(l.retained, 2*t.grace)
	if !leavesOpen(err) {
		return err
	}
	if !isSilence(err) {
		_ = t.linger() // the next step reports the end of the time
	}
	err = t.clear(l.retained, t.patience)
	if leavesOpen(err) && t.provesGone(l.retained) {
		return nil
	}
	return err
}

// clear waits for the acknowledgement no longer than limit.
func (t *trial) clear(topic string, limit time.Duration) error {
	p, err := t.connect()
	if err != nil {
		return err
	}
	defer p.leave()
	return p.sendWithin(limit, &wire.Publish{Topic: topic, QoS: t.qos, Retain: true})
}

// provesGone reports whether a new subscriber gets a control message on a topic, and nothing else.
func (t *trial) provesGone(topic string) bool {
	const label = "mq probe control" // unlike any that was retained
	p, err := t.connect(topic)
	if err == nil {
		err = t.pass(label, p, topic, p)
	}
	if err == nil {
		err = t.linger()
	}
	t.noting.Lock()
	defer t.noting.Unlock()
	return err == nil && !slices.ContainsFunc(t.arrivals, func(a arrival) bool { return a.label != label })
}
