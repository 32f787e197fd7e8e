package cmd

import (
	"context"

	"github.com/spf13/cobra"

	"example.com/mq/internal/command/admin"
)

func newAdminGroups(o *adminOptions) *cobra.Command {
	command := &cobra.Command{
		Use:               "groups [GROUP] --json",
		Short:             "List the shared groups, with their backlogs and members",
		Example:           `  mq admin groups --json '$share/workers/jobs'`,
		Args:              optionalName("GROUP"),
		ValidArgsFunction: firstArgument(o.completeGroups),
		RunE: o.run(func(ctx context.Context, c admin.Command, args []string) error {
			groups, err := c.Socket.Groups(ctx, append(args, "")[0])
			if err != nil {
				return err
			}
			return admin.WriteJSON(c.Stdout, groups...)
		}),
	}
	command.Flags().Bool("json", false, "print one JSON object for each group")
	return command
}
