// Package jsonfield reads single values of parsed JSON as Protobuf's JSON mapping has them,
// and names the path of a wrong one. Sparkplug's values follow the same rules.
package jsonfield

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"math"
	"strconv"
	"strings"

	"example.com/mq/internal/payload/jsonvalue"
)

// Wrong returns the error for a value that is not what is wanted.
func Wrong(value any, wanted string) error {
	return fmt.Errorf("%s is not %s", jsonvalue.Describe(value, 60), wanted)
}

func as[T any](value any, wanted string) (T, error) {
	typed, ok := value.(T)
	if !ok {
		return typed, Wrong(value, wanted)
	}
	return typed, nil
}

// Object reads an object.
func Object(value any) (jsonvalue.Object, error) { return as[jsonvalue.Object](value, "an object") }

// Array reads an array.
func Array(value any) ([]any, error) { return as[[]any](value, "an array") }

// Each reads an array, and visits its elements until one fails.
func Each(value any, visit func(element any) error) error {
	elements, err := Array(value)
	for i := 0; i < len(elements) && err == nil; i++ {
		err = At(i, visit(elements[i]))
	}
	return err
}

// String reads a string.
func String(value any) (string, error) { return as[string](value, "a string") }

// Bool reads true as 1 and false as 0.
func Bool(value any) (uint64, error) {
	isTrue, err := as[bool](value, "true or false")
	if isTrue {
		return 1, nil
	}
	return 0, err
}

// Bytes reads base64 in the standard or the URL alphabet, with or without padding.
func Bytes(value any) (string, error) {
	text, isString := value.(string)
	encoding := base64.StdEncoding
	if strings.ContainsAny(text, "-_") {
		encoding = base64.URLEncoding
	}
	data, err := encoding.WithPadding(base64.NoPadding).DecodeString(strings.TrimRight(text, "=\r\n"))
	if !isString || err != nil {
		return "", Wrong(value, "a string of base64")
	}
	return string(data), nil
}

// numberText returns the text of a number, which may be in a string.
func numberText(value any) (text string, ok bool) {
	switch v := value.(type) {
	case json.Number:
		return string(v), true
	case string:
		isBare := v != "" && strings.Trim(v, "0123456789+-.eE") == ""
		return v, isBare && json.Valid([]byte(v))
	}
	return "", false
}

// Float reads a number, "NaN", "Infinity" or "-Infinity", and returns its IEEE 754 form of 32 or 64 bits.
func Float(value any, bits int) (uint64, error) {
	text, ok := numberText(value)
	if !ok && text != "NaN" && text != "Infinity" && text != "-Infinity" {
		return 0, Wrong(value, "a number")
	}
	f, err := strconv.ParseFloat(text, bits)
	switch {
	case err != nil:
		return 0, Wrong(value, fmt.Sprintf("in the range of a %d-bit float", bits))
	case bits == 32:
		return uint64(math.Float32bits(float32(f))), nil
	case math.IsNaN(f):
		return 0x7ff8 << 48, nil // Go's own NaN has another bit set
	}
	return math.Float64bits(f), nil
}

// Int reads a whole number that fits in so many bits with a sign.
func Int(value any, bits int) (int64, error) {
	n, err := strconv.ParseInt(wholeDigits(value), 10, bits)
	if err != nil {
		most := int64(math.MaxInt64) >> (64 - bits)
		return 0, Wrong(value, fmt.Sprintf("a whole number from %d to %d", -most-1, most))
	}
	return n, nil
}

// Uint reads a whole number that fits in so many bits with no sign.
func Uint(value any, bits int) (uint64, error) {
	n, err := strconv.ParseUint(wholeDigits(value), 10, bits)
	if err != nil {
		return 0, Wrong(value, fmt.Sprintf("a whole number from 0 to %d", uint64(math.MaxUint64)>>(64-bits)))
	}
	return n, nil
}

// wholeDigits writes a number such as 1.5e3 as plain digits, exactly. It returns "" for
// what is not a whole number, or is far too large for 64 bits.
func wholeDigits(value any) string {
	text, ok := numberText(value)
	if !ok {
		return ""
	}
	unsigned := strings.TrimPrefix(text, "-")
	sign := text[:len(text)-len(unsigned)]
	mantissa, exponentText, hasExponent := strings.Cut(strings.ToLower(unsigned), "e")
	whole, fraction, _ := strings.Cut(mantissa, ".")
	digits := strings.TrimLeft(whole+fraction, "0")
	if digits == "" {
		return "0"
	}
	var exponent int64
	if hasExponent {
		exponent, _ = strconv.ParseInt(exponentText, 10, 32) // out of range, it gives the nearest limit
	}
	significant := strings.TrimRight(digits, "0")
	zeros := exponent + int64(len(digits)-len(significant)-len(fraction))
	if zeros < 0 || zeros > 20 {
		return ""
	}
	return sign + significant + strings.Repeat("0", int(zeros))
}
