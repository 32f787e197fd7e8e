package protobuf_test

import (
	"bytes"
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"unicode/utf8"

	"example.com/mq/internal/payload/codec/protobuf"
	"example.com/mq/internal/payload/codec/protobuf/wire"
	"example.com/mq/internal/testpeer"
)

// protoc returns the lines that it prints.
func protoc(t *testing.T, input []byte, args ...string) []string {
	t.Helper()
	command := exec.Command(testpeer.Program(t, "protoc", "protobuf-compiler"), args...)
	command.Stdin, command.Stderr = bytes.NewReader(input), t.Output()
	output, err := command.Output()
	check(t, err)
	return strings.Split(strings.TrimSpace(string(output)), "\n")
}

// python reads a payload in hex from each line, and answers with the payload that its own JSON of it makes, and with that JSON.
const python = `
import json, sys
sys.path.insert(0, sys.argv[1])
try:
    from google.protobuf import json_format
except ImportError:
    sys.exit("No module named 'protobuf'")  # by the name of Debian's package
from two_pb2 import Everything
for line in sys.stdin:
    value = json_format.MessageToDict(Everything.FromString(bytes.fromhex(line)))
    print(json_format.ParseDict(value, Everything()).SerializeToString().hex(), json.dumps(value))
`

func TestAgreesWithProtocAndPython(t *testing.T) {
	folder := t.TempDir()
	set := filepath.Join(folder, "two.desc")
	protoc(t, nil, "-Itestdata", "--python_out", folder, "-o", set, "two.proto")
	o, c, random := newOracle(t, "two.proto"), open(t, set, "Everything"), rand.New(rand.NewPCG(17, 4))
	o.extensions = nil // Debian's Python cannot read back its own JSON for a repeated one
	var input bytes.Buffer
	for range 100 {
		fmt.Fprintf(&input, "%x\n", o.randomPayload(t, random))
	}
	lines := testpeer.RunPython(t, "protobuf", python, input.String(), folder)
	if len(lines) != 100 {
		t.Fatalf("got %d answers", len(lines))
	}
	for _, line := range lines {
		digits, text, _ := strings.Cut(line, " ")
		want, err := hex.DecodeString(digits)
		check(t, err)
		got, err := c.Encode([]byte(text))
		if err != nil || !bytes.Equal(got, want) {
			t.Fatalf("%s:\n got %x, %v\nwant %x", text, got, err, want)
		}
	}
}

// fromProtoc turns the lines of protoc --decode_raw into the value of mq's JSON, up to the end of a message.
func fromProtoc(t *testing.T, lines *[]string) map[string]any {
	values := map[string][]any{}
	for len(*lines) > 0 {
		line := strings.TrimSpace((*lines)[0])
		*lines = (*lines)[1:]
		if line == "}" {
			break
		}
		number, text, _ := strings.Cut(line, " ")
		number = strings.TrimSuffix(number, ":")
		var value any = json.Number(text)
		switch {
		case text == "{":
			value = fromProtoc(t, lines)
		case strings.HasPrefix(text, "0x"):
			value = text
		case text[0] == '"':
			data, err := strconv.Unquote(strings.ReplaceAll(text, `\'`, "'"))
			check(t, err)
			value = data
			if !utf8.ValidString(data) {
				value = base64.StdEncoding.EncodeToString([]byte(data))
			}
		}
		values[number] = append(values[number], value)
	}
	message := map[string]any{}
	for number, list := range values {
		message[number] = list
		if len(list) == 1 {
			message[number] = list[0]
		}
	}
	return message
}

func TestRawAgreesWithProtoc(t *testing.T) {
	var w wire.Writer
	random := rand.New(rand.NewPCG(17, 5))
	for _, file := range files {
		w.Text(1, string(newOracle(t, file).randomPayload(t, random)))
	}
	for _, text := range []string{"", "hi", "hello", "Player", "温度计8a", "\x88\x80\x80\x80\x70\x01", "\x0a\x80\x80\x80\x80\x10"} {
		w.Text(2, text)
	}
	for levels := 9; levels < 13; levels++ {
		w.Text(3, string(nested(levels, 1, wire.Bytes, func(w *wire.Writer) { w.Number(2, wire.Varint, 1) })))
		w.Text(4, string(nested(levels, 1, wire.Group, func(w *wire.Writer) { w.Text(2, "hi") })))
	}
	const likely = "\x00\x01\x02\x08\x08\x0a\x0b\x0c\x0d\x10\x12\x80\x88\xffa("
	for range 5000 {
		data := make([]byte, random.IntN(9))
		for i := range data {
			data[i] = likely[random.IntN(len(likely))]
		}
		w.Text(5, string(data))
	}
	lines := protoc(t, w.Result(), "--decode_raw")
	want, err := json.Marshal(fromProtoc(t, &lines))
	check(t, err)
	got, err := protobuf.DecodeRaw(w.Result())
	check(t, err)
	expectSameJSON(t, got, want)
}

func FuzzDecodeRaw(f *testing.F) {
	for payload := range oddPayloads {
		f.Add([]byte(payload))
	}
	f.Add([]byte("\x0b\x12\x04\x0b\x08\x01\x0c\x0c"))
	f.Fuzz(func(t *testing.T, payload []byte) {
		text, err := protobuf.DecodeRaw(payload)
		if err == nil && !json.Valid(text) {
			t.Fatalf("not JSON: %s", text)
		}
	})
}
