package view_test

import (
	"strings"
	"testing"
	"time"

	"github.com/charmbracelet/x/ansi"
	"github.com/google/go-cmp/cmp"

	"example.com/mq/internal/command/tree/topictree"
	"example.com/mq/internal/command/tree/view"
	"example.com/mq/internal/ui"
)

// selection has a number that arrived at each of some seconds.
func selection(payload string, seconds []int, values ...float64) view.Selection {
	var series topictree.Series
	for i, value := range values {
		series.Points = append(series.Points, topictree.Point{Time: time.Time{}.Add(time.Duration(seconds[i]) * time.Second), Value: value})
	}
	topic := &topictree.Topic{Name: "t", Payload: payload, Size: len(payload)}
	return view.Selection{Row: topictree.Row{Path: "t", Topic: topic}, Series: []topictree.Series{series}}
}

func TestPlotFollowsTimeAndShowsASpike(t *testing.T) {
	t.Parallel()
	o := &ui.Output{}
	var pane view.Pane
	pane.Describe(o, selection("5", []int{0, 100, 101, 300, 390}, 0, 10, 0, 5, 5), 40, 10)
	want := []string{
		"last 5  min 0  max 10  over 6m30s",
		"          █                             ",
		"▁▁▁▁▁▁▁▁▁▁█▁▁▁▁▁▁▁▁▁▁▁▁▁▁▁▁▁▁▁██████████",
	}
	if diff := cmp.Diff(want, pane.Lines(o, topictree.Query{}, 2, 3)); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestEveryScreenFitsItsTerminal(t *testing.T) {
	t.Parallel()
	o := &ui.Output{}
	text := strings.Repeat("温\x1b\n", 40)
	field := view.Field{Before: text, After: text}
	for _, width := range []int{1, 2, 5, 12, 80, 110} {
		for _, height := range []int{1, 2, 3, 5, 11, 40} {
			l := view.NewLayout(width, height)
			var pane view.Pane
			pane.Describe(o, selection("\xff"+text, []int{0, 0}, -1.7e308, 1.7e308), width, height)
			for _, dialog := range []view.Dialog{
				{},
				view.Remark(o, ui.Plain, text, l),
				view.Ask(o, view.Question{Scope: topictree.Scope{Path: text}, Ready: true, Count: 9, First: []string{text}}, l),
				view.Edit(o, view.Editor{Topic: field, Payload: field, Problem: text}, l),
			} {
				screen := view.Explorer(o, view.Screen{Layout: l, Pane: pane.Lines(o, topictree.Query{}, 0, l.PaneHeight), Dialog: dialog})
				lines := strings.Split(screen, "\n")
				for _, line := range lines {
					if len(lines) != height || ansi.StringWidth(line) > width || strings.Contains(line, "\x1b") {
						t.Fatalf("at %dx%d the screen is %q", width, height, screen)
					}
				}
			}
		}
	}
}
