package tree

import (
	"context"
	"crypto/rand"
	"errors"
	"sync/atomic"
	"time"

	"example.com/mq/internal/connect/target"
	"example.com/mq/internal/consume"
	"example.com/mq/internal/process/wait"
	"example.com/mq/pkg/client"
	"example.com/mq/pkg/match"
)

// A connection is a client whose filters have no topic in common.
type connection struct {
	client   *client.Client
	shutdown client.ShutdownOptions
	filters  []match.Filter
	content  consume.Content
	// asPublished is set when live messages keep their retain flag.
	asPublished bool
	// unreadAtEnd is how many messages had arrived, and were not read, when the count ended.
	unreadAtEnd int

	received              atomic.Int64
	initial, initialBytes atomic.Int64
	firstInitial          atomic.Pointer[string] // its topic
}

// subscriptions are at QoS 0. Above it, mosquitto drops all the retained messages
// that do not fit its queue, however fast the client is.
func (conn *connection) subscriptions(id int) (all []client.Subscription) {
	for _, filter := range conn.filters {
		all = append(all, client.Subscription{Filter: filter.String(), RetainAsPublished: conn.asPublished, ID: id})
	}
	return all
}

// A taker gets each message that is its connection's to count, and says whether it was an
// initial one. kept is false if --where has left it out.
type taker func(m consume.Message, kept bool) (initial bool)

// receive runs the receive loop until ctx or the client ends.
func (conn *connection) receive(ctx context.Context, filters []consume.MessageFilter, take taker) error {
	loop := consume.Loop{
		Client:         conn.client,
		Content:        conn.content,
		MessageFilters: filters,
		OnFailure: func(consume.Message) consume.Decision { // take reports it
			if conn.content.Where != nil {
				return consume.Reject
			}
			return consume.Keep
		},
		// A message that does not count still shows that the initial messages have not settled.
		Observe: func(m consume.Message, decision consume.Decision) {
			initial := m.Retain && !conn.asPublished
			if decision != consume.Skip {
				initial = take(m, decision == consume.Keep)
			}
			conn.count(m.Delivery, initial)
		},
		Handle: func(consume.Message) consume.Ack { return consume.AckAfterFlush },
	}
	return loop.Run(ctx)
}

func (conn *connection) count(d *client.Delivery, initial bool) {
	if initial {
		if conn.initial.Load() == 0 {
			conn.firstInitial.Store(new(d.Topic))
		}
		conn.initialBytes.Add(int64(len(d.Topic) + len(d.Payload)))
		conn.initial.Add(1)
	}
	conn.received.Add(1)
}

var errNoAnswer = errors.New("the broker has stopped answering")

const (
	roundTripTimeout = 5 * time.Second
	pollInterval     = 10 * time.Millisecond
)

// settle returns once no initial message has come for a while. MQTT does not mark
// the last one, so it also takes a round trip to tell the end from a stall.
func (conn *connection) settle(ctx context.Context, quietTime func() time.Duration) error {
	for {
		initial := conn.initial.Load()
		changed := time.Now()
		for time.Since(changed) < quietTime() {
			if err := wait.For(ctx, pollInterval); err != nil {
				return err
			}
			if latest := conn.initial.Load(); latest != initial {
				initial = latest
				changed = time.Now()
			}
		}
		err := conn.roundTrip(ctx)
		if conn.initial.Load() == initial {
			return err
		}
	}
}

// roundTrip sends a request that changes nothing, and returns when all that came
// before the broker's answer has been counted.
func (conn *connection) roundTrip(ctx context.Context) error {
	asking, cancel := context.WithTimeoutCause(ctx, roundTripTimeout, errNoAnswer)
	defer cancel()
	err := conn.client.Unsubscribe(asking, "mq-tree/"+rand.Text())
	if _, refused := errors.AsType[*client.RefusedError](err); err != nil && !refused {
		return err
	}
	due := int64(conn.client.Buffered()) + conn.received.Load()
	for {
		// One more message may be on its way from the inbox to the tree, so this pauses at least once.
		if err := wait.For(ctx, pollInterval); err != nil {
			return err
		}
		if conn.received.Load() >= due || conn.client.Buffered() == 0 {
			return nil
		}
	}
}

// disconnect reports no failure, since nothing depends on a clean close.
func (conn *connection) disconnect() {
	options := target.DisconnectOptions{Shutdown: conn.shutdown, Timeout: target.BriefDisconnectTimeout}
	_ = target.Disconnect(context.Background(), conn.client, options)
}
