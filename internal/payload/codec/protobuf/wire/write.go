package wire

import (
	"encoding/binary"
	"math/bits"
)

// A Writer builds a message. The zero value is ready.
//
// A nested message follows its length, which is known only at its end. The lengths are
// kept aside and put in by [Writer.Result], so that deep nesting moves no byte twice.
type Writer struct {
	data    []byte
	lengths []length
	// aside is the size of the lengths that are complete.
	aside int
}

type length struct{ offset, value int }

func (w *Writer) tag(number int32, t Type) {
	w.data = binary.AppendUvarint(w.data, uint64(number)<<3|uint64(t))
}

// Number writes a field that is a varint or fixed bits.
func (w *Writer) Number(number int32, t Type, value uint64) {
	w.tag(number, t)
	w.Element(t, value)
}

// Element writes a number with no tag, as in a packed field.
func (w *Writer) Element(t Type, value uint64) {
	switch t {
	case Fixed32:
		w.data = binary.LittleEndian.AppendUint32(w.data, uint32(value))
	case Fixed64:
		w.data = binary.LittleEndian.AppendUint64(w.data, value)
	default:
		w.data = binary.AppendUvarint(w.data, value)
	}
}

// Text writes a field of bytes.
func (w *Writer) Text(number int32, text string) {
	w.Number(number, Bytes, uint64(len(text)))
	w.data = append(w.data, text...)
}

// Nested writes a field of type [Bytes] or [Group] that holds what body writes, and returns body's error.
func (w *Writer) Nested(number int32, t Type, body func() error) error {
	w.tag(number, t)
	if t == Group {
		defer w.tag(number, groupEnd)
		return body()
	}
	index, before := len(w.lengths), w.size()
	w.lengths = append(w.lengths, length{offset: len(w.data)})
	err := body()
	size := w.size() - before
	w.lengths[index].value = size
	w.aside += (bits.Len(uint(size)|1) + 6) / 7
	return err
}

// UnlessEmpty is [Writer.Nested] for bytes that are left out if body writes none.
func (w *Writer) UnlessEmpty(number int32, body func() error) error {
	before := *w
	err := w.Nested(number, Bytes, body)
	if w.lengths[len(before.lengths)].value == 0 {
		*w = Writer{w.data[:len(before.data)], w.lengths[:len(before.lengths)], before.aside}
	}
	return err
}

func (w *Writer) size() int { return len(w.data) + w.aside }

// Result returns the message.
func (w *Writer) Result() []byte {
	message := make([]byte, 0, w.size())
	copied := 0
	for _, l := range w.lengths {
		message = append(message, w.data[copied:l.offset]...)
		message = binary.AppendUvarint(message, uint64(l.value))
		copied = l.offset
	}
	return append(message, w.data[copied:]...)
}
