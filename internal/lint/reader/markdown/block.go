package markdown

import (
	"slices"
	"strings"

	"example.com/mq/internal/lint/reader/embedded"
	"example.com/mq/internal/text/textfile"
)

// A block is the state of reading one code block.
type block struct {
	page
	language  language
	firstLine int                // that of the fence, if it has one
	lines     []textfile.Excerpt // those that are yet to be read

	hasPrompts bool
	isSession  bool // a # before a call is root's prompt
	// isDoubted is set when the block may not be meant to be typed as it stands, and
	// isWrong under a comment that says that the next commands are mistakes.
	isDoubted, isWrong bool
}

func (b *block) read() {
	b.isSession = b.language == session || (b.language == untagged || b.language == script) && isRootSession(b.lines)
	b.hasPrompts = slices.ContainsFunc(b.lines, func(line textfile.Excerpt) bool { return b.promptOf(line.Text).size > 0 })
	context := embedded.Context{Shell: b.shell(), Statement: b.firstLine}
	var commands []textfile.Excerpt
	for len(b.lines) > 0 {
		command, shell, found := b.nextCommand(context.Shell)
		switch {
		case !found:
		case shell == embedded.POSIX || shell == embedded.POSIXOrCmd:
			commands = append(commands, command)
		default:
			b.host.ReadScript(embedded.Context{Shell: shell, Statement: b.firstLine}, command)
		}
	}
	if commands == nil {
		return
	}
	if context.Shell != embedded.POSIXOrCmd {
		context.Shell = embedded.POSIX
	}
	if !isShell(embedded.Join(commands, "\n").Text) {
		commands = b.readableParts(commands)
	}
	b.host.ReadScript(context, commands...)
}

// shell returns the shell of the lines that give no sign of their own.
func (b *block) shell() embedded.Shell {
	switch {
	case b.language == powerShell:
		return embedded.PowerShell
	case b.language == windows:
		return embedded.CmdOrPowerShell
	case b.language != script && !b.hasPrompts && b.mentionsWindows:
		return embedded.POSIXOrCmd
	}
	return embedded.POSIX
}

// nextCommand takes a line with those that continue it. It finds none in a comment, in output or in prose.
func (b *block) nextCommand(usual embedded.Shell) (command textfile.Excerpt, shell embedded.Shell, found bool) {
	line := embedded.TrimLeft(b.lines[0], " \t")
	b.lines = b.lines[1:]
	prompt := b.promptOf(line.Text)
	line, shell = embedded.From(line, prompt.size), usual
	switch {
	case line.Text == "" || line.Text[0] == '#':
		// A comment that does not say so may go on with one that does.
		b.isWrong = line.Text != "" && (b.isWrong || saysWrong(line.Text)) && !saysRight(line.Text)
		return line, shell, false
	case prompt.size == 0 && b.hasPrompts && !startsWithCall(line.Text), b.isProse(line.Text):
		return line, shell, false
	case prompt.shell != embedded.POSIX:
		shell = prompt.shell
	case prompt.size == 0 && usual != embedded.PowerShell && isForWindows(line.Text):
		shell = embedded.CmdOrPowerShell
	}
	command = b.withContinuations(line, shell)
	_, comment, _ := strings.Cut(command.Text, " # ")
	if b.isDoubted || b.isWrong || saysWrong(comment) {
		b.doubt(command)
	}
	if b.language != script {
		command = withoutRemark(command)
		// The block may be a part of a Makefile or of a Compose file.
		for _, prefix := range []string{"$SYS/", "$share/", "$queue/"} {
			command = embedded.ReplaceAll(command, "$"+prefix, prefix)
		}
	}
	return withoutPlaceholders(command), shell, true
}

// isProse reports whether a line has the apostrophes or the backquotes of a sentence, which
// would pair up with those of other lines and hide the commands between them.
func (b *block) isProse(line string) bool {
	if startsWithCall(line) || isForWindows(line) {
		return false
	}
	if b.language != script && strings.Contains(line, "`") && !strings.Contains(line, "=`") {
		return true
	}
	var s scanner
	s.scan(line)
	return s.quote == '\'' && s.isApostrophe
}

// withContinuations takes the lines that go on with a command: after a backslash, in quotes, or in a here-document.
func (b *block) withContinuations(first textfile.Excerpt, shell embedded.Shell) textfile.Excerpt {
	const mostLinesInQuotes = 100
	isWindows := shell == embedded.PowerShell || shell == embedded.CmdOrPowerShell
	parts := []textfile.Excerpt{first}
	var s scanner
	for {
		last := &parts[len(parts)-1]
		end := s.scan(last.Text)
		// A comment after a backslash is common in examples, and is meant to be left out.
		if code := embedded.TrimRight(last.Slice(0, end)); strings.HasSuffix(code.Text, ` \`) {
			*last = code
		}
		isContinued := end == len(last.Text) && strings.HasSuffix(last.Text, `\`) || strings.HasSuffix(last.Text, ` \`) ||
			isWindows && (strings.HasSuffix(last.Text, "`") || strings.HasSuffix(last.Text, "^"))
		isInQuotes := s.quote != 0 && !isWindows && len(parts) < mostLinesInQuotes
		if len(parts) > len(b.lines) || !isContinued && !isInQuotes {
			break
		}
		next := b.lines[len(parts)-1]
		if b.hasPrompts && strings.HasPrefix(next.Text, "> ") {
			next = embedded.From(next, len("> "))
		}
		if s.quote != 0 && startsWithCall(next.Text[b.promptOf(next.Text).size:]) && startsWithCall(first.Text) {
			break
		}
		parts = append(parts, next)
	}
	// A quote that is never closed must not hide the lines after it.
	if s.quote != 0 && !strings.HasSuffix(first.Text, `\`) && !isWindows {
		parts = parts[:1]
	}
	b.lines = b.lines[len(parts)-1:]
	if s.delimiter != "" && !isWindows {
		parts = append(parts, b.hereDocument(s.delimiter)...)
	}
	command := embedded.Join(parts, "\n")
	if isWindows {
		return embedded.ReplaceAll(command, " \\\n", " ")
	}
	return command
}

// hereDocument takes the lines up to a delimiter, and that one too.
func (b *block) hereDocument(delimiter string) (lines []textfile.Excerpt) {
	for len(b.lines) > 0 {
		line := b.lines[0]
		b.lines = b.lines[1:]
		if last := embedded.TrimLeft(line, "> \t"); last.Text == delimiter {
			return append(lines, last)
		}
		lines = append(lines, line)
	}
	return lines
}
