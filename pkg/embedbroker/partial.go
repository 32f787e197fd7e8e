package embedbroker

import (
	"slices"
	"time"

	"example.com/mq/internal/mqtt/wire"
)

const (
	// largePacket is the size from which a packet needs a share of the intake.
	largePacket    = 128 << 10
	minIntakeBytes = 32 << 20
	// While others wait, a large packet must arrive at minIntakeRate bytes an intakeWindow.
	intakeWindow  = 2 * time.Second
	minIntakeRate = 128 << 10
)

// The intake bounds the memory of large packets that have arrived only in part.
// Each takes its whole size before more of it is read, so those that have room can
// always finish.
type intake struct {
	bytes   int
	holders map[*conn]struct{}
	line    []*conn
	watch   *timer
}

// A share is one connection's part of the intake.
type share struct {
	size           int // zero when it has none and waits for none
	arrived, noted int // bytes of the packet: now, and at the start of this intakeWindow
}

// awaitIntake runs between reads. It keeps no room for a header that only announces.
func (c *conn) awaitIntake(finishedPacket bool) {
	buffered := c.in.Buffered()
	if len(buffered) < largePacket/2 && !c.hasShare {
		return
	}
	b, size := c.broker, wire.AnnouncedSize(buffered)
	b.lock()
	if finishedPacket {
		c.leaveIntake()
	}
	c.hasShare = size > largePacket && len(buffered) >= largePacket/2 && !c.ended()
	if c.hasShare && c.share.size == 0 {
		c.share.size, b.intake.line = size, append(b.intake.line, c)
		b.admitToIntake()
	}
	c.share.arrived = len(buffered)
	b.unlock()

	b.mu.Lock()
	defer b.mu.Unlock()
	for waited := false; !c.ended(); waited = true {
		if _, admitted := b.intake.holders[c]; admitted || !c.hasShare || c.takeover != nil {
			if b.now = time.Since(b.started); waited {
				c.awaitPackets()
			}
			return
		}
		c.resumed.Wait()
	}
}

func (c *conn) leaveIntake() {
	in := &c.broker.intake
	if _, admitted := in.holders[c]; admitted {
		delete(in.holders, c)
		in.bytes -= c.share.size
	} else if c.share.size > 0 {
		in.line = slices.DeleteFunc(in.line, func(other *conn) bool { return other == c })
	}
	c.share = share{}
	c.broker.admitToIntake()
}

func (b *Broker) admitToIntake() {
	in, room := &b.intake, max(minIntakeBytes, 2*b.config.MaxPacketSize)
	for ; len(in.line) > 0 && in.bytes+in.line[0].share.size <= room; in.line = in.line[1:] {
		c := in.line[0]
		in.bytes, in.holders[c], in.line[0] = in.bytes+c.share.size, struct{}{}, nil
		c.share.noted = -minIntakeRate // it has not had this whole window
		c.resumed.Signal()
	}
	if len(in.line) == 0 {
		in.watch.stop()
		in.watch = nil
	} else if in.watch == nil {
		b.watchIntake()
	}
}

func (b *Broker) watchIntake() {
	in := &b.intake
	for c := range in.holders {
		c.share.noted = c.share.arrived
	}
	in.watch = b.after(intakeWindow, func() {
		var slow []*conn
		for c := range in.holders {
			if c.share.arrived-c.share.noted < minIntakeRate && !c.hold.paused {
				slow = append(slow, c)
			}
		}
		for _, c := range slow {
			c.end(wire.Errorf(wire.QuotaExceeded, "its packet of %d bytes came too slowly, while others waited for the room", c.share.size))
		}
		if len(in.line) > 0 {
			in.watch.stop()
			b.watchIntake()
		}
	})
}
