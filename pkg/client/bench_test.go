package client_test

import (
	"errors"
	"testing"

	"example.com/mq/pkg/client"
)

// Both benchmarks include the work of the embedded broker, over loopback TCP.

func BenchmarkPublish(b *testing.B) {
	for qos := range byte(3) {
		b.Run(qosName(qos), func(b *testing.B) {
			c := dial(b, overTCP(b))
			m := client.Message{Topic: "bench", Payload: make([]byte, 64), QoS: qos}
			b.ReportAllocs()
			for b.Loop() {
				if _, err := c.Publish(b.Context(), m); err != nil {
					b.Fatal(err)
				}
			}
			must(b, c.Shutdown(bounded(b)))
		})
	}
}

// BenchmarkReceive includes a publisher too.
func BenchmarkReceive(b *testing.B) {
	for qos := range byte(3) {
		b.Run(qosName(qos), func(b *testing.B) {
			config := overTCP(b)
			m := client.Message{Topic: "bench", Payload: make([]byte, 64), QoS: qos}
			publisher, subscriber := dial(b, config), dial(b, config)
			subscribe(b, subscriber, m.Topic, qos)
			published := start(func() (err error) {
				for err == nil {
					_, err = publisher.Publish(b.Context(), m)
				}
				return err
			})
			b.ReportAllocs()
			for b.Loop() {
				d, err := subscriber.Receive(b.Context())
				if err == nil {
					err = d.Ack()
				}
				if err != nil {
					b.Fatal(err)
				}
			}
			publisher.Close()
			if err := <-published; !errors.Is(err, client.ErrClosed) {
				b.Fatal(err)
			}
		})
	}
}
