package explorer

import (
	"strings"
	"unicode/utf8"

	tea "charm.land/bubbletea/v2"

	"example.com/mq/internal/command/tree/view"
)

// A field is text that is being edited.
type field view.Field

// handleKey reports whether the key was one for editing.
func (f *field) handleKey(key tea.KeyPressMsg) bool {
	before, behind := f.Before, f.After
	_, last := utf8.DecodeLastRuneInString(before)
	_, next := utf8.DecodeRuneInString(behind)
	switch key.String() {
	case "left":
		f.Before, f.After = before[:len(before)-last], before[len(before)-last:]+behind
	case "right":
		f.Before, f.After = before+behind[:next], behind[next:]
	case "home", "ctrl+a":
		f.Before, f.After = "", before+behind
	case "end", "ctrl+e":
		f.Before, f.After = before+behind, ""
	case "backspace", "ctrl+h":
		f.Before = before[:len(before)-last]
	case "delete", "ctrl+d":
		f.After = behind[next:]
	case "ctrl+w":
		const separators = "/ "
		f.Before = before[:strings.LastIndexAny(strings.TrimRight(before, separators), separators)+1]
	case "ctrl+u":
		f.Before = ""
	case "ctrl+k":
		f.After = ""
	default:
		f.Before += key.Text
		return key.Text != ""
	}
	return true
}

func (f *field) text() string { return f.Before + f.After }
