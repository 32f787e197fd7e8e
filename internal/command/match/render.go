package match

import (
	"encoding/json"
	"fmt"
	"io"
	"strings"

	"charm.land/lipgloss/v2"

	"example.com/mq/internal/ui"
	"example.com/mq/pkg/match"
)

// outcomes has the look of each kind of step in an explanation.
var outcomes = map[match.Outcome]struct {
	style lipgloss.Style
	note  string
}{
	match.StepSame:      {ui.Good, "same"},
	match.StepAny:       {ui.Accent, "+ takes one level"},
	match.StepRest:      {ui.Accent, "# takes the rest"},
	match.StepParent:    {ui.Accent, "# can take nothing"},
	match.StepDifferent: {ui.Bad, "different"},
	match.StepReserved:  {ui.Bad, "wildcards skip $"},
	match.StepExtra:     {ui.Bad, "the filter has ended"},
	match.StepMissing:   {ui.Bad, "the topic has ended"},
}

// renderExplanation lines a filter and a topic up, level by level.
func renderExplanation(o *ui.Output, f match.Filter, topic string) string {
	e := f.Explain(topic)
	var b strings.Builder
	fmt.Fprintf(&b, "%s  %s %s %s\n\n", verdict(o, e.Match, "match", "no match"),
		o.Filter(f), o.Paint(ui.Faint, "against"), o.Paint(ui.Strong, ui.Shorten(topic, 200)))
	writeSteps(&b, o, e.Steps)
	if !e.Match {
		fmt.Fprintf(&b, "\n%s\n", o.Wrap("  ", ui.Escape(e.Reason)))
	}
	if f.Shared() {
		note := "The prefix names the group " + ui.Shorten(f.Group(), 60) + ", and takes no part in matching."
		fmt.Fprintf(&b, "\n%s\n", o.Wrap("  ", note))
	}
	return b.String()
}

// writeSteps writes a table with a row for each level. The first difference stands
// out, and the rows after it are faint.
func writeSteps(b *strings.Builder, o *ui.Output, steps []match.Step) {
	cellWidth := max((o.Width()-38)/2, 12)
	filterWidth, topicWidth := len("filter"), len("topic")
	rows := make([]struct{ filter, topic string }, len(steps))
	for i, s := range steps {
		rows[i].filter = levelCell(s.Filter, s.Outcome != match.StepExtra, cellWidth)
		rows[i].topic = levelCell(s.Topic, s.Outcome != match.StepMissing && s.Outcome != match.StepParent, cellWidth)
		filterWidth = max(filterWidth, lipgloss.Width(rows[i].filter))
		topicWidth = max(topicWidth, lipgloss.Width(rows[i].topic))
	}
	fmt.Fprintf(b, "  %s\n", o.Paint(ui.Faint, "level  "+ui.Pad("filter", filterWidth)+"  topic"))
	differed := false
	for i, s := range steps {
		look := outcomes[s.Outcome]
		if differed {
			look.style = ui.Faint
		} else if !s.Outcome.Matches() {
			look.style = ui.Error
			differed = true
		}
		note := mark(o, s.Outcome.Matches()) + look.note
		cells := ui.Pad(rows[i].filter, filterWidth) + "  " + ui.Pad(rows[i].topic, topicWidth) + "  " + note
		fmt.Fprintf(b, "  %s  %s\n", o.Paint(ui.Faint, fmt.Sprintf("%5d", i+1)), o.Paint(look.style, cells))
	}
}

// levelCell makes an empty level, and spaces at the edges of one, visible.
func levelCell(level string, exists bool, width int) string {
	switch {
	case !exists:
		return ""
	case level == "":
		return "(empty)"
	case strings.TrimSpace(level) != level:
		level = `"` + level + `"`
	}
	return ui.Shorten(level, width)
}

func mark(o *ui.Output, ok bool) string {
	switch {
	case !o.ForPeople:
		return ""
	case ok:
		return "✓ "
	}
	return "✗ "
}

