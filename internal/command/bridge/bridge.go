// Package bridge is mq bridge. The forwarding itself is in internal/consume/forward,
// since mq serve has bridges too.
package bridge

import (
	"context"
	"time"

	"example.com/mq/internal/consume"
	"example.com/mq/internal/consume/forward"
	"example.com/mq/internal/process/child"
	"example.com/mq/internal/process/heap"
	"example.com/mq/internal/ui"
	"example.com/mq/pkg/client"
)

// Options say what to forward, and when to stop.
type Options struct {
	forward.Options // Run sets Warn and OnSubscribed
	OnReady         string
	Timeout         time.Duration
	Stderr          *ui.Output
}

// Run forwards until Count is reached or something fails. When drain ends it finishes
// the messages that it has. When stop ends it gives up on them.
func Run(drain, stop context.Context, o Options) error {
	heap.Pace()
	if o.Timeout > 0 {
		var cancel context.CancelFunc
		stop, cancel = context.WithTimeoutCause(stop, o.Timeout, consume.TimedOut(o.Timeout))
		defer cancel()
	}
	// A failed hook ends the bridge as a signal does, but is then the outcome.
	ending, end := context.WithCancelCause(stop)
	defer end(nil)
	forgetDrain := context.AfterFunc(drain, func() { end(context.Cause(drain)) })
	defer forgetDrain()
	hookFailure := make(chan error, 1)
	hook := child.NewHook(o.OnReady)
	defer hook.Stop()

	o.Warn = o.Stderr.Warn
	o.OnSubscribed = func(from *client.Client) {
		o.announce(from)
		hook.Start(o.From.Target.Environment(from), func(err error) {
			hookFailure <- err
			end(err)
		})
	}
	err := forward.Run(ending, stop, o.Options)
	switch {
	case err != nil:
		return err
	case len(hookFailure) > 0:
		return <-hookFailure
	case o.Count > 0:
		return consume.AwaitHook(ending, hook)
	}
	return nil
}

func (o *Options) announce(from *client.Client) {
	const missed = "no persistent session: what is published while the bridge is away is missed"
	switch config := o.From.Target.Config; {
	case !config.Persistent:
		o.Stderr.Warn("%s; -i NAME keeps it", missed)
	case config.SessionExpiry < 0:
		o.Stderr.Warn("%s, since -x is 0", missed)
	}
	if !o.Stderr.ForPeople {
		return
	}
	for _, r := range o.From.Routes {
		o.describe(r, from.Address(), o.To.Target.Config.Address)
	}
	for _, r := range o.To.Routes {
		o.describe(r, o.To.Target.Config.Address, from.Address())
	}
}

func (o *Options) describe(r forward.Route, source, target string) {
	renamed := ""
	if back, err := r.Reverse(); err == nil && r.Strip != r.Add {
		renamed = " as " + back.Filter.String()
	}
	o.Stderr.Status("forwarding %s from %s to %s%s", r.Filter, source, target, renamed)
}
