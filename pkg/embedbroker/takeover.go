package embedbroker

import (
	"time"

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
	// blindPolls is the wait for a kind of connection that cannot say what has arrived.
	blindPolls = 20
)

// A takeover is under way on the old connection.
type takeover struct {
	stopped bool          // the socket was found empty, and is read no more
	cut     bool          // the wait was given up
	hold    hold          // as it was when the connection ended, for the new one to go on with
	drained chan struct{} // closed when the reader has handled all that it got
	over    chan struct{} // closed when the new connection is admitted or refused
}

// drain runs under the lock, and gives it up until c's reader has caught up. The session
// stays connected, unless the client itself has ended it. finishTakeover must follow.
func (c *conn) drain() {
	c.takeover = &takeover{drained: make(chan struct{}), over: make(chan struct{})}
	if c.hold.paused {
		c.pause() // which a takeover may excuse it from
		c.resumed.Signal()
	}
	c.broker.unlock()
	caughtUp := c.awaitReader()
	c.broker.lock()
	c.takeover.cut = !caughtUp
}

func (c *conn) awaitReader() (caughtUp bool) {
	poll := time.NewTicker(takeoverPoll)
	defer poll.Stop()
	var atFirst int64
	for polls := range maxTakeoverPolls {
		unread, known := netio.Unread(c.nc)
		known = known || c.nc.RemoteAddr().Network() == "pipe" // which has no buffer
		arrived := c.in.Total() + int64(unread)
		if polls == 0 {
			atFirst = arrived
		}
		later := arrived - atFirst
		if later > floodBytes || later > 0 && polls >= maxSendingPolls && !netio.PeerHasClosed(c.nc) {
			return false
		}
		if unread == 0 && (known || polls >= blindPolls) {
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
func (c *conn) noteEndInTakeover() {
	c.takeover.hold = c.hold
	c.broker.keptPlaces++
}

// finishTakeover also ends c if the new connection was refused after all, since c is read no more.
func (c *conn) finishTakeover() {
	if !c.ended() {
		c.endByTakeover()
	}
	c.broker.keptPlaces--
	close(c.takeover.over)
}

// awaitTakeover gives up the lock until the takeover of c is finished.
func (c *conn) awaitTakeover() {
	over := c.takeover.over
	c.broker.unlock()
	<-over
	c.broker.lock()
}

// stopReading fails the reader's next wait for the socket. It still gets what a layer
// of TLS or WebSocket has buffered.
func (c *conn) stopReading() (ended bool) {
	c.broker.lock()
	defer c.broker.unlock()
	if !c.ended() {
		c.takeover.stopped = true
		c.awaitPackets()
	}
	return c.ended()
}

// handOver is called by the reader, under the lock, when it has stopped. If it was told
// to, it leaves the end to the new connection, so that the session is never offline.
func (c *conn) handOver(timedOut bool) {
	close(c.takeover.drained)
	if timedOut {
		c.awaitTakeover()
	}
}

func (c *conn) endByTakeover() { // [MQTT-3.1.4-3]
	const detail = "another client connected with the same id"
	if c.takeover.cut {
		c.end(wire.Errorf(wire.SessionTakenOver, detail+", and not all that this one sent was read"))
		return
	}
	c.end(wire.Errorf(wire.SessionTakenOver, detail))
}
