package cmd

import (
	"fmt"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"example.com/mq/internal/command/rr"
	"example.com/mq/internal/process/child"
	"example.com/mq/pkg/match"
)

type rrOptions struct {
	*streams
	connect connectOptions
	send    sendOptions
	receive receiveOptions
	rr.Options
}

func newRR(io *streams) *cobra.Command {
	o := &rrOptions{streams: io}
	o.receive.Options = &o.Options.Options
	command := &cobra.Command{
		Use:   "rr [flags] -e RESPONSE-TOPIC [TOPIC [MESSAGE]]",
		Short: "Send a request, and print the response",
		Long: `Subscribe to a response topic, publish a request that names it, and print the
first message that comes back, as mosquitto_rr does.

Exits 0 with a response, 1 on a failure, 27 when -W runs out, and with the
broker's reason code when it refuses.`,
		Example: `  mq rr -e replies/me -W 5 lamp/get state
  mq rr -e replies/me --encode cbor --decode cbor --select .level lamp/get '{"id": 7}'
  mq rr -e replies/me -t resize -f photo.jpg -D publish correlation-data 42 -N > small.jpg`,
		RunE: func(c *cobra.Command, args []string) error { return o.run(c.Flags(), args) },
	}
	flags := command.Flags()
	flags.StringVarP(&o.ResponseTopic, "response-topic", "e", "", "the `topic` to be answered on")
	o.send.register(flags)
	o.receive.register(flags)
	flags.BoolVar(&o.ShowLatency, "latency", false, "also print how long the response took")
	payload := &o.receive.payload
	payload.registerEncode(flags)
	o.receive.registerContent(flags)
	payload.registerSchema(io, flags)
	flags.StringVar(&payload.responseType, "response-type", "", "the `name` of the response's type, if it is not that of --schema-type")
	startGroup(flags, "encode", "Payloads")
	startGroup(flags, "response-topic", "Request")
	startGroup(flags, "timeout", "Response")
	o.connect.register(io, flags)
	o.connect.registerReplyTimeout()
	return command
}

func (o *rrOptions) run(flags *pflag.FlagSet, args []string) error {
	if err := o.checkFlags(flags, args); err != nil {
		return err
	}
	if err := o.send.readPayload(o.in); err != nil {
		return err
	}
	if err := o.encodeRequest(); err != nil {
		return err
	}
	if err := o.receive.open(&o.connect); err != nil {
		return err
	}
	o.Request = o.send.message
	ctx, cancel := child.Interruptible()
	defer cancel(nil)
	return rr.Run(ctx, o.Options)
}

func (o *rrOptions) encodeRequest() error {
	encoder, err := o.receive.payload.encoder()
	if encoder == nil || err != nil {
		return err
	}
	request := &o.send.message
	if encoder.TakesJSON() {
		if err := o.send.readAsText(); err != nil {
			return err
		}
	}
	encoded, err := encoder.Encode(request.Topic, request.Properties.ContentType, request.Payload)
	request.Payload, request.DefaultContentType = encoded.Payload, encoded.ContentType
	return err
}

func (o *rrOptions) checkFlags(flags *pflag.FlagSet, args []string) error {
	if err := exclusive(flags, "message", "file", "stdin-file", "null-message"); err != nil {
		return err
	}
	if err := exclusive(flags, "encode", "null-message"); err != nil {
		return err
	}
	if err := o.connect.prepare(receiveNeedsV5, "unsubscribe"); err != nil {
		return err
	}
	if !flags.Changed("response-topic") || o.connect.properties.Publish.ResponseTopic != "" {
		return usagef("give the response topic once, with -e")
	}
	if err := match.CheckPublish(o.ResponseTopic); err != nil {
		return fmt.Errorf("-e: %w", err)
	}
	return o.send.prepare(&o.connect, args, false)
}
