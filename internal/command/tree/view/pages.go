package view

import (
	"example.com/mq/internal/ui"
	"example.com/mq/internal/ui/screen"
)

// A Page is what fills the explorer between its title and its status.
type Page int

// The pages.
const (
	TreePage Page = iota
	PanePage      // the pane alone
	HelpPage
	FailuresPage
)

var explorerKeys = [...][2]string{
	{"↑ ↓, k j", "move; also PgUp, PgDn, Home and End"},
	{"← →, h l", "fold and unfold, or go out and in"},
	{"Enter, Space", "fold or unfold"},
	{"- +", "fold all, unfold all"},
	{"/", "search topics and payloads, or by a filter with + or #"},
	{"Esc", "end the search"},
	{"n N", "go to the next match, or the one before"},
	{"!", "go to the next oddity"},
	{"Tab", "give the pane the whole screen, or go back"},
	{"J K", "scroll the pane"},
	{"f F", "plot the next number of the payload, or the one before"},
	{"r", "show the payload raw, or decoded"},
	{"p", "publish to the topic"},
	{"x", "clear the retained topic, after a question"},
	{"X", "clear it and all below it, after a question"},
	{"e", "list the messages on which --decode or --where failed"},
	{"y", "copy the topic, if the terminal allows it"},
	{"q, Ctrl-C", "quit"},
	{},
	{"R", "marks a retained topic, * a match and ! an oddity"},
}

// Help returns the lines of [HelpPage].
func Help(o *ui.Output) (lines []string) {
	for _, key := range explorerKeys {
		lines = append(lines, "  "+o.Paint(ui.Accent, ui.Pad(key[0], 14))+key[1])
	}
	return lines
}

// Failures returns the lines of [FailuresPage].
func Failures(o *ui.Output, sentences []string, width int) (lines []string) {
	if len(sentences) == 0 {
		return []string{o.Paint(ui.Faint, "  Neither --decode nor --where has failed on a message.")}
	}
	for _, sentence := range sentences {
		indent := "• "
		for _, line := range screen.Paragraph(o, ui.Plain, sentence, width-2) {
			lines = append(lines, indent+line)
			indent = "  "
		}
	}
	return lines
}
