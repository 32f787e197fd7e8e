package cmd

import (
	"context"

	"github.com/spf13/cobra"

	"example.com/mq/internal/command/admin"
	"example.com/mq/pkg/embedbroker"
	"example.com/mq/pkg/match"
)

func newAdminClients(o *adminOptions) *cobra.Command {
	var query embedbroker.ClientQuery
	var asJSON bool
	command := &cobra.Command{
		Use:   "clients [flags]",
		Short: "List the sessions, or those that would get a message",
		Long: `A terminal gets a table. A pipe gets the id, the user, the address, connected or
offline, the messages queued, those in flight, and then each subscription, with
tabs between them. With --topic those are the subscriptions that match, each
followed by its QoS.

In a pattern, * stands for any text. It exits 1 if --id, --user or --topic
leaves nobody.`,
		Example: `  mq admin clients
  mq admin clients --id 'worker-*'
  mq admin clients --topic home/hall/light
  mq admin clients --json | jq -r 'select(.connected | not) | .client'`,
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) > 0 {
				return usagef("clients takes no arguments; narrow the list with --id, --user or --topic")
			}
			if query.Topic != "" {
				return match.CheckTopic(query.Topic)
			}
			return nil
		},
		RunE: o.runKillable(func(ctx context.Context, c admin.Command, _ []string) error {
			listed, err := c.Clients(ctx, query, asJSON)
			if err == nil && listed == 0 && query != (embedbroker.ClientQuery{}) {
				return statusNo
			}
			return err
		}),
	}
	flags := command.Flags()
	flags.Var(nonEmpty(&query.ID), "id", "keep the clients whose id fits this `pattern`")
	flags.Var(nonEmpty(&query.User), "user", "keep the clients whose user name fits this `pattern`")
	flags.Var(nonEmpty(&query.Topic), "topic", "keep the clients that would get a message on this `topic`")
	flags.BoolVar(&asJSON, "json", false, "print one JSON object for each client")
	_ = command.RegisterFlagCompletionFunc("id", o.completeClients)
	return command
}

func newAdminPeek(o *adminOptions) *cobra.Command {
	n := 10
	command := &cobra.Command{
		Use:   "peek [flags] GROUP | --client ID",
		Short: "Print the first messages that wait, and take none",
		Long: `Each line is as from 'mq sub --json'. A message that has been sent and awaits its
acknowledgement is in flight, and is not shown.`,
		Example: `  mq admin peek '$share/workers/jobs'
  mq admin peek --client dashboard -n 100 | jq -r .topic`,
	}
	queue := o.takeQueue(command)
	command.Flags().VarP(number(&n, 1, embedbroker.MaxPeekMessages), "count", "n", "print at most `n` messages")
	command.RunE = o.runKillable(func(ctx context.Context, c admin.Command, _ []string) error { return c.Peek(ctx, *queue, n) })
	return command
}

func newAdminKick(o *adminOptions) *cobra.Command {
	command := &cobra.Command{
		Use:   "kick [flags] ID",
		Short: "End a connection, and give its jobs back to its groups",
		Long: `The client may connect again. A persistent session stays, with its own messages
and those that it has at QoS 2. Any other session ends, and so does a group of
which it is the last member. If that would lose messages, kick asks first on a
terminal. Elsewhere it goes ahead, and warns.`,
		Example: `  mq admin kick worker-2
  mq admin kick --dry-run worker-2`,
		Args:              oneName("client ID"),
		ValidArgsFunction: firstArgument(o.completeClients),
	}
	change := takeChangeFlags(command)
	command.RunE = o.run(func(ctx context.Context, c admin.Command, args []string) error { return c.Kick(ctx, args[0], *change) })
	return command
}

func newAdminForget(o *adminOptions) *cobra.Command {
	command := &cobra.Command{
		Use:   "forget [flags] ID",
		Short: "End a session, connected or not, and drop its messages",
		Long: `Its subscriptions end too, and so does a group of which it is the last member.
On a terminal, forget says what will be lost and asks. Elsewhere it needs --yes.`,
		Example: `  mq admin forget old-dashboard
  mq admin forget --dry-run old-dashboard
  mq admin forget --yes --json old-dashboard`,
		Args:              oneName("client ID"),
		ValidArgsFunction: firstArgument(o.completeClients),
	}
	change := takeChangeFlags(command)
	command.RunE = o.run(func(ctx context.Context, c admin.Command, args []string) error {
		return c.Forget(ctx, args[0], *change)
	})
	return command
}

func newAdminPurge(o *adminOptions) *cobra.Command {
	command := &cobra.Command{
		Use:   "purge [flags] GROUP | --client ID",
		Short: "Drop the messages that wait, and print the count",
		Long: `Messages that are in flight stay. On a terminal, purge says what will be lost and
asks. Elsewhere it needs --yes. A pipe gets the count alone.`,
		Example: `  mq admin purge '$share/workers/jobs'
  mq admin purge --dry-run '$share/workers/jobs'
  mq admin purge --yes --client dashboard`,
	}
	queue := o.takeQueue(command)
	change := takeChangeFlags(command)
	command.RunE = o.run(func(ctx context.Context, c admin.Command, _ []string) error { return c.Purge(ctx, *queue, *change) })
	return command
}

func newAdminBackup(o *adminOptions) *cobra.Command {
	return &cobra.Command{
		Use:   "backup DIR",
		Short: "Copy the broker's data directory while it runs",
		Long: `'mq serve --data-dir DIR' opens the copy. This command writes the files, so they
are yours, and DIR is relative to your folder. It never replaces an earlier copy,
and leaves none if it fails or is interrupted.`,
		Example: `  mq admin backup backups/monday
  mq admin backup "/var/backups/mq/$(date +%F)"`,
		Args:              oneName("DIR"),
		ValidArgsFunction: firstArgument(cobra.FixedCompletions(nil, cobra.ShellCompDirectiveFilterDirs)),
		RunE:              o.run(func(ctx context.Context, c admin.Command, args []string) error { return c.Backup(ctx, args[0]) }),
	}
}

// takeQueue has a verb take GROUP or --client ID. The queue is set before the verb runs.
func (o *adminOptions) takeQueue(command *cobra.Command) *embedbroker.Queue {
	queue := &embedbroker.Queue{}
	command.Flags().Var(nonEmpty(&queue.Name), "client", "the `id` of a client whose own queue is meant, in place of a group")
	_ = command.RegisterFlagCompletionFunc("client", o.completeClients)
	command.ValidArgsFunction = firstArgument(o.completeGroups)
	command.Args = func(c *cobra.Command, args []string) error {
		switch {
		case queue.Name != "" && len(args) == 0:
			return nil
		case queue.Name != "" || len(args) != 1:
			return usagef("give one GROUP, or --client ID")
		}
		*queue = embedbroker.GroupQueue(args[0])
		return oneName("GROUP")(c, args)
	}
	return queue
}

func takeChangeFlags(command *cobra.Command) *admin.ChangeOptions {
	o := &admin.ChangeOptions{}
	flags := command.Flags()
	flags.BoolVarP(&o.Yes, "yes", "y", false, "go ahead without asking")
	flags.BoolVar(&o.DryRun, "dry-run", false, "say what it would do, and change nothing")
	flags.BoolVar(&o.JSON, "json", false, "print the outcome as JSON")
	command.PreRunE = func(*cobra.Command, []string) error { return exclusive(flags, "yes", "dry-run") }
	return o
}