func verdict(o *ui.Output, ok bool, yes, no string) string {
	if ok {
		return o.Paint(ui.Good.Bold(true), mark(o, ok)+yes)
	}
	return o.Paint(ui.Error, mark(o, ok)+no)
}

// renderTopic shows a topic, and colours the levels that the wildcards of the
// first matching filter took.
func renderTopic(o *ui.Output, filters []match.Filter, topic string) string {
	for _, f := range filters {
		if o.Colored() && f.Match(topic) {
			return colorWildcardLevels(o, f, topic)
		}
	}
	return ui.Escape(topic)
}

func colorWildcardLevels(o *ui.Output, f match.Filter, topic string) string {
	var b strings.Builder
	rest := topic
	for _, s := range f.Explain(topic).Steps {
		// Take the level from the topic itself. The step's text is as long, but some
		// dialects have replaced its dots with slashes.
		level := rest[:len(s.Topic)]
		rest = rest[len(s.Topic):]
		if s.Outcome == match.StepSame || level == "" {
			b.WriteString(ui.Escape(level))
		} else {
			b.WriteString(o.Paint(ui.Accent, ui.Escape(level)))
		}
		endsWithSeparator := f.Dots() == match.DotsEndLevels && strings.HasSuffix(level, ".")
		if rest != "" && !endsWithSeparator {
			b.WriteByte(rest[0])
			rest = rest[1:]
		}
	}
	return b.String()
}

// renderValidFilter confirms a filter to a person.
func renderValidFilter(o *ui.Output, f match.Filter) string {
	text := verdict(o, true, "valid", "") + "  " + o.Filter(f)
	if f.Shared() {
		text += o.Paint(ui.Faint, "  shared, in group "+ui.Shorten(f.Group(), 60))
	}
	return text + "\n"
}

func describeRelation(r match.Relation) string {
	return map[match.Relation]string{
		match.Equal:    "A and B match the same topics",
		match.Subset:   "B matches everything that A does, and more",
		match.Superset: "A matches everything that B does, and more",
		match.Overlap:  "A and B share topics, and each has its own",
		match.Disjoint: "no topic matches both",
	}[r]
}

// renderComparison gives the relation, and then the example topics that prove it.
func renderComparison(o *ui.Output, a, b match.Filter) string {
	c := match.Compare(a, b)
	text := string(c.Relation) + "\n"
	if o.ForPeople {
		text = fmt.Sprintf("%s  %s\n\n  %s  %s\n  %s  %s\n\n",
			o.Paint(ui.Accent.Bold(true), string(c.Relation)), describeRelation(c.Relation),
			o.Paint(ui.Faint, "A"), o.Filter(a), o.Paint(ui.Faint, "B"), o.Filter(b))
	}
	for _, example := range []struct{ key, label, topic string }{
		{"both", "both match", c.Both}, {"only-a", "only A", c.OnlyA}, {"only-b", "only B", c.OnlyB},
	} {
		if example.topic == "" {
			continue
		}
		if o.ForPeople {
			text += "  " + o.Paint(ui.Faint, ui.Pad(example.label, 12)) + o.Paint(ui.Good, ui.Escape(example.topic)) + "\n"
		} else {
			text += example.key + "\t" + example.topic + "\n"
		}
	}
	return text
}

// jsonWriter returns a function that writes one line of JSON for a filter and a topic.
// Errors are left to w, which must keep them as a bufio.Writer does.
func jsonWriter(w io.Writer) func(match.Filter, string) {
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false)
	return func(f match.Filter, topic string) {
		e := f.Explain(topic)
		_ = encoder.Encode(struct {
			Filter string      `json:"filter"`
			Topic  string      `json:"topic"`
			Match  bool        `json:"match"`
			Reason string      `json:"reason"`
			Cause  match.Cause `json:"cause,omitempty"`
		}{f.String(), topic, e.Match, e.Reason, e.Cause})
	}
}
