package ui

import (
	"fmt"
	"slices"
	"strings"

	"charm.land/lipgloss/v2"
	"charm.land/lipgloss/v2/tree"

	"example.com/mq/internal/connect/dryrun"
	"example.com/mq/pkg/match"
)

// likelyMistakes are the causes that are worth showing even when the topic reached someone.
var likelyMistakes = []match.Cause{match.CauseLetterCase, match.CauseWhitespace, match.CauseLeadingSlash, match.CauseTrailingSlash, match.CauseForeignWildcard}

// Route draws who received a topic: each group with its members, each plain
// subscriber, and the filters that only just missed.
func (o *Output) Route(subscriptions []dryrun.Subscription, r dryrun.Result) string {
	summary := o.paint(faint, count(r.Messages, "message", "messages")+", "+count(r.Copies, "delivery", "deliveries"))
	if r.Copies == 0 {
		summary = o.paint(alarm, "reached nobody")
	}
	if len(r.Publishers) > 0 {
		summary = o.paint(faint, "from "+shorten(strings.Join(r.Publishers, ", "), 60)+": ") + summary
	}
	root := o.branch(o.paint(strong, shorten(r.Topic, 200)) + "  " + summary)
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
				groups[s.Filter] = o.branch(o.paint(shared.Bold(true), "group "+shorten(s.Filter.Group(), 40)) + "  " + o.paint(faint, shorten(s.Filter.String(), 100)))
				root.Child(groups[s.Filter])
			}
			groups[s.Filter].Child(pad(name, nameWidth) + "  " + o.share(shared, r, i))
		case e.Match:
			root.Child(pad(name, nameWidth+indent) + "  " + o.share(good, r, i) + "  " + o.paint(faint, shorten(s.Filter.String(), 100)))
		case s.Instance <= 1 && (listAll || slices.Contains(likelyMistakes, e.Cause) || r.Copies == 0 && e.Cause != match.CauseDifferentLevel):
			reason := lipgloss.Wrap(Escape(e.Reason), max(o.width-indent-2, 20), "")
			misses = append(misses, o.paint(bad, "✗ "+name)+"  "+o.filter(s.Filter)+"\n  "+strings.ReplaceAll(reason, "\n", "\n  "))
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
		return fmt.Sprintf("%s %d", shorten(s.Name, 24), s.Instance)
	}
	return shorten(s.Name, 24)
}

func (o *Output) branch(label string) *tree.Tree {
	style := plain
	if o.color {
		style = faint
	}
	return tree.Root(label).EnumeratorStyle(style.PaddingRight(1)).IndenterStyle(style.PaddingRight(1))
}

// share shows which messages subscription i got, or its share of very many.
func (o *Output) share(style lipgloss.Style, r dryrun.Result, i int) string {
	const barWidth = 20
	var picture string
	if r.Marks == nil {
		filled := (r.Counts[i]*barWidth + r.Messages - 1) / r.Messages
		picture = o.paint(style, strings.Repeat("█", filled)) + o.paint(faint, strings.Repeat("░", barWidth-filled))
	} else {
		for n := range r.Messages {
			if r.Marks[i]>>n&1 == 1 {
				picture += o.paint(style, "●")
			} else {
				picture += o.paint(faint, "·")
			}
		}
	}
	return fmt.Sprintf("%s  %*d", picture, len(fmt.Sprint(r.Messages)), r.Counts[i])
}
