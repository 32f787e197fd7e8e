package serve

import (
	"context"
	"log/slog"
	"time"

	"example.com/mq/internal/ui"
)

// briefFlush is how long the log's reader may hold up the start, or the exit after a signal.
const briefFlush = 2 * time.Second

// LogOptions say what is logged, and how.
type LogOptions struct {
	Verbose bool // log every connection, subscription and publish, and not only warnings
	JSON    bool
}

// A Log is the standard error of mq serve: the broker's records, and mq's own notices.
// It is opened before Run and flushed after it, since the errors that cmd reports
// belong in it too.
type Log struct {
	stderr *ui.Output
	broker *slog.Logger
	// level is the broker's. Only a log that is not verbose takes a level from a configuration.
	level   *slog.LevelVar
	verbose bool

	// These are nil until startQueue.
	queue     *logQueue
	file      *logFile
	signalled func() bool
}

// OpenLog gives stderr's notices the log's format from now on.
func OpenLog(stderr *ui.Output, o LogOptions) *Log {
	l := &Log{stderr: stderr, level: &slog.LevelVar{}, verbose: o.Verbose}
	l.setLevel(slog.LevelWarn)
	options := &slog.HandlerOptions{Level: l.level}
	if !o.JSON {
		stderr.Notices = nil
		l.broker = slog.New(slog.NewTextHandler(stderr, options))
		return l
	}
	lines := stderr.JSON(stderr)
	stderr.Notices = slog.New(slog.NewJSONHandler(lines, nil))
	l.broker = slog.New(slog.NewJSONHandler(lines, options))
	return l
}

func (l *Log) setLevel(level slog.Level) {
	if l.verbose {
		level = slog.LevelDebug
	}
	l.level.Set(level)
}

// startQueue keeps the reader of standard error from holding up or ending the broker.
// ctx is the one that a signal ends.
func (l *Log) startQueue(ctx context.Context) {
	l.file = &logFile{stderr: l.stderr.Writer}
	l.queue = newLogQueue(l.file, func(lines uint64) {
		l.broker.Warn("lost lines of this log, which was not being read", "count", lines)
	})
	l.stderr.Writer = l.queue
	l.signalled = func() bool { return isSignal(context.Cause(ctx)) }
}

// Flush waits until the log is written. It waits as long as any program does for a
// pager, and a signal still ends the process. After a signal it waits only briefly.
func (l *Log) Flush() {
	if l.queue == nil {
		return
	}
	if l.signalled() {
		l.flushBriefly()
		return
	}
	l.queue.flush(context.Background())
}

func (l *Log) flushBriefly() {
	ctx, cancel := context.WithTimeout(context.Background(), briefFlush)
	defer cancel()
	l.queue.flush(ctx)
}
