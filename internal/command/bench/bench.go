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

	"example.com/mq/internal/connect/target"
	"example.com/mq/internal/process/heap"
	"example.com/mq/internal/ui"
)

// Options says where to run a load, and how to show the result.
type Options struct {
	Load
	Target *target.Target
	ui.Streams
	JSON bool

	// progress counts deliveries or connections, as they happen.
	progress *ui.Progress
	// showProgress is called when the clock starts, once every client is ready.
	showProgress func()
}

// Run puts the load on the broker. Once the clock has started it prints a report, even if it then fails.
func Run(ctx context.Context, o Options) error {
	heap.Pace()
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	if hosted := o.Target.Hosted; hosted != nil {
		hosted.Accept(cancel)
		if err := o.Target.UseListener(); err != nil {
			return err
		}
	}
	o.progress = &ui.Progress{Duration: o.Duration}
	stopProgress := func() {}
	o.showProgress = func() { stopProgress = o.Stderr.ShowProgress(o.progress) }
	report, err := measure(ctx, o)
	stopProgress()
	if report == nil {
		return cmp.Or(context.Cause(ctx), err)
	}
	printErr := o.print(report)
	return cmp.Or(printErr, err)
}

// measure returns a report once the clock has started, even with an error.
func measure(ctx context.Context, o Options) (*Report, error) {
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
