package cmd

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"example.com/mq/internal/command/bridge"
	"example.com/mq/internal/consume/forward"
	"example.com/mq/internal/mqtt/nearmiss"
	"example.com/mq/internal/process/child"
	"example.com/mq/pkg/match"
)

type bridgeOptions struct {
	*streams
	bridge.Options
	from, to   bridgeEnd
	payload    payloadOptions
	topics     []string
	id         string
	qos        byte
	strip, add string
	both       bool
}

func newBridge(io *streams) *cobra.Command {
	o := &bridgeOptions{streams: io, qos: 1, from: bridgeEnd{flag: "--from"}, to: bridgeEnd{flag: "--to"}}
	command := &cobra.Command{
		Use:   "bridge --from BROKER --to BROKER [flags] FILTER...",
		Short: "Forward messages from one broker to another, and lose none",
		Long: `Subscribe at one broker and publish at another. A message is acknowledged to its
source only once the target has confirmed it. It keeps its order, retain flag and
properties, and its QoS up to -q. With -i, the source holds what is published
while the bridge is away.

--where and --decode choose the messages, and the payloads cross unchanged. One
that cannot be decoded or judged is treated as refused.

A BROKER is a URL, several with commas between them to fail over between, or the
name of a context. Use a context for a broker that needs TLS files or a password.

Exits 0 when done, 1 on a failure, 27 when -W runs out, with a broker's reason
code when it refuses, and 130 or 143 when a signal leaves messages unconfirmed.`,
		Example: `  mq bridge --from mqtt://edge.local --to mqtts://hub.example -i edge1 'sensors/#'
  mq bridge --from edge --to hub -i edge1 --add-prefix site1/ --both 'lamps/#'
  mq bridge --from old --to new -i move --dead-letter refused/move 'plant/#' 'office/#'`,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE:              func(c *cobra.Command, args []string) error { return o.run(c.Flags(), args) },
	}
	flags := command.Flags()
	flags.StringVar(&o.from.broker, "from", "", "the `broker` to subscribe at")
	flags.StringVar(&o.to.broker, "to", "", "the `broker` to publish at")
	flags.StringVarP(&o.id, "id", "i", "", "keep a session at each broker, under this client `id`")
	flags.StringArrayVarP(&o.topics, "topic", "t", nil, "a `filter`, in place of an argument; it can be repeated")
	flags.VarP(number(&o.qos, 0, 2), "qos", "q", "the highest `qos` to forward at: 0, 1 or 2")
	flags.StringVar(&o.strip, "strip-prefix", "", "take this `prefix` off each topic; every filter must start with it")
	flags.StringVar(&o.add, "add-prefix", "", "put this `prefix` before each topic")
	flags.BoolVar(&o.both, "both", false, "forward the other way too, with the prefixes reversed")
	flags.StringVar(&o.DeadLetter, "dead-letter", "", "publish a refused message to this `topic` on its own broker, and go on")
	flags.BoolVar(&o.KeepGoing, "keep-going", false, "report a refused message, drop it, and go on")
	flags.VarP(number(&o.Count, 1, noLimit), "count", "C", "exit after `n` messages")
	flags.VarP(positiveDuration(&o.Timeout), "deadline", "W", "exit 27 after this `duration`")
	flags.StringVar(&o.OnReady, "on-ready", "", "once subscribed, run this shell `command` with MQ_URL set to --from")
	o.payload.registerWhere(flags)
	o.payload.registerDecode(flags)
	o.payload.registerSchema(io, flags)
	registerForBothEnds(flags)
	startGroup(flags, "where", "Reading payloads")
	startGroup(flags, "from", "Brokers")
	startGroup(flags, "topic", "Topics")
	startGroup(flags, "dead-letter", "Refusals")
	startGroup(flags, "count", "Starting and stopping")
	_ = command.RegisterFlagCompletionFunc("from", completeContexts)
	_ = command.RegisterFlagCompletionFunc("to", completeContexts)
	return command
}

func (o *bridgeOptions) run(flags *pflag.FlagSet, args []string) (err error) {
	if err := o.checkFlags(flags); err != nil {
		return err
	}
	if err := o.readRoutes(slices.Concat(o.topics, args)); err != nil {
		return err
	}
	if err := o.checkDeadLetter(flags); err != nil {
		return err
	}
	o.Content, err = o.payload.content()
	if err != nil {
		return err
	}
	// One id at both ends lets the bridge see when they are the same broker.
	id := cmp.Or(o.id, forward.NewClientID())
	o.From.Target, err = o.from.open(o.streams, flags, id)
	if err != nil {
		return err
	}
	o.To.Target, err = o.to.open(o.streams, flags, id)
	if err != nil {
		return err
	}
	var filters []match.Filter
	for _, r := range o.From.Routes {
		nearmiss.HintAtQuotes(o.err, r.Filter)
		filters = append(filters, r.Filter)
	}
	o.payload.warnOfGroups(filters...)
	o.Stderr = o.err
	drain, stop := child.Drainable(func() {})
	err = bridge.Run(drain, stop, o.Options)
	if _, feeds := errors.AsType[*forward.SelfFeedError](err); feeds {
		return fmt.Errorf("%w; choose another broker, or an --add-prefix that is outside the filters", err)
	}
	return err
}

func (o *bridgeOptions) checkFlags(flags *pflag.FlagSet) error {
	if !flags.Changed("from") || !flags.Changed("to") {
		return usagef("give both brokers, as in: mq bridge --from mqtt://HOST --to mqtt://HOST 'sensors/#'")
	}
	for _, name := range []string{"from", "to", "id"} {
		if f := flags.Lookup(name); f.Changed && f.Value.String() == "" {
			return usagef("%s is empty; in a script, look for an unset variable", given(flags, name)[0])
		}
	}
	if flags.Changed("session-expiry-interval") && o.id == "" {
		return usagef("-x is for the sessions of -i; give that too")
	}
	for name, prefix := range map[string]string{"--strip-prefix": o.strip, "--add-prefix": o.add} {
		if err := match.CheckPublish(prefix + "x"); err != nil {
			return usagef("%s: no topic can start with %.200q", name, prefix)
		}
	}
	return exclusive(flags, "dead-letter", "keep-going")
}

func (o *bridgeOptions) readRoutes(filters []string) error {
	if len(filters) == 0 {
		return usagef("give a filter, such as 'sensors/#'; a filter with # needs its quotes")
	}
	for _, text := range filters {
		filter, err := match.Parse(text)
		if err != nil {
			return err
		}
		if !strings.HasPrefix(filter.Pattern(), o.strip) {
			return usagef("--strip-prefix: the filter %.200q does not start with %.200q", text, o.strip)
		}
		route := forward.Route{Filter: filter, QoS: o.qos, Strip: o.strip, Add: o.add}
		o.From.Routes = append(o.From.Routes, route)
		if !o.both {
			continue
		}
		back, err := route.Reverse()
		switch {
		case filter.Shared():
			return usagef("--both cannot take the shared filter %.200q, since a group would send the bridge its own messages", text)
		case err != nil || back.Filter.Shared():
			return usagef("--both: no filter describes %.200q with its prefix changed; end each prefix with a /", text)
		}
		o.To.Routes = append(o.To.Routes, back)
	}
	return nil
}

func (o *bridgeOptions) checkDeadLetter(flags *pflag.FlagSet) error {
	if !flags.Changed("dead-letter") {
		return nil
	}
	var filters []match.Filter
	for _, r := range slices.Concat(o.From.Routes, o.To.Routes) {
		filters = append(filters, r.Filter)
	}
	return checkDeadLetter(o.DeadLetter, "a refused message", filters...)
}
