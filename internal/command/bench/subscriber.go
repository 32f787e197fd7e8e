package bench

import (
	"encoding/binary"
	"fmt"
	"time"

	"example.com/mq/internal/mqtt/wire"
)

// A subscriber acknowledges and counts the deliveries on one connection.
type subscriber struct {
	*conn
	flow     *flow
	seen     *seenSet
	received int // under the flow's lock

	// These hold what one read brought, so that the flow's lock is taken once for all of it.
	numbers []uint32
	stamps  []stamp
	acks    []byte
}

// A stamp stands for deliveries that were sent at one time, as a batch is.
type stamp struct {
	sent  time.Duration
	count int64
}

func (s *subscriber) receive() error {
	for {
		if err := s.fill(); err != nil {
			return err
		}
		now := s.flow.now()
		s.numbers, s.stamps, s.acks = s.numbers[:0], s.stamps[:0], s.acks[:0]
		err := s.eachBuffered(s.handlePublish, func(release *wire.Ack) { s.acknowledge(wire.TypePubcomp, release.PacketID) })
		if len(s.acks) > 0 {
			_, _ = s.Write(s.acks) // The next read reports a failure.
		}
		if len(s.numbers) > 0 {
			if err := s.record(now); err != nil {
				return err
			}
		}
		if err != nil {
			return err
		}
	}
}

func (s *subscriber) handlePublish(m *wire.Publish) {
	if m.QoS > 0 {
		s.acknowledge(wire.TypePuback+wire.Type(m.QoS-1), m.PacketID)
	}
	if len(m.Payload) != s.flow.Size {
		s.numbers = append(s.numbers, maxDeliveries) // No message has this number, so record fails.
		return
	}
	s.numbers = append(s.numbers, binary.BigEndian.Uint32(m.Payload))
	sent := time.Duration(binary.BigEndian.Uint64(m.Payload[4:]))
	if last := len(s.stamps) - 1; last >= 0 && s.stamps[last].sent == sent {
		s.stamps[last].count++
	} else {
		s.stamps = append(s.stamps, stamp{sent, 1})
	}
}

func (s *subscriber) acknowledge(kind wire.Type, id uint16) {
	ack := wire.Ack{Type: kind, PacketID: id}
	s.acks = ack.Append(s.acks, s.version)
}

// record adds the deliveries of one read to the flow's figures.
func (s *subscriber) record(now time.Duration) error {
	f := s.flow
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, n := range s.numbers {
		if n >= uint32(f.sent) {
			return fmt.Errorf("a message came on %.200q that was never sent, or not like that", f.root)
		}
	}
	for _, batch := range s.stamps {
		recordLatency(f.latencies, now-batch.sent, batch.count)
	}
	advanced := f.tracker.record(s.seen, s.numbers)
	if advanced {
		f.canSend.Broadcast()
	}
	s.received += len(s.numbers)
	f.reads++
	f.readBytes += s.in.Discarded()
	f.lastDelivery, f.lastEvent = max(f.lastDelivery, now), max(f.lastEvent, now)
	f.progress.Messages.Store(int64(f.tracker.received))
	return nil
}
