package view

import (
	"fmt"
	"strings"
	"unicode/utf8"

	"charm.land/lipgloss/v2"
	"github.com/charmbracelet/x/ansi"

	"example.com/mq/internal/command/tree/topictree"
	"example.com/mq/internal/ui"
	"example.com/mq/internal/ui/screen"
)

// A Dialog covers the foot of the screen. The zero value is none.
type Dialog struct {
	// Lines end on the status line. If the screen is too small, the first are left out.
	Lines []string
	Keys  string // takes the place of the usual line of keys
}

func rule(o *ui.Output, title string, width int) string {
	if title != "" {
		title = "── " + title + " "
	}
	return o.Paint(ui.Faint, title+strings.Repeat("─", max(0, width-ansi.StringWidth(title))))
}

// Remark shows a sentence in full.
func Remark(o *ui.Output, style lipgloss.Style, text string, l Layout) Dialog {
	lines := screen.Paragraph(o, style, text, l.Width)
	if len(lines) > 1 {
		lines = append([]string{rule(o, "", l.Width)}, lines[:min(len(lines), l.BodyHeight)]...)
	}
	return Dialog{Lines: lines}
}

// ListedTopics is how many topics a [Question] names.
const ListedTopics = 6

// A Question asks whether to clear retained messages.
type Question struct {
	Scope     topictree.Scope
	Searching bool
	// The rest is set once they have been counted.
	Ready         bool
	Count, Spared int
	First         []string
}

// Place says which topics a clearing is about.
func Place(scope topictree.Scope, searching bool, width int) string {
	text := `at "`
	if scope.Branch {
		text = `in the branch "`
	}
	text += screen.Shorten(scope.Path, width) + `"`
	if searching && scope.Branch {
		text += ", among the matches"
	}
	return text
}

// Ask draws a question.
func Ask(o *ui.Output, q Question, l Layout) Dialog {
	place := Place(q.Scope, q.Searching, l.Width)
	if !q.Ready {
		return Dialog{Lines: []string{"counting what is retained " + place + "…"}, Keys: "any key cancels"}
	}
	lines := []string{rule(o, "clear", l.Width)}
	for _, topic := range q.First {
		lines = append(lines, "  "+levelName(topic, l.Width))
	}
	if more := q.Count - len(q.First); more > 0 {
		lines = append(lines, o.Paint(ui.Faint, fmt.Sprintf("  … and %d more", more)))
	}
	if q.Spared > 0 {
		spared := ui.Count(q.Spared, "topic", "topics") + " with a newer message"
		lines = append(lines, o.Paint(ui.Warning, "not counted, and left alone: "+spared))
	}
	text := fmt.Sprintf("Clear %s %s? [y/N]", ui.Count(q.Count, "retained message", "retained messages"), place)
	sentence := screen.Paragraph(o, ui.Error, text, l.Width)
	lines = append(lines, sentence[:min(len(sentence), l.BodyHeight+1)]...)
	return Dialog{Lines: lines, Keys: "y clears, for good  any other key cancels"}
}

// A Field is text that is being edited, on either side of the cursor.
type Field struct{ Before, After string }

// A Focus is the part of an [Editor] that gets the keys.
type Focus int

// The parts of an editor, in order, and their number.
const (
	TopicField Focus = iota
	PayloadField
	RetainField
	QoSField
	EditorFields
)

// An Editor is a message that is being written.
type Editor struct {
	Topic, Payload Field
	Retain         bool
	QoS            byte
	Focus          Focus
	Note, Problem  string
	Ready          bool // Enter publishes
}

// Edit draws an editor.
func Edit(o *ui.Output, e Editor, l Layout) Dialog {
	const labelWidth = len("> payload  ")
	lines := []string{rule(o, "publish", l.Width)}
	add := func(part Focus, name string, values ...string) {
		label := o.Paint(ui.Faint, "  "+name)
		if part == e.Focus {
			label = o.Paint(ui.Strong, "> "+name)
		}
		for _, value := range values {
			lines = append(lines, ui.Pad(label, labelWidth)+value)
			label = ""
		}
	}
	width := l.Width - labelWidth
	add(TopicField, "topic", fieldLines(o, e.Topic, e.Focus == TopicField, width, 2)...)
	add(PayloadField, "payload", fieldLines(o, e.Payload, e.Focus == PayloadField, width, max(l.BodyHeight/3, 1))...)
	retain := 0
	if e.Retain {
		retain = 1
	}
	add(RetainField, "retain", choices(o, retain, "no", "yes"))
	add(QoSField, "QoS", choices(o, int(e.QoS), "0", "1", "2"))
	if e.Problem != "" {
		lines = append(lines, screen.Paragraph(o, ui.Error, e.Problem, l.Width)...)
	} else {
		lines = append(lines, o.Paint(ui.Warning, e.Note))
	}

	keys := "Esc cancel  Tab next field  Ctrl-U erase  Ctrl-J newline"
	if e.Focus > PayloadField {
		keys = "Esc cancel  Tab next field  Space change"
	}
	if e.Ready {
		keys = "Enter publish  " + keys
	}
	return Dialog{Lines: lines, Keys: keys}
}

func choices(o *ui.Output, chosen int, names ...string) (line string) {
	for i, name := range names {
		if i == chosen {
			line += o.Paint(ui.Accent.Bold(true), "["+name+"]")
		} else {
			line += o.Paint(ui.Faint, " "+name+" ")
		}
	}
	return line
}

// fieldLines returns up to height lines of a field, with the cursor among them.
func fieldLines(o *ui.Output, f Field, focused bool, width, height int) []string {
	before, after := escapeLines(f.Before), f.After
	cursor := ""
	if focused {
		cursor = "█"
		if r, size := utf8.DecodeRuneInString(after); o.Colored() && size > 0 && r != '\n' {
			cursor, after = o.Paint(ui.Plain.Reverse(true), ui.Escape(after[:size])), after[size:]
		}
	}
	lines := hardWrap(before+cursor+escapeLines(after), width)
	end := min(max(len(hardWrap(before+cursor, width)), height), len(lines))
	return lines[max(0, end-height):end]
}

// escapeLines shows a tab as \t, since it has no width of its own.
func escapeLines(text string) string { return strings.ReplaceAll(ui.EscapeBlock(text), "\t", `\t`) }
