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
	maxOpening       = 16 << 10
	maxCheckingBytes = 128 << 20
	maxSurplusBytes  = 64 << 20
	// maxOpeningBytes is how much of its CONNECT an opening connection may have buffered.
	maxOpeningBytes = 4 << 10
	// maxConnectSize has room for every field at its longest, and as much again of properties.
	maxConnectSize = 640 << 10
)

// pendingConns holds the connections that have no session, and bounds their memory.
// A crowd of clients waits its turn, and those that never finish their CONNECT
// cannot keep out one that does.
type pendingConns struct {
	// opening have not sent a whole CONNECT. While there are too many, new
	// connections wait in the listener's backlog, and those that have stalled are closed.
	opening connList
	// checking have sent one, and wait for the broker. When it is full, the next is refused.
	checking connList
	// hashing is the same for those that take turns at a password check, so that they crowd out no others.
	hashing connList
	// surplus have sent part of a large CONNECT, or have ended. When it is full, the oldest is closed.
	surplus connList

	// These keep the order of one device's connections: byHost has those that are
	// opening, and byClient those that have sent their CONNECT.
	byHost   connLines[netip.Addr]
	byClient connLines[clientKey]
}

// connLines has a list of *conn for each key, in the order of arrival.
type connLines[K comparable] map[K]*list.List

func (l connLines[K]) join(key K, c *conn) *list.Element {
	if l[key] == nil {
		l[key] = list.New()
	}
	return l[key].PushBack(c)
}

// leave ignores a nil place.
func (l connLines[K]) leave(key K, place *list.Element) {
	if place == nil {
		return
	}
	l[key].Remove(place)
	if l[key].Len() == 0 {
		delete(l, key)
	}
}

// A connList is in the order of arrival.
type connList struct {
	conns list.List // of *conn
	bytes int
}

func (l *connList) oldest() *conn {
	if l.conns.Len() == 0 {
		return nil
	}
	return l.conns.Front().Value.(*conn)
}

// A listing is one connection's place in one of the lists.
type listing struct {
	list  *connList // nil while it has a session
	at    *list.Element
	bytes int
}

func pendingCost(buffered int) int { return pendingOverhead + 2*buffered } // a buffer grows by doubling

// enlist moves c to l, or takes note that it has buffered more.
func (c *conn) enlist(l *connList, buffered int) {
	if c.listing.list != l {
		c.delist()
		c.listing = listing{list: l, at: l.conns.PushBack(c)}
	}
	cost := pendingCost(buffered)
	l.bytes += cost - c.listing.bytes
	c.listing.bytes = cost
}

func (c *conn) delist() {
	l := c.listing.list
	if l == nil {
		return
	}
	l.conns.Remove(c.listing.at)
	l.bytes -= c.listing.bytes
	c.listing = listing{}
	if pending, a := &c.broker.pending, c.attempt; l == &pending.opening {
		pending.byHost.leave(a.host, a.amongHost)
		a.amongHost = nil
		a.caughtUp()
	}
}

func (c *conn) enlistAsOpening() {
	pending := &c.broker.pending
	c.enlist(&pending.opening, 0)
	c.attempt.amongHost = pending.byHost.join(c.attempt.host, c)
}

func (c *conn) enlistAsSurplus(buffered int) {
	surplus := &c.broker.pending.surplus
	c.enlist(surplus, buffered)
	for surplus.bytes > maxSurplusBytes {
		surplus.oldest().crowdOut()
	}
}

// enlistAsChecking fails when too many wait already.
func (c *conn) enlistAsChecking(p *wire.Connect, buffered int) *wire.Error {
	checking := &c.broker.pending.checking
	if c.broker.limitsCheckOf(p) {
		checking = &c.broker.pending.hashing
	}
	if checking.bytes+pendingCost(buffered) > maxCheckingBytes {
		return wire.Errorf(wire.ServerBusy, "%d clients already wait to have their credentials checked", checking.conns.Len())
	}
	c.enlist(checking, buffered)
	return nil
}

// awaitRoomToOpen comes before a connection from the network is adopted.
func (b *Broker) awaitRoomToOpen() {
	for !b.makeRoomToOpen() {
		time.Sleep(netio.AcceptPoll)
	}
}

func (b *Broker) makeRoomToOpen() bool {
	b.lock()
	defer b.unlock()
	return b.closing || b.pending.opening.conns.Len() < maxOpening || b.closeStalled()
}

// closeStalled reports whether it has closed an opening connection.
func (b *Broker) closeStalled() bool {
	c := b.pending.opening.oldest()
	if c == nil || !netio.Stalled(c.nc, c.attempt.started) || c.attempt.reading.Load() {
		return false
	}
	c.crowdOut()
	return true
}

// freeDescriptor reports whether it has found a connection to close.
func (b *Broker) freeDescriptor() bool {
	c := b.pending.surplus.oldest()
	if c == nil {
		return b.closeStalled()
	}
	c.crowdOut()
	return true
}

func (c *conn) crowdOut() {
	b := c.broker
	c.delist()
	if !c.ended() {
		b.countRefusal(Refusal{OpConnect, "crowded-out"})
		b.log(slog.LevelWarn, "not connected", "address", c.nc.RemoteAddr().String(), "reason", "too many connections have not finished their CONNECT")
		c.startHangUp()
	}
	b.deferred.toClose = append(b.deferred.toClose, c.nc)
}
