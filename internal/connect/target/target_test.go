package target_test

import (
	"context"
	"net"
	"sync/atomic"
	"testing"

	"example.com/mq/internal/connect/target"
	"example.com/mq/pkg/client"
	"example.com/mq/pkg/embedbroker"
)

// pair returns a list of two brokers, "a" and "b", and the switch that takes "a" down.
func pair(t *testing.T) (*target.Target, *atomic.Bool) {
	t.Helper()
	broker, err := embedbroker.New(embedbroker.Config{})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = broker.Shutdown(t.Context()) })
	down := &atomic.Bool{}
	return &target.Target{Config: client.Config{
		Address: "a",
		Dial: func(ctx context.Context) (net.Conn, error) {
			if down.Load() {
				return nil, net.ErrClosed
			}
			return broker.DialContext(ctx)
		},
		Fallbacks: []client.Server{{Address: "b", Dial: broker.DialContext}},
	}}, down
}

func dial(t *testing.T, list *target.Target) *client.Client {
	t.Helper()
	c, err := list.Dial(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(c.Close)
	return c
}

func TestEachClientChoosesItsOwnBroker(t *testing.T) {
	list, down := pair(t)
	before := dial(t, list)
	down.Store(true)
	during := dial(t, list)
	down.Store(false)
	after := dial(t, list)
	if got := before.Address() + during.Address() + after.Address(); got != "aba" {
		t.Errorf("the clients are at %q, want aba", got)
	}
}

func TestWrapLeavesCopiesAlone(t *testing.T) {
	list, down := pair(t)
	down.Store(true)
	own := *list
	wrapped := 0
	own.Wrap(func(conn net.Conn) net.Conn {
		wrapped++
		return conn
	})
	dial(t, list)
	dial(t, &own)
	if wrapped != 1 {
		t.Errorf("%d connections were wrapped, want only the copy's", wrapped)
	}
}
