// Package jsonvalue reads and writes the JSON that stands for a payload in every format.
// It keeps the order of members and the digits of numbers, and applies the limits that
// all codecs share.
package jsonvalue

import "fmt"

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
