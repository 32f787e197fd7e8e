package ui

import (
	"io"
	"strings"
	"sync"

	"github.com/charmbracelet/x/ansi"
)

// HeldNotices keeps notices off a terminal while a full-screen view is using it.
type HeldNotices struct {
	mu      sync.Mutex
	out     io.Writer
	holding bool
	lines   []string
}

// heldLines is how many notices are kept; older ones are dropped.
const heldLines = 10

// HoldNotices keeps what is written from now on, until Release. Nothing else may be using o yet.
func (o *Output) HoldNotices() *HeldNotices {
	h := &HeldNotices{out: o.Writer, holding: o.Writer != io.Discard}
	o.Writer = h
	return h
}

// Write takes one notice.
func (h *HeldNotices) Write(b []byte) (int, error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if !h.holding {
		return h.out.Write(b)
	}
	h.lines = append(h.lines[max(0, len(h.lines)-heldLines+1):], string(b))
	return len(b), nil
}

// Latest returns the last notice on one line, or "".
func (h *HeldNotices) Latest() string {
	h.mu.Lock()
	defer h.mu.Unlock()
	if len(h.lines) == 0 {
		return ""
	}
	return strings.Join(strings.Fields(ansi.Strip(h.lines[len(h.lines)-1])), " ")
}

// Release writes what was held, and lets the rest through.
func (h *HeldNotices) Release() {
	h.mu.Lock()
	defer h.mu.Unlock()
	_, _ = io.WriteString(h.out, strings.Join(h.lines, ""))
	h.holding = false
	h.lines = nil
}
