package work

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"time"

	"example.com/mq/internal/payload/format"
	"example.com/mq/internal/ui"
)

// BatchOptions bound a batch, and say how it is written.
type BatchOptions struct {
	Size  int // the most messages; 0 for no batches
	Bytes int
	Wait  time.Duration
	// Template is that of -F, or nil for the lines of mq sub --json.
	Template format.Template
}

const (
	// MaxBatch is the most messages that MQTT lets be unacknowledged.
	MaxBatch = 65535
	// DefaultBatchBytes lets two batches fit well within what mq serve keeps in flight for a client.
	DefaultBatchBytes = 8 << 20
	// DefaultBatchWait is how long a part batch gathers, unless the user says otherwise.
	DefaultBatchWait = time.Second
	// batchesPerJob is how many batches may be unacknowledged, for each of Jobs: one that runs, and the next.
	batchesPerJob = 2
)

// A batch is the messages of one job under --batch, and the job's input.
type batch struct {
	messages []message
	input    []byte
}

// processBatch deals with a batch, and marks the messages that are to be acknowledged.
// If it leaves any unmarked, the worker has stopped taking messages.
func (c *consumer) processBatch(b batch) {
	var good, bad []*message
	for i := range b.messages {
		m := &b.messages[i]
		c.warnings.onMessage(c, m.Delivery)
		if m.fault == nil {
			good = append(good, m)
			continue
		}
		bad = append(bad, m)
		if !c.outlivesFailures() { // nothing behind this message could be acknowledged
			break
		}
	}
	err := c.runBatch(good, b.input)
	for _, m := range bad {
		if err == nil {
			err = c.giveUpOn(m, &failure{cause: m.fault})
		}
	}
	c.failUnlessCutShort(err)
}

func (w *worker) outlivesFailures() bool { return w.DeadLetter != "" || w.KeepGoing }

// runBatch runs the command on messages whose lines follow each other in input. Once
// the retries are spent, it halves them, if the worker is to go on.
func (c *consumer) runBatch(messages []*message, input []byte) error {
	if len(messages) == 0 {
		return nil
	}
	failed, err := c.runLines(messages, input, c.Retries)
	switch {
	case failed == nil:
		return err
	case len(messages) == 1:
		return c.giveUpOn(messages[0], failed)
	case !c.outlivesFailures():
		return fmt.Errorf("%s %w; its messages are not acknowledged (see --retries, --dead-letter and --keep-going)",
			describe(messages).job, failed)
	case c.working.Err() != nil:
		c.Stderr.Warn("%s %v; its messages are not acknowledged", describe(messages).job, failed)
		return errCutShort
	}
	c.Stderr.Warn("%s %v; halving it to find the messages that fail", describe(messages).job, failed)
	return c.runHalves(messages, input)
}

// runHalves runs each half of a batch that failed, in order, and halves again what fails again.
func (c *consumer) runHalves(messages []*message, input []byte) error {
	for half := range slices.Chunk(messages, (len(messages)+1)/2) {
		if c.working.Err() != nil {
			return errCutShort
		}
		if err := c.runHalf(half, input); err != nil {
			return err
		}
	}
	return nil
}

func (c *consumer) runHalf(half []*message, input []byte) error {
	// A message that is alone gets its retries, since the next step is to give it up.
	if len(half) == 1 {
		return c.runBatch(half, input)
	}
	failed, err := c.runLines(half, input, 0)
	if failed == nil {
		return err
	}
	return c.runHalves(half, input)
}

// runLines runs the command until it succeeds, and then marks the messages as done. It
// returns a failure when the retries are spent, or an error that is not the messages' fault.
func (c *consumer) runLines(messages []*message, input []byte, retries int) (*failure, error) {
	lines := input[messages[0].lineStart:messages[len(messages)-1].lineEnd]
	env := batchEnvironment(c.env, len(messages))
	_, err := c.retry(describe(messages), retries, func(attempt int) error {
		return c.attempt(env, attempt, lines, os.Stdout)
	})
	if failed, ok := errors.AsType[*failure](err); ok {
		return failed, nil
	}
	for _, m := range messages {
		m.done = err == nil
	}
	return nil, err
}

// giveUpOn gives up one message of a batch, and marks it as done if that succeeds.
func (c *consumer) giveUpOn(m *message, failed *failure) error {
	err := c.giveUp(m.Delivery, failed)
	m.done = err == nil
	return err
}

func describe(messages []*message) subject {
	if len(messages) == 1 {
		return subjectOf(messages[0].Delivery)
	}
	return subject{"the batch of " + ui.Count(len(messages), "message", "messages"), "its messages are"}
}
