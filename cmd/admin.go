package cmd

import (
	"cmp"
	"context"
	"errors"
	"os"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"example.com/mq/internal/command/admin"
	"example.com/mq/internal/connect/adminapi"
	"example.com/mq/internal/process/child"
)

// adminOptions is what the verbs of mq admin share.
type adminOptions struct {
	*streams
	socket string
}

func newAdmin(io *streams) *cobra.Command {
	o := &adminOptions{streams: io}
	command := &cobra.Command{
		Use:   "admin [--socket PATH] COMMAND",
		Short: "See and mend a running mq serve",
		Long: `These commands use the Unix socket of 'mq serve --admin PATH', which only the
broker's user and root can open. Name it with --socket or MQ_ADMIN. The packaged
service has ` + adminapi.PackagedSocket + `, and 'mq serve -- COMMAND' sets MQ_ADMIN.

Put a group in single quotes, or the shell takes $share for a variable.`,
		Example: `  mq admin --socket ` + adminapi.PackagedSocket + ` groups
  mq admin clients --topic jobs/resize
  mq admin peek '$share/workers/jobs/#'
  mq admin kick worker-2
  mq admin backup backups/monday`,
		RunE: withoutVerb,
	}
	command.Flags().SetInterspersed(false) // so that a mistyped verb is reported, and not its flags
	command.PersistentFlags().Var(nonEmpty(&o.socket), "socket", "the `path` of the broker's admin socket, in place of MQ_ADMIN")
	command.AddCommand(newAdminClients(o), newAdminGroups(o), newAdminPeek(o),
		newAdminKick(o), newAdminForget(o), newAdminPurge(o), newAdminBackup(o))
	return command
}

// command chooses the socket. It does not connect yet.
func (o *adminOptions) command() (admin.Command, error) {
	path := cmp.Or(o.socket, os.Getenv(adminapi.Variable))
	if path == "" {
		return admin.Command{}, usagef("no socket is named; give --socket or %s the path from 'mq serve --admin PATH', which is %s for the packaged service",
			adminapi.Variable, adminapi.PackagedSocket)
	}
	return admin.Command{Streams: o.standard(), Socket: adminapi.NewSocket(path), SocketFromFlag: o.socket != ""}, nil
}

type adminVerb func(ctx context.Context, c admin.Command, args []string) error

// run is runKillable for a verb that has something to undo or to say after a signal, which ends its context.
func (o *adminOptions) run(verb adminVerb) func(*cobra.Command, []string) error {
	return o.runKillable(func(_ context.Context, c admin.Command, args []string) error {
		ctx, cancel := child.Interruptible()
		defer cancel(nil)
		return verb(ctx, c, args)
	})
}

// runKillable returns a verb's RunE, which gives an error from the socket its next step.
func (o *adminOptions) runKillable(verb adminVerb) func(*cobra.Command, []string) error {
	return func(_ *cobra.Command, args []string) error {
		c, err := o.command()
		if err != nil {
			return err
		}
		return c.Explain(verb(context.Background(), c, args))
	}
}

// nonEmpty is text for which an unset shell variable must not pass, and that a second value
// must not replace. The same value may come twice, as it does when cobra completes a line.
func nonEmpty(target *string) pflag.Value {
	return value[string]{target: target, parse: func(text string) (string, error) {
		switch {
		case text == "":
			return "", errors.New("it is empty; is a shell variable unset?")
		case *target != "" && *target != text:
			return "", errors.New("give this flag once")
		}
		return text, nil
	}}
}

// oneName accepts one argument that is not empty.
func oneName(placeholder string) cobra.PositionalArgs {
	return func(_ *cobra.Command, args []string) error {
		switch {
		case len(args) != 1:
			return usagef("give one %s", placeholder)
		case args[0] == "":
			return usagef("the %s is empty; is a shell variable unset?", placeholder)
		}
		return nil
	}
}

// optionalName is oneName, or no argument.
func optionalName(placeholder string) cobra.PositionalArgs {
	return func(c *cobra.Command, args []string) error {
		if len(args) == 0 {
			return nil
		}
		return oneName(placeholder)(c, args)
	}
}
