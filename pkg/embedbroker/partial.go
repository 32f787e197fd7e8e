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
	// While others wait for a reservation, a large packet must arrive at minArrival bytes an arrivalWindow.
	arrivalWindow = 2 * time.Second
	minArrival    = 128 << 10
)

// partialPackets bounds the memory of large packets that have arrived only in part.
// Each reserves its whole size before more of it is read, so those that have a reservation
// can always finish.
type partialPackets struct {
	clock        *clock.Clock
	limit, bytes int
	granted      map[*conn]struct{}
	waiting      []*conn
	window       *clock.Timer // ends the present arrivalWindow; nil while nobody waits
}

// A reservation is the room that one connection has for a packet, or waits for.
type reservation struct {
	size             int // zero for none
	arrived, atStart int // bytes of the packet: now, and at the start of this arrivalWindow
}

func newPartialPackets(c *clock.Clock, maxPacketSize int) partialPackets {
	return partialPackets{clock: c, limit: max(minPartialBytes, 2*maxPacketSize), granted: map[*conn]struct{}{}}
}

func (p *partialPackets) isGranted(c *conn) bool {
	_, granted := p.granted[c]
	return granted
}

// request puts c in line for a reservation.
func (p *partialPackets) request(c *conn, size int) {
	c.reservation.size = size
	p.waiting = append(p.waiting, c)
	p.grant()
}

// release gives up c's reservation or its place in line, if it has either.
func (p *partialPackets) release(c *conn) {
	if p.isGranted(c) {
		delete(p.granted, c)
		p.bytes -= c.reservation.size
	} else if c.reservation.size > 0 {
		p.waiting = slices.DeleteFunc(p.waiting, func(other *conn) bool { return other == c })
	}
	c.reservation = reservation{}
	p.grant()
}

// grant gives reservations in the order of the requests, while there is room.
func (p *partialPackets) grant() {
	for len(p.waiting) > 0 && p.bytes+p.waiting[0].reservation.size <= p.limit {
		c := p.waiting[0]
		p.waiting[0] = nil
		p.waiting = p.waiting[1:]
		p.granted[c] = struct{}{}
		p.bytes += c.reservation.size
		c.reservation.atStart = -minArrival // it passes this window, having had only a part of it
		c.WakeReader()
	}
	if len(p.waiting) == 0 {
		p.window.Stop()
		p.window = nil
	} else if p.window == nil {
		p.startWindow()
	}
}

func (p *partialPackets) startWindow() {
	for c := range p.granted {
		c.reservation.atStart = c.reservation.arrived
	}
	p.window = p.clock.After(arrivalWindow, p.endWindow)
}

// endWindow ends the connections whose packets arrive too slowly, unless the broker itself has paused them.
func (p *partialPackets) endWindow() {
	var slow []*conn
	for c := range p.granted {
		if c.reservation.arrived-c.reservation.atStart < minArrival && !c.Publisher.Paused() {
			slow = append(slow, c)
		}
	}
	for _, c := range slow {
		c.End(wire.Errorf(wire.QuotaExceeded, "its packet of %d bytes came too slowly, while others waited for the room", c.reservation.size))
	}
	if len(p.waiting) > 0 {
		p.window.Stop()
		p.startWindow()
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
	for c.needsReservation && !b.partial.isGranted(c) && c.takeover == nil && !c.ended() {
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
		b.partial.release(c)
	}
	size := wire.AnnouncedSize(buffered)
	c.needsReservation = size > largePacket && len(buffered) >= largePacket/2 && !c.ended()
	if c.needsReservation && c.reservation.size == 0 {
		b.partial.request(c, size)
	}
	c.reservation.arrived = len(buffered)
}
