package pub

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"

	"example.com/mq/internal/mqtt/wire"
	"example.com/mq/internal/payload/input"
	"example.com/mq/pkg/client"
)

// A gauge is given one line in parts, and returns the fewest bytes that its message can have.
type gauge func(part []byte) int

func newLengthGauge() gauge {
	size := 0
	return func(part []byte) int {
		size += len(part)
		return size
	}
}

// A lineReader reads lines that may be of any length, up to what checkSize allows.
type lineReader struct {
	in        *bufio.Reader
	checkSize func(size int) error
	newGauge  func() gauge
}

// each passes on every line, without its newline, and yields the error if reading fails.
func (r *lineReader) each(yield func(item) bool, take func(number int, line []byte) bool) {
	for number := 1; ; number++ {
		line, err := r.next()
		atEnd := errors.Is(err, io.EOF)
		if err != nil && !atEnd { // what was read is only the start of a line
			yield(item{Line: number, Err: err})
			return
		}
		if atEnd && len(line) == 0 {
			return
		}
		more := take(number, bytes.TrimSuffix(line, []byte("\n")))
		if !more || atEnd {
			return
		}
	}
}

// next returns a line that is valid until the next call.
func (r *lineReader) next() ([]byte, error) {
	part, err := r.in.ReadSlice('\n')
	if !errors.Is(err, bufio.ErrBufferFull) {
		return part, err
	}
	var parts [][]byte
	leastSize := r.newGauge()
	for errors.Is(err, bufio.ErrBufferFull) {
		if err := r.checkSize(leastSize(part)); err != nil {
			return nil, err
		}
		parts = append(parts, bytes.Clone(part))
		part, err = r.in.ReadSlice('\n')
	}
	return bytes.Join(append(parts, part), nil), err
}

// check refuses a message that the broker would.
func (current sizeLimit) check(size int) error {
	limit := current()
	switch {
	case size <= limit:
		return nil
	case limit >= wire.MaxVarint:
		return input.ErrTooLarge
	}
	return &tooLongError{client.RefusedError{Op: client.OpPublish, Code: byte(wire.PacketTooLarge)}, limit}
}

// A tooLongError is the refusal that a line would get, were it read to its end.
type tooLongError struct {
	refusal client.RefusedError
	limit   int
}

func (e *tooLongError) Error() string {
	return fmt.Sprintf("it is too long for the broker, whose limit for a packet is %d bytes; each message needs a line of its own", e.limit)
}

func (e *tooLongError) Unwrap() error { return &e.refusal }
