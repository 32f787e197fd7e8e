package lines_test

import (
	"errors"
	"io"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"example.com/mq/internal/text/lines"
	"example.com/mq/pkg/match"
)

func read(r io.Reader) []lines.Line { return slices.Collect(lines.FromFile("f", r, nil).All()) }

func TestFilesAsPeopleSaveThem(t *testing.T) {
	want := []lines.Line{{"a/é ", 1}, {"b", 3}}
	for name, file := range map[string]string{
		"clean":            "a/é \n\nb\n",
		"no final newline": "a/é \n\nb",
		"CRLF":             "a/é \r\n\r\nb\r\n\r\n",
		"CR":               "a/é \r\rb\r",
		"BOM":              "\ufeffa/é \n\nb\n",
		"UTF-16":           "\xff\xfea\x00/\x00\xe9\x00 \x00\r\x00\n\x00\r\x00\n\x00b\x00",
	} {
		for _, r := range []io.Reader{strings.NewReader(file), iotest.OneByteReader(strings.NewReader(file))} {
			if got := read(r); !slices.Equal(got, want) {
				t.Errorf("%s: %+v", name, got)
			}
		}
	}
}

func TestBadBytesAreKeptForTheErrorMessage(t *testing.T) {
	if got := read(strings.NewReader("\ufeffa\xff\x00\n")); !slices.Equal(got, []lines.Line{{"a\xff\x00", 1}}) {
		t.Errorf("%+v", got)
	}
}

func TestLongLines(t *testing.T) {
	for _, length := range []int{match.MaxLength, match.MaxLength + 1, match.MaxLength + 2, 1 << 20} {
		got := read(strings.NewReader("first\n" + strings.Repeat("a", length) + "\r\nlast\n"))
		if len(got) != 3 || got[2] != (lines.Line{Text: "last", Number: 3}) {
			t.Fatalf("a line of %d bytes disturbed its neighbours: %d lines", length, len(got))
		}
		if valid := match.CheckTopic(got[1].Text) == nil; valid != (length == match.MaxLength) || len(got[1].Text) > 3*match.MaxLength {
			t.Errorf("a line of %d bytes came out as %d", length, len(got[1].Text))
		}
	}
}

func TestReadError(t *testing.T) {
	list := lines.FromFile("f", iotest.ErrReader(io.ErrClosedPipe), nil)
	if got := slices.Collect(list.All()); got != nil || !errors.Is(list.Err(), io.ErrClosedPipe) {
		t.Errorf("%+v, %v", got, list.Err())
	}
}
