package protobuf_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"math/rand/v2"
	"strings"
	"testing"

	"example.com/mq/internal/payload/codec/protobuf"
	"example.com/mq/internal/payload/codec/protobuf/wire"
	"example.com/mq/internal/payload/jsonvalue"
)

var files = []string{"three.proto", "two.proto", "editions.proto"}

func everything(t testing.TB, file string) *protobuf.Codec {
	return open(t, "testdata/"+file, "Everything")
}

func expectError(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("got %v, want an error with %s", err, want)
	}
}

func TestRandomMessagesAgreeWithGo(t *testing.T) {
	for _, file := range files {
		t.Run(file, func(t *testing.T) {
			o, random := newOracle(t, file), rand.New(rand.NewPCG(17, 2))
			for _, c := range []*protobuf.Codec{everything(t, file), open(t, o.writeSet(t), "Everything")} {
				for range 60 {
					o.compare(t, c, random)
				}
			}
		})
	}
}

// oddPayloads are valid for three.proto, but no encoder of that schema writes them.
var oddPayloads = map[string]string{
	"\x28\x01\x28\x00":                                     `{}`,
	"\x28\x80\x80\x80\x80\x10":                             `{}`,
	"\x28\x01\xf8\x7f\x01":                                 `{"oneInt32":1}`,
	"\xc8\x01\x01\x28\x09\xca\x01\x02\x02\x03":             `{"oneInt32":9,"manyInt32":[1,2,3]}`,
	"\xca\x01\x00":                                         `{}`,
	"\xc2\x02\x02\x01\x02":                                 `{"notPacked":[-1,1]}`,
	"\xa2\x03\x02\x08\x01\xa2\x03\x02\x10\x02":             `{"part":{"x":1,"y":2}}`,
	"\xa2\x03\x02\x08\x01\x90\x03\x00\xa2\x03\x02\x10\x02": `{"part":{"y":2}}`,
	"\xe2\x03\x00\xea\x03\x00":                             `{"byName":{"":{}},"byLong":{"0":"NONE"}}`,
	"\xf2\x03\x05\x12\x01a\x08\x01\xf2\x03\x02\x08\x02":    `{"byFlag":{"true":""}}`,
}

func TestOddPayloads(t *testing.T) {
	o, c := newOracle(t, "three.proto"), everything(t, "three.proto")
	for payload, want := range oddPayloads {
		got, err := c.Decode([]byte(payload))
		if err != nil || string(got) != want {
			t.Errorf("%x: got %s, %v, want %s", payload, got, err, want)
		}
		standard, err := o.decode([]byte(payload))
		check(t, err)
		expectSameJSON(t, []byte(want), standard)
	}
}

func TestBadPayloads(t *testing.T) {
	for _, c := range []struct{ file, payload, want string }{
		{"three.proto", `{"a":1}`, "damaged, or not Protobuf"},
		{"three.proto", "\x28\x01\x4a\x05a", "the field at byte 3 is cut short"},
		{"three.proto", "\xaa\x01\x03abc", "the field at byte 1 is cut short"},
		{"three.proto", "\x00\x00", "no valid field number"},
		{"three.proto", "\x2c", "ends a group that is not open"},
		{"three.proto", "\x28" + strings.Repeat("\x80", 10) + "\x00", "more than 10 bytes"},
		{"three.proto", "\xf8\x7f\x01", "it has none of the fields of test.three.Everything"},
		{"three.proto", "\x28\x01\xea\x02\x02\x0a\x00", ".parts[0].x: field 1 of test.three.Everything.Part has the type int32, but the payload has bytes"},
		{"three.proto", "\x4a\x01\xff", ".oneString: it has a string that is not UTF-8"},
		{"three.proto", "\xb2\x04\x05\x0a\x03a/B", `.knownAny: the Any holds a "B", which the schema lacks`},
		{"three.proto", "\xba\x04\x0d\x08\x01\x10\xff\xff\xff\xff\xff\xff\xff\xff\xff\x01", "Duration of 1 seconds and -1 nanoseconds"},
		{"three.proto", "\xea\x04\x07\x08\x80\x80\x80\x80\x80\x40", "Timestamp of 2199023255552 seconds"},
		{"three.proto", "\xca\x04\x04\x0a\x02aB", `the path "aB"`},
		{"two.proto", "\x12\x00", ".id: it is missing, and test.two.Everything requires it"},
		{"two.proto", "\x08\x01\x3b\x08\x01\x44", "ends a group that is not open"},
	} {
		_, err := everything(t, c.file).Decode([]byte(c.payload))
		expectError(t, err, c.want)
	}
}

