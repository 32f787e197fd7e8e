package avro_test

import (
	"bytes"
	"compress/flate"
	"encoding/binary"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"example.com/mq/internal/payload/codec/avro"
)

func readSchema(t testing.TB, text, typeName string) (*avro.Schema, error) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "s.avsc")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return avro.ReadSchema(path, typeName)
}

func schemaOf(t testing.TB, text string) *avro.Schema {
	t.Helper()
	schema, err := readSchema(t, text, "")
	if err != nil {
		t.Fatal(err)
	}
	return schema
}

func wantError(t *testing.T, subject string, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("%.100s: got %v, want %q", subject, err, want)
	}
}

func record(name, fields string) string {
	return `{"type":"record","name":"` + name + `","fields":[` + fields + `]}`
}

func logical(kind, name string) string { return `{"type":"` + kind + `","logicalType":"` + name + `"}` }

const decimal = `{"type":"bytes","logicalType":"decimal","precision":4,"scale":2}`

var twoRecords = `["null",` + record("a.A", `{"name":"v","type":"int"}`) + "," + record("a.B", `{"name":"v","type":"string"}`) + "]"

func TestEncodingAndBack(t *testing.T) {
	for _, test := range []struct{ schema, text, payload, back string }{
		{`["null","string"]`, `"a"`, "020261", `"a"`},
		{`["null","string"]`, `{"string":"a"}`, "020261", `"a"`},
		{`["double","long"]`, `1`, "0202", `1`},
		{`["int","long"]`, `{"long":1}`, "0202", `1`},
		{`["int","long"]`, `2147483648`, "028080808010", `2147483648`},
		{`["float","double"]`, `0.1`, "029a9999999999b93f", `0.1`},
		{`["bytes","string"]`, `"YQ=="`, "020859513d3d", `"YQ=="`},
		{`["int",{"type":"map","values":"int"}]`, `{"int":1}`, "020206696e740200", `{"int":1}`},
		{twoRecords, `{"v":"x"}`, "040278", `{"v":"x"}`},
		{twoRecords, `{"a.A":{"v":1}}`, "0202", `{"v":1}`},
		{twoRecords, `{"B":{"v":""}}`, "0400", `{"v":""}`},
		{`"long"`, `1.5e1`, "1e", `15`},
		{`"float"`, `"-Infinity"`, "000080ff", `"-Infinity"`},
		{
			record("R", `{"name":"a","type":"bytes","default":"\u00ff"},{"name":"b","type":["float","int"],"default":1},{"name":"c","type":"int"}`),
			`{"c":1}`, "02ff000000803f02", `{"a":"/w==","b":1.0,"c":1}`,
		},
		{decimal, `-1.28`, "0280", `-1.28`},
		{decimal, `128e-2`, "040080", `1.28`},
		{decimal, `0`, "0200", `0.00`},
		{logical("long", "timestamp-millis"), `"1970-01-01T01:00:00.001+01:00"`, "02", `"1970-01-01T00:00:00.001Z"`},
		{logical("long", "timestamp-nanos"), `-1`, "01", `"1969-12-31T23:59:59.999999999Z"`},
		{logical("long", "local-timestamp-micros"), `"1970-01-01T00:00:00.000002"`, "04", `"1970-01-01T00:00:00.000002"`},
		{logical("int", "date"), `2147483647`, "feffffff0f", `2147483647`},
		{logical("int", "time-millis"), `-1`, "01", `-1`},
		{logical("int", "unknown"), `1`, "02", `1`},
		{
			`{"type":"fixed","name":"F","size":16,"logicalType":"uuid"}`, `"00010203-0405-0607-0809-0A0B0C0D0E0F"`,
			"000102030405060708090a0b0c0d0e0f", `"00010203-0405-0607-0809-0a0b0c0d0e0f"`,
		},
		{
			`{"type":"fixed","name":"F","size":12,"logicalType":"duration"}`, `{"days":2,"months":1,"milliseconds":3}`,
			"010000000200000003000000", `{"months":1,"days":2,"milliseconds":3}`,
		},
	} {
		schema := schemaOf(t, test.schema)
		payload, err := schema.Encode([]byte(test.text))
		back, _ := schema.Decode(payload)
		if hex.EncodeToString(payload) != test.payload || string(back) != test.back {
			t.Errorf("%s as %s: got %x and %s, %v; want %s and %s", test.text, test.schema, payload, back, err, test.payload, test.back)
		}
	}
}

