package cmd

import (
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	lintcmd "example.com/mq/internal/command/lint"
	"example.com/mq/internal/lint"
	"example.com/mq/internal/lint/rules"
	"example.com/mq/internal/text/words"
)

type lintOptions struct {
	*streams
	lintcmd.Options
	strict bool
}

func newLint(io *streams) *cobra.Command {
	o := &lintOptions{streams: io, Options: lintcmd.Options{Format: lintcmd.TextFormat}}
	command := &cobra.Command{
		Use:   "lint [flags] [PATH...]",
		Short: "Find topic mistakes in a repository's code, configuration and scripts",
		Long: `Check the topics and filters in files and folders, or with no PATH in the current
folder, and compare them across files. It reads these types of file:

` + lintcmd.DescribeTypes() + `
A comment "mq-lint disable=RULE" silences a rule on its line, or on the next. The file
.mq-lint.yaml can hold a project's like, strict, disable, exclude and baseline.

Exits 0 when clean, 1 on an error finding, and 2 when it cannot read its input
or a folder has no topic use.`,
		Example: `  mq lint
  mq lint -v --like aws --strict deploy/ mq.yaml
  mq lint --write-baseline mq-lint-baseline.json
  mq lint --format github --baseline mq-lint-baseline.json --exclude 'examples/**'
  echo 'home/+/Temp#' | mq lint -`,
		Annotations:       failureIsStatus2,
		ValidArgsFunction: anyFile,
		RunE:              func(c *cobra.Command, args []string) error { return o.run(c.Flags(), args) },
	}
	formats := lintcmd.Formats()
	flags := command.Flags()
	registerLike(flags, &o.Like)
	flags.BoolVar(&o.strict, "strict", false, "exit 1 on a warning too")
	flags.StringVar(&o.Baseline, "baseline", "", "hide the findings that this `file` has")
	flags.StringVar(&o.WriteBaseline, "write-baseline", "", "record every finding in this `file`, and exit 0")
	flags.Func("disable", "turn a `rule` off; it can be repeated", o.disable)
	offer(flags, "disable", rules.IDs())
	registerSelection(flags, &o.Selection, &o.Verbose)
	flags.Var(choice(&o.Format, formats...), "format", "the output's `format`: "+words.Or(formats))
	return command
}

func (o *lintOptions) disable(list string) error {
	for id := range strings.SplitSeq(list, ",") {
		if err := lint.CheckRuleID(id); err != nil {
			return err
		}
		o.Disabled = append(o.Disabled, id)
	}
	return nil
}

func (o *lintOptions) run(flags *pflag.FlagSet, paths []string) error {
	if err := exclusive(flags, "baseline", "write-baseline"); err != nil {
		return err
	}
	if flags.Changed("write-baseline") && o.WriteBaseline == "" || flags.Changed("baseline") && o.Baseline == "" {
		return usagef("the name of the baseline is empty")
	}
	if flags.Changed("strict") {
		o.Strict = &o.strict
	}
	completeSelection(&o.Selection, o.streams, paths)
	outcome, err := lintcmd.Run(o.standard(), o.Options)
	switch {
	case err != nil:
		return err
	case outcome == lintcmd.Unreadable || outcome == lintcmd.NothingToCheck:
		return statusInvalid
	case outcome == lintcmd.Failed:
		return statusNo
	}
	return nil
}
