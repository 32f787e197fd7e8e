package shell

import (
	"path"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/spf13/pflag"

	"example.com/mq/internal/lint/model"
	"example.com/mq/internal/payload/property"
)

// wrappers run a command that is among their arguments.
var wrappers = []string{
	"busybox", "chronic", "command", "doas", "docker", "docker-compose", "env", "exec", "kubectl", "nice", "nohup",
	"podman", "setsid", "stdbuf", "sudo", "time", "timeout", "unbuffer", "valgrind", "watch", "xargs",
}

// A call is one run of an MQTT command, with its arguments sorted out.
type call struct {
	command    string // as mq names it
	mosquitto  bool   // the program is one of mosquitto's clients
	flags      map[string][]model.Subject
	positional []model.Subject
	child      []model.Subject // the command that mq work or mq serve runs
	// uncertain is set after an unknown word that may be any flag, so that what follows may be its value.
	uncertain bool
	dangling  string // the last flag, if its value is missing
}

// findCall returns the MQTT command that some words run, directly or through a wrapper, or nil.
func (s *script) findCall(args []model.Subject) *call {
	searched := 0 // the words before this one have been searched for a command of mq's
	for i, arg := range args {
		program := strings.TrimSuffix(strings.TrimSuffix(path.Base(arg.Text), ".exe"), ".bin")
		command, isMosquitto := strings.CutPrefix(program, "mosquitto_")
		switch {
		case i == 0 && s.functionNames[arg.Text]:
			return nil
		case isMosquitto && slices.Contains([]string{"sub", "pub", "rr"}, command):
			c := &call{command: command, mosquitto: true, flags: map[string][]model.Subject{}}
			c.parse(s.options.Flags(command), args[i+1:])
			return c
		case program == "mq" && i >= searched:
			at := i + 1 + indexOfCommand(args[i+1:])
			searched = at
			if at == len(args) {
				continue
			}
			if args[at].Text == "serve" {
				return serveCall(args[at+1:])
			}
			if flags := s.options.Flags(args[at].Text); flags != nil {
				c := &call{command: args[at].Text, flags: map[string][]model.Subject{}}
				c.parse(flags, args[i+1:at])
				c.parse(flags, args[at+1:])
				return c
			}
			// After a wrapper, "mq" may be the name of a container, and the program may still follow.
			if i == 0 {
				return nil
			}
		case i == 0 && !slices.Contains(wrappers, program):
			return nil
		}
	}
	return nil
}

// serveCall returns a call of mq serve for the sake of the command after its --, or nil if it has none.
func serveCall(args []model.Subject) *call {
	dashes := slices.IndexFunc(args, func(arg model.Subject) bool { return arg.Text == "--" })
	if dashes < 0 {
		return nil
	}
	return &call{command: "serve", child: args[dashes+1:]}
}

// indexOfCommand returns the index of the command among mq's arguments, or len(args).
// As in cobra, a flag before it takes the next word, unless it is joined to its value.
func indexOfCommand(args []model.Subject) int {
	for i := 0; i < len(args) && args[i].Text != "--"; i++ {
		switch text := args[i].Text; {
		case !strings.HasPrefix(text, "-"):
			return i
		case !strings.Contains(text, "=") && (len(text) == 2 || strings.HasPrefix(text, "--")):
			i++
		}
	}
	return len(args)
}

// parse sorts arguments into flags and the rest, by the command's own flags.
func (c *call) parse(flags *pflag.FlagSet, args []model.Subject) {
	for len(args) > 0 {
		arg := args[0]
		args = args[1:]
		switch {
		case arg.Text == "--" && c.command == "work":
			c.child = args
			return
		case arg.Text == "--":
			c.positional = append(c.positional, args...)
			return
		case len(arg.Text) > 1 && arg.Text[0] == '-':
			args = c.parseFlag(flags, arg, args)
		case !c.uncertain:
			first, _ := utf8.DecodeRuneInString(arg.Text)
			c.uncertain = first == model.Unknown && !strings.Contains(arg.Text, "/")
			c.positional = append(c.positional, arg)
		}
	}
}

// parseFlag records the flag in arg, and returns what is left of rest after its value.
func (c *call) parseFlag(flags *pflag.FlagSet, arg model.Subject, rest []model.Subject) []model.Subject {
	var flag *pflag.Flag
	var attached string
	if long, isLong := strings.CutPrefix(arg.Text, "--"); isLong {
		long, attached, _ = strings.Cut(long, "=")
		flag = flags.Lookup(long)
	} else {
		flag, attached = c.parseShorthands(flags, arg)
	}
	switch {
	case flag == nil:
		c.uncertain = true
	case !needsValue(flag) || attached != "":
		arg.Text = attached
		c.addFlag(flag, arg)
	case len(rest) == 0:
		c.dangling = flag.Name
	default:
		c.addFlag(flag, rest[0])
		// -D takes several words, and the name of the property says how many.
		if flag.Name == "property" && len(rest) > 1 {
			return rest[min(property.Words(rest[1].Text), len(rest)):]
		}
		return rest[1:]
	}
	return rest
}

// parseShorthands records the flags that need no value in a word such as -rdq1. It returns
// the flag that it stopped at, which is nil if that is unknown, and the text after it.
func (c *call) parseShorthands(flags *pflag.FlagSet, arg model.Subject) (flag *pflag.Flag, attached string) {
	for i := 1; i < len(arg.Text); i++ {
		flag = flags.ShorthandLookup(arg.Text[i : i+1])
		if flag == nil || needsValue(flag) {
			return flag, arg.Text[i+1:]
		}
		c.addFlag(flag, arg)
	}
	return flag, ""
}

func needsValue(flag *pflag.Flag) bool { return flag.NoOptDefVal == "" }

func (c *call) addFlag(flag *pflag.Flag, value model.Subject) {
	c.flags[flag.Name] = append(c.flags[flag.Name], value)
}

func (c *call) has(flag string) bool { return c.flags[flag] != nil }

// last returns the value that a flag was last given, or nil.
func (c *call) last(flag string) *model.Subject {
	values := c.flags[flag]
	if len(values) == 0 {
		return nil
	}
	return &values[len(values)-1]
}

// value returns the text that a flag was last given, or "".
func (c *call) value(flag string) string {
	if last := c.last(flag); last != nil {
		return last.Text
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
func (c *call) topics() []model.Subject {
	topics := c.flags["topic"]
	for _, arg := range c.flags["url"] {
		// The host and the port may be unknown, so the URL cannot be parsed as a whole.
		_, rest, _ := strings.Cut(arg.Text, "://")
		if _, topic, _ := strings.Cut(rest, "/"); topic != "" {
			arg.Text = topic
			topics = append(topics, arg)
		}
	}
	return topics
}
