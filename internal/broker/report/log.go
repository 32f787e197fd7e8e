package embedbroker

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

func (b *Broker) logs(level slog.Level) bool {
	return b.config.Logger.Enabled(context.Background(), level)
}

// log records a line, which unlock writes. Warnings past the quota are only summed up.
func (b *Broker) log(level slog.Level, text string, args ...any) {
	if q := &b.warnings; level == slog.LevelWarn {
		if b.now-q.since >= time.Second {
			*q = warningQuota{since: b.now}
		}
		if q.used++; q.used > maxWarnings {
			b.leaveOutWarning()
			return
		}
	}
	b.logAnyway(level, text, args...)
}

func (b *Broker) logAnyway(level slog.Level, text string, args ...any) {
	if !b.logs(level) {
		return
	}
	for i, arg := range args {
		if s, isText := arg.(string); isText && len(s) > maxLogText {
			args[i] = strings.ToValidUTF8(s[:maxLogText], "") + "..."
		}
	}
	record := slog.NewRecord(time.Now(), level, text, 0)
	record.Add(args...)
	b.deferred.logs = append(b.deferred.logs, record)
}
