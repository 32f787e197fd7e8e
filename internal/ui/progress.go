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

// Progress is the state of a long publish or a benchmark.
type Progress struct {
	Messages, Bytes atomic.Int64
	Total           int64         // of Bytes, or zero when that is not known
	Duration        time.Duration // if set, the work ends by time, and its bytes are not counted
}

// Write counts b as done.
func (p *Progress) Write(b []byte) (int, error) {
	p.Bytes.Add(int64(len(b)))
	return len(b), nil
}

// ShowProgress keeps one line up to date on a terminal, once the work has lasted
// a second. Other output goes above it. The result ends the line with a summary.
func (o *Output) ShowProgress(p *Progress) (stop func()) {
	if !o.Terminal {
		return func() {}
	}
	line := &progressLine{Writer: o.Writer}
	o.Writer = line
	began, quit, done := time.Now(), make(chan struct{}), make(chan struct{})
	describe := func() string {
		messages, bytes, elapsed := p.Messages.Load(), p.Bytes.Load(), time.Since(began)
		text := fmt.Sprintf("%s, %s in %v, %.0f/s", Count(int(messages), "message", "messages"),
			units.BytesSize(float64(bytes)), elapsed.Round(time.Second), float64(messages)/elapsed.Seconds())
		if p.Duration > 0 {
			text = fmt.Sprintf("%3d%%  %s so far, %s/s", min(100*elapsed/p.Duration, 100), o.Number(int(messages)), o.Number(int(float64(messages)/elapsed.Seconds())))
		} else if p.Total > 0 {
			text = fmt.Sprintf("%3d%%  %s", min(100*bytes/p.Total, 100), text)
		}
		return o.Paint(Faint, ansi.Truncate(text, o.width-1, ""))
	}
	go func() {
		defer close(done)
		for pause, shown := time.Second, false; ; pause, shown = time.Second/5, true {
			select {
			case <-time.After(pause):
				line.draw(describe())
			case <-quit:
				if shown && p.Duration > 0 { // a report follows
					fmt.Fprint(line)
				} else if shown {
					fmt.Fprintln(line, describe())
				}
				return
			}
		}
	}()
	return func() {
		close(quit)
		<-done
	}
}

// A progressLine wipes itself before anything else is written.
type progressLine struct {
	io.Writer
	mu    sync.Mutex
	drawn bool
}

const wipe = "\r" + ansi.EraseLineRight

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
