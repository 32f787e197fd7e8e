package cmd

import (
	"fmt"
	"slices"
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
	types, formats := lint.Types(), lintcmd.Formats()
	flags := command.Flags()
	registerLike(flags, &o.Like)
	flags.BoolVar(&o.Strict, "strict", false, "exit 1 on a warning too")
	flags.Func("disable", "turn a `rule` off; it can be repeated", o.disable)
	offer(flags, "disable", rules.IDs())
	flags.Var(choice(&o.Type, types...), "type", "read the files as this `type`: "+words.Or(types))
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
	if len(paths) == 0 {
		paths = []string{"."}
	}
	o.Paths = paths
	// A script may call any command, and the root that is running has only lint.
	root := newRoot(o.streams, nil)
	o.Reader.Flags = func(name string) *pflag.FlagSet { return flagsOfCommand(root, name) }

	outcome, err := lintcmd.Run(o.standard(), o.Options)
	if err != nil {
		return err
	}
	switch outcome {
	case lintcmd.Unreadable:
		return statusInvalid
	case lintcmd.NothingToCheck:
		return usagef("found nothing to check in %s", strings.Join(paths, ", "))
	case lintcmd.Failed:
		return statusNo
	}
	return nil
}

// flagsOfCommand returns every flag that a command takes, or nil if there is no such command.
func flagsOfCommand(root *cobra.Command, name string) *pflag.FlagSet {
	command, _, _ := root.Find([]string{name})
	if command == nil || command == root {
		return nil
	}
	command.InitDefaultHelpFlag() // this also brings in the flags of the root
	return command.Flags()
}
