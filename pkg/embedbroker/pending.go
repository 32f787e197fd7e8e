package embedbroker

import (
	"container/list"
	"log/slog"
	"net/netip"
	"time"

	"example.com/mq/internal/mqtt/wire"
	"example.com/mq/internal/net/netio"
)

const (
	// pendingOverhead is about what a connection costs beyond its buffer.
	pendingOverhead = 8 << 10
	// maxOpening and maxCheckingBytes each make room for about 16,000 connections.
	maxOpening         = 16 << 10
	maxCheckingBytes   = 128 << 20
	maxExpendableBytes = 64 << 20
	// maxOpeningBytes is how much of its CONNECT an opening connection may have buffered.
	maxOpeningBytes = 4 << 10
	// maxConnectSize has room for every field at its longest, and as much again of properties.
	maxConnectSize = 640 << 10
)

// pendingConns holds the connections that have no session, and bounds their memory. When
// many clients connect at once they wait their turn, and connections that never finish
// their CONNECT cannot keep out one that does. Each connection is in one of four lists.
type pendingConns struct {
	// opening have not sent a whole CONNECT. While there are too many, new connections
	// wait in the kernel's accept queue, and those that are overdue are closed.
	opening pendingList
	// checking have sent one, and wait for the broker. When it is full, the next is refused.
	checking pendingList
	// hashing have sent one, and wait for a turn at the password check. They have their own
	// list and limit, so that a flood of passwords keeps out no client that needs none.
	hashing pendingList
	// expendable have sent part of a large CONNECT, or have ended. When it is full, the oldest is closed.
	expendable pendingList

	// These keep the order of one device's connections, for attempt.go. byHost has those that
	// are opening, and byClient those that have sent their CONNECT.
	byHost   connsByKey[netip.Addr]
	byClient connsByKey[clientKey]
}

func newPendingConns() pendingConns {
	return pendingConns{byHost: connsByKey[netip.Addr]{}, byClient: connsByKey[clientKey]{}}
}

// A pendingList is in the order of arrival.
type pendingList struct {
	conns list.List // of *conn
	bytes int
}

func (l *pendingList) oldest() *conn {
	if l.conns.Len() == 0 {
		return nil
	}
	return l.conns.Front().Value.(*conn)
}

// A pendingEntry is one connection's place in a pendingList.
type pendingEntry struct {
	list    *pendingList // nil while it has a session
	element *list.Element
	bytes   int
}

func pendingCost(buffered int) int { return pendingOverhead + 2*buffered } // a buffer grows by doubling

// move puts c in a list, or if it is there already notes that it has buffered more.
func (p *pendingConns) move(c *conn, to *pendingList, buffered int) {
	if c.pendingEntry.list != to {
		p.remove(c)
		c.pendingEntry = pendingEntry{list: to, element: to.conns.PushBack(c)}
	}
	cost := pendingCost(buffered)
	to.bytes += cost - c.pendingEntry.bytes
	c.pendingEntry.bytes = cost
}

// remove takes c out of its list, if it is in one.
func (p *pendingConns) remove(c *conn) {
	entry := c.pendingEntry
	if entry.list == nil {
		return
	}
	entry.list.conns.Remove(entry.element)
	entry.list.bytes -= entry.bytes
	c.pendingEntry = pendingEntry{}
	if entry.list == &p.opening {
		a := c.attempt
		p.byHost.remove(a.host, a.amongHost)
		a.amongHost = nil
		a.markCaughtUp()
	}
}

func (p *pendingConns) addOpening(c *conn) {
	p.move(c, &p.opening, 0)
	c.attempt.amongHost = p.byHost.add(c.attempt.host, c)
}

// addChecking fails when too many wait already.
func (p *pendingConns) addChecking(c *conn, buffered int, waitsForHash bool) *wire.Error {
	to := &p.checking
	if waitsForHash {
		to = &p.hashing
	}
	if to.bytes+pendingCost(buffered) > maxCheckingBytes {
		return wire.Errorf(wire.ServerBusy, "%d clients already wait to have their credentials checked", to.conns.Len())
	}
	p.move(c, to, buffered)
	return nil
}

// overdue returns the oldest opening connection if its CONNECT is overdue, and otherwise nil.
func (p *pendingConns) overdue() *conn {
	c := p.opening.oldest()
	if c == nil || !netio.HandshakeOverdue(c.nc, c.attempt.started) || c.attempt.reading.Load() {
		return nil
	}
	return c
}

// nextToClose returns the connection to close when file descriptors have run out, or nil.
func (p *pendingConns) nextToClose() *conn {
	if c := p.expendable.oldest(); c != nil {
		return c
	}
	return p.overdue()
}

// connsByKey has a list of *conn for each key, in the order of arrival.
type connsByKey[K comparable] map[K]*list.List

func (m connsByKey[K]) add(key K, c *conn) *list.Element {
	if m[key] == nil {
		m[key] = list.New()
	}
	return m[key].PushBack(c)
}

// remove ignores a nil element.
func (m connsByKey[K]) remove(key K, element *list.Element) {
	if element == nil {
		return
	}
	m[key].Remove(element)
	if m[key].Len() == 0 {
		delete(m, key)
	}
}

// becomeExpendable moves c to that list, and closes the oldest there while it is too full.
func (c *conn) becomeExpendable(buffered int) {
	pending := &c.broker.pending
	pending.move(c, &pending.expendable, buffered)
	for pending.expendable.bytes > maxExpendableBytes {
		pending.expendable.oldest().closePending()
	}
}

// closePending closes a connection that has no session, to make room for others.
func (c *conn) closePending() {
	b := c.broker
	b.pending.remove(c)
	if !c.ended() {
		b.countRefusal(OpConnect, "crowded-out")
		b.report.Log(slog.LevelWarn, "not connected",
			"address", c.nc.RemoteAddr().String(), "reason", "too many connections have not finished their CONNECT")
		c.Outbox.Close()
	}
	b.mu.closeOnUnlock(c.nc)
}

// awaitRoomToOpen comes before a connection from the network is served.
func (b *Broker) awaitRoomToOpen() {
	for {
		hasRoom := b.makeRoomToOpen()
		if hasRoom {
			return
		}
		time.Sleep(netio.AcceptPoll)
	}
}

func (b *Broker) makeRoomToOpen() (hasRoom bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.closing || b.pending.opening.conns.Len() < maxOpening {
		return true
	}
	c := b.pending.overdue()
	if c == nil {
		return false
	}
	c.closePending()
	return true
}
