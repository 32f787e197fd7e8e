// Package lint is mq lint: it runs the checks of internal/lint, and prints what they find.
package lint

import (
	"bufio"
	"slices"

	"example.com/mq/internal/lint"
	"example.com/mq/internal/lint/model"
	"example.com/mq/internal/lint/report"
	"example.com/mq/internal/ui"
)

// TextFormat is the format for people. The others are those of package report.
const TextFormat = "text"

// Formats returns the values of --format.
func Formats() []string {
	names := []string{TextFormat}
	for _, f := range report.Formats {
		names = append(names, f.Name)
	}
	return names
}

// Options are the flags and arguments of mq lint.
type Options struct {
	lint.Options
	Strict bool   // a warning fails the run too
	Format string // one of Formats
}

// An Outcome sums up a run whose findings and faults have been printed.
type Outcome int

// The outcomes. Where several apply, Run returns the last.
const (
	Passed         Outcome = iota
	Failed                 // there is an error finding, or under Strict any finding
	NothingToCheck         // no file was of a kind that lint reads
	Unreadable             // some input could not be read
)

// Run checks the paths and prints the findings. Its error is a failure to print them.
func Run(streams ui.Streams, o Options) (Outcome, error) {
	o.Stdin = streams.Stdin
	result := lint.Run(o.Options)
	if err := writeFindings(streams.Stdout, o.Format, result.Findings); err != nil {
		return Failed, err
	}
	for _, err := range result.Errors {
		streams.Stderr.Error(err)
	}
	if result.Files > 0 && o.Format == TextFormat && (streams.Stderr.ForPeople || len(result.Findings) > 0) {
		printSummary(streams.Stderr, result)
	}
	switch {
	case len(result.Errors) > 0:
		return Unreadable, nil
	case result.Files == 0:
		return NothingToCheck, nil
	case result.Count(model.Error) > 0 || o.Strict && len(result.Findings) > 0:
		return Failed, nil
	}
	return Passed, nil
}

func writeFindings(stdout *ui.Output, format string, findings []*model.Finding) error {
	out := bufio.NewWriter(stdout)
	if i := slices.IndexFunc(report.Formats, func(f report.Format) bool { return f.Name == format }); i >= 0 {
		_ = report.Formats[i].Write(stdout.JSON(out), findings) // out keeps the error for Flush
	} else {
		for _, f := range findings {
			out.WriteString(renderFinding(stdout, f))
		}
	}
	return ui.Flush(out)
}