func TestClosedEnums(t *testing.T) {
	c := everything(t, "editions.proto")
	text, err := c.Decode([]byte("\x1a\x00\x38\x09"))
	check(t, err)
	expectSameJSON(t, text, []byte(`{"needed":"","closed":9}`))
	_, err = c.Encode(text)
	expectError(t, err, ".closed: 9 is not a value of test.editions.Closed; use FIVE or SIX")
}

// otherSpellings are JSON for three.proto that a parser takes, and no printer writes.
var otherSpellings = []string{
	`{"one_int32":"-12","oneUint32":1.5e3,"oneSint32":100e-2,"oneFixed32":-0,"oneInt64":9007199254740993,"oneUint64":"1.8446744073709551615e19"}`,
	`{"oneFloat":"1.5","oneDouble":"-Infinity","manyDouble":["NaN",-0.0,1e-400]}`,
	`{"manyBytes":["_-8","/+8=","YQ",""]}`,
	`{"oneColor":1,"manyColor":["CRIMSON",-1,9],"manyInt32":[]}`,
	`{"oneInt32":null,"child":null,"parts":null,"byName":null,"knownValue":null,"text":null,"number":0,"knownInt32Value":null}`,
	`{"nothing":null,"values":[null],"byInt":{"-1":null}}`,
	`{"knownTimestamp":"1969-12-31T23:00:00.5-02:30","knownDuration":"-.5s","knownFieldMask":" aB.c,d"}`,
	`{"anys":[{},{"x":1,"@type":"a/test.three.Everything.Part"},{"value":"1s","@type":"a/google.protobuf.Duration"}]}`,
	`{"anys":[{"@type":"a/google.protobuf.Empty"},{"@type":"a/google.protobuf.Empty","value":{}}]}`,
}

func TestOtherSpellings(t *testing.T) {
	o, c := newOracle(t, "three.proto"), everything(t, "three.proto")
	for _, text := range otherSpellings {
		got, err := c.Encode([]byte(text))
		check(t, err)
		want, err := o.encode([]byte(text))
		check(t, err)
		o.expectSameMessage(t, got, want)
	}
}

func TestBadJSON(t *testing.T) {
	o, c := newOracle(t, "three.proto"), everything(t, "three.proto")
	for text, want := range map[string]string{
		`[]`:                                "an array is not an object",
		`{"oneInt33":1}`:                    ".oneInt33: test.three.Everything has no such field; the nearest is oneInt32",
		`{"child":{"parts":[{},{"z":1}]}}`:  ".child.parts[1].z: test.three.Everything.Part has no such field; use x, y or tags",
		`{"oneInt32":1,"one_int32":1}`:      ".one_int32: it is given twice",
		`{"number":1,"text":""}`:            `.text: "number" is set too, and the oneof choice takes only one`,
		`{"oneInt32":2147483648}`:           "2147483648 is not a whole number from -2147483648 to 2147483647",
		`{"oneInt64":1e999999999999}`:       "not a whole number",
		`{"oneInt32":"1 "}`:                 "not a whole number",
		`{"oneUint32":0.5}`:                 "not a whole number",
		`{"oneFloat":4e38}`:                 "range of a 32-bit float",
		`{"oneDouble":"inf"}`:               `"inf" is not a number`,
		`{"oneBool":1}`:                     "1 is not true or false",
		`{"oneString":1}`:                   "1 is not a string",
		`{"oneBytes":"a b"}`:                "base64",
		`{"oneColor":"red"}`:                "use NONE, RED, CRIMSON or BELOW",
		`{"manyInt32":1}`:                   "1 is not an array",
		`{"manyInt32":[null]}`:              ".manyInt32[0]: null is not",
		`{"byLong":{"x":0}}`:                `.byLong.x: the key "x" is not a whole number`,
		`{"byLong":{"0":0,"-0":0}}`:         `.byLong["-0"]: it is given twice`,
		`{"knownTimestamp":"2026-01-01"}`:   "not a Timestamp",
		`{"knownDuration":"1m"}`:            "not a Duration",
		`{"knownDuration":"0.0000000001s"}`: "not a Duration",
		`{"knownFieldMask":"a_b"}`:          "not a FieldMask",
		`{"knownAny":{"x":1}}`:              `needs a member such as "@type"`,
		`{"knownAny":{"@type":"a/google.protobuf.Duration"}}`:  `only "@type" and "value"`,
		`{"knownTimestamp":"2026-01-01T00:00:00.0123456789Z"}`: "not a Timestamp",
	} {
		_, err := c.Encode([]byte(text))
		expectError(t, err, want)
		if _, err := o.encode([]byte(text)); err == nil {
			t.Errorf("Go's parser takes %s", text)
		}
	}
	_, err := everything(t, "two.proto").Encode([]byte(`{"id":null}`))
	expectError(t, err, ".id: it is missing")
}

