// Package topiclist opens the topics of a command that takes them as arguments, or
// else from standard input.
package topiclist

import (
	"bufio"

	"example.com/mq/internal/text/lines"
	"example.com/mq/internal/ui"
)

// Open returns the arguments or, when there are none, the lines of standard input. It
// flushes out before each read, so that the answer to a line does not wait for the next.
func Open(args []string, streams ui.Streams, out *bufio.Writer) *lines.List {
	if len(args) > 0 {
		return lines.FromArgs(args)
	}
	if ui.IsTerminal(streams.Stdin) {
		streams.Stderr.Status("Type topics, one a line. Ctrl-D ends them.")
	}
	return lines.FromFile("standard input", lines.FlushBeforeRead(streams.Stdin, out), streams.Stderr.Warn)
}
