package jsonvalue

import (
	"encoding/base64"
	"errors"
	"math"
	"strconv"

	"github.com/go-json-experiment/json/jsontext"
)

// errNotUTF8 is a refusal, since a replacement character would make two strings equal that are not.
var errNotUTF8 = errors.New("it has a string that is not UTF-8")

// A Writer builds one compact JSON value, and puts in the commas. The zero value is ready.
//
// It keeps its first error, and then writes nothing more. A caller that recurses, or that
// loops by a count from the input, must stop once [Writer.Err] is not nil.
type Writer struct {
	text      []byte
	depth     int
	needComma bool
	err       error
}

// Err returns the first failure: a limit, or a string that is not UTF-8.
func (w *Writer) Err() error { return w.err }

// Result returns the JSON, or the first failure.
func (w *Writer) Result() ([]byte, error) {
	if w.err != nil {
		return nil, w.err
	}
	if len(w.text) > MaxSize {
		return nil, ErrTooLarge
	}
	return w.text, nil
}

// startValue reports whether a value of about this size may be written.
func (w *Writer) startValue(size int) bool {
	if w.err == nil && len(w.text)+size > MaxSize {
		w.err = ErrTooLarge
	}
	if w.err != nil {
		return false
	}
	if w.needComma {
		w.text = append(w.text, ',')
	}
	w.needComma = true
	return true
}

func (w *Writer) begin(bracket byte) {
	if w.err == nil && w.depth == MaxDepth {
		w.err = ErrTooDeep
	}
	if w.startValue(1) {
		w.text = append(w.text, bracket)
		w.depth++
		w.needComma = false
	}
}

func (w *Writer) end(bracket byte) {
	if w.err == nil {
		w.text = append(w.text, bracket)
		w.depth--
		w.needComma = true
	}
}

// BeginObject opens an object. Each of its values follows a call of Key.
func (w *Writer) BeginObject() { w.begin('{') }

// EndObject closes an object.
func (w *Writer) EndObject() { w.end('}') }

// BeginArray opens an array.
func (w *Writer) BeginArray() { w.begin('[') }

// EndArray closes an array.
func (w *Writer) EndArray() { w.end(']') }

// Key writes the name of the next member.
func (w *Writer) Key(name string) {
	w.String(name)
	if w.err == nil {
		w.text = append(w.text, ':')
		w.needComma = false
	}
}

// String writes text, which must be UTF-8.
func (w *Writer) String(text string) {
	if !w.startValue(len(text)) {
		return
	}
	quoted, err := jsontext.AppendQuote(w.text, text)
	w.text = quoted
	if err != nil {
		w.err = errNotUTF8
	}
}

// Bytes writes binary data as a string of standard base64, with padding.
func (w *Writer) Bytes(data []byte) {
	if w.startValue(base64.StdEncoding.EncodedLen(len(data))) {
		w.text = append(w.text, '"')
		w.text = base64.StdEncoding.AppendEncode(w.text, data)
		w.text = append(w.text, '"')
	}
}

// Raw writes text that is one compact JSON value already, such as the digits of a big number.
func (w *Writer) Raw(value string) {
	if w.startValue(len(value)) {
		w.text = append(w.text, value...)
	}
}

// Null writes null.
func (w *Writer) Null() { w.Raw("null") }

// Bool writes true or false.
func (w *Writer) Bool(b bool) { w.Raw(strconv.FormatBool(b)) }

// Int writes a number with all its digits.
func (w *Writer) Int(n int64) {
	if w.startValue(1) {
		w.text = strconv.AppendInt(w.text, n, 10)
	}
}

// Uint writes a number with all its digits.
func (w *Writer) Uint(n uint64) {
	if w.startValue(1) {
		w.text = strconv.AppendUint(w.text, n, 10)
	}
}

// Float writes the shortest number that reads back as f in so many bits, 32 or 64. What JSON has
// no number for becomes the string "NaN", "Infinity" or "-Infinity", as in Protobuf's mapping.
func (w *Writer) Float(f float64, bits int) {
	switch {
	case math.IsNaN(f):
		w.String("NaN")
	case math.IsInf(f, 1):
		w.String("Infinity")
	case math.IsInf(f, -1):
		w.String("-Infinity")
	case w.startValue(1):
		w.text = jsontext.AppendFloat(w.text, f, bits)
	}
}
