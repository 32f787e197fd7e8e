// Package linefile has what the readers of files with one setting a line share: a first
// look at a file of any name, and a way to parse one that is a template.
package linefile

import (
	"bytes"
	"sort"
	"strings"

	"example.com/mq/internal/lint/model"
	"example.com/mq/internal/text/textfile"
)

// maskByte fills the place of a tag. It is no blank, so a tag with spaces stays within one word.
const maskByte = 0x1a

// A Template is a file with the tags of Jinja, Go, ERB, envsubst or the like masked,
// so that a parser that knows none of them can read it. A plain file has no tags.
type Template struct {
	// Masked has every byte at the same place as the file. A line that starts with a tag is blank.
	Masked *textfile.File
	// Generated are the lines whose first word the template writes, so that nothing is known of them.
	Generated []textfile.Place

	file    *textfile.File
	tags    []tag
	blanked map[int]bool // by line
}

// Mask finds the tags of a file.
func Mask(file *textfile.File) *Template {
	t := &Template{Masked: file, file: file, tags: findTags(file.Text)}
	if len(t.tags) == 0 {
		return t
	}
	text := []byte(file.Text)
	t.blanked = map[int]bool{}
	for rest := t.tags; len(rest) > 0; {
		count, end := tagsOfLine(file.Text, rest)
		t.maskLine(text, rest[:count], end)
		rest = rest[count:]
	}
	t.Masked = &textfile.File{Path: file.Path, Text: string(text)}
	return t
}

// tagsOfLine counts the tags in the line of the first one, and returns where that line ends.
// A line goes on for as long as a tag in it does.
func tagsOfLine(text string, tags []tag) (count, end int) {
	end = tags[0].start
	for count < len(tags) && tags[count].start <= end {
		if tags[count].end > end {
			end = lineEnd(text, tags[count].end)
		}
		count++
	}
	return count, end
}

func lineEnd(text string, from int) int {
	if length := strings.IndexByte(text[from:], '\n'); length >= 0 {
		return from + length
	}
	return len(text)
}

func (t *Template) maskLine(text []byte, tags []tag, end int) {
	place := t.file.PlaceOf(tags[0].start)
	if strings.TrimSpace(place.Before()) == "" {
		t.blankLine(text, tags, end)
		return
	}
	// What stands between two statements may or may not be written, so it is masked with them.
	first, last := end, 0
	for _, tag := range tags {
		fill(text[tag.start:tag.end], maskByte)
		if tag.isStatement {
			first, last = min(first, tag.start), tag.end
		}
	}
	if last > 0 {
		fill(text[first:last], maskByte)
	}
	// The later lines of a tag hold no setting.
	if firstEnd := lineEnd(t.file.Text, tags[0].start); firstEnd < end {
		fill(text[firstEnd:end], ' ')
	}
}

func (t *Template) blankLine(text []byte, tags []tag, end int) {
	for _, tag := range tags {
		if tag.isStatement {
			fill(text[tag.start:tag.end], ' ')
		}
	}
	place := t.file.PlaceOf(tags[0].start)
	line := text[tags[0].start:end]
	if written := bytes.TrimSpace(line); len(written) > 0 && written[0] != '#' {
		t.Generated = append(t.Generated, place)
	}
	t.blanked[place.Line] = true
	fill(line, ' ')
}

// fill keeps the line ends.
func fill(text []byte, with byte) {
	for i := range text {
		if text[i] != '\n' {
			text[i] = with
		}
	}
}

// StartsWithTag reports whether a line was left blank. The lines before and after it may
// be in different branches of the template.
func (t *Template) StartsWithTag(line int) bool { return t.blanked[line] }

// HasTag reports whether a part of the masked text has a tag.
func HasTag(masked string) bool { return strings.IndexByte(masked, maskByte) >= 0 }

// Unmask takes a part of a line of the masked file. It returns that part of the real file, with an unknown for each tag.
func (t *Template) Unmask(v textfile.Value) textfile.Value {
	v.File = t.file
	if len(t.tags) == 0 || !HasTag(v.Text) {
		return v
	}
	var b strings.Builder
	for rest := v.Text; rest != ""; {
		at := strings.IndexByte(rest, maskByte)
		if at < 0 {
			b.WriteString(rest)
			break
		}
		b.WriteString(rest[:at])
		b.WriteString(model.NamedUnknown(t.nameAt(v.Index() + len(v.Text) - len(rest) + at)))
		rest = strings.TrimLeft(rest[at:], string(rune(maskByte)))
	}
	v.Text = b.String()
	return v
}

func (t *Template) nameAt(index int) string {
	i := sort.Search(len(t.tags), func(i int) bool { return t.tags[i].start >= index })
	if i == len(t.tags) || t.tags[i].start != index {
		return ""
	}
	return t.tags[i].name
}
