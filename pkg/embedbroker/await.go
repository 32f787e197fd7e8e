package embedbroker

import "context"

// Await returns when ready is true of the broker's figures, or with the cause of
// ctx's end. It lets a test wait for an event instead of sleeping. While it waits,
// ready is called after every change with the broker locked, so it must be quick,
// and must neither call the broker nor keep the figures.
func (b *Broker) Await(ctx context.Context, ready func(Stats) bool) error {
	stats := newStats()
	return b.mu.await(ctx, func() bool {
		stats.update(b.router.Stats())
		return ready(stats)
	})
}

// AwaitSubscriber returns when some subscription matches topic, or with the cause of ctx's end.
func (b *Broker) AwaitSubscriber(ctx context.Context, topic string) error {
	return b.mu.await(ctx, func() bool { return b.router.HasSubscriber(topic) })
}
