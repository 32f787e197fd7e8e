package cmd

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"os"
	"slices"
	"strings"
	"sync"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"example.com/mq/internal/command/tree"
	"example.com/mq/internal/command/tree/explorer"
	"example.com/mq/internal/command/tree/topictree"
	"example.com/mq/internal/command/tree/view"
	"example.com/mq/internal/connect/debuglog"
	"example.com/mq/internal/connect/target"
	"example.com/mq/internal/mqtt/dialect"
	"example.com/mq/internal/mqtt/nearmiss"
	"example.com/mq/internal/mqtt/wire"
	"example.com/mq/internal/process/child"
	"example.com/mq/internal/process/heap"
	"example.com/mq/internal/text/lines"
	"example.com/mq/internal/ui"
	"example.com/mq/pkg/client"
	"example.com/mq/pkg/match"
)

type treeOptions struct {
	*streams
	connect connectOptions
	tree.Options
	topics      []string
	json, watch bool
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
  mq tree --json | jq -r 'select(.retained).topic'`,
		RunE: func(c *cobra.Command, args []string) error { return o.run(c.Flags(), args) },
	}
	flags := command.Flags()
	flags.StringArrayVarP(&o.topics, "topic", "t", nil, "a `filter` to show; it can be repeated")
	flags.VarP(positiveDuration(&o.Duration), "timeout", "W", "count live messages for this `duration`, and exit 0")
	flags.BoolVarP(&o.watch, "watch", "w", false, "explore the live tree: arrows move and fold, / highlights a filter, q quits")
	flags.BoolVar(&o.json, "json", false, "print one line of JSON for each topic")
	o.connect.register(io, flags)
	return command
}

func (o *treeOptions) run(flags *pflag.FlagSet, args []string) (err error) {
	if err := cmp.Or(exclusive(flags, "json", "watch", "debug"), o.connect.prepare(nil, "publish")); err != nil {
		return err
	}
	if err := o.parseFilters(args); err != nil {
		return err
	}
	if o.watch && (!o.out.Terminal || !ui.IsTerminal(o.in) || os.Getenv("TERM") == "dumb") {
		return usagef("--watch needs a terminal that can draw, on standard input and output; without one, count for a while with -W 10")
	}
	debug := o.connect.debug
	o.connect.debug = false // each connection needs a log of its own
	if o.Target, err = o.connect.open(); err != nil {
		return err
	}
	reconnected := o.Target.Config.OnReconnect
	o.Target.Config.OnReconnect = func(resumed bool) {
		reconnected(resumed)
		o.err.Warn("reconnected; the counts lack what was published meanwhile, and retained messages count again")
	}
	ctx, cancel := child.Interruptible()
	defer cancel(nil)
	heap.Limit(topictree.MemoryLimit)
	o.Tree, o.Live = topictree.New(topictree.DefaultLimits(), o.watch), o.watch || o.Duration > 0
	o.Warn, o.SubscriptionID = o.err.Warn, o.connect.properties.SubscriptionID
	if o.watch {
		err = o.explore(ctx)
	} else {
		err = o.print(ctx, debug)
	}
	return o.explainDenial(err)
}

// explainDenial says what to do when the broker refuses the widest filters, as EMQX does by default.
func (o *treeOptions) explainDenial(err error) error {
	refusal, refused := errors.AsType[*client.RefusedError](err)
	if !refused || refusal.Op != client.OpSubscribe {
		return err
	}
	f, _ := match.Parse(refusal.Subject)
	denied := refusal.Code == byte(wire.NotAuthorized) || refusal.Code == byte(wire.UnspecifiedError) // MQTT 3 has only the second
	if !denied || !dialect.IsCatchAll(f) {
		return err
	}
	o.err.Error(err)
	o.err.Hint("name the branches that this user may read, as in: mq tree 'home/#' 'plant/#'")
	o.err.Hint("EMQX's default ACL denies just # and +/#, and these two filters match the same topics: mq tree + '+/+/#'")
	return status(refusal.Code)
}

// start also warns of a broker whose retained messages the tree will lack.
func (o *treeOptions) start(ctx context.Context) (*tree.Census, error) {
	c, err := tree.Start(ctx, o.Options)
	if err == nil && o.guess(c) == dialect.LikeRabbitMQ {
		o.err.Warn("this broker looks like RabbitMQ, which sends no retained messages to a filter with a wildcard; to see one, give its topic in full")
	}
	return c, err
}

// guess names the brokers that would keep retained messages from these filters.
func (o *treeOptions) guess(c *tree.Census) dialect.Guess {
	if !slices.ContainsFunc(o.Filters, match.Filter.HasWildcard) {
		return dialect.NeitherRabbitMQNorAWS
	}
	return c.Guess()
}

func (o *treeOptions) parseFilters(args []string) (err error) {
	if o.topics = slices.Concat(o.connect.urlTopic, o.topics, args); len(o.topics) == 0 {
		o.topics = []string{match.MultiLevel}
	}
	o.Filters = lines.FromArgs(o.topics).Filters(func(fault error) {
		o.err.Error(fault)
		err = statusNo
	})
	for _, f := range o.Filters {
		if f.Shared() {
			return usagef("%.200q is a shared filter, so mq tree would take messages from its group; use %.200q to see the same topics", f, f.Pattern())
		}
		if !o.connect.quiet {
			nearmiss.HintAtQuotes(o.err, f)
		}
	}
	return err
}

func (o *treeOptions) explore(ctx context.Context) error {
	notices := o.err.HoldNotices()
	defer o.warnOfLimits()
	defer notices.Release()
	c, err := o.start(ctx)
	if err != nil {
		return err
	}
	title := func() string { return c.Address() + " " + strings.Join(o.topics, " ") }
	err = explorer.Run(c.Done(), explorer.Options{Tree: o.Tree, Title: title, In: o.in, Out: o.out, Notices: notices})
	cause := c.Finish()
	if _, interrupted := errors.AsType[child.Interruption](cause); interrupted {
		return err
	}
	return cmp.Or(err, cause)
}

// print also shows what an interrupted census has counted.
func (o *treeOptions) print(ctx context.Context, debug bool) error {
	finishLogs := func() {}
	if debug {
		finishLogs = o.logPackets(ctx)
	}
	c, err := o.start(ctx)
	if err != nil {
		finishLogs()
		return err
	}
	if o.Duration > 0 && o.err.Terminal {
		o.err.Status("counting at %s for %v", c.Address(), o.Duration)
	}
	<-c.Done()
	cause := c.Finish()
	finishLogs()

	out, oddities := bufio.NewWriter(o.out), o.Tree.Names().Oddities()
	switch {
	case o.json:
		o.Tree.WriteJSON(o.out.JSON(out))
	case o.out.ForPeople:
		view.Tree(o.out, out, o.Tree, oddities)
	default:
		o.Tree.WritePlain(out)
	}
	if err := ui.Flush(out); err != nil {
		return err
	}
	if o.json || !o.out.ForPeople {
		view.ListOddities(o.err, oddities)
	}
	if o.warnOfLimits(); cause == nil && o.Tree.Totals().Topics == 0 {
		o.explainSilence(c.Address(), o.guess(c))
	}
	return cause
}

func (o *treeOptions) logPackets(ctx context.Context) (finish func()) {
	var mu sync.Mutex
	var logs []*debuglog.Log
	o.Tap = func(t *target.Target) {
		log := o.livePacketLog()
		t.Wrap(log.Tap)
		mu.Lock()
		defer mu.Unlock()
		logs = append(logs, log)
	}
	return func() {
		for _, log := range logs {
			_ = log.Finish(ctx, nil) // the tree goes to the same output, and reports a failure
		}
	}
}

func (o *treeOptions) warnOfLimits() {
	for _, sentence := range o.Tree.LeftOut() {
		o.err.Warn("%s", sentence)
	}
}

func (o *treeOptions) explainSilence(address string, guess dialect.Guess) {
	filters := strings.Join(o.topics, ", ")
	switch {
	case o.Live && guess == dialect.NeitherRabbitMQNorAWS:
		o.err.Status("no message matched %.200s at %s in %v; a broker may also hide what this user cannot read", filters, address, o.Duration)
	case o.Live:
		o.err.Status("no message matched %.200s at %s in %v", filters, address, o.Duration)
	case guess == dialect.NeitherRabbitMQNorAWS:
		o.err.Status("nothing is retained for %.200s at %s; -W 10 or --watch shows live messages", filters, address)
	default:
		o.err.Status("no retained message came for %.200s at %s; -W 10 or --watch shows live messages", filters, address)
	}
	if guess != dialect.MaybeRabbitMQOrAWS {
		return
	}
	o.err.Hint("RabbitMQ and AWS send no retained messages to a filter with a wildcard; there, give each topic in full")
	if o.Live {
		o.err.Hint("other brokers, such as mosquitto, may hide what this user cannot read")
	}
}
