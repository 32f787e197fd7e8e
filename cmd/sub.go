package cmd

import (
	"cmp"
	"slices"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"example.com/mq/internal/command/sub"
	"example.com/mq/internal/command/sub/why"
	"example.com/mq/internal/connect/target"
	"example.com/mq/internal/mqtt/nearmiss"
	"example.com/mq/internal/process/child"
	"example.com/mq/internal/text/lines"
	"example.com/mq/pkg/match"
)

type subOptions struct {
	*streams
	connect connectOptions
	receive receiveOptions
	sub.Options
	topics, unsubscribe, filterOut []string
	why                            bool
	whyFor                         time.Duration
}

func newSub(io *streams) *cobra.Command {
	o := &subOptions{streams: io}
	o.receive.Options = &o.Options.Options
	command := &cobra.Command{
		Use:   "sub [flags] [FILTER...]",
		Short: "Subscribe, and print the messages",
		Long: `Subscribe to filters and print each message, as mosquitto_sub does. A message is
acknowledged only after it has been written.

Exits 0 when done, 1 on a failure, 27 when -W runs out, and with the broker's
reason code when it refuses.`,
		Example: `  mq sub -v 'home/#'
  mq sub -h broker.example --cafile ca.pem -u ada -t 'home/+/door' -C 1 -W 5
  mq sub -q 1 '$share/workers/jobs'
  mq sub -C 1 -W 5 lamp/state --on-ready 'mq pub lamp/set on'
  mq sub -C 1 -W 60 'tele/+/STATE' --where '.POWER == "ON"' --select '$levels[1]'
  mq sub -v --decode auto 'spBv1.0/#'
  mq sub --why 'home/+/temperature'
  mq sub --json -q 2 --retain-as-published '#' > traffic.jsonl`,
		RunE: func(c *cobra.Command, args []string) error { return o.run(c.Flags(), args) },
	}
	flags := command.Flags()
	flags.StringArrayVarP(&o.topics, "topic", "t", nil, "a `filter` to subscribe to; it can be repeated")
	flags.VarP(number(&o.Template.QoS, 0, 2), "qos", "q", "the highest `qos` to receive at: 0, 1 or 2")
	flags.VarP(number(&o.Count, 1, noLimit), "count", "C", "exit after `n` messages")
	o.receive.register(flags)
	flags.BoolVar(&o.JSON, "json", false, "print one line of JSON for each message, losing nothing")
	flags.StringVar(&o.OnReady, "on-ready", "", "once subscribed, run this shell `command` with MQ_URL set")
	flags.BoolVar(&o.ExpectNone, "expect-none", false, "with -W: exit 0 if nothing comes, and 1 if something does")
	flags.Var(positiveDuration(&o.Idle), "idle", "exit 0 after this `duration` without a message")
	flags.BoolVar(&o.why, "why", false, "say on standard error why traffic is missing the filters")
	flags.Var(positiveDuration(&o.whyFor), "why-for", "with --why: watch for this `duration` (default 1m)")
	flags.StringArrayVarP(&o.filterOut, "filter-out", "T", nil, "do not print what this `filter` matches")
	flags.StringArrayVarP(&o.unsubscribe, "unsubscribe", "U", nil, "unsubscribe from a `filter` of a kept session")
	flags.BoolVarP(&o.SubscribeOnly, "exit-after-subscribe", "E", false, "exit once subscribed")
	flags.BoolVar(&o.RetainedOnly, "retained-only", false, "exit at the first message that is not a retained one")
	flags.BoolVar(&o.RemoveRetained, "remove-retained", false, "clear each retained message that is printed")
	flags.BoolVar(&o.DryRun, "dry-run", false, "with --remove-retained: print what it would clear, and clear nothing")
	flags.Var(decimal(&o.Chance, 0.1, 100), "random-filter", "print each message with this `percent` of chance")
	flags.BoolVarP(&o.Watch, "watch", "w", false, "give each topic a line of the screen")
	flags.BoolVar(&o.MessageRate, "message-rate", false, "print only how many messages come each second")
	o.receive.registerContent(flags)
	o.receive.payload.registerSchema(io, flags)
	startGroup(flags, "where", "Reading payloads")
	startGroup(flags, "topic", "Subscribing")
	startGroup(flags, "verbose", "Output")
	startGroup(flags, "on-ready", "Scripts and troubleshooting")
	startGroup(flags, "filter-out", "Selecting and summarising")
	o.connect.register(io, flags)
	o.connect.registerReplyTimeout()
	o.connect.registerServe()
	return command
}

