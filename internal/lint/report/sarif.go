package report

import (
	"io"
	"net/url"
	"path/filepath"
	"slices"
	"strings"

	"example.com/mq/internal/lint"
	"example.com/mq/internal/lint/model"
	"example.com/mq/internal/lint/rules"
	"example.com/mq/internal/process/lazy"
	"example.com/mq/internal/text/textfile"
)

// writeSARIF writes SARIF 2.1.0.
func writeSARIF(w io.Writer, project *lint.Project, findings []*model.Finding) error {
	return encode(w, object{
		"$schema": "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json",
		"version": "2.1.0",
		"runs": []object{{
			"tool":        object{"driver": object{"name": "mq", "rules": sarifRules()}},
			"columnKind":  "unicodeCodePoints",
			"results":     sarifResults(findings),
			"invocations": []object{sarifInvocation(project)},
		}},
	})
}

// sarifText returns a message. In one, [a](b) is a link and {a} is a placeholder.
func sarifText(text string) object { return object{"text": sarifEscaper.Get().Replace(text)} }

var sarifEscaper = lazy.Value[*strings.Replacer]{Build: func() *strings.Replacer {
	return strings.NewReplacer(`[`, `\[`, `]`, `\]`, "{", "{{", "}", "}}")
}}

// sarifInvocation says whether all the input could be read, and names each skipped file.
func sarifInvocation(project *lint.Project) object {
	notifications := []object{}
	for _, skip := range project.Skipped {
		notifications = append(notifications, object{
			"level":     "warning",
			"message":   sarifText("skipped: " + skip.Reason),
			"locations": []object{{"physicalLocation": object{"artifactLocation": object{"uri": fileURI(skip.Path)}}}},
		})
	}
	return object{"executionSuccessful": len(project.Errors) == 0, "toolExecutionNotifications": notifications}
}

// sarifRules gives each rule the three texts that GitHub requires.
func sarifRules() (table []object) {
	for _, r := range rules.All {
		help := r.Help + " To silence one finding, put the comment \"mq-lint disable=" + r.ID + "\" on its line."
		table = append(table, object{
			"id":                   r.ID,
			"shortDescription":     sarifText(r.Doc),
			"fullDescription":      sarifText(r.Help),
			"help":                 sarifText(help),
			"defaultConfiguration": object{"level": r.Severity},
		})
	}
	return table
}

func sarifResults(findings []*model.Finding) []object {
	ids := rules.IDs()
	results := []object{}
	for _, f := range findings {
		result := object{
			"ruleId":    f.Rule,
			"ruleIndex": slices.Index(ids, f.Rule),
			"level":     f.Severity,
			"message":   sarifText(fullMessage(f)),
			"locations": sarifLocations(f.Place),
		}
		if f.Related != nil {
			result["relatedLocations"] = sarifLocations(f.Related.Place)
		}
		results = append(results, result)
	}
	return results
}

func sarifLocations(place textfile.Place) []object {
	return []object{{"physicalLocation": object{
		"artifactLocation": object{"uri": fileURI(place.File.Path)},
		"region":           object{"startLine": place.Line, "startColumn": place.Column()},
	}}}
}

func fileURI(path string) string {
	location := url.URL{Path: filepath.ToSlash(path)}
	if filepath.IsAbs(path) {
		location.Scheme = "file"
		location.Path = "/" + strings.TrimPrefix(location.Path, "/") // a Windows path starts with its drive
	}
	return location.String()
}
