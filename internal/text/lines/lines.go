// Package lines reads lists of topics and filters, one a line, as people save them.
package lines

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"iter"
	"strings"
	"unsafe"

	"example.com/mq/pkg/match"
)

// A Line is one entry of a list.
type Line struct {
	Text   string
	Number int // from 1, or 0 when the entry is a command-line argument
}

// A List is a source of lines.
type List struct {
	name string
	args []string
	file io.Reader
	warn func(format string, args ...any)
	err  error
}

// FromArgs returns the list of some command-line arguments, exactly as they are.
func FromArgs(args []string) *List { return &List{args: args} }

// FromFile returns the list in a file. A byte order mark and empty lines are left
// out, and any kind of line end will do. A space at the end of a line may or may
// not be meant, so it is kept, and warn is called for the first such line.
func FromFile(name string, file io.Reader, warn func(format string, args ...any)) *List {
	return &List{name: name, file: file, warn: warn}
}

// IsStream reports whether the list comes from a file, which may never end.
func (l *List) IsStream() bool { return l.file != nil }

// Locate adds a line's place to an error about it.
func (l *List) Locate(line Line, err error) error {
	if line.Number == 0 {
		return err
	}
	return fmt.Errorf("%s, line %d: %w", l.name, line.Number, err)
}

// Err returns the error that ended [List.All] early, if any.
func (l *List) Err() error { return l.err }

// All yields the lines, in constant memory. One that is far too long for MQTT
// is cut to a length that is still too long.
func (l *List) All() iter.Seq[Line] {
	return func(yield func(Line) bool) {
		for block := range l.Blocks {
			for line, found := block.Next(); found; line, found = block.Next() {
				line.Text = strings.Clone(line.Text)
				if !yield(line) {
					return
				}
			}
		}
	}
}

// A Block is a run of whole lines, or one argument. It lets a caller check many lines
// at once, without copying them. Its text, and that of its lines, is overwritten by
// the next block.
type Block struct {
	Text     string // what Next has not taken yet
	number   int    // of the last line taken
	argument bool
}

// Next takes the next line.
func (b *Block) Next() (line Line, found bool) {
	if b.argument {
		line.Text = b.Text
		b.Text, b.argument = "", false
		return line, true
	}
	for b.Text != "" {
		text := b.Text
		if end := strings.IndexByte(text, '\n'); end >= 0 {
			text, b.Text = text[:end], text[end+1:]
		} else {
			b.Text = ""
		}
		b.number++
		if text != "" {
			return Line{text, b.number}, true
		}
	}
	return line, false
}

// SkipTo drops the lines before the next one that holds text.
func (b *Block) SkipTo(text string) {
	if b.argument {
		return
	}
	start := len(b.Text)
	if at := strings.Index(b.Text, text); at >= 0 {
		start = strings.LastIndexByte(b.Text[:at], '\n') + 1
	}
	b.number += strings.Count(b.Text[:start], "\n")
	b.Text = b.Text[start:]
}

// Blocks yields the list in blocks. The caller takes all the lines of each.
func (l *List) Blocks(yield func(*Block) bool) {
	if l.file != nil {
		l.scan(yield)
		return
	}
	for _, arg := range l.args {
		if !yield(&Block{Text: arg, argument: true}) {
			return
		}
	}
}

func (l *List) scan(yield func(*Block) bool) {
	const longest = match.MaxLength + 1
	scanner := bufio.NewScanner(Text(l.file))
	scanner.Buffer(make([]byte, 2*longest), 2*longest)
	skipping := false // the rest of a line that was too long, and has been cut
	scanner.Split(func(data []byte, atEOF bool) (int, []byte, error) {
		switch end := bytes.LastIndexByte(data, '\n') + 1; {
		case skipping && end == 0:
			return len(data), nil, nil
		case skipping:
			skipping = false
			return end, data[bytes.IndexByte(data, '\n')+1 : end], nil
		case end > 0:
			return end, data[:end], nil
		case len(data) >= longest || atEOF && len(data) > 0:
			skipping = true
			return len(data), data, nil
		}
		return 0, nil, nil
	})
	var block Block
	for scanner.Scan() {
		block.Text = unsafe.String(unsafe.SliceData(scanner.Bytes()), len(scanner.Bytes()))
		if at := strings.Index(block.Text, " \n"); at >= 0 && l.warn != nil {
			number := block.number + strings.Count(block.Text[:at], "\n") + 1
			l.warn("%s, line %d ends with a space, which MQTT counts as part of the name", l.name, number)
			l.warn = nil
		}
		if !yield(&block) {
			return
		}
	}
	if err := scanner.Err(); err != nil {
		l.err = fmt.Errorf("cannot read %s: %w", l.name, err)
	}
}

// Filters parses a list of filters, and passes each fault to report. In a file,
// "# " starts a comment, which no filter can; a lone # is the filter.
func (l *List) Filters(report func(error)) []match.Filter { return l.FiltersBy(match.Parse, report) }

// FiltersBy is Filters with another broker's rules.
func (l *List) FiltersBy(parse func(string) (match.Filter, error), report func(error)) (filters []match.Filter) {
	for line := range l.All() {
		if l.IsStream() && strings.HasPrefix(line.Text, "# ") {
			continue
		}
		if f, err := parse(line.Text); err != nil {
			report(l.Locate(line, err))
		} else {
			filters = append(filters, f)
		}
	}
	if l.err != nil {
		report(l.err)
	}
	return filters
}
