package cmd

import (
	"github.com/spf13/cobra"

	"example.com/mq/internal/command/topics"
)

type topicsOptions struct {
	*streams
	topics.Options
}

func newTopics(io *streams) *cobra.Command {
	o := &topicsOptions{streams: io, Options: topics.Options{Format: topics.Text}}
	command := &cobra.Command{
		Use:               "topics [flags] [PATH...]",
		Short:             "List who publishes and who receives each topic in a repository",
		Example:           `  mq topics`,
		Annotations:       failureIsStatus2,
		ValidArgsFunction: anyFile,
		RunE:              func(_ *cobra.Command, args []string) error { return o.run(args) },
	}
	flags := command.Flags()
	flags.Var(choice(&o.Format, topics.Text, topics.JSON), "format", "the output's `format`: text or json")
	registerSelection(flags, &o.Selection, &o.Verbose)
	return command
}

func (o *topicsOptions) run(paths []string) error {
	completeSelection(&o.Selection, o.streams, paths)
	outcome, err := topics.Run(o.standard(), o.Options)
	switch {
	case err != nil:
		return err
	case outcome == topics.Unreadable:
		return statusInvalid
	case outcome == topics.NoneListed:
		return statusNo
	}
	return nil
}
