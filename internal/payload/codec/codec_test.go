package codec_test

import (
	"bytes"
	"compress/gzip"
	"errors"
	"strings"
	"testing"

	"example.com/mq/internal/payload/codec"
	"example.com/mq/internal/payload/jsonvalue"
	"example.com/mq/pkg/client"
)

func decoderOf(t *testing.T, name string) *codec.Decoder {
	t.Helper()
	choice, err := codec.ParseChoice(name)
	if err != nil {
		t.Fatal(err)
	}
	decoder, err := codec.NewDecoder(choice, codec.Schema{})
	if err != nil {
		t.Fatal(err)
	}
	return decoder
}

func gzipped(content string) string {
	var b bytes.Buffer
	w, _ := gzip.NewWriterLevel(&b, gzip.BestSpeed)
	_, _ = w.Write([]byte(content))
	_ = w.Close()
	return b.String()
}

func TestAutoGoesByWhatIsAnnouncedAndNeverGuesses(t *testing.T) {
	const cbor, msgpack, protobuf = "\xa1aa\x01", "\x81\xa1a\x01", "\x08\x01"
	for _, c := range []struct{ topic, contentType, payload, format, json string }{
		{"t", "", `{"a": 1}`, "", ""},
		{"t", "", cbor, "", ""},
		{"t", "", msgpack, "", ""},
		{"t", "", protobuf, "", ""},
		{"t", "text/plain", "1", "", ""},
		{"t", "application/json", "", "", ""},
		{"x/spBv1.0/g/NDATA/n", "", protobuf, "", ""},
		{"t", "Application/JSON; charset=utf-8", `{"a": 1}`, "json", `{"a":1}`},
		{"t", "application/senml+json", `[]`, "json", `[]`},
		{"t", "application/cbor", cbor, "cbor", `{"a":1}`},
		{"t", "application/cbor+gzip", gzipped(cbor), "cbor+gzip", `{"a":1}`},
		{"t", "application/x-msgpack", msgpack, "msgpack", `{"a":1}`},
		{"t", "application/x-protobuf", protobuf, "protobuf", `{"1":1}`},
		{"spBv1.0/g/NDATA/n", "application/x-protobuf", protobuf, "sparkplug", ""},
		{"t", "", "\xd9\xd9\xf7" + cbor, "cbor", `{"a":1}`},
		{"t", "", gzipped("\xd9\xd9\xf7" + cbor), "cbor+gzip", `{"a":1}`},
		{"t", "", gzipped(`{"a": 1}`), "gzip", `{"a":1}`},
		{"t", "", gzipped("two\nlines"), "gzip", `"two\nlines"`},
	} {
		m := client.Message{Topic: c.topic, Payload: []byte(c.payload), Properties: client.Properties{ContentType: c.contentType}}
		got, err := codec.NewAutoDecoder().Decode(&m)
		if err != nil || got.Format != c.format || c.format != "sparkplug" && string(got.JSON) != c.json {
			t.Errorf("%q: got %s as %q, %v", c, got.JSON, got.Format, err)
		}
	}
}

func TestDamagedGzipIsAnError(t *testing.T) {
	whole := gzipped(`{"a": 1}`)
	for _, c := range []struct{ choice, payload, want string }{
		{"json", whole[:len(whole)-1], "damaged"},
		{"auto", whole + "junk after the end", "damaged"},
		{"gzip+json", `{"a": 1}`, "does not start as gzip does"},
		{"gzip", gzipped("\xff"), "holds binary data"},
	} {
		_, err := decoderOf(t, c.choice).Decode(&client.Message{Payload: []byte(c.payload)})
		if err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s: got %v, want %q", c.choice, err, c.want)
		}
	}
}

func TestDecompressionStopsAtTheLimit(t *testing.T) {
	// Members may follow each other, so this is 10 GiB.
	bomb := strings.Repeat(gzipped(strings.Repeat(" ", 10<<20)), 1024)
	_, err := decoderOf(t, "json").Decode(&client.Message{Payload: []byte(bomb)})
	if !errors.Is(err, jsonvalue.ErrTooLarge) {
		t.Errorf("got %v", err)
	}
}

func TestAutoReadsWhatEncodeWrites(t *testing.T) {
	const text = `{"z":[18446744073709551615,-1.5,null],"a":"é"}`
	for _, name := range []string{"json", "CBOR", "msgpack+gzip", "gzip+cbor", "gzip"} {
		choice, err := codec.ParseChoice(name)
		if err != nil {
			t.Fatal(err)
		}
		encoder, err := codec.NewEncoder(choice, codec.Schema{})
		if err != nil {
			t.Fatal(err)
		}
		encoded, err := encoder.Encode("t", "", []byte("\uFEFF"+text+"\r\n"))
		if err != nil {
			t.Fatal(err)
		}
		m := client.Message{Payload: encoded.Payload, Properties: client.Properties{ContentType: encoded.ContentType}}
		got, err := codec.NewAutoDecoder().Decode(&m)
		if string(got.JSON) != text || err != nil {
			t.Errorf("%s: got %s, %v", name, got.JSON, err)
		}
	}
}
