package cmd

import (
	"cmp"
	"errors"
	"slices"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"example.com/mq/internal/command/match"
	"example.com/mq/internal/mqtt/dialect"
)

type matchOptions struct {
	*streams
	match.Options
}

func newMatch(io *streams) *cobra.Command {
	o := &matchOptions{streams: io}
	o.Like = dialect.Standard
	command := &cobra.Command{
		Use:   "match [flags] FILTER [TOPIC...]",
		Short: "Say which topics a filter matches, and why",
		Long: `Print the topics that a filter matches, as grep does with lines. With no TOPIC,
they come from standard input, one a line.

Exits 0 if a topic matched, 1 if none did, and 2 on an invalid filter or topic.`,
		Example: `  mq match 'home/+/temperature' home/hall/temperature home/hall/door
  mq match --explain 'home/+/temperature' home/hall/s1/temperature
  mq match --all -q -f allowed.topics < published.txt
  mq match --check '$share/workers/jobs/#'
  mq match --like aws --explain 'home/#' home
  mq match --compare 'home/+' '+/door'`,
		Annotations: failureIsStatus2,
		RunE:        func(c *cobra.Command, args []string) error { return o.run(c.Flags(), args) },
	}
	flags := command.Flags()
	flags.StringArrayVarP(&o.Filters, "filter", "e", nil, "a `filter` to match; repeat it to match any of several")
	flags.StringArrayVarP(&o.FilterFiles, "file", "f", nil, "read filters from a `file`, one a line; - is standard input")
	flags.BoolVarP(&o.Invert, "invert-match", "v", false, "select the topics that do not match")
	flags.BoolVarP(&o.Count, "count", "c", false, "print only how many topics were selected")
	flags.BoolVarP(&o.Quiet, "quiet", "q", false, "print nothing; the exit status answers")
	flags.BoolVar(&o.All, "all", false, "exit 0 only if every topic is selected")
	flags.BoolVar(&o.Explain, "explain", false, "go level by level, and name the first difference")
	flags.BoolVar(&o.JSON, "json", false, "print an object for each filter and topic")
	flags.BoolVar(&o.Check, "check", false, "only check that the filters are valid")
	flags.BoolVar(&o.Compare, "compare", false, "relate two filters: equal, subset, superset, overlap or disjoint")
	registerLike(flags, &o.Like)
	startGroup(flags, "filter", "Filters")
	startGroup(flags, "invert-match", "Output")
	startGroup(flags, "check", "Other questions")
	return command
}

func (o *matchOptions) run(flags *pflag.FlagSet, args []string) error {
	if err := cmp.Or(
		exclusive(flags, "count", "quiet", "explain", "json", "compare"),
		exclusive(flags, "count", "explain", "json", "check", "compare"),
		exclusive(flags, "invert-match", "check", "compare"),
		exclusive(flags, "all", "check", "compare"),
	); err != nil {
		return err
	}
	if err := o.readArgs(args); err != nil {
		return err
	}
	o.Streams = o.standard()
	result, err := match.Run(o.Options)
	if _, ok := errors.AsType[match.FilterCountError](err); ok {
		return usageError{err}
	}
	switch {
	case err != nil:
		return err
	case result.Invalid:
		return statusInvalid
	case result.NoMatch:
		return statusNo
	}
	return nil
}

// readArgs divides the arguments into filters and topics. As with grep, the first
// is a filter unless -e or -f gives one.
func (o *matchOptions) readArgs(args []string) error {
	readsTopics := !o.Check && !o.Compare
	switch {
	case !readsTopics:
		o.Filters = append(o.Filters, args...)
	case len(o.Filters)+len(o.FilterFiles) == 0 && len(args) > 0:
		o.Filters, o.Topics = args[:1], args[1:]
	default:
		o.Topics = args
	}
	if len(o.Filters)+len(o.FilterFiles) == 0 {
		return usagef("give a filter, such as 'home/#'; a # needs its quotes")
	}
	if readsTopics && len(o.Topics) == 0 && slices.Contains(o.FilterFiles, "-") {
		return usagef("standard input cannot hold both the filters and the topics")
	}
	return nil
}
