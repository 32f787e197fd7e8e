package probe

import (
	"bufio"
	"encoding/json"
	"fmt"
	"strings"

	"charm.land/lipgloss/v2"

	"example.com/mq/internal/ui"
)

func (o *Options) print(report *Report) error {
	out := bufio.NewWriter(o.Stdout)
	if o.JSON {
		_ = json.NewEncoder(o.Stdout.JSON(out)).Encode(report) // Flush reports a failure.
	} else {
		out.WriteString(render(o.Stdout, report))
	}
	return ui.Flush(out)
}

// render draws what mq probe found: a table for people, or else lines of three
// fields with tabs between them.
func render(o *ui.Output, r *Report) string {
	if !o.ForPeople {
		return renderLines(r)
	}
	var b strings.Builder
	b.WriteString(o.Paint(ui.Strong, ui.Escape(r.Broker)) + o.Paint(ui.Faint, ", tried with MQTT "+r.Protocol) + "\n\n")
	checks := allChecks()
	nameWidth := 0
	for _, c := range checks {
		nameWidth = max(nameWidth, len(c.name))
	}
	row := func(name, verdict, text string) {
		b.WriteString(wrapBeside(o, "  "+ui.Pad(name, nameWidth)+"  "+ui.Pad(verdict, len("? unknown"))+"  ", ui.Plain, text))
	}
	const under = "      "
	lastReason := ""
	for _, c := range checks {
		answer := r.Answers[c.name]
		switch answer.Result {
		case Yes:
			row(c.name, o.Paint(ui.Good, "✓ yes"), c.claim)
		case No:
			row(c.name, o.Paint(ui.Error, "✗ no"), c.claim)
			b.WriteString(wrapBeside(o, under, ui.Faint, asSentence(answer.Detail)) + wrapBeside(o, under, ui.Warning, c.ifNo))
		default:
			row(c.name, o.Paint(ui.Warning, "? unknown"), c.claim)
			// When nothing gets through, most checks have the same reason. Repeating it would fill the screen.
			if r.Blocked == nil || answer.Detail != lastReason {
				b.WriteString(wrapBeside(o, under, ui.Faint, asSentence(answer.Detail)))
			}
		}
		lastReason = answer.Detail
	}
	b.WriteString("\n" + o.Paint(ui.Strong, "A group's messages") + "  " + o.Paint(ui.Shared, r.Spread.Strategy) + "\n")
	b.WriteString(wrapBeside(o, "  ", ui.Faint, asSentence(r.Spread.Detail)))
	return b.String() + "\n" + o.Paint(ui.Strong, "Limits in the CONNACK") + "\n" + renderLimits(o, r.Limits)
}

func renderLimits(o *ui.Output, limits Limits) string {
	if limits == nil {
		return wrapBeside(o, "  ", ui.Faint, "Only MQTT 5 announces limits.")
	}
	nameWidth := 0
	for _, l := range limits {
		nameWidth = max(nameWidth, len(l.Name))
	}
	var b strings.Builder
	for _, l := range limits {
		value := l.String()
		switch {
		case l.Value == nil:
			value = "none announced"
		case l.Unit == unitFlag && *l.Value == 0:
			value = "no"
		case l.Unit == unitFlag:
			value = "yes"
		case l.Unit != "":
			value += " " + l.Unit
		}
		if !l.Announced && l.Value != nil {
			value += ", by default"
		}
		if !l.Announced {
			value = o.Paint(ui.Faint, value)
		}
		b.WriteString("  " + ui.Pad(l.Name, nameWidth) + "  " + value + "\n")
	}
	return b.String()
}

// wrapBeside escapes text, and fits it to the terminal on the right of a lead.
func wrapBeside(o *ui.Output, lead string, style lipgloss.Style, text string) string {
	const narrowest = 20
	var b strings.Builder
	if o.Width()-lipgloss.Width(lead) < narrowest && strings.TrimSpace(lead) != "" {
		b.WriteString(strings.TrimRight(lead, " ") + "\n")
		lead = "      "
	}
	indent := ui.Pad("", lipgloss.Width(lead))
	for line := range strings.SplitSeq(lipgloss.Wrap(ui.Escape(text), max(o.Width()-len(indent), narrowest), ""), "\n") {
		b.WriteString(lead + o.Paint(style, line) + "\n")
		lead = indent
	}
	return b.String()
}

// asSentence adds a full stop to a clause, and a capital unless it starts with a filter.
func asSentence(clause string) string {
	if first, _, _ := strings.Cut(clause, " "); first != "" && !strings.Contains(first, "/") {
		clause = strings.ToUpper(clause[:1]) + clause[1:]
	}
	return clause + "."
}

func renderLines(r *Report) string {
	var b strings.Builder
	line := func(name, value, detail string) { fmt.Fprintf(&b, "%s\t%s\t%s\n", name, value, ui.Escape(detail)) }
	for _, name := range Names() {
		line(name, string(r.Answers[name].Result), r.Answers[name].Detail)
	}
	line("spread", r.Spread.Strategy, r.Spread.Detail)
	for _, l := range r.Limits {
		source := "default"
		if l.Announced {
			source = "announced"
		}
		line(l.Name, l.String(), source)
	}
	return b.String()
}
