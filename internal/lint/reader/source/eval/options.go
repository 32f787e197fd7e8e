package eval

import (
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
// Only the calls within a span count: the whole file, or the decorators of one command.
func (e *Evaluator) optionDefault(within outline.Span, name string) Value {
	type options struct{ *outline.File }
	f := within.File
	calls := project.Once(e.project, options{f}, func() map[string][]*outline.Call { return optionsOf(f) })[settings.Key(name)]
	var defaults []Value
	for _, c := range calls {
		e.steps++
		if within.Contains(c.At) {
			defaults = append(defaults, e.settled(e.defaultAmong(c.Arguments(), f.Language)))
		}
	}
	if len(defaults) == 0 {
		return unknown(name)
	}
	v := e.oneOf(calls[0], defaults)
	// The default may be that of another subcommand, or be meant for the mode that subscribes.
	hasModes := within == f.Root.Span && len(e.project.CallsOf(f, "subscribe")) > 0 && !strings.Contains(strings.ToLower(name), "pub")
	if len(defaults) > 1 || hasModes {
		v = e.doubted(v)
	}
	return v.named(name)
}

// optionsOf returns the calls that add each option, by each of the names in its "--name", "name" or "-n, --name <value>".
func optionsOf(f *outline.File) map[string][]*outline.Call {
	byName := map[string][]*outline.Call{}
	for _, c := range f.Calls {
		if c.Name != "add_argument" && c.Name != "add_option" && c.Name != "option" {
			continue
		}
		for _, a := range c.Arguments() {
			flag, isLiteral := a.Value.Literal()
			if _, long, found := strings.Cut(flag, "--"); found {
				flag, _, _ = strings.Cut(long, " ")
			}
			key := settings.Key(flag)
			if known := byName[key]; isLiteral && (a.Name == "" || a.Name == "dest") && (len(known) == 0 || known[len(known)-1] != c) {
				byName[key] = append(known, c)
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
