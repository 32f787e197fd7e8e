package lint

import (
	"encoding/json"
	"fmt"
	"io"
	"net/url"
	"path/filepath"
	"slices"
	"strings"
)

// sentence is a finding's message with its example and its fix.
func (f *Finding) sentence() string {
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

func writeJSON(w io.Writer, value any) error {
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	return encoder.Encode(value)
}

// WriteJSON writes mq's own format.
func WriteJSON(w io.Writer, findings []*Finding) error {
	type finding struct {
		Rule     string   `json:"rule"`
		Severity Severity `json:"severity"`
		File     string   `json:"file"`
		Line     int      `json:"line"`
		Column   int      `json:"column"`
		Message  string   `json:"message"`
		Example  string   `json:"example"`
		Fix      string   `json:"fix"`
	}
	all := []finding{}
	for _, f := range findings {
		all = append(all, finding{f.Rule.ID, f.Rule.Severity, f.File.Path, f.Line, f.Column(), f.Message, f.Example, f.Fix})
	}
	return writeJSON(w, object{"findings": all})
}

// WriteSARIF writes SARIF 2.1.0.
func WriteSARIF(w io.Writer, findings []*Finding) error {
	rules, results := []object{}, []object{}
	for _, r := range Rules {
		rules = append(rules, object{"id": r.ID, "shortDescription": object{"text": r.Summary}, "defaultConfiguration": object{"level": r.Severity}})
	}
	// In a message, a reader takes [a](b) for a link, and {a} for a placeholder.
	plain := strings.NewReplacer(`[`, `\[`, `]`, `\]`, "{", "{{", "}", "}}")
	for _, f := range findings {
		location := url.URL{Path: filepath.ToSlash(f.File.Path)}
		if filepath.IsAbs(f.File.Path) {
			location.Scheme, location.Path = "file", "/"+strings.TrimPrefix(location.Path, "/")
		}
		results = append(results, object{
			"ruleId": f.Rule.ID, "ruleIndex": slices.Index(Rules, f.Rule), "level": f.Rule.Severity, "message": object{"text": plain.Replace(f.sentence())},
			"locations": []object{{"physicalLocation": object{
				"artifactLocation": object{"uri": location.String()},
				"region":           object{"startLine": f.Line, "startColumn": f.Column()},
			}}},
		})
	}
	return writeJSON(w, object{
		"$schema": "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json",
		"version": "2.1.0",
		"runs":    []object{{"tool": object{"driver": object{"name": "mq", "rules": rules}}, "columnKind": "unicodeCodePoints", "results": results}},
	})
}

// WriteGitHub writes the workflow commands that GitHub Actions shows as annotations.
func WriteGitHub(w io.Writer, findings []*Finding) error {
	data := []string{"%", "%25", "\r", "%0D", "\n", "%0A"}
	message, parameter := strings.NewReplacer(data...), strings.NewReplacer(append(data, ":", "%3A", ",", "%2C")...)
	for _, f := range findings {
		_, err := fmt.Fprintf(w, "::%s file=%s,line=%d,col=%d,title=%s::%s\n",
			f.Rule.Severity, parameter.Replace(filepath.ToSlash(f.File.Path)), f.Line, f.Column(), f.Rule.ID, message.Replace(f.sentence()))
		if err != nil {
			return err
		}
	}
	return nil
}
