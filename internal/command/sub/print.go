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
	"example.com/mq/internal/payload/format"
	"example.com/mq/internal/payload/record"
	"example.com/mq/internal/text/words"
	"example.com/mq/pkg/client"
)

var errUnexpected = errors.New("a message came, and --expect-none allows none")

// chooseFormat returns the format that the flags ask for. That of --message-rate
// prints until ctx ends, and calls fail if it cannot.
func (r *run) chooseFormat(ctx context.Context, fail func(error)) format.Func {
	write := r.DefaultFormat()
	switch {
	case r.MessageRate:
		return format.Rate(ctx, r.Stdout, fail)
	case r.JSON:
		write = func(w *bufio.Writer, d *client.Delivery) { record.Write(r.Stdout.JSON(w), d, record.Decoding{}, time.Now()) }
	case r.Watch:
		fmt.Fprint(r.Stdout, format.WatchHeader(cmp.Or(r.Target.Endpoint.Socket, r.Target.Endpoint.Host)))
		write = format.Watch(r.PlainFormat())
	}
	if r.Chance > 0 {
		write = format.Sample(write, r.Chance)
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
	if r.Idle > 0 {
		loop.WhileIdle = func(ctx context.Context) error { return r.awaitQuiet(ctx, r.Idle) }
	}
	if r.RemoveRetained {
		r.removePrinted(loop)
	}
}

// reportDeliveries tells --why of each message, and whether -R or -T leaves it out.
// So the loop must have no other filter yet.
func (r *run) reportDeliveries(loop *consume.Loop) {
	observe, filters := loop.Observe, loop.MessageFilters
	loop.Observe = func(m consume.Message, decision consume.Decision) {
		if observe != nil {
			observe(m, decision)
		}
		r.explainer.Received(m.Delivery, consume.Decide(filters, m) == consume.Skip)
	}
}

// removePrinted has each retained message cleared, but only once it has been flushed.
func (r *run) removePrinted(loop *consume.Loop) {
	var topics []string
	handle := loop.Handle
	loop.Handle = func(m consume.Message) consume.Ack {
		// With --retain-as-published, each removal comes back as an empty retained message.
		if m.Retain && len(m.Payload) > 0 {
			topics = append(topics, m.Topic)
		}
		return handle(m)
	}
	loop.AfterBatch = func() {
		r.remover.add(r.printer.Client, topics, r.fail)
		topics = nil
	}
}

// printAll returns nil when the last message that was asked for has been printed.
func (r *run) printAll(ctx context.Context) error {
	if r.SubscribeOnly {
		return nil
	}
	err := r.printer.Loop.Run(ctx)
	if err == nil && r.ExpectNone {
		return errUnexpected
	}
	return err
}

func (r *run) reportGrants(grants []client.Grant) {
	c := r.printer.Client
	if r.Stderr.ForPeople && r.Stdout.ForPeople && len(grants) > 0 && !r.Watch {
		filters := strings.Join(words.Strings(r.Filters), ", ")
		r.Stderr.Status("subscribed to %s at %s, with MQTT %v", filters, c.Address(), c.Version())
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
