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

	"example.com/mq/internal/process/child"
	"example.com/mq/pkg/client"
	"example.com/mq/pkg/match"
)

const (
	firstPause   = 250 * time.Millisecond
	longestPause = 30 * time.Second
	// signalLag is how long after a job's signal mq's own may come.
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

// errCutShort is the end of a job that the worker's own end got in the way of.
var errCutShort = errors.New("cut short")

// process deals with a message, and reports whether to acknowledge it. When not,
// the worker has stopped taking messages.
func (l *lane) process(d *client.Delivery) bool {
	l.caveats.onMessage(l, d)
	err := l.runAndRespond(d)
	if failed, ok := errors.AsType[*failure](err); ok {
		err = l.giveUp(d, failed)
	}
	if err != nil && !errors.Is(err, errCutShort) {
		l.fail(err)
	}
	return err == nil
}

func (l *lane) giveUp(d *client.Delivery, failed *failure) error {
	what := fmt.Errorf("the job for %.200q %w", d.Topic, failed)
	switch {
	case l.DeadLetter != "":
		return l.sendDeadLetter(d, failed, what.Error())
	case l.KeepGoing:
		l.Warn("%v; its message is dropped", what)
		return nil
	}
	return fmt.Errorf("%w; its message is not acknowledged (see --retries, --dead-letter and --keep-going)", what)
}

func (l *lane) runAndRespond(d *client.Delivery) error {
	env, err := environment(l.env, d)
	if topic := d.Properties.ResponseTopic; err == nil && topic != "" {
		if err = match.CheckPublish(topic); err != nil {
			err = fmt.Errorf("its Response Topic cannot be published to: %s", err.Error()) // as text, since it is not the user's to correct
		}
	}
	if err != nil {
		return &failure{cause: err}
	}
	pauses := backoff.ExponentialBackOff{InitialInterval: firstPause, MaxInterval: longestPause, Multiplier: 2, RandomizationFactor: 0.2}
	for attempt := 1; ; attempt++ {
		var output response
		err := l.attempt(d, append(slices.Clip(env), "MQ_ATTEMPT="+strconv.Itoa(attempt)), &output)
		exit, exited := errors.AsType[child.Failure](err)
		_, unstarted := errors.AsType[*child.StartError](err)
		switch {
		case output.overflowed:
			return &failure{errResponseTooLarge, attempt}
		case err == nil:
			return l.respond(d, output.text.Bytes(), attempt)
		// A service manager may signal every process at once, and a closed output
		// fails every job. Neither is the message's fault.
		case l.alive.Err() != nil, exited && exit.Interrupted() && !l.worksThrough(signalLag):
			return errCutShort
		case child.HasNoReader(l.Out), child.HasNoReader(os.Stderr): // Reader may not have heard yet
			return fmt.Errorf("cannot write the output: %w", syscall.EPIPE)
		case errors.Is(err, syscall.E2BIG):
			return &failure{errors.New("its topic and properties are too large for this system's environment"), attempt - 1}
		case unstarted:
			return err
		case attempt > l.Retries:
			return &failure{err, attempt}
		}
		if !l.pause(d, err, attempt, pauses.NextBackOff()) {
			return errCutShort
		}
	}
}

// worksThrough waits, and reports whether the worker has not begun to drain by then.
func (l *lane) worksThrough(wait time.Duration) bool {
	select {
	case <-time.After(wait):
	case <-l.working.Done():
	}
	return l.working.Err() == nil
}

// pause waits for the next attempt, and reports whether there is to be one.
func (l *lane) pause(d *client.Delivery, cause error, attempt int, pause time.Duration) bool {
	what := fmt.Sprintf("the job for %.200q failed on attempt %d of %d: %v", d.Topic, attempt, l.Retries+1, cause)
	if l.working.Err() != nil {
		l.Warn("%s; its message is not acknowledged", what)
		return false
	}
	l.Warn("%s; trying again in %v", what, pause.Round(10*time.Millisecond))
	return l.worksThrough(pause)
}

func (l *lane) attempt(d *client.Delivery, env []string, output *response) error {
	ctx, stdout := l.alive, io.Writer(l.Out)
	if l.JobTimeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeoutCause(ctx, l.JobTimeout, fmt.Errorf("timed out after %v", l.JobTimeout))
		defer cancel()
	}
	if d.Properties.ResponseTopic != "" {
		stdout = output
	}
	return l.Program.Run(ctx, env, d.Payload, stdout)
}

var errResponseTooLarge = fmt.Errorf("its output is over the limit of %d MiB for a response", maxResponse>>20)

// A response collects a job's output. Past the limit it fails, which closes the pipe.
type response struct {
	text       bytes.Buffer
	overflowed bool
}

func (r *response) Write(b []byte) (int, error) {
	if r.overflowed = r.text.Len()+len(b) > maxResponse; r.overflowed {
		return 0, errResponseTooLarge
	}
	return r.text.Write(b)
}
