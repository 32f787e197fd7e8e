package shell

import (
	"slices"

	"github.com/spf13/pflag"
)

// tedgeCall sorts the arguments of thin-edge's tedge mqtt pub and sub. It returns nil for any other command.
func tedgeCall(args []field) *call {
	at := slices.IndexFunc(args[:min(len(args), mostOptions)], func(f field) bool { return f.text == "mqtt" })
	if at < 0 || at+1 == len(args) || args[at+1].text != "pub" && args[at+1].text != "sub" {
		return nil
	}
	c := newCall(args[at+1].text)
	c.parse(tedgeFlags(), args[at+2:])
	switch {
	case len(c.positional) > 0:
		c.positional = c.positional[:1]
	case c.uncertain:
		// After a flag that is not known, any word may be the topic.
		c.positional = []field{args[len(args)-1].withText(unknown)}
	}
	return c
}

func tedgeFlags() *pflag.FlagSet {
	flags := pflag.NewFlagSet("tedge", pflag.ContinueOnError)
	flags.BoolP("help", "h", false, "")
	flags.BoolP("retain", "r", false, "")
	flags.StringP("qos", "q", "", "")
	flags.StringP("count", "C", "", "")
	flags.StringP("duration", "W", "", "")
	for _, name := range []string{"base64", "debug", "no-topic", "retained-only"} {
		flags.Bool(name, false, "")
	}
	for _, name := range []string{"config-dir", "connection-timeout", "log-level", "repeat", "sleep"} {
		flags.String(name, "", "")
	}
	return flags
}
