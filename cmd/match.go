package cmd

import (
	"bufio"
	"cmp"
	"fmt"
	"os"
	"slices"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	matchcmd "example.com/mq/internal/command/match"
	"example.com/mq/internal/mqtt/dialect"
	"example.com/mq/internal/mqtt/nearmiss"
	"example.com/mq/internal/text/lines"
	"example.com/mq/internal/ui"
	"example.com/mq/pkg/match"
)

type matchOptions struct {
	*streams
	like                      *dialect.Dialect
	expressions, files        []string
	invert, count, quiet, all bool
	explain, json             bool
	check, compare            bool
}

func newMatch(io *streams) *cobra.Command {
	o := &matchOptions{streams: io, like: dialect.Standard}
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
		Annotations: likeGrep,
		RunE:        func(c *cobra.Command, args []string) error { return o.run(c.Flags(), args) },
	}
	flags := command.Flags()
	flags.StringArrayVarP(&o.expressions, "filter", "e", nil, "a `filter` to match; repeat it to match any of several")
	flags.StringArrayVarP(&o.files, "file", "f", nil, "read filters from a `file`, one a line; - is standard input")
	flags.BoolVarP(&o.invert, "invert-match", "v", false, "select the topics that do not match")
	flags.BoolVarP(&o.count, "count", "c", false, "print only how many topics were selected")
	flags.BoolVarP(&o.quiet, "quiet", "q", false, "print nothing; the exit status answers")
	flags.BoolVar(&o.all, "all", false, "exit 0 only if every topic is selected")
	flags.BoolVar(&o.explain, "explain", false, "go level by level, and name the first difference")
	flags.BoolVar(&o.json, "json", false, "print an object for each filter and topic")
	flags.BoolVar(&o.check, "check", false, "only check that the filters are valid")
	flags.BoolVar(&o.compare, "compare", false, "relate two filters: equal, subset, superset, overlap or disjoint")
	registerLike(flags, &o.like)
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
	switch {
	case o.check || o.compare:
		o.expressions, args = append(o.expressions, args...), nil
	case len(o.expressions)+len(o.files) == 0 && len(args) > 0:
		o.expressions, args = args[:1], args[1:]
	}
	if len(o.expressions)+len(o.files) == 0 {
		return usagef("give a filter, such as 'home/#'; a # needs its quotes")
	}
	if len(args) == 0 && !o.check && !o.compare && slices.Contains(o.files, "-") {
		return usagef("standard input cannot hold both the filters and the topics")
	}
	filters, err := o.readFilters()
	out := bufio.NewWriterSize(o.out, 64<<10)
	switch {
	case o.check:
		for _, f := range filters {
			if o.out.ForPeople && !o.quiet {
				out.WriteString(matchcmd.ValidFilter(o.out, f))
			}
		}
	case err != nil:
	case !o.compare:
		err = o.sift(filters, args, out)
	case len(filters) == 2:
		out.WriteString(matchcmd.Comparison(o.out, filters[0], filters[1]))
	default:
		err = usagef("--compare takes two filters, not %d", len(filters))
	}
	return cmp.Or(ui.Flush(out), err)
}

// readFilters reports every invalid filter, not just the first.
func (o *matchOptions) readFilters() (filters []match.Filter, err error) {
	report := func(fault error) {
		o.err.Error(fault)
		err = statusInvalid
	}
	filters = lines.FromArgs(o.expressions).FiltersBy(o.like.Parse, report)
	for _, path := range o.files {
		if path == "-" {
			filters = append(filters, lines.FromFile("standard input", o.in, o.err.Warn).FiltersBy(o.like.Parse, report)...)
		} else if file, fault := os.Open(path); fault != nil {
			report(fault)
		} else {
			filters = append(filters, lines.FromFile(path, file, o.err.Warn).FiltersBy(o.like.Parse, report)...)
			_ = file.Close()
		}
	}
	if len(filters) == 0 && err == nil {
		report(fmt.Errorf("there is no filter in %s", o.files[0]))
	}
	return filters, err
}

func (o *matchOptions) sift(filters []match.Filter, args []string, out *bufio.Writer) error {
	topics := o.topicList(args, out)
	sieve := matchcmd.Sieve{Filters: filters, Like: o.like, Invert: o.invert, Visit: o.printer(filters, topics, out), Invalid: func(err error) {
		if o.err.ForPeople {
			_ = out.Flush() // keeps the screen in order; run reports a failure
		}
		o.err.Error(err)
	}}
	sieve.OnlySelected = !o.all && !o.json && !o.explain
	tally, err := sieve.Run(topics)
	if err != nil {
		return err
	}
	if o.count {
		fmt.Fprintln(out, tally.Selected)
	}
	switch {
	case tally.Invalid > 0:
		return statusInvalid
	case tally.Selected > 0 && (!o.all || tally.Rejected == 0):
		return nil
	case tally.Selected == 0 && len(args) > 0 && o.out.ForPeople && !o.invert && !o.quiet && !o.count && !o.explain && !o.json:
		o.err.Status("No match. Add --explain to see why.")
		nearmiss.HintAtQuotes(o.err, filters[0])
	}
	return statusNo
}

// printer returns what to do with each topic.
func (o *matchOptions) printer(filters []match.Filter, topics *lines.List, out *bufio.Writer) func(string, bool) bool {
	switch {
	case o.quiet && !o.all && topics.IsStream():
		return func(_ string, selected bool) bool { return !selected }
	case o.quiet || o.count:
		return func(string, bool) bool { return true }
	case o.json:
		return o.eachPair(filters, matchcmd.JSON(o.out.JSON(out)))
	case o.explain:
		gap := ""
		return o.eachPair(filters, func(f match.Filter, topic string) {
			out.WriteString(gap + matchcmd.Explanation(o.out, f, topic))
			gap = "\n"
		})
	}
	return func(topic string, selected bool) bool {
		if selected {
			if o.out.ForPeople {
				topic = matchcmd.MatchedTopic(o.out, filters, topic)
			}
			out.WriteString(topic)
			out.WriteByte('\n')
		}
		return true
	}
}

// eachPair covers the misses too, since they are what needs explaining. With
// -v it covers only them.
func (o *matchOptions) eachPair(filters []match.Filter, write func(match.Filter, string)) func(string, bool) bool {
	return func(topic string, selected bool) bool {
		if selected || !o.invert {
			for _, f := range filters {
				write(f, topic)
			}
		}
		return true
	}
}
