package embedbroker

import (
	"time"

	"example.com/mq/internal/broker/backpressure"
	"example.com/mq/internal/mqtt/wire"
	"example.com/mq/internal/net/netio"
)

// What has arrived on a connection is handled before it is taken over: the messages
// that a device sent just before it reconnected, and the DISCONNECT that cancels its will.
// Nothing waits for bytes that have not arrived.

const (
	// takeoverPoll is how often the old socket is looked at, unless its connection ends first.
	takeoverPoll = time.Millisecond
	// maxTakeoverPolls bounds the wait to about a second. It is a count, so that a
	// broker that was itself held up does not use it up.
	maxTakeoverPolls = 1000
	// maxSendingPolls is the wait for a peer that goes on sending. It may only be emptying
	// its send buffer, with its close at the end.
	maxSendingPolls = 250
	// floodBytes is more than Linux lets a peer leave behind in that buffer.
	floodBytes = 4<<20 + 256<<10
	// unknownPolls is the wait for a kind of connection that cannot say what has arrived.
	unknownPolls = 20
)

// A takeover is under way on the old connection.
type takeover struct {
	stopped bool              // the socket was found empty, and is read no more
	gaveUp  bool              // the wait ended before all was read
	hold    backpressure.Hold // as it was when the connection ended, for the new one to inherit
	drained chan struct{}     // closed when the reader has handled all that it got
	over    chan struct{}     // closed when the new connection is admitted or refused
}

// drain runs under the lock, and gives it up until c's reader has caught up. The session
// stays connected, unless the client itself has ended it. finishTakeover must follow.
func (c *conn) drain() {
	c.takeover = &takeover{drained: make(chan struct{}), over: make(chan struct{})}
	c.Publisher.BeginTakeover()
	c.broker.mu.Unlock()
	caughtUp := c.awaitReader()
	c.broker.mu.Lock()
	c.takeover.gaveUp = !caughtUp
}

// awaitReader waits until the socket is empty and the reader has handled all of it. It gives
// up on a peer that keeps sending, and after about a second.
func (c *conn) awaitReader() (caughtUp bool) {
	poll := time.NewTicker(takeoverPoll)
	defer poll.Stop()
	var atFirst int64
	for polls := range maxTakeoverPolls {
		unread, known := netio.Unread(c.nc)
		known = known || c.nc.RemoteAddr().Network() == "pipe" // a pipe has no buffer, so nothing is unread
		arrived := c.in.Total() + int64(unread)
		if polls == 0 {
			atFirst = arrived
		}
		sentSince := arrived - atFirst
		keepsSending := sentSince > 0 && polls >= maxSendingPolls && !netio.PeerHasClosed(c.nc)
		if sentSince > floodBytes || keepsSending {
			return false
		}
		if unread == 0 && (known || polls >= unknownPolls) {
			ended := c.stopReading()
			if ended {
				return true
			}
		}
		select {
		case <-c.takeover.drained:
			return true
		case <-poll.C:
		}
	}
	return false
}

// noteEndInTakeover keeps what the new connection takes over besides the session.
func (c *conn) noteEndInTakeover(hold backpressure.Hold) {
	c.takeover.hold = hold
	c.broker.inTakeover++
}

// finishTakeover lets those go on who wait for it. It ends c even if the new connection was
// refused after all, since c is no longer read.
func (c *conn) finishTakeover() {
	if !c.ended() {
		c.endByTakeover()
	}
	c.broker.inTakeover--
	close(c.takeover.over)
}

// awaitTakeover gives up the lock until the takeover of c is finished.
func (c *conn) awaitTakeover() {
	over := c.takeover.over
	c.broker.mu.Unlock()
	<-over
	c.broker.mu.Lock()
}

// stopReading fails the reader's next wait for the socket. It still gets what a layer
// of TLS or WebSocket has buffered.
func (c *conn) stopReading() (ended bool) {
	c.broker.mu.Lock()
	defer c.broker.mu.Unlock()
	if !c.ended() {
		c.takeover.stopped = true
		c.resetReadDeadline()
	}
	return c.ended()
}

// handOver is called by the reader, under the lock, when it has stopped. If that was by a
// timeout, which stopReading causes, it waits for the new connection to end c. So the session
// is never offline in between.
func (c *conn) handOver(timedOut bool) {
	close(c.takeover.drained)
	if timedOut {
		c.awaitTakeover()
	}
}

func (c *conn) endByTakeover() { // [MQTT-3.1.4-3]
	const detail = "another client connected with the same id"
	if c.takeover.gaveUp {
		c.End(wire.Errorf(wire.SessionTakenOver, detail+", and not all that this one sent was read"))
		return
	}
	c.End(wire.Errorf(wire.SessionTakenOver, detail))
}
