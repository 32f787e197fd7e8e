package cmd

import (
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"example.com/mq/internal/command/contexts"
	"example.com/mq/internal/connect/contextfile"
)

func newContext(io *streams) *cobra.Command {
	command := &cobra.Command{
		Use:   "context COMMAND",
		Short: "Keep brokers and their credentials under names",
		Long: `A context is a name for a broker, with its credentials and TLS settings.
A command takes its broker from the first of these:

  1. -h, -p, -L, --unix or --brokers
  2. --context
  3. MQ_CONTEXT
  4. MQ_URL
  5. the context in use
  6. localhost

A context's credentials go only to its own broker. The files are in mq/contexts
under $XDG_CONFIG_HOME, or else under ~/.config, and only you can read them.`,
		Example: `  mq context add prod --brokers mqtts://broker.example -u ada --password-command 'pass show mqtt'
  mq sub --context prod 'home/#'
  mq context use prod
  mq context list`,
		RunE: withoutVerb,
	}
	for _, build := range []func(*streams) *cobra.Command{newContextAdd, newContextUse, newContextList, newContextShow, newContextRemove} {
		command.AddCommand(build(io))
	}
	return command
}

func newContextUse(io *streams) *cobra.Command {
	var none bool
	command := &cobra.Command{
		Use:   "use NAME | --none",
		Short: "Choose the context for commands that name no broker",
		Long: `The choice holds in every terminal until you change it. MQ_CONTEXT and MQ_URL win
over it, and mosquitto_pub, mosquitto_sub and mosquitto_rr ignore it.`,
		Example: `  mq context use prod
  mq context use --none`,
		ValidArgsFunction: completeOneContext,
		RunE: io.withContexts(func(c contexts.Command, args []string) error {
			switch {
			case none && len(args) == 0:
				return c.UseNone()
			case none || len(args) != 1:
				return usagef("give one context's name, or --none")
			}
			return c.Use(args[0])
		}),
	}
	command.Flags().BoolVar(&none, "none", false, "stop using a context, and keep it")
	return command
}

func newContextList(io *streams) *cobra.Command {
	return &cobra.Command{
		Use:   "list",
		Short: "List the contexts, and mark the one in use",
		Long:  `In a pipe it prints NAME, URLS, and in-use or -, with tabs between them.`,
		Example: `  mq context list
  mq context list | cut -f1`,
		RunE: io.withContexts(func(c contexts.Command, args []string) error {
			if len(args) > 0 {
				return usagef("list takes no arguments; 'mq context show NAME' shows one context")
			}
			return c.List()
		}),
	}
}

func newContextShow(io *streams) *cobra.Command {
	return &cobra.Command{
		Use:               "show NAME",
		Short:             "Show a context's settings, with its secrets hidden",
		Long:              `In a pipe it prints KEY and VALUE, with a tab between them.`,
		Example:           `  mq context show prod`,
		ValidArgsFunction: completeOneContext,
		RunE:              io.withNamedContext(contexts.Command.Show),
	}
}

func newContextRemove(io *streams) *cobra.Command {
	return &cobra.Command{
		Use:               "remove NAME",
		Short:             "Delete a context",
		Long:              `If the context was in use, then none is afterwards.`,
		Example:           `  mq context remove prod`,
		ValidArgsFunction: completeOneContext,
		RunE:              io.withNamedContext(contexts.Command.Remove),
	}
}

// withContexts returns a command's RunE, which calls run with the user's contexts.
func (s *streams) withContexts(run func(c contexts.Command, args []string) error) func(*cobra.Command, []string) error {
	return func(_ *cobra.Command, args []string) error {
		store, err := contextfile.UserStore()
		if err != nil {
			return err
		}
		return run(contexts.Command{Streams: s.standard(), Store: store}, args)
	}
}

// withNamedContext is withContexts for a command that takes one name.
func (s *streams) withNamedContext(run func(c contexts.Command, name string) error) func(*cobra.Command, []string) error {
	return s.withContexts(func(c contexts.Command, args []string) error {
		if len(args) != 1 {
			return usagef("give one context's name")
		}
		return run(c, args[0])
	})
}

// completeContexts offers the names of the user's contexts.
func completeContexts(_ *cobra.Command, _ []string, typed string) ([]cobra.Completion, cobra.ShellCompDirective) {
	var names []string
	if store, err := contextfile.UserStore(); err == nil {
		names, _ = store.Names() // A shell has no place for an error.
	}
	names = slices.DeleteFunc(names, func(name string) bool { return !strings.HasPrefix(name, typed) })
	return names, cobra.ShellCompDirectiveNoFileComp
}

func completeOneContext(c *cobra.Command, args []string, typed string) ([]cobra.Completion, cobra.ShellCompDirective) {
	if len(args) > 0 {
		return nil, cobra.ShellCompDirectiveNoFileComp
	}
	return completeContexts(c, args, typed)
}
