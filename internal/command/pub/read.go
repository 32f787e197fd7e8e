package pub

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"

	"example.com/mq/internal/mqtt/wire"
	"example.com/mq/pkg/client"
)

// Long input is gathered in parts and joined at its end. So what is refused has
// cost its own size, and not that of a buffer that doubles.
const partSize = 64 << 10

var errTooLarge = errors.New("it is over MQTT's limit of 256 MiB for a message")

// ReadAll reads a whole payload, and stops as soon as it is too large for any broker.
func ReadAll(name string, r io.Reader) ([]byte, error) {
	var parts [][]byte
	for size := 0; size < wire.MaxVarint; {
		part, err := io.ReadAll(io.LimitReader(r, partSize))
		if err != nil {
			return nil, fmt.Errorf("cannot read %s: %w", name, err)
		}
		parts, size = append(parts, part), size+len(part)
		if len(part) < partSize && size < wire.MaxVarint {
			return bytes.Join(parts, nil), nil
		}
	}
	return nil, fmt.Errorf("cannot read %s: %w", name, errTooLarge)
}

// A gauge is given one line in parts, and returns the fewest bytes that its message can have.
type gauge func(part []byte) int

// A lineReader reads lines that may be of any length, up to what the broker takes.
type lineReader struct {
	in       *bufio.Reader
	limit    Limit
	newGauge func() gauge
}

// each passes on every line, without its newline, and yields the error if reading fails.
func (r *lineReader) each(yield func(Item) bool, take func(number int, line []byte) bool) {
	for number := 1; ; number++ {
		line, err := r.next()
		atEnd := errors.Is(err, io.EOF)
		if err != nil && !atEnd { // what was read is only the start of a line
			yield(Item{Line: number, Err: err})
			return
		}
		if atEnd && len(line) == 0 || !take(number, bytes.TrimSuffix(line, []byte("\n"))) || atEnd {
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
		size, limit := leastSize(part), r.limit()
		if size > limit {
			return nil, errTooLong(limit)
		}
		parts = append(parts, bytes.Clone(part))
		part, err = r.in.ReadSlice('\n')
	}
	return bytes.Join(append(parts, part), nil), err
}

func errTooLong(limit int) error {
	if limit >= wire.MaxVarint {
		return errTooLarge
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
