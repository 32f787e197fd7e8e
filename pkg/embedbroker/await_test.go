package embedbroker_test

import (
	"context"
	"testing"

	"example.com/mq/internal/mqtt/wire"
)

func TestAwaitSubscriberWaitsForAMatch(t *testing.T) {
	simulate(t, wire.V5, config{}, func(r *rig) {
		ctx, cancel := context.WithCancel(r.Context())
		wanted, never := make(chan error, 1), make(chan error, 1)
		go func() { wanted <- r.broker.AwaitSubscriber(ctx, "jobs") }()
		go func() { never <- r.broker.AwaitSubscriber(ctx, "$SYS/x") }()
		c := r.subscriber("c", "other/#", 0)
		r.equal("has returned", len(wanted), 0)
		c.subscribe("$share/g/#", 0)
		r.equal("a match", <-wanted, nil)
		cancel()
		r.equal("no match", <-never, context.Canceled)
	})
}
