package embedbroker_test

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"fmt"
	"io"
	"slices"
	"time"

	"example.com/mq/internal/mqtt/wire"
	"example.com/mq/pkg/embedbroker"
)

const (
	storedJobs = 1_000_000
	jobsFilter = "$share/g/site/#"
)

// storedKinds are the requests of BenchmarkBystander to a broker that has a data directory.
func storedKinds() []requestKind {
	return []requestKind{
		{"stored/100k-filters-end", end(withFilters)},
		{"stored/200k-retained", subscribeStoredToRetained},
		{"stored/1M-jobs-drain-round-robin", drainJobs},
		{"stored/1M-jobs-drain-hash-topic", drainJobs},
		{"stored/1M-jobs-end", endJobs},
		{"stored/durable-nothing", besideDurable(func(*scene) func() { return func() { observe(2 * time.Second) } })},
		{"stored/durable-1M-jobs-drain-round-robin", besideDurable(drainJobs)},
		{"stored/durable-1M-jobs-drain-hash-topic", besideDurable(drainJobs)},
		{"stored/durable-1M-jobs-end", besideDurable(endJobs)},
	}
}

// besideDurable has the bystander publish at QoS 1 to a stored session, so that each of its
// round trips waits for a commit.
func besideDurable(prepare func(*scene) func()) func(*scene) func() {
	return func(s *scene) func() {
		request := prepare(s)
		s.disconnect(s.subscriber("keeper", "durable", 1, persistent))
		c := s.connect("bystander")
		_ = c.nc.SetDeadline(time.Time{})
		publish := c.numbered(reading("durable", 1))
		packet, in := publish.Append(nil, wire.V5), bufio.NewReader(c.nc)
		s.roundTrip = func() error {
			_, _ = c.nc.Write(packet)
			kind, body, err := readPacket(in, nil)
			if err == nil && (kind != wire.TypePuback || len(body) > 2 && wire.Code(body[2]).Failed()) {
				return fmt.Errorf("got %v %x", kind, body)
			}
			return err
		}
		return request
	}
}

// readPacket reuses the memory of buffer for the body, if it fits.
func readPacket(in *bufio.Reader, buffer []byte) (kind wire.Type, body []byte, err error) {
	first, _ := in.ReadByte()
	length, err := binary.ReadUvarint(in)
	if err != nil {
		return 0, nil, err
	}
	body = slices.Grow(buffer[:0], int(length))[:length]
	_, err = io.ReadFull(in, body)
	return wire.TypeOf(first), body, err
}

// acknowledgeAll takes so many QoS 1 messages, and acknowledges them whenever it has to wait for more.
func (c *client) acknowledgeAll(count int) {
	_ = c.nc.SetDeadline(time.Now().Add(time.Minute))
	in := bufio.NewReaderSize(io.MultiReader(bytes.NewReader(c.unread), c.nc), 64<<10)
	var acks []byte
	buffer := make([]byte, 1024)
	for count > 0 {
		kind, body, err := readPacket(in, buffer)
		if err != nil {
			c.Fatalf("with %d messages to come: %v", count, err)
		}
		if kind == wire.TypePublish {
			afterTopic := body[2+binary.BigEndian.Uint16(body):]
			ack := wire.Ack{Type: wire.TypePuback, PacketID: binary.BigEndian.Uint16(afterTopic)}
			acks = ack.Append(acks, wire.V5)
			count--
		}
		if in.Buffered() == 0 || count == 0 {
			_, _ = c.nc.Write(acks)
			acks = acks[:0]
		}
	}
}

func subscribeStoredToRetained(s *scene) func() {
	const topics = 200_000
	s.publishing(topics, func(n int) *wire.Publish { return retained(reading(deviceTopic(n), 1)) })()
	c := s.connect("large", persistent, with(wire.ReceiveMaximum, 1000))
	return func() {
		c.write(subscription("#", 1))
		c.acknowledgeAll(topics)
	}
}

// addJobs leaves them on disk, each with a topic of its own, in a group whose one member is offline.
func (s *scene) addJobs() {
	s.disconnect(s.subscriber("large", jobsFilter, 1, persistent))
	s.publishing(storedJobs, func(n int) *wire.Publish { return reading(deviceTopic(n), 1) })()
	s.equal("queued", s.broker.Stats().Queued, storedJobs)
}

func drainJobs(s *scene) func() {
	s.addJobs()
	return func() { s.connect("large", persistent, with(wire.ReceiveMaximum, 1000)).acknowledgeAll(storedJobs) }
}

func endJobs(s *scene) func() {
	s.addJobs()
	return func() {
		s.connectLarge(cleanStart)
		s.until(func(stats embedbroker.Stats) bool { return stats.SharedSubscriptions == 0 })
		observe(2 * time.Second) // the store goes on removing them
	}
}
