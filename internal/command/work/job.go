package work

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strconv"
	"syscall"
	"time"

	"github.com/cenkalti/backoff/v5"

	"example.com/mq/internal/consume"
	"example.com/mq/internal/process/child"
	"example.com/mq/pkg/client"
)

const (
	firstPause   = 250 * time.Millisecond
	longestPause = 30 * time.Second
	// signalLag is how long after a signal to a job the same signal may reach mq.
	signalLag = 250 * time.Millisecond
	// maxResponse bounds the output that is held in memory for a Response Topic.
	maxResponse = 16 << 20
)

// A failure is the fault of one message or its job, and not of the worker.
type failure struct {
	cause    error
	attempts int
}

func (f *failure) Error() string {
	if f.attempts > 1 {
		return fmt.Sprintf("failed %d times: %v", f.attempts, f.cause)
	}
	return fmt.Sprint("failed: ", f.cause)
}

func (f *failure) Unwrap() error { return f.cause }

// errCutShort ends a job that could not finish because the worker is stopping.
var errCutShort = errors.New("cut short")

// process deals with a message, and reports whether to acknowledge it. When not,
// the worker has stopped taking messages.
func (c *consumer) process(m consume.Message) bool {
	c.warnings.onMessage(c, m.Delivery)
	err := c.runAndRespond(m)
	if failed, ok := errors.AsType[*failure](err); ok {
		err = c.giveUp(m.Delivery, failed)
	}
	c.failUnlessCutShort(err)
	return err == nil
}

func (c *consumer) failUnlessCutShort(err error) {
	if err != nil && !errors.Is(err, errCutShort) {
		c.fail(err)
	}
}

// A subject has the words for a job in a notice.
type subject struct{ job, itsMessageIs string }

func subjectOf(d *client.Delivery) subject {
	return subject{fmt.Sprintf("the job for %.200q", d.Topic), "its message is"}
}

func (c *consumer) giveUp(d *client.Delivery, failed *failure) error {
	what := fmt.Errorf("%s %w", subjectOf(d).job, failed)
	switch {
	case c.DeadLetter != "":
		return c.sendDeadLetter(d, failed, what.Error())
	case c.KeepGoing:
		c.Stderr.Warn("%v; its message is dropped", what)
		return nil
	}
	return fmt.Errorf("%w; its message is not acknowledged (see --retries, --dead-letter and --keep-going)", what)
}

// runAndRespond runs the job until it succeeds or has no retries left.
func (c *consumer) runAndRespond(m consume.Message) error {
	if m.Err != nil {
		return &failure{cause: m.Err}
	}
	env, err := c.jobEnvironment(m.Delivery)
	if err != nil {
		return &failure{cause: err}
	}
	if !c.repliesTo(m.Delivery) {
		_, err := c.retry(subjectOf(m.Delivery), c.Retries, func(attempt int) error {
			return c.attempt(env, attempt, m.Content(), os.Stdout)
		})
		return err
	}
	var output response
	attempts, err := c.retry(subjectOf(m.Delivery), c.Retries, func(attempt int) error {
		output = response{}
		err := c.attempt(env, attempt, m.Content(), &output)
		if output.overflowed {
			return &failure{errResponseTooLarge, attempt}
		}
		return err
	})
	if err != nil {
		return err
	}
	return c.respond(m.Delivery, output.text.Bytes(), attempts)
}

// retry calls try until it succeeds, returns a [*failure], or has no retries left.
func (c *consumer) retry(what subject, retries int, try func(attempt int) error) (attempts int, err error) {
	pauses := backoff.ExponentialBackOff{InitialInterval: firstPause, MaxInterval: longestPause, Multiplier: 2, RandomizationFactor: 0.2}
	for attempt := 1; ; attempt++ {
		err := try(attempt)
		if _, isFinal := errors.AsType[*failure](err); isFinal || err == nil {
			return attempt, err
		}
		if err := c.awaitRetryDecision(err, attempt, retries); err != nil {
			return attempt, err
		}
		if err := c.pauseBeforeRetry(what, err, attempt, pauses.NextBackOff()); err != nil {
			return attempt, err
		}
	}
}

// awaitRetryDecision returns nil if an attempt that failed with err is to be repeated, and else
// the job's outcome. After a signal it waits a moment, to see whether mq has been sent one too.
func (c *consumer) awaitRetryDecision(err error, attempt, retries int) error {
	if c.alive.Err() != nil {
		return errCutShort
	}
	// A service manager may signal every process at once, which is not the message's fault.
	if exit, exited := errors.AsType[child.Failure](err); exited && exit.Interrupted() {
		if err := c.sleep(signalLag); err != nil {
			return err
		}
	}
	_, unstarted := errors.AsType[*child.StartError](err)
	switch {
	// A closed output fails every job, so it is not the message's fault either. This looks
	// at the outputs themselves, because Reader may not have ended yet.
	case child.HasNoReader(os.Stdout), child.HasNoReader(os.Stderr):
		return fmt.Errorf("cannot write the output: %w", syscall.EPIPE)
	case errors.Is(err, syscall.E2BIG) && c.batcher == nil: // a batch puts nothing of its messages there
		return &failure{errors.New("its topic and properties are too large for this system's environment"), attempt - 1}
	case unstarted:
		return err
	case attempt > retries:
		return &failure{err, attempt}
	}
	return nil
}

// sleep returns errCutShort as soon as the worker begins to drain.
func (c *consumer) sleep(d time.Duration) error {
	select {
	case <-time.After(d):
	case <-c.working.Done():
	}
	if c.working.Err() != nil {
		return errCutShort
	}
	return nil
}

// pauseBeforeRetry reports a failed attempt, and returns errCutShort if there is to be no other.
func (c *consumer) pauseBeforeRetry(what subject, cause error, attempt int, pause time.Duration) error {
	failed := fmt.Sprintf("%s failed on attempt %d of %d: %v", what.job, attempt, c.Retries+1, cause)
	if c.working.Err() != nil {
		c.Stderr.Warn("%s; %s not acknowledged", failed, what.itsMessageIs)
		return errCutShort
	}
	c.Stderr.Warn("%s; trying again in %v", failed, pause.Round(10*time.Millisecond))
	return c.sleep(pause)
}

func (c *consumer) attempt(env []string, number int, input []byte, stdout io.Writer) error {
	ctx := c.alive
	if c.JobTimeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeoutCause(ctx, c.JobTimeout, fmt.Errorf("timed out after %v", c.JobTimeout))
		defer cancel()
	}
	env = append(slices.Clip(env), "MQ_ATTEMPT="+strconv.Itoa(number))
	return c.Program.Run(ctx, env, input, stdout)
}

var errResponseTooLarge = fmt.Errorf("its output is over the limit of %d MiB for a response", maxResponse>>20)

// A response collects a job's output. Past the limit it fails, which closes the pipe.
type response struct {
	text       bytes.Buffer
	overflowed bool
}

func (r *response) Write(b []byte) (int, error) {
	r.overflowed = r.text.Len()+len(b) > maxResponse
	if r.overflowed {
		return 0, errResponseTooLarge
	}
	return r.text.Write(b)
}
