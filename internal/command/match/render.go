package ui

import (
	"fmt"
	"strings"

	"charm.land/lipgloss/v2"

	"example.com/mq/pkg/match"
)

var outcomes = map[match.Outcome]struct {
	style lipgloss.Style
	note  string
}{
	match.StepSame:      {good, "same"},
	match.StepAny:       {wildcard, "+ takes one level"},
	match.StepRest:      {wildcard, "# takes the rest"},
	match.StepParent:    {wildcard, "# can take nothing"},
	match.StepDifferent: {bad, "different"},
	match.StepReserved:  {bad, "wildcards skip $"},
	match.StepExtra:     {bad, "the filter has ended"},
	match.StepMissing:   {bad, "the topic has ended"},
}

// Explanation lines a filter and a topic up, level by level.
func (o *Output) Explanation(f match.Filter, topic string) string {
	e := f.Explain(topic)
	var b strings.Builder
	verdict := o.verdict(e.Match, "match", "no match")
	fmt.Fprintf(&b, "%s  %s %s %s\n\n", verdict, o.filter(f), o.paint(faint, "against"), o.paint(strong, shorten(topic, 200)))

	cellWidth := max((o.width-38)/2, 12)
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
	fmt.Fprintf(&b, "  %s\n", o.paint(faint, "level  "+pad(rows[0][0], filterWidth)+"  "+rows[0][1]))
	differed := false
	for i, s := range e.Steps {
		look := outcomes[s.Outcome]
		note := o.mark(s.Outcome.Matches()) + look.note
		if differed {
			look.style = faint
		} else if differed = !s.Outcome.Matches(); differed {
			look.style = alarm
		}
		cells := pad(rows[i+1][0], filterWidth) + "  " + pad(rows[i+1][1], topicWidth) + "  " + note
		fmt.Fprintf(&b, "  %s  %s\n", o.paint(faint, fmt.Sprintf("%5d", i+1)), o.paint(look.style, cells))
	}
	if !e.Match {
		fmt.Fprintf(&b, "\n%s\n", o.wrap("  ", Escape(e.Reason)))
	}
	if f.Shared() {
		fmt.Fprintf(&b, "\n%s\n", o.wrap("  ", "The prefix names the group "+shorten(f.Group(), 60)+", and takes no part in matching."))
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
	return shorten(level, width)
}

func (o *Output) mark(ok bool) string {
	switch {
	case !o.ForPeople:
		return ""
	case ok:
		return "✓ "
	}
	return "✗ "
}

func (o *Output) verdict(ok bool, yes, no string) string {
	if ok {
		return o.paint(good.Bold(true), o.mark(ok)+yes)
	}
	return o.paint(alarm, o.mark(ok)+no)
}

func (o *Output) filter(f match.Filter) string {
	prefix := strings.TrimSuffix(f.String(), f.Pattern())
	return o.paint(shared, shorten(prefix, 100)) + o.paint(strong, shorten(f.Pattern(), 200))
}

// MatchedTopic shows a topic, and colours the levels that the wildcards of the
// first matching filter took.
func (o *Output) MatchedTopic(filters []match.Filter, topic string) string {
	for _, f := range filters {
		if !o.color || !f.Match(topic) {
			continue
		}
		var b strings.Builder
		rest := topic
		for _, s := range f.Explain(topic).Steps {
			// A step has the length of its part of the topic, but may have slashes for its dots.
			level, after := rest[:len(s.Topic)], rest[len(s.Topic):]
			if s.Outcome == match.StepSame || level == "" {
				b.WriteString(Escape(level))
			} else {
				b.WriteString(o.paint(wildcard, Escape(level)))
			}
			rest = after
			if holdsItsEnd := f.Dots() == match.DotsEndLevels && strings.HasSuffix(level, "."); rest != "" && !holdsItsEnd {
				b.WriteByte(rest[0])
				rest = rest[1:]
			}
		}
		return b.String()
	}
	return Escape(topic)
}

// ValidFilter confirms a filter to a person.
func (o *Output) ValidFilter(f match.Filter) string {
	text := o.verdict(true, "valid", "") + "  " + o.filter(f)
	if f.Shared() {
		text += o.paint(faint, "  shared, in group "+shorten(f.Group(), 60))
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
func (o *Output) Comparison(a, b match.Filter) string {
	c := match.Compare(a, b)
	text := string(c.Relation) + "\n"
	if o.ForPeople {
		text = fmt.Sprintf("%s  %s\n\n  %s  %s\n  %s  %s\n\n", o.paint(wildcard.Bold(true), string(c.Relation)), relations[c.Relation],
			o.paint(faint, "A"), o.filter(a), o.paint(faint, "B"), o.filter(b))
	}
	for _, example := range []struct{ key, label, topic string }{
		{"both", "both match", c.Both}, {"only-a", "only A", c.OnlyA}, {"only-b", "only B", c.OnlyB},
	} {
		switch {
		case example.topic == "":
		case o.ForPeople:
			text += "  " + o.paint(faint, pad(example.label, 12)) + o.paint(good, Escape(example.topic)) + "\n"
		default:
			text += example.key + "\t" + example.topic + "\n"
		}
	}
	return text
}
