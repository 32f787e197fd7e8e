package tree

import (
	"context"
	"crypto/rand"
	"errors"
	"sync/atomic"
	"time"

	"example.com/mq/pkg/client"
	"example.com/mq/pkg/match"
)

// A feed is one connection, with filters that share no topic.
type feed struct {
	client   *client.Client
	farewell client.ShutdownOptions
	filters  []match.Filter
	// asPublished is set when live messages keep their retain flag.
	asPublished bool

	received atomic.Int64
	// Of the messages that the broker had retained:
	stored, storedBytes atomic.Int64
	firstStored         atomic.Pointer[string]
}

// subscriptions are at QoS 0. Above it, mosquitto drops all the retained messages
// that do not fit its queue, however fast the client is.
func (f *feed) subscriptions(id int) (all []client.Subscription) {
	for _, filter := range f.filters {
		all = append(all, client.Subscription{Filter: filter.String(), RetainAsPublished: f.asPublished, ID: id})
	}
	return all
}

// receive passes each message to take, which says whether it was a stored one.
func (f *feed) receive(ctx context.Context, take func(*client.Message) (stored bool)) error {
	for ctx.Err() == nil {
		d, err := f.client.Receive(ctx)
		if err != nil {
			return err
		}
		if take(&d.Message) {
			if f.storedBytes.Add(int64(len(d.Topic) + len(d.Payload))); f.stored.Load() == 0 {
				f.firstStored.Store(new(d.Topic))
			}
			f.stored.Add(1)
		}
		f.received.Add(1)
		_ = d.Ack() // only a kept session has any to acknowledge
	}
	return context.Cause(ctx)
}

var errNoAnswer = errors.New("the broker has stopped answering")

const (
	answerPatience = 5 * time.Second
	poll           = 10 * time.Millisecond
)

// settle returns once no stored message has come for a while. MQTT does not mark
// the last one, so it also takes a round trip to tell the end from a stall.
func (f *feed) settle(ctx context.Context, quiet func() time.Duration) error {
	for {
		stored := f.stored.Load()
		for last := time.Now(); time.Since(last) < quiet(); {
			if err := pause(ctx); err != nil {
				return err
			}
			if now := f.stored.Load(); now != stored {
				stored, last = now, time.Now()
			}
		}
		if err := f.roundTrip(ctx); f.stored.Load() == stored {
			return err
		}
	}
}

// roundTrip returns when all that came before the broker's answer has been taken.
func (f *feed) roundTrip(ctx context.Context) error {
	asking, cancel := context.WithTimeoutCause(ctx, answerPatience, errNoAnswer)
	defer cancel()
	err := f.client.Unsubscribe(asking, "mq-tree/"+rand.Text())
	if _, refused := errors.AsType[*client.RefusedError](err); err != nil && !refused {
		return err
	}
	// One more may be on its way from Receive to the tree, so this pauses at least once.
	for due := int64(f.client.Buffered()) + f.received.Load(); ; {
		if err := pause(ctx); err != nil || f.received.Load() >= due || f.client.Buffered() == 0 {
			return err
		}
	}
}

func pause(ctx context.Context) error {
	select {
	case <-time.After(poll):
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// leave says goodbye. Nothing depends on the close being clean.
func (f *feed) leave() {
	ctx, cancel := context.WithTimeout(context.Background(), parting)
	defer cancel()
	_ = f.client.ShutdownWith(ctx, f.farewell)
}