func (o *subOptions) run(flags *pflag.FlagSet, args []string) error {
	if err := o.checkFlags(flags); err != nil {
		return err
	}
	if err := o.parseFilters(args); err != nil {
		return err
	}
	if err := o.checkDryRun(flags); err != nil {
		return err
	}
	if o.why {
		notices := *o.err // --quiet silences o.err, but not what --why was asked for
		o.Why = &why.Options{Notices: &notices, Duration: cmp.Or(o.whyFor, time.Minute), Untapped: o.untapped}
	}
	if err := o.receive.open(&o.connect); err != nil {
		return err
	}
	o.receive.payload.warnOfGroups(o.Filters...)
	o.Quiet = o.connect.quiet
	defer o.Target.Close()
	ctx, cancel := child.Interruptible()
	defer cancel(nil)
	return sub.Run(ctx, o.Options)
}

// untapped returns the target without the log of -d, which goes to stdout.
func (o *subOptions) untapped() (*target.Target, error) {
	if o.connect.log == nil {
		return o.Target, nil
	}
	if o.Target.Hosted == nil {
		return o.connect.remote()
	}
	direct := *o.Target
	direct.Config.Dial = o.Target.Hosted.Broker.DialContext
	return &direct, nil
}

func (o *subOptions) checkFlags(flags *pflag.FlagSet) error {
	unsent := []string{"publish"}
	if len(o.unsubscribe) == 0 {
		unsent = append(unsent, "unsubscribe")
	}
	if o.ExpectNone && o.Timeout == 0 {
		return usagef("--expect-none needs -W, to say for how long")
	}
	if o.whyFor > 0 && !o.why {
		return usagef("--why-for needs --why")
	}
	err := cmp.Or(
		exclusive(flags, "no-retained", "retained-only"),
		exclusive(flags, "expect-none", "count"),
		exclusive(flags, "expect-none", "idle", "exit-after-subscribe"),
		exclusive(flags, "expect-none", "retained-only"),
		exclusive(flags, "json", "format", "message-rate"),
		exclusive(flags, "json", "no-eol", "message-rate"),
		exclusive(flags, "json", "pretty", "message-rate"),
		exclusive(flags, "message-rate", "random-filter"),
		exclusive(flags, "message-rate", "remove-retained"),
		exclusive(flags, "json", "debug"),
		exclusive(flags, "json", "select", "message-rate"),
		exclusive(flags, "exit-after-subscribe", "where"),
		exclusive(flags, "exit-after-subscribe", "select"),
		exclusive(flags, "exit-after-subscribe", "decode"),
		exclusive(flags, "json", "watch", "message-rate"),
	)
	if err != nil {
		return err
	}
	return o.connect.prepare(receiveNeedsV5, unsent...)
}

// checkDryRun refuses what would change something at the broker, or take messages that are not printed.
func (o *subOptions) checkDryRun(flags *pflag.FlagSet) error {
	switch {
	case !o.DryRun:
		return nil
	case !o.RemoveRetained:
		return usagef("--dry-run needs --remove-retained")
	case slices.ContainsFunc(o.Filters, match.Filter.Shared):
		return usagef("--dry-run would take live messages from a group, and a group gets no retained ones; leave out $share/NAME/")
	}
	return cmp.Or(
		exclusive(flags, "dry-run", "disable-clean-session"),
		exclusive(flags, "dry-run", "random-filter"),
		exclusive(flags, "dry-run", "expect-none"),
	)
}

// parseFilters reports every invalid filter, not just the first.
func (o *subOptions) parseFilters(args []string) (err error) {
	o.topics = slices.Concat(o.connect.urlTopic, o.topics, args)
	if len(o.topics)+len(o.unsubscribe) == 0 {
		return usagef("give a filter, such as 'home/#'; a # needs its quotes")
	}
	if o.why && len(o.topics) == 0 {
		return usagef("--why needs a filter to explain, and -U subscribes to none")
	}
	parse := func(texts []string) []match.Filter {
		return lines.FromArgs(texts).Filters(func(fault error) {
			o.err.Error(fault)
			err = statusNo
		})
	}
	o.Filters = parse(o.topics)
	o.Unsubscribe = parse(o.unsubscribe)
	o.Skip = parse(o.filterOut)
	for _, f := range o.Filters {
		if !o.connect.quiet {
			nearmiss.HintAtQuotes(o.err, f)
		}
	}
	return err
}
