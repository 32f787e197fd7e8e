package cmd

import (
	"errors"

	"github.com/spf13/cobra"

	"example.com/mq/internal/command/topics"
	"example.com/mq/pkg/match"
)

type topicsOptions struct {
	*streams
	topics.Options
}

func newTopics(io *streams) *cobra.Command {
	o := &topicsOptions{streams: io, Options: topics.Options{Format: topics.Text}}
	command := &cobra.Command{
		Use:   "topics [flags] [PATH...]",
		Short: "List who publishes and who receives each topic in a repository",
		Long: `List every topic use that mq lint reads in files and folders, or with no PATH in the
current folder. A terminal gets a tree. A pipe gets FILE:LINE, the role and the topic,
with tabs between them. A part that is only known at run time is shown as {name}.

Exits 0 if it listed any, 1 if none, and 2 when it cannot read its input.`,
		Example: `  mq topics
  mq topics --match home/hall/light/set
  mq topics --format mermaid firmware/ backend/
  mq topics | awk -F'\t' '$2 == "publish" {print $3}' | sort -u`,
		Annotations:       failureIsStatus2,
		ValidArgsFunction: anyFile,
		RunE:              func(_ *cobra.Command, args []string) error { return o.run(args) },
	}
	flags := command.Flags()
	flags.Func("match", "keep the uses that share a topic with this topic or `filter`", o.setMatch)
	flags.Var(choice(&o.Format, topics.Text, topics.JSON, topics.Mermaid), "format", "the output's `format`: text, json or mermaid")
	registerSelection(flags, &o.Selection, &o.Verbose)
	return command
}

func (o *topicsOptions) setMatch(text string) error {
	if o.Match != nil {
		return errors.New("it can be given only once")
	}
	f, err := match.Parse(text)
	o.Match = &f
	return err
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
