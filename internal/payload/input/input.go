// Package input reads a whole payload from a file or from standard input.
package input

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"

	"example.com/mq/internal/mqtt/wire"
)

// PartSize is the size of the parts in which long input is gathered, to be joined at its
// end. Input that is refused has then cost its own size, and not that of a buffer that doubles.
const PartSize = 64 << 10

// ErrTooLarge is in the chain of an error for input that no broker can take.
var ErrTooLarge = errors.New("it is over MQTT's limit of 256 MiB for a message")

// ReadFile returns the contents of a file.
func ReadFile(name string) ([]byte, error) {
	file, err := os.Open(name)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return readAll(name, file)
}

// ReadStdin returns all of standard input. As mosquitto does, it refuses an empty one,
// so that a command that fails before a pipe does not clear a retained message.
func ReadStdin(stdin io.Reader) ([]byte, error) {
	payload, err := readAll("standard input", stdin)
	if err == nil && len(payload) == 0 {
		return nil, errors.New("standard input is empty; -n sends an empty message")
	}
	return payload, err
}

// readAll stops as soon as the input is too large for any broker.
func readAll(name string, r io.Reader) ([]byte, error) {
	var parts [][]byte
	size := 0
	for {
		part, err := io.ReadAll(io.LimitReader(r, PartSize))
		if err != nil {
			return nil, fmt.Errorf("cannot read %s: %w", name, err)
		}
		parts = append(parts, part)
		size += len(part)
		if size >= wire.MaxVarint {
			return nil, fmt.Errorf("cannot read %s: %w", name, ErrTooLarge)
		}
		if len(part) < PartSize {
			return bytes.Join(parts, nil), nil
		}
	}
}
