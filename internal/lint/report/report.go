// Package report writes findings in the formats that programs read.
package report

import (
	"encoding/json"
	"fmt"
	"io"
	"path/filepath"
	"strings"

	"example.com/mq/internal/lint"
	"example.com/mq/internal/lint/model"
	"example.com/mq/internal/ui"
)

// A Format is one way to write findings.
type Format struct {
	Name  string // its value of --format
	Write func(io.Writer, *lint.Project, []*model.Finding) error
}

// Formats lists every format, in the order of the help.
var Formats = []Format{
	{"json", writeJSON},
	{"sarif", writeSARIF},
	{"github", writeGitHub},
}

// fullMessage returns a finding's message with its example and its fix, for a format that has one field for all three.
func fullMessage(f *model.Finding) string {
	text := f.Message
	if f.Example != "" {
		text += fmt.Sprintf(". Example: %.200q", f.Example)
	}
	if f.Fix != "" {
		text += ". Fix: " + f.Fix
	}
	return text
}

type object = map[string]any

func encode(w io.Writer, value any) error {
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	return encoder.Encode(value)
}

// writeJSON writes mq's own format.
func writeJSON(w io.Writer, project *lint.Project, findings []*model.Finding) error {
	type finding struct {
		Rule     string         `json:"rule"`
		Severity model.Severity `json:"severity"`
		File     string         `json:"file"`
		Line     int            `json:"line"`
		Column   int            `json:"column"`
		Message  string         `json:"message"`
		Example  string         `json:"example"`
		Fix      string         `json:"fix"`
		Related  object         `json:"related,omitempty"`
	}
	all := []finding{}
	for _, f := range findings {
		var related object
		if other := f.Related; other != nil {
			related = object{"file": other.File.Path, "line": other.Line, "column": other.Column()}
		}
		all = append(all, finding{f.Rule, f.Severity, f.File.Path, f.Line, f.Column(), f.Message, f.Example, f.Fix, related})
	}
	skipped := []object{}
	for _, skip := range project.Skipped {
		skipped = append(skipped, object{"file": skip.Path, "reason": skip.Reason})
	}
	checked := object{"files": project.Files, "uses": len(project.Uses), "unresolved": len(project.Unresolved())}
	return encode(w, object{"findings": all, "checked": checked, "skipped": skipped})
}

// writeGitHub writes the workflow commands that GitHub Actions shows as annotations.
func writeGitHub(w io.Writer, _ *lint.Project, findings []*model.Finding) error {
	escapes := []string{"%", "%25", "\r", "%0D", "\n", "%0A"}
	messageEscaper := strings.NewReplacer(escapes...)
	parameterEscaper := strings.NewReplacer(append(escapes, ":", "%3A", ",", "%2C")...)
	for _, f := range findings {
		path := ui.Escape(parameterEscaper.Replace(filepath.ToSlash(f.File.Path)))
		_, err := fmt.Fprintf(w, "::%s file=%s,line=%d,col=%d,title=%s::%s\n",
			f.Severity, path, f.Line, f.Column(), f.Rule, ui.Escape(messageEscaper.Replace(fullMessage(f))))
		if err != nil {
			return err
		}
	}
	return nil
}
