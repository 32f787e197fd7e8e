// Package admin is mq admin: it looks into a running mq serve and mends it, through the
// broker's admin socket. Each verb is a method of [Command], but for groups, which has a package.
package admin

import (
	"bufio"
	"cmp"
	"encoding/json"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"example.com/mq/internal/connect/adminapi"
	"example.com/mq/internal/ui"
	"example.com/mq/internal/ui/screen"
	"example.com/mq/pkg/embedbroker"
)

// A Command is what every verb needs.
type Command struct {
	ui.Streams
	Socket *adminapi.Socket
	// SocketFromFlag says that a command which is suggested needs --socket too.
	SocketFromFlag bool
}

// Suggest returns a command line that is safe to show and to paste into a shell. The verb
// may have flags after it, and name is a client id, a group or empty.
func (c Command) Suggest(verb, name string) string {
	line := "mq admin "
	if c.SocketFromFlag {
		line += "--socket " + shellWord(c.Socket.Path()) + " "
	}
	line += verb
	switch {
	case name == "":
		return line
	case strings.HasSuffix(verb, "--client"), strings.HasSuffix(verb, "--id"): // a flag takes any word
	case strings.HasPrefix(name, "-"):
		line += " --"
	}
	return line + " " + shellWord(name)
}

// SuggestWork returns the command line of a worker for a group, with COMMAND for its job.
func SuggestWork(filter string) string { return "mq work " + shellWord(filter) + " -- COMMAND" }

func (c Command) suggestFor(verb string, q embedbroker.Queue) string {
	if !q.IsGroup {
		verb += " --client"
	}
	return c.Suggest(verb, q.Name)
}

// shellWord quotes text only if it must. Control characters get the form $'\n', since
// they could be neither shown nor pasted as they are.
func shellWord(text string) string {
	const plain = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_./:"
	if strings.Trim(text, plain) == "" {
		return text
	}
	if ui.Escape(text) == text {
		return ui.ShellQuote(text)
	}
	quoted, _ := syntax.Quote(text, syntax.LangBash) // It fails only on NUL, which no name or path holds.
	return quoted
}

// Field writes users' text for between tabs, in a form that printf %b undoes. Empty text
// becomes -, since a shell's read takes two tabs for one.
func Field(text string) string {
	return ui.Escape(strings.ReplaceAll(cmp.Or(text, "-"), `\`, `\\`))
}

// WriteJSON writes one object a line.
func WriteJSON[T any](stdout *ui.Output, objects ...T) error {
	out := bufio.NewWriterSize(stdout, 64<<10)
	lines := json.NewEncoder(stdout.JSON(out))
	lines.SetEscapeHTML(false)
	for _, object := range objects {
		_ = lines.Encode(object) // Flush reports a failure.
	}
	return ui.Flush(out)
}

// count is [ui.Count] for a noun whose plural ends in s, with commas for people.
func (c Command) count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return c.Stderr.Number(n) + " " + noun
}

func age(s adminapi.Seconds) string { return screen.Age(s.Duration()) }
