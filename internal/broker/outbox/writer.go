package outbox

import (
	"slices"
	"sync/atomic"
	"time"

	"example.com/mq/internal/net/netio"
)

const (
	// writeChunk is the step in which a blocked writer reports progress.
	writeChunk = 16 << 10
	// LingerTimeout is how long the broker goes on reading after its last write. Closing
	// with bytes unread would send a reset, which can overtake the DISCONNECT.
	LingerTimeout = time.Second
)

// keepWriting is the goroutine of an outbox that is behind. It writes, waiting as needed,
// until there is nothing left.
func (o *Outbox) keepWriting(progress *atomic.Int64) {
	for {
		err := o.writeRest(progress)

		o.flusher.lock.Lock()
		o.broken = o.broken || err != nil
		o.takeOutput()
		progress = o.owner.Progress()
		if o.wasFull && !o.IsClosed() {
			o.wasFull = false
			o.owner.Refill()
		}
		idle := len(o.sending)+o.sendable() == 0
		finished := idle && o.IsClosed() && len(o.gates) == 0
		o.flushing = !idle || finished // a finished outbox must never be listed again
		o.flusher.lock.Unlock()

		if finished {
			o.closeWrite()
		}
		if idle {
			return
		}
	}
}

// writeRest adds to progress as it goes, so that one large message on a slow link does not
// look like a stall. A small write adds nothing: its messages were counted when they left
// their queue.
func (o *Outbox) writeRest(progress *atomic.Int64) error {
	if !o.bulk {
		progress = nil
	}
	err := o.write(o.sending[o.sent:], progress)
	if err == nil && o.sendingAttached != nil {
		err = o.write(o.sendingAttached.Payload, progress)
	}
	return err
}

func (o *Outbox) write(b []byte, progress *atomic.Int64) error {
	for chunk := range slices.Chunk(b, writeChunk) {
		if _, err := o.conn.Write(chunk); err != nil {
			return err
		}
		if progress != nil {
			progress.Add(int64(len(chunk)))
		}
	}
	return nil
}

func (o *Outbox) closeWrite() {
	halfClosed := netio.CloseWrite(o.conn)
	if halfClosed {
		_ = o.conn.SetReadDeadline(time.Now().Add(LingerTimeout))
	} else {
		_ = o.conn.Close()
	}
	close(o.done)
}
