package embedbroker_test

import (
	"math/rand/v2"
	"strconv"
	"sync"
	"testing"

	"example.com/mq/internal/mqtt/wire"
)

func TestConcurrentPublishersKeepTheirOrderOverTCP(t *testing.T) {
	const publishers, each = 3, 2000
	eachVersion(t, func(t *testing.T, v wire.Version) {
		r := listen(t, v, config{ReceiveMaximum: each})
		sub := r.subscriber("sub", "#", 1)
		var writers sync.WaitGroup
		defer writers.Wait()
		for _, id := range numbers(0, publishers) {
			pub := r.connect(id)
			var stream []byte
			for n := range each {
				stream = pub.numbered(message(id, padded(strconv.Itoa(n), 10+n%300), byte(n%2))).Append(stream, v)
			}
			writers.Go(func() {
				if _, err := pub.nc.Write(stream); err != nil {
					t.Error(err)
				}
			})
		}
		got := map[string][]*wire.Publish{}
		for range publishers * each {
			m := sub.receive()
			sub.ack(m)
			got[m.Topic] = append(got[m.Topic], m)
		}
		for _, id := range numbers(0, publishers) {
			r.equal("payloads of publisher "+id, payloads(got[id]), numbers(0, each))
		}
		sub.wantPending()
		r.wantNothingQueued()
	})
}

func TestLargeMessageOverTCP(t *testing.T) {
	r := listen(t, wire.V5, config{})
	payload := make([]byte, 3<<20)
	_, _ = rand.NewChaCha8([32]byte{}).Read(payload)
	sub := r.subscriber("sub", "t", 1)
	r.connect("pub").publishAll("t", 1, string(payload), "next")
	r.equalBytes("payload", sub.receive().Payload, payload)
	sub.wantPending("next")
}

func TestReasonReachesAClientThatIsStillSending(t *testing.T) {
	r := listen(t, wire.V5, config{MaxPacketSize: 1000})
	c := r.connect("c")
	c.send(message("t", padded("", 256<<10), 0))
	c.wantEnded(wire.PacketTooLarge) // This also checks that the stream ends without a reset.
}
