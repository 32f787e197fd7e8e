package probe

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"example.com/mq/internal/mqtt/wire"
)

const (
	maxLabel    = 32   // bytes of a payload that are kept
	maxArrivals = 1000 // messages that one experiment keeps
)

// An experiment holds the connections that answer one question, and what they have
// received. It has a branch of topics to itself.
type experiment struct {
	*run
	ctx     context.Context
	branch  string
	version wire.Version
	conns   []*conn
	serial  int // of labels

	arrivalsMu sync.Mutex
	arrivals   []arrival
	changed    chan struct{} // wakes waitUntil
}

// An arrival is a message that a connection received.
type arrival struct {
	to    *conn
	label string
	qos   byte
}

// runExperiment does work in a new experiment, and then ends its connections.
func (r *run) runExperiment(ctx context.Context, name string, work func(*experiment) error) error {
	e := &experiment{run: r, ctx: ctx, branch: r.root + "/" + name, version: r.version, changed: make(chan struct{}, 1)}
	defer e.disconnectAll()
	return work(e)
}

func (e *experiment) disconnectAll() {
	var closing sync.WaitGroup
	for _, c := range e.conns {
		closing.Go(c.disconnect)
	}
	closing.Wait()
}

func (e *experiment) topic(level string) string { return e.branch + "/" + level }

// newLabels returns labels that the experiment has not used.
func (e *experiment) newLabels(n int) (labels []string) {
	for range n {
		e.serial++
		labels = append(labels, fmt.Sprint("mq probe ", e.serial))
	}
	return labels
}

func (e *experiment) newLabel() string { return e.newLabels(1)[0] }

// connect returns a connection with a clean session and these subscriptions.
func (e *experiment) connect(filters ...string) (*conn, error) {
	return e.connectAs(e.newLogin(e.version), filters...)
}

// connectAs is connect with a CONNECT of the caller's.
func (e *experiment) connectAs(login *wire.Connect, filters ...string) (*conn, error) {
	c, err := e.open(login)
	if err != nil {
		return nil, err
	}
	for _, filter := range filters {
		if err := c.subscribe(filter); err != nil {
			return nil, err
		}
	}
	return c, nil
}

func (e *experiment) record(a arrival) error {
	e.arrivalsMu.Lock()
	defer e.arrivalsMu.Unlock()
	if len(e.arrivals) == maxArrivals {
		return errors.New("the broker sent far more messages than were published")
	}
	e.arrivals = append(e.arrivals, a)
	e.wake()
	return nil
}

func (e *experiment) wake() {
	select {
	case e.changed <- struct{}{}:
	default:
	}
}

// copies returns the arrivals of a message at any of some connections.
func (e *experiment) copies(label string, conns ...*conn) (found []arrival) {
	e.arrivalsMu.Lock()
	defer e.arrivalsMu.Unlock()
	for _, a := range e.arrivals {
		if a.label == label && slices.Contains(conns, a.to) {
			found = append(found, a)
		}
	}
	return found
}

// reached counts the messages that arrived at one or more of the connections.
func (e *experiment) reached(labels []string, conns ...*conn) (n int) {
	for _, label := range labels {
		n += min(len(e.copies(label, conns...)), 1)
	}
	return n
}

// waitUntil waits until done, or for the limit. It fails if a connection is lost
// meanwhile, since silence then proves nothing.
func (e *experiment) waitUntil(limit time.Duration, done func() bool) error {
	timeout := time.After(limit)
	for !done() {
		for _, c := range e.conns {
			select {
			case <-c.ended:
				if !c.closed && !done() {
					return during("waiting", c.cause)
				}
			default:
			}
		}
		select {
		case <-e.changed:
		case <-timeout:
			return nil
		case <-e.ctx.Done():
			return context.Cause(e.ctx)
		}
	}
	return nil
}

// waitGrace waits for any message that a control message may have overtaken.
func (e *experiment) waitGrace() error { return e.waitUntil(e.grace, func() bool { return false }) }

// awaitMessage waits up to the limit for a message to arrive at c, and reports whether it did.
func (e *experiment) awaitMessage(limit time.Duration, label string, c *conn) (bool, error) {
	arrived := func() bool { return len(e.copies(label, c)) > 0 }
	err := e.waitUntil(limit, arrived)
	return arrived(), err
}

// sendControl delivers a control message, which proves that there is a path from the publisher to each receiver.
func (e *experiment) sendControl(from *conn, topic string, receivers ...*conn) error {
	return e.deliver(e.newLabel(), from, topic, receivers...)
}

// deliver publishes a message, and fails unless each receiver gets it.
func (e *experiment) deliver(label string, from *conn, topic string, receivers ...*conn) error {
	if err := from.publish(topic, label); err != nil {
		return err
	}
	for _, c := range receivers {
		arrived, err := e.awaitMessage(e.replyTimeout, label, c)
		if !arrived {
			return cmp.Or[error](err, missing("message"))
		}
	}
	return nil
}

// judgeFailure judges the failure of the very step that is being tested. It is a
// "no" if the broker still carries a plain message on the topic afterwards.
func (e *experiment) judgeFailure(failure error, topic string) (Answer, error) {
	if !meansUnsupported(failure) {
		return Answer{}, failure
	}
	e.disconnectAll()
	c, err := e.connect(topic)
	if err == nil {
		err = e.sendControl(c, topic, c)
	}
	if err != nil {
		return Answer{}, fmt.Errorf("%w, and the control failed too: %w", failure, err)
	}
	return no("%v", failure), nil
}

// checkDelivery sends the control for the whole run. It also settles the QoS of the experiments.
func checkDelivery(e *experiment) error {
	c, err := e.connect()
	if err != nil {
		return err
	}
	granted, err := c.subscribeAt(e.topic("plain"), min(c.maxQoS(), 1))
	if err != nil {
		return err
	}
	e.qos = min(granted, c.maxQoS(), 1)
	return e.sendControl(c, e.topic("plain"), c)
}
