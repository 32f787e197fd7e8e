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

// memberIndent is how far the tree indents a member under its group.
const memberIndent = 4

// renderDelivery is the line that a program gets for one copy of a message.
func renderDelivery(topic string, to dryrun.Subscription) string {
	return topic + "\t" + to.Name + "\n"
}

// renderTree draws who received a topic: each group with its members, each plain
// subscriber, and the filters that only just missed.
func renderTree(o *ui.Output, subscriptions []dryrun.Subscription, publishers []string, r dryrun.Result) string {
	root := newBranch(o, heading(o, publishers, r))
	nameWidth := 0
	for _, s := range subscriptions {
		nameWidth = max(nameWidth, lipgloss.Width(subscriberName(s)))
	}
	groups := map[match.Filter]*tree.Tree{}
	var misses []any
	for i, s := range subscriptions {
		name := subscriberName(s)
		e := s.Filter.Explain(r.Topic)
		switch {
		case e.Match && s.Filter.Shared():
			if groups[s.Filter] == nil {
				title := o.Paint(ui.Shared.Bold(true), "group "+ui.Shorten(s.Filter.Group(), 40))
				groups[s.Filter] = newBranch(o, title+"  "+faintFilter(o, s.Filter))
				root.Child(groups[s.Filter])
			}
			groups[s.Filter].Child(ui.Pad(name, nameWidth) + "  " + receivedBar(o, ui.Shared, r, i))
		case e.Match:
			root.Child(ui.Pad(name, nameWidth+memberIndent) + "  " + receivedBar(o, ui.Good, r, i) + "  " + faintFilter(o, s.Filter))
		case s.Instance <= 1 && showsMiss(e.Cause, r.Copies, len(subscriptions)):
			reason := lipgloss.Wrap(ui.Escape(e.Reason), max(o.Width()-memberIndent-2, 20), "")
			reason = strings.ReplaceAll(reason, "\n", "\n  ")
			misses = append(misses, o.Paint(ui.Bad, "✗ "+name)+"  "+o.Filter(s.Filter)+"\n  "+reason)
		}
	}
	root.Child(misses...)
	var b strings.Builder
	for line := range strings.Lines(root.String()) {
		b.WriteString(strings.TrimRight(line, " \n") + "\n")
	}
	return b.String()
}

func heading(o *ui.Output, publishers []string, r dryrun.Result) string {
	summary := o.Paint(ui.Faint, ui.Count(r.Messages, "message", "messages")+", "+ui.Count(r.Copies, "delivery", "deliveries"))
	if r.Copies == 0 {
		summary = o.Paint(ui.Error, "reached nobody")
	}
	if len(publishers) > 0 {
		summary = o.Paint(ui.Faint, "from "+ui.Shorten(strings.Join(publishers, ", "), 60)+": ") + summary
	}
	return o.Paint(ui.Strong, ui.Shorten(r.Topic, 200)) + "  " + summary
}

// likelyMistakes are the causes that are worth showing even when the topic reached someone.
var likelyMistakes = []match.Cause{
	match.CauseLetterCase, match.CauseWhitespace, match.CauseLeadingSlash, match.CauseTrailingSlash, match.CauseForeignWildcard,
}

// showsMiss reports whether to list a filter that did not match. When the topic reached
// nobody, every filter is listed only if they are few, since a plan may have hundreds.
func showsMiss(cause match.Cause, copies, subscriptions int) bool {
	const few = 8
	if slices.Contains(likelyMistakes, cause) {
		return true
	}
	return copies == 0 && (subscriptions <= few || cause != match.CauseDifferentLevel)
}

func faintFilter(o *ui.Output, f match.Filter) string {
	return o.Paint(ui.Faint, ui.Shorten(f.String(), 100))
}

func subscriberName(s dryrun.Subscription) string {
	if s.Instance > 0 {
		return fmt.Sprintf("%s %d", ui.Shorten(s.Name, 24), s.Instance)
	}
	return ui.Shorten(s.Name, 24)
}

func newBranch(o *ui.Output, label string) *tree.Tree {
	style := ui.Plain
	if o.Colored() {
		style = ui.Faint
	}
	return tree.Root(label).EnumeratorStyle(style.PaddingRight(1)).IndenterStyle(style.PaddingRight(1))
}

// receivedBar shows which messages subscription i got or, of very many, what part.
func receivedBar(o *ui.Output, style lipgloss.Style, r dryrun.Result, i int) string {
	const barWidth = 20
	var picture string
	if r.Received == nil {
		filled := (r.Counts[i]*barWidth + r.Messages - 1) / r.Messages
		picture = o.Paint(style, strings.Repeat("█", filled)) + o.Paint(ui.Faint, strings.Repeat("░", barWidth-filled))
	} else {
		for n := range r.Messages {
			if r.Received[i]>>n&1 == 1 {
				picture += o.Paint(style, "●")
			} else {
				picture += o.Paint(ui.Faint, "·")
			}
		}
	}
	return fmt.Sprintf("%s  %*d", picture, len(fmt.Sprint(r.Messages)), r.Counts[i])
}
