// Package topics is mq topics: it lists the topic uses that lint's readers find.
package topics

import (
	"bufio"
	"encoding/json"
	"fmt"

	"example.com/mq/internal/lint"
	"example.com/mq/internal/lint/model"
	"example.com/mq/internal/lint/report"
	"example.com/mq/internal/ui"
)

// A Format is a value of --format.
type Format string

// The formats.
const (
	Text Format = "text"
	JSON Format = "json"
)

// Options are the flags and arguments of mq topics.
type Options struct {
	lint.Selection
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

// Run prints the uses in the paths. Its error is a failure to print them.
func Run(streams ui.Streams, o Options) (Outcome, error) {
	o.Stdin = streams.Stdin
	project := o.Read()
	uses := project.Uses
	out := bufio.NewWriter(streams.Stdout)
	switch o.Format {
	case JSON:
		writeJSON(streams.Stdout, out, uses)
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
	streams.Stderr.Status("read %s", report.Coverage(project, o.Verbose))
	switch {
	case len(project.Errors) > 0:
		return Unreadable, nil
	case len(uses) == 0:
		return NoneListed, nil
	}
	return Listed, nil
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
