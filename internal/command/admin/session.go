package admin

import (
	"context"
	"fmt"

	"example.com/mq/internal/connect/adminapi"
	"example.com/mq/internal/ui"
)

// Kick ends a client's connection. It asks first only if messages would be lost, and there is someone to ask.
func (c Command) Kick(ctx context.Context, id string, o ChangeOptions) error {
	return c.end(ctx, id, o, ending{
		send:     c.Socket.Kick,
		headline: wording{"kicking %q would", "kicked %q"},
		question: "Kick it?",
	})
}

// Forget ends a session, once the user has agreed to what that loses.
func (c Command) Forget(ctx context.Context, id string, o ChangeOptions) error {
	return c.end(ctx, id, o, ending{
		send:         c.Socket.Forget,
		headline:     wording{"forgetting %q would", "forgot %q"},
		question:     "Forget it?",
		needsConsent: true,
	})
}

// An ending is a verb that ends a connection or a session.
type ending struct {
	send     func(ctx context.Context, id string, dryRun bool) (adminapi.Outcome, error)
	headline wording
	question string
	// needsConsent is for a verb whose purpose is the loss. For any other, a loss is a side effect to warn of.
	needsConsent bool
}

func (c Command) end(ctx context.Context, id string, o ChangeOptions, verb ending) error {
	preview, err := verb.send(ctx, id, true)
	if err != nil {
		return err
	}
	plan := c.describe(preview, verb.headline, true)
	if o.DryRun {
		return c.finish(plan, preview, o)
	}
	asks := !o.Yes && (verb.needsConsent || lost(preview)+preview.AtRisk > 0 && c.canAsk())
	if asks {
		if err := c.confirm(ctx, plan, verb.question); err != nil {
			return err
		}
	}
	outcome, err := verb.send(ctx, id, false)
	if err != nil {
		return err
	}
	err = c.finish(c.describe(outcome, verb.headline, false), outcome, o)
	if asks {
		c.warnIfLarger(lost(outcome), lost(preview))
	} else if !verb.needsConsent && lost(outcome) > 0 {
		c.Stderr.Warn("the kick lost %s, since %s", c.count(lost(outcome), "message"), whyLost(outcome))
	}
	return err
}

func whyLost(kick adminapi.Outcome) string {
	if kick.SessionEnds {
		return "the session was not persistent"
	}
	return "QoS 0 is not kept for a session that is offline"
}

func (c Command) finish(r report, outcome adminapi.Outcome, o ChangeOptions) error {
	c.show(r)
	if !o.JSON {
		return nil
	}
	return WriteJSON(c.Stdout, struct {
		adminapi.Outcome
		DryRun bool `json:"dry_run"`
	}{outcome, o.DryRun})
}

func lost(o adminapi.Outcome) int {
	messages := o.Dropped
	for _, g := range o.EndedGroups {
		messages += g.Dropped
	}
	return messages
}

// A wording is what a report says before a change, and after it.
type wording struct{ planned, done string }

func (w wording) in(isPlan bool) string {
	if isPlan {
		return w.planned
	}
	return w.done
}

func (c Command) describe(o adminapi.Outcome, headline wording, isPlan bool) report {
	tense := func(planned, done string) string { return wording{planned, done}.in(isPlan) }
	r := report{headline: fmt.Sprintf(headline.in(isPlan), o.ID)}
	end := tense("end", "ended")
	if o.WasConnected {
		r.note("%s its connection", end)
	}
	if o.SessionEnds {
		r.note("%s its session, with %s", end, c.count(o.Subscriptions, "subscription"))
	}
	if o.Returned > 0 {
		r.note("%s %s back to its groups", tense("give", "gave"), c.count(o.Returned, "unacknowledged message"))
	}
	if o.Kept > 0 {
		r.note("%s %s with the session until it connects again: its own, and any at QoS 2", tense("keep", "kept"), c.count(o.Kept, "message"))
	}
	drop := tense("drop", "dropped")
	if o.Dropped > 0 {
		r.loss("%s %s", drop, c.count(o.Dropped, "message"))
	}
	for _, g := range o.EndedGroups {
		if g.Dropped > 0 {
			r.loss("%s %q, which has no other member, and %s its %s", end, g.Filter, drop, c.count(g.Dropped, "message"))
		} else {
			r.note("%s %q, which has no other member", end, g.Filter)
		}
	}
	if o.HasWill && o.SessionEnds {
		r.note("%s its will", tense("publish", "published"))
	} else if o.HasWill {
		r.note("%s its will to be published, after any delay that it has", tense("leave", "left"))
	}
	if o.AtRisk > 0 {
		r.loss("%s it %s to connect again, or its session expires and %s lost", tense("leave", "left"), age(o.ExpiresAfter),
			ui.Count(o.AtRisk, "message is", "messages are"))
	} else if lost(o) == 0 {
		r.note("%s no messages", drop)
	}
	return r
}
