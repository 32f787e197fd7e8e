package cmd

import (
	"bufio"
	"context"
	"os"

	"github.com/spf13/pflag"

	"example.com/mq/internal/command/sub"
	"example.com/mq/internal/payload/format"
	"example.com/mq/internal/process/child"
	"example.com/mq/internal/ui"
	"example.com/mq/pkg/client"
)

// receiveOptions are the flags that mq sub and mq rr have in common.
type receiveOptions struct {
	sub.Options
	format         format.Format
	retainHandling string
}

var (
	retainHandlings = map[string]client.RetainHandling{"always": client.RetainedAlways, "new": client.RetainedIfNew, "never": client.RetainedNever}
	// receiveNeedsV5 are those of the flags that MQTT 3 cannot express.
	receiveNeedsV5 = []string{"retain-as-published", "retain-handling"}
)

func (o *receiveOptions) register(flags *pflag.FlagSet) {
	flags.VarP(positiveDuration(&o.Timeout), "timeout", "W", "exit 27 after this `duration`")
	flags.BoolVarP(&o.format.Verbose, "verbose", "v", false, "in a pipe, print the topic before each payload")
	flags.FuncP("format", "F", "print each message by this `format`, such as '%I %t %p'", func(text string) (err error) {
		o.format.Template, err = format.Parse(text)
		return err
	})
	flags.BoolVar(&o.format.Pretty, "pretty", false, "indent the JSON of %j and %J")
	flags.BoolVarP(&o.format.NoNewline, "no-eol", "N", false, "print no newline after each message")
	flags.BoolVarP(&o.SkipRetained, "no-retained", "R", false, "leave out retained messages")
	flags.BoolVar(&o.Template.RetainAsPublished, "retain-as-published", false, "keep the publisher's retain flag on live messages")
	flags.Var(choice(&o.retainHandling, "always", "new", "never"), "retain-handling", "`when` to get retained messages: always, never, or if the subscription is new")
}

// plainFormat is mosquitto's output, made safe if it goes to a terminal.
func (o *receiveOptions) plainFormat(io *streams) format.Func {
	if o.format.Warn = io.err.Warn; io.out.Terminal {
		o.format.Escape, o.format.EscapeJSON = ui.EscapeBlock, ui.EscapeJSON
	}
	return o.format.Write
}

// defaultFormat is the look for people, unless a flag asks for an exact one.
func (o *receiveOptions) defaultFormat(io *streams) format.Func {
	if io.out.ForPeople && o.format.Template == nil && !o.format.NoNewline {
		return func(w *bufio.Writer, d *client.Delivery) { sub.RenderMessage(io.out, w, d) }
	}
	return o.plainFormat(io)
}

// start opens the target, and returns the context of the run and what ends it.
func (o *receiveOptions) start(connect *connectOptions) (ctx context.Context, cancel context.CancelCauseFunc, err error) {
	if connect.replyTimeout == 0 && o.Timeout > client.DefaultReplyTimeout { // -W has said how long to wait
		connect.replyTimeout = o.Timeout
	}
	if o.Target, err = connect.open(); err != nil {
		return nil, nil, err
	}
	o.Out, o.Template.RetainHandling, o.Template.ID = connect.out, retainHandlings[o.retainHandling], connect.properties.SubscriptionID
	if connect.log != nil {
		o.Preface = connect.log.Delivery
	}
	ctx, cancel = child.Interruptible()
	o.Reader = sub.WatchPipe(os.Stdout)
	return ctx, cancel, nil
}
