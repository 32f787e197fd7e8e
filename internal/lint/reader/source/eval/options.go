package eval

import (
	"slices"
	"strings"

	"example.com/mq/internal/lint/reader/source/outline"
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
	for _, adder := range []string{"add_argument", "add_option", "option"} {
		for _, c := range e.project.CallsOf(f, adder) {
			e.steps++
			if e.steps > mostSteps {
				break
			}
			if arguments := c.Arguments(); slices.ContainsFunc(arguments, func(a outline.Argument) bool { return namesOption(a, name) }) {
				return e.settled(e.defaultAmong(arguments, f.Language)).named(name)
			}
		}
	}
	return unknown(name)
}

// namesOption reports whether an argument is "--name", "name" or "-n, --name <value>".
func namesOption(a outline.Argument, name string) bool {
	flag, isLiteral := a.Value.Literal()
	if _, long, found := strings.Cut(flag, "--"); found {
		flag, _, _ = strings.Cut(long, " ")
	}
	return isLiteral && (a.Name == "" || a.Name == "dest") && settings.Key(flag) == settings.Key(name)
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
