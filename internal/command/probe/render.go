package ui

import (
	"fmt"
	"strings"

	"charm.land/lipgloss/v2"

	"example.com/mq/internal/command/probe"
)

// Probe draws what mq probe found: a table for people, or else lines of three
// fields with tabs between them.
func (o *Output) Probe(r *probe.Report) string {
	if !o.ForPeople {
		return probeLines(r)
	}
	var b strings.Builder
	b.WriteString(o.paint(strong, Escape(r.Broker)) + o.paint(faint, ", tried with MQTT "+r.Protocol) + "\n\n")
	checks, nameWidth := probe.Checks(), 0
	for _, c := range checks {
		nameWidth = max(nameWidth, len(c.Name))
	}
	row := func(name, verdict, text string) {
		b.WriteString(o.hanging("  "+pad(name, nameWidth)+"  "+pad(verdict, len("? unknown"))+"  ", plain, text))
	}
	const under = "      "
	lastReason := ""
	for _, c := range checks {
		answer := r.Answers[c.Name]
		switch answer.Result {
		case probe.Yes:
			row(c.Name, o.paint(good, "✓ yes"), c.Claim)
		case probe.No:
			row(c.Name, o.paint(alarm, "✗ no"), c.Claim)
			b.WriteString(o.hanging(under, faint, asSentence(answer.Detail)) + o.hanging(under, caution, c.IfNo))
		default:
			row(c.Name, o.paint(caution, "? unknown"), c.Claim)
			if r.Blocked == nil || answer.Detail != lastReason { // which would fill the screen
				b.WriteString(o.hanging(under, faint, asSentence(answer.Detail)))
			}
		}
		lastReason = answer.Detail
	}
	b.WriteString("\n" + o.paint(strong, "A group's messages") + "  " + o.paint(shared, r.Spread.Strategy) + "\n")
	b.WriteString(o.hanging("  ", faint, asSentence(r.Spread.Detail)))
	return b.String() + "\n" + o.paint(strong, "Limits in the CONNACK") + "\n" + o.probeLimits(r.Limits)
}

func (o *Output) probeLimits(limits probe.Limits) string {
	if limits == nil {
		return o.hanging("  ", faint, "Only MQTT 5 announces limits.")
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
		case l.Unit == probe.Flag && *l.Value == 0:
			value = "no"
		case l.Unit == probe.Flag:
			value = "yes"
		case l.Unit != "":
			value += " " + l.Unit
		}
		if !l.Announced && l.Value != nil {
			value += ", by default"
		}
		if !l.Announced {
			value = o.paint(faint, value)
		}
		b.WriteString("  " + pad(l.Name, nameWidth) + "  " + value + "\n")
	}
	return b.String()
}

// hanging escapes text, and fits it to the terminal on the right of a lead.
func (o *Output) hanging(lead string, style lipgloss.Style, text string) string {
	const narrowest = 20
	var b strings.Builder
	if o.width-lipgloss.Width(lead) < narrowest && strings.TrimSpace(lead) != "" {
		b.WriteString(strings.TrimRight(lead, " ") + "\n")
		lead = "      "
	}
	indent := pad("", lipgloss.Width(lead))
	for line := range strings.SplitSeq(lipgloss.Wrap(Escape(text), max(o.width-len(indent), narrowest), ""), "\n") {
		b.WriteString(lead + o.paint(style, line) + "\n")
		lead = indent
	}
	return b.String()
}

// asSentence takes a clause that starts with a word of mq's own, or with a filter.
func asSentence(clause string) string {
	if first, _, _ := strings.Cut(clause, " "); first != "" && !strings.Contains(first, "/") {
		clause = strings.ToUpper(clause[:1]) + clause[1:]
	}
	return clause + "."
}

func probeLines(r *probe.Report) string {
	var b strings.Builder
	line := func(name, value, detail string) { fmt.Fprintf(&b, "%s\t%s\t%s\n", name, value, Escape(detail)) }
	for _, name := range probe.Names() {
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
