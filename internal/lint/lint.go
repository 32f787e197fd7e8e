// Package lint finds mistakes in topic designs.
//
// There is a reader for each type of input (checkList, plan.go, shell.go, acl.go,
// asyncapi.go, artemis.go). It passes each name to the rules of names.go, each
// client's filters to those of relations.go, and a whole design to those of
// coverage.go. like.go has those about single brokers. To add a rule, declare it in rules.go and report it from one of those.
//
// A false alarm is worse than a miss: what cannot be known is never reported.
package lint

import (
	"cmp"
	"errors"
	"io"
	"strings"

	"github.com/spf13/pflag"

	"example.com/mq/internal/mqtt/dialect"
	"example.com/mq/internal/text/textfile"
)

// Options says what to check, and how.
type Options struct {
	Paths    []string // files and folders; "-" is Stdin
	Stdin    io.Reader
	Type     Type             // "" to tell by name and content
	Like     *dialect.Dialect // nil for the specification, or for what a plan names
	Disabled []string
	// Flags returns the flags of one of mq's commands, or nil, for reading calls in scripts.
	Flags func(command string) *pflag.FlagSet
}

// A Result is the outcome of a run.
type Result struct {
	Findings []*Finding
	Files    int     // how many were checked
	Errors   []error // what could not be read
}

// Count returns how many findings have a severity.
func (r *Result) Count(severity Severity) (n int) {
	for _, f := range r.Findings {
		if f.Rule.Severity == severity {
			n++
		}
	}
	return n
}

// A checker gathers the findings of one file.
type checker struct {
	options   *Options
	like      *dialect.Dialect
	hasOwnACL bool // so the broker's default one does not apply
	findings  []*Finding
}

func (c *checker) report(f *Finding) { c.findings = append(c.findings, f) }

// Run checks everything that it can read.
func Run(options Options) *Result {
	result := &Result{}
	for in, err := range options.inputs {
		c := &checker{options: &options, like: cmp.Or(options.Like, dialect.Standard)}
		if err == nil {
			err = readers[in.kind](c, in.file)
		}
		switch {
		case errors.Is(err, errOtherKind) && in.guessed:
		case err != nil:
			result.Errors = append(result.Errors, err)
		default:
			result.Files++
		}
		result.Findings = append(result.Findings, c.findings...)
	}
	result.Findings = tidy(result.Findings, options.Disabled)
	return result
}

// checkList takes a list as the filters of one client.
func (c *checker) checkList(file *textfile.File) error {
	var subscriptions []*subscription
	for i, line := range file.Lines() {
		if strings.TrimSpace(line) != "" && !strings.HasPrefix(line, "# ") {
			value := textfile.Value{Text: line, Place: textfile.Place{File: file, Line: i + 1}}
			subscriptions = append(subscriptions, &subscription{name: name{subject: subject{Value: value}}, qos: unknownQoS})
		}
	}
	c.checkClient(subscriptions)
	c.checkGroups(subscriptions)
	return nil
}
