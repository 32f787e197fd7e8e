// Package shell reads the calls of mq and of mosquitto's clients in shell scripts.
// Each call becomes one client.
//
// It follows a script without running it. A variable has a value only where every
// way through the script gives it the same one, and anything that might change it
// makes it unknown.
//
// parse.go builds the syntax tree, script.go follows its statements and variables,
// loop.go tries the values of its loops, word.go expands its words, call.go sorts
// the arguments of a command, and client.go turns them into uses.
package shell

import (
	"path"
	"slices"
	"strings"

	"example.com/mq/internal/lint/model"
	"example.com/mq/internal/lint/reader"
	"example.com/mq/internal/text/textfile"
)

// Reader reads *.sh, *.bash, and files whose #! line names a shell.
var Reader = &reader.Reader{
	Name:         "shell",
	Doc:          "shell scripts",
	MatchName:    func(name reader.Name) bool { return name.HasExtension(".sh", ".bash") },
	MatchContent: func(c *reader.Candidate) bool { return !c.Name.IsYAML() && hasShellShebang(c.Start(longestShebang)) },
	Read:         read,
}

const longestShebang = 256

var shells = []string{"sh", "bash", "dash", "ash", "ksh", "mksh", "zsh", "bashio"}

func hasShellShebang(text string) bool {
	first, _, _ := strings.Cut(text, "\n")
	interpreter, found := strings.CutPrefix(first, "#!")
	return found && slices.ContainsFunc(strings.Fields(interpreter), func(word string) bool {
		return slices.Contains(shells, path.Base(word))
	})
}

func read(file *textfile.File, options reader.Options) ([]*model.Document, error) {
	if !MayCallMQTT(file.Text) {
		return nil, nil
	}
	document, err := ReadExcerpt(file.Whole(), nil, options)
	if err != nil {
		return nil, err
	}
	return []*model.Document{document}, nil
}

// ReadExcerpt reads shell code that is part of another kind of file. The variables are those that
// its environment is known to set. Their values and the code may hold the marks of package model.
// The document is never nil, and with an error it has the calls that could be read.
func ReadExcerpt(code textfile.Excerpt, variables map[string]string, options reader.Options) (*model.Document, error) {
	s := newScript(code, options)
	parsed, err := parse(code)
	if err != nil {
		return s.document, err
	}
	for variable, value := range variables {
		s.writes[variable]++
		if value != "" {
			s.values[variable] = []string{value}
		}
	}
	s.runFile(parsed)
	return s.document, nil
}

// MayCallMQTT is a quick test that most scripts fail. Those are not parsed, so
// their syntax errors are not reported either.
func MayCallMQTT(text string) bool {
	if strings.Contains(text, "mosquitto_") {
		return true
	}
	return strings.Contains(text, "mq") && slices.ContainsFunc(strings.Fields(text), func(word string) bool {
		return slices.Contains([]string{"sub", "pub", "rr", "work", "match", "route"}, word)
	})
}
