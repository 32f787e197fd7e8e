package cmd

import (
	"cmp"
	"errors"
	"math"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"example.com/mq/internal/command/pub"
	"example.com/mq/internal/connect/debuglog"
	"example.com/mq/internal/connect/target"
	"example.com/mq/internal/process/child"
	"example.com/mq/internal/ui"
)

// maxClients is more than the local ports that one machine has for a broker.
const maxClients = 100_000

type pubOptions struct {
	*streams
	connect connectOptions
	sendOptions
	payload      payloadOptions
	generate     string
	byLine, json bool
	speed        float64
	clients      int
	repeat       int
	repeatDelay  time.Duration
}

func newPub(io *streams) *cobra.Command {
	o := &pubOptions{streams: io, repeat: 1}
	command := &cobra.Command{
		Use:   "pub [flags] [TOPIC [MESSAGE]]",
		Short: "Publish messages, and check that the broker took them",
		Long: `Publish a message, a file or each line of standard input, as mosquitto_pub does.
--encode converts each message from JSON, but not the will.

Exits 0 only when everything was confirmed, 1 on a failure, and with the broker's
reason code when it refuses.`,
		Example: `  mq pub home/hall/light on
  mq pub -r -q 1 -t config/thermostat -f settings.json
  mq pub -r -n config/thermostat
  seq 1000 | mq pub -q 1 -l jobs
  mq pub --encode cbor sensors/7 '{"temp": 21.5}'
  mq pub --clients 100 'sensors/{client}' --generate '{temp: (20 + random)}'
  mq pub --json --speed 10 < traffic.jsonl`,
		RunE: func(c *cobra.Command, args []string) error { return o.run(c.Flags(), args) },
	}
	flags := command.Flags()
	o.register(flags)
	flags.BoolVarP(&o.message.Retain, "retain", "r", false, "have the broker keep the message for later subscribers; with -n, clear it")
	flags.BoolVarP(&o.byLine, "stdin-line", "l", false, "send each line of standard input")
	flags.BoolVar(&o.json, "json", false, "replay what 'mq sub --json' or 'mq tree --json' wrote, from standard input")
	flags.Var(decimal(&o.speed, 1e-6, math.MaxFloat64), "speed", "with --json: keep the recorded gaps, this many `times` faster")
	flags.Var(number(&o.repeat, 1, noLimit), "repeat", "send the message `n` times")
	flags.Var(value[time.Duration]{target: &o.repeatDelay, parse: parseDuration}, "repeat-delay",
		"pause for this `duration` between repeats")
	flags.StringVar(&o.generate, "generate", "", "make each payload with this jq `expression`, from $client, $n and random")
	flags.Var(number(&o.clients, 1, maxClients), "clients",
		"publish from `n` connections; {client} in the id, topic, message and will becomes 1 to n")
	o.payload.registerEncode(flags)
	o.payload.registerSchema(io, flags)
	startGroup(flags, "topic", "Message")
	startGroup(flags, "encode", "Encoding")
	startGroup(flags, "stdin-line", "Many messages")
	o.connect.register(io, flags)
	o.connect.registerServe()
	return command
}

func (o *pubOptions) run(flags *pflag.FlagSet, args []string) error {
	if err := o.checkFlags(flags, args); err != nil {
		return err
	}
	template, err := o.template(flags)
	if err != nil {
		return err
	}
	t, newLog, err := o.open()
	if err != nil {
		return err
	}
	defer t.Close()
	ctx, cancel := child.Interruptible()
	defer cancel(nil)
	err = pub.Run(ctx, pub.Options{
		Target: t, Streams: o.standard(), Log: o.connect.log, Clients: o.clients, NewLog: newLog,
		Template: template, Repeat: o.repeat, RepeatDelay: o.repeatDelay, PayloadWasRead: o.payloadWasRead(),
		Lines: o.byLine, Replay: o.json, Speed: o.speed,
	})
	if errors.Is(err, pub.ErrLinesSkipped) { // each has been reported
		return statusNo
	}
	return err
}

func (o *pubOptions) open() (t *target.Target, newLog func() *debuglog.Log, err error) {
	if o.clients > 0 {
		return o.connect.openWithOwnLogs()
	}
	t, err = o.connect.open()
	return t, nil, err
}

// template reads the payload last, so that a mistake in the rest shows without a wait for input.
func (o *pubOptions) template(flags *pflag.FlagSet) (t pub.Template, err error) {
	t.Encoder, err = o.payload.encoder()
	if err == nil && flags.Changed("generate") {
		t.Generator, err = o.payload.compile("--generate", o.generate, pub.Variables())
	}
	if err == nil {
		err = o.readPayload(o.in)
	}
	if err == nil && t.TakesJSON() {
		err = o.readAsText()
	}
	t.Message = o.message
	return t, err
}

func (o *pubOptions) checkFlags(flags *pflag.FlagSet, args []string) error {
	err := cmp.Or(
		exclusive(flags, "message", "file", "stdin-file", "stdin-line", "null-message", "json", "generate"),
		exclusive(flags, "encode", "null-message"),
		exclusive(flags, "encode", "json"),
		exclusive(flags, "clients", "stdin-line", "json"),
		exclusive(flags, "repeat", "stdin-line", "json"),
	)
	if err != nil {
		return err
	}
	if err := o.connect.prepare(nil, "subscribe", "unsubscribe"); err != nil {
		return err
	}
	if err := o.checkClients(); err != nil {
		return err
	}
	switch {
	case flags.Changed("repeat-delay") && !flags.Changed("repeat"):
		return usagef("--repeat-delay needs --repeat")
	case o.speed > 0 && !o.json:
		return usagef("--speed needs --json")
	case !o.json:
		return o.prepare(&o.connect, args, o.byLine || flags.Changed("generate"))
	case len(args) > 0, len(given(flags, "topic", "qos", "retain")) > 0,
		o.connect.properties.Has("publish"), cmp.Or(o.connect.urlTopic...) != "":
		return usagef("with --json, each line has its own topic, QoS, retain flag and properties")
	}
	return nil
}

func (o *pubOptions) checkClients() error {
	flag, id := "-i", o.connect.clientID
	if o.connect.flags.Changed("id-prefix") {
		flag, id = "-I", o.connect.idPrefix
	}
	hasID := id != "" || flag == "-I"
	switch {
	case o.clients > 0 && o.connect.serve:
		return usagef("--clients and --serve cannot be used together; start a broker with 'mq serve' first")
	case o.clients > 1 && hasID && !strings.Contains(id, pub.Placeholder):
		return usagef("%d clients with one id would disconnect each other; give each its own with %s %s",
			o.clients, flag, ui.ShellQuote(id+"-"+pub.Placeholder))
	}
	return nil
}
