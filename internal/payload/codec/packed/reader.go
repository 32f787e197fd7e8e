// Package packed has what CBOR, MessagePack and Avro share: reading within the bounds of
// a payload, and the JSON for keys and numbers that no schema gives a type.
package packed

import (
	"cmp"
	"errors"
	"fmt"

	"example.com/mq/internal/payload/jsonvalue"
)

// ErrTruncated is the error for a payload that stops in the middle of a value.
var ErrTruncated = errors.New("it ends too soon")

// A Reader takes a payload from its start. It never copies or allocates.
type Reader struct {
	Data []byte
	// Offset is how many bytes have been read.
	Offset int
}

// Rest returns what has not been read.
func (r *Reader) Rest() []byte { return r.Data[r.Offset:] }

// Take reads the next n bytes.
func (r *Reader) Take(n uint64) ([]byte, error) {
	if n > uint64(len(r.Rest())) {
		return nil, ErrTruncated
	}
	taken := r.Rest()[:n:n]
	r.Offset += len(taken)
	return taken, nil
}

// Uint reads a big-endian number of so many bytes.
func (r *Reader) Uint(size uint64) (n uint64, err error) {
	digits, err := r.Take(size)
	for _, digit := range digits {
		n = n<<8 | uint64(digit)
	}
	return n, err
}

// Errorf describes a fault that was found at the last byte read.
func (r *Reader) Errorf(format string, args ...any) error {
	return fmt.Errorf("byte %d: %w", r.Offset, fmt.Errorf(format, args...))
}

// End fails unless everything has been read.
func (r *Reader) End() error {
	if len(r.Rest()) > 0 {
		return fmt.Errorf("it is not one value: the first ends at byte %d of %d", r.Offset, len(r.Data))
	}
	return nil
}

// Result returns the JSON of a payload that has been read to its end, or else the first failure.
func (r *Reader) Result(w *jsonvalue.Writer, err error) ([]byte, error) {
	if err := cmp.Or(err, w.Err(), r.End()); err != nil {
		return nil, err
	}
	return w.Result()
}
