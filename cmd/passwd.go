package cmd

import (
	"cmp"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"example.com/mq/internal/access/passwords"
	"example.com/mq/internal/command/passwd"
)

type passwdOptions struct {
	*streams
	passwd.Options
	batch bool
}

func newPasswd(io *streams) *cobra.Command {
	o := &passwdOptions{streams: io}
	o.Method = passwords.Method{Algorithm: passwords.PBKDF2, Iterations: passwords.DefaultIterations}
	command := &cobra.Command{
		Use:   "passwd [flags] FILE [USER [PASSWORD]]",
		Short: "Edit a password file for mq serve or mosquitto",
		Long: `Add a user to a password file, change its password, or delete it. The arguments
are mosquitto_passwd's, with the flags first. The password is typed twice, unseen,
or comes from a pipe. SIGHUP makes a running broker read the file again.`,
		Example: `  mq passwd -c passwords alice
  printenv BOB_PASSWORD | mq passwd passwords bob
  mq passwd -b passwords carol 'seen in ps and the history'
  mq passwd -D passwords bob
  mq passwd -U passwords`,
		ValidArgsFunction: anyFile,
		RunE:              func(c *cobra.Command, args []string) error { return o.run(c.Flags(), args) },
	}
	flags := command.Flags()
	flags.SetInterspersed(false) // a password may start with a dash
	flags.BoolVarP(&o.Create, "create", "c", false, "start a new file, in place of any that is there; - is standard output")
	flags.BoolVarP(&o.batch, "batch", "b", false, "take the password from the command line")
	flags.BoolVarP(&o.Delete, "delete", "D", false, "delete the user")
	flags.BoolVarP(&o.Upgrade, "upgrade", "U", false, "hash the passwords that the file has in plain text")
	flags.VarP(choice(&o.Method.Algorithm, passwords.PBKDF2, passwords.Argon2id, passwords.SHA512), "hash", "H",
		"the `algorithm`: sha512-pbkdf2, argon2id or sha512")
	flags.VarP(number(&o.Method.Iterations, 1, passwords.MaxIterations), "iterations", "I", "run sha512-pbkdf2 for `n` iterations")
	return command
}

func (o *passwdOptions) run(flags *pflag.FlagSet, args []string) error {
	if err := o.checkFlags(flags); err != nil {
		return err
	}
	if err := o.readArgs(flags, args); err != nil {
		return err
	}
	o.Streams = o.standard()
	return passwd.Run(o.Options)
}

func (o *passwdOptions) checkFlags(flags *pflag.FlagSet) error {
	if err := cmp.Or(
		exclusive(flags, "create", "delete", "upgrade"),
		exclusive(flags, "batch", "delete", "upgrade"),
		exclusive(flags, "delete", "hash"),
		exclusive(flags, "delete", "iterations"),
	); err != nil {
		return err
	}
	if flags.Changed("iterations") && o.Method.Algorithm != passwords.PBKDF2 {
		return usagef("-I is only for -H %s", passwords.PBKDF2)
	}
	return nil
}

// readArgs checks the arguments and keeps them. Its errors quote none, since any might be the password.
func (o *passwdOptions) readArgs(flags *pflag.FlagSet, args []string) error {
	want := []string{"FILE", "USER"}
	if o.Upgrade {
		want = want[:1]
	} else if o.batch {
		want = append(want, "PASSWORD")
	}
	switch {
	case len(args) > 1 && strings.HasPrefix(args[1], "-") && flags.ArgsLenAtDash() < 0:
		return usagef("the flags go before FILE")
	case len(args) == 3 && len(want) == 2 && !o.Delete:
		return usagef("a password on the command line needs -b")
	case len(args) != len(want) || args[0] == "":
		return usagef("give %s", strings.Join(want, " "))
	}
	o.Path = args[0]
	if o.Upgrade {
		return nil
	}
	o.User = args[1]
	if o.batch {
		o.Password = &args[2]
	}
	return passwords.CheckName(o.User)
}
