package lines

import (
	"bufio"
	"bytes"
	"io"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Text reads a text file as UTF-8, with no byte order mark, and LF for every line end.
func Text(file io.Reader) io.Reader { return UnbufferedText(bufio.NewReaderSize(file, 64<<10)) }

// UnbufferedText is Text without its large buffer, which costs more than it saves on a small file.
func UnbufferedText(file io.Reader) io.Reader {
	return &lineEnds{Reader: transform.NewReader(file, unicode.BOMOverride(transform.Nop))}
}

type lineEnds struct {
	io.Reader
	afterCR bool
}

func (r *lineEnds) Read(b []byte) (int, error) {
	n, err := r.Reader.Read(b)
	if !r.afterCR && bytes.IndexByte(b[:n], '\r') < 0 {
		return n, err
	}
	kept := b[:0]
	for _, c := range b[:n] {
		if c == '\r' {
			kept = append(kept, '\n')
		} else if c != '\n' || !r.afterCR {
			kept = append(kept, c)
		}
		r.afterCR = c == '\r'
	}
	return len(kept), err
}

// FlushBeforeRead returns a reader that flushes w whenever it may have to wait
// for r. Output is then batched, yet a lone line still comes through at once.
func FlushBeforeRead(r io.Reader, w *bufio.Writer) io.Reader { return flushingReader{r, w} }

type flushingReader struct {
	io.Reader
	out *bufio.Writer
}

func (f flushingReader) Read(b []byte) (int, error) {
	if err := f.out.Flush(); err != nil {
		return 0, io.EOF // there is no point in going on, and out keeps the error for its owner
	}
	return f.Reader.Read(b)
}
