package cmd

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"example.com/mq/internal/command/contexts"
	"example.com/mq/internal/connect/contextfile"
	"example.com/mq/internal/net/tlsfile"
	"example.com/mq/internal/net/transport"
)

type contextAddOptions struct {
	connect  connectOptions
	replace  bool
	unstored []string // the connection flags that a context does not keep
}

func newContextAdd(io *streams) *cobra.Command {
	o := &contextAddOptions{}
	command := &cobra.Command{
		Use:   "add NAME [flags]",
		Short: "Store a broker, its credentials and its settings under a name",
		Long: `Only the flags are stored, and nothing from the environment. Paths are made
absolute, and their files are checked. It does not connect.

-P puts the password in the context's file. --password-command stores only the
command, which runs each time that the context is used.`,
		Example: `  mq context add lab -h 192.168.1.20
  mq context add prod --brokers mqtts://one.example,mqtts://two.example -u ada --password-command 'pass show mqtt'
  mq context add plant -h plant.example --cafile ca.pem --cert me.pem --key me.key`,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE:              io.withNamedContext(o.run),
	}
	flags := command.Flags()
	o.connect.ignoresEnvironment = true
	o.connect.takesNoTopic = true
	o.connect.register(io, flags)
	flags.SortFlags = false
	flags.VisitAll(func(f *pflag.Flag) {
		if !f.Hidden && !isForContext(f.Name) {
			o.unstored = append(o.unstored, f.Name)
		}
		if before, variable, found := strings.Cut(f.Usage, " (default "); found && strings.Contains(variable, "MQ_") {
			f.Usage = before
		}
	})
	hide(flags, o.unstored)
	flags.Lookup("url").Usage = "the broker as a `URL`: mqtt://USER:PASSWORD@HOST:PORT"
	flags.BoolVar(&o.replace, "replace", false, "replace the context if there is one of this name")
	return command
}

// isForContext reports whether a connection flag has a part in what a context stores.
func isForContext(flag string) bool {
	_, isSetting := contextfile.KindOf(flag)
	return isSetting || slices.Contains(brokerFlags, flag) ||
		slices.Contains([]string{"username", "pw", "password-command", "no-tls", optionsFlag}, flag)
}

func (o *contextAddOptions) run(command contexts.Command, name string) error {
	if err := contextfile.CheckName(name); err != nil {
		return usageError{err}
	}
	if err := o.checkFlags(); err != nil {
		return err
	}
	if err := o.checkFiles(); err != nil {
		return err
	}
	context := o.context(name)
	if err := command.Add(context, o.replace); err != nil {
		return err
	}
	o.warnOfVariables(context)
	return nil
}

func (o *contextAddOptions) checkFlags() error {
	if found := given(o.connect.flags, o.unstored...); len(found) > 0 {
		return usagef("a context does not store %s; give it to each command that needs it", found[0])
	}
	if err := o.connect.prepare(nil); err != nil {
		return err
	}
	if cmp.Or(o.connect.urlTopic...) != "" {
		return usagef("-L: a context stores no topic, so end the URL after the port; give a WebSocket's path with --brokers")
	}
	return o.connect.checkPorts()
}

// checkFiles finds what would fail each time that the context is used, short of connecting.
func (o *contextAddOptions) checkFiles() error {
	for _, s := range o.connect.settings {
		if isStream(s) {
			return fmt.Errorf("--%s: a context keeps only the path, and %s cannot be read again; give a file", s.Flag, s.Value)
		}
	}
	errEncrypted := errors.New("the key is encrypted")
	options := o.connect.dial
	options.TLS.KeyLog = ""
	options.TLS.Passphrase = &tlsfile.Passphrase{Ask: func(string) (string, error) { return "", errEncrypted }}
	for _, b := range o.connect.brokers {
		if _, err := transport.NewDialer(b.Endpoint, options); err != nil && !errors.Is(err, errEncrypted) {
			return err
		}
	}
	return nil
}

// context returns what the flags describe. A URL keeps its credentials only in a list,
// where they may differ, and only as far as no flag replaces them.
func (o *contextAddOptions) context(name string) *contextfile.Context {
	connect := &o.connect
	c := &contextfile.Context{Name: name, PasswordCommand: connect.passwordCommand, Settings: connect.settings}
	isList := len(connect.brokers) > 1
	sharesName := !isList || connect.flags.Changed("username")
	sharesPassword := !isList || connect.flags.Changed("pw") || c.PasswordCommand != ""
	for _, b := range connect.brokers {
		login := connect.login(connect.flags, b)
		if sharesName {
			c.Login.Username, b.Credentials.Username = login.Username, ""
		}
		if sharesPassword {
			c.Login.Password, b.Credentials.Password = login.Password, nil
		}
		b.Endpoint = b.Endpoint.Absolute()
		c.Brokers = append(c.Brokers, b)
	}
	if c.PasswordCommand != "" {
		c.Login.Password = nil
	}
	return c
}

// warnOfVariables names the variables that another command would have used in place of a flag.
func (o *contextAddOptions) warnOfVariables(c *contextfile.Context) {
	connect := &o.connect
	login := connect.login(connect.flags, connect.brokers[0])
	if os.Getenv("MQ_URL") != "" && len(given(connect.flags, brokerFlags...)) == 0 {
		connect.err.Warn(`MQ_URL is not stored, so the context is for %s; to store it, give --brokers "$MQ_URL"`, c.Addresses())
	}
	if os.Getenv("MQ_USERNAME") != "" && login.name == nil {
		connect.err.Warn("MQ_USERNAME is not stored; to store a user name, give -u")
	}
	if os.Getenv("MQ_PASSWORD") != "" && login.password == nil {
		connect.err.Warn("MQ_PASSWORD is not stored; to store a password, give -P or --password-command")
	}
}
