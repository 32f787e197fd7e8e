package cmd

import (
	"errors"

	"github.com/spf13/cobra"

	"example.com/mq/internal/command/route"
)

type routeOptions struct {
	*streams
	route.Options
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
		Annotations: failureIsStatus2,
		RunE:        func(_ *cobra.Command, args []string) error { return o.run(args) },
	}
	flags := command.Flags()
	flags.StringArrayVarP(&o.Subscribers, "subscribe", "s", nil, "a subscription, as `NAME=FILTER`; a NAME can have several")
	flags.VarP(number(&o.Times, 1, noLimit), "times", "n",
		"publish each topic this many `times` (default 1, or with --plan enough for every member of a group)")
	registerStrategy(flags, &o.Strategy)
	flags.StringVar(&o.PlanFile, "plan", "", "take the clients, and with no TOPIC the topics, from a plan's `file`")
	registerLike(flags, &o.Like)
	return command
}

func (o *routeOptions) run(topics []string) error {
	o.Topics = topics
	o.Streams = o.standard()
	result, err := route.Run(o.Options)
	if _, ok := errors.AsType[route.NoTopicsError](err); ok {
		return usageError{err}
	}
	switch {
	case err != nil:
		return err
	case result.Invalid:
		return statusInvalid
	case result.Unreached:
		return statusNo
	}
	return nil
}
