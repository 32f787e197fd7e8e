// Package bench is the work of mq bench: it puts a load on a broker, and accounts
// for every message.
//
// A load is the work of one run, and a scenario is a named shape of load. A flow
// carries the messages of every scenario but conns. Its window bounds those that
// are published and not yet delivered, and its tracker counts what arrives.
//
// It speaks internal/mqtt/wire in batches, and not pkg/client. A generator has to be
// cheaper than the broker that it measures.
package bench

import (
	"cmp"
	"context"
	"crypto/rand"
	"strings"
	"sync/atomic"

	"example.com/mq/internal/connect/target"
)

// Options says where to run a load.
type Options struct {
	Load
	Target *target.Target
	// Done counts deliveries or connections, as they happen.
	Done *atomic.Int64
	// Started is called when the clock starts, once every client is ready.
	Started func()
}

// Run puts the load on the broker. It returns a report once the clock has started, even with an error.
func Run(ctx context.Context, o Options) (*Report, error) {
	name := strings.ToLower(rand.Text()[:6])
	pool, err := newConnPool(ctx, o.Target, name)
	if err != nil {
		return nil, err
	}
	defer pool.close()
	if o.Scenario == Connections {
		return connectAll(ctx, o, pool)
	}
	f := newFlow(o, pool, o.Prefix+"/"+name)
	if err := f.prepare(ctx, name); err != nil {
		return nil, cmp.Or(context.Cause(ctx), err)
	}
	return f.run(ctx)
}