// doubling returns a record that has two of the one before, so many times over.
func doubling(times int) string {
	text := record("R0", "")
	for i := range times {
		text = record(fmt.Sprint("R", i+1), fmt.Sprintf(`{"name":"a","type":%s,"default":{}},{"name":"b","type":"R%d","default":{}}`, text, i))
	}
	return text
}

func TestJSONThatDoesNotFit(t *testing.T) {
	point := record("Point", `{"name":"x","type":"int"}`)
	either := record("A", `{"name":"n","type":["null","A",`+record("B", `{"name":"n","type":["null","A","B"]}`)+"]}")
	for _, test := range [][3]string{
		{point, `{}`, `the field "x" of Point is missing`},
		{point, `{"x":1,"y":2}`, `Point has no field "y"`},
		{point, `{"x":1,"x":2}`, `twice`},
		{record("R", `{"name":"p","type":["null",{"type":"array","items":`+point+"}]}"), `{"p":[{"x":1},{"x":1.5}]}`, `.p[1].x: 1.5 is not an int`},
		{`"int"`, `2147483648`, "32 bits"},
		{`"long"`, `1e999999999`, "64 bits"},
		{`"float"`, `1e39`, "not a float"},
		{`"boolean"`, `[]`, "an array is not a boolean"},
		{`["null","string"]`, `1`, "1 is not any of these: null; a string"},
		{`{"type":"enum","name":"E","symbols":["A","B"]}`, `"a"`, "not one of A, B"},
		{`{"type":"fixed","name":"F","size":2}`, `"YQ=="`, "2 bytes in base64"},
		{decimal, `1.234`, "2 after it"},
		{decimal, `100`, "2 digits before"},
		{logical("long", "timestamp-millis"), `"2025-01-01T00:00:00.0001Z"`, `like "2025-01-01T12:00:00Z"`},
		{logical("long", "timestamp-nanos"), `"2500-01-01T00:00:00Z"`, "timestamp-nanos"},
		{record("R", `{"name":"a","type":"int","default":"x"}`), `{}`, ".a: the default in the schema is wrong"},
		{record("R", `{"name":"a","type":"R","default":{}}`), `{}`, "nested more than"},
		{doubling(60), `{}`, "too many steps"},
		{either, strings.Repeat(`{"n":`, 60) + "1" + strings.Repeat("}", 60), "too many steps"},
	} {
		_, err := schemaOf(t, test[0]).Encode([]byte(test[1]))
		wantError(t, test[1], err, test[2])
	}
}

func TestFramingAndBadPayloads(t *testing.T) {
	const huge = "feffffffffffffff7f"
	// The fingerprint of "int" is that of the Avro project's own test data, 8247732601305521295.
	for _, test := range [][3]string{
		{`"int"`, "c301", "-98"},
		{`"int"`, "c3018f5c393f1ad5757202", "1"},
		{`"long"`, "c3018f5c393f1ad5757202", "another schema: its fingerprint is 8f5c393f1ad57572"},
		{`"int"`, "000000010202", `{"schemaId":258,"value":1}`},
		{`{"type":"array","items":"int"}`, "03040204020600", "[1,2,3]"},
		{`"int"`, "", "ends too soon"},
		{`"int"`, "0202", "ends at byte 1 of 2; check that --schema"},
		{`"int"`, "8080808010", "more than 32 bits"},
		{`"long"`, "ffffffffffffffffff7f", "more than 64 bits"},
		{decimal, "8240" + strings.Repeat("01", 4097), "4096 bytes"},
		{`"boolean"`, "02", "0 or 1"},
		{`"string"`, huge, "ends too soon"},
		{`"string"`, "01", "negative"},
		{`"string"`, "02ff", "UTF-8"},
		{`["null","int"]`, "04", "none with the index 2"},
		{`{"type":"array","items":"int"}`, huge, "ends too soon"},
		{`{"type":"array","items":"null"}`, huge, "take no bytes"},
		{`{"type":"array","items":"null"}`, "ffffffffffffffffff0100", "take no bytes"},
		{doubling(60), "", "take no bytes"},
		{record("R", `{"name":"a","type":"R"}`), "", "nested more than"},
		{record("R", `{"name":"a","type":["null","R"]}`), strings.Repeat("02", 1000), "nested more than"},
	} {
		payload, _ := hex.DecodeString(test[1])
		if got, err := schemaOf(t, test[0]).Decode(payload); string(got) != test[2] {
			wantError(t, test[0]+" "+test[1], err, test[2])
		}
	}
}

