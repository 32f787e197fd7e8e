// Package jsonvalue reads and writes the JSON that stands for a payload in every format.
// It keeps the order of members and the digits of numbers, and applies the limits that
// all codecs share.
package jsonvalue

import (
	"errors"
	"fmt"
	"io"
)

const (
	// MaxDepth is how many arrays and objects may be open at once.
	MaxDepth = 256
	// MaxSize is the most bytes that a payload may have once it is decompressed, or written as JSON.
	MaxSize = 64 << 20
)

var (
	// ErrTooDeep is the refusal of a value past [MaxDepth].
	ErrTooDeep = fmt.Errorf("it is nested more than %d deep, which is mq's limit", MaxDepth)
	// ErrTooLarge is the refusal of a value past [MaxSize].
	ErrTooLarge = fmt.Errorf("it comes to more than %d MiB, which is mq's limit", MaxSize>>20)
)

// IsPastLimit reports whether err is the refusal of a value for its depth or size.
func IsPastLimit(err error) bool { return errors.Is(err, ErrTooDeep) || errors.Is(err, ErrTooLarge) }

// ReadAll reads what a decompressor gives, and stops with [ErrTooLarge] once that is past
// [MaxSize]. earlier is how many bytes the same payload has given before.
func ReadAll(r io.Reader, earlier int) ([]byte, error) {
	room := MaxSize - earlier
	content, err := io.ReadAll(io.LimitReader(r, int64(room)+1))
	if err == nil && len(content) > room {
		return nil, ErrTooLarge
	}
	return content, err
}
