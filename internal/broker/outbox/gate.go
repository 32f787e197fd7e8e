package embedbroker

import "slices"

// A gate holds back a connection's output, from some byte on, until a commit is
// on disk. So no packet promises what a crash could undo, and none overtakes another.
type gate struct {
	at     int // in pending
	commit uint64
}

// awaitDisk holds back all that c is sent from now on, until the changes made
// under this lock are on disk.
func (c *conn) awaitDisk() { c.awaitCommit(c.broker.journal.want()) }

func (c *conn) awaitCommit(commit uint64) {
	j := c.broker.journal
	if commit > j.done && (len(c.gates) == 0 || c.gates[len(c.gates)-1].commit < commit) {
		c.gates = append(c.gates, gate{len(c.pending), commit})
		j.waiting[c] = struct{}{}
	}
}

// sendable is how much of pending is before the first gate.
func (c *conn) sendable() int {
	if len(c.gates) > 0 {
		return c.gates[0].at
	}
	return len(c.pending)
}

func (c *conn) openGates() {
	j := c.broker.journal
	if c.gates = slices.DeleteFunc(c.gates, func(g gate) bool { return g.commit <= j.done }); len(c.gates) == 0 {
		delete(j.waiting, c)
	}
	c.scheduleFlush()
}

func (c *conn) discardGated() {
	j := c.broker.journal
	if c.greeted && c.greetingCommit > j.done {
		c.takeBackGreeting()
	}
	if c.attached.at > c.sendable() {
		c.broker.detach(c.attached.message)
		c.attached = attachment{}
	}
	c.pending, c.gates, c.hold.acks = c.pending[:c.sendable()], nil, nil
	c.replyBytes = min(c.replyBytes, len(c.pending))
	delete(j.waiting, c)
	c.scheduleFlush()
}

// takeBackGreeting is for a CONNACK that never left. A client that is refused has
// no will, and no session unless it had one before.
func (c *conn) takeBackGreeting() {
	c.greeted = false
	if s := c.session; s != nil {
		if s.cancelWill(); s.firstCommit > c.broker.journal.done {
			s.expiry = 0
		}
	}
}
