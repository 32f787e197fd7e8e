package cmd

import (
	"fmt"

	"github.com/spf13/cobra"

	"example.com/mq/internal/process/version"
)

func newVersion(io *streams) *cobra.Command {
	return &cobra.Command{
		Use:     "version",
		Short:   "Show mq's version, and how it was built",
		Example: "  mq version",
		RunE: func(_ *cobra.Command, args []string) error {
			if len(args) > 0 {
				return usagef("unexpected argument %q", args[0])
			}
			_, err := fmt.Fprintf(io.out, "mq version %s\n%s\n", version.String(), version.Build())
			return err
		},
	}
}
