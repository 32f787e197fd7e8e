package outbox

import (
	"slices"

	"example.com/mq/internal/broker/journal"
)

// A gate holds back an outbox's packets, from some byte on, until a commit is on disk.
// So no packet promises what a crash could undo, and none overtakes another.
type gate struct {
	at     int // in buffer
	commit journal.Commit
}

// GateOnChanges holds back all that is buffered from now on, until the changes made
// under this lock are on disk. The broker must have a journal.
func (o *Outbox) GateOnChanges() { o.GateOn(o.flusher.journal.Request()) }

// GateOn holds back all that is buffered from now on, until a commit is on disk.
func (o *Outbox) GateOn(commit journal.Commit) {
	alreadyGated := len(o.gates) > 0 && o.gates[len(o.gates)-1].commit >= commit
	if alreadyGated || o.flusher.journal.IsDone(commit) {
		return
	}
	o.gates = append(o.gates, gate{len(o.buffer), commit})
	o.flusher.gated[o] = struct{}{}
}

// sendable returns how much of buffer is before the first gate.
func (o *Outbox) sendable() int {
	if len(o.gates) > 0 {
		return o.gates[0].at
	}
	return len(o.buffer)
}

// CommitFinished opens the gates that waited for the commit. If that failed, it tells the
// owner of every outbox that has a gate.
func (f *Flusher) CommitFinished(err error) {
	if err == nil {
		for o := range f.gated {
			o.openGates()
		}
		return
	}
	// An owner that ends its connection can hand its messages to another, which then has a gate too.
	for len(f.gated) > 0 {
		for o := range f.gated {
			o.owner.CommitFailed()
		}
	}
}

func (o *Outbox) openGates() {
	o.gates = slices.DeleteFunc(o.gates, func(g gate) bool { return o.flusher.journal.IsDone(g.commit) })
	if len(o.gates) == 0 {
		delete(o.flusher.gated, o)
	}
	o.scheduleFlush()
}

// DiscardGated drops all that waits behind a gate.
func (o *Outbox) DiscardGated() {
	n := o.sendable()
	if o.attached.at > n {
		o.refund(o.attached.Message)
		o.attached = attachment{}
	}
	o.buffer = o.buffer[:n]
	o.replyBytes = min(o.replyBytes, n)
	o.gates = nil
	delete(o.flusher.gated, o)
	o.scheduleFlush()
}
