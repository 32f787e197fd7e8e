package printer

import (
	"bufio"
	"fmt"
	"strings"
	"time"

	"example.com/mq/internal/payload/format"
	"example.com/mq/internal/ui"
	"example.com/mq/pkg/client"
)

// PlainFormat returns mosquitto's format, made safe if it goes to a terminal.
func (o *Options) PlainFormat() format.Func {
	plain := o.Format
	plain.Warn = o.Stderr.Warn
	plain.ShowEmpty = o.Content.Select != nil
	if o.Stdout.Terminal {
		plain.Escape, plain.EscapeJSON = ui.EscapeBlock, ui.EscapeJSON
	}
	return plain.Write
}

// DefaultFormat returns the format for people, unless a pipe or a flag asks for an exact one.
func (o *Options) DefaultFormat() format.Func {
	if o.Stdout.ForPeople && o.Format.Template == nil && !o.Format.NoNewline {
		return func(w *bufio.Writer, d *client.Delivery) { writeForPeople(o.Stdout, w, d) }
	}
	return o.PlainFormat()
}

// writeForPeople writes a line with the time, topic, QoS and retain flag, and the payload
// beside or below it. Payloads never pass through lipgloss, which would rewrite their tabs.
func writeForPeople(o *ui.Output, w *bufio.Writer, d *client.Delivery) {
	now := o.Paint(ui.Faint, time.Now().Format("15:04:05.000"))
	topic := o.Paint(ui.Accent.Bold(true), ui.Escape(d.Topic))
	qos := o.Paint(ui.Faint, fmt.Sprint("QoS ", d.QoS))
	w.WriteString(now + "  " + topic + "  " + qos)
	if d.Retain {
		w.WriteString("  " + o.Paint(ui.Warning, "retained"))
	}
	body := o.Payload(d.Payload)
	if strings.Contains(body, "\n") {
		body = "\n    " + strings.ReplaceAll(strings.TrimSuffix(body, "\n"), "\n", "\n    ")
	} else {
		body = "  " + body
	}
	w.WriteString(body + "\n")
}
