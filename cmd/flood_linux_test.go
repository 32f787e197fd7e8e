package cmd_test

import (
	"bytes"
	"io"
	"os"
	"os/exec"
	"sync/atomic"
	"testing"

	"example.com/mq/internal/mqtt/wire"
	"example.com/mq/internal/testpeer"
)

// A flood that nobody receives never makes its reader wait, and wakes no other goroutine.
// The broker is a process of its own, since a test's own work would hide that.
func TestNewClientConnectsDuringAFlood(t *testing.T) {
	const megabytes = 200
	megabyte := bytes.Repeat((&wire.Publish{Topic: "f"}).Append(nil, wire.V311), 200_000)
	ping := (&wire.Ping{Type: wire.TypePingreq}).Append(nil, wire.V311)
	for name, cores := range map[string]string{"one core": "1", "two cores": "2"} {
		t.Run(name, func(t *testing.T) {
			serve := exec.Command("mq", "serve", "-p", "0")
			serve.Env = append(os.Environ(), "GOMAXPROCS="+cores)
			broker := testpeer.Start(t, serve)
			r := rawDialer{t, await(t, &broker.Stderr, `127\.0\.0\.1:(\d+)\n`, 1)[1]}
			flood, _ := r.connect("flood", false)
			for range 2000 { // A broker that is nearly idle lets the Go runtime's sysmon thread sleep.
				_, _ = flood.Write(ping) // The read reports a failure.
				_, err := io.ReadFull(flood, make([]byte, 2))
				if err != nil {
					t.Fatal(err)
				}
			}

			var sent atomic.Int32
			begun := make(chan struct{})
			go func() {
				for sent.Load() < megabytes {
					_, _ = flood.Write(megabyte) // it fails once the test has ended
					n := sent.Add(1)
					if n == 10 {
						close(begun)
					}
				}
			}()
			<-begun
			r.connect("new-client", false)
			if sent.Load() == megabytes {
				t.Error("the CONNACK came only after the flood")
			}
		})
	}
}
