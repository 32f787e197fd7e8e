package sub

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"example.com/mq/internal/connect/target"
	"example.com/mq/pkg/client"
)

// A remover clears retained messages. It has a goroutine of its own, so that the loop
// goes on printing the retained messages that come before the broker's verdicts.
type remover struct {
	progress atomic.Int64 // counts publishes and verdicts, to tell a slow broker from a dead one

	mu      sync.Mutex
	topics  []string
	working chan struct{} // non-nil while the goroutine runs, and closed when it stops
	err     error         // the first failure, after which nothing is removed
}

// add returns at once. If a removal fails, fail is called.
func (r *remover) add(c *client.Client, topics []string, fail func(error)) {
	if len(topics) == 0 {
		return
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.topics = append(r.topics, topics...)
	if r.working == nil {
		r.working = make(chan struct{})
		go r.work(c, fail)
	}
}

func (r *remover) work(c *client.Client, fail func(error)) {
	for {
		topics := r.takeOrStop()
		if len(topics) == 0 {
			return
		}
		if err := r.remove(c, topics); err != nil {
			err = fmt.Errorf("--remove-retained: %w", err)
			fail(err)
			r.mu.Lock()
			r.err = err
			r.mu.Unlock()
		}
	}
}

// takeOrStop takes the topics that wait. If there is nothing more to do, it returns none
// and marks the goroutine as stopped.
func (r *remover) takeOrStop() []string {
	r.mu.Lock()
	defer r.mu.Unlock()
	topics := r.topics
	r.topics = nil
	if len(topics) > 0 && r.err == nil {
		return topics
	}
	close(r.working)
	r.working = nil
	return nil
}

// remove waits for every verdict, and returns the first refusal.
func (r *remover) remove(c *client.Client, topics []string) error {
	ctx := context.Background() // what was printed is removed, even once -W has run out
	receipts := make([]*client.Receipt, len(topics))
	for i, topic := range topics {
		receipt, err := c.Publish(ctx, client.Message{Topic: topic, QoS: 1, Retain: true})
		if err != nil {
			return err
		}
		receipts[i] = receipt
		r.progress.Add(1)
	}
	var first error
	for _, receipt := range receipts {
		err := receipt.Wait(ctx)
		if first == nil {
			first = err
		}
		r.progress.Add(1)
	}
	return first
}

// wait returns when every removal is done. It waits for as long as the broker keeps answering.
func (r *remover) wait() error {
	for {
		r.mu.Lock()
		working, err := r.working, r.err
		r.mu.Unlock()
		if working == nil {
			return err
		}
		before := r.progress.Load()
		select {
		case <-working:
		case <-time.After(target.DisconnectTimeout):
			if r.progress.Load() == before {
				return fmt.Errorf("--remove-retained: %w, so some messages may still be retained", target.ErrNoAnswer)
			}
		}
	}
}
