package printer

import (
	"bufio"

	"example.com/mq/internal/consume"
	"example.com/mq/internal/payload/format"
)

// A WriteFunc writes one message. Any error is kept by the writer.
type WriteFunc = func(*bufio.Writer, consume.Message)

// WithContent has write print the decoded payload, or each result of --select, in place of the payload.
func (o *Options) WithContent(write format.Func) WriteFunc {
	if o.Content.Select == nil {
		return func(w *bufio.Writer, m consume.Message) { write(w, m.Printable()) }
	}
	return func(w *bufio.Writer, m consume.Message) {
		for _, result := range m.Selected {
			write(w, m.WithPayload(result))
		}
	}
}

// ReportAndGoOn is the [consume.Loop.OnFailure] of a command that can wait for another message.
func (o *Options) ReportAndGoOn(m consume.Message) consume.Decision {
	o.Stderr.Warn("%v", m.Failure())
	return consume.Reject
}
