package shell

import (
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/spf13/pflag"

	"example.com/mq/internal/lint/model"
	"example.com/mq/internal/payload/property"
)

// A call is one run of an MQTT command, with its arguments sorted out.
type call struct {
	command    string // as mq names it
	mosquitto  bool   // the program is one of mosquitto's clients
	other      bool   // the program is neither that nor mq
	runBy      runner
	flags      map[string][]field
	positional []field
	child      []field // the command that mq work or mq serve runs
	// uncertain is set after an unknown word that may be any flag, so that what follows may be its value.
	uncertain bool
	dangling  string // the last flag, if its value is missing
}

// A runner is what stands before a client in a command.
type runner byte

const (
	knownProgram   runner = iota // or nothing
	unknownProgram               // a variable, such as $SUDO
	anyProgram                   // one that is not known to run its arguments
)

func newCall(command string) *call { return &call{command: command, flags: map[string][]field{}} }

// mosquittoCall sorts the arguments of one of mosquitto's clients.
func (s *script) mosquittoCall(command string, args []field) *call {
	c := newCall(command)
	c.mosquitto = true
	c.parse(s.options.Flags(command), args)
	return c
}

// mqCall sorts the arguments of mq, whose command is at an index. It returns nil if there is no such command.
func (s *script) mqCall(args []field, at int) *call {
	if at == len(args) {
		return nil
	}
	if args[at].text == "serve" {
		return serveCall(args[at+1:])
	}
	flags := s.options.Flags(args[at].text)
	if flags == nil {
		return nil
	}
	c := newCall(args[at].text)
	c.parse(flags, args[:at])
	c.parse(flags, args[at+1:])
	return c
}

// lackedFlags are those of mosquitto's clients that mq does not have. Each takes a value.
var lackedFlags = []string{"--psk", "--psk-identity", "--tls-engine", "--tls-engine-kpass-sha1"}

// serveCall returns a call of mq serve for the sake of the command after its --, or nil if it has none.
func serveCall(args []field) *call {
	dashes := slices.IndexFunc(args, func(arg field) bool { return arg.text == "--" })
	if dashes < 0 {
		return nil
	}
	return &call{command: "serve", child: args[dashes+1:]}
}

// indexOfCommand returns the index of the command among mq's arguments, or len(args).
// As in cobra, a flag before it takes the next word, unless it is joined to its value.
func indexOfCommand(args []field) int {
	for i := 0; i < len(args) && args[i].text != "--"; i++ {
		switch text := args[i].text; {
		case !strings.HasPrefix(text, "-"):
			return i
		case !strings.Contains(text, "=") && (len(text) == 2 || strings.HasPrefix(text, "--")):
			i++
		}
	}
	return len(args)
}

// parse sorts arguments into flags and the rest, by the command's own flags.
func (c *call) parse(flags *pflag.FlagSet, args []field) {
	for len(args) > 0 {
		arg := args[0]
		args = args[1:]
		switch {
		case arg.text == "--" && c.command == "work":
			c.child = args
			return
		case arg.text == "--" && !c.mosquitto:
			c.positional = append(c.positional, args...)
			return
		case slices.Contains(lackedFlags, arg.text):
			args = args[min(1, len(args)):]
		case len(arg.text) > 1 && arg.text[0] == '-':
			args = c.parseFlag(flags, arg, args)
		case !c.uncertain:
			first, _ := utf8.DecodeRuneInString(arg.text)
			c.uncertain = first == model.Unknown && !strings.Contains(arg.text, "/")
			c.positional = append(c.positional, arg)
		}
	}
}

// parseFlag records the flag in arg, and returns what is left of rest after its value.
func (c *call) parseFlag(flags *pflag.FlagSet, arg field, rest []field) []field {
	var flag *pflag.Flag
	var attached string
	if long, isLong := strings.CutPrefix(arg.text, "--"); isLong {
		long, attached, _ = strings.Cut(long, "=")
		flag = flags.Lookup(long)
	} else {
		flag, attached = c.parseShorthands(flags, arg)
	}
	switch {
	case flag == nil:
		c.uncertain = true
	case !needsValue(flag) || attached != "":
		c.addFlag(flag, arg.suffix(attached))
	case len(rest) == 0:
		c.dangling = flag.Name
	default:
		c.addFlag(flag, rest[0])
		// -D takes several words, and the name of the property says how many.
		if flag.Name == "property" && len(rest) > 1 && !rest[0].spread {
			return rest[min(property.Words(rest[1].text), len(rest)):]
		}
		return rest[1:]
	}
	return rest
}

// parseShorthands records the flags that need no value in a word such as -rdq1. It returns
// the flag that it stopped at, which is nil if that is unknown, and the text after it.
func (c *call) parseShorthands(flags *pflag.FlagSet, arg field) (flag *pflag.Flag, attached string) {
	for i := 1; i < len(arg.text); i++ {
		flag = flags.ShorthandLookup(arg.text[i : i+1])
		if flag == nil || needsValue(flag) {
			return flag, arg.text[i+1:]
		}
		c.addFlag(flag, arg)
	}
	return flag, ""
}

func needsValue(flag *pflag.Flag) bool { return flag.NoOptDefVal == "" }

func (c *call) addFlag(flag *pflag.Flag, value field) {
	c.flags[flag.Name] = append(c.flags[flag.Name], value)
}

func (c *call) has(flag string) bool { return c.flags[flag] != nil }

// last returns the value that a flag was last given, or nil.
func (c *call) last(flag string) *field {
	values := c.flags[flag]
	if len(values) == 0 {
		return nil
	}
	return &values[len(values)-1]
}

// value returns the text that a flag was last given, or "".
func (c *call) value(flag string) string {
	if last := c.last(flag); last != nil {
		return last.text
	}
	return ""
}

// isOn reports whether a flag that needs no value is certainly on.
func (c *call) isOn(flag string) bool {
	value := c.value(flag)
	return c.has(flag) && !c.uncertain && value != "false" && !model.HasUnknown(value)
}

func (c *call) qos() int {
	if !c.has("qos") {
		return model.UnknownQoS
	}
	qos, err := strconv.Atoi(c.value("qos"))
	if err != nil {
		return model.UnknownQoS
	}
	return qos
}

// beforeV5 reports whether the call is certain to speak MQTT 3. That is the default of
// mosquitto's clients, unless they are given something that may need MQTT 5.
func (c *call) beforeV5() bool {
	if version := c.value("protocol-version"); version != "" {
		return strings.Contains(version, "31")
	}
	return c.mosquitto && !c.uncertain && !c.has("property") && !c.has("session-expiry-interval") && !c.has("options-file")
}

// topics returns the values of -t, and then the topics in the URLs of -L.
func (c *call) topics() []field {
	topics := slices.Clone(c.flags["topic"])
	for _, arg := range c.flags["url"] {
		// The host and the port may be unknown, so the URL cannot be parsed as a whole.
		_, rest, hasScheme := strings.Cut(arg.text, "://")
		_, topic, _ := strings.Cut(rest, "/")
		switch {
		case topic != "":
			topics = append(topics, arg.suffix(topic))
		case !model.HasUnknown(arg.text) || len(topics) > 0 || !c.mosquitto:
		case !hasScheme && strings.HasPrefix(arg.text, unknown):
			// The unknown holds the broker, and may hold the first levels too.
			topics = append(topics, arg.withText(arg.text))
		default:
			topics = append(topics, arg.withText(model.NamedUnknown(nameOfUnknown(arg.text))))
		}
	}
	return topics
}
