// Package route is mq route: it publishes through an in-process broker, and shows who receives what.
package route

import (
	"fmt"
	"slices"
	"strings"

	"charm.land/lipgloss/v2"
	"charm.land/lipgloss/v2/tree"

	"example.com/mq/internal/connect/dryrun"
	"example.com/mq/internal/ui"
	"example.com/mq/pkg/match"
)

// likelyMistakes are the causes that are worth showing even when the topic reached someone.
var likelyMistakes = []match.Cause{match.CauseLetterCase, match.CauseWhitespace, match.CauseLeadingSlash, match.CauseTrailingSlash, match.CauseForeignWildcard}

// Render draws who received a topic: each group with its members, each plain
// subscriber, and the filters that only just missed.
func Render(o *ui.Output, subscriptions []dryrun.Subscription, r dryrun.Result) string {
	summary := o.Paint(ui.Faint, ui.Count(r.Messages, "message", "messages")+", "+ui.Count(r.Copies, "delivery", "deliveries"))
	if r.Copies == 0 {
		summary = o.Paint(ui.Error, "reached nobody")
	}
	if len(r.Publishers) > 0 {
		summary = o.Paint(ui.Faint, "from "+ui.Shorten(strings.Join(r.Publishers, ", "), 60)+": ") + summary
	}
	root := branch(o, o.Paint(ui.Strong, ui.Shorten(r.Topic, 200))+"  "+summary)
	nameWidth := 0
	for _, s := range subscriptions {
		nameWidth = max(nameWidth, lipgloss.Width(subscriberName(s)))
	}
	const indent = 4 // of a member under its group
	groups := map[match.Filter]*tree.Tree{}
	var misses []any
	// Every miss is listed only while they are few: a plan may have hundreds of filters.
	listAll := r.Copies == 0 && len(subscriptions) <= 8
	for i, s := range subscriptions {
		name := subscriberName(s)
		switch e := s.Filter.Explain(r.Topic); {
		case e.Match && s.Filter.Shared():
			if groups[s.Filter] == nil {
				groups[s.Filter] = branch(o, o.Paint(ui.Shared.Bold(true), "group "+ui.Shorten(s.Filter.Group(), 40))+"  "+o.Paint(ui.Faint, ui.Shorten(s.Filter.String(), 100)))
				root.Child(groups[s.Filter])
			}
			groups[s.Filter].Child(ui.Pad(name, nameWidth) + "  " + share(o, ui.Shared, r, i))
		case e.Match:
			root.Child(ui.Pad(name, nameWidth+indent) + "  " + share(o, ui.Good, r, i) + "  " + o.Paint(ui.Faint, ui.Shorten(s.Filter.String(), 100)))
		case s.Instance <= 1 && (listAll || slices.Contains(likelyMistakes, e.Cause) || r.Copies == 0 && e.Cause != match.CauseDifferentLevel):
			reason := lipgloss.Wrap(ui.Escape(e.Reason), max(o.Width()-indent-2, 20), "")
			misses = append(misses, o.Paint(ui.Bad, "✗ "+name)+"  "+o.Filter(s.Filter)+"\n  "+strings.ReplaceAll(reason, "\n", "\n  "))
		}
	}
	var b strings.Builder
	for line := range strings.Lines(root.Child(misses...).String()) {
		b.WriteString(strings.TrimRight(line, " \n") + "\n")
	}
	return b.String()
}

func subscriberName(s dryrun.Subscription) string {
	if s.Instance > 0 {
		return fmt.Sprintf("%s %d", ui.Shorten(s.Name, 24), s.Instance)
	}
	return ui.Shorten(s.Name, 24)
}

func branch(o *ui.Output, label string) *tree.Tree {
	style := ui.Plain
	if o.Colored() {
		style = ui.Faint
	}
	return tree.Root(label).EnumeratorStyle(style.PaddingRight(1)).IndenterStyle(style.PaddingRight(1))
}

// share shows which messages subscription i got, or its share of very many.
func share(o *ui.Output, style lipgloss.Style, r dryrun.Result, i int) string {
	const barWidth = 20
	var picture string
	if r.Marks == nil {
		filled := (r.Counts[i]*barWidth + r.Messages - 1) / r.Messages
		picture = o.Paint(style, strings.Repeat("█", filled)) + o.Paint(ui.Faint, strings.Repeat("░", barWidth-filled))
	} else {
		for n := range r.Messages {
			if r.Marks[i]>>n&1 == 1 {
				picture += o.Paint(style, "●")
			} else {
				picture += o.Paint(ui.Faint, "·")
			}
		}
	}
	return fmt.Sprintf("%s  %*d", picture, len(fmt.Sprint(r.Messages)), r.Counts[i])
}
