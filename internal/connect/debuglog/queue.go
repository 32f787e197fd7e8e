package debuglog

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"syscall"
	"time"
)

// A queue writes the log in a goroutine of its own, so that a reader who pauses
// holds up neither the pings nor the exit.
type queue struct {
	entries chan entry
}

// An entry is some text, or a request to hear when all before it is written.
type entry struct {
	text    string
	written chan<- error
}

func newQueue(out io.Writer) queue {
	// Catch SIGPIPE, so that a log that nobody reads any more does not end the process in mid-publish.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	q := queue{make(chan entry, 4096)}
	go q.keepWriting(out)
	return q
}

func (q queue) keepWriting(out io.Writer) {
	var failure error
	for e := range q.entries {
		if e.written != nil {
			e.written <- failure
			continue
		}
		_, err := io.WriteString(out, e.text)
		if err != nil && !errors.Is(err, syscall.EPIPE) {
			failure = fmt.Errorf("cannot write the output: %w", err)
		}
	}
}

// flush waits until all is written, and returns the last failure to write.
func (q queue) flush(ctx context.Context) error {
	written := make(chan error, 1)
	select {
	case q.entries <- entry{written: written}:
	case <-ctx.Done():
	}
	select {
	case err := <-written:
		return err
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// Finish waits for the last lines, and returns the command's outcome or else the
// log's. After a failure it waits only a moment. A nil Log has nothing to wait for.
func (l *Log) Finish(ctx context.Context, outcome error) error {
	if l == nil {
		return outcome
	}
	if outcome != nil {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(context.Background(), time.Second)
		defer cancel()
	}
	flushErr := l.out.flush(ctx)
	return cmp.Or(outcome, flushErr)
}
