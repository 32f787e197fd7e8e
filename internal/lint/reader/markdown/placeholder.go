package markdown

import (
	"strings"

	"example.com/mq/internal/lint/model"
	"example.com/mq/internal/lint/reader/embedded"
	"example.com/mq/internal/text/textfile"
)

// longestPlaceholder bounds the search for the end of one.
const longestPlaceholder = 120

// withoutPlaceholders puts an unknown where the user is to fill something in, as for <room>,
// {room}, ... and TOPIC. It leaves out a whole word such as [options] or ..., which may be nothing.
func withoutPlaceholders(command textfile.Excerpt) textfile.Excerpt {
	if !embedded.NamesClient(command.Text) && !strings.Contains(command.Text, "=") {
		return command
	}
	r := embedded.NewRewriter(command)
	for r.KeepUntil("<{[(.…TF") {
		rest := r.Rest()
		before := command.Text[:len(command.Text)-len(rest)]
		size := placeholderSize(before, rest[:min(len(rest), longestPlaceholder)])
		isSynopsis := strings.ContainsAny(rest[:1], "[.") || strings.HasPrefix(rest, "{-")
		switch {
		case size == 0:
			r.Keep(1)
		case isSynopsis && isWholeWord(before, rest[size:]) && !isValueOfFlag(before, rest[:size]):
			r.Drop(size)
		default:
			r.Replace(size, model.NamedUnknown(rest[:size]))
		}
	}
	return r.Take()
}

// placeholderSize returns the length of the placeholder that text starts with, or zero.
func placeholderSize(before, text string) int {
	switch text[0] {
	case '<':
		return angledSize(before, text)
	case '{', '[':
		return bracketedSize(before, text)
	case '(':
		// No shell allows a bracket after a slash, so it is a choice such as (on|off).
		if strings.HasSuffix(before, "/") {
			return strings.IndexByte(text, ')') + 1
		}
		return 0
	case '.':
		if strings.HasPrefix(text, "...") {
			return len(text) - len(strings.TrimLeft(text, "."))
		}
		return 0
	case 'T', 'F':
		name := embedded.NameAt(text)
		if (name == "TOPIC" || name == "FILTER") && strings.HasSuffix(before, " ") && !strings.HasPrefix(text[len(name):], "=") {
			return len(name)
		}
		return 0
	}
	return len("…")
}

// angledSize tells <name>, <<name>> and < name > from the redirections in "<in >out", "<<EOF" and "<(command)".
func angledSize(before, text string) int {
	inner := strings.TrimLeft(text, "<")
	depth := len(text) - len(inner)
	// No redirection follows a slash, so there the > has only been forgotten.
	if name := embedded.NameAt(inner); name != "" && strings.HasSuffix(before, "/") && !strings.Contains(inner, ">") {
		return depth + len(name)
	}
	inner, _, isClosed := strings.Cut(inner, strings.Repeat(">", depth))
	isLopsided := strings.HasPrefix(inner, " ") != strings.HasSuffix(inner, " ")
	if !isClosed || inner == "" || isLopsided || strings.HasSuffix(before, "<") || inner[0] == '(' || strings.ContainsAny(inner, "<\n\"'$;") {
		return 0
	}
	return len(inner) + 2*depth
}

// bracketedSize tells {name} and [-x value] from ${name}, {1..9}, JSON and the shell's tests.
func bracketedSize(before, text string) int {
	depth, size := 0, 0
	for size == 0 || depth > 0 {
		if size == len(text) {
			return 0
		}
		depth += strings.Count("{[", text[size:size+1]) - strings.Count("}]", text[size:size+1])
		size++
	}
	inner := strings.TrimSpace(strings.Trim(text[:size], "{}[]"))
	isSpaced := text[1] == ' ' || strings.HasPrefix(text, "[[ ")
	isShell := strings.HasSuffix(before, "$") || isSpaced || text[0] == '{' && (strings.Contains(inner, ",") || strings.Contains(inner, ".."))
	if inner == "" || isShell || strings.ContainsAny(inner, "\n\"'$;@") {
		return 0
	}
	return size
}

func isWholeWord(before, after string) bool {
	return strings.HasSuffix(before, " ") && (after == "" || strings.ContainsAny(after[:1], " \n."))
}

// isValueOfFlag tells the placeholder in "-p [PORT]" from the further flags in "-v [-d]".
func isValueOfFlag(before, placeholder string) bool {
	return strings.HasPrefix(lastWord(before), "-") && !strings.HasPrefix(placeholder[1:], "-")
}

func lastWord(text string) string {
	text = strings.TrimRight(text, " ")
	return text[strings.LastIndexAny(text, " \t\n")+1:]
}
