package cmd

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"example.com/mq/internal/access/passwords"
	"example.com/mq/internal/text/textfile"
	"example.com/mq/internal/ui"
)

type passwdOptions struct {
	*streams
	create, batch, remove, upgrade bool
	method                         passwords.Method
}

func newPasswd(io *streams) *cobra.Command {
	o := &passwdOptions{streams: io, method: passwords.Method{Algorithm: passwords.PBKDF2, Iterations: passwords.DefaultIterations}}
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
	flags.BoolVarP(&o.create, "create", "c", false, "start a new file, in place of any that is there; - is standard output")
	flags.BoolVarP(&o.batch, "batch", "b", false, "take the password from the command line")
	flags.BoolVarP(&o.remove, "delete", "D", false, "delete the user")
	flags.BoolVarP(&o.upgrade, "upgrade", "U", false, "hash the passwords that the file has in plain text")
	flags.VarP(choice(&o.method.Algorithm, passwords.PBKDF2, passwords.Argon2id, passwords.SHA512), "hash", "H", "the `algorithm`: sha512-pbkdf2, argon2id or sha512")
	flags.VarP(number(&o.method.Iterations, 1, passwords.MaxIterations), "iterations", "I", "run sha512-pbkdf2 for `n` iterations")
	return command
}

// check quotes no argument, since any might be the password.
func (o *passwdOptions) check(flags *pflag.FlagSet, args []string) error {
	err := cmp.Or(exclusive(flags, "create", "delete", "upgrade"), exclusive(flags, "batch", "delete", "upgrade"),
		exclusive(flags, "delete", "hash"), exclusive(flags, "delete", "iterations"))
	want := []string{"FILE", "USER"}
	if o.upgrade {
		want = want[:1]
	} else if o.batch {
		want = append(want, "PASSWORD")
	}
	switch {
	case err != nil:
		return err
	case flags.Changed("iterations") && o.method.Algorithm != passwords.PBKDF2:
		return usagef("-I is only for -H %s", passwords.PBKDF2)
	case len(args) > 1 && strings.HasPrefix(args[1], "-") && flags.ArgsLenAtDash() < 0:
		return usagef("the flags go before FILE")
	case len(args) == 3 && len(want) == 2 && !o.remove:
		return usagef("a password on the command line needs -b")
	case len(args) != len(want) || args[0] == "":
		return usagef("give %s", strings.Join(want, " "))
	case o.upgrade:
		return nil
	}
	return passwords.CheckName(args[1])
}

func (o *passwdOptions) run(flags *pflag.FlagSet, args []string) error {
	if err := o.check(flags, args); err != nil {
		return err
	}
	switch path := args[0]; {
	case o.remove:
		return passwords.Rewrite(path, false, func(d *passwords.Draft) error { return d.Delete(args[1]) })
	case o.upgrade:
		return passwords.Rewrite(path, false, func(d *passwords.Draft) error { return d.HashPlain(o.method) })
	}
	if _, err := os.Stat(args[0]); errors.Is(err, os.ErrNotExist) && !o.create { // before anyone types
		return fmt.Errorf("%s does not exist; -c creates it", args[0])
	}
	password, err := o.password(args)
	if err != nil {
		return err
	}
	set := func(d *passwords.Draft) error { return d.Set(args[1], password, o.method) }
	if args[0] != "-" || !o.create {
		return passwords.Rewrite(args[0], o.create, set)
	}
	draft := passwords.NewDraft(&textfile.File{})
	if err = set(draft); err == nil {
		_, err = fmt.Fprint(o.out, draft)
	}
	return err
}

func (o *passwdOptions) password(args []string) ([]byte, error) {
	switch {
	case o.batch:
		return []byte(args[2]), nil
	case ui.IsTerminal(o.in):
		return passwords.Ask(o.in, o.err)
	}
	return passwords.ReadPassword(o.in)
}
