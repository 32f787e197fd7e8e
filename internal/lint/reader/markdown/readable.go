package markdown

import (
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"example.com/mq/internal/lint/reader/embedded"
	"example.com/mq/internal/text/textfile"
)

// readableParts returns, of a block that is not shell as a whole, the commands that are.
func (b *block) readableParts(commands []textfile.Excerpt) (parts []textfile.Excerpt) {
	for _, command := range commands {
		if isShell(command.Text) {
			parts = append(parts, command)
			continue
		}
		call, found := callWithin(command)
		switch {
		case found && isShell(call.Text):
			parts = append(parts, call)
		case found:
			b.host.Skip(call.PlaceOf(0).Errorf("the command is not valid shell"))
		}
	}
	return parts
}

// callWithin cuts the first call of a client out of a line that is only part of a statement, or goes on in prose.
func callWithin(command textfile.Excerpt) (call textfile.Excerpt, found bool) {
	at := embedded.IndexClient(command.Text)
	if at < 0 || !startsWithCall(command.Text[at:]) {
		return call, false
	}
	before := strings.Fields(command.Text[:at])
	startsStatement := len(before) == 0 || slices.Contains([]string{"do", "then", "else", "if", "while", "until", "sudo", "docker"}, before[0]) ||
		strings.ContainsAny(command.Text[:at], ";&|") && !strings.HasPrefix(command.Text, "|")
	call = embedded.From(command, at)
	s := scanner{stops: "|&;<>()"}
	return call.Slice(0, s.scan(call.Text)), startsStatement
}

// isShell reports whether the shell's parser takes a text. It has no limit on
// its own recursion, so a text that could be nested deeply is refused unseen.
func isShell(text string) bool {
	const longest, mostBrackets = 64 << 10, 2000
	if len(text) > longest || strings.Count(text, "(")+strings.Count(text, "{")+strings.Count(text, "[") > mostBrackets {
		return false
	}
	_, err := syntax.NewParser().Parse(strings.NewReader(strings.ToValidUTF8(text, "_")+"\n"), "")
	return err == nil && !strings.HasSuffix(text, `\`)
}
