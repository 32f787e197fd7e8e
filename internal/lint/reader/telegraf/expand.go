package telegraf

import (
	"strings"
	"unicode"

	"example.com/mq/internal/lint/model"
)

// maxDefaults is how deep a variable's default may hold further variables.
const maxDefaults = 8

// expandVariables puts its default, or else an unknown, in place of each environment variable.
func expandVariables(text string) string { return expandAt(text, 0) }

func expandAt(text string, depth int) string {
	var b strings.Builder
	for {
		before, after, found := strings.Cut(text, "$")
		b.WriteString(before)
		if !found {
			return b.String()
		}
		switch name := leadingName(after); {
		case strings.HasPrefix(after, "$"):
			b.WriteByte('$')
			text = after[1:]
		case strings.HasPrefix(after, "{"):
			inside, rest := cutBraces(after)
			b.WriteString(expandBraced(inside, depth))
			text = rest
		case isVariable(name, b.Len() == 0 && name == after):
			b.WriteString(model.NamedUnknown(name))
			text = after[len(name):]
		default:
			b.WriteByte('$')
			text = after
		}
	}
}

// isVariable reports whether a name after a $ is meant as a variable. Telegraf leaves one that
// is not set as it is, and so $SYS, $share, $aws and Homie's $state all reach the broker.
func isVariable(name string, isWholeText bool) bool {
	return name != "" && name != "SYS" && (isWholeText || strings.Contains(name, "_") || name != strings.ToLower(name))
}

func leadingName(text string) string {
	rest := strings.TrimLeftFunc(text, func(r rune) bool {
		return r == '_' || r <= unicode.MaxASCII && (unicode.IsLetter(r) || unicode.IsDigit(r))
	})
	if text == "" || unicode.IsDigit(rune(text[0])) {
		return ""
	}
	return text[:len(text)-len(rest)]
}

// cutBraces splits a text that starts with a brace into what is inside that, and what follows.
func cutBraces(text string) (inside, rest string) {
	depth := 0
	for i := range len(text) {
		switch text[i] {
		case '{':
			depth++
		case '}':
			depth--
		}
		if depth == 0 {
			return text[1:i], text[i+1:]
		}
	}
	return text[1:], ""
}

func expandBraced(inside string, depth int) string {
	name := leadingName(inside)
	byDefault, found := strings.CutPrefix(strings.TrimPrefix(inside[len(name):], ":"), "-")
	if !found || byDefault == "" || depth == maxDefaults {
		return model.NamedUnknown(name)
	}
	return expandAt(byDefault, depth+1)
}

// unknownFor returns the unknown for a variable or a template's action, as it is written.
func unknownFor(written string) string {
	return model.NamedUnknown(leadingName(strings.TrimLeft(written, "${ .")))
}

// expandTemplate puts an unknown in place of each action of a Go template, unless it is one of some fields.
// The same form is used by the tools that fill in a whole configuration file.
func expandTemplate(text string, fields map[string]string) string {
	var b strings.Builder
	for {
		before, after, found := strings.Cut(text, "{{")
		if !found {
			return b.String() + text
		}
		action, rest, _ := strings.Cut(after, "}}")
		if strings.HasPrefix(action, "- ") {
			before = strings.TrimRightFunc(before, unicode.IsSpace)
		}
		b.WriteString(before)
		switch first := leadingName(strings.TrimLeft(action, "- ")); first {
		case "if", "range", "with", "define", "block":
			// Which text of such a block is written is not known, up to the last action.
			if last := strings.LastIndex(after, "}}"); last >= 0 {
				action, rest = after[:last], after[last+len("}}"):]
			}
			b.WriteString(model.NamedUnknown(""))
		default:
			b.WriteString(evalAction(strings.Trim(action, "- "), fields))
		}
		if strings.HasSuffix(action, " -") {
			rest = strings.TrimLeftFunc(rest, unicode.IsSpace)
		}
		text = rest
	}
}

func evalAction(action string, fields map[string]string) string {
	name := leadingName(strings.TrimPrefix(action, "."))
	if value := fields[name]; value != "" && action == "."+name {
		return value
	}
	switch name {
	case "Tag", "Field":
		_, key, _ := strings.Cut(action, `"`)
		name, _, _ = strings.Cut(key, `"`)
	case "Hostname":
		name = "host"
	case "Name", "PluginName":
		name = "name"
	}
	return model.NamedUnknown(name)
}
