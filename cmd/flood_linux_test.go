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
func TestNewcomerGetsInBesideAFlood(t *testing.T) {
	const megabytes = 200
	megabyte := bytes.Repeat((&wire.Publish{Topic: "f"}).Append(nil, wire.V311), 200_000)
	ping := (&wire.Ping{Type: wire.TypePingreq}).Append(nil, wire.V311)
	for name, cores := range map[string]string{"one core": "1", "two cores": "2"} {
		t.Run(name, func(t *testing.T) {
			serve := exec.Command("mq", "serve", "-p", "0")
			serve.Env = append(os.Environ(), "GOMAXPROCS="+cores)
			broker := testpeer.Start(t, serve)
			r := rogue{t, await(t, &broker.Stderr, `127\.0\.0\.1:(\d+)\n`, 1)[1]}
			flood, _ := r.join("flood", false)
			for range 2000 { // a broker that is nearly idle lets the runtime's monitor sleep
				_, _ = flood.Write(ping) // the read tells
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
					if sent.Add(1) == 10 {
						close(begun)
					}
				}
			}()
			<-begun
			r.join("newcomer", false)
			if sent.Load() == megabytes {
				t.Error("the CONNACK came only after the flood")
			}
		})
	}
}
