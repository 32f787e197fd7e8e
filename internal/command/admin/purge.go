package admin

import (
	"context"
	"fmt"

	"example.com/mq/internal/connect/adminapi"
	"example.com/mq/pkg/embedbroker"
)

// Purge drops what waits in a queue, once the user has agreed to the count.
func (c Command) Purge(ctx context.Context, q embedbroker.Queue, o ChangeOptions) error {
	preview, err := c.Socket.Purge(ctx, q, true)
	if err != nil {
		return err
	}
	nothingToAsk := preview.Dropped == 0 && !o.Yes && c.canAsk()
	if o.DryRun || nothingToAsk {
		return c.finishPurge(ctx, q, preview, o)
	}
	if !o.Yes {
		if err := c.confirm(ctx, c.describePurge(q, preview, true), "Purge it?"); err != nil {
			return err
		}
	}
	purged, err := c.Socket.Purge(ctx, q, false)
	if err != nil {
		return err
	}
	err = c.finishPurge(ctx, q, purged, o)
	if !o.Yes {
		c.warnIfLarger(purged.Dropped, preview.Dropped)
	}
	return err
}

func (c Command) finishPurge(ctx context.Context, q embedbroker.Queue, p adminapi.Purged, o ChangeOptions) (err error) {
	c.show(c.describePurge(q, p, o.DryRun))
	if !q.IsGroup && p.Dropped == 0 {
		_ = c.pointToGroups(ctx, "purge", q.Name) // The purge stands without this hint.
	}
	if o.JSON {
		return WriteJSON(c.Stdout, struct {
			adminapi.Purged
			DryRun bool `json:"dry_run"`
		}{p, o.DryRun})
	}
	if !c.Stdout.Terminal || !c.Stderr.Terminal { // or else the report has just shown it
		_, err = fmt.Fprintln(c.Stdout, p.Dropped)
	}
	return err
}

func (c Command) describePurge(q embedbroker.Queue, p adminapi.Purged, isPlan bool) report {
	r := report{headline: fmt.Sprintf(wording{"purging %q would", "purged %q"}.in(isPlan), q.Name)}
	drop := wording{"drop", "dropped"}.in(isPlan)
	if p.Dropped > 0 {
		r.loss("%s %s", drop, c.count(p.Dropped, "waiting message"))
	} else {
		r.note("%s 0 messages, since none waits", drop)
	}
	if p.InFlight > 0 {
		r.note("%s %s in flight, sent and not yet acknowledged", wording{"leave", "left"}.in(isPlan), c.count(p.InFlight, "message"))
	}
	return r
}
