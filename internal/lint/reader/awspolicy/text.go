package awspolicy

import (
	"strings"

	"example.com/mq/internal/lint/model"
)

// variableSize returns the length of the variable that starts a text, or 0. Which tool fills one in
// makes no difference here, so all forms count everywhere: ${x}, Terraform's $${x} for AWS's own
// variables and its %{if x}, serverless's #{x}, and the {{x}} of other templates.
func variableSize(text string) int {
	for _, start := range []string{"${", "$${", "%{", "#{", "{{"} {
		if strings.HasPrefix(text, start) {
			return bracesEnd(text)
		}
	}
	return 0
}

// bracesEnd returns the offset after the brace that closes the first one of a text, or else its length.
func bracesEnd(text string) int {
	depth := 0
	for i := range len(text) {
		switch {
		case text[i] == '{':
			depth++
		case text[i] == '}' && depth == 1:
			return i + 1
		case text[i] == '}':
			depth--
		}
	}
	return len(text)
}

// expand puts an unknown in place of each variable.
func expand(text string) string { return expandWith(text, func(plain string) string { return plain }) }

// expandPattern is expand for a resource, which has wildcards of its own.
func expandPattern(text string) string {
	return expandWith(text, func(plain string) string {
		plain = strings.ReplaceAll(plain, "*", string(model.AnyText))
		return strings.ReplaceAll(plain, "?", model.NamedUnknown("character"))
	})
}

func expandWith(text string, convert func(plain string) string) string {
	var b strings.Builder
	for start, i := 0, 0; ; i++ {
		if i == len(text) {
			return b.String() + convert(text[start:])
		}
		size := variableSize(text[i:])
		if size == 0 {
			continue
		}
		b.WriteString(convert(text[start:i]))
		// Which text of a directive is written is not known, up to the last one.
		if text[i] == '%' {
			last := strings.LastIndex(text[i:], "%{")
			size = last + bracesEnd(text[i+last:])
		}
		b.WriteString(valueOfVariable(text[i : i+size]))
		start = i + size
		i = start - 1
	}
}

// valueOfVariable returns an unknown that has the last part of the variable's name, or the character that it escapes.
func valueOfVariable(written string) string {
	_, name, _ := strings.Cut(written, "{")
	name = strings.Trim(name, "{}! ")
	switch {
	case name == "*", name == "?", name == "$":
		return name
	case written[0] == '%':
		return model.NamedUnknown("")
	}
	if end := strings.IndexAny(name, "(,|[ "); end >= 0 {
		name = name[:end]
	}
	return model.NamedUnknown(name[strings.LastIndexAny(name, ".:")+1:])
}

// filterOf returns the filter in the FROM clause of a rule's query, and its offset. A query
// need not have one, and that of a query in parentheses names a part of the message.
func filterOf(query string) (filter string, offset int, found bool) {
	depth := 0
	for i := 0; i < len(query); i += tokenSize(query[i:]) {
		switch token := query[i : i+tokenSize(query[i:])]; {
		case token == "(":
			depth++
		case token == ")":
			depth--
		case depth == 0 && strings.EqualFold(token, "FROM"):
			rest := strings.TrimLeft(query[i+len(token):], " \t\r\n")
			offset = len(query) - len(rest)
			if rest == "" || rest[0] != '\'' && rest[0] != '"' {
				return rest[:variableSize(rest)], offset, true
			}
			return strings.TrimSuffix(rest[1:tokenSize(rest)], rest[:1]), offset + 1, true
		}
	}
	return "", 0, false
}

// tokenSize returns the length of the word, string, variable or sign that starts a query.
func tokenSize(query string) int {
	if quote := query[0]; quote == '\'' || quote == '"' {
		for i := 1; i < len(query); i += max(variableSize(query[i:]), 1) {
			if query[i] == quote {
				return i + 1
			}
		}
		return len(query)
	}
	return max(variableSize(query), wordSize(query), 1)
}

// wordSize returns the length of the name or number that starts a text, with any dots in it.
func wordSize(text string) int {
	for i := range len(text) {
		if c := text[i]; c|0x20-'a' >= 26 && c-'0' >= 10 && c != '_' && c != '.' && (c != '-' || i == 0) {
			return i
		}
	}
	return len(text)
}
