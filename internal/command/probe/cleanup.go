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

// expirySeconds is how long an MQTT 5 broker keeps what a probe that was killed has left.
const expirySeconds = 120

// A leftover is a session or a retained message that the run must remove. It is
// remembered before the request is sent, since an interruption can come before the reply.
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
	if slices.Contains(r.leftovers, l) {
		return false
	}
	r.leftovers = append(r.leftovers, l)
	return true
}

func (r *run) forget(l leftover) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.leftovers = slices.DeleteFunc(r.leftovers, func(other leftover) bool { return other == l })
}

// newPersistentLogin returns a CONNECT that starts a session, and resumes it when it is
// sent again. Its expiry marks it for the clean-up, even where MQTT 3 does not send it.
func (e *experiment) newPersistentLogin() *wire.Connect {
	login := e.newLogin(e.version)
	login.CleanStart = false
	login.Properties = login.Properties.WithInt(wire.SessionExpiry, expirySeconds)
	return login
}

// retain publishes a retained message, which the run will clear.
func (c *conn) retain(topic, label string) error {
	l := leftover{retained: topic, version: c.login.Version}
	c.exp.remember(l)
	err := c.send(&wire.Publish{
		Topic: topic, Payload: []byte(label), QoS: c.exp.qos, Retain: true,
		Properties: wire.Properties(nil).WithInt(wire.MessageExpiry, expirySeconds),
	})
	if _, refused := errors.AsType[refusal](err); refused && !mayHaveActed(err) {
		c.exp.forget(l)
	}
	return err
}

// cleanUp returns what it could not remove. It runs when every experiment has ended,
// one connection at a time, so that a limit on connections does not stop it.
func (r *run) cleanUp(ctx context.Context) (failures []error) {
	ctx, cancel := context.WithTimeoutCause(ctx, r.cleanupTime, errors.New("the time for cleaning up ran out"))
	defer cancel()
	// Sessions go first, since they take one step each, and MQTT 3 may keep them for ever.
	slices.SortStableFunc(r.leftovers, func(a, b leftover) int { return cmp.Compare(a.retained, b.retained) })
	for _, l := range r.leftovers {
		if err := r.runExperiment(ctx, "cleanup", l.remove); err != nil {
			failures = append(failures, fmt.Errorf("%v may be left on the broker: %w", l, err))
		}
	}
	return failures
}

func (l leftover) remove(e *experiment) error {
	if l.retained != "" {
		return l.removeRetained(e)
	}
	login := e.newLogin(l.version)
	login.ClientID = l.session
	_, err := e.open(login)
	return err
}

// removeRetained tries twice, and then checks whether the message is gone. On RabbitMQ, the
// queue of a subscriber that has just left rejects the clearing message for a moment.
func (l leftover) removeRetained(e *experiment) error {
	e.version = l.version
	err := e.clear(l.retained, 2*e.grace)
	if !mayHaveActed(err) {
		return err
	}
	if !isMissing(err) {
		_ = e.waitGrace() // If the time has run out, the next step says so.
	}
	err = e.clear(l.retained, e.replyTimeout)
	if !mayHaveActed(err) {
		return err
	}
	gone := e.confirmGone(l.retained)
	if gone {
		return nil
	}
	return err
}

// clear removes a retained message, and waits no longer than limit for the acknowledgement.
func (e *experiment) clear(topic string, limit time.Duration) error {
	c, err := e.connect()
	if err != nil {
		return err
	}
	defer c.disconnect()
	return c.sendWithin(limit, &wire.Publish{Topic: topic, QoS: e.qos, Retain: true})
}

// confirmGone subscribes to a topic, and reports whether it gets a control message and nothing else.
func (e *experiment) confirmGone(topic string) bool {
	const label = "mq probe control" // unlike any that was retained
	c, err := e.connect(topic)
	if err == nil {
		err = e.deliver(label, c, topic, c)
	}
	if err == nil {
		err = e.waitGrace()
	}
	e.arrivalsMu.Lock()
	defer e.arrivalsMu.Unlock()
	return err == nil && !slices.ContainsFunc(e.arrivals, func(a arrival) bool { return a.label != label })
}
