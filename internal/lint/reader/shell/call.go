package lint

import (
	"path"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/spf13/pflag"
	"mvdan.cc/sh/v3/syntax"

	"example.com/mq/internal/payload/property"
	"example.com/mq/internal/text/textfile"
)

// wrappers run a command that is among their arguments.
var wrappers = []string{
	"busybox", "chronic", "command", "doas", "docker", "docker-compose", "env", "exec", "kubectl", "nice", "nohup",
	"podman", "setsid", "stdbuf", "sudo", "time", "timeout", "unbuffer", "valgrind", "watch", "xargs",
}

// A call is one run of an MQTT command, with its arguments sorted out.
type call struct {
	command    string // as mq names it
	mosquitto  bool
	flags      map[string][]subject
	positional []subject
	job        []subject // the command of mq work or mq serve
	// vague is set when an unknown word may be any flag, so that what follows it may be its value.
	vague    bool
	dangling string // the last flag, if its value is missing
}

func (s *script) checkCall(statement *syntax.Stmt, expression *syntax.CallExpr) {
	var args []subject
	first := s.place(statement.Pos()).Line
	for _, word := range expression.Args {
		for _, field := range s.fields(word) {
			args = append(args, subject{textfile.Value{Text: field, Place: s.place(word.Pos())}, first})
		}
	}
	for c := s.findCall(args); c != nil; c = s.findCall(c.job) {
		s.checkComment(c, expression, first)
		s.checkArguments(c)
		s.checkConnection(c)
	}
}

func (s *script) findCall(args []subject) *call {
	passed := 0 // the words before it were searched for a command of mq's already
	for i, arg := range args {
		program := strings.TrimSuffix(strings.TrimSuffix(path.Base(arg.Text), ".exe"), ".bin")
		role, isMosquitto := strings.CutPrefix(program, "mosquitto_")
		switch {
		case s.functionNames[arg.Text] && i == 0:
			return nil
		case isMosquitto && slices.Contains([]string{"sub", "pub", "rr"}, role):
			c := &call{command: role, mosquitto: true, flags: map[string][]subject{}}
			return c.read(s.options.Flags(role), args[i+1:])
		case program == "mq" && i >= passed:
			at := i + 1 + commandWord(args[i+1:])
			if passed = at; at == len(args) {
				continue
			}
			if args[at].Text == "serve" {
				dash := slices.IndexFunc(args[at:], func(a subject) bool { return a.Text == "--" })
				if dash < 0 {
					return nil
				}
				return &call{command: "serve", job: args[at+dash+1:]}
			}
			if flags := s.options.Flags(args[at].Text); flags != nil {
				c := &call{command: args[at].Text, flags: map[string][]subject{}}
				return c.read(flags, args[i+1:at]).read(flags, args[at+1:])
			}
			if i == 0 {
				return nil
			}
		case i == 0 && !slices.Contains(wrappers, program):
			return nil
		}
	}
	return nil
}

