package eval

import (
	"slices"
	"strings"

	"example.com/mq/internal/lint/reader/source/outline"
	"example.com/mq/internal/lint/reader/source/project"
	"example.com/mq/internal/lint/reader/source/settings"
)

// This file is about the options of a command line.

// holdsOptions reports whether a name is one that programs give to their parsed command line.
func holdsOptions(name string) bool {
	name = strings.ToLower(name)
	return strings.Contains(name, "arg") || strings.HasPrefix(name, "opt") || name == "program"
}

// optionDefault returns the default of an option that the file adds to argparse, optparse, click, yargs or commander.
func (e *Evaluator) optionDefault(f *outline.File, name string) Value {
	type options struct{ *outline.File }
	c := project.Once(e.project, options{f}, func() map[string]*outline.Call { return optionsOf(f) })[settings.Key(name)]
	if c == nil {
		return unknown(name)
	}
	return e.settled(e.defaultAmong(c.Arguments(), f.Language)).named(name)
}

// optionsOf returns the call that adds each option, by each of the names in its "--name", "name" or "-n, --name <value>".
func optionsOf(f *outline.File) map[string]*outline.Call {
	byName := map[string]*outline.Call{}
	for _, c := range slices.Backward(f.Calls) {
		if c.Name != "add_argument" && c.Name != "add_option" && c.Name != "option" {
			continue
		}
		for _, a := range c.Arguments() {
			flag, isLiteral := a.Value.Literal()
			if _, long, found := strings.Cut(flag, "--"); found {
				flag, _, _ = strings.Cut(long, " ")
			}
			if isLiteral && (a.Name == "" || a.Name == "dest") {
				byName[settings.Key(flag)] = c
			}
		}
	}
	return byName
}

func (e *Evaluator) defaultAmong(arguments []outline.Argument, language *outline.Language) Value {
	if language == outline.Python {
		return e.Value(Expression{Span: outline.Pick(arguments, -1, "default")})
	}
	if fallback, found := e.Field(e.Value(Expression{Span: outline.Pick(arguments, 1)}), "default"); found {
		return e.Value(fallback)
	}
	return e.Value(Expression{Span: outline.Pick(arguments, 2)})
}
