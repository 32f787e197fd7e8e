package sub

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"example.com/mq/internal/consume"
	"example.com/mq/internal/consume/printer"
	"example.com/mq/internal/payload/format"
	"example.com/mq/internal/payload/record"
	"example.com/mq/internal/text/words"
	"example.com/mq/pkg/client"
)

var errUnexpected = errors.New("a message came, and --expect-none allows none")

// chooseFormat returns the format that the flags ask for. That of --message-rate
// prints until ctx ends, and calls fail if it cannot.
func (r *run) chooseFormat(ctx context.Context, fail func(error)) printer.WriteFunc {
	write := r.WithContent(r.DefaultFormat())
	switch {
	case r.MessageRate:
		return r.WithContent(format.Rate(ctx, r.Stdout, fail))
	case r.JSON:
		write = func(w *bufio.Writer, m consume.Message) {
			record.Write(r.Stdout.JSON(w), m.Delivery, m.Decoding(), time.Now())
		}
	case r.Watch:
		fmt.Fprint(r.Stdout, format.WatchHeader(cmp.Or(r.Target.Endpoint.Socket, r.Target.Endpoint.Host)))
		write = r.WithContent(format.Watch(r.PlainFormat()))
	}
	if r.Chance > 0 {
		write = format.Sample(write, r.Chance)
	}
	if r.DryRun {
		return r.onlyRemovable(write)
	}
	return write
}

// extendLoop adds to the printer's loop what only mq sub has.
func (r *run) extendLoop() {
	loop := &r.printer.Loop
	if r.explainer != nil {
		r.reportDeliveries(loop)
	}
	if r.RetainedOnly { // it comes first, since a live message ends the run even if -T matches it
		loop.MessageFilters = slices.Concat([]consume.MessageFilter{consume.RetainedOnly(r.Target.Config.Persistent)}, loop.MessageFilters)
	}
	if r.Idle > 0 && !r.silenceHasTraffic() {
		loop.WhileIdle = func(ctx context.Context) error { return r.awaitQuiet(ctx, r.Idle) }
	}
	if r.RemoveRetained && !r.DryRun {
		r.removePrinted(loop)
	}
	loop.OnFailure = r.onFailure
}

// onFailure decides on a message that cannot be decoded, or on which an expression has failed.
func (r *run) onFailure(m consume.Message) consume.Decision {
	if r.ExpectNone {
		r.unjudged = fmt.Errorf("--expect-none cannot pass over %w", m.Failure())
		return consume.Stop
	}
	decision := r.ReportAndGoOn(m)
	if r.JSON && r.Content.Where == nil { // a recording loses nothing, and its line has the error
		return consume.Keep
	}
	return decision
}

// reportDeliveries tells --why of each message, and whether -R, -T or its content leaves it out.
// So the loop must have no other filter yet.
func (r *run) reportDeliveries(loop *consume.Loop) {
	observe, filters := loop.Observe, loop.MessageFilters
	loop.Observe = func(m consume.Message, decision consume.Decision) {
		if observe != nil {
			observe(m, decision)
		}
		if decision != consume.Reject {
			decision = consume.Decide(filters, m)
		}
		r.explainer.Received(m.Delivery, decision)
	}
}

// removePrinted has each retained message cleared, but only once it has been flushed.
func (r *run) removePrinted(loop *consume.Loop) {
	var topics []string
	handle := loop.Handle
	loop.Handle = func(m consume.Message) consume.Ack {
		if r.isRemovable(m) {
			topics = append(topics, m.Topic)
		}
		return handle(m)
	}
	loop.AfterBatch = func() {
		r.remover.add(r.printer.Client, topics, r.fail)
		topics = nil
	}
	if r.Content.CanSkip() {
		r.skipOwnRemovals(loop)
	}
}

// skipOwnRemovals leaves out the empty message that comes back for each removal, since it is in no format.
func (r *run) skipOwnRemovals(loop *consume.Loop) {
	removed := map[string]bool{}
	handle := loop.Handle
	loop.Handle = func(m consume.Message) consume.Ack {
		if r.isRemovable(m) {
			removed[m.Topic] = true
		}
		return handle(m)
	}
	loop.MessageFilters = append(loop.MessageFilters, func(m consume.Message) consume.Decision {
		if len(m.Payload) == 0 && removed[m.Topic] {
			return consume.Skip
		}
		return consume.Keep
	})
}

func (r *run) isRemovable(m consume.Message) bool {
	isPrinted := r.Content.Select == nil || len(m.Selected) > 0
	// With --retain-as-published, each removal comes back as an empty retained message.
	return m.Retain && len(m.Payload) > 0 && isPrinted
}

// onlyRemovable is for --dry-run. Live messages still count for -C, as they would without it.
func (r *run) onlyRemovable(write printer.WriteFunc) printer.WriteFunc {
	return func(w *bufio.Writer, m consume.Message) {
		if r.isRemovable(m) {
			write(w, m)
		}
	}
}

// printAll returns nil when the last message that was asked for has been printed.
func (r *run) printAll(ctx context.Context) error {
	if r.SubscribeOnly {
		return nil
	}
	var err error
	if r.silenceHasTraffic() {
		err = r.printUntilQuiet(ctx, cmp.Or(r.Idle, r.Timeout))
	} else {
		err = r.printer.Loop.Run(ctx)
	}
	if err == nil && r.ExpectNone {
		return cmp.Or(r.unjudged, errUnexpected)
	}
	return err
}

func (r *run) reportGrants(grants []client.Grant) {
	c := r.printer.Client
	if r.Stderr.ForPeople && r.Stdout.ForPeople && len(grants) > 0 && !r.Watch {
		filters := strings.Join(words.Strings(r.Filters), ", ")
		r.Stderr.Status("subscribed to %s at %s, with MQTT %v", filters, c.Address(), c.Version())
	}
	if r.DryRun && r.Stderr.ForPeople {
		r.Stderr.Status("this is a dry run: it prints what it would clear, and clears nothing")
	}
	for i, grant := range grants {
		if grant.QoS >= r.Template.QoS {
			continue
		}
		reason := ""
		if grant.QoS == c.Limits().MaxQoS {
			reason = ": it announced that as its highest, so mq asked for no more"
		}
		r.Stderr.Warn("the broker lowered %.200q to QoS %d%s", r.Filters[i], grant.QoS, reason)
	}
}

// reportOutage says, after a reconnect, which messages are missed or repeated.
func (r *run) reportOutage(resumed bool) {
	switch {
	case !resumed && r.Target.Config.Persistent:
		r.Stderr.Warn("the broker does not have the session, so messages published during the outage were missed")
	case !resumed || r.Template.QoS == 0:
		r.Stderr.Warn("messages published during the outage were missed; -q 1 with -c and -i has the broker keep them")
	}
	if r.Target.FailsOver() {
		r.Stderr.Warn("retained messages, and the last ones before the outage, may come again")
	}
}
