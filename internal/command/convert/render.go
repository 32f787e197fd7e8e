package convert

import (
	"strings"

	"example.com/mq/internal/ui"
)

// renderRow joins columns with tabs. Only a terminal gets them escaped: a script needs the exact names.
func renderRow(o *ui.Output, columns []string) string {
	if o.Terminal {
		for i := range columns {
			columns[i] = ui.Escape(columns[i])
		}
	}
	return strings.Join(columns, "\t") + "\n"
}

// renderSettings leaves the XML as it is, except on a terminal.
func renderSettings(o *ui.Output, xml string) string {
	if o.Terminal {
		return ui.EscapeBlock(xml)
	}
	return xml
}
