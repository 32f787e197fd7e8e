package cmd

import (
	"bytes"
	"io"
	"os"
	"slices"

	"github.com/spf13/pflag"

	"example.com/mq/internal/payload/input"
	"example.com/mq/internal/text/lines"
	"example.com/mq/pkg/client"
)

// sendOptions are the flags that mq pub and mq rr have in common.
type sendOptions struct {
	message      client.Message
	texts, files []string
	null, stdin  bool
}

func (o *sendOptions) register(flags *pflag.FlagSet) {
	flags.StringVarP(&o.message.Topic, "topic", "t", "", "the `topic` to publish to")
	flags.StringArrayVarP(&o.texts, "message", "m", nil, "send this `text`")
	flags.StringArrayVarP(&o.files, "file", "f", nil, "send a `file` as one message")
	flags.BoolVarP(&o.stdin, "stdin-file", "s", false, "send standard input as one message")
	flags.BoolVarP(&o.null, "null-message", "n", false, "send an empty message")
	flags.VarP(number(&o.message.QoS, 0, 2), "qos", "q", "the `qos`: 0, 1 or 2")
}

// prepare takes the topic and the message from args, and checks all but the payload.
func (o *sendOptions) prepare(connect *connectOptions, args []string, byLine bool) error {
	if !connect.flags.Changed("topic") {
		args = slices.Concat(connect.urlTopic, args)
		if len(args) == 0 {
			return usagef("give one topic, as the first argument or with -t")
		}
		o.message.Topic, args = args[0], args[1:]
	}
	o.texts = append(o.texts, args...)
	sources := len(o.texts) + len(o.files)
	for _, chosen := range []bool{o.stdin, o.null, byLine} {
		if chosen {
			sources++
		}
	}
	switch {
	case sources == 0:
		return usagef("give a message, as the argument after the topic or with a flag such as -m, -f or -n")
	case sources > 1:
		return usagef("there is more than one message; put a message with spaces in quotes")
	}
	o.message.Properties = connect.properties.Publish
	return o.message.Check()
}

func (o *sendOptions) readPayload(stdin *os.File) (err error) {
	switch {
	case o.stdin:
		o.message.Payload, err = input.ReadStdin(stdin)
	case len(o.files) > 0:
		o.message.Payload, err = input.ReadFile(o.files[0])
	case len(o.texts) > 0:
		o.message.Payload = []byte(o.texts[0])
	}
	return err
}

func (o *sendOptions) payloadWasRead() bool { return o.stdin || len(o.files) > 0 }

// readAsText is for JSON that is to be encoded, which Windows may have saved as UTF-16.
func (o *sendOptions) readAsText() (err error) {
	if o.payloadWasRead() {
		o.message.Payload, err = io.ReadAll(lines.Text(bytes.NewReader(o.message.Payload)))
	}
	return err
}
