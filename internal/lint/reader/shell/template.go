package shell

import (
	"slices"
	"strings"

	"example.com/mq/internal/lint/model"
	"example.com/mq/internal/lint/reader"
	"example.com/mq/internal/text/textfile"
)

// This file takes the tags of Jinja, ERB, Go's templates and their like out of a script.

// templateChoice stands for a tag such as {% else %} within a word. The whole word is unknown then.
const templateChoice = unknown + "\ufdef"

// longestTag bounds the search for the end of a tag.
const longestTag = 512

var templateExtensions = []string{".j2", ".jinja", ".jinja2", ".erb", ".tmpl", ".tpl", ".template", ".in"}

// isTemplateOfScript reports whether a name is like run.sh.j2.
func isTemplateOfScript(name reader.Name) bool {
	return slices.ContainsFunc(templateExtensions, func(extension string) bool {
		script, found := strings.CutSuffix(string(name), extension)
		return found && reader.Name(script).HasExtension(".sh", ".bash")
	})
}

// withoutTags puts an unknown in place of each tag that prints a value, and drops the
// others. It also reports whether the code is surely a template.
func withoutTags(code textfile.Excerpt) (filled textfile.Excerpt, isTemplate bool) {
	text := code.Text
	isTemplate = isTemplateOfScript(reader.NameOf(code.File.Path))
	var b textfile.ExcerptBuilder
	copied := 0
	for start := 0; start < len(text); start++ {
		size, inside, prints := tagAt(text[start:])
		if size == 0 || start > 0 && text[start-1] == '$' && !prints {
			continue
		}
		end, replacement := start+size, ""
		switch {
		case prints:
			replacement = UnknownForTag(inside)
			if start > copied && text[start-1] == '$' {
				start-- // as in ${{ inputs.room }}
			}
		case isAloneOnLine(text, start, end):
			end++
		case start > 0 && !isBlank(text[start-1]) && end < len(text) && !isBlank(text[end]):
			replacement = templateChoice
		}
		isTemplate = isTemplate || !prints
		b.Copy(code.Slice(copied, start))
		b.Put(replacement, code.PlaceOf(start))
		copied, start = end, end-1
	}
	if copied == 0 {
		return code, isTemplate
	}
	b.Copy(code.Slice(copied, len(text)))
	return b.Excerpt(), isTemplate
}

// tagAt returns the size of the tag that text starts with, or zero, and whether the tag prints a value.
func tagAt(text string) (size int, inside string, prints bool) {
	if len(text) < 2 || text[0] != '{' && text[0] != '<' {
		return 0, "", false
	}
	var closer string
	switch {
	case text[:2] == "{{":
		closer = "}}"
	case text[:2] == "{%":
		closer = "%}"
	case text[:2] == "<%":
		closer = "%>"
	case strings.HasPrefix(text, "{# "):
		closer = "#}"
	default:
		return 0, "", false
	}
	inside, _, found := strings.Cut(text[2:min(len(text), longestTag)], closer)
	if !found || strings.Contains(inside, text[:2]) || closer != "#}" && strings.Contains(inside, " -t ") {
		return 0, "", false
	}
	first, _, _ := strings.Cut(strings.Trim(inside, "- \t"), " ")
	controls := slices.Contains([]string{"if", "else", "end", "range", "with", "define", "/*"}, first) || strings.Contains(inside, ":=")
	prints = closer == "}}" && !controls || closer == "%>" && strings.HasPrefix(inside, "=")
	return len(inside) + 2 + len(closer), inside, prints
}

// UnknownForTag returns the unknown for what is inside a template's tag. It has
// the last name of the expression that the tag starts with: room for {{ item.room | lower }}.
func UnknownForTag(inside string) string {
	expression, _, _ := strings.Cut(strings.Trim(inside, "=- \t"), " ")
	expression, _, _ = strings.Cut(expression, "|")
	return model.NamedUnknown(expression[strings.LastIndexByte(expression, '.')+1:])
}

func isAloneOnLine(text string, start, end int) bool {
	before := strings.TrimRight(text[:start], " \t")
	return (before == "" || strings.HasSuffix(before, "\n")) && strings.HasPrefix(text[end:], "\n")
}

func isBlank(c byte) bool { return strings.IndexByte(blanks, c) >= 0 }
