package homeassistant

import (
	"slices"
	"strings"
	"unicode"

	"example.com/mq/internal/lint/model"
	"example.com/mq/internal/lint/reader/smarthome"
	"example.com/mq/internal/process/lazy"
)

// alternatives returns the texts of "A if CONDITION else B", or the one text of any other expression.
func (r *renderer) alternatives(expression string) (texts []string) {
	indexOf := func(keyword string) int {
		return indexAtTop(expression, func(rest string) bool { return unicode.IsSpace(rune(rest[0])) && smarthome.NameAt(rest[1:]) == keyword })
	}
	for len(texts) <= mostBranches {
		condition, otherwise := indexOf("if"), indexOf("else")
		if condition < 0 || otherwise < condition {
			break
		}
		texts = append(texts, r.evaluate(expression[:condition]))
		expression = expression[otherwise+len(" else"):]
	}
	return append(texts, r.evaluate(expression))
}

// evaluate returns the text of an expression. It knows strings, variables, ~ or + between them, formats, and joined lists.
func (r *renderer) evaluate(expression string) string {
	unknown := model.NamedUnknown(nameOf(expression))
	if text, isFormat := format(expression); isFormat {
		return text
	}
	if indexAtTop(expression, startsWithOtherOperator) >= 0 {
		return unknown
	}
	var joined strings.Builder
	hasString := false
	for rest := expression; joined.Len() <= smarthome.LongestTopic; {
		end := indexAtTop(rest, startsWithJoin)
		term := rest
		if end >= 0 {
			term = rest[:end]
		}
		text, isString := r.term(strings.TrimSpace(term))
		joined.WriteString(text)
		hasString = hasString || isString
		if end < 0 {
			// Without a string in it, a + may add numbers.
			if !hasString && strings.Contains(expression, "+") {
				return unknown
			}
			return joined.String()
		}
		rest = rest[end+1:]
	}
	return unknown
}

// format returns the text of 'a/%s' % x, 'a/%s' | format(x) or 'a/{}'.format(x), with each argument as an unknown.
func format(expression string) (text string, isFormat bool) {
	found := formatCall.Get().FindStringSubmatch(expression)
	if found == nil || indexAtTop(found[3], startsWithOtherOperator) >= 0 || indexAtTop(found[3], startsWithJoin) >= 0 {
		return "", false
	}
	text, arguments := found[1][1:len(found[1])-1], strings.Split(strings.Trim(found[3], "() "), ",")
	field := percentField.Get()
	if found[2] == ".format" {
		field = braceField.Get()
	}
	return field.ReplaceAllStringFunc(text, func(string) string {
		name := "value"
		if len(arguments) > 0 {
			name, arguments = nameOf(arguments[0]), arguments[1:]
		}
		return model.NamedUnknown(name)
	}), true
}

var (
	formatCall   = lazy.Regexp{Pattern: `(?s)^\s*('[^'\\]*'|"[^"\\]*")\s*(%|\.format|\|\s*format)\s*(.+)$`}
	joinCall     = lazy.Regexp{Pattern: `^\[([^\[\]]*[^\[\],\s])[,\s]*\]\s*\|\s*join\(\s*['"]([^'"\\]*)['"]\s*\)$`}
	percentField = lazy.Regexp{Pattern: `%(\(\w+\))?[-+ #0-9.]*[a-zA-Z]`}
	braceField   = lazy.Regexp{Pattern: `\{[^{}]*\}`}
)

func startsWithJoin(rest string) bool { return rest[0] == '~' || rest[0] == '+' }

func startsWithOtherOperator(rest string) bool {
	if strings.IndexByte("%*/<>=!,-", rest[0]) >= 0 {
		return true
	}
	word := smarthome.NameAt(rest[1:])
	return unicode.IsSpace(rune(rest[0])) && slices.Contains([]string{"if", "or", "and", "in", "is"}, word)
}

func (r *renderer) term(term string) (text string, isString bool) {
	if len(term) >= 2 && (term[0] == '"' || term[0] == '\'') && strings.IndexByte(term[1:], term[0]) == len(term)-2 &&
		!strings.Contains(term, `\`) {
		return term[1 : len(term)-1], true
	}
	if value, found := r.assigned[term]; found {
		return value, false
	}
	if term != "" && smarthome.NameAt(term) == term {
		return r.outer(term), false
	}
	if joined, isJoin := r.joinedList(term); isJoin {
		return joined, true
	}
	return model.NamedUnknown(nameOf(term)), false
}

// joinedList returns the text of ['a', b] | join('/').
func (r *renderer) joinedList(term string) (text string, isJoin bool) {
	found := joinCall.Get().FindStringSubmatch(term)
	if found == nil {
		return "", false
	}
	var b strings.Builder
	for rest := found[1]; b.Len() <= smarthome.LongestTopic; b.WriteString(found[2]) {
		end := indexAtTop(rest, func(rest string) bool { return rest[0] == ',' })
		if end < 0 {
			return b.String() + r.evaluate(rest), true
		}
		b.WriteString(r.evaluate(rest[:end]))
		rest = rest[end+1:]
	}
	return "", false
}

// nameOf names the value of an expression. That of states('input_text.room') is named for the entity.
func nameOf(expression string) string {
	expression = strings.TrimSpace(expression)
	if strings.HasPrefix(expression, `"`) || strings.HasPrefix(expression, "'") {
		return "value"
	}
	return smarthome.ExpressionName(strings.TrimPrefix(expression, "states("))
}
