// Package textfile reads the files that people write for mq, and names places in them.
package textfile

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"sync"

	"example.com/mq/internal/text/lines"
)

// MaxSize is the largest file that is read, in bytes.
const MaxSize = 8 << 20

// A File is text in UTF-8, with LF line ends and no byte order mark. Several goroutines may use it at once.
type File struct {
	Path string
	Text string

	// These are filled in on demand, so that a place costs little even in a file that is one long line.
	split           sync.Once
	lines           []string
	lineStarts      []int
	characterStarts sync.Map // of []int32, by line
}

// Read reads a file, and refuses it as soon as it is over [MaxSize].
func Read(path string) (*File, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	info, err := f.Stat()
	if err != nil {
		return nil, err
	}
	return read(path, f, min(info.Size(), MaxSize))
}

// From is Read for a stream.
func From(path string, r io.Reader) (*File, error) { return read(path, r, 0) }

func read(path string, r io.Reader, expectedSize int64) (*File, error) {
	text := bytes.NewBuffer(make([]byte, 0, expectedSize+bytes.MinRead))
	_, err := text.ReadFrom(io.LimitReader(lines.UnbufferedText(r), MaxSize+1))
	if err != nil {
		return nil, err
	}
	if text.Len() > MaxSize {
		return nil, fmt.Errorf("%s is over the limit of %d MiB", path, MaxSize>>20)
	}
	return &File{Path: path, Text: text.String()}, nil
}

// Lines returns the lines without their ends.
func (f *File) Lines() []string {
	f.split.Do(f.splitLines)
	return f.lines
}

func (f *File) splitLines() {
	f.lines = strings.Split(f.Text, "\n")
	f.lineStarts = make([]int, len(f.lines))
	for i := 1; i < len(f.lines); i++ {
		f.lineStarts[i] = f.lineStarts[i-1] + len(f.lines[i-1]) + 1
	}
}

// A Place is a position in a file. Line and Offset count from 1 and 0, and
// Offset is in bytes from the start of the line.
type Place struct {
	File         *File
	Line, Offset int
}

// PlaceOf returns the place of a byte of the text.
func (f *File) PlaceOf(offset int) Place {
	f.split.Do(f.splitLines)
	line, _ := slices.BinarySearch(f.lineStarts, offset+1)
	return Place{f, line, offset - f.lineStarts[line-1]}
}

// Index is the reverse of [File.PlaceOf].
func (p Place) Index() int {
	if p.Line < 1 || p.Line > len(p.File.Lines()) {
		return len(p.File.Text)
	}
	return p.File.lineStarts[p.Line-1] + len(p.Before())
}

// PlaceAt is the reverse of [Place.Column].
func (f *File) PlaceAt(line, column int) Place {
	starts := f.characters(line)
	return Place{f, line, int(starts[min(column, len(starts))-1])}
}

// Column counts characters from 1.
func (p Place) Column() int {
	before, _ := slices.BinarySearch(p.File.characters(p.Line), int32(len(p.Before())))
	return before + 1
}

// characters returns the offset of each character of a line, and then of its end.
func (f *File) characters(line int) []int32 {
	if known, found := f.characterStarts.Load(line); found {
		return known.([]int32)
	}
	var starts []int32
	for offset := range (Place{File: f, Line: line}).Source() + "\n" {
		starts = append(starts, int32(offset))
	}
	f.characterStarts.Store(line, starts)
	return starts
}

// Source returns the line that the place is in.
func (p Place) Source() string {
	if all := p.File.Lines(); p.Line >= 1 && p.Line <= len(all) {
		return all[p.Line-1]
	}
	return ""
}

// Before returns the part of the line that comes before the place.
func (p Place) Before() string { return p.Source()[:min(p.Offset, len(p.Source()))] }

// Errorf returns an error that starts with the place.
func (p Place) Errorf(format string, args ...any) error {
	return fmt.Errorf("%s, line %d: %w", p.File.Path, p.Line, fmt.Errorf(format, args...))
}

// A Value is text that was read from a place.
type Value struct {
	Text string
	Place
}

// At returns the place of byte number offset in the value, if the line has the
// value as it is, perhaps in quotes. Otherwise it is the place of the whole.
func (v Value) At(offset int) Place {
	p := v.Place
	rest := v.Source()[len(v.Before()):]
	for skip := range min(2, len(rest)) {
		if strings.HasPrefix(rest[skip:], v.Text) && (skip == 0 || rest[0] == '"' || rest[0] == '\'') {
			p.Offset += skip + offset
			break
		}
	}
	return p
}
