package serve

import (
	"bytes"
	"context"
	"io"
	"os"
	"os/signal"
	"sync"
	"sync/atomic"
	"syscall"
)

const (
	// maxLogBytes is how far the log's reader may fall behind before lines are lost.
	maxLogBytes = 8 << 20
	// logChunk is what a pipe takes atomically. A child process that writes to the same
	// pipe then cannot land in the middle of a line.
	logChunk = 4 << 10
)

// A logQueue stands between the broker and standard error. Its Write never waits and
// never fails, so a reader that stops or goes away does not take the broker with it.
type logQueue struct {
	out      io.Writer
	onLoss   func(lines uint64)
	lost     atomic.Uint64 // lines that could not be written
	reported uint64        // how many of those onLoss has heard of; only keepWriting uses it
	idle     chan struct{} // gets a signal each time that all is written

	mu      sync.Mutex
	waiting []byte
	writing bool // keepWriting is running
}

// newLogQueue returns a queue that writes to out. After it has lost lines, it calls
// onLoss as soon as out takes more. onLoss may write to the queue.
func newLogQueue(out io.Writer, onLoss func(lines uint64)) *logQueue {
	// Catch SIGPIPE and do not ignore it, since child processes would inherit that.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	return &logQueue{out: out, onLoss: onLoss, idle: make(chan struct{}, 1)}
}

// Write takes whole lines.
func (q *logQueue) Write(lines []byte) (int, error) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if len(q.waiting) >= maxLogBytes {
		q.lose(lines)
		return len(lines), nil
	}
	q.waiting = append(q.waiting, lines...)
	if !q.writing {
		q.writing = true
		go q.keepWriting()
	}
	return len(lines), nil
}

func (q *logQueue) lose(lines []byte) { q.lost.Add(uint64(bytes.Count(lines, []byte("\n")))) }

func (q *logQueue) keepWriting() {
	defer q.signalIdle()
	for {
		batch := q.take()
		if len(batch) == 0 {
			return
		}
		err := q.writeBatch(batch)
		if lost := q.lost.Load(); err == nil && lost > q.reported {
			q.onLoss(lost - q.reported)
			q.reported = lost
		}
	}
}

// take removes all that waits. If that is nothing, the caller must stop writing.
func (q *logQueue) take() []byte {
	q.mu.Lock()
	defer q.mu.Unlock()
	batch := q.waiting
	q.waiting = nil
	q.writing = len(batch) > 0
	return batch
}

func (q *logQueue) writeBatch(batch []byte) error {
	for len(batch) > 0 {
		end := bytes.LastIndexByte(batch[:min(len(batch), logChunk)], '\n') + 1
		if end == 0 { // The line is longer than a chunk.
			end = min(len(batch), logChunk)
		}
		n, err := q.out.Write(batch[:end])
		batch = batch[n:]
		if err != nil {
			q.lose(batch)
			return err
		}
	}
	return nil
}

func (q *logQueue) signalIdle() {
	select {
	case q.idle <- struct{}{}:
	default:
	}
}

// flush waits until all is written, or ctx ends.
func (q *logQueue) flush(ctx context.Context) {
	for q.isWriting() {
		select {
		case <-q.idle:
		case <-ctx.Done():
			return
		}
	}
}

func (q *logQueue) isWriting() bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	return q.writing
}
