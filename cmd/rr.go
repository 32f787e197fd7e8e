package cmd

import (
	"cmp"
	"fmt"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"example.com/mq/internal/command/pub"
	"example.com/mq/internal/command/sub"
	"example.com/mq/pkg/match"
)

type rrOptions struct {
	*streams
	connect connectOptions
	send    sendOptions
	receiveOptions
	responseTopic string
	latency       bool
}

func newRR(io *streams) *cobra.Command {
	o := &rrOptions{streams: io}
	command := &cobra.Command{
		Use:   "rr [flags] -e RESPONSE-TOPIC [TOPIC [MESSAGE]]",
		Short: "Send a request, and print the response",
		Long: `Subscribe to a response topic, publish a request that names it, and print the
first message that comes back, as mosquitto_rr does.

Exits 0 with a response, 1 on a failure, 27 when -W runs out, and with the
broker's reason code when it refuses.`,
		Example: `  mq rr -e replies/me -W 5 lamp/get state
  mq rr -e replies/me -t resize -f photo.jpg -D publish correlation-data 42 -N > small.jpg`,
		RunE: func(c *cobra.Command, args []string) error { return o.run(c.Flags(), args) },
	}
	flags := command.Flags()
	flags.StringVarP(&o.responseTopic, "response-topic", "e", "", "the `topic` to be answered on")
	o.send.register(flags)
	o.register(flags)
	flags.BoolVar(&o.latency, "latency", false, "also print how long the response took")
	startGroup(flags, "response-topic", "Request")
	startGroup(flags, "timeout", "Response")
	o.connect.register(io, flags)
	o.connect.registerReplyTimeout()
	return command
}

func (o *rrOptions) run(flags *pflag.FlagSet, args []string) error {
	if err := cmp.Or(exclusive(flags, "message", "file", "stdin-file", "null-message"), o.connect.prepare(receiveNeedsV5, "unsubscribe")); err != nil {
		return err
	}
	if !flags.Changed("response-topic") || o.connect.properties.Publish.ResponseTopic != "" {
		return usagef("give the response topic once, with -e")
	}
	if err := match.CheckPublish(o.responseTopic); err != nil {
		return fmt.Errorf("-e: %w", err)
	}
	if err := o.send.prepare(&o.connect, args, false); err != nil {
		return err
	}
	if err := o.send.readPayload(o.in); err != nil {
		return err
	}
	ctx, cancel, err := o.start(&o.connect)
	if err != nil {
		return err
	}
	defer cancel(nil)
	if o.connect.log != nil {
		o.connect.log.HideDisconnect = true
	}
	// A response that is published during an outage would never come.
	o.Target.Config.NoReconnect = !o.connect.persistent
	o.Filters, o.Template.QoS, o.Format = []match.Filter{match.MustParse(o.responseTopic)}, o.send.message.QoS, o.defaultFormat(o.streams)
	request := sub.Request{Message: o.send.message, Unheard: o.reportUnheard}
	if err = o.connect.log.Finish(ctx, request.Run(ctx, o.Options)); err == nil && o.latency {
		_, err = fmt.Fprint(o.out, request.Latency())
	}
	return err
}

func (o *rrOptions) reportUnheard(address string) {
	if o.Target.FailsOver() {
		o.err.Warn("%s", pub.Unheard(o.send.message.Topic, address))
	} else {
		o.err.Warn("nobody subscribes to %.200q", o.send.message.Topic)
	}
}
