package embedded

import (
	"path"
	"slices"
	"strings"

	"example.com/mq/internal/lint/model"
	"example.com/mq/internal/lint/reader/shell"
	"example.com/mq/internal/text/textfile"
)

// A Shell is a language of command lines.
type Shell byte

// The shells.
const (
	POSIX Shell = iota
	// POSIXOrCmd is read as POSIX, but nothing is lost to it, since cmd keeps $ and #.
	POSIXOrCmd
	PowerShell
	// CmdOrPowerShell is read so that what is right in either of them is right.
	CmdOrPowerShell
	// NoShell is the language of another interpreter, such as Python.
	NoShell
)

// ShellNamed returns the shell that a program is.
func ShellNamed(program string) Shell {
	name := strings.TrimSuffix(strings.ToLower(path.Base(strings.ReplaceAll(program, `\`, "/"))), ".exe")
	switch {
	case shell.IsShell(name):
		return POSIX
	case name == "powershell" || name == "pwsh":
		return PowerShell
	case name == "cmd":
		return CmdOrPowerShell
	}
	return NoShell
}

// ShellAmong returns the first shell that a word of a line names, as in "/usr/bin/env bash -e".
func ShellAmong(line string) Shell {
	for word := range strings.FieldsSeq(line) {
		if language := ShellNamed(word); language != NoShell {
			return language
		}
	}
	return NoShell
}

// ShellOfShebang returns the shell that the #! line of a script names.
func ShellOfShebang(script string) (language Shell, hasShebang bool) {
	first, _, _ := strings.Cut(script, "\n")
	interpreter, hasShebang := strings.CutPrefix(first, "#!")
	if !hasShebang {
		return NoShell, false
	}
	return ShellAmong(interpreter), true
}

// A Context is what a command is run with.
type Context struct {
	Shell     Shell
	Variables *Scope
	Image     shell.Image
	// Statement is the first line of the instruction, the key or the block that holds the command.
	Statement int
	// IsHealthCheck is set for a command that is run to see whether a container works.
	IsHealthCheck bool
}

// A command is shell code with what is needed to explain the findings in it.
type command struct {
	Context
	code       textfile.Excerpt
	protection model.Protection
	// yamlComments are the comments that were added to the code, to see if they were meant as filters.
	yamlComments map[textfile.Place]string
}

// ReadScript reads one or more pieces of code that the same shell runs in turn.
func (h *Host) ReadScript(context Context, pieces ...textfile.Excerpt) {
	if len(pieces) == 0 {
		return
	}
	switch context.Shell {
	case POSIX, POSIXOrCmd:
		c := &command{Context: context, protection: protectionWithin(pieces[0])}
		var lines []textfile.Excerpt
		for _, piece := range pieces {
			lines = append(lines, h.withYAMLComment(c, piece, piece))
		}
		c.code = Join(lines, "\n")
		h.read(c)
	case PowerShell, CmdOrPowerShell:
		h.readWindows(context, Join(pieces, "\n"))
	case NoShell:
		if at := max(IndexClient(pieces[0].Text), shell.IndexImage(pieces[0].Text)); at >= 0 {
			h.Skip(pieces[0].PlaceOf(at).Errorf("it names an MQTT client in a script that is not for a shell"))
		}
	}
}

// ReadArguments reads a program and its arguments, which no shell has a part in unless they start one.
func (h *Host) ReadArguments(context Context, arguments []textfile.Excerpt) {
	if len(arguments) == 0 {
		return
	}
	if at, language := indexOfScript(arguments); at >= 0 {
		context.Shell = language
		if language == POSIX {
			h.ReadScript(context, arguments[at])
		} else {
			h.ReadScript(context, Join(arguments[at:], " "))
		}
		return
	}
	// With exec before it, the client is also found behind an entry point such as tini.
	words := []textfile.Excerpt{Literal("exec", arguments[0].PlaceOf(0))}
	for _, argument := range arguments {
		quote := Literal("'", argument.PlaceOf(0))
		words = append(words, Join([]textfile.Excerpt{quote, ReplaceAll(argument, "'", `'\''`), quote}, ""))
	}
	context.Shell = POSIX
	c := &command{Context: context}
	c.code = h.withYAMLComment(c, Join(words, " "), arguments[len(arguments)-1])
	h.read(c)
}

// indexOfScript finds the argument that a shell is given to run, as in sh -ec SCRIPT. It returns -1 if there is none.
func indexOfScript(arguments []textfile.Excerpt) (int, Shell) {
	language, hasFlag := NoShell, false
	for i, argument := range arguments {
		word := argument.Text
		switch {
		case language == NoShell && StartsWithClient(path.Base(word)):
			return -1, NoShell
		case language == NoShell:
			language = ShellNamed(word)
		case language != POSIX && !hasFlag:
			hasFlag = slices.Contains([]string{"/c", "-c", "-command"}, strings.ToLower(word))
		case language == POSIX && strings.HasPrefix(word, "-"):
			hasFlag = hasFlag || !strings.HasPrefix(word, "--") && strings.Contains(word, "c")
		case hasFlag && word != "pipefail":
			return i, language
		}
	}
	return -1, NoShell
}

// protectionWithin goes by the quote that the file has before a script. In double
// quotes a backslash would need another, and single quotes do not nest.
func protectionWithin(script textfile.Excerpt) model.Protection {
	before := script.PlaceOf(0).Before()
	switch {
	case strings.HasSuffix(before, `"`):
		return model.SingleQuotes
	case strings.HasSuffix(before, "'"):
		return model.Backslash
	}
	return model.QuotesOrBackslash
}

// withYAMLComment returns code with the comment that follows last in the file, if one does.
func (h *Host) withYAMLComment(c *command, code, last textfile.Excerpt) textfile.Excerpt {
	if !h.IsYAML || last.Text == "" {
		return code
	}
	end := last.PlaceOf(len(last.Text) - 1)
	after := end.Source()[min(end.Offset+1, len(end.Source())):]
	comment := strings.TrimLeft(after, " \t")
	if !strings.HasPrefix(comment, "#") || comment == after || !h.Spend(len(comment)) {
		return code
	}
	end.Offset = len(end.Source()) - len(comment)
	if c.yamlComments == nil {
		c.yamlComments = map[textfile.Place]string{}
	}
	c.yamlComments[end] = strings.TrimRight(strings.Fields(comment)[0], `"'`)
	return Join([]textfile.Excerpt{code, Literal(comment, end)}, " ")
}

func (h *Host) read(c *command) {
	variables := c.Variables.namedIn(c.code.Text)
	size, namesClient := len(c.code.Text), c.Image != "" || NamesClient(c.code.Text)
	for _, value := range variables {
		size += len(value)
		namesClient = namesClient || NamesClient(value)
	}
	if !h.Spend(size) || !namesClient {
		return
	}
	document, err := shell.ReadExcerptIn(c.Image, c.code, variables, h.Options)
	if err != nil {
		h.Skip(err)
	}
	h.add(c, document, variables)
}

// statementOf returns the line above which a comment silences the findings of a subject. That is
// the first line of the call, unless the user has put such a comment at the host's own statement.
func (h *Host) statementOf(c *command, subject model.Subject) int32 {
	for _, line := range []int{c.Statement - 1, c.Statement} {
		has, isKnown := h.hasDirective[line]
		if !isKnown {
			has = strings.Contains(textfile.Place{File: h.File, Line: line}.Source(), "mq-lint disable")
			h.hasDirective[line] = has
		}
		if has && subject.File == h.File {
			return int32(c.Statement)
		}
	}
	return subject.Statement
}
