package cmd

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"example.com/mq/internal/text/words"
	"example.com/mq/internal/ui"
)

const headingKey = "heading"

// startGroup has the help show a heading before a flag, and those defined after it.
func startGroup(flags *pflag.FlagSet, name, heading string) {
	flags.Lookup(name).Annotations = map[string][]string{headingKey: {heading}}
}

// hide keeps the connection flags that a command refuses out of its help.
func hide(flags *pflag.FlagSet, names []string) {
	for _, name := range names {
		flags.Lookup(name).Hidden = true
	}
}

func newHelp() *cobra.Command {
	return &cobra.Command{
		Use:                   "help [COMMAND]",
		Short:                 "Show a command's examples and flags",
		Example:               "  mq help sub",
		GroupID:               aboutMQ,
		DisableFlagsInUseLine: true,
		RunE: func(c *cobra.Command, args []string) error {
			found, rest, _ := c.Root().Find(args)
			if err := rejectUnknownCommand(found, rest); err != nil {
				return err
			}
			found.InitDefaultHelpFlag()
			return found.Help()
		},
	}
}

// withoutVerb is the RunE of a command that has commands of its own, for when none of those is named.
func withoutVerb(c *cobra.Command, args []string) error {
	var verbs []string
	for _, verb := range c.Commands() {
		verbs = append(verbs, verb.Name())
	}
	if len(args) > 0 {
		return usagef("%s has no command %.40q; choose %s", c.CommandPath(), leadingName(args[0]), words.Or(verbs))
	}
	hasOwnFlag := false
	c.PersistentFlags().VisitAll(func(f *pflag.Flag) { hasOwnFlag = hasOwnFlag || f.Changed })
	if hasOwnFlag {
		return usagef("%s needs a command; choose %s", c.CommandPath(), words.Or(verbs))
	}
	return c.Help()
}

func writeHelp(out *ui.Output, c *cobra.Command) {
	sections := []ui.Section{{Text: c.Short}, {Title: "Examples", Text: c.Example}}
	usage := "  " + c.UseLine()
	if c.HasAvailableSubCommands() {
		usage = "  " + c.CommandPath() + " COMMAND [flags]"
	}
	sections = append(sections, ui.Section{Title: "Usage", Text: usage})
	sections = append(sections, commandSections(c)...)
	sections = append(sections, ui.Section{Text: c.Long})
	fmt.Fprint(out, out.Help(append(sections, flagSections(c, out.Width())...)))
}

func commandSections(c *cobra.Command) (sections []ui.Section) {
	for _, group := range append(c.Groups(), &cobra.Group{Title: "Commands"}) {
		var text strings.Builder
		for _, sub := range c.Commands() {
			if sub.GroupID == group.ID && !sub.Hidden {
				fmt.Fprintf(&text, "  %-11s %s\n", sub.Name(), sub.Short)
			}
		}
		sections = append(sections, ui.Section{Title: group.Title, Text: text.String()})
	}
	return sections
}

// flagSections divides the flags where startGroup has put headings.
func flagSections(c *cobra.Command, width int) (sections []ui.Section) {
	heading := "Flags"
	group := &pflag.FlagSet{}
	// next ends the section that is open, and starts one with this title.
	next := func(title string) {
		sections = append(sections, ui.Section{Title: heading, Text: group.FlagUsagesWrapped(width)})
		heading = title
		group = &pflag.FlagSet{}
	}
	everywhere := c.Root().PersistentFlags()
	c.Flags().VisitAll(func(f *pflag.Flag) {
		if title := f.Annotations[headingKey]; title != nil {
			next(title[0])
		}
		if everywhere.Lookup(f.Name) == nil {
			group.AddFlag(f)
		}
	})
	next("Flags of every command")
	group.AddFlagSet(everywhere)
	next("")
	return sections
}
