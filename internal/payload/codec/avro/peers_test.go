package avro_test

import (
	"encoding/hex"
	"testing"

	"example.com/mq/internal/payload/codec/avro"
	"example.com/mq/internal/testpeer"
)

// reading is the value of the script, as JSON.
const reading = `{"nothing":null,"on":true,"count":-2147483648,"big":9223372036854775807,"temp":21.1,"exact":1.0,"raw":"AP8=",` +
	`"text":"ü","state":"ON","mac":"YWJj","states":["ON","OFF"],"tags":{"z":1,"a":"x","m":null},` +
	`"chain":{"mac":"YWJj","next":{"mac":"eHl6","next":null}},"day":"1969-12-31","clock":"23:59:59.5","fine":"00:00:00.000001",` +
	`"at":"2025-01-02T03:04:05.006Z","early":"1960-01-01T00:00:00.25Z","price":1234567890123456789012.50,"debt":-0.128}`

// script checks our payload, and prints its own: plain, as a single object, and in two container files.
// Debian's version of the library has no fingerprints, so this one is from twmb/avro 1.9.1.
const script = `
import io, struct, sys, avro.datafile, avro.io, avro.schema
from datetime import date, datetime, time, timezone
from decimal import Decimal
schema = avro.schema.parse(open("testdata/all.avsc").read())
value = dict(
    nothing=None, on=True, count=-2**31, big=2**63 - 1, temp=struct.unpack("f", struct.pack("f", 21.1))[0], exact=1.0,
    raw=b"\0\xff", text="ü", state="ON", mac=b"abc", states=["ON", "OFF"], tags=dict(z=1, a="x", m=None),
    chain=dict(mac=b"abc", next=dict(mac=b"xyz", next=None)), day=date(1969, 12, 31), clock=time(23, 59, 59, 500000),
    fine=time(0, 0, 0, 1), at=datetime(2025, 1, 2, 3, 4, 5, 6000, timezone.utc), early=datetime(1960, 1, 1, 0, 0, 0, 250000, timezone.utc),
    price=Decimal("1234567890123456789012.50"), debt=Decimal("-0.128"))
ours = avro.io.DatumReader(schema).read(avro.io.BinaryDecoder(io.BytesIO(bytes.fromhex(sys.stdin.read()))))
assert ours == value, ours

out = io.BytesIO()
avro.io.DatumWriter(schema).write(value, avro.io.BinaryEncoder(out))
print(out.getvalue().hex())

print("c301597e733a69439b5f" + out.getvalue().hex())

for codec in "null", "deflate":
    out = io.BytesIO()
    writer = avro.datafile.DataFileWriter(out, avro.io.DatumWriter(), schema, codec)
    for count in 2, 1:
        for _ in range(count):
            writer.append(value)
        writer.flush()
    print(out.getvalue().hex())
`

func TestBothDirectionsAgreeWithPython(t *testing.T) {
	schema, err := avro.ReadSchema("testdata/all.avsc", "")
	if err != nil {
		t.Fatal(err)
	}
	ours, err := schema.Encode([]byte(reading))
	if err != nil {
		t.Fatal(err)
	}
	theirs := testpeer.RunPython(t, "avro", script, hex.EncodeToString(ours))
	const three = "[" + reading + "," + reading + "," + reading + "]"
	for i, want := range []string{reading, reading, three, three} {
		payload, _ := hex.DecodeString(theirs[i])
		if got, err := schema.Decode(payload); string(got) != want {
			t.Errorf("payload %d: got %s, %v\nwant %s", i, got, err, want)
		}
		if got, err := avro.DecodeContainer(payload); (want == three) != (string(got) == three) {
			t.Errorf("payload %d with no schema: got %s, %v", i, got, err)
		}
	}
}
