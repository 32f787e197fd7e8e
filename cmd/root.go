// Package cmd is mq's command line. Each command has a file here with its flags, their
// checks, and a call of Run in its own package, internal/command/NAME, which does the
// work and renders it. To add a command, write those two and list it in commands.
package cmd

import (
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	_ "example.com/mq/internal/process/procs" // these two shorten the start
	_ "example.com/mq/internal/process/stack" // by what they do before main
	"example.com/mq/internal/process/version"
	"example.com/mq/internal/ui"
)

// Main runs mq with the process's arguments, and returns its exit status.
func Main() int {
	calledAs := linkName(os.Args[0])
	args := os.Args[1:]
	io := &streams{calledAs: calledAs, defaultVersion: linkNames[calledAs]}
	io.open(ui.ColorAuto)
	if calledAs != "" {
		args = append([]string{strings.TrimPrefix(calledAs, "mosquitto_")}, args...)
	}
	command, err := execute(newRoot(io, args), args, calledAs)
	status := exitStatus(command, err, io.err)
	if io.beforeExit != nil {
		io.beforeExit()
	}
	return status
}

func execute(root *cobra.Command, args []string, calledAs string) (*cobra.Command, error) {
	// The commands that connect to a broker take mosquitto's -D and -o, which cobra cannot parse.
	command, rest, err := root.Find(args)
	if err == nil && command.Flags().Lookup(propertyFlag) != nil {
		rest, err = prepareArgs(command, rest, calledAs)
		if err != nil {
			return command, err
		}
		args = slices.Concat(strings.Fields(command.CommandPath())[1:], rest)
	}
	root.SetArgs(args)
	return root.ExecuteC()
}

// A command is an entry in the list of mq's commands. Its flags exist once it is built.
type command struct {
	name, group string
	build       func(*streams) *cobra.Command
}

const aboutMQ = "About mq"

// commands lists them in the order of the help.
func commands() []command {
	const (
		topics   = "Check topics and filters"
		messages = "Send and receive"
		looking  = "Look into a broker"
		hosting  = "Run a broker"
	)
	return []command{
		{"match", topics, newMatch},
		{"route", topics, newRoute},
		{"lint", topics, newLint},
		{"topics", topics, newTopics},
		{"convert", topics, newConvert},
		{"sub", messages, newSub},
		{"pub", messages, newPub},
		{"rr", messages, newRR},
		{"work", messages, newWork},
		{"bridge", messages, newBridge},
		{"context", messages, newContext},
		{"tree", looking, newTree},
		{"probe", looking, newProbe},
		{"bench", looking, newBench},
		{"serve", hosting, newServe},
		{"admin", hosting, newAdmin},
		{"passwd", hosting, newPasswd},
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
	root.PersistentFlags().Var(choice(&color, ui.ColorAuto, ui.ColorAlways, ui.ColorNever), "color",
		"`when` to style the output: auto, always or never")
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
		root.CompletionOptions.DisableDefaultCmd = true // or cobra would build it, only to drop it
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
	built.GroupID = c.group
	for _, each := range append([]*cobra.Command{built}, built.Commands()...) {
		each.Version = root.Version
		each.DisableFlagsInUseLine = true
		each.Flags().SortFlags = false
	}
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
