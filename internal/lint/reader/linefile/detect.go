package linefile

import (
	"iter"
	"strings"

	"example.com/mq/internal/lint/reader"
	"example.com/mq/internal/text/textfile"
)

// Sample returns the masked start of a file whose first setting is one that isFirst accepts,
// given its first word. It reads little of any other file, and none of some that their names rule out.
func Sample(c *reader.Candidate, isFirst func(word string) bool) (masked string, found bool) {
	const glance, sample = 4 << 10, 256 << 10
	if isOtherFormat(c.Name) {
		return "", false
	}
	for line := range strings.Lines(wholeLines(c.Start(glance), glance)) {
		word := firstWord(line)
		if word == "" || word[0] == '#' {
			continue
		}
		if !isFirst(word) && !opensTag(word) {
			return "", false
		}
		break
	}
	return Mask(&textfile.File{Text: wholeLines(c.Start(sample), sample)}).Masked.Text, true
}

func firstWord(line string) string {
	for word := range strings.FieldsSeq(line) {
		return word
	}
	return ""
}

func opensTag(word string) bool {
	for _, b := range brackets {
		if strings.HasPrefix(word, b.open) {
			return true
		}
	}
	return false
}

// wholeLines returns at most size bytes of text, without a last line that is cut short. It keeps one that is the only line.
func wholeLines(text string, size int) string {
	if len(text) < size {
		return text
	}
	if end := strings.LastIndexByte(text[:size], '\n'); end >= 0 {
		return text[:end]
	}
	return text[:size]
}

func isOtherFormat(name reader.Name) bool {
	return name.IsYAML() || name.HasExtension(
		".bin", ".css", ".csv", ".gif", ".gz", ".html", ".ico", ".jpeg", ".jpg", ".lock", ".log", ".map", ".md", ".o", ".pdf",
		".php", ".png", ".pyc", ".rb", ".rst", ".scss", ".sql", ".svg", ".toml", ".ttf", ".webp", ".woff", ".woff2", ".xml", ".zip",
	)
}

// Settings yields the words of each line that is neither blank nor a comment.
func Settings(text string) iter.Seq[[]string] {
	return func(yield func([]string) bool) {
		for line := range strings.Lines(text) {
			line = strings.TrimSpace(line)
			if line != "" && line[0] != '#' && !yield(strings.Fields(line)) {
				return
			}
		}
	}
}
