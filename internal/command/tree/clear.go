package tree

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"example.com/mq/internal/command/tree/explorer"
	"example.com/mq/internal/command/tree/topictree"
	"example.com/mq/internal/ui"
	"example.com/mq/pkg/client"
)

// clearBatch is how many topics are cleared before their verdicts are awaited.
const clearBatch = 200

// A clearing is a list of retained messages to clear. It only ever shrinks: a topic
// leaves it when a newer message may have replaced the one that the user was asked about.
type clearing struct {
	*collector
	scope  topictree.Scope
	topics []string

	mu  sync.Mutex
	due map[string]bool
}

// PrepareClearing lists the retained topics of a scope that a query matches. The list
// follows the traffic until ctx ends.
func (c *collector) PrepareClearing(ctx context.Context, scope topictree.Scope, query topictree.Query) (explorer.Clearing, error) {
	asPublished := c.connections[0].asPublished
	_, err := c.readScope(ctx, scope)
	if err != nil && !asPublished { // otherwise the live messages have kept the marks right
		return nil, err
	}
	cl := &clearing{collector: c, scope: scope, due: map[string]bool{}}
	cl.mu.Lock() // so a message that comes while the list is made takes effect after it
	defer cl.mu.Unlock()
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	context.AfterFunc(ctx, c.watch(func(m *client.Message) {
		if m.Retain || !asPublished {
			cl.remove(m.Topic)
		}
	}))
	matches, _ := c.tree.Search(ctx, c.tree.Names().In(scope), query)
	for topic := range c.tree.Each(matches) {
		if !topic.Retained {
			continue
		}
		cl.topics = append(cl.topics, topic.Name)
		matchedLiveOnly := topic.HidesRetained && query.GoesByPayload(topic.Name)
		if !matchedLiveOnly {
			cl.due[topic.Name] = true
		}
	}
	if len(cl.topics) == 0 && err != nil { // only the broker can say that nothing is retained
		return nil, err
	}
	return cl, nil
}

// remove takes a topic off the list, and reports whether it was there.
func (cl *clearing) remove(topic string) bool {
	cl.mu.Lock()
	defer cl.mu.Unlock()
	due := cl.due[topic]
	delete(cl.due, topic)
	return due
}

// Pending returns how many topics are on the list, how many have left it, and the first few.
func (cl *clearing) Pending(few int) (count, spared int, first []string) {
	cl.mu.Lock()
	defer cl.mu.Unlock()
	for _, topic := range cl.topics {
		if len(first) == min(few, len(cl.due)) {
			break
		}
		if cl.due[topic] {
			first = append(first, topic)
		}
	}
	return len(cl.due), len(cl.topics) - len(cl.due), first
}

// A clearResult sorts the topics of a clearing by what became of them.
type clearResult struct {
	acknowledged []string
	spared       int
	refusal      error // the first
	stoppedBy    error
}

// Run clears the topics, and then reads the broker's retained messages to see that they are gone.
func (cl *clearing) Run(ctx context.Context) (done string, err error) {
	qos := min(cl.publisher().Limits().MaxQoS, 1)
	var r clearResult
	for batch := range slices.Chunk(cl.topics, clearBatch) {
		cl.sendBatch(ctx, batch, qos, &r)
		if r.stoppedBy != nil {
			break
		}
	}
	cleared, unproven := cl.verify(ctx, r.acknowledged, qos)
	done = "cleared " + ui.Count(cleared, "retained message", "retained messages")
	err = cmp.Or(r.refusal, r.stoppedBy, unproven)
	if err != nil {
		done = fmt.Sprintf("cleared %d of %s", cleared, ui.Count(len(cl.topics)-r.spared, "retained message", "retained messages"))
	}
	done += fmt.Sprintf(" at %.200q", cl.scope.Path)
	if r.spared > 0 {
		done += fmt.Sprintf(", and left %s with a newer message", ui.Count(r.spared, "topic", "topics"))
	}
	if err != nil {
		return "", fmt.Errorf("%s: %w", done, errors.Join(r.refusal, r.stoppedBy, unproven))
	}
	return done, nil
}

func (cl *clearing) sendBatch(ctx context.Context, topics []string, qos byte, r *clearResult) {
	ctx, cancel := withVerdictTimeout(ctx)
	defer cancel()
	fail := func(err error) {
		if isRefusal(err) {
			r.refusal = cmp.Or(r.refusal, err)
		} else if r.stoppedBy == nil {
			r.stoppedBy = fmt.Errorf("%w, so others may or may not be cleared", err)
		}
	}
	receipts := make([]*client.Receipt, len(topics))
	for i := 0; i < len(topics) && r.stoppedBy == nil; i++ {
		due := cl.remove(topics[i])
		if !due {
			r.spared++
			continue
		}
		receipt, err := cl.publisher().Publish(ctx, client.Message{Topic: topics[i], QoS: qos, Retain: true})
		if err != nil {
			fail(err)
		}
		receipts[i] = receipt
	}
	for i, receipt := range receipts {
		if receipt == nil {
			continue
		}
		if err := receipt.Wait(ctx); err != nil {
			fail(err)
		} else {
			r.acknowledged = append(r.acknowledged, topics[i])
		}
	}
}

// verify counts the topics that are known to be cleared, and says why that is not all of them.
func (cl *clearing) verify(ctx context.Context, topics []string, qos byte) (cleared int, err error) {
	if len(topics) == 0 {
		return 0, nil
	}
	if qos == 0 { // nothing else says that the broker has come to the last of them
		err = cl.connections[0].roundTrip(ctx)
	}
	var retained *topictree.TopicSet
	if err == nil {
		retained, err = cl.readScope(ctx, cl.scope)
	}
	switch {
	case err != nil && cl.reportsRefusals(qos):
		return len(topics), nil
	case err != nil:
		return 0, fmt.Errorf("%d went to the broker, which need not report a refusal, and mq %w", len(topics), err)
	}
	var still string
	for _, topic := range topics {
		if retained.Has(topic) {
			still = cmp.Or(still, topic)
			continue
		}
		cleared++
		if !cl.connections[0].asPublished {
			cl.tree.Unmark(topic)
		}
	}
	if still != "" {
		err = fmt.Errorf("%.200q is still retained: the broker denied the request without saying so, "+
			"or a client has published it again", still)
	}
	return cleared, err
}