// nested returns fields inside each other, so many levels deep.
func nested(levels int, number int32, t wire.Type, beside func(*wire.Writer)) []byte {
	var w wire.Writer
	var nest func(level int) error
	nest = func(level int) error {
		beside(&w)
		if level == levels {
			return nil
		}
		return w.Nested(number, t, func() error { return nest(level + 1) })
	}
	_ = nest(1)
	return w.Result()
}

func TestLimits(t *testing.T) {
	three, editions := everything(t, "three.proto"), everything(t, "editions.proto")
	for name, decode := range map[string]func(levels int) ([]byte, error){
		"messages": func(levels int) ([]byte, error) {
			return three.Decode(nested(levels, 44, wire.Bytes, func(*wire.Writer) {}))
		},
		"groups": func(levels int) ([]byte, error) {
			return editions.Decode(nested(levels, 8, wire.Group, func(w *wire.Writer) { w.Text(3, "") }))
		},
		"raw groups": func(levels int) ([]byte, error) {
			return protobuf.DecodeRaw(nested(levels, 1, wire.Group, func(*wire.Writer) {}))
		},
	} {
		_, err := decode(jsonvalue.MaxDepth)
		check(t, err)
		for _, levels := range []int{jsonvalue.MaxDepth + 1, 20_000} {
			if _, err := decode(levels); !errors.Is(err, jsonvalue.ErrTooDeep) {
				t.Errorf("%d levels of %s: got %v", levels, name, err)
			}
		}
	}
	_, err := three.Decode(make([]byte, jsonvalue.MaxSize+1))
	expectError(t, err, jsonvalue.ErrTooLarge.Error())
}

// FuzzDecode checks that whatever both mq and Go's runtime take, they read alike.
func FuzzDecode(f *testing.F) {
	var oracles []*oracle
	var codecs []*protobuf.Codec
	for i, file := range files {
		oracles, codecs = append(oracles, newOracle(f, file)), append(codecs, everything(f, file))
		for seed := range uint64(5) {
			f.Add(uint8(i), oracles[i].randomPayload(f, rand.New(rand.NewPCG(seed, 3))))
		}
	}
	for payload := range oddPayloads {
		f.Add(uint8(0), []byte(payload))
	}
	f.Fuzz(func(t *testing.T, choice uint8, payload []byte) {
		i := int(choice) % len(files)
		got, err := codecs[i].Decode(payload)
		if err == nil && !json.Valid(got) {
			t.Fatalf("not JSON: %s", got)
		}
		want, oracleErr := oracles[i].decode(payload)
		switch {
		case oracleErr != nil:
		case err == nil:
			expectSameJSON(t, got, want)
		case !strings.Contains(err.Error(), "check --schema-type") && !strings.Contains(err.Error(), "UTF-8") && !errors.Is(err, jsonvalue.ErrTooDeep):
			t.Fatalf("Go reads %s, but: %v", want, err)
		}
	})
}

// FuzzEncode checks that Go's runtime reads whatever mq writes, and writes the same if it takes the JSON.
func FuzzEncode(f *testing.F) {
	o, c := newOracle(f, "three.proto"), everything(f, "three.proto")
	for _, text := range otherSpellings {
		f.Add([]byte(text))
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		got, err := c.Encode(text)
		if err != nil {
			return
		}
		_, err = o.parse(got)
		check(t, err)
		want, err := o.encode(text)
		if err == nil && !bytes.Equal(got, want) {
			o.expectSameMessage(t, got, want)
		}
	})
}

func BenchmarkDecode(b *testing.B) {
	c := everything(b, "three.proto")
	payload, err := c.Encode([]byte(`{"oneString":"boiler-7","oneDouble":21.5,"oneColor":"RED","manyInt32":[1,2,3],"part":{"x":1},"knownTimestamp":"2026-01-01T00:00:00Z"}`))
	check(b, err)
	for b.Loop() {
		_, _ = c.Decode(payload)
	}
}
