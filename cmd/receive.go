package cmd

import (
	"os"

	"github.com/spf13/pflag"

	"example.com/mq/internal/consume/printer"
	"example.com/mq/internal/payload/format"
	"example.com/mq/internal/process/pipe"
	"example.com/mq/pkg/client"
)

// receiveOptions are the flags that mq sub and mq rr have in common.
type receiveOptions struct {
	*printer.Options // a part of the command's own options
	retainHandling   string
	payload          payloadOptions
}

var (
	retainHandlings = map[string]client.RetainHandling{
		"always": client.RetainedAlways, "new": client.RetainedIfNew, "never": client.RetainedNever,
	}
	// receiveNeedsV5 are those of the flags that MQTT 3 cannot express.
	receiveNeedsV5 = []string{"retain-as-published", "retain-handling"}
)

func (o *receiveOptions) register(flags *pflag.FlagSet) {
	flags.VarP(positiveDuration(&o.Timeout), "timeout", "W", "exit 27 after this `duration`")
	flags.BoolVarP(&o.Format.Verbose, "verbose", "v", false, "in a pipe, print the topic before each payload")
	flags.FuncP("format", "F", "print each message by this `format`, such as '%I %t %p'", func(text string) (err error) {
		o.Format.Template, err = format.Parse(text)
		return err
	})
	flags.BoolVar(&o.Format.Pretty, "pretty", false, "indent the JSON of %j and %J")
	flags.BoolVarP(&o.Format.NoNewline, "no-eol", "N", false, "print no newline after each message")
	flags.BoolVarP(&o.SkipRetained, "no-retained", "R", false, "leave out retained messages")
	flags.BoolVar(&o.Template.RetainAsPublished, "retain-as-published", false, "keep the publisher's retain flag on live messages")
	flags.Var(choice(&o.retainHandling, "always", "new", "never"), "retain-handling",
		"`when` to get retained messages: always, never, or if the subscription is new")
}

// registerContent adds the flags that read payloads, but for those of the schema.
func (o *receiveOptions) registerContent(flags *pflag.FlagSet) {
	o.payload.registerWhere(flags)
	o.payload.registerSelect(flags)
	o.payload.registerDecode(flags)
}

// open opens the target, and completes the options from the connection flags.
func (o *receiveOptions) open(connect *connectOptions) (err error) {
	o.Content, err = o.payload.content()
	if err != nil {
		return err
	}
	if connect.replyTimeout == 0 && o.Timeout > client.DefaultReplyTimeout { // -W has said how long to wait
		connect.replyTimeout = o.Timeout
	}
	t, err := connect.open()
	if err != nil {
		return err
	}
	o.Target, o.Log = t, connect.log
	o.Streams = connect.standard()
	o.OutputOpen = pipe.Watch(os.Stdout)
	o.Template.RetainHandling = retainHandlings[o.retainHandling]
	o.Template.ID = connect.properties.SubscriptionID
	return nil
}
