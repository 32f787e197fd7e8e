package simulation

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"sync"

	"example.com/mq/internal/mqtt/wire"
	"example.com/mq/pkg/embedbroker"
)

// The lines of the log that the simulation reads.
const (
	linePublished    = "published"
	lineDisconnected = "disconnected"
	lineConnected    = "connected"
	lineSubscribed   = "subscribed"
	lineDropped      = "dropped messages"
	lineSlows        = "a full queue slows a publisher"
	lineStalled      = "a full queue has stopped draining"
	lineFarBehind    = "a subscriber is far behind the others, and loses QoS 0 messages"
	lineLeftOut      = "left out warnings; the counters have them all"
)

// A logRecorder is a [slog.Handler] that keeps every line.
type logRecorder struct {
	slog.Handler
	mu    sync.Mutex
	lines []slog.Record
}

func (r *logRecorder) logger() *slog.Logger { return slog.New(r) }

func (*logRecorder) Enabled(context.Context, slog.Level) bool { return true }

func (r *logRecorder) Handle(_ context.Context, line slog.Record) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.lines = append(r.lines, line.Clone())
	return nil
}

func (r *logRecorder) hasLines() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return len(r.lines) > 0
}

// take returns the new lines. Those of different goroutines can be written in any order, so within
// one moment they are put in the only order that a takeover can have.
func (r *logRecorder) take() []slog.Record {
	r.mu.Lock()
	defer r.mu.Unlock()
	lines := r.lines
	r.lines = nil
	rank := func(line slog.Record) int {
		return slices.Index([]string{lineDisconnected, lineConnected}, line.Message)
	}
	slices.SortStableFunc(lines, func(x, y slog.Record) int { return cmp.Or(x.Time.Compare(y.Time), rank(x)-rank(y)) })
	return lines
}

// A publishLine is what the log says of an accepted publish. Publishers see to it that no two messages have the same.
type publishLine struct {
	client, topic string
	size          int
}

// logFields are the attributes of a line that the simulation reads.
type logFields struct {
	subject, topic, reason, publisher string
	bytes, count                      int
}

func fieldsOf(line slog.Record) (f logFields) {
	for a := range line.Attrs {
		switch a.Key {
		case "client", "group":
			f.subject = a.Value.String()
		case "topic":
			f.topic = a.Value.String()
		case "reason":
			f.reason = a.Value.String()
		case "publisher":
			f.publisher = a.Value.String()
		case "bytes":
			f.bytes = int(a.Value.Int64())
		case "count":
			f.count = int(a.Value.Int64())
		}
	}
	return f
}

// readLog adds the new lines to the history. It returns the messages that they say were accepted.
func (d *driver) readLog() (accepted []*message) {
	for _, line := range d.log.take() {
		at, f := line.Time.Sub(d.began), fieldsOf(line)
		switch line.Message {
		case linePublished:
			m := d.byLine[publishLine{f.subject, f.topic, f.bytes}]
			m.publisher.wasAccepted(m, at)
			accepted = append(accepted, m)
			continue
		case lineConnected:
			d.byID[f.subject].wasLetIn(at)
		case lineSubscribed:
			d.byID[f.subject].session().subscribedAt = at
		case lineDisconnected:
			d.byID[f.subject].wasDisconnected(at, failureIn(f.reason))
		case lineDropped:
			d.countDrops(f)
		case lineSlows, lineStalled, lineFarBehind:
			d.warnings = append(d.warnings, warning{at, line.Message, f.subject, f.publisher})
			d.slowedInLog[f.publisher] = true
		case lineLeftOut:
			d.lacksLogLines = true
		}
		if line.Level >= slog.LevelError {
			d.fault(at, f.subject, "the broker logs an error: %s", formatLine(line))
		}
		if line.Level >= slog.LevelInfo {
			d.note(at, f.subject, "log: %s", formatLine(line))
		}
	}
	return accepted
}

// readLastDrops takes only the sums that the broker logs as it stops.
func (d *driver) readLastDrops() {
	for _, line := range d.log.take() {
		d.lacksLogLines = d.lacksLogLines || line.Message == lineLeftOut
		if line.Message == lineDropped {
			d.countDrops(fieldsOf(line))
		}
	}
}

func (d *driver) countDrops(f logFields) {
	if d.drops[f.subject] == nil {
		d.drops[f.subject] = map[embedbroker.DropReason]int{}
	}
	d.drops[f.subject][embedbroker.DropReason(f.reason)] += f.count
	d.droppedInLog[embedbroker.DropReason(f.reason)] += f.count
}

// failureIn returns the reason code that a text names, or else success.
func failureIn(reason string) (code wire.Code) {
	if _, rest, found := strings.Cut(reason, "(0x"); found {
		_, _ = fmt.Sscanf(rest, "%2X", &code)
	}
	return code
}

func formatLine(line slog.Record) string {
	text := line.Message
	for a := range line.Attrs {
		if !slices.Contains([]string{"client", "group", "address"}, a.Key) {
			text += " " + a.String()
		}
	}
	return text
}
