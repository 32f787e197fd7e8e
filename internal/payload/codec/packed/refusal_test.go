package packed_test

import (
	"bytes"
	"encoding/hex"
	"encoding/json"
	"runtime"
	"strings"
	"testing"

	"example.com/mq/internal/payload/jsonvalue"
)

func TestBadPayloadsAreRefusedWithLittleMemory(t *testing.T) {
	const tooSoon, tooDeep = "ends too soon", "nested more than 256"
	for module, tests := range map[string]map[string]string{
		"cbor2": {
			"": tooSoon, "5bffffffffffffffff00": tooSoon, "9bffffffffffffffff00": tooSoon, "bb7fffffffffffffff": tooSoon, "9f01": tooSoon,
			"0102": "ends at byte 1 of 2", "ff": "byte 1: no value", "1c": "no value", "df01": "no value", "bf01ff": "byte 3: no value",
			"f818": "two bytes", "61ff": "UTF-8", "7f61c361bcff": "UTF-8", "5f6161ff": "chunk", "c201": "byte string",
			"a1a1010203":                            "key that is not text inside",
			"c2591001" + strings.Repeat("ff", 4097): "4096 bytes",
			strings.Repeat("81", 1e5):               tooDeep,
			strings.Repeat("c6", 1e5):               tooDeep,
			strings.Repeat("c1", 1e5):               tooSoon,
		},
		"msgpack": {
			"": tooSoon, "dbffffffff00": tooSoon, "c6ffffffff": tooSoon, "c9ffffffff01": tooSoon, "ddffffffff00": tooSoon, "dfffffffff": tooSoon,
			"0102": "ends at byte 1 of 2", "91c1": "byte 2: no value", "a1ff": "UTF-8", "81a1ff00": "UTF-8",
			"8181010203":              "key that is not text inside",
			strings.Repeat("91", 1e5): tooDeep,
		},
	} {
		for digits, want := range tests {
			payload, _ := hex.DecodeString(digits)
			var before, after runtime.MemStats
			runtime.ReadMemStats(&before)
			_, err := formats[module].decode(payload)
			runtime.ReadMemStats(&after)
			if used := after.TotalAlloc - before.TotalAlloc; err == nil || !strings.Contains(err.Error(), want) || used > 1<<20 {
				t.Errorf("%s %.40s: got %v with %d bytes, want %q", module, digits, err, used, want)
			}
		}
	}
}

func TestNumbersThatDoNotFitAreRefused(t *testing.T) {
	for module, texts := range map[string][]string{
		"cbor2":   {"1e999", strings.Repeat("9", 10_000), strings.Repeat("9", 1e6)},
		"msgpack": {"-1e999", "18446744073709551616", "-9223372036854775809"},
	} {
		for _, text := range texts {
			if payload, err := formats[module].encode([]byte(text)); err == nil {
				t.Errorf("%s %.40s: got %.40x", module, text, payload)
			}
		}
	}
}

func TestTheDeepestValueIsRead(t *testing.T) {
	text := strings.Repeat("[", jsonvalue.MaxDepth) + strings.Repeat("]", jsonvalue.MaxDepth)
	for module, format := range formats {
		payload, _ := format.encode([]byte(text))
		if got, err := format.decode(payload); string(got) != text {
			t.Errorf("%s: %v", module, err)
		}
	}
}

// What decodes is JSON that comes back unchanged when it is encoded, and no part of the payload decodes.
func FuzzDecode(f *testing.F) {
	for _, text := range samples()[:30] {
		for _, format := range formats {
			payload, _ := format.encode([]byte(text))
			f.Add(payload)
		}
	}
	f.Fuzz(func(t *testing.T, payload []byte) {
		for module, format := range formats {
			text, err := format.decode(payload)
			if err != nil {
				continue
			}
			if part, err := format.decode(payload[:len(payload)-1]); err == nil || !json.Valid(text) {
				t.Fatalf("%s: got %s, and %s without the last byte", module, text, part)
			}
			encoded, err := format.encode(text)
			if err != nil {
				t.Fatalf("%s: %s: %v", module, text, err)
			}
			if again, err := format.decode(encoded); !bytes.Equal(again, text) {
				t.Fatalf("%s: %s came back as %s, %v", module, text, again, err)
			}
		}
	})
}
