// Package topics is mq topics: it lists the topic uses that lint's readers find.
package topics

import (
	"bufio"
	"encoding/json"
	"fmt"

	"example.com/mq/internal/lint"
	"example.com/mq/internal/lint/model"
	"example.com/mq/internal/lint/partial"
	"example.com/mq/internal/lint/report"
	"example.com/mq/internal/ui"
	"example.com/mq/pkg/match"
)

// A Format is a value of --format.
type Format string

// The formats.
const (
	Text    Format = "text"
	JSON    Format = "json"
	Mermaid Format = "mermaid"
)

// Options are the flags and arguments of mq topics.
type Options struct {
	lint.Selection
	Match   *match.Filter // nil for every use
	Format  Format
	Verbose bool
}

// An Outcome sums up a run whose uses and faults have been printed.
type Outcome int

// The outcomes. Where several apply, Run returns the last.
const (
	Listed Outcome = iota
	NoneListed
	Unreadable // some input could not be read
)

// Run prints the uses in the paths. Its error is a fault of the settings, or a failure to print.
func Run(streams ui.Streams, o Options) (Outcome, error) {
	o.Stdin = streams.Stdin
	if _, err := o.LoadSettings(); err != nil {
		return Unreadable, err
	}
	project := o.Read()
	uses := project.Uses
	if o.Match != nil {
		uses = matching(uses, *o.Match)
	}
	out := bufio.NewWriter(streams.Stdout)
	switch {
	case len(uses) == 0:
	case o.Format == JSON:
		writeJSON(streams.Stdout, out, uses)
	case o.Format == Mermaid:
		writeMermaid(streams.Stderr, out, uses)
	case streams.Stdout.ForPeople:
		writeTree(streams.Stdout, out, uses)
	default:
		writeLines(out, uses)
	}
	if err := ui.Flush(out); err != nil {
		return NoneListed, err
	}
	for _, err := range project.Errors {
		streams.Stderr.Error(err)
	}
	if o.Verbose {
		report.ListGaps(streams.Stderr, project)
	}
	if o.Match == nil {
		streams.Stderr.Status("%s", report.Coverage(project, o.Verbose))
	} else {
		streams.Stderr.Status("%s among %s", ui.Count(len(uses), "match", "matches"), report.Coverage(project, o.Verbose))
	}
	switch {
	case len(project.Errors) > 0:
		return Unreadable, nil
	case len(uses) == 0:
		return NoneListed, nil
	}
	return Listed, nil
}

// matching leaves out the unresolved uses, which could match anything. The summary counts them.
func matching(uses []model.ListedUse, f match.Filter) (kept []model.ListedUse) {
	for _, u := range uses {
		if !u.IsUnresolved() && partial.Overlaps(u.Topic, f) {
			kept = append(kept, u)
		}
	}
	return kept
}

func writeMermaid(stderr *ui.Output, out *bufio.Writer, uses []model.ListedUse) {
	text, edges := drawMermaid(uses)
	out.WriteString(text)
	if edges > mermaidMaxEdges || len(text) > mermaidMaxText {
		stderr.Warn("the graph has %d arrows in %d characters, and Mermaid draws at most %d in %d; narrow it with --match or a PATH",
			edges, len(text), mermaidMaxEdges, mermaidMaxText)
	}
}

// writeLines escapes paths and topics even for a program, since a tab or a line end in one would shift the columns.
func writeLines(out *bufio.Writer, uses []model.ListedUse) {
	for _, u := range uses {
		fmt.Fprintf(out, "%s:%d\t%s\t%s\n", ui.Escape(u.File.Path), u.Line, u.Role, ui.Escape(model.ShowUnknowns(u.Topic)))
	}
}

func writeJSON(stdout *ui.Output, out *bufio.Writer, uses []model.ListedUse) {
	type object struct {
		File   string `json:"file"`
		Line   int    `json:"line"`
		Column int    `json:"column"`
		Role   string `json:"role"`
		Topic  string `json:"topic"`
		Type   string `json:"type"`
	}
	encoder := json.NewEncoder(stdout.JSON(out))
	encoder.SetEscapeHTML(false)
	for _, u := range uses {
		// out keeps the error for Flush.
		_ = encoder.Encode(object{u.File.Path, u.Line, u.Column(), u.Role.String(), model.ShowUnknowns(u.Topic), u.Type})
	}
}
