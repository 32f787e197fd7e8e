package contexts

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"charm.land/lipgloss/v2"

	"example.com/mq/internal/connect/contextfile"
	"example.com/mq/internal/ui"
)

// writeList gives a pipe NAME, URLS and "in-use" or "-", with tabs between them.
func writeList(out *ui.Output, all []*contextfile.Context, inUse string) error {
	width := 0
	for _, c := range all {
		width = max(width, lipgloss.Width(c.Name))
	}
	var text strings.Builder
	for _, c := range all {
		name, urls := ui.Pad(c.Name, width), ui.Escape(c.Addresses())
		switch {
		case out.ForPeople && c.Name == inUse:
			fmt.Fprintf(&text, "%s  %s  %s\n", out.Paint(ui.Strong, name), urls, out.Paint(ui.Good, "in use"))
		case out.ForPeople:
			fmt.Fprintf(&text, "%s  %s\n", name, urls)
		case c.Name == inUse:
			fmt.Fprintf(&text, "%s\t%s\tin-use\n", c.Name, urls)
		default:
			fmt.Fprintf(&text, "%s\t%s\t-\n", c.Name, urls)
		}
	}
	_, err := io.WriteString(out, text.String())
	return err
}

// writeContext gives a pipe KEY and VALUE with a tab between them. A value is
// escaped there too, so that it stays on its line.
func writeContext(out *ui.Output, c *contextfile.Context) error {
	entries := slices.Concat(
		[]contextfile.Entry{{Key: "name", Value: c.Name}},
		c.Redacted(),
		[]contextfile.Entry{{Key: "file", Value: c.Path}},
	)
	width := 0
	for _, e := range entries {
		width = max(width, len(e.Key))
	}
	var text strings.Builder
	for _, e := range entries {
		label := e.Key + "\t"
		if out.ForPeople {
			label = out.Paint(ui.Faint, ui.Pad(e.Key, width+2))
		}
		text.WriteString(label + ui.Escape(e.Value) + "\n")
	}
	_, err := io.WriteString(out, text.String())
	return err
}
