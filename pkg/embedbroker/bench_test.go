package embedbroker_test

import (
	"bytes"
	"fmt"
	"io"
	"log/slog"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"example.com/mq/internal/mqtt/wire"
	"example.com/mq/internal/testpeer"
)

// A relay takes batches of messages through a broker over TCP, and itself allocates nothing.
type relay struct {
	*rig
	pub      *client
	subs     []*client
	in, acks []byte
}

func newRelay(t testing.TB, v wire.Version) *relay {
	r := &relay{rig: listen(t, v, config{Logger: slog.New(slog.DiscardHandler)})}
	r.pub = r.connect("pub", keepAlive(600))
	return r
}

func (r *relay) add(subscribers int, filter string, qos byte) *relay {
	for range subscribers {
		r.subs = append(r.subs, r.subscriber(fmt.Sprint("sub", len(r.subs)), filter, qos))
	}
	return r
}

// check takes the results of a read or a write.
func (r *relay) check(_ int, err error) {
	if err != nil {
		r.Fatal(err)
	}
}

func (r *relay) extendDeadlines() {
	for _, c := range append(r.subs, r.pub) {
		_ = c.nc.SetDeadline(time.Now().Add(10 * time.Minute))
	}
}

// stepper returns a function that sends the next batch of messages, and has every
// subscriber read "each" messages. All the messages must have the same size.
func (r *relay) stepper(messages []*wire.Publish, batch, each int) func() {
	var stream []byte
	for _, m := range messages {
		stream = r.pub.numbered(m).Append(stream, r.version)
	}
	first := messages[0]
	size := first.Size(r.version)
	at := 0
	idAt := bytes.Index(stream, []byte(first.Topic)) + len(first.Topic)
	r.in = make([]byte, batch*size)
	r.extendDeadlines()
	return func() {
		r.check(r.pub.nc.Write(stream[at:][:batch*size]))
		at = (at + batch*size) % len(stream)
		for _, sub := range r.subs {
			got := r.in[:each*size]
			r.check(io.ReadFull(sub.nc, got))
			if !bytes.HasSuffix(got, first.Payload) {
				r.Fatal("the messages did not arrive as they were sent")
			}
			r.acks = r.acks[:0]
			if first.QoS == 1 {
				for ; len(got) > 0; got = got[size:] {
					r.acks = append(r.acks, byte(wire.TypePuback)<<4, 2, got[idAt], got[idAt+1])
				}
				r.check(sub.nc.Write(r.acks))
			}
		}
		if first.QoS == 1 {
			r.check(io.ReadFull(r.pub.nc, r.in[:4*batch]))
		}
	}
}

func reading(topic string, qos byte) *wire.Publish { return message(topic, padded("", 64), qos) }

func TestAllocationsForEachMessage(t *testing.T) {
	testpeer.SkipUnderRace(t, "sync.Pool drops items under the race detector")
	const batch = 10
	// The one allocation at QoS 1 is the copy of the message, which serves all subscribers.
	for qos, want := range []float64{0, 1} {
		for filter, each := range map[string]int{"home/+/temperature": batch, "$share/g/home/#": batch / 2} {
			t.Run(fmt.Sprint(qos, filter), func(t *testing.T) {
				eachVersion(t, func(t *testing.T, v wire.Version) {
					m := carrying(forwardedProperties(), reading("home/kitchen/temperature", byte(qos)))
					step := newRelay(t, v).add(2, filter, m.QoS).stepper(slices.Repeat([]*wire.Publish{m}, batch), batch, each)
					if got := testing.AllocsPerRun(200, step) / batch; got != want {
						t.Errorf("a message costs %v allocations, want %v", got, want)
					}
				})
			})
		}
	}
}

func measure(b *testing.B, deliveries int, step func()) {
	b.ReportAllocs()
	for b.Loop() {
		step()
	}
	b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*deliveries), "ns/delivery")
}

func BenchmarkRelay(b *testing.B) {
	const batch = 256
	for qos := range byte(2) {
		for _, c := range []struct {
			name, filter      string
			subscribers, each int
		}{{"pipe", "t/+", 1, batch}, {"fanout", "t/+", 50, batch}, {"share", "$share/g/t/+", 8, batch / 8}} {
			b.Run(fmt.Sprintf("%s/qos=%d", c.name, qos), func(b *testing.B) {
				messages := slices.Repeat([]*wire.Publish{reading("t/1", qos)}, batch)
				measure(b, c.subscribers*c.each,
					newRelay(b, wire.V5).add(c.subscribers, c.filter, qos).stepper(messages, batch, c.each))
			})
		}
	}
}

// BenchmarkScale shows what one delivery costs as the broker holds ten times as much.
// Topics come in scattered order, so a large index gets no help from the processor's caches.
func BenchmarkScale(b *testing.B) {
	const batch = 1000
	device := func(i int) string { return fmt.Sprintf("site/%03d/%02d", i/100, i%100) }
	scattered := func(n int, retain bool) (messages []*wire.Publish) {
		for _, i := range rand.New(rand.NewPCG(1, 2)).Perm(max(n, batch)) {
			m := reading(device(i%n)+"/state", 0)
			m.Retain = retain
			messages = append(messages, m)
		}
		return messages
	}
	for n := 100; n <= 100_000; n *= 10 {
		b.Run(fmt.Sprint("subscriptions=", n), func(b *testing.B) {
			r := newRelay(b, wire.V5).add(1, device(0)+"/+", 0)
			var rest []wire.Subscription
			for i := 1; i < n; i++ {
				rest = append(rest, wire.Subscription{Filter: device(i) + "/+"})
			}
			r.subs[0].request(nil, rest...)
			measure(b, batch, r.stepper(scattered(n, false), batch, batch))
		})
	}
	for n := 100; n <= 100_000; n *= 10 {
		b.Run(fmt.Sprint("retained=", n), func(b *testing.B) { // each message replaces one
			messages := scattered(n, true)
			step := newRelay(b, wire.V5).add(1, "site/#", 0).stepper(messages, batch, batch)
			for range len(messages) / batch {
				step()
			}
			measure(b, batch, step)
		})
	}
	for n := 1; n <= 1000; n *= 10 {
		b.Run(fmt.Sprint("members=", n), func(b *testing.B) {
			measure(b, batch, newRelay(b, wire.V5).add(n, "$share/g/site/#", 0).stepper(scattered(1, false), batch, batch/n))
		})
		// Above, a larger group takes more writes for a batch. Here each message takes one.
		b.Run(fmt.Sprint("unbatched-members=", n), func(b *testing.B) {
			r := newRelay(b, wire.V5).add(n, "$share/g/t", 0)
			packet := reading("t", 0).Append(nil, wire.V5)
			r.extendDeadlines()
			measure(b, n, func() {
				for _, member := range r.subs {
					r.check(r.pub.nc.Write(packet))
					r.check(io.ReadFull(member.nc, packet))
				}
			})
		})
	}
}
