package markdown

import (
	"strings"
	"unicode"

	"example.com/mq/internal/lint/reader/embedded"
	"example.com/mq/internal/text/textfile"
)

// This file tells root's prompt from the # of a comment.

// isRootSession reports whether some lines are nothing but commands after "# ", and their output.
// Were those comments, the block would have nothing to run.
func isRootSession(lines []textfile.Excerpt) bool {
	hasPrompt, isContinued := false, false
	for _, line := range lines {
		text := strings.TrimSpace(line.Text)
		command, isPrompted := strings.CutPrefix(text, "# ")
		switch {
		case text == "" || text == "#":
		case isContinued && text[0] != '#':
		case !isContinued && isPrompted && looksLikeCommand(command):
			hasPrompt = true
		case !hasPrompt || !looksLikeOutput(text):
			return false
		}
		isContinued = strings.HasSuffix(text, `\`)
	}
	return hasPrompt
}

func looksLikeCommand(text string) bool {
	return (unicode.IsLower(rune(text[0])) || text[0] == '/' || text[0] == '.') && !strings.HasSuffix(text, ":")
}

// looksLikeOutput reports whether a line starts as no command does: with a topic, JSON, a number or a sentence.
func looksLikeOutput(line string) bool {
	first, _, _ := strings.Cut(line, " ")
	switch {
	case startsWithCall(line) || strings.Contains(first, "=") || strings.ContainsAny(first[:1], "#./~"):
		return false
	case strings.Contains(first, "/") || strings.ContainsAny(first[:1], "{}\"^0123456789"):
		return true
	}
	return unicode.IsUpper(rune(first[0])) && first != strings.ToUpper(first)
}

// startsWithRunner reports whether a line has a client behind sudo or a container's program.
func startsWithRunner(line string) bool {
	switch embedded.NameAt(line) {
	case "sudo", "docker", "podman", "kubectl":
		return embedded.NamesClient(line)
	}
	return false
}
