package sub

import (
	"bufio"
	"fmt"
	"strings"
	"time"

	"example.com/mq/internal/ui"
	"example.com/mq/pkg/client"
)

// RenderMessage is the format of mq sub for people: a line with the time, topic, QoS
// and retain flag, and the payload beside or below it. Payloads never pass
// through lipgloss, which would rewrite their tabs.
func RenderMessage(o *ui.Output, w *bufio.Writer, d *client.Delivery) {
	w.WriteString(o.Paint(ui.Faint, time.Now().Format("15:04:05.000")) + "  " + o.Paint(ui.Accent.Bold(true), ui.Escape(d.Topic)) +
		"  " + o.Paint(ui.Faint, fmt.Sprint("QoS ", d.QoS)))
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
