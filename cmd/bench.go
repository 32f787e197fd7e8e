package cmd

import (
	"cmp"
	"math"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"example.com/mq/internal/command/bench"
	"example.com/mq/internal/process/child"
	"example.com/mq/internal/text/words"
)

type benchOptions struct {
	*streams
	connect connectOptions
	asked   bench.Load // what the flags say, which replaces the defaults of the scenario
	json    bool
}

// notForBench are the connection flags that bench's own plain clients have no use for.
var notForBench = []string{
	"disable-clean-session", "session-expiry-interval",
	"will-topic", "will-payload", "will-qos", "will-retain", propertyFlag, "debug",
}

func newBench(io *streams) *cobra.Command {
	o := &benchOptions{streams: io}
	command := &cobra.Command{
		Use:   "bench [flags] SCENARIO",
		Short: "Measure a broker's throughput, latency and losses",
		Long: `Put a load on a broker, for five seconds unless told otherwise, and account for
every message. The scenarios are:

  pipe      one publisher to one subscriber
  fanout    one publisher to 50 subscribers, who each get everything
  share     4 publishers to a shared group of 8, at QoS 1
  wild      100,000 wildcard filters on 10 subscribers; each message matches one
  latency   one message at a time
  conns     1,000 connections, opened one after another

It goes as fast as the broker does, so use --rate on one that has other users.`,
		Example: `  mq bench pipe --serve
  mq bench share -h broker.example --clients 20 --rate 5000 --duration 30s
  mq bench latency -q 1 --json | jq .latency_us.p99`,
		RunE: func(c *cobra.Command, args []string) error { return o.run(c.Flags(), args) },
	}
	flags := command.Flags()
	l := &o.asked
	flags.VarP(number(&l.QoS, 0, 2), "qos", "q", "the `qos` of messages and subscriptions")
	flags.Var(byteSize(&l.Size), "size", "the payload's `size` (default 64)")
	flags.Var(number(&l.Subscribers, 1, bench.MaxClients), "clients", "use `n` subscribers, or open n connections")
	flags.Var(number(&l.Publishers, 1, bench.MaxClients), "publishers", "use `n` publishers")
	flags.Var(number(&l.Filters, 1, bench.MaxFilters), "filters", "spread `n` filters over the subscribers of wild")
	flags.Var(decimal(&l.Rate, 0.001, math.MaxFloat64), "rate",
		"send `n` messages a second in all, and count latency from when each was due")
	flags.Var(positiveDuration(&l.Duration), "duration", "stop sending after this `duration` (default 5s)")
	flags.VarP(number(&l.Count, 1, noLimit), "count", "C", "stop sooner, after `n` messages")
	flags.Var(number(&l.Window, 0, noLimit), "window",
		"have at most `n` messages undelivered; 0 for no limit (default 1000, or 250 above QoS 0)")
	flags.StringVar(&l.Prefix, "prefix", "", "use a random branch under this `topic` (default bench)")
	flags.BoolVar(&o.json, "json", false, "print one JSON object")
	startGroup(flags, "qos", "Load")
	startGroup(flags, "json", "Output")
	command.ValidArgs = words.Of(bench.Scenarios())
	o.connect.register(io, flags)
	o.connect.registerServe()
	hide(flags, notForBench)
	flags.Lookup("serve").Usage = "measure mq's own broker, in this process, on a free port"
	return command
}

func (o *benchOptions) run(flags *pflag.FlagSet, args []string) error {
	load, err := o.load(flags, args)
	if err != nil {
		return err
	}
	if err := o.checkConnecting(flags); err != nil {
		return err
	}
	load.Prefix, err = o.prefix(flags, load)
	if err != nil {
		return err
	}
	t, err := o.connect.open()
	if err != nil {
		return err
	}
	defer t.Close()
	ctx, cancel := child.Interruptible()
	defer cancel(nil)
	return bench.Run(ctx, bench.Options{Load: load, Target: t, Streams: o.standard(), JSON: o.json})
}

// load returns the scenario's load, as the flags change it.
func (o *benchOptions) load(flags *pflag.FlagSet, args []string) (bench.Load, error) {
	if len(args) != 1 {
		return bench.Load{}, usagef("give one scenario: %s", words.Or(bench.Scenarios()))
	}
	l, err := bench.Defaults(args[0])
	if err != nil {
		return l, usageError{err}
	}
	unused := given(flags, "filters")
	switch l.Scenario {
	case bench.Wild:
		unused = nil
	case bench.Connections:
		unused = given(flags, "filters", "qos", "size", "publishers", "count", "window", "prefix", "max-inflight")
	}
	asked := &o.asked
	l.Size = cmp.Or(asked.Size, l.Size)
	l.Publishers = cmp.Or(asked.Publishers, l.Publishers)
	l.Subscribers = cmp.Or(asked.Subscribers, l.Subscribers)
	l.Filters = cmp.Or(asked.Filters, l.Filters)
	l.Duration = cmp.Or(asked.Duration, l.Duration)
	l.Rate = asked.Rate
	l.Count = asked.Count
	if flags.Changed("qos") {
		l.QoS = asked.QoS
	}
	l.Window = l.UsualWindow()
	if flags.Changed("window") {
		l.Window = asked.Window
	}
	switch {
	case len(unused) > 0:
		return l, usagef("%s has no effect in the scenario %s", unused[0], l.Scenario)
	case flags.Changed("size") && (l.Size < bench.MinSize || l.Size > bench.MaxSize):
		return l, usagef("--size must be from %d bytes, which hold a message's number and time, to %d MiB",
			bench.MinSize, bench.MaxSize>>20)
	case l.Duration > bench.MaxDuration:
		return l, usagef("--duration can be at most %v", bench.MaxDuration)
	}
	return l, nil
}

func (o *benchOptions) prefix(flags *pflag.FlagSet, load bench.Load) (string, error) {
	if load.Scenario == bench.Connections && cmp.Or(o.connect.urlTopic...) != "" {
		return "", usagef("the topic of -L has no effect in the scenario conns; end the URL at the slash")
	}
	if flags.Changed("prefix") {
		load.Prefix = o.asked.Prefix
	}
	return o.connect.prefix(load.Prefix, given(flags, "prefix"))
}

func (o *benchOptions) checkConnecting(flags *pflag.FlagSet) error {
	if found := given(flags, notForBench...); len(found) > 0 {
		return usagef("%s cannot be used with bench, whose connections are plain and leave nothing behind", found[0])
	}
	if err := o.connect.prepare(nil); err != nil {
		return err
	}
	if o.connect.serve && o.connect.brokers[0].Endpoint.TLS {
		return usagef("--serve measures without TLS; for that, start mq serve")
	}
	if o.connect.serve && !flags.Changed("port") {
		o.connect.brokers[0].Endpoint.Port = 0
	}
	return nil
}
