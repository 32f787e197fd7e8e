package cmd

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	lintcmd "example.com/mq/internal/command/lint"
	"example.com/mq/internal/lint"
	"example.com/mq/internal/text/words"
	"example.com/mq/internal/ui"
)

type lintOptions struct {
	*streams
	lint.Options
	strict bool
	format string
}

func newLint(io *streams) *cobra.Command {
	o := &lintOptions{streams: io, format: "text"}
	command := &cobra.Command{
		Use:   "lint [flags] [PATH...]",
		Short: "Find topic mistakes in scripts, plans, ACLs and AsyncAPI documents",
		Long: `Check the topics and filters in files and folders, or with no PATH in the
current folder. It reads lists (*.topics, or - for standard input), plans (mq.yaml),
shell scripts, mosquitto ACL files, AsyncAPI documents and artemis_roles.

A comment "# mq-lint disable=RULE" silences a rule on its line, or on the next.

Exits 0 when clean, 1 on an error finding, and 2 when it cannot read its input
or finds nothing to check.`,
		Example: `  mq lint
  mq lint --like aws --strict deploy/ mq.yaml
  mq lint --format github --disable catch-all
  echo 'home/+/Temp#' | mq lint -`,
		Annotations:       likeGrep,
		ValidArgsFunction: anyFile,
		RunE:              func(_ *cobra.Command, args []string) error { return o.run(newRoot(io, nil), args) },
	}
	flags := command.Flags()
	registerLike(flags, &o.Like)
	flags.BoolVar(&o.strict, "strict", false, "exit 1 on a warning too")
	flags.Func("disable", "turn a `rule` off; it can be repeated", o.disable)
	offer(flags, "disable", lint.RuleIDs())
	flags.Var(choice(&o.Type, lint.Types...), "type", "read the files as this `type`: "+words.Or(lint.Types))
	flags.Var(choice(&o.format, "text", "json", "sarif", "github"), "format", "the output's `format`: text, json, sarif or github")
	return command
}

func (o *lintOptions) disable(list string) error {
	for rule := range strings.SplitSeq(list, ",") {
		if !slices.Contains(lint.RuleIDs(), rule) {
			return fmt.Errorf("there is no such rule; did you mean %q?", words.Nearest(rule, lint.RuleIDs()))
		}
		o.Disabled = append(o.Disabled, rule)
	}
	return nil
}

func (o *lintOptions) run(root *cobra.Command, paths []string) error {
	if o.Paths, o.Stdin = paths, o.in; len(paths) == 0 {
		o.Paths = []string{"."}
	}
	o.Flags = func(name string) *pflag.FlagSet {
		command, _, _ := root.Find([]string{name})
		if command == nil || command == root {
			return nil
		}
		command.InitDefaultHelpFlag() // which also brings in the flags of the root
		return command.Flags()
	}
	result := lint.Run(o.Options)
	if err := o.write(result.Findings); err != nil {
		return err
	}
	for _, err := range result.Errors {
		o.err.Error(err)
	}
	if result.Files > 0 && o.format == "text" && (o.err.ForPeople || len(result.Findings) > 0) {
		lintcmd.RenderSummary(o.err, result)
	}
	switch {
	case len(result.Errors) > 0:
		return statusInvalid
	case result.Files == 0:
		return usageError{errors.New("found nothing to check in " + strings.Join(o.Paths, ", "))}
	case result.Count(lint.Error) > 0 || o.strict && len(result.Findings) > 0:
		return statusNo
	}
	return nil
}

func (o *lintOptions) write(findings []*lint.Finding) error {
	out := bufio.NewWriter(o.out)
	forPrograms := map[string]func(io.Writer, []*lint.Finding) error{"json": lint.WriteJSON, "sarif": lint.WriteSARIF, "github": lint.WriteGitHub}
	if write := forPrograms[o.format]; write != nil {
		_ = write(o.out.JSON(out), findings) // out keeps the error
	} else {
		for _, f := range findings {
			out.WriteString(lintcmd.RenderFinding(o.out, f))
		}
	}
	return ui.Flush(out)
}
