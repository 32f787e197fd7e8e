package ui

import (
	"fmt"
	"io"
	"sync"
	"sync/atomic"
	"time"

	"github.com/charmbracelet/x/ansi"
	"github.com/docker/go-units"
)

// Progress is the state of a long publish, a benchmark or a backup.
type Progress struct {
	Messages, Bytes atomic.Int64
	Total           int64         // of Bytes, or zero when that is not known
	Duration        time.Duration // if set, the work ends by time, and its bytes are not counted
	BytesOnly       bool          // the work is a copy, and has no messages
}

// Write adds the length of b to Bytes.
func (p *Progress) Write(b []byte) (int, error) {
	p.Bytes.Add(int64(len(b)))
	return len(b), nil
}

// ShowProgress keeps one line up to date on a terminal, once the work has lasted
// a second. Other output goes above it. stop ends the line with a summary.
func (o *Output) ShowProgress(p *Progress) (stop func()) {
	if !o.Terminal {
		return func() {}
	}
	line := &progressLine{Writer: o.Writer}
	o.Writer = line
	began := time.Now()
	quit := make(chan struct{})
	var drawing sync.WaitGroup
	drawing.Go(func() {
		shown := line.redrawUntil(quit, func() string { return o.describe(p, time.Since(began)) })
		if !shown {
			return
		}
		if p.Duration > 0 {
			fmt.Fprint(line) // This only wipes the line, since a report follows.
		} else {
			fmt.Fprintln(line, o.describe(p, time.Since(began)))
		}
	})
	return func() {
		close(quit)
		drawing.Wait()
	}
}

func (o *Output) describe(p *Progress, elapsed time.Duration) string {
	messages, bytes := int(p.Messages.Load()), p.Bytes.Load()
	rate := float64(messages) / elapsed.Seconds()
	text := fmt.Sprintf("%s, %s in %v, %.0f/s",
		Count(messages, "message", "messages"), units.BytesSize(float64(bytes)), elapsed.Round(time.Second), rate)
	if p.BytesOnly {
		text = fmt.Sprintf("%s in %v, %s/s", units.BytesSize(float64(bytes)), elapsed.Round(time.Second), units.BytesSize(float64(bytes)/elapsed.Seconds()))
	}
	if p.Duration > 0 {
		text = fmt.Sprintf("%3d%%  %s so far, %s/s", min(100*elapsed/p.Duration, 100), o.Number(messages), o.Number(int(rate)))
	} else if p.Total > 0 {
		text = fmt.Sprintf("%3d%%  %s", min(100*bytes/p.Total, 100), text)
	}
	return o.Paint(Faint, ansi.Truncate(text, o.width-1, ""))
}

// A progressLine wipes itself before anything else is written.
type progressLine struct {
	io.Writer
	mu    sync.Mutex
	drawn bool
}

const wipe = "\r" + ansi.EraseLineRight

// redrawUntil draws after a second and then five times a second, and returns whether it ever drew.
func (l *progressLine) redrawUntil(quit <-chan struct{}, describe func() string) (shown bool) {
	pause := time.Second
	for {
		select {
		case <-time.After(pause):
		case <-quit:
			return shown
		}
		l.draw(describe())
		shown = true
		pause = time.Second / 5
	}
}

func (l *progressLine) draw(text string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	fmt.Fprint(l.Writer, wipe+text)
	l.drawn = true
}

func (l *progressLine) Write(b []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.drawn {
		fmt.Fprint(l.Writer, wipe)
		l.drawn = false
	}
	return l.Writer.Write(b)
}
