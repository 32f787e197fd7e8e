package homeassistant

import (
	"cmp"

	"example.com/mq/internal/lint/model"
	"example.com/mq/internal/lint/reader/shell"
	"example.com/mq/internal/text/textfile"
	"example.com/mq/internal/text/yamldoc"
)

// isCommandKey reports whether a key of a command_line entity holds a command.
func isCommandKey(key string) bool {
	switch key {
	case "command", "command_on", "command_off", "command_state", "command_open", "command_close", "command_stop":
		return true
	}
	return false
}

// readCommand reads a command of shell_command or command_line.
func (c *configuration) readCommand(n yamldoc.Node, at position) {
	if !shell.MayCallMQTT(n.Text()) {
		return
	}
	code, hasTemplate := withUnknowns(n.Excerpt())
	// A shell_command with a template is run without a shell, so it keeps its $ and its #.
	hasShell := !hasTemplate || at.key != "shell_command"
	var variables map[string]string
	if !hasShell {
		variables = map[string]string{"SYS": "$SYS", "share": "$share", "queue": "$queue"}
	}
	script, err := shell.ReadExcerpt(code, variables, c.options)
	if err != nil {
		c.skip(err)
	}
	c.document.Clients = append(c.document.Clients, script.Clients...)
	c.document.Skipped = append(c.document.Skipped, script.Skipped...)
	if !hasShell {
		for _, e := range script.Expansions {
			c.document.AddCall(model.NewUse(e.Role, textfile.Value{Text: cmp.Or(e.Text, "#"), Place: e.Place}))
		}
		return
	}
	c.document.Expansions = append(c.document.Expansions, script.Expansions...)
}

// withUnknowns returns a command with an unknown in place of each expression and statement of its template.
func withUnknowns(command textfile.Excerpt) (code textfile.Excerpt, hasTemplate bool) {
	pieces, _ := split(command.Text)
	if len(pieces) < 2 {
		return command, false
	}
	var b textfile.ExcerptBuilder
	for _, p := range pieces {
		if p.kind == 0 {
			b.Copy(command.Slice(p.start, p.end))
		} else if p.kind != '#' {
			b.Put(model.NamedUnknown(nameOf(p.text)), command.PlaceOf(p.start))
		}
	}
	return b.Excerpt(), true
}
