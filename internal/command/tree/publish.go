package tree

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"example.com/mq/internal/command/tree/topictree"
	"example.com/mq/pkg/client"
	"example.com/mq/pkg/match"
)

const (
	// verdictTimeout is how long the broker has to acknowledge what the explorer publishes.
	verdictTimeout = 10 * time.Second
	// echoTimeout is how long after that it has to deliver the message back.
	echoTimeout = 2 * time.Second
)

func withVerdictTimeout(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithTimeoutCause(ctx, verdictTimeout, fmt.Errorf("the broker did not answer within %v", verdictTimeout))
}

// publisher is the first connection's client, since only that has the user's client id.
func (c *collector) publisher() *client.Client { return c.connections[0].client }

// reportsRefusals reports whether an acknowledgement means that the broker took the message.
// MQTT 3 lets a broker acknowledge what it denies.
func (c *collector) reportsRefusals(qos byte) bool {
	return qos > 0 && c.publisher().Version() == client.V5
}

// watch has a function see each message from now on, until stop.
func (c *collector) watch(see func(*client.Message)) (stop func()) {
	c.watcher.Store(&see)
	return func() { c.watcher.CompareAndSwap(&see, nil) }
}

// Publish sends one message. Where the broker cannot refuse it, the proof is that it comes back.
func (c *collector) Publish(ctx context.Context, m client.Message) (done string, err error) {
	echo := make(chan struct{})
	echoed := sync.OnceFunc(func() { close(echo) })
	stop := c.watch(func(received *client.Message) {
		if received.Topic == m.Topic && bytes.Equal(received.Payload, m.Payload) {
			echoed()
		}
	})
	defer stop()
	if err := c.send(ctx, m); err != nil {
		return "", err
	}

	done = fmt.Sprintf("published to %.200q at QoS %d", m.Topic, m.QoS)
	if m.Retain {
		done += ", retained"
	}
	subscribed := slices.ContainsFunc(c.Filters, func(f match.Filter) bool { return f.Match(m.Topic) })
	switch {
	case c.reportsRefusals(m.QoS):
	case !subscribed:
		return "", fmt.Errorf("sent to %.200q, but not confirmed: only MQTT 5 at QoS 1 or 2 reports a refusal, "+
			"and the topic is outside the tree's filters", m.Topic)
	default:
		if err := awaitEcho(ctx, echo); err != nil {
			return "", fmt.Errorf("sent to %.200q, but not confirmed: %w", m.Topic, err)
		}
	}
	if m.Retain && !c.connections[0].asPublished {
		if _, err := c.readScope(ctx, topictree.Scope{Path: m.Topic}); err != nil {
			done += "; its R may be out of date: " + err.Error()
		}
	}
	return done, nil
}

func (c *collector) send(ctx context.Context, m client.Message) error {
	ctx, cancel := withVerdictTimeout(ctx)
	defer cancel()
	receipt, err := c.publisher().Publish(ctx, m)
	if err != nil {
		return fmt.Errorf("not published to %.200q: %w", m.Topic, err)
	}
	err = receipt.Wait(ctx)
	if err == nil || isRefusal(err) {
		return err
	}
	return fmt.Errorf("sent to %.200q, but not confirmed: %w", m.Topic, err)
}

func isRefusal(err error) bool {
	refusal, refused := errors.AsType[*client.RefusedError](err)
	return refused && refusal.Op == client.OpPublish
}

func awaitEcho(ctx context.Context, echo <-chan struct{}) error {
	select {
	case <-echo:
		return nil
	case <-time.After(echoTimeout):
		return errors.New("it has not come back, so the broker may have dropped it; check what this user may publish")
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}
