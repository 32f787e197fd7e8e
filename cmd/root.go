// Package cmd is mq's command line: for each command its flags, an options
// struct and a run function. The work itself is done in pkg and internal.
package cmd

import (
	"log/slog"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"example.com/mq/internal/connect/debuglog"
	"example.com/mq/internal/process/version"
	"example.com/mq/internal/ui"
	"example.com/mq/pkg/client"
)

// streams is a command's view of the outside.
type streams struct {
	in       *os.File
	out, err *ui.Output
	// link is the name of mosquitto's that mq was called by, if any, and
	// defaultVersion is that program's.
	link           string
	defaultVersion client.Version
	// beforeExit, if set, runs once the outcome has been reported.
	beforeExit func()
}

func (s *streams) open(mode ui.ColorMode) {
	s.in, s.out, s.err = os.Stdin, ui.NewOutput(os.Stdout, mode), ui.NewOutput(os.Stderr, mode)
	if s.link != "" {
		s.out.Unstyle()
		s.err.Unstyle()
	}
}

// standard returns the streams in the form that a command's package takes. Call it
// when the command runs, since --color replaces the outputs after the flags are parsed.
func (s *streams) standard() ui.Streams {
	return ui.Streams{Stdin: s.in, Stdout: s.out, Stderr: s.err}
}

func (s *streams) logger(level slog.Level) *slog.Logger {
	return slog.New(slog.NewTextHandler(s.err, &slog.HandlerOptions{Level: level}))
}

// packetLog is the log of -d, for one connection.
func (s *streams) packetLog() *debuglog.Log {
	log := debuglog.New(s.out)
	if s.out.Terminal {
		log.Escape = ui.Escape
	}
	return log
}

func (s *streams) livePacketLog() *debuglog.Log {
	log := s.packetLog()
	log.Live = true
	return log
}

// Main runs mq with the process's arguments, and returns its exit status.
func Main() int {
	link, args := linkName(os.Args[0]), os.Args[1:]
	io := &streams{link: link, defaultVersion: linkNames[link]}
	io.open(ui.ColorAuto)
	if link != "" {
		args = append([]string{strings.TrimPrefix(link, "mosquitto_")}, args...)
	}
	command, err := execute(newRoot(io, args), args, link)
	status := exitStatus(command, err, io.err)
	if io.beforeExit != nil {
		io.beforeExit()
	}
	return status
}

func execute(root *cobra.Command, args []string, link string) (*cobra.Command, error) {
	if command, rest, err := root.Find(args); err == nil && command.Flags().Lookup(propertyFlag) != nil {
		if rest, err = prepareArgs(command, rest, link); err != nil {
			return command, err
		}
		args = append([]string{command.Name()}, rest...)
	}
	root.SetArgs(args)
	return root.ExecuteC()
}

// A command is one of mq's, before its flags exist.
type command struct {
	name, group string
	build       func(*streams) *cobra.Command
}

const aboutMQ = "About mq"

func commands() []command {
	const topics, messages, looking, hosting = "Check topics and filters", "Send and receive", "Look into a broker", "Run a broker"
	return []command{
		{"match", topics, newMatch}, {"route", topics, newRoute}, {"lint", topics, newLint}, {"convert", topics, newConvert},
		{"sub", messages, newSub}, {"pub", messages, newPub}, {"rr", messages, newRR}, {"work", messages, newWork},
		{"tree", looking, newTree}, {"probe", looking, newProbe}, {"bench", looking, newBench},
		{"serve", hosting, newServe}, {"passwd", hosting, newPasswd},
		{"version", aboutMQ, newVersion},
	}
}

// newRoot has only the command that args start with, or else all of them. Scripts
// start mq in loops, and the flags of every command would take a tenth of that time.
func newRoot(io *streams, args []string) *cobra.Command {
	color := ui.ColorAuto
	root := &cobra.Command{
		Use:   "mq",
		Short: "A toolkit for MQTT topics and shared subscriptions",
		Long: `Start with the first two examples, which need no broker. For the others, run
'mq serve' in one terminal. 'mq COMMAND --help' has more examples, and the flags.`,
		Example: `  mq match --explain 'home/+/temperature' home/hall/s1/temperature
  mq route -n 4 -s 'a=$share/workers/jobs' -s 'b=$share/workers/jobs' -s audit=jobs jobs
  mq sub -v 'home/#'
  mq pub home/hall/light on`,
		Args:                       rejectUnknownCommand,
		RunE:                       func(c *cobra.Command, _ []string) error { return c.Help() },
		SuggestionsMinimumDistance: 2,
		SilenceErrors:              true,
		SilenceUsage:               true,
		PersistentPreRun:           func(*cobra.Command, []string) { io.open(color) },
		Version:                    version.String(),
	}
	// Defined here, --help leaves -h free to mean the host.
	root.PersistentFlags().Bool("help", false, "show help and examples")
	root.PersistentFlags().Var(choice(&color, ui.ColorAuto, ui.ColorAlways, ui.ColorNever), "color", "`when` to style the output: auto, always or never")
	root.PersistentFlags().Bool("version", false, "show mq's version")
	root.SetFlagErrorFunc(func(c *cobra.Command, err error) error { return usageError{explainFlagError(c.Flags(), err)} })
	root.SetHelpFunc(func(c *cobra.Command, _ []string) {
		io.open(color)
		writeHelp(io.out, c)
	})
	cobra.EnableCommandSorting = false
	all := commands()
	if at := slices.IndexFunc(all, func(c command) bool { return len(args) > 0 && c.name == args[0] }); at >= 0 {
		all[at].addTo(root, io)
		return root
	}
	for _, c := range all {
		c.addTo(root, io)
	}
	root.SetHelpCommand(newHelp())
	root.SetCompletionCommandGroupID(aboutMQ)
	addCompletion(root)
	return root
}

func (c command) addTo(root *cobra.Command, io *streams) {
	if !root.ContainsGroup(c.group) {
		root.AddGroup(&cobra.Group{ID: c.group, Title: c.group})
	}
	built := c.build(io)
	built.GroupID, built.Version, built.DisableFlagsInUseLine, built.Flags().SortFlags = c.group, root.Version, true, false
	root.AddCommand(built)
}

func rejectUnknownCommand(root *cobra.Command, args []string) error {
	if len(args) == 0 {
		return nil
	}
	if near := root.SuggestionsFor(args[0]); len(near) > 0 {
		return usagef("there is no command %q; did you mean %q?", args[0], near[0])
	}
	return usagef("there is no command %q", args[0])
}
