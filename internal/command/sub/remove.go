package sub

import (
	"cmp"
	"context"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"example.com/mq/pkg/client"
)

// A remover clears retained messages. It works beside the writer, because the
// broker's verdicts queue behind the retained messages that are still to be read.
type remover struct {
	steps atomic.Int64 // publishes and verdicts, to tell a slow broker from a dead one

	mu      sync.Mutex
	topics  []string
	working chan struct{} // non-nil while a goroutine runs, and closed when it stops
	err     error
}

func (r *remover) add(c *client.Client, topics []string, fail func(error)) {
	if len(topics) == 0 {
		return
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.topics = append(r.topics, topics...); r.working == nil {
		r.working = make(chan struct{})
		go r.work(c, fail)
	}
}

func (r *remover) work(c *client.Client, fail func(error)) {
	var err error
	for {
		r.mu.Lock()
		topics := r.topics
		r.topics, r.err = nil, cmp.Or(r.err, err)
		if len(topics) == 0 || r.err != nil {
			close(r.working)
			r.working = nil
			r.mu.Unlock()
			return
		}
		r.mu.Unlock()
		if err = r.remove(c, topics); err != nil {
			err = fmt.Errorf("--remove-retained: %w", err)
			fail(err)
		}
	}
}

func (r *remover) remove(c *client.Client, topics []string) (err error) {
	ctx := context.Background() // what was printed is removed, even once -W has run out
	receipts := make([]*client.Receipt, len(topics))
	for i, topic := range topics {
		if receipts[i], err = c.Publish(ctx, client.Message{Topic: topic, QoS: 1, Retain: true}); err != nil {
			return err
		}
		r.steps.Add(1)
	}
	for _, receipt := range receipts {
		err = cmp.Or(err, receipt.Wait(ctx))
		r.steps.Add(1)
	}
	return err
}

// wait lasts for as long as the broker keeps answering.
func (r *remover) wait() error {
	for {
		r.mu.Lock()
		working, err, before := r.working, r.err, r.steps.Load()
		r.mu.Unlock()
		if working == nil {
			return err
		}
		select {
		case <-working:
		case <-time.After(parting):
			if r.steps.Load() == before {
				return fmt.Errorf("--remove-retained: %w, so some messages may still be retained", errNoAnswer)
			}
		}
	}
}
