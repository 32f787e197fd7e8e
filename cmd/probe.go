package cmd

import (
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"example.com/mq/internal/command/probe"
	"example.com/mq/internal/process/child"
	"example.com/mq/internal/text/words"
)

type probeOptions struct {
	*streams
	connect connectOptions
	probe.Options
}

// setByProbe are the connection flags that the experiments must choose for themselves.
var setByProbe = []string{
	"disable-clean-session", "session-expiry-interval", "max-inflight", "will-topic", "will-payload", "will-qos", "will-retain",
}

func newProbe(io *streams) *cobra.Command {
	o := &probeOptions{streams: io}
	command := &cobra.Command{
		Use:   "probe [flags]",
		Short: "Find out by experiment what a broker supports, and how its groups behave",
		Long: `Try a broker's versions, QoS, retained messages, wildcards and shared
subscriptions, and report each check as yes, no or unknown. It sends up to a
hundred small messages under a random topic, and removes what it stored.

The checks: mqtt31, mqtt311, mqtt5, qos1, qos2, sessions, retain,
retain-wildcard, hash-matches-parent, overlap-single-copy, share, share-v3,
queue-prefix, share-no-retained, share-skips-offline, share-redelivers and
share-rejects-invalid.

In a pipe it prints NAME, RESULT and DETAIL with tabs between them. It exits 1 if
a required check does not say yes or the broker cannot be reached, and with the
broker's reason code when that refuses the login.`,
		Example: `  mq probe -h broker.example
  mq probe -u alice -P secret --prefix users/alice
  mq probe --require share --require share-redelivers
  mq probe --json | jq -r .spread.strategy`,
		RunE: func(c *cobra.Command, args []string) error { return o.run(c.Flags(), args) },
	}
	flags := command.Flags()
	flags.StringVar(&o.Prefix, "prefix", probe.DefaultPrefix, "stay under this `topic`, where the user may publish and subscribe")
	flags.StringVarP(&o.Prefix, "topic", "t", probe.DefaultPrefix,
		"the same as --prefix, under the name that mosquitto gives a `topic`")
	flags.Func("require", "exit 1 unless this `check` says yes; may be repeated", o.require)
	offer(flags, "require", probe.Names())
	flags.BoolVar(&o.JSON, "json", false, "print one JSON object")
	o.connect.register(io, flags)
	hide(flags, setByProbe)
	return command
}

func (o *probeOptions) require(name string) error {
	if !slices.Contains(probe.Names(), name) {
		return fmt.Errorf("there is no such check; did you mean %q?", words.Nearest(name, probe.Names()))
	}
	o.Required = append(o.Required, name)
	return nil
}

func (o *probeOptions) run(flags *pflag.FlagSet, args []string) (err error) {
	if err := o.checkFlags(flags, args); err != nil {
		return err
	}
	o.Target, o.NewLog, err = o.connect.openWithOwnLogs()
	if err != nil {
		return err
	}
	o.Streams = o.standard()
	ctx, cancel := child.Interruptible()
	defer cancel(nil)
	err = probe.Run(ctx, o.Options)
	if errors.Is(err, probe.ErrUnmet) { // each has been reported
		return statusNo
	}
	return err
}

func (o *probeOptions) checkFlags(flags *pflag.FlagSet, args []string) (err error) {
	if len(args) > 0 {
		return usagef("probe takes no arguments; name the broker with -h, a topic with --prefix and a check with --require")
	}
	if found := given(flags, setByProbe...); len(found) > 0 {
		return usagef("%s has no effect, since the experiments choose their own sessions and messages", found[0])
	}
	if err := o.connect.prepare(nil, "publish", "subscribe", "unsubscribe", "disconnect", "will"); err != nil {
		return err
	}
	c := o.connect.properties.Config
	if c.SessionExpiry != 0 || c.ReceiveMaximum != 0 || c.Connect.MaxPacketSize != 0 ||
		c.Connect.TopicAliasMaximum != 0 || c.Connect.NoProblemInfo || c.Connect.RequestResponseInfo {
		return usagef("-D connect takes only authentication-method, authentication-data and user-property here, " +
			"since the others would change the experiments")
	}
	o.Prefix, err = o.connect.prefix(o.Prefix, given(flags, "prefix", "topic"))
	return err
}
