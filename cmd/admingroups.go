package cmd

import (
	"context"
	"os"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"example.com/mq/internal/command/admin"
	"example.com/mq/internal/command/admin/groups"
	"example.com/mq/internal/process/pipe"
)

func newAdminGroups(o *adminOptions) *cobra.Command {
	g := &groups.Options{Interval: time.Second, StuckAfter: 30 * time.Second}
	command := &cobra.Command{
		Use:   "groups [flags] [GROUP]",
		Short: "Show the shared groups, and which of their workers are stuck",
		Long: `Show each group's backlog, and what each of its members holds. What needs attention
comes first, with the command that would mend it. --watch adds rates, the backlog's
trend and the time until it drains. Nothing is changed.

In a pipe there is a line for each group and each member, with tabs between these:
  group   FILTER STATE UNACKED OLDEST_UNACKED BACKLOG OLDEST_WAITING MEMBERS
  member  FILTER STATE UNACKED OLDEST_UNACKED SILENT  DELIVERED      CLIENT
Ages are in seconds. With --watch each line starts with its time.`,
		Example: `  mq admin groups
  mq admin groups --watch --stuck-after 5m '$share/workers/jobs'
  mq admin groups --json | jq -r '.members[] | select(.state == "stuck").client'`,
		Args:              optionalName("GROUP"),
		ValidArgsFunction: firstArgument(o.completeGroups),
	}
	flags := command.Flags()
	flags.BoolVar(&g.JSON, "json", false, "print one JSON object for each group")
	flags.BoolVarP(&g.Watch, "watch", "w", false, "keep a live view until q; in a pipe or with --json, print again at each interval")
	flags.Var(positiveDuration(&g.Interval), "interval", "with --watch, ask the broker again after this `duration`")
	flags.Var(positiveDuration(&g.StuckAfter), "stuck-after", "call a member stuck once it has held messages for this `duration` and acknowledged none")
	command.RunE = o.run(func(ctx context.Context, c admin.Command, args []string) error {
		if err := checkInterval(flags, g); err != nil {
			return err
		}
		g.Command = c
		if len(args) > 0 {
			g.Group = args[0]
		}
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		if g.Watch {
			context.AfterFunc(pipe.Watch(os.Stdout), cancel)
		}
		return groups.Run(ctx, *g)
	})
	return command
}

func checkInterval(flags *pflag.FlagSet, g *groups.Options) error {
	const shortest = 100 * time.Millisecond // the precision of the broker's ages
	switch {
	case flags.Changed("interval") && !g.Watch:
		return usagef("--interval needs --watch")
	case g.Interval < shortest:
		return usagef("--interval %v is too short; give %v or more", g.Interval, shortest)
	}
	return nil
}
