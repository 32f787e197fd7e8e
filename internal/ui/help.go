package ui

import "strings"

// A Section is one part of a command's help. Its title may be empty.
type Section struct{ Title, Text string }

// Help joins the sections that have text.
func (o *Output) Help(sections []Section) string {
	var parts []string
	for _, s := range sections {
		text := strings.TrimRight(s.Text, "\n")
		if text == "" {
			continue
		}
		if s.Title != "" {
			text = o.Paint(Strong, s.Title+":") + "\n" + text
		}
		parts = append(parts, text)
	}
	return strings.Join(parts, "\n\n") + "\n"
}
