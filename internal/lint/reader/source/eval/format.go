package eval

import (
	"regexp"
	"strconv"
	"strings"

	"example.com/mq/internal/lint/reader/source/outline"
	"example.com/mq/internal/process/lazy"
)

// percentField matches a conversion of printf. Its groups are a name, a position, the flags and width, and the letter.
var percentField = lazy.Regexp{Pattern: `%(?:\((\w+)\))?(?:(\d+)\$)?([-+ #0-9.*]*)(?:hh?|ll?|z|j)?([A-Za-z%\x{fdd0}](?:\x{fde0}[^\x{fde1}]*\x{fde1})?)`}

// braceField matches a doubled brace, or a field. Its groups are the field's name and its format.
var braceField = lazy.Regexp{Pattern: `\{\{|\}\}|\{([^{}:!,]*)([^{}]*)\}`}

// formatCall evaluates template.format(values) and format(template, values).
func (e *Evaluator) formatCall(c invocation) Value {
	template, values := e.Value(c.receiver()), c.entries(0)
	isMethod := template.Kind == Text || c.Language == outline.Python || c.Name == "formatted"
	if !isMethod {
		first := 0
		if c.argument(0).First() == "Locale" || c.argument(0).First() == "CultureInfo" {
			first++
		}
		template, values = e.Value(c.argument(first)), c.entries(first+1)
	}
	hasBraces := c.Language == outline.Python || c.Language == outline.Rust || c.Language == outline.CSharp || !strings.Contains(template.Text, "%")
	switch {
	case template.Kind != Text || !isMethod && !strings.ContainsAny(template.Text, "%{") && c.Language != outline.Rust:
		return unknown("")
	case hasBraces:
		return e.fillBraces(template.Text, values, c)
	}
	return e.fillPercents(template.Text, values, Value{})
}

// printed evaluates what sprintf or snprintf writes.
func (e *Evaluator) printed(call *outline.Call, frame *Frame) Value {
	c := invocation{call, call.Arguments(), frame}
	position := 1
	if strings.Contains(c.Name, "snprint") || strings.HasSuffix(c.Name, "_s") {
		position = 2
	}
	template := e.Value(c.argument(position))
	if template.Kind != Text {
		return unknown("")
	}
	return e.fillPercents(template.Text, c.entries(position+1), Value{})
}

// percent evaluates Python's template % values.
func (e *Evaluator) percent(template string, x Expression) Value {
	v := e.Value(x)
	if v.Kind == List && v.IsTuple {
		return e.fillPercents(template, v.Entries, Value{})
	}
	return e.fillPercents(template, []Entry{constant(v)}, v)
}

// fill replaces each match of a pattern in a template, and gives up once the result is too long.
func fill(pattern *regexp.Regexp, template string, replace func(groups []string) string) Value {
	size := 0
	filled := pattern.ReplaceAllStringFunc(template, func(match string) string {
		if size > longestText {
			return ""
		}
		replacement := replace(pattern.FindStringSubmatch(match))
		size += len(replacement)
		return replacement
	})
	return text(filled)
}

func (e *Evaluator) fillPercents(template string, values []Entry, named Value) Value {
	next := 0
	e.steps += len(template)
	return fill(percentField.Get(), template, func(groups []string) string {
		name, flags, letter := groups[1], groups[3], groups[4]
		if letter == "%" {
			return "%"
		}
		if name != "" {
			return e.part(named, name).String()
		}
		next += strings.Count(flags, "*") + 1
		position, err := strconv.Atoi(groups[2])
		if err != nil {
			position = next
		}
		return e.field(values, position-1, flags == "" && strings.Trim(letter, "sdiu") == "")
	})
}

func (e *Evaluator) fillBraces(template string, values []Entry, c invocation) Value {
	next := 0
	e.steps += len(template)
	return fill(braceField.Get(), template, func(groups []string) string {
		name, isPlain := strings.TrimSpace(groups[1]), groups[2] == "" || groups[2] == ":s" || groups[2] == ":d"
		if groups[0] == "{{" || groups[0] == "}}" {
			return groups[0][:1]
		}
		if name == "" {
			next++
			return e.field(values, next-1, isPlain)
		}
		if position, err := strconv.Atoi(name); err == nil {
			return e.field(values, position, isPlain)
		}
		for i, entry := range values {
			if entry.Name == name {
				return e.field(values, i, isPlain)
			}
			if target, value := entry.Cut("="); target.Dotted() == name && !value.IsEmpty() && isPlain {
				return e.Value(entry.At(value)).named(name).String()
			}
		}
		if c.Language == outline.Rust && isPlain {
			return e.name(c.argument(0), name).String()
		}
		return unknown(name).String()
	})
}

// field returns the text of one of a template's values. A width or a base makes it unknown.
func (e *Evaluator) field(values []Entry, position int, isPlain bool) string {
	switch {
	case position < 0 || position >= len(values):
		return unknown("").String()
	case isPlain:
		return e.Value(values[position].Expression).String()
	}
	return unknown(values[position].LastWord()).String()
}
