package packed_test

import (
	"encoding/hex"
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"example.com/mq/internal/payload/codec/cbor"
	"example.com/mq/internal/payload/codec/msgpack"
	"example.com/mq/internal/payload/codec/packed"
	"example.com/mq/internal/payload/jsonvalue"
	"example.com/mq/internal/testpeer"
)

// formats are by the name of their Python module.
var formats = map[string]struct{ decode, encode func([]byte) ([]byte, error) }{
	"cbor2":   {cbor.Decode, cbor.Encode},
	"msgpack": {msgpack.Decode, msgpack.Encode},
}

// crossCheck reads our payload and its JSON from each line, and prints its own payload.
// repr tells 1 from 1.0, and shows the order of keys.
const crossCheck = `
import importlib, json, sys
codec = importlib.import_module(sys.argv[1])
for line in sys.stdin.buffer:
    ours, text = line.split(b" ", 1)
    value = json.loads(text)
    assert repr(codec.loads(bytes.fromhex(ours.decode()))) == repr(value), text[:200]
    print(codec.dumps(value).hex())
`

func writeRandom(w *jsonvalue.Writer, random *rand.Rand, depth int) {
	switch random.IntN(6 + min(depth, 1)*4) {
	case 0:
		w.Raw([]string{"null", "true", "false", "1.0", "-0.0"}[random.IntN(5)])
	case 1:
		w.Uint(random.Uint64() >> random.IntN(64))
	case 2:
		w.Int(-(random.Int64() >> random.IntN(63)))
	case 3, 4:
		packed.WriteFloat(w, random.NormFloat64()*math.Pow10(random.IntN(60)-30), 64)
	case 5:
		w.String(strings.Repeat("a\"ü\x00😀", random.IntN(8)))
	case 6, 7:
		w.BeginArray()
		for range random.IntN(6) {
			writeRandom(w, random, depth-1)
		}
		w.EndArray()
	default:
		w.BeginObject()
		for _, key := range random.Perm(random.IntN(6)) {
			w.Key(fmt.Sprint("key", key))
			writeRandom(w, random, depth-1)
		}
		w.EndObject()
	}
}

// samples has random values, and those on each side of every size at which a header grows.
func samples() (texts []string) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 300 {
		var w jsonvalue.Writer
		writeRandom(&w, random, 3)
		text, _ := w.Result()
		texts = append(texts, string(text))
	}
	for bit := range 63 {
		texts = append(texts, fmt.Sprintf("[%d,%d,%d,%d]", int64(1)<<bit-1, int64(1)<<bit, int64(-1)<<bit, int64(-1)<<bit-1))
	}
	for _, size := range []int{15, 16, 23, 24, 31, 32, 255, 256, 65535, 65536} {
		members := make([]string, size)
		for i := range members {
			members[i] = fmt.Sprintf(`"%x":0`, size-i)
		}
		texts = append(texts, `"`+strings.Repeat("x", size)+`"`, "["+strings.Repeat("0,", size-1)+"0]", "{"+strings.Join(members, ",")+"}")
	}
	return append(texts, "[-9223372036854775808,18446744073709551615]")
}

func TestBothDirectionsAgreeWithPython(t *testing.T) {
	for module, format := range formats {
		t.Run(module, func(t *testing.T) {
			t.Parallel()
			texts := samples()
			if module == "cbor2" {
				texts = append(texts, "[18446744073709551616,-18446744073709551616,-18446744073709551617,"+strings.Repeat("9", 400)+"]")
			}
			var input strings.Builder
			var ours []string
			for _, text := range texts {
				payload, err := format.encode([]byte(text))
				if err != nil {
					t.Fatalf("%.200s: %v", text, err)
				}
				ours = append(ours, hex.EncodeToString(payload))
				fmt.Fprintf(&input, "%x %s\n", payload, text)
			}
			theirs := testpeer.RunPython(t, module, crossCheck, input.String(), module)
			for i, text := range texts {
				payload, _ := hex.DecodeString(theirs[i])
				got, err := format.decode(payload)
				if string(got) != text || theirs[i] != ours[i] {
					t.Errorf("%.200s\nours %.200s\ntheirs %.200s\ndecodes as %.200s, %v", text, ours[i], theirs[i], got, err)
				}
			}
		})
	}
}

const evaluate = `
import importlib, sys
from datetime import datetime, timezone
from decimal import Decimal
c = importlib.import_module(sys.argv[1])
for line in sys.stdin:
    print(eval(line).hex())
`

func TestWhatJSONLacksFromPython(t *testing.T) {
	both := [][2]string{
		{`c.dumps({1: b"\xff", b"k": None, (1, "a"): 2, None: 3, 1.5: 4})`, `{"1":"/w==","aw==":null,"[1,\"a\"]":2,"null":3,"1.5":4}`},
		{`c.dumps([float("nan"), float("inf"), float("-inf")])`, `["NaN","Infinity","-Infinity"]`},
		{`c.dumps(bytes(300))`, `"` + strings.Repeat("A", 400) + `"`},
	}
	for module, tests := range map[string][][2]string{
		"cbor2": {
			{`c.dumps(datetime(2025, 1, 2, 3, 4, 5, tzinfo=timezone.utc))`, `"2025-01-02T03:04:05Z"`},
			{`c.dumps(Decimal("273.15"))`, `{"tag":4,"value":[-2,27315]}`},
			{`c.dumps([c.undefined, 1.5, 100000.0], canonical=True)`, `[null,1.5,100000.0]`},
		},
		"msgpack": {
			{`c.dumps(21.1, use_single_float=True)`, `21.1`},
			{
				`c.dumps([c.Timestamp(1, 0), c.Timestamp(1, 5000), c.Timestamp(-1, 1)])`,
				`["1970-01-01T00:00:01Z","1970-01-01T00:00:01.000005Z","1969-12-31T23:59:59.000000001Z"]`,
			},
			{`c.dumps(c.Timestamp(2**62, 0))`, `{"ext":-1,"data":"AAAAAEAAAAAAAAAA"}`},
			{`c.dumps([c.ExtType(5, b"abcd"), c.ExtType(3, b"")])`, `[{"ext":5,"data":"YWJjZA=="},{"ext":3,"data":""}]`},
			{`c.dumps(c.ExtType(1, bytes(300)))`, `{"ext":1,"data":"` + strings.Repeat("A", 400) + `"}`},
		},
	} {
		t.Run(module, func(t *testing.T) {
			t.Parallel()
			tests = append(tests, both...)
			var input strings.Builder
			for _, test := range tests {
				fmt.Fprintln(&input, test[0])
			}
			payloads := testpeer.RunPython(t, module, evaluate, input.String(), module)
			for i, test := range tests {
				payload, _ := hex.DecodeString(payloads[i])
				if got, err := formats[module].decode(payload); string(got) != test[1] {
					t.Errorf("%s: got %s, %v; want %s", test[0], got, err, test[1])
				}
			}
		})
	}
}