// container returns a file with one block.
func container(schema, codec string, count int64, data []byte) []byte {
	const sync = "0123456789abcdef"
	counted := func(out []byte, text string) []byte {
		return append(binary.AppendVarint(out, int64(len(text))), text...)
	}
	out := []byte("Obj\x01\x04")
	for _, text := range []string{"avro.schema", schema, "avro.codec", codec} {
		out = counted(out, text)
	}
	out = binary.AppendVarint(append(out, "\x00"+sync...), count)
	return append(counted(out, string(data)), sync...)
}

func TestBadContainers(t *testing.T) {
	var bomb bytes.Buffer
	deflater, _ := flate.NewWriter(&bomb, flate.BestSpeed)
	_, _ = deflater.Write(make([]byte, 65<<20))
	deflater.Close()
	good := container(`"int"`, "null", 1, []byte{2})
	for want, payload := range map[string][]byte{
		"give the schema with --schema": {2},
		"block 1: it ends too soon":     good[:len(good)-1],
		"sync marker":                   append(bytes.Clone(good[:len(good)-1]), 0),
		"more than its count":           container(`"int"`, "null", 1, []byte{2, 2}),
		"take no bytes":                 container(`"null"`, "null", 1<<62, nil),
		`"snappy"`:                      container(`"int"`, "snappy", 1, []byte{2}),
		"its schema: ":                  container(`"what"`, "null", 1, []byte{2}),
		"damaged: flate":                container(`"int"`, "deflate", 1, []byte{0xff}),
		"64 MiB":                        container(`"int"`, "deflate", 1, bomb.Bytes()),
	} {
		_, err := avro.DecodeContainer(payload)
		wantError(t, "a container", err, want)
	}
}

func TestChoosingAndRefusingSchemas(t *testing.T) {
	list := "\uFEFF[\r\n" + record("a.R", "") + "," + record("b.R", "") + "," + record("b.S", `{"name":"r","type":"R"}`) + "]\r\n"
	for _, test := range [][3]string{
		{list, "S", `{"r":{}}`},
		{list, "a.R", `{}`},
		{list, "union", "ends too soon"},
		{list, "", "choose one with --schema-type: a.R, b.R, b.S"},
		{list, "R", "give a full name: a.R, b.R"},
		{list, "T", `no type "T"; there are a.R, b.R, b.S`},
		{`"int"`, "T", "no named types"},
		{"{\n\"type\": int}", "", "s.avsc, line 2"},
		{`{"a":1}`, "", "not an Avro type"},
		{record("R", `{"name":"a","type":"integer"}`), "", `record R: field "a": the type "integer"`},
		{record("R", `{"name":"a","type":[null,"int"]}`), "", "in quotes"},
		{record("R", `{"name":"a","type":"int"},{"name":"a","type":"int"}`), "", "twice"},
		{record("R", `{"name":"a","type":`+record("R", "")+"}"), "", "defined already"},
		{`["int",["null"]]`, "", "inside a union"},
		{`{"type":"fixed","name":"F","size":-1}`, "", `"size"`},
		{`{"type":"array"}`, "", `"items" is missing`},
	} {
		var got []byte
		schema, err := readSchema(t, test[0], test[1])
		if err == nil {
			got, err = schema.Decode(nil)
		}
		if string(got) != test[2] {
			wantError(t, test[0], err, test[2])
		}
	}
}

// Any schema and any data give JSON or an error.
func FuzzContainer(f *testing.F) {
	all, _ := os.ReadFile("testdata/all.avsc")
	payload, _ := schemaOf(f, string(all)).Encode([]byte(reading))
	f.Add(string(all), payload)
	f.Add(twoRecords, []byte{2, 2})
	f.Add(decimal, []byte{2, 0x80})
	f.Fuzz(func(t *testing.T, schema string, data []byte) {
		for _, payload := range [][]byte{container(schema, "null", 1, data), append([]byte("Obj\x01"), data...)} {
			if text, err := avro.DecodeContainer(payload); err == nil && !json.Valid(text) {
				t.Fatalf("got %s", text)
			}
		}
	})
}

// Whatever is encoded decodes to JSON that encodes to the same bytes.
func FuzzEncode(f *testing.F) {
	schema, err := avro.ReadSchema("testdata/all.avsc", "")
	if err != nil {
		f.Fatal(err)
	}
	f.Add([]byte(reading))
	f.Fuzz(func(t *testing.T, text []byte) {
		payload, err := schema.Encode(text)
		if err != nil {
			_ = err.Error()
			return
		}
		back, err := schema.Decode(payload)
		again, _ := schema.Encode(back)
		if !bytes.Equal(again, payload) {
			t.Fatalf("%x decodes as %s, %v, which encodes as %x", payload, back, err, again)
		}
	})
}
