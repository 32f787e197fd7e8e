package embedbroker_test

import (
	"os"
	"path/filepath"
	"testing"

	"example.com/mq/internal/mqtt/wire"
	"example.com/mq/pkg/embedbroker"
)

// BenchmarkDurable publishes at QoS 1 to a session that is offline, so that every
// message must reach the disk. TMPDIR picks the disk.
func BenchmarkDurable(b *testing.B) {
	payload := padded("", 64)
	rate := func(b *testing.B) { b.ReportMetric(float64(b.N)/b.Elapsed().Seconds(), "msgs/s") }

	b.Run("bare-sync", func(b *testing.B) {
		file, err := os.Create(filepath.Join(b.TempDir(), "log"))
		if err != nil {
			b.Fatal(err)
		}
		defer file.Close()
		for b.Loop() {
			if _, err := file.WriteString(payload); err != nil {
				b.Fatal(err)
			}
			if err := file.Sync(); err != nil {
				b.Fatal(err)
			}
		}
		rate(b)
	})
	for _, c := range []struct {
		name   string
		window int
	}{{"one-at-a-time", 1}, {"pipelined", embedbroker.DefaultReceiveMaximum}} {
		b.Run(c.name, func(b *testing.B) {
			r := listen(b, wire.V5, config{DataDir: b.TempDir(), MaxQueueBytes: 1 << 28})
			r.subscriber("sub", "jobs", 1, persistent).disconnect()
			pub := r.connect("pub")
			b.ResetTimer()
			for sent, acked := 0, 0; acked < b.N; {
				var packets []wire.Packet
				for ; sent < min(b.N, acked+c.window); sent++ {
					packets = append(packets, pub.numbered(message("jobs", payload, 1)))
				}
				pub.send(packets...)
				// Wait for one acknowledgement, and take the others that have arrived with it.
				for first := true; first || acked < sent && len(pub.unread) >= 4; first = false {
					if code := next[*wire.Ack](pub).Code; code != wire.Success {
						b.Fatal(code)
					}
					acked++
				}
			}
			b.StopTimer()
			rate(b)
		})
	}
}
