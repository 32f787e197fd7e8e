// Package workflow reads the scripts in the YAML files of CI systems.
//
// github.go is for GitHub Actions and the systems that copy its format, and
// pipeline.go is for the others, which differ from each other only in details.
package workflow

import (
	"path/filepath"
	"strings"

	"example.com/mq/internal/lint/model"
	"example.com/mq/internal/lint/reader"
	"example.com/mq/internal/lint/reader/embedded"
	"example.com/mq/internal/text/textfile"
	"example.com/mq/internal/text/yamldoc"
)

// Reader reads the files that CI systems know by their paths, and other YAML that has jobs and names a client.
var Reader = &reader.Reader{
	Name: "workflow",
	Doc:  "CI workflows",
	MatchName: func(name reader.Name) bool {
		return name.HasExtension(".yaml", ".yml") && systemAt(string(name)) != unknownSystem
	},
	MatchContent: matchContent,
	Read:         read,
}

// A system is a program that runs workflows.
type system byte

const (
	unknownSystem system = iota
	gitHub
	gitLab
	circleCI
	azure
	drone       // and Woodpecker
	plainSystem // one that passes scripts and variables on as they are
)

func systemAt(path string) system {
	path = "/" + strings.ToLower(filepath.ToSlash(path))
	has := func(part string) bool { return strings.Contains(path, part) }
	switch {
	case has("/.github/workflows/") || has("/.gitea/workflows/") || has("/.forgejo/workflows/"):
		return gitHub
	case has(".gitlab-ci.") || has("/.gitlab/ci/"):
		return gitLab
	case has("/.circleci/"):
		return circleCI
	case has("azure-pipelines"):
		return azure
	case has("/.drone.") || has("/.woodpecker"):
		return drone
	case has("/.travis.") || has("/bitbucket-pipelines."):
		return plainSystem
	}
	return unknownSystem
}

func systemOf(path, text string) system {
	if s := systemAt(path); s != unknownSystem {
		return s
	}
	has := func(key string) bool { return strings.Contains(text, key+":") }
	switch {
	case has("runs-on") && yamldoc.HasTopKey(text, "jobs"), has("using") && yamldoc.HasTopKey(text, "runs"):
		return gitHub
	case has("vmImage"):
		return azure
	case has("script") && has("stage") || has("before_script"):
		return gitLab
	}
	return unknownSystem
}

func matchContent(c *reader.Candidate) bool {
	if !c.Name.HasExtension(".yaml", ".yml") {
		return false
	}
	if systemAt(c.Path) != unknownSystem {
		return true
	}
	text := c.Start(textfile.MaxSize)
	return embedded.NamesClient(text) && systemOf(c.Path, text) != unknownSystem
}

func read(file *textfile.File, options reader.Options) ([]*model.Document, error) {
	if !embedded.NamesClient(file.Text) {
		return nil, nil
	}
	s := systemOf(file.Path, file.Text)
	host := embedded.NewHost(file, options, embedded.Format{IsYAML: true})
	documents, err := host.ParseYAML()
	if err != nil {
		return nil, err
	}
	for _, document := range documents {
		if s == gitHub {
			readActions(host, document)
		} else {
			pipeline{host, s}.read(document)
		}
	}
	return host.Documents(), nil
}

// mentionsWindows reports whether a runner's label, or one in a list of them, is for Windows.
func mentionsWindows(labels yamldoc.Node) bool {
	for _, label := range append(labels.Items(), labels) {
		if strings.Contains(strings.ToLower(label.Text()), "windows") {
			return true
		}
	}
	return false
}
