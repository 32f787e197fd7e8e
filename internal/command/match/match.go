// Package match is mq match: it prints the topics that some filters match, as grep
// does with lines. It also checks filters, and compares two.
//
// A topic is selected if it matches any of the filters or, with Invert, none of them.
package match

import (
	"bufio"
	"fmt"
	"os"

	"example.com/mq/internal/mqtt/dialect"
	"example.com/mq/internal/mqtt/nearmiss"
	"example.com/mq/internal/text/lines"
	"example.com/mq/internal/text/topiclist"
	"example.com/mq/internal/ui"
	"example.com/mq/pkg/match"
)

// Options say what to match, and what to print.
type Options struct {
	ui.Streams
	Like *dialect.Dialect
	// Filters and FilterFiles are not both empty. The file "-" is Stdin.
	Filters, FilterFiles []string
	Topics               []string // if there are none, they come from Stdin

	Invert bool // select the topics that match no filter
	All    bool // answer yes only if every topic is selected

	// At most one of these replaces the list of selected topics.
	Count, Quiet, Explain, JSON bool
	// Check and Compare are questions about the filters alone, and read no topics.
	Check, Compare bool
}

// A Result is the answer, which becomes the exit status.
type Result struct {
	Invalid bool // some filter or topic was invalid, and Run has reported it
	NoMatch bool // no topic was selected or, with All, not every one
}

// A FilterCountError says that Compare got this many filters, and not two.
type FilterCountError int

func (e FilterCountError) Error() string {
	return fmt.Sprintf("--compare takes two filters, not %d", int(e))
}

// Run prints the answer. It reports all invalid input, and not only the first.
func Run(o Options) (Result, error) {
	out := bufio.NewWriterSize(o.Stdout, 64<<10)
	result, err := o.answer(out)
	if flushErr := ui.Flush(out); flushErr != nil {
		return result, flushErr
	}
	return result, err
}

func (o *Options) answer(out *bufio.Writer) (Result, error) {
	filters, valid := o.readFilters()
	if o.Check && o.Stdout.ForPeople && !o.Quiet {
		for _, f := range filters {
			out.WriteString(renderValidFilter(o.Stdout, f))
		}
	}
	if o.Check || !valid {
		return Result{Invalid: !valid}, nil
	}
	if !o.Compare {
		return o.selectTopics(filters, out)
	}
	if len(filters) != 2 {
		return Result{}, FilterCountError(len(filters))
	}
	out.WriteString(renderComparison(o.Stdout, filters[0], filters[1]))
	return Result{}, nil
}

// readFilters returns the valid filters, and whether there was nothing else to report.
func (o *Options) readFilters() (filters []match.Filter, valid bool) {
	valid = true
	report := func(err error) {
		o.Stderr.Error(err)
		valid = false
	}
	filters = lines.FromArgs(o.Filters).FiltersBy(o.Like.Parse, report)
	for _, path := range o.FilterFiles {
		filters = append(filters, o.readFilterFile(path, report)...)
	}
	if len(filters) == 0 && valid {
		report(fmt.Errorf("there is no filter in %s", o.FilterFiles[0]))
	}
	return filters, valid
}

func (o *Options) readFilterFile(path string, report func(error)) []match.Filter {
	if path == "-" {
		return lines.FromFile("standard input", o.Stdin, o.Stderr.Warn).FiltersBy(o.Like.Parse, report)
	}
	file, err := os.Open(path)
	if err != nil {
		report(err)
		return nil
	}
	defer file.Close()
	return lines.FromFile(path, file, o.Stderr.Warn).FiltersBy(o.Like.Parse, report)
}

func (o *Options) selectTopics(filters []match.Filter, out *bufio.Writer) (Result, error) {
	topics := topiclist.Open(o.Topics, o.Streams, out)
	s := selector{
		filters: filters,
		like:    o.Like,
		invert:  o.Invert,
		maySkip: !o.All && !o.JSON && !o.Explain,
		visit:   o.printer(filters, topics, out),
		report: func(err error) {
			if o.Stderr.ForPeople {
				_ = out.Flush() // This keeps the screen in order. Run reports a failure.
			}
			o.Stderr.Error(err)
		},
	}
	n, err := s.run(topics)
	if err != nil {
		return Result{}, err
	}
	if o.Count {
		fmt.Fprintln(out, n.selected)
	}
	if n.selected == 0 && n.invalid == 0 && o.explainsEmptyOutput() {
		o.Stderr.Status("No match. Add --explain to see why.")
		nearmiss.HintAtQuotes(o.Stderr, filters[0])
	}
	return Result{Invalid: n.invalid > 0, NoMatch: n.selected == 0 || o.All && n.rejected > 0}, nil
}

// explainsEmptyOutput reports whether a person typed the topics as arguments, and
// would see nothing at all if none matched.
func (o *Options) explainsEmptyOutput() bool {
	return len(o.Topics) > 0 && o.Stdout.ForPeople && !o.Invert && !o.Quiet && !o.Count && !o.Explain && !o.JSON
}

// printer returns what to do with each topic.
func (o *Options) printer(filters []match.Filter, topics *lines.List, out *bufio.Writer) visitFunc {
	switch {
	case o.Quiet && !o.All && topics.IsStream():
		// The first selected topic settles the answer, and the input may never end.
		return func(_ string, selected bool) bool { return !selected }
	case o.Quiet || o.Count:
		return func(string, bool) bool { return true }
	case o.JSON:
		return o.eachPair(filters, jsonWriter(o.Stdout.JSON(out)))
	case o.Explain:
		gap := ""
		return o.eachPair(filters, func(f match.Filter, topic string) {
			out.WriteString(gap + renderExplanation(o.Stdout, f, topic))
			gap = "\n"
		})
	}
	return func(topic string, selected bool) bool {
		if !selected {
			return true
		}
		if o.Stdout.ForPeople {
			topic = renderTopic(o.Stdout, filters, topic)
		}
		out.WriteString(topic)
		out.WriteByte('\n')
		return true
	}
}

// eachPair calls write for each filter with each topic. That includes the topics that
// match nothing, since they are what needs explaining. With Invert it is only those.
func (o *Options) eachPair(filters []match.Filter, write func(match.Filter, string)) visitFunc {
	return func(topic string, selected bool) bool {
		if selected || !o.Invert {
			for _, f := range filters {
				write(f, topic)
			}
		}
		return true
	}
}
