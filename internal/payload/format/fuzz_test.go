package format_test

import (
	"bufio"
	"bytes"
	"encoding/json"
	"reflect"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"unicode/utf8"

	"example.com/mq/internal/mqtt/wire"
	"example.com/mq/internal/payload/format"
	"example.com/mq/internal/ui"
	"example.com/mq/pkg/client"
)

// The bits of FuzzFormat's last argument. The two highest give the QoS.
const (
	pretty = 1 << iota
	onTerminal
	retained
	withProperties
	withEmptyProperties
)

var numbers = regexp.MustCompile(`[0-9]+`)

// FuzzFormat checks that -F keeps to the limit that [format.Template] states, and that %j and %J give JSON.
func FuzzFormat(f *testing.F) {
	for _, seed := range [][2]string{
		{"%t %p", "hello"}, {`%%%A%C%D%E%F%I%l%m%P%q%R%r%S%U\n\e\0`, "\x1b[2J"}, {"@Y-@m-@dT@H:@M:@S.@N@z@@@%@E", ""},
		{"[%-10.3t][%08l][%-p][%5p][%010C]", "\xff\x00"}, {"%.2:x %-9.1X %012.3-x", "\x01\xab\xff"}, {"%1048576x", "a"},
		{"%f %08.2f", "\x00\x00\xc0\x7f"}, {"%-30.20d%09d", "\xff\xff\xff\xff\xff\xff\xef\xff"}, {"%-5.", "a"}, {`%z\q`, "a"},
		{"%j", "\x00\u2028\"\\"}, {"%J", `{"a":[1.50,-0.0,1e14,1e999,12345678901234567890,{}],"\ud800":null,"a":true}`},
		{"%J", strings.Repeat(`{"":`, 200) + "0" + strings.Repeat("}", 200)},
	} {
		for _, bits := range []byte{0, pretty | withProperties | 1<<6, onTerminal | retained | withEmptyProperties | 2<<6} {
			f.Add(seed[0], "home/é", []byte(seed[1]), "text/\x7f", bits)
		}
	}
	f.Fuzz(func(t *testing.T, text, topic string, payload []byte, property string, bits byte) {
		d := delivery(topic, payload, property, bits)
		checkJSON(t, d, bits)
		template, err := format.Parse(text)
		if err != nil {
			message := err.Error()
			if !strings.HasPrefix(message, "at offset ") || !utf8.ValidString(message) || strings.ContainsAny(message, "\x1b\n") {
				t.Fatalf("%q: unusable error %q", text, err)
			}
			return
		}
		widths := 0
		for _, digits := range numbers.FindAllString(text, -1) {
			n, _ := strconv.Atoi(digits)
			widths += min(n, 1<<20)
		}
		if widths > 1<<20 {
			return // too slow to be worth it
		}
		size := len(topic) + len(payload) + 7*len(property)
		output := write(template, d, bits)
		if most := len(text+"\n") + 2*widths + len(template)*(16*size+1024); len(output) > most {
			t.Fatalf("%q writes %d bytes for a message of %d, and the limit is %d", text, len(output), size, most)
		}
		ownEscape := strings.ContainsAny(text, "\\\x1b")
		if bits&onTerminal != 0 && !ownEscape && bytes.ContainsRune(output, '\x1b') {
			t.Fatalf("%q lets an escape character through to a terminal: %q", text, output)
		}
	})
}

func delivery(topic string, payload []byte, property string, bits byte) *client.Delivery {
	message := client.Message{Topic: topic, Payload: payload, QoS: bits >> 6 % 3, Retain: bits&retained != 0}
	d := &client.Delivery{Message: message, PacketID: 65535}
	if bits&withEmptyProperties != 0 {
		property = ""
	} else if bits&withProperties == 0 {
		return d
	}
	user := client.UserProperty{Name: property, Value: property}
	d.SubscriptionIDs = []int{1, wire.MaxVarint}
	d.Properties = client.Properties{
		PayloadFormat: new(byte(1)), MessageExpiry: new(uint32(wire.NeverExpires)), TopicAlias: 65535,
		ContentType: property, ResponseTopic: property, CorrelationData: []byte(property), User: []client.UserProperty{user, user},
	}
	for _, id := range []wire.Property{
		wire.UserProperty, wire.SubscriptionID, wire.PayloadFormat, wire.MessageExpiry, wire.TopicAlias,
		wire.ContentType, wire.ResponseTopic, wire.CorrelationData, wire.SubscriptionID, wire.UserProperty,
	} {
		d.PropertyOrder = append(d.PropertyOrder, byte(id))
	}
	return d
}

func write(template format.Template, d *client.Delivery, bits byte) []byte {
	f := format.Format{Template: template, Pretty: bits&pretty != 0, Warn: func(string, ...any) {}}
	if bits&onTerminal != 0 {
		f.Escape, f.EscapeJSON = ui.EscapeBlock, ui.EscapeJSON
	}
	var output bytes.Buffer
	w := bufio.NewWriterSize(&output, 256)
	f.Write(w, d)
	_ = w.Flush()
	return output.Bytes()
}

// checkJSON reads the topic and the payload back from %j and %J.
func checkJSON(t *testing.T, d *client.Delivery, bits byte) {
	t.Helper()
	for _, text := range []string{"%j", "%J"} {
		template, _ := format.Parse(text)
		output := write(template, d, bits)
		var got struct {
			Topic   string
			Payload json.RawMessage
		}
		if err := json.Unmarshal(output, &got); err != nil || !utf8.Valid(output) || got.Topic != string([]rune(d.Topic)) {
			t.Fatalf("%s gives %.500q: %v", text, output, err)
		}
		if bits&pretty == 0 && bytes.Count(output, []byte("\n")) != 1 {
			t.Fatalf("%s is not one line: %.500q", text, output)
		}
		var have, want any
		_ = json.Unmarshal(got.Payload, &have) // a number too large for a float fails here and below alike
		switch {
		case text == "%J" && json.Valid(d.Payload) && have != string([]rune(string(d.Payload))):
			_ = json.Unmarshal(d.Payload, &want)
		case len(d.Payload) > 0:
			want = string([]rune(string(d.Payload)))
		}
		if !reflect.DeepEqual(have, want) {
			t.Fatalf("%s turns the payload %.500q into %.500s", text, d.Payload, got.Payload)
		}
	}
}
