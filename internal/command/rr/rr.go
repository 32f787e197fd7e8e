// Package rr is the work of mq rr: it subscribes to a response topic, publishes a
// request that names it, and prints the first message that comes back.
package rr

import (
	"bufio"
	"cmp"
	"context"
	"fmt"
	"time"

	"example.com/mq/internal/connect/target"
	"example.com/mq/internal/consume"
	"example.com/mq/internal/consume/printer"
	"example.com/mq/pkg/client"
	"example.com/mq/pkg/match"
)

// Options says what to ask, and how to print the response.
type Options struct {
	// Run sets the printer's Filters, Count and QoS.
	printer.Options
	Request       client.Message
	ResponseTopic string
	ShowLatency   bool
}

type run struct {
	Options
	printer        *printer.Printer
	sent, answered time.Time
	// unreadable is the failure on the response. It belongs to the loop.
	unreadable error
}

// Run returns nil when the response has been printed.
func Run(ctx context.Context, options Options) error {
	r := &run{Options: options}
	r.Filters = []match.Filter{match.MustParse(r.ResponseTopic)}
	r.Template.QoS = r.Request.QoS
	r.Count = 1
	// Without a session, a response that is published during an outage would never come.
	r.Target.Config.NoReconnect = !r.Target.Config.Persistent
	if r.Log != nil {
		r.Log.HideDisconnect = true
	}
	err := r.connectAndAsk(ctx)
	err = r.Log.Finish(ctx, err)
	if err != nil || !r.ShowLatency {
		return err
	}
	_, err = fmt.Fprint(r.Stdout, latencyLine(max(r.answered.Sub(r.sent), 0)))
	return err
}

func (r *run) connectAndAsk(ctx context.Context) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	if r.Timeout > 0 {
		// This is a timer and not a deadline, which the client would take for the time to wait for a SUBACK.
		timer := time.AfterFunc(r.Timeout, func() { cancel(consume.TimedOut(r.Timeout)) })
		defer timer.Stop()
	}
	write := r.WithContent(r.DefaultFormat())
	p, err := printer.Dial(ctx, r.Options.Options, func(w *bufio.Writer, m consume.Message) {
		r.answered = time.Now()
		write(w, m)
	})
	if err != nil {
		return err
	}
	r.printer = p
	cause := r.ask(ctx)
	_ = p.AwaitLoop(printer.WriteTimeout) // a failure of the loop is in cause already
	disconnectErr := p.Disconnect(cause, r.Request.QoS == 0)
	return cmp.Or(cause, disconnectErr)
}

// ask subscribes, publishes the request, and waits until the response is printed.
func (r *run) ask(ctx context.Context) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	r.printer.Start(ctx, cancel, r.printResponse)
	if _, err := r.printer.Subscribe(ctx); err != nil {
		return err
	}
	if err := r.publish(ctx); err != nil {
		return err
	}
	return r.printer.Wait()
}

// printResponse fails on a response that it cannot read. Under --where, the next message may be the response.
func (r *run) printResponse(ctx context.Context) error {
	loop := &r.printer.Loop
	if r.Content.Where == nil {
		loop.OnFailure = func(m consume.Message) consume.Decision {
			r.unreadable = m.Failure()
			return consume.Stop
		}
	}
	err := loop.Run(ctx)
	return cmp.Or(err, r.unreadable)
}

func (r *run) publish(ctx context.Context) error {
	c := r.printer.Client
	if c.Version() == client.V5 { // on MQTT 3 the responder must know the topic already
		r.Request.Properties.ResponseTopic = r.ResponseTopic
	}
	r.sent = time.Now()
	receipt, err := c.Publish(ctx, r.Request)
	if err != nil {
		return err
	}
	if err := receipt.Wait(ctx); err != nil {
		return err
	}
	switch {
	case receipt.Unmatched() && r.Target.FailsOver():
		r.Stderr.Warn("%s", target.UnmatchedWarning(r.Request.Topic, receipt.Address()))
	case receipt.Unmatched():
		r.Stderr.Warn("nobody subscribes to %.200q", r.Request.Topic)
	}
	return nil
}

// latencyLine writes a duration as mosquitto_rr does.
func latencyLine(d time.Duration) string {
	switch {
	case d >= time.Second:
		return fmt.Sprintf("Latency: %d.%09d\n", d/time.Second, d%time.Second)
	case d >= time.Millisecond:
		return fmt.Sprintf("Latency: %fms\n", d.Seconds()*1e3)
	case d >= time.Microsecond:
		return fmt.Sprintf("Latency: %fµs\n", d.Seconds()*1e6)
	}
	return fmt.Sprintf("Latency: %dns\n", d.Nanoseconds())
}
