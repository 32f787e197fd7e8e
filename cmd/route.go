package cmd

import (
	"bufio"
	"cmp"
	"context"
	"slices"

	"github.com/spf13/cobra"

	"example.com/mq/internal/command/route"
	"example.com/mq/internal/connect/dryrun"
	"example.com/mq/internal/lint/plan"
	"example.com/mq/internal/mqtt/dialect"
	"example.com/mq/internal/mqtt/nearmiss"
	"example.com/mq/internal/text/lines"
	"example.com/mq/internal/text/textfile"
	"example.com/mq/internal/ui"
	"example.com/mq/pkg/embedbroker"
)

type routeOptions struct {
	*streams
	subscribers []string
	times       int
	strategy    embedbroker.Strategy
	like        *dialect.Dialect
	planPath    string

	subscriptions []dryrun.Subscription
	publishers    map[string][]string // of each of a plan's topics
}

func newRoute(io *streams) *cobra.Command {
	o := &routeOptions{streams: io}
	command := &cobra.Command{
		Use:   "route [flags] [TOPIC...]",
		Short: "Publish through a real broker, and show who receives what",
		Long: `Start the in-process broker, connect one client for each NAME, publish each
TOPIC, and show who got it. With no TOPIC, they come from standard input.

In a pipe it prints TOPIC, a tab and NAME for each delivery. It exits 1 if a
topic reached nobody, and 2 on invalid input.`,
		Example: `  mq route -n 10 -s 'w1=$share/workers/jobs' -s 'w2=$share/workers/jobs' -s audit=jobs jobs
  mq route -s 'alarm=home/+/door' -s 'log=home/#' home/garage/door office/door
  mq route --plan mq.yaml`,
		Annotations: likeGrep,
		RunE:        func(_ *cobra.Command, args []string) error { return o.run(args) },
	}
	flags := command.Flags()
	flags.StringArrayVarP(&o.subscribers, "subscribe", "s", nil, "a subscription, as `NAME=FILTER`; a NAME can have several")
	flags.VarP(number(&o.times, 1, noLimit), "times", "n", "publish each topic this many `times` (default 1, or with --plan enough for every member of a group)")
	registerStrategy(flags, &o.strategy)
	flags.StringVar(&o.planPath, "plan", "", "take the clients, and with no TOPIC the topics, from a plan's `file`")
	registerLike(flags, &o.like)
	return command
}

func (o *routeOptions) run(topics []string) (err error) {
	if o.planPath != "" {
		if topics, err = o.readPlan(topics); err != nil {
			return err
		}
	}
	o.like = cmp.Or(o.like, dialect.Standard)
	if err := o.checkInput(topics); err != nil {
		return err
	}
	broker, err := dryrun.Start(context.Background(), o.subscriptions, o.like.Rules, o.strategy)
	if err != nil {
		return err
	}
	defer broker.Close()
	out := bufio.NewWriter(o.out)
	err = o.publishAll(broker, o.topicList(topics, out), out)
	return cmp.Or(ui.Flush(out), err)
}

// readPlan takes the plan's subscriptions, and returns its topics unless some are given.
func (o *routeOptions) readPlan(topics []string) ([]string, error) {
	file, err := textfile.Read(o.planPath)
	if err != nil {
		return nil, err
	}
	p, err := plan.Parse(file)
	if err != nil {
		return nil, err
	}
	o.like = cmp.Or(o.like, p.Like, dialect.Standard)
	if o.subscriptions, err = p.Subscriptions(o.like, plan.MaxInstances); err != nil || len(topics) > 0 {
		return topics, err
	}
	declared, err := p.Topics(o.like, o.subscriptions)
	o.publishers = map[string][]string{}
	for _, t := range declared {
		topics, o.publishers[t.Name] = append(topics, t.Name), t.Publishers
	}
	if err == nil && len(topics) == 0 {
		err = usagef("nobody in %s publishes; give a topic", o.planPath)
	}
	return topics, err
}

// checkInput reports every fault on the command line before anything is published.
func (o *routeOptions) checkInput(topics []string) (err error) {
	for _, text := range o.subscribers {
		if s, fault := dryrun.ParseSubscription(text, o.like); fault != nil {
			o.err.Error(fault)
			err = statusInvalid
		} else if !slices.Contains(o.subscriptions, s) {
			nearmiss.HintAtQuotes(o.err, s.Filter)
			o.subscriptions = append(o.subscriptions, s)
		}
	}
	for _, topic := range topics {
		if fault := o.like.CheckPublish(topic); fault != nil {
			o.err.Error(fault)
			err = statusInvalid
		}
	}
	if len(o.subscribers) == 0 && o.planPath == "" {
		o.err.Hint("nobody subscribes; add someone with -s NAME=FILTER")
	}
	return err
}

func (o *routeOptions) publishAll(broker *dryrun.Broker, topics *lines.List, out *bufio.Writer) error {
	var worst status
	gap := ""
	for line := range topics.All() {
		if err := o.like.CheckPublish(line.Text); err != nil {
			o.err.Error(topics.Locate(line, err))
			worst = statusInvalid
			continue
		}
		times := max(o.times, 1)
		if o.times == 0 && o.planPath != "" {
			times = broker.MaxGroupSize(line.Text)
		}
		result, err := broker.Publish(line.Text, times, func(d dryrun.Delivery) (err error) {
			if !o.out.ForPeople {
				_, err = out.WriteString(line.Text + "\t" + o.subscriptions[d[0]].Name + "\n")
			}
			return err
		})
		if err != nil {
			return err
		}
		if result.Copies == 0 {
			worst = max(worst, statusNo)
		}
		if o.out.ForPeople {
			result.Publishers = o.publishers[line.Text]
			out.WriteString(gap + route.Render(o.out, o.subscriptions, result))
			gap = "\n"
		} else if result.Copies == 0 {
			o.err.Warn("%.200q reached nobody", line.Text)
		}
	}
	if err := topics.Err(); err != nil || worst == 0 {
		return err
	}
	return worst
}
