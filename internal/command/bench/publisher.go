package bench

import (
	"cmp"
	"encoding/binary"

	"example.com/mq/internal/mqtt/wire"
	"example.com/mq/pkg/client"
)

// A payload starts with the message's number and its time, since the start of the run.
const headerSize = 4 + 8

const maxBatchBytes = 128 << 10

// A publisher has one goroutine that writes, and one that reads the acknowledgements.
type publisher struct {
	*conn
	flow     *flow
	quota    int // how many more it may send under Receive Maximum; the flow's lock guards it
	schedule schedule
}

func (p *publisher) publish() error {
	f := p.flow
	m := wire.Publish{QoS: f.QoS, Payload: make([]byte, f.Size)}
	var out []byte
	p.schedule.rate = f.Rate
	for {
		first, count := p.claim()
		if count == 0 {
			return nil
		}
		out = out[:0]
		now := f.now()
		topic := first % len(f.topics)
		for n := first; n < first+count; n++ {
			m.Topic = f.topics[topic]
			topic++
			if topic == len(f.topics) {
				topic = 0
			}
			m.PacketID = m.PacketID%wire.MaxInFlight + 1
			out = m.Append(out, p.version)
			header := out[len(out)-f.Size:]
			binary.BigEndian.PutUint32(header, uint32(n))
			binary.BigEndian.PutUint64(header[4:], uint64(p.schedule.startOf(n, now)))
		}
		if _, err := p.Write(out); err != nil {
			return nil //nolint:nilerr // the reader finds the broker's reason
		}
	}
}

// claim waits until some messages may be sent, and reserves their numbers. The count is zero at the end of the run.
func (p *publisher) claim() (first, count int) {
	f := p.flow
	batch := max(1, maxBatchBytes/(f.Size+len(f.root)))
	if f.Window > 0 {
		batch = min(batch, (f.Window+1)/2) // With two batches to a window, sending overlaps delivery.
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	for f.sent < f.limit {
		count = min(batch, p.quota, f.windowRoom())
		if count <= 0 {
			f.canSend.Wait()
			continue
		}
		now := f.now()
		count = min(count, p.schedule.due(now)-f.sent)
		if count <= 0 {
			next := f.sent
			f.mu.Unlock()
			p.schedule.sleep(next, f.began)
			f.mu.Lock()
			continue
		}
		first = f.sent
		f.sent += count
		f.lastEvent = now
		if f.QoS > 0 {
			p.quota -= count
		}
		return first, count
	}
	return 0, 0
}

// collectAcks reads acknowledgements, and returns their quota to the publisher.
func (p *publisher) collectAcks() error {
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
			_, _ = p.Write(out) // The next read reports a failure.
			out = out[:0]
		}
		f.mu.Lock()
		p.quota += settled
		f.refused += refused
		if settled > 0 {
			f.lastEvent = f.now()
			if p.quota == settled { // The quota had run out.
				f.canSend.Broadcast()
			}
		}
		f.mu.Unlock()
		f.fail(refusal)
		if err != nil {
			return err
		}
	}
}
