package cmd

import (
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	lintcmd "example.com/mq/internal/command/lint"
	"example.com/mq/internal/lint/rules"
	"example.com/mq/internal/text/words"
)

type lintOptions struct {
	*streams
	lintcmd.Options
}

func newLint(io *streams) *cobra.Command {
	o := &lintOptions{streams: io, Options: lintcmd.Options{Format: lintcmd.TextFormat}}
	command := &cobra.Command{
		Use:   "lint [flags] [PATH...]",
		Short: "Find topic mistakes in scripts, plans, ACLs and AsyncAPI documents",
		Long: lintcmd.DescribeInputs() + `

A comment "# mq-lint disable=RULE" silences a rule on its line, or on the next.

Exits 0 when clean, 1 on an error finding, and 2 when it cannot read its input
or finds nothing to check.`,
		Example: `  mq lint
  mq lint --like aws --strict deploy/ mq.yaml
  mq lint --format github --disable catch-all
  echo 'home/+/Temp#' | mq lint -`,
		Annotations:       failureIsStatus2,
		ValidArgsFunction: anyFile,
		RunE:              func(_ *cobra.Command, args []string) error { return o.run(args) },
	}
	formats := lintcmd.Formats()
	flags := command.Flags()
	registerLike(flags, &o.Like)
	flags.BoolVar(&o.Strict, "strict", false, "exit 1 on a warning too")
	flags.Func("disable", "turn a `rule` off; it can be repeated", o.disable)
	offer(flags, "disable", rules.IDs())
	registerSelection(flags, &o.Selection, &o.Verbose)
	flags.Var(choice(&o.Format, formats...), "format", "the output's `format`: "+words.Or(formats))
	return command
}

func (o *lintOptions) disable(list string) error {
	ids := rules.IDs()
	for id := range strings.SplitSeq(list, ",") {
		if !slices.Contains(ids, id) {
			return fmt.Errorf("there is no such rule; did you mean %q?", words.Nearest(id, ids))
		}
		o.Disabled = append(o.Disabled, id)
	}
	return nil
}

func (o *lintOptions) run(paths []string) error {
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
