package jsonvalue_test

import (
	"encoding/json"
	"errors"
	"math"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"example.com/mq/internal/payload/jsonvalue"
)

func TestParseKeepsOrderAndDigits(t *testing.T) {
	got, err := jsonvalue.Parse([]byte("\uFEFF{\"z\": [18446744073709551617, 1.10, null],\r\n \"a\": {}, \"z\": true}\r\n"))
	want := jsonvalue.Object{
		{Name: "z", Value: []any{json.Number("18446744073709551617"), json.Number("1.10"), nil}},
		{Name: "a", Value: jsonvalue.Object{}},
		{Name: "z", Value: true},
	}
	if diff := cmp.Diff(any(want), got); diff != "" || err != nil {
		t.Errorf("%v\n%s", err, diff)
	}
}

func TestRefusalsNameTheCause(t *testing.T) {
	deep := strings.Repeat("[", jsonvalue.MaxDepth+1) + strings.Repeat("]", jsonvalue.MaxDepth+1)
	for text, want := range map[string]string{
		"":         "it is empty",
		`{"a":`:    "ends too soon",
		`{"a":x}`:  "byte 6",
		"1 2":      "more follows byte 1",
		"\"\xff\"": "invalid UTF-8",
		deep:       "more than 256 deep",
	} {
		_, parseErr := jsonvalue.ParseMaps([]byte(text))
		_, compactErr := jsonvalue.Compact([]byte(text))
		for _, err := range []error{parseErr, compactErr} {
			if err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("%.20q: got %v, want %q", text, err, want)
			}
		}
	}
	if _, err := jsonvalue.Parse([]byte(deep[1 : len(deep)-1])); err != nil {
		t.Errorf("at the limit: %v", err)
	}
}

func TestWriter(t *testing.T) {
	var w jsonvalue.Writer
	w.BeginObject()
	w.Key("a\n<")
	w.BeginArray()
	w.Int(math.MinInt64)
	w.Uint(math.MaxUint64)
	w.Float(float64(float32(21.1)), 32)
	w.Float(math.Inf(-1), 64)
	w.Bytes([]byte{0xff})
	w.BeginObject()
	w.EndObject()
	w.EndArray()
	w.Key("b")
	w.Null()
	w.EndObject()
	got, err := w.Result()
	const want = `{"a\n<":[-9223372036854775808,18446744073709551615,21.1,"-Infinity","/w==",{}],"b":null}`
	if string(got) != want || err != nil {
		t.Errorf("got %s, %v", got, err)
	}
}

func TestWriterStopsAtItsLimits(t *testing.T) {
	var deep, large jsonvalue.Writer
	for range jsonvalue.MaxDepth + 1 {
		deep.BeginArray()
	}
	if !errors.Is(deep.Err(), jsonvalue.ErrTooDeep) {
		t.Errorf("got %v", deep.Err())
	}
	large.Bytes(make([]byte, jsonvalue.MaxSize))
	if !errors.Is(large.Err(), jsonvalue.ErrTooLarge) {
		t.Errorf("got %v", large.Err())
	}
}

// What Compact takes, encoding/json takes too, and the parsers agree.
func FuzzCompact(f *testing.F) {
	f.Add([]byte(` {"a": [1e3, "\u00e9"], "a": null} `))
	f.Fuzz(func(t *testing.T, text []byte) {
		compact, err := jsonvalue.Compact(text)
		_, parseErr := jsonvalue.Parse(text)
		_, fieldsErr := jsonvalue.ParseFields(text, []string{"a"})
		if (err == nil) != (parseErr == nil) || (err == nil) != (fieldsErr == nil) || err == nil && !json.Valid(compact) {
			t.Errorf("%q gave %q and %v, but Parse %v", text, compact, err, parseErr)
		}
	})
}
