package host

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
	// logChunk is what a pipe takes in one piece, so that a command that shares it splits no line.
	logChunk = 4 << 10
)

// A LogQueue stands between the broker and standard error. Its Write never waits and
// never fails, so a reader that stops or goes away does not take the broker with it.
type LogQueue struct {
	out      io.Writer
	onLoss   func(lines uint64)
	lost     atomic.Uint64
	reported uint64        // only the goroutine that writes uses it
	idle     chan struct{} // gets a signal each time that all is written

	mu      sync.Mutex
	waiting []byte
	writing bool
}

// NewLogQueue calls onLoss when lines were lost, once out takes more. That may log.
func NewLogQueue(out io.Writer, onLoss func(lines uint64)) *LogQueue {
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE) // to ignore it would pass on to commands
	return &LogQueue{out: out, onLoss: onLoss, idle: make(chan struct{}, 1)}
}

// Lost counts the lines that could not be written. A nil LogQueue has lost none.
func (q *LogQueue) Lost() uint64 {
	if q == nil {
		return 0
	}
	return q.lost.Load()
}

// Write takes whole lines.
func (q *LogQueue) Write(lines []byte) (int, error) {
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

func (q *LogQueue) lose(lines []byte) { q.lost.Add(uint64(bytes.Count(lines, []byte("\n")))) }

func (q *LogQueue) keepWriting() {
	defer q.signalIdle()
	for batch := q.take(); len(batch) > 0; batch = q.take() {
		err := q.writeBatch(batch)
		if lost := q.lost.Load(); err == nil && lost > q.reported {
			q.onLoss(lost - q.reported)
			q.reported = lost
		}
	}
}

func (q *LogQueue) take() []byte {
	q.mu.Lock()
	defer q.mu.Unlock()
	batch := q.waiting
	q.waiting, q.writing = nil, len(batch) > 0
	return batch
}

func (q *LogQueue) writeBatch(batch []byte) error {
	for len(batch) > 0 {
		end := bytes.LastIndexByte(batch[:min(len(batch), logChunk)], '\n') + 1
		if end == 0 { // a long line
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

func (q *LogQueue) signalIdle() {
	select {
	case q.idle <- struct{}{}:
	default:
	}
}

// Flush waits until all is written, or ctx ends.
func (q *LogQueue) Flush(ctx context.Context) {
	for q.isWriting() {
		select {
		case <-q.idle:
		case <-ctx.Done():
			return
		}
	}
}

func (q *LogQueue) isWriting() bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	return q.writing
}
