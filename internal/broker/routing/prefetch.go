package embedbroker

import (
	"runtime"

	"example.com/mq/internal/mqtt/wire"
)

const (
	// largeIndex is about where the routes outgrow a core's own cache.
	largeIndex = 2000
	// lookahead is how many packets' routes are fetched from memory at once.
	lookahead = 32
)

// prefetchRoutes saves a pipelining publisher most of the waits for memory that a large index costs.
func (b *Broker) prefetchRoutes(batch []inbound) {
	if b.routes.Len() < largeIndex || len(batch) < lookahead/8 {
		return
	}
	topics := make([]string, 0, lookahead)
	for i := range min(len(batch), lookahead) {
		if p := &batch[i]; p.kind == wire.TypePublish {
			topics = append(topics, p.publish.message.topic)
		}
	}
	s := &b.scratch
	s.routes = b.routes.Prefetch(s.routes[:0], topics)
	for _, r := range s.routes {
		runtime.KeepAlive(r.subscriptions[0].qos)
	}
}
