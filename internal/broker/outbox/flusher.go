package embedbroker

import "runtime"

// A write costs as much as routing twenty messages, so the fewer the better. A round
// writes once to each connection that has output. While enough rounds are under way,
// output gathers for the next.
type flushes struct {
	waiting *conn // a list through conn.nextToFlush
	length  int
	spare   int // how many more rounds may start
}

// usualRounds leaves half of the processors to read and route.
func usualRounds() int { return max(1, runtime.GOMAXPROCS(0)/2) }

const (
	// A round of at least wideRound connections first lets other readers add to it.
	wideRound = 3
	// Nobody waits for a round of more than longRound.
	longRound = 64
)

// A round is empty when there is nothing to write, or someone else will.
type round struct {
	list    *conn
	awaited bool
}

func (c *conn) scheduleFlush() {
	if f := &c.broker.flushes; !c.flushing {
		c.flushing, c.nextToFlush, f.waiting = true, f.waiting, c
		f.length++
	}
}

// startRound needs the lock, and may give it up for a moment.
func (b *Broker) startRound() round {
	f := &b.flushes
	if f.length == 0 || f.spare == 0 {
		return round{}
	}
	if f.spare--; f.length >= wideRound && f.length <= longRound {
		b.mu.Unlock()
		runtime.Gosched()
		b.mu.Lock()
	}
	r := round{f.waiting, f.length > 0 && f.length <= longRound}
	if f.waiting, f.length = nil, 0; !r.awaited {
		f.spare++
	}
	for c := r.list; c != nil; c = c.nextToFlush {
		c.takeOutput()
	}
	return r
}

// flush leaves further rounds to another goroutine, since this one has a client to read.
func (b *Broker) flush(r round) {
	if r = b.finishRound(r); r.list != nil {
		go b.keepFlushing(r)
	}
}

func (b *Broker) keepFlushing(r round) {
	for r.list != nil {
		r = b.finishRound(r)
	}
}

// finishRound waits for no connection: one that does not take everything gets a
// goroutine. It returns the next round.
func (b *Broker) finishRound(r round) round {
	for c := r.list; c != nil; c = c.nextToFlush {
		c.sent = c.writer.TryWrite(c.sending)
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	for r.list != nil {
		c := r.list
		r.list, c.nextToFlush = c.nextToFlush, nil
		if c.sent < len(c.sending) || c.trailer != nil || c.congested || c.ended() {
			go c.keepWriting(c.session)
		} else if c.flushing = false; c.sendable() > 0 {
			c.scheduleFlush()
		} else {
			c.takeOutput()
		}
	}
	if r.awaited {
		b.flushes.spare++
	}
	return b.startRound()
}
