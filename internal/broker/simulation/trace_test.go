package simulation

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// A traceLine is an event or a fault.
type traceLine struct {
	at      moment
	subject string // a client id or a group's filter; empty for the broker
	text    string
}

func (h *history) note(at moment, subject, format string, args ...any) {
	h.trace = append(h.trace, traceLine{at, subject, fmt.Sprintf(format, args...)})
}

// fault records that the broker has broken a rule.
func (h *history) fault(at moment, subject, format string, args ...any) {
	h.faults = append(h.faults, traceLine{at, subject, fmt.Sprintf(format, args...)})
}

// describeFaults gives the first few faults, and what led up to the first.
func (h *history) describeFaults() string {
	const shownFaults, shownEvents = 4, 20
	slices.SortStableFunc(h.faults, func(x, y traceLine) int { return cmp.Compare(x.at, y.at) })
	first := h.faults[0]
	events := slices.DeleteFunc(slices.Clone(h.trace), func(l traceLine) bool {
		return l.at > first.at || !h.concerns(l.subject, first.subject)
	})
	return fmt.Sprintf("%d faults:\n%s%v\nBefore the first:\n%s", len(h.faults), formatTrace(h.faults[:min(len(h.faults), shownFaults)]),
		h.scenario, formatTrace(events[max(0, len(events)-shownEvents):]))
}

// concerns reports whether what happens to one subject bears on another. Anything can bear on a publisher.
func (h *history) concerns(subject, other string) bool {
	return subject == other || subject == "" || other == "" || slices.ContainsFunc(h.roles, func(r role) bool {
		return r.id == other && r.load != nil || r.id == subject && len(r.subscriptions) > 0 && r.subscriptions[0].Filter == other
	})
}

func formatTrace(lines []traceLine) string {
	var b strings.Builder
	for _, l := range lines {
		fmt.Fprintf(&b, "  %9.4fs %s: %s\n", l.at.Seconds(), cmp.Or(l.subject, "broker"), l.text)
	}
	return b.String()
}