// commandWord returns the place of mq's command among its arguments, or their number.
// As in cobra, a flag before it takes the next word, unless it is joined to its value.
func commandWord(args []subject) int {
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

// read sorts arguments by the command's own flags.
func (c *call) read(flags *pflag.FlagSet, args []subject) *call {
	for len(args) > 0 {
		arg := args[0]
		args = args[1:]
		switch {
		case arg.Text == "--" && c.command == "work":
			c.job, args = args, nil
		case arg.Text == "--":
			c.positional, args = append(c.positional, args...), nil
		case len(arg.Text) > 1 && arg.Text[0] == '-':
			args = c.readFlag(flags, arg, args)
		case c.vague:
		default:
			first, _ := utf8.DecodeRuneInString(arg.Text)
			c.vague = first == unknown && !strings.Contains(arg.Text, "/")
			c.positional = append(c.positional, arg)
		}
	}
	return c
}

func (c *call) readFlag(flags *pflag.FlagSet, arg subject, rest []subject) []subject {
	var flag *pflag.Flag
	attached := ""
	if long, isLong := strings.CutPrefix(arg.Text, "--"); isLong {
		long, attached, _ = strings.Cut(long, "=")
		flag = flags.Lookup(long)
	} else {
		for i := 1; i < len(arg.Text); i++ {
			if flag, attached = flags.ShorthandLookup(arg.Text[i:i+1]), arg.Text[i+1:]; flag == nil || flag.NoOptDefVal == "" {
				break
			}
			c.flags[flag.Name] = append(c.flags[flag.Name], arg)
		}
	}
	switch {
	case flag == nil:
		c.vague = true
	case flag.NoOptDefVal != "" || attached != "":
		arg.Text = attached
		c.flags[flag.Name] = append(c.flags[flag.Name], arg)
	case len(rest) == 0:
		c.dangling = flag.Name
	default:
		c.flags[flag.Name] = append(c.flags[flag.Name], rest[0])
		if flag.Name == "property" && len(rest) > 1 {
			return rest[min(property.Words(rest[1].Text), len(rest)):]
		}
		return rest[1:]
	}
	return rest
}

// last returns the value of a flag that is given, or "".
func (c *call) last(flag string) string {
	if values := c.flags[flag]; len(values) > 0 {
		return values[len(values)-1].Text
	}
	return ""
}

// isSet reports whether a flag that needs no value is certainly on.
func (c *call) isSet(flag string) bool {
	value := c.last(flag)
	return c.flags[flag] != nil && !c.vague && value != "false" && !strings.ContainsFunc(value, isUnknown)
}

func (c *call) qos() int {
	if qos, err := strconv.Atoi(c.last("qos")); err == nil {
		return qos
	}
	return unknownQoS
}

// beforeV5 is true only if that is certain.
func (c *call) beforeV5() bool {
	if version := c.last("protocol-version"); version != "" {
		return strings.Contains(version, "31")
	}
	return c.mosquitto && !c.vague && c.flags["property"] == nil && c.flags["session-expiry-interval"] == nil && c.flags["options-file"] == nil
}

// checkComment finds a filter of # that the shell took for the start of a comment.
func (s *script) checkComment(c *call, expression *syntax.CallExpr, statement int) {
	end := int(expression.End().Offset())
	after := s.file.Text[min(end, len(s.file.Text)):]
	gap := len(after) - len(strings.TrimLeft(strings.TrimPrefix(strings.TrimLeft(after, " \t"), "\\\n"), " \t"))
	comment, _, _ := strings.Cut(after[gap:], "\n")
	rest, isComment := strings.CutPrefix(comment, "#")
	rest = strings.TrimSpace(rest)
	needsFilter := slices.Contains([]string{"topic", "filter-out", "unsubscribe", "filter"}, c.dangling)
	hasNone := !c.mosquitto && slices.Contains([]string{"sub", "work", "match"}, c.command) && !c.vague && len(c.positional) == 0 &&
		!slices.ContainsFunc([]string{"topic", "unsubscribe", "url", "options-file", "filter", "file", "help", "version"}, func(flag string) bool { return c.flags[flag] != nil })
	if isComment && (needsFilter || hasNone && (c.command == "match" || rest == "" || strings.ContainsAny(rest[:1], "-/|>"))) {
		place := s.file.PlaceOf(end + gap)
		s.report(subject{textfile.Value{Place: place}, statement}.find(shellExpansion, 0, "the shell takes this # for the start of a comment, so the command gets no filter").
			fix("put it in single quotes: '#'"))
	}
}

// intact reports a name that starts with $share, $queue or $SYS outside single quotes.
func (s *script) intact(arg subject) bool {
	for variable, mark := range eaten {
		if start := string(mark) + "/"; strings.HasPrefix(arg.Text, start) || strings.Contains(arg.Text, "="+start) {
			s.report(arg.find(shellExpansion, 0, "the shell replaces $%s with nothing, which leaves %.120q", variable, withUnknown(strings.Replace(arg.Text, string(mark), "", 1), "…")).
				fix(`put $%s in single quotes, or write \$%[1]s`, variable))
			return false
		}
	}
	return true
}

func (s *script) checkArguments(c *call) {
	names := func(args ...[]subject) (found []name) {
		for _, arg := range slices.Concat(args...) {
			if s.intact(arg) {
				found = append(found, name{subject: arg})
			}
		}
		return found
	}
	topics := c.flags["topic"]
	for _, arg := range c.flags["url"] {
		// The host and the port may be unknown, so the URL cannot be parsed as a whole.
		_, rest, _ := strings.Cut(arg.Text, "://")
		if _, topic, _ := strings.Cut(rest, "/"); topic != "" {
			arg.Text = topic
			topics = append(topics, arg)
		}
	}
	if c.mosquitto {
		c.positional = nil
	}
	switch c.command {
	case "sub":
		s.checkSub(c, names(topics, c.positional))
		for _, n := range names(c.flags["filter-out"], c.flags["unsubscribe"]) {
			s.check(&n, asRule)
		}
	case "work":
		s.checkSub(c, names(topics, c.positional))
		for _, n := range names(c.flags["dead-letter"]) {
			s.checkPublication(&publication{name: n, qos: c.qos()})
		}
	case "pub", "rr":
		if len(topics) == 0 {
			topics = c.positional[:min(len(c.positional), 1)]
		}
		for _, n := range names(topics) {
			s.checkPublication(&publication{name: n, qos: c.qos(), retain: c.isSet("retain")})
		}
		for _, n := range names(c.flags["response-topic"]) {
			s.checkPublication(&publication{name: n, qos: c.qos()})
		}
	case "match", "route": // their arguments may be wrong on purpose
		names(c.positional, c.flags["filter"], c.flags["subscribe"])
	}
	for _, n := range names(c.flags["will-topic"]) {
		s.checkPublication(&publication{name: n, qos: unknownQoS, retain: c.isSet("will-retain")})
	}
}

func (s *script) checkSub(c *call, filters []name) {
	var subscriptions []*subscription
	for _, n := range filters {
		subscriptions = append(subscriptions, &subscription{
			name: n, qos: c.qos(), beforeV5: c.beforeV5(), wantsRetained: c.flags["retained-only"] != nil || c.flags["remove-retained"] != nil,
		})
	}
	s.checkClient(subscriptions)
	s.subscriptions = append(s.subscriptions, subscriptions...)
	// mq itself spreads them over several.
	if most := s.like.MaxFiltersAtOnce; c.mosquitto && most > 0 && len(filters) > most {
		s.report(filters[most].find(limit, 0, "%s allows %d filters in one SUBSCRIBE, and this command sends %d", s.like.Title, most, len(filters)).
			fix("cover several with a wildcard, or split the command"))
	}
}
