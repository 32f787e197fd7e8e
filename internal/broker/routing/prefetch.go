package routing

import "runtime"

// largeIndex is about where the routes outgrow a core's own cache.
const largeIndex = 2000

// WantsPrefetch reports whether there are enough routes for Prefetch to pay.
func (r *Router) WantsPrefetch() bool { return r.routes.index.Len() >= largeIndex }

// Prefetch brings the routes of some topics into the processor's cache, all at once. That
// saves a pipelining publisher most of the waits for memory that a large index costs.
func (r *Router) Prefetch(topics []string) {
	t := &r.routes
	t.matches = t.index.Prefetch(t.matches[:0], topics)
	for _, route := range t.matches {
		runtime.KeepAlive(route.subscriptions[0].QoS)
	}
}
