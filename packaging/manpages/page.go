package main

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// A page is written straight in roff. cobra/doc would read the help as Markdown,
// where * and _ are markup, and would leave out the names of the flags' values.
type page struct{ bytes.Buffer }

func render(command *cobra.Command, date string) []byte {
	var p page
	// This call must come first: until then, UseLine does not know that there are flags.
	own := command.NonInheritedFlags()
	fmt.Fprintf(&p, ".TH %s 1 %s mq \"mq manual\"\n", escape(strings.ToUpper(pageName(command))), date)
	// A filter or a flag must not be hyphenated.
	p.WriteString(".nh\n.ad l\n")
	fmt.Fprintf(&p, ".SH NAME\n%s \\- %s\n", escape(pageName(command)), escape(command.Short))
	p.WriteString(".SH SYNOPSIS\n")
	p.verbatim(strings.ReplaceAll(command.UseLine(), "\n  ", "\n"))
	p.WriteString(".SH DESCRIPTION\n")
	p.prose(cmp.Or(command.Long, command.Short))
	if command.HasExample() {
		p.WriteString(".SH EXAMPLES\n")
		p.verbatim(strings.ReplaceAll(strings.TrimPrefix(command.Example, "  "), "\n  ", "\n"))
	}
	p.commands(children(command))
	p.flags("OPTIONS", own)
	p.flags("GLOBAL OPTIONS", command.InheritedFlags())
	if command.HasParent() {
		fmt.Fprintf(&p, ".SH SEE ALSO\n%s\n", reference(command.Parent()))
	}
	return p.Bytes()
}

func pageName(command *cobra.Command) string {
	return strings.ReplaceAll(command.CommandPath(), " ", "-")
}

func reference(command *cobra.Command) string {
	return ".BR " + escape(pageName(command)) + " (1)"
}

func children(command *cobra.Command) []*cobra.Command {
	return slices.DeleteFunc(slices.Clone(command.Commands()), func(c *cobra.Command) bool { return !c.IsAvailableCommand() })
}

// prose fills each paragraph, except an indented one: that is a table or a command.
func (p *page) prose(text string) {
	for paragraph := range strings.SplitSeq(strings.Trim(text, "\n"), "\n\n") {
		p.WriteString(".PP\n")
		if strings.TrimLeft(paragraph, " \t") != paragraph {
			p.verbatim(paragraph)
		} else {
			p.lines(paragraph)
		}
	}
}

func (p *page) verbatim(text string) {
	p.WriteString(".EX\n")
	p.lines(text)
	p.WriteString(".EE\n")
}

// lines starts each line with \&, so that one with a leading dot is not a request.
func (p *page) lines(text string) {
	for line := range strings.SplitSeq(text, "\n") {
		fmt.Fprintf(p, "\\&%s\n", escape(line))
	}
}

func (p *page) commands(commands []*cobra.Command) {
	if len(commands) > 0 {
		p.WriteString(".SH COMMANDS\n")
	}
	for _, command := range commands {
		fmt.Fprintf(p, ".TP\n%s\n", reference(command))
		p.lines(command.Short)
	}
}

func (p *page) flags(title string, flags *pflag.FlagSet) {
	if flags.HasAvailableFlags() {
		fmt.Fprintf(p, ".SH %s\n", title)
	}
	flags.VisitAll(func(f *pflag.Flag) {
		if f.Hidden {
			return
		}
		p.WriteString(".TP\n")
		if f.Shorthand != "" {
			fmt.Fprintf(p, `\fB\-%s\fR, `, escape(f.Shorthand))
		}
		fmt.Fprintf(p, `\fB\-\-%s\fR`, escape(f.Name))
		value, usage := pflag.UnquoteUsage(f)
		if value != "" {
			fmt.Fprintf(p, ` \fI%s\fR`, escape(value))
		}
		if !slices.Contains([]string{"", "0", "0s", "false", "[]"}, f.DefValue) {
			usage += " (default " + f.DefValue + ")"
		}
		p.WriteByte('\n')
		p.lines(usage)
	})
}

// escape keeps text fit to paste into a shell: roff would curl the quotes, and
// make a hyphen of each minus.
func escape(text string) string {
	return strings.NewReplacer(`\`, `\e`, "-", `\-`, "'", `\(aq`, "`", `\(ga`, `"`, `\(dq`, "^", `\(ha`, "~", `\(ti`).Replace(text)
}
