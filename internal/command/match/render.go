package match

import (
	"fmt"
	"strings"

	"charm.land/lipgloss/v2"

	"example.com/mq/internal/ui"
	"example.com/mq/pkg/match"
)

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

// Explanation lines a filter and a topic up, level by level.
func Explanation(o *ui.Output, f match.Filter, topic string) string {
	e := f.Explain(topic)
	var b strings.Builder
	verdict := verdict(o, e.Match, "match", "no match")
	fmt.Fprintf(&b, "%s  %s %s %s\n\n", verdict, o.Filter(f), o.Paint(ui.Faint, "against"), o.Paint(ui.Strong, ui.Shorten(topic, 200)))

	cellWidth := max((o.Width()-38)/2, 12)
	rows := [][2]string{{"filter", "topic"}}
	filterWidth, topicWidth := len("filter"), len("topic")
	for _, s := range e.Steps {
		row := [2]string{
			levelCell(s.Filter, s.Outcome != match.StepExtra, cellWidth),
			levelCell(s.Topic, s.Outcome != match.StepMissing && s.Outcome != match.StepParent, cellWidth),
		}
		filterWidth, topicWidth = max(filterWidth, lipgloss.Width(row[0])), max(topicWidth, lipgloss.Width(row[1]))
		rows = append(rows, row)
	}
	fmt.Fprintf(&b, "  %s\n", o.Paint(ui.Faint, "level  "+ui.Pad(rows[0][0], filterWidth)+"  "+rows[0][1]))
	differed := false
	for i, s := range e.Steps {
		look := outcomes[s.Outcome]
		note := mark(o, s.Outcome.Matches()) + look.note
		if differed {
			look.style = ui.Faint
		} else if differed = !s.Outcome.Matches(); differed {
			look.style = ui.Error
		}
		cells := ui.Pad(rows[i+1][0], filterWidth) + "  " + ui.Pad(rows[i+1][1], topicWidth) + "  " + note
		fmt.Fprintf(&b, "  %s  %s\n", o.Paint(ui.Faint, fmt.Sprintf("%5d", i+1)), o.Paint(look.style, cells))
	}
	if !e.Match {
		fmt.Fprintf(&b, "\n%s\n", o.Wrap("  ", ui.Escape(e.Reason)))
	}
	if f.Shared() {
		fmt.Fprintf(&b, "\n%s\n", o.Wrap("  ", "The prefix names the group "+ui.Shorten(f.Group(), 60)+", and takes no part in matching."))
	}
	return b.String()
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

// MatchedTopic shows a topic, and colours the levels that the wildcards of the
// first matching filter took.
func MatchedTopic(o *ui.Output, filters []match.Filter, topic string) string {
	for _, f := range filters {
		if !o.Colored() || !f.Match(topic) {
			continue
		}
		var b strings.Builder
		rest := topic
		for _, s := range f.Explain(topic).Steps {
			// A step has the length of its part of the topic, but may have slashes for its dots.
			level, after := rest[:len(s.Topic)], rest[len(s.Topic):]
			if s.Outcome == match.StepSame || level == "" {
				b.WriteString(ui.Escape(level))
			} else {
				b.WriteString(o.Paint(ui.Accent, ui.Escape(level)))
			}
			rest = after
			if holdsItsEnd := f.Dots() == match.DotsEndLevels && strings.HasSuffix(level, "."); rest != "" && !holdsItsEnd {
				b.WriteByte(rest[0])
				rest = rest[1:]
			}
		}
		return b.String()
	}
	return ui.Escape(topic)
}

// ValidFilter confirms a filter to a person.
func ValidFilter(o *ui.Output, f match.Filter) string {
	text := verdict(o, true, "valid", "") + "  " + o.Filter(f)
	if f.Shared() {
		text += o.Paint(ui.Faint, "  shared, in group "+ui.Shorten(f.Group(), 60))
	}
	return text + "\n"
}

var relations = map[match.Relation]string{
	match.Equal:    "A and B match the same topics",
	match.Subset:   "B matches everything that A does, and more",
	match.Superset: "A matches everything that B does, and more",
	match.Overlap:  "A and B share topics, and each has its own",
	match.Disjoint: "no topic matches both",
}

// Comparison gives the relation, and then the example topics that prove it.
func Comparison(o *ui.Output, a, b match.Filter) string {
	c := match.Compare(a, b)
	text := string(c.Relation) + "\n"
	if o.ForPeople {
		text = fmt.Sprintf("%s  %s\n\n  %s  %s\n  %s  %s\n\n", o.Paint(ui.Accent.Bold(true), string(c.Relation)), relations[c.Relation],
			o.Paint(ui.Faint, "A"), o.Filter(a), o.Paint(ui.Faint, "B"), o.Filter(b))
	}
	for _, example := range []struct{ key, label, topic string }{
		{"both", "both match", c.Both}, {"only-a", "only A", c.OnlyA}, {"only-b", "only B", c.OnlyB},
	} {
		switch {
		case example.topic == "":
		case o.ForPeople:
			text += "  " + o.Paint(ui.Faint, ui.Pad(example.label, 12)) + o.Paint(ui.Good, ui.Escape(example.topic)) + "\n"
		default:
			text += example.key + "\t" + example.topic + "\n"
		}
	}
	return text
}
