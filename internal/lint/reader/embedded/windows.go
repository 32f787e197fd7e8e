package embedded

import (
	"slices"
	"strings"

	"example.com/mq/internal/lint/model"
	"example.com/mq/internal/text/textfile"
)

// readWindows reads the lines of cmd or PowerShell that run a client. Their variables are not followed.
func (h *Host) readWindows(context Context, script textfile.Excerpt) {
	if !NamesClient(script.Text) {
		return
	}
	script = ReplaceAll(ReplaceAll(script, "`\n", " "), "^\n", " ")
	quoting := Quoting{
		Separators: Blanks,
		Quotes:     `"'`,
		Stops:      "|&;<>(){}",
		Special:    func(r *Rewriter, quote byte) bool { return h.windowsSpecial(context, r, quote) },
	}
	for line := range Lines(script) {
		r := NewRewriter(line)
		for r.Rest() != "" {
			words, endsInComment := nextWindowsCommand(r, quoting)
			h.readWindowsCommand(context, words)
			if endsInComment {
				break
			}
		}
	}
}

// nextWindowsCommand takes the words up to the next operator or comment.
func nextWindowsCommand(r *Rewriter, quoting Quoting) (words []textfile.Excerpt, endsInComment bool) {
	for {
		r.Drop(len(r.Rest()) - len(strings.TrimLeft(r.Rest(), Blanks)))
		r.Take()
		rest := r.Rest()
		followsTopicFlag := len(words) > 0 && IsTopicFlag(words[len(words)-1].Text)
		switch {
		case rest == "" || isAmong(rest[0], quoting.Stops):
			r.Keep(1)
			r.Take()
			return words, false
		case rest[0] == '#' && !followsTopicFlag || strings.HasPrefix(rest, "::"):
			return words, true
		}
		words = append(words, quoting.Word(r))
	}
}

// IsTopicFlag reports whether a word is a flag whose value is a topic or a filter.
func IsTopicFlag(word string) bool { return word == "-t" || word == "--topic" || word == "-T" }

func (h *Host) readWindowsCommand(context Context, words []textfile.Excerpt) {
	if len(words) > 2 && words[1].Text == "=" {
		words = words[2:]
	}
	if len(words) == 0 {
		return
	}
	words[0] = From(words[0], strings.LastIndexAny(words[0].Text, `\/@`)+1)
	program := strings.TrimSuffix(words[0].Text, ".exe")
	if StartsWithClient(program) || slices.Contains([]string{"docker", "docker-compose", "podman", "kubectl", "timeout", "wsl"}, program) {
		h.ReadArguments(context, words)
	}
}

// windowsSpecial deals with the escapes and the variables of both shells.
func (h *Host) windowsSpecial(context Context, r *Rewriter, quote byte) bool {
	rest := r.Rest()
	switch {
	case quote == '\'':
		return false
	case strings.HasPrefix(rest, `\"`):
		return Unescape(r, '\\')
	case rest[0] == '`' || rest[0] == '^' && quote == 0:
		return Unescape(r, rest[0])
	case rest[0] == '%':
		reference := strings.TrimPrefix(rest[1:], "%")
		name := NameAt(reference)
		after := strings.TrimPrefix(reference[len(name):], "%")
		r.Replace(len(rest)-len(after), model.NamedUnknown(name))
		return true
	case rest[0] != '$' || len(rest) == 1:
		return false
	case isAmong(rest[1], "({"):
		end := IndexClosing(rest[1:])
		if end < 0 {
			end = len(rest)
		}
		r.Replace(end+2, string(model.Unknown))
		return true
	}
	reference := strings.TrimPrefix(rest[1:], "env:")
	name := NameAt(reference)
	size := len(rest) - len(reference) + len(name)
	// A script may well set $queue, and its assignments are not followed.
	isTopicPrefix := IsTopicPrefix(name, true) && size == 1+len(name)
	switch {
	case name == "" || isTopicPrefix && context.Shell != PowerShell:
		return false
	case isTopicPrefix:
		r.Replace(size, h.Mark(Loss{Place: r.Place(), By: "PowerShell", Variable: name, Spelling: "`$" + name}))
	default:
		r.Replace(size, model.NamedUnknown(name))
	}
	return true
}
