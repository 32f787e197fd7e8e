package acl

import (
	"strings"

	"example.com/mq/internal/text/textfile"
)

// A LineKind is what a line in mosquitto's format is, by its first word.
type LineKind byte

// The kinds of line.
const (
	BlankLine LineKind = iota
	CommentLine
	UserLine
	TopicLine
	PatternLine
	InvalidLine
)

// A Line is one line in mosquitto's format, in its parts. Unlike mosquitto,
// mq takes any letter case, tabs for spaces, and an indented comment.
type Line struct {
	Kind LineKind
	// Keyword is the first word, or all of a comment.
	Keyword textfile.Value
	// AccessWord has no text on a user line, nor before a filter that stands alone.
	AccessWord textfile.Value
	// Argument is the name of a user, or a filter.
	Argument textfile.Value
}

// SplitLine returns a line of a file by its number. It may be one that [Line.Check] refuses.
func SplitLine(file *textfile.File, number int) Line {
	place := textfile.Place{File: file, Line: number}
	whole := trimLeft(textfile.Value{Text: strings.TrimRight(place.Source(), blanks), Place: place})
	keyword, rest := cutWord(whole)
	line := Line{Kind: KindOf(keyword.Text), Keyword: keyword, AccessWord: textfile.Value{Place: rest.Place}, Argument: rest}
	if line.Kind == CommentLine {
		line.Keyword, line.Argument.Text = whole, ""
	}
	if word, filter := cutWord(rest); line.IsRule() && filter.Text != "" {
		line.AccessWord, line.Argument = word, filter
	}
	return line
}

// KindOf returns the kind of the line that starts with a word.
func KindOf(word string) LineKind {
	switch strings.ToLower(word) {
	case "":
		return BlankLine
	case "user":
		return UserLine
	case "topic":
		return TopicLine
	case "pattern":
		return PatternLine
	}
	if word[0] == '#' {
		return CommentLine
	}
	return InvalidLine
}

// IsRule reports whether the line grants or denies a filter.
func (l Line) IsRule() bool { return l.Kind == TopicLine || l.Kind == PatternLine }

// Access returns what a rule allows. A filter alone may be read and written.
func (l Line) Access() Access {
	if access, known := AccessNamed(l.AccessWord.Text); known {
		return access
	}
	return Read | Write
}

// AccessNamed returns the access that a word stands for.
func AccessNamed(word string) (access Access, known bool) {
	switch strings.ToLower(word) {
	case "read":
		return Read, true
	case "write":
		return Write, true
	case "readwrite":
		return Read | Write, true
	case "deny":
		return Deny, true
	}
	return Deny, false
}

// Check returns what is wrong with the line. It does not check a filter.
func (l Line) Check() error {
	keyword, word := strings.ToLower(l.Keyword.Text), l.AccessWord.Text
	_, isAccess := AccessNamed(word)
	switch {
	case l.Kind == BlankLine || l.Kind == CommentLine:
		return nil
	case strings.Contains(keyword, ":"):
		// The error does not quote the line, since this may be the password file.
		return l.Keyword.Errorf("a line must start with user, topic or pattern, and no colon")
	case l.Kind == InvalidLine:
		return l.Keyword.Errorf("a line must start with user, topic or pattern, not %.40q", keyword)
	case l.Argument.Text == "":
		return l.Keyword.Errorf("nothing follows %q", keyword)
	case word != "" && !isAccess:
		return l.Keyword.Errorf("%.40q is not read, write, readwrite or deny; a topic with a space needs one of them first", word)
	}
	return nil
}

// isExact reports whether mosquitto reads the line as mq does.
func (l Line) isExact() bool {
	if l.Kind == BlankLine || l.Kind == CommentLine {
		return true
	}
	words := l.Argument.Before()
	return words == strings.ToLower(words) && !strings.Contains(words, "\t")
}

const blanks = " \t"

// cutWord takes a text that starts with a word, and returns what follows without the blanks before it.
func cutWord(text textfile.Value) (word, rest textfile.Value) {
	end := strings.IndexAny(text.Text, blanks)
	if end < 0 {
		end = len(text.Text)
	}
	word, rest = text, text
	word.Text, rest.Text = text.Text[:end], text.Text[end:]
	rest.Offset += end
	return word, trimLeft(rest)
}

func trimLeft(text textfile.Value) textfile.Value {
	trimmed := strings.TrimLeft(text.Text, blanks)
	text.Offset += len(text.Text) - len(trimmed)
	text.Text = trimmed
	return text
}
