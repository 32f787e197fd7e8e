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
	// A label is the payload of a message, which tells it from the others of its trial.
	maxLabel    = 32
	maxArrivals = 1000
)

// A trial is one experiment's connections, and what they have received. It has a
// branch of topics to itself.
type trial struct {
	*run
	ctx     context.Context
	branch  string
	version wire.Version
	peers   []*peer
	serial  int // of labels

	noting   sync.Mutex
	arrivals []arrival
	news     chan struct{}
}

// An arrival is a message that a peer received.
type arrival struct {
	to    *peer
	label string
	qos   byte
}

// try does work in a new trial, and ends its connections.
func (r *run) try(ctx context.Context, name string, work func(*trial) error) error {
	t := &trial{run: r, ctx: ctx, branch: r.root + "/" + name, version: r.version, news: make(chan struct{}, 1)}
	defer t.dismiss()
	return work(t)
}

func (t *trial) dismiss() {
	var leaving sync.WaitGroup
	for _, p := range t.peers {
		leaving.Go(p.leave)
	}
	leaving.Wait()
}

func (t *trial) topic(level string) string { return t.branch + "/" + level }

// newLabels returns labels that the trial has not used.
func (t *trial) newLabels(n int) (labels []string) {
	for range n {
		t.serial++
		labels = append(labels, fmt.Sprint("mq probe ", t.serial))
	}
	return labels
}

func (t *trial) newLabel() string { return t.newLabels(1)[0] }

// connect returns a peer with a clean session and these subscriptions.
func (t *trial) connect(filters ...string) (*peer, error) {
	return t.join(t.login(t.version), filters...)
}

func (t *trial) join(login *wire.Connect, filters ...string) (*peer, error) {
	p, err := t.connectWith(login)
	for _, filter := range filters {
		if err == nil {
			err = p.subscribe(filter)
		}
	}
	return p, err
}

func (t *trial) note(a arrival) error {
	t.noting.Lock()
	defer t.noting.Unlock()
	if len(t.arrivals) == maxArrivals {
		return errors.New("the broker sent far more messages than were published")
	}
	t.arrivals = append(t.arrivals, a)
	t.wake()
	return nil
}

func (t *trial) wake() {
	select {
	case t.news <- struct{}{}:
	default:
	}
}

// copies returns the arrivals of a message at any of some peers.
func (t *trial) copies(label string, peers ...*peer) (found []arrival) {
	t.noting.Lock()
	defer t.noting.Unlock()
	for _, a := range t.arrivals {
		if a.label == label && slices.Contains(peers, a.to) {
			found = append(found, a)
		}
	}
	return found
}

// reached counts the messages that arrived at one of the peers at least.
func (t *trial) reached(labels []string, peers ...*peer) (n int) {
	for _, label := range labels {
		n += min(len(t.copies(label, peers...)), 1)
	}
	return n
}

// watch waits until done, or for the limit. It fails if a connection is lost
// meanwhile, since silence then proves nothing.
func (t *trial) watch(limit time.Duration, done func() bool) error {
	for timeout := time.After(limit); !done(); {
		for _, p := range t.peers {
			select {
			case <-p.ended:
				if !p.left && !done() {
					return during("waiting", p.cause)
				}
			default:
			}
		}
		select {
		case <-t.news:
		case <-timeout:
			return nil
		case <-t.ctx.Done():
			return context.Cause(t.ctx)
		}
	}
	return nil
}

// linger gives time to what a control message may have overtaken.
func (t *trial) linger() error { return t.watch(t.grace, func() bool { return false }) }

// arrives reports whether a message is at p within the limit.
func (t *trial) arrives(limit time.Duration, label string, p *peer) (bool, error) {
	there := func() bool { return len(t.copies(label, p)) > 0 }
	err := t.watch(limit, there)
	return there(), err
}

// control proves that there is a path from a publisher, through a topic, to each receiver.
func (t *trial) control(from *peer, topic string, receivers ...*peer) error {
	return t.pass(t.newLabel(), from, topic, receivers...)
}

// pass publishes a message, and fails unless each receiver gets it.
func (t *trial) pass(label string, from *peer, topic string, receivers ...*peer) error {
	if err := from.publish(topic, label); err != nil {
		return err
	}
	for _, p := range receivers {
		if arrived, err := t.arrives(t.patience, label, p); !arrived {
			return cmp.Or[error](err, silence("message"))
		}
	}
	return nil
}

// unsupported judges the failure of the very step that is being tested. It is a
// "no" if the broker still carries a plain message on the topic afterwards.
func (t *trial) unsupported(failure error, topic string) (Answer, error) {
	if !turnsDown(failure) {
		return Answer{}, failure
	}
	t.dismiss()
	p, err := t.connect(topic)
	if err == nil {
		err = t.control(p, topic, p)
	}
	if err != nil {
		return Answer{}, fmt.Errorf("%w, and the control failed too: %w", failure, err)
	}
	return no("%v", failure), nil
}

// findPath is the control of the whole run. It also settles the QoS of the experiments.
func findPath(t *trial) error {
	p, err := t.connect()
	if err != nil {
		return err
	}
	granted, err := p.subscribeAt(t.topic("plain"), min(p.maxQoS(), 1))
	if err != nil {
		return err
	}
	t.qos = min(granted, p.maxQoS(), 1)
	return t.control(p, t.topic("plain"), p)
}
