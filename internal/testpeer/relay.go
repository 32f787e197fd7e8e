package testpeer

import (
	"io"
	"net"
	"sync"
	"testing"
)

// A Relay is a fixed address for a server that restarts. It leads each connection
// to the address that the test gives it next, and until then keeps it waiting.
type Relay struct {
	Address string
	targets chan string
}

// StartRelay listens on loopback until the test ends.
func StartRelay(t testing.TB) *Relay {
	t.Helper()
	l := Listen(t)
	r := &Relay{l.Addr().String(), make(chan string, 1)}
	var running sync.WaitGroup
	running.Go(func() {
		for target := range r.targets {
			near, err := l.Accept()
			if err != nil {
				return
			}
			go forward(near, target)
		}
	})
	t.Cleanup(func() {
		_ = l.Close()
		close(r.targets)
		running.Wait()
	})
	return r
}

// Admit leads one more connection to target. It lasts until either side ends it.
func (r *Relay) Admit(target string) { r.targets <- target }

func forward(near net.Conn, target string) {
	defer near.Close()
	far, err := net.Dial("tcp", target)
	if err != nil {
		return
	}
	go func() {
		defer far.Close()
		_, _ = io.Copy(far, near)
	}()
	_, _ = io.Copy(near, far)
}
