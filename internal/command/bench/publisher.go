package bench

import (
	"cmp"
	"encoding/binary"
	"time"

	"example.com/mq/internal/mqtt/wire"
	"example.com/mq/pkg/client"
)

// A payload starts with the message's number and its time, since the start of the run.
const headerSize = 4 + 8

const maxBatchBytes = 128 << 10

// A publisher has one goroutine that writes, and one that reads the verdicts.
type publisher struct {
	*peer
	flow *flow
	room int // under Receive Maximum; the flow's lock guards it
	pace pace
}

func (p *publisher) publish() error {
	f := p.flow
	m := wire.Publish{QoS: f.QoS, Payload: make([]byte, f.Size)}
	var out []byte
	for p.pace.rate = f.Rate; ; {
		first, count := p.claim()
		if count == 0 {
			return nil
		}
		out = out[:0]
		now, topic := f.now(), first%len(f.topics)
		for n := first; n < first+count; n++ {
			if m.Topic, topic = f.topics[topic], topic+1; topic == len(f.topics) {
				topic = 0
			}
			m.PacketID = m.PacketID%wire.MaxInFlight + 1
			out = m.Append(out, p.version)
			header := out[len(out)-f.Size:]
			binary.BigEndian.PutUint32(header, uint32(n))
			binary.BigEndian.PutUint64(header[4:], uint64(p.pace.startOf(n, now)))
		}
		if _, err := p.Write(out); err != nil {
			return nil //nolint:nilerr // the reader finds the broker's reason
		}
	}
}

// claim waits until some messages may go, and returns none at the end.
func (p *publisher) claim() (first, count int) {
	f := p.flow
	batch := max(1, maxBatchBytes/(f.Size+len(f.root)))
	if f.Window > 0 {
		batch = min(batch, (f.Window+1)/2) // two to a window, so that sending overlaps delivery
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	for f.sent < f.limit {
		if count = min(batch, p.room, f.windowRoom()); count <= 0 {
			f.room.Wait()
			continue
		}
		now := f.now()
		if count = min(count, p.pace.due(now)-f.sent); count <= 0 {
			next := f.sent
			f.mu.Unlock()
			p.pace.sleep(next, f.began)
			f.mu.Lock()
			continue
		}
		if first, f.sent, f.lastEvent = f.sent, f.sent+count, now; f.QoS > 0 {
			p.room -= count
		}
		return first, count
	}
	return 0, 0
}

func (p *publisher) collectVerdicts() error {
	f := p.flow
	var out []byte
	for {
		if err := p.fill(); err != nil {
			return err
		}
		var settled, refused int
		var refusal error
		err := p.eachBuffered(nil, func(ack *wire.Ack) {
			switch {
			case ack.Code.Failed() && ack.Type != wire.TypePubcomp:
				refused++
				refusal = cmp.Or[error](refusal, p.refusal(client.OpPublish, f.topics[0], ack.Code, ack.Properties))
			case ack.Type == wire.TypePubrec:
				out = (&wire.Ack{Type: wire.TypePubrel, PacketID: ack.PacketID}).Append(out, p.version)
				return
			}
			settled++
		})
		if len(out) > 0 {
			_, _ = p.Write(out) // the next read reports a failure
			out = out[:0]
		}
		f.mu.Lock()
		if p.room, f.refused = p.room+settled, f.refused+refused; settled > 0 {
			f.lastEvent = f.now()
			if p.room == settled { // it had run out
				f.room.Broadcast()
			}
		}
		f.mu.Unlock()
		if f.fail(refusal); err != nil {
			return err
		}
	}
}

// A pace spreads numbered events evenly over time. The zero pace has them all due at once.
type pace struct {
	rate float64
	woke time.Duration
}

func (p *pace) timeOf(n int) time.Duration {
	return time.Duration(float64(n) / p.rate * float64(time.Second))
}

// due returns how many events should have happened by now.
func (p *pace) due(now time.Duration) int {
	if p.rate == 0 {
		return maxDeliveries
	}
	return int(min(now.Seconds()*p.rate+1, maxDeliveries))
}

// sleep waits for event n, but briefly, so that the end of a slow run is noticed.
func (p *pace) sleep(n int, began time.Time) {
	time.Sleep(min(p.timeOf(n)-time.Since(began), 20*tick))
	p.woke = time.Since(began)
}

// startOf returns the time that an event's latency counts from. At a fixed rate that
// is when it was due, so that a broker which holds up the sender is charged for every
// event that had to wait (coordinated omission). It is not charged for our own oversleeping.
func (p *pace) startOf(n int, now time.Duration) time.Duration {
	if p.rate == 0 {
		return now
	}
	return max(p.timeOf(n), p.woke)
}
