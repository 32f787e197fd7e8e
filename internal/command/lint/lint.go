// Package lint is mq lint: it runs the checks of internal/lint, and prints what they find.
package lint

import (
	"bufio"
	"cmp"
	"fmt"
	"slices"
	"strings"

	"example.com/mq/internal/lint"
	"example.com/mq/internal/lint/baseline"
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
	lint.Selection
	lint.Options
	// Strict makes a warning fail the run too. If it is nil, the project's settings decide.
	Strict *bool
	// Baseline is the file whose findings are hidden, and WriteBaseline the one to record them in.
	Baseline, WriteBaseline string
	Verbose                 bool
	Format                  string // one of Formats
}

// An Outcome sums up a run whose findings and faults have been printed.
type Outcome int

// The outcomes. Where several apply, Run returns the last.
const (
	Passed         Outcome = iota
	Failed                 // there is an error finding, or under Strict any finding
	NothingToCheck         // a folder was named, and there is no topic use
	Unreadable             // some input could not be read
)

// Run checks the paths and prints the findings. Its error is a fault of the settings or the baseline, or a failure to print.
func Run(streams ui.Streams, o Options) (Outcome, error) {
	o.Stdin = streams.Stdin
	if err := o.applySettings(); err != nil {
		return Unreadable, err
	}
	project := o.Read()
	all := lint.Check(project, o.Options)
	findings, err := o.writeOrApplyBaseline(project, all)
	if err != nil {
		return Unreadable, err
	}
	if err := writeFindings(streams.Stdout, o.Format, project, findings); err != nil {
		return Failed, err
	}
	for _, err := range project.Errors {
		streams.Stderr.Error(err)
	}
	if o.Verbose {
		report.ListGaps(streams.Stderr, project)
	}
	outcome := o.outcomeOf(project, findings)
	if outcome == NothingToCheck {
		streams.Stderr.Error(fmt.Errorf("found nothing to check in %s", strings.Join(o.Paths, ", ")))
	}
	found := countFindings(findings)
	if hidden := len(all) - len(findings); hidden > 0 {
		found += fmt.Sprintf(", apart from %d that %s has", hidden, cmp.Or(o.WriteBaseline, o.Baseline))
	}
	streams.Stderr.Status("%s; checked %s", found, report.Coverage(project, o.Verbose))
	return outcome, nil
}

// applySettings takes from the project's settings what the flags leave open.
func (o *Options) applySettings() error {
	settings, err := o.LoadSettings()
	o.DefaultLike = settings.Like
	o.Disabled = append(o.Disabled, settings.Disabled...)
	o.Strict = cmp.Or(o.Strict, &settings.Strict)
	o.Baseline = cmp.Or(o.Baseline, settings.Baseline)
	return err
}

// writeOrApplyBaseline returns the findings that the baseline does not hide. It writes
// none from a run that could not check all that it was given.
func (o *Options) writeOrApplyBaseline(project *lint.Project, findings []*model.Finding) ([]*model.Finding, error) {
	switch {
	case o.WriteBaseline != "" && o.outcomeOf(project, findings) > Failed:
		project.Errors = append(project.Errors, fmt.Errorf("did not write %s, since the check is not complete", o.WriteBaseline))
	case o.WriteBaseline != "":
		return nil, baseline.Write(o.WriteBaseline, findings)
	case o.Baseline != "":
		known, err := baseline.Read(o.Baseline)
		if err != nil {
			return nil, err
		}
		return known.New(findings), nil
	}
	return findings, nil
}

func (o *Options) outcomeOf(project *lint.Project, findings []*model.Finding) Outcome {
	switch {
	case len(project.Errors) > 0:
		return Unreadable
	case project.HasFolder && len(project.Uses) == 0 && len(findings) == 0:
		return NothingToCheck
	case count(findings, model.Error) > 0 || *o.Strict && len(findings) > 0:
		return Failed
	}
	return Passed
}

func count(findings []*model.Finding, severity model.Severity) (n int) {
	for _, f := range findings {
		if f.Severity == severity {
			n++
		}
	}
	return n
}

func writeFindings(stdout *ui.Output, format string, project *lint.Project, findings []*model.Finding) error {
	out := bufio.NewWriter(stdout)
	if i := slices.IndexFunc(report.Formats, func(f report.Format) bool { return f.Name == format }); i >= 0 {
		_ = report.Formats[i].Write(stdout.JSON(out), project, findings) // out keeps the error for Flush
	} else {
		for _, f := range findings {
			out.WriteString(renderFinding(stdout, f))
		}
	}
	return ui.Flush(out)
}
