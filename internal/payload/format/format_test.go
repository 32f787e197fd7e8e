package format_test

import (
	"bufio"
	"encoding/binary"
	"encoding/json"
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"example.com/mq/internal/payload/format"
	"example.com/mq/pkg/client"
)

// These tests cover what Debian's mosquitto 2.0 cannot show: the additions of 2.1,
// and where mq differs on purpose. The rest is compared side by side in cmd.

func render(t *testing.T, text string, d *client.Delivery) (output string, warnings int) {
	t.Helper()
	template, err := format.Parse(text)
	if err != nil {
		t.Fatal(err)
	}
	var b strings.Builder
	w := bufio.NewWriter(&b)
	f := format.Format{Template: template, NoNewline: true, Warn: func(string, ...any) { warnings++ }}
	f.Write(w, d)
	if err := w.Flush(); err != nil {
		t.Fatal(err)
	}
	return b.String(), warnings
}

func withPayload(payload string) *client.Delivery {
	return &client.Delivery{Message: client.Message{Topic: "t", Payload: []byte(payload)}}
}

func float32Bytes(f float32) string {
	return string(binary.NativeEndian.AppendUint32(nil, math.Float32bits(f)))
}

func float64Bytes(f float64) string {
	return string(binary.NativeEndian.AppendUint64(nil, math.Float64bits(f)))
}

func TestPayloadFields(t *testing.T) {
	for _, c := range []struct{ format, payload, want string }{
		{"%.2x", "\x01\xab\xff", "01 ab ff"},
		{"%.2:X", "\x01\xab\xff", "01:AB:FF"},
		{"%.4-x", "\x01\xab\xff", "01ab-ff"},
		{"[%10x][%-10X][%010x]", "\x01\xab", "[      01ab][01AB      ][00000001ab]"},
		{"%08.2:x", "\x01\xab", "00:00:01:ab"},
		{"%f", float32Bytes(1.5), "1.500000"},
		{"[%.1d][%8.2d][%-8.2d][%08.2d]", float64Bytes(-2.25), "[-2.2][   -2.25][-2.25   ][-0002.25]"},
		{"%05d", float64Bytes(math.Inf(-1)), " -inf"},
	} {
		if got, warnings := render(t, c.format, withPayload(c.payload)); got != c.want || warnings != 0 {
			t.Errorf("%s: %q and %d warnings, want %q", c.format, got, warnings, c.want)
		}
	}
	if got, warnings := render(t, "[%f]", withPayload("12345")); got != "[]" || warnings != 1 {
		t.Errorf("five bytes as a float: %q and %d warnings", got, warnings)
	}
}

func TestJSONPayloads(t *testing.T) {
	for _, c := range []struct {
		format, payload, want string
		warnings              int
	}{
		{"%j", "\x00\xff\x00", `"\u0000` + "\ufffd" + `\u0000"`, 0},
		{"%j", "", "null", 0},
		{"%J", "12345678901234567890", "12345678901234567890", 0},
		{
			"%J", "[10000000000000000000000, 0.12345678901234567890, 1e999, 1e-999, 1.0, 0.0]",
			"[10000000000000000000000,0.12345678901234567890,1e999,1e-999,1,0]", 0,
		},
		{"%J", "{", `"{"`, 1},
		{"%J", "1 2", `"1 2"`, 1},
	} {
		got, warnings := render(t, c.format, withPayload(c.payload))
		if !strings.HasSuffix(got, `,"payload":`+c.want+"}") || !json.Valid([]byte(got)) || warnings != c.warnings {
			t.Errorf("%s of %q: %s and %d warnings, want %s", c.format, c.payload, got, warnings, c.want)
		}
	}
}

func TestJSONProperties(t *testing.T) {
	d := withPayload("x")
	d.Retain = true
	d.SubscriptionIDs = []int{7}
	d.PropertyOrder = []byte{0x26, 0x02, 0x26, 0x0B, 0x23}
	d.Properties = client.Properties{
		MessageExpiry: new(uint32(60)),
		TopicAlias:    2,
		User:          []client.UserProperty{{Name: "a", Value: "1"}, {Name: "a", Value: "2"}},
	}
	const want = `","topic":"t","qos":0,"retain":true,"payloadlen":1,"properties":{"user-properties":[{"a":"1"},{"a":"2"}],` +
		`"message-expiry-interval":60,"subscription-identifier":7,"topic-alias":2},"payload":"x"}`
	if got, _ := render(t, "%j", d); !strings.HasSuffix(got, want) || strings.Contains(got, "Z") {
		t.Errorf("got %s", got)
	}
}

func TestJSONIsAlwaysValid(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	pieces := []string{"{", "}", "[", "]", ",", ":", `"a"`, `"`, `\`, `"\ud800"`, "1", "-", ".5", "e3", "null", " ", "\x00", "\xff"}
	for range 20_000 {
		payload := ""
		for range r.IntN(8) {
			payload += pieces[r.IntN(len(pieces))]
		}
		if got, _ := render(t, "[%j,%J]", withPayload(payload)); !json.Valid([]byte(got)) {
			t.Fatalf("%q gives %s", payload, got)
		}
	}
}

func TestBadFormats(t *testing.T) {
	for text, want := range map[string]string{
		"a%": "offset 1", "%z": `"%z" is not a field`, "%-5.": "not complete", `\q`: "escapes", "@": "write @@",
		"%99999999999999999999p": "wider than the limit",
	} {
		if _, err := format.Parse(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: %v, want %q", text, err, want)
		}
	}
}

func TestDeepJSONStaysSmallAndValid(t *testing.T) {
	template, _ := format.Parse("%J")
	for depth, wantEmbedded := range map[int]bool{1000: true, 1001: false, 10_000: false} {
		payload := strings.Repeat(`{"":`, depth) + `"{["` + strings.Repeat("}", depth)
		got := write(template, withPayload(payload), pretty)
		embedded := strings.Contains(string(got), "\"payload\":\t{")
		if embedded != wantEmbedded || !json.Valid(got) || len(got) > 16*len(payload) {
			t.Errorf("%d deep: %d bytes give %d, embedded = %v, valid = %v", depth, len(payload), len(got), embedded, json.Valid(got))
		}
	}
}
