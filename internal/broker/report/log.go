package report

import (
	"context"
	"log/slog"
	"strings"
	"time"
)

const (
	// maxWarnings a second keeps a flood of bad clients from filling a disk.
	maxWarnings = 100
	maxLogText  = 1024
)

// A warningQuota counts the warnings of one second.
type warningQuota struct {
	since time.Duration
	used  int
}

// take counts one warning, and reports whether it is within the quota.
func (q *warningQuota) take(now time.Duration) bool {
	if now-q.since >= time.Second {
		*q = warningQuota{since: now}
	}
	q.used++
	return q.used <= maxWarnings
}

// Logs reports whether lines of a level are wanted.
func (r *Reporter) Logs(level slog.Level) bool { return r.logger.Enabled(context.Background(), level) }

// Log adds a line. Warnings past the quota are only counted, in the next summary.
func (r *Reporter) Log(level slog.Level, text string, args ...any) {
	if level == slog.LevelWarn {
		allowed := r.warnings.take(r.clock.Now())
		if !allowed {
			r.leaveOutWarning()
			return
		}
	}
	r.addLine(level, text, args...)
}

// LogAction adds a warning of what an operator has done. The quota never leaves it out.
func (r *Reporter) LogAction(text string, args ...any) { r.addLine(slog.LevelWarn, text, args...) }

func (r *Reporter) addLine(level slog.Level, text string, args ...any) {
	if !r.Logs(level) {
		return
	}
	for i, arg := range args {
		if s, isText := arg.(string); isText && len(s) > maxLogText {
			args[i] = strings.ToValidUTF8(s[:maxLogText], "") + "..."
		}
	}
	line := slog.NewRecord(time.Now(), level, text, 0)
	line.Add(args...)
	r.lines = append(r.lines, line)
}

// TakeLines returns the lines that have gathered, for Write.
func (r *Reporter) TakeLines() []slog.Record {
	lines := r.lines
	r.lines = nil
	return lines
}

// Write passes lines to the logger. That may block, so the lock must not be held.
func (r *Reporter) Write(lines []slog.Record) {
	for _, line := range lines {
		_ = r.logger.Handler().Handle(context.Background(), line)
	}
}
