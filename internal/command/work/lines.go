package work

import (
	"bufio"
	"bytes"
	"time"

	"example.com/mq/internal/consume"
	"example.com/mq/internal/payload/format"
	"example.com/mq/internal/payload/record"
)

// A lineWriter turns each message of a batch into its line of the job's input.
type lineWriter struct {
	format  format.Format // without a template, the line is that of mq sub --json
	line    bytes.Buffer
	out     *bufio.Writer // writes to line
	omitted error         // why the line lacks its payload
}

func newLineWriter(template format.Template, warn func(format string, args ...any)) *lineWriter {
	w := &lineWriter{}
	w.out = bufio.NewWriter(&w.line)
	w.format = format.Format{Template: template, Warn: warn, OnOmit: func(reason error) { w.omitted = reason }}
	return w
}

// render returns a line, which is valid until the next call, or the reason that the message has none.
func (w *lineWriter) render(m consume.Message) ([]byte, error) {
	if m.Err != nil {
		return nil, m.Err
	}
	w.line.Reset()
	w.omitted = nil
	if w.format.Template == nil {
		record.Write(&w.line, m.Delivery, m.Decoding(), time.Now())
		return w.line.Bytes(), nil
	}
	w.format.Write(w.out, m.Printable())
	_ = w.out.Flush() // a bytes.Buffer takes everything
	if w.omitted != nil {
		return nil, w.omitted
	}
	return w.line.Bytes(), nil
}
