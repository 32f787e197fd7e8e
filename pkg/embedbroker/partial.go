package embedbroker

import (
	"slices"
	"time"

	"example.com/mq/internal/broker/clock"
	"example.com/mq/internal/mqtt/wire"
)

const (
	// largePacket is the size from which a packet needs a reservation.
	largePacket = 128 << 10
	// minPartialBytes is the least that all reservations together may take.
	minPartialBytes = 32 << 20
	// While others wait for a reservation, a large packet must arrive at minArrival bytes an arrivalPeriod.
	arrivalPeriod = 2 * time.Second
	minArrival    = 128 << 10
)

// partialPackets bounds the memory of large packets that have arrived only in part.
// Each reserves its whole size before more of it is read, so those that have a reservation
// can always finish.
type partialPackets struct {
	clock        *clock.Clock
	limit, bytes int
	reserved     map[*conn]struct{}
	waiting      []*conn
	timer        *clock.Timer // ends the present arrivalPeriod; nil while nobody waits
}

// A reservation is the room that one connection has for a packet, or waits for.
type reservation struct {
	size             int // zero for none
	arrived, atStart int // bytes of the packet: now, and at the start of this arrivalPeriod
}

func newPartialPackets(c *clock.Clock, maxPacketSize int) partialPackets {
	return partialPackets{clock: c, limit: max(minPartialBytes, 2*maxPacketSize), reserved: map[*conn]struct{}{}}
}

func (p *partialPackets) hasReservation(c *conn) bool {
	_, reserved := p.reserved[c]
	return reserved
}

func (p *partialPackets) isWaiting(c *conn) bool {
	return c.reservation.size > 0 && !p.hasReservation(c)
}

// request puts c in line for a reservation.
func (p *partialPackets) request(c *conn, size int) {
	c.reservation.size = size
	p.waiting = append(p.waiting, c)
	p.reserve()
}

// cancel gives up c's reservation or its place in line, if it has either.
func (p *partialPackets) cancel(c *conn) {
	if p.hasReservation(c) {
		delete(p.reserved, c)
		p.bytes -= c.reservation.size
	} else if c.reservation.size > 0 {
		p.waiting = slices.DeleteFunc(p.waiting, func(other *conn) bool { return other == c })
	}
	c.reservation = reservation{}
	p.reserve()
}

// reserve gives reservations in the order of the requests, while there is room.
func (p *partialPackets) reserve() {
	for len(p.waiting) > 0 && p.bytes+p.waiting[0].reservation.size <= p.limit {
		c := p.waiting[0]
		p.waiting[0] = nil
		p.waiting = p.waiting[1:]
		p.reserved[c] = struct{}{}
		p.bytes += c.reservation.size
		c.reservation.atStart = -minArrival // so that it is not judged slow on only a part of a period
		c.WakeReader()
	}
	if len(p.waiting) == 0 {
		p.timer.Stop()
		p.timer = nil
	} else if p.timer == nil {
		p.startPeriod()
	}
}

func (p *partialPackets) startPeriod() {
	for c := range p.reserved {
		c.reservation.atStart = c.reservation.arrived
	}
	p.timer = p.clock.After(arrivalPeriod, p.endPeriod)
}

// endPeriod ends the connections whose packets arrive too slowly, unless the broker itself has paused them.
func (p *partialPackets) endPeriod() {
	var slow []*conn
	for c := range p.reserved {
		if c.reservation.arrived-c.reservation.atStart < minArrival && !c.Publisher.Paused() {
			slow = append(slow, c)
		}
	}
	for _, c := range slow {
		c.End(wire.Errorf(wire.QuotaExceeded, "its packet of %d bytes came too slowly, while others waited for the room", c.reservation.size))
	}
	if len(p.waiting) > 0 {
		p.timer.Stop()
		p.startPeriod()
	}
}

// awaitReservation runs between reads, and returns when more may be read. A header that only
// announces a large packet reserves nothing: a good part of the packet must have come.
func (c *conn) awaitReservation(finishedPacket bool) {
	buffered := c.in.Buffered()
	if len(buffered) < largePacket/2 && !c.needsReservation {
		return
	}
	c.updateReservation(buffered, finishedPacket)

	b := c.broker
	c.mayRead.L.Lock()
	defer c.mayRead.L.Unlock()
	waited := false
	// A connection that is being taken over reads on, since the new one waits for it.
	for c.needsReservation && !b.partial.hasReservation(c) && c.takeover == nil && !c.ended() {
		c.mayRead.Wait()
		waited = true
	}
	if waited && !c.ended() { // the wait was the broker's, and must not count against the keep-alive
		b.clock.Tick()
		c.resetReadDeadline()
	}
}

func (c *conn) updateReservation(buffered []byte, finishedPacket bool) {
	b := c.broker
	b.mu.Lock()
	defer b.mu.Unlock()
	if finishedPacket {
		b.partial.cancel(c)
	}
	size := wire.AnnouncedSize(buffered)
	c.needsReservation = size > largePacket && len(buffered) >= largePacket/2 && !c.ended()
	if c.needsReservation && c.reservation.size == 0 {
		b.partial.request(c, size)
	}
	c.reservation.arrived = len(buffered)
	if b.partial.isWaiting(c) {
		c.keepClientAlive()
	}
}
