package adminserver

import (
	"bufio"
	"net/http"
	"slices"
	"strconv"
	"sync/atomic"
	"time"

	"example.com/mq/internal/payload/record"
	"example.com/mq/internal/ui"
)

// pieceSize is how much is written under one deadline.
const pieceSize = 32 << 10

// An answer is the response to one request. A reader may be slow, as long as it makes progress.
type answer struct {
	response http.ResponseWriter
	control  *http.ResponseController
	header   http.Header
	body     *bufio.Writer
	stall    time.Duration

	begun        bool                      // it is too late for another status
	broken       bool                      // the reader has stalled or gone
	writingSince atomic.Pointer[time.Time] // nil between writes
}

func newAnswer(w http.ResponseWriter, stall time.Duration) *answer {
	a := &answer{response: w, control: http.NewResponseController(w), header: w.Header(), stall: stall}
	a.body = bufio.NewWriterSize(a, pieceSize)
	return a
}

// line writes one value. It spells out what is invisible, since curl may print to a terminal.
func (a *answer) line(value any) error {
	a.body.WriteString(ui.EscapeJSON(record.Compact(value)))
	return a.body.WriteByte('\n')
}

// flush ends the body.
func (a *answer) flush() error {
	if !a.begun {
		// With its length known, a short answer is whole before the handler returns, and so before Close cuts it.
		a.header.Set("Content-Length", strconv.Itoa(a.body.Buffered()))
	}
	return a.body.Flush()
}

// Write is for body alone.
func (a *answer) Write(data []byte) (written int, err error) {
	a.begun = true
	for piece := range slices.Chunk(data, pieceSize) {
		if err := a.send(piece); err != nil {
			a.broken = true
			return written, err
		}
		written += len(piece)
	}
	return written, nil
}

func (a *answer) send(piece []byte) error {
	now := time.Now()
	if err := a.control.SetWriteDeadline(now.Add(a.stall)); err != nil {
		return err
	}
	a.writingSince.Store(&now)
	defer a.writingSince.Store(nil)
	if _, err := a.response.Write(piece); err != nil {
		return err
	}
	return a.control.Flush()
}

// stalledFor returns how long the reader has kept a write waiting. Any goroutine may call it.
func (a *answer) stalledFor() time.Duration {
	since := a.writingSince.Load()
	if since == nil {
		return 0
	}
	return time.Since(*since)
}

// cut fails the write that is waiting. Any goroutine may call it, until the handler returns.
func (a *answer) cut() { _ = a.control.SetWriteDeadline(time.Now()) }
