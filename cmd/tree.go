package cmd

import (
	"slices"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"example.com/mq/internal/command/tree"
	"example.com/mq/internal/mqtt/nearmiss"
	"example.com/mq/internal/process/child"
	"example.com/mq/internal/text/lines"
	"example.com/mq/internal/ui/screen"
	"example.com/mq/pkg/match"
)

type treeOptions struct {
	*streams
	connect connectOptions
	payload payloadOptions
	tree.Options
	topics []string
}

func newTree(io *streams) *cobra.Command {
	o := &treeOptions{streams: io}
	command := &cobra.Command{
		Use:   "tree [flags] [FILTER...]",
		Short: "Show a broker's topics as a tree",
		Long: `Show each topic with its count of messages, its rate, R if it is retained, and its
last payload. Levels that differ only by letter case, empty levels and odd depths
are pointed out. The default filter is #, which leaves out topics that start with $.

Without -W or --watch it ends once the retained messages have settled. In a pipe it
prints TOPIC, COUNT, "retained" or "live", and PAYLOAD, with tabs between them.`,
		Example: `  mq tree
  mq tree -W 10 'home/#' '$SYS/#'
  mq tree --watch -h broker.example --cafile ca.pem -u ada
  mq tree --decode auto --where '.battery? | numbers < 20' 'zigbee2mqtt/+'
  mq tree --json | jq -r 'select(.retained).topic'`,
		RunE: func(c *cobra.Command, args []string) error { return o.run(c.Flags(), args) },
	}
	flags := command.Flags()
	flags.StringArrayVarP(&o.topics, "topic", "t", nil, "a `filter` to show; it can be repeated")
	flags.VarP(positiveDuration(&o.Duration), "timeout", "W", "count live messages for this `duration`, and exit 0")
	flags.BoolVarP(&o.Watch, "watch", "w", false, "explore the live tree: / searches, p publishes, x clears, ? lists the keys")
	flags.BoolVar(&o.JSON, "json", false, "print one line of JSON for each topic")
	o.payload.registerDecode(flags)
	o.payload.registerWhere(flags)
	o.payload.registerSchema(io, flags)
	o.connect.register(io, flags)
	return command
}

func (o *treeOptions) run(flags *pflag.FlagSet, args []string) (err error) {
	if err := exclusive(flags, "json", "watch", "debug"); err != nil {
		return err
	}
	if err := o.connect.prepare(nil, "publish"); err != nil {
		return err
	}
	if err := o.parseFilters(args); err != nil {
		return err
	}
	o.Content, err = o.payload.content()
	if err != nil {
		return err
	}
	if where := o.Content.Where; where != nil && where.Mentions("$qos") {
		o.err.Warn("$qos is always 0 here, since mq tree subscribes at QoS 0; 'mq sub -q 2' sees the publisher's")
	}
	if o.Watch && !screen.Available(o.in, o.out) {
		return usagef("--watch needs a terminal that can draw, on standard input and output; without one, count for a while with -W 10")
	}
	o.Target, o.NewLog, err = o.connect.openWithOwnLogs()
	if err != nil {
		return err
	}
	o.AtExit = func(cleanUp func()) { o.beforeExit = cleanUp }
	o.Streams = o.standard()
	o.SubscriptionID = o.connect.properties.SubscriptionID
	ctx, cancel := child.Interruptible()
	defer cancel(nil)
	return tree.Run(ctx, o.Options)
}

func (o *treeOptions) parseFilters(args []string) (err error) {
	o.topics = slices.Concat(o.connect.urlTopic, o.topics, args)
	if len(o.topics) == 0 {
		o.topics = []string{match.MultiLevel}
	}
	o.Filters = lines.FromArgs(o.topics).Filters(func(fault error) {
		o.err.Error(fault)
		err = statusNo
	})
	for _, f := range o.Filters {
		if f.Shared() {
			return usagef("%.200q is a shared filter, so mq tree would take messages from its group; use %.200q to see the same topics",
				f, f.Pattern())
		}
		if !o.connect.quiet {
			nearmiss.HintAtQuotes(o.err, f)
		}
	}
	return err
}
