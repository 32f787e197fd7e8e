package explorer

import (
	"fmt"
	"strings"
	"unicode/utf8"

	tea "charm.land/bubbletea/v2"

	"example.com/mq/internal/command/tree/topictree"
	"example.com/mq/internal/command/tree/view"
	"example.com/mq/internal/ui/screen"
	"example.com/mq/pkg/client"
)

// maxEdited is the size of the largest payload that the editor takes.
const maxEdited = 64 << 10

// An editor is the form of the p key.
type editor struct {
	view.Editor
	path string // of the row that it was opened on
}

// editorReady comes pasteGap after an editor has opened.
type editorReady struct{}

// openEditor starts from the topic's last payload, or from a message that could not be published.
func (m *model) openEditor(row topictree.Row) tea.Cmd {
	m.editor = m.draft
	if m.editor == nil || m.editor.path != row.Path {
		m.editor = newEditor(row)
	}
	m.editor.Ready = false
	return screen.After(pasteGap, editorReady{})
}

func newEditor(row topictree.Row) *editor {
	e := &editor{path: row.Path, Editor: view.Editor{Topic: view.Field{Before: row.Path}, QoS: 1, Focus: view.PayloadField}}
	switch t := row.Topic; {
	case t == nil:
	case t.Omitted || t.Size > maxEdited:
		e.Note = "the last payload is too large to edit"
	case !utf8.ValidString(t.Payload) || t.Decoding.Format != "" && t.Decoding.Format != "json":
		e.Note = "the last payload is binary, and this one goes as text; see mq pub --encode"
	default:
		e.Payload.Before = t.Payload
	}
	return e
}

// focused returns the text that has the cursor, or nil.
func (e *editor) focused() *field {
	switch e.Focus {
	case view.TopicField:
		return (*field)(&e.Topic)
	case view.PayloadField:
		return (*field)(&e.Payload)
	}
	return nil
}

func (e *editor) paste(text string) {
	f := e.focused()
	switch {
	case f == nil:
	case len(f.text())+len(text) > maxEdited:
		e.Problem = fmt.Sprintf("the editor takes %d KiB; publish a larger payload with mq pub -f", maxEdited>>10)
	default:
		f.Before += strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(text) // a terminal pastes each newline as a CR
	}
}

func (m *model) handleEditorKey(key tea.KeyPressMsg) tea.Cmd {
	e := m.editor
	e.Problem = ""
	switch name := key.String(); {
	case name == "esc":
		m.editor, m.draft = nil, nil
	case name == "enter" && e.Ready:
		return m.publish()
	case name == "tab" || name == "down":
		e.Focus = (e.Focus + 1) % view.EditorFields
	case name == "shift+tab" || name == "up":
		e.Focus = (e.Focus + view.EditorFields - 1) % view.EditorFields
	case name == "ctrl+j" && e.Focus == view.PayloadField:
		e.paste("\n")
	case e.focused() != nil:
		e.focused().handleKey(key)
	default:
		e.choose(name)
	}
	return nil
}

// choose changes the retain flag or the QoS.
func (e *editor) choose(key string) {
	const levels = 3
	switch {
	case e.Focus == view.RetainField:
		if key == "space" || key == "left" || key == "right" {
			e.Retain = !e.Retain
		}
	case key == "space" || key == "right":
		e.QoS = (e.QoS + 1) % levels
	case key == "left":
		e.QoS = (e.QoS + levels - 1) % levels
	case key == "0" || key == "1" || key == "2":
		e.QoS = key[0] - '0'
	}
}

func (m *model) publish() tea.Cmd {
	e := m.editor
	topic, payload := field(e.Topic), field(e.Payload)
	message := client.Message{Topic: topic.text(), Payload: []byte(payload.text()), QoS: e.QoS, Retain: e.Retain}
	if err := message.Check(); err != nil {
		e.Problem = err.Error()
		return nil
	}
	if message.Retain && len(message.Payload) == 0 {
		e.Problem = "an empty retained payload would clear the topic; Esc and then x does that"
		return nil
	}
	m.editor, m.draft = nil, e
	return m.startChange(fmt.Sprintf("publishing to %.200q", message.Topic), func() (string, error) {
		return m.Broker.Publish(m.ctx, message)
	})
}
