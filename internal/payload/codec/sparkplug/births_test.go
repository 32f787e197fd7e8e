package sparkplug_test

import (
	"fmt"
	"strings"
	"testing"

	"example.com/mq/internal/payload/codec/protobuf/wire"
	"example.com/mq/internal/payload/codec/sparkplug"
)

// A host is a decoder that sees messages one after another.
type host struct {
	*testing.T
	decoder sparkplug.Decoder
}

func (h *host) see(topic, text string) {
	h.Helper()
	_, err := h.decoder.Decode(topic, protoc(h, text))
	if err != nil {
		h.Fatal(err)
	}
}

func (h *host) expect(topic, text, json string) {
	h.Helper()
	m := metric{text, json}
	expectJSON(h.T, &h.decoder, topic, protoc(h, m.payloadText()), m.payloadJSON())
}

// expectName sends alias 1 to a topic below the namespace. An empty name is none.
func (h *host) expectName(topic, name string) {
	h.Helper()
	want := `{"metrics":[{"alias":1,"value_field":"int_value","value":251}]}`
	if name != "" {
		want = `{"metrics":[{"name":"` + name + `","alias":1,"datatype":"Int8","value":-5}]}`
	}
	expectJSON(h.T, &h.decoder, "spBv1.0/"+topic, []byte("\x12\x05\x10\x01\x50\xfb\x01"), want)
}

func birthOf(name string) string { return `metrics{name:"` + name + `" alias:1 datatype:1}` }

func TestBirthsExplainTheirOwnSource(t *testing.T) {
	h := host{T: t}
	h.expectName("g/NDATA/n", "")
	h.see("spBv1.0/g/NBIRTH/n", birthOf("node"))
	h.see("spBv1.0/g/DBIRTH/n/d", birthOf("device"))
	for topic, name := range map[string]string{
		"g/NDATA/n": "node", "g/NCMD/n": "node", "g/DDATA/n/d": "device", "g/DCMD/n/d": "device",
		"other/NDATA/n": "", "g/NDATA/other": "", "g/DDATA/n/other": "", "g/DDATA/n": "", "g/DDATA/n/": "", "g/NDATA/n/d": "",
	} {
		h.expectName(topic, name)
	}
	h.expect("spBv1.0/g/NDATA/n", `name:"node" int_value:251`, `"name":"node","datatype":"Int8","value":-5`)
	h.expect("spBv1.0/g/NDATA/n", `alias:1 datatype:5 int_value:251`, `"name":"node","alias":1,"datatype":"UInt8","value":251`)
	h.expect("spBv1.0/g/NDATA/n", `name:"new" alias:1`, `"name":"new","alias":1`)
	h.expect("spBv1.0/g/NDATA/n", `alias:2`, `"alias":2`)
}

func TestNewBirthsAndStaleDeaths(t *testing.T) {
	h := host{T: t}
	h.see("$sparkplug/certificates/spBv1.0/g/DBIRTH/n/d", birthOf("device"))
	h.see("$sparkplug/certificates/spBv1.0/g/NBIRTH/n", birthOf("first"))
	h.see("spBv1.0/g/NBIRTH/n", birthOf("first"))
	h.expectName("g/DDATA/n/d", "device")

	h.see("spBv1.0/g/NBIRTH/n", birthOf("second")+`metrics{name:"bdSeq" datatype:4 long_value:2}`)
	h.see("spBv1.0/g/NDEATH/n", `metrics{name:"bdSeq" datatype:4 long_value:1}`)
	h.see("spBv1.0/g/NBIRTH/n", "")
	h.expectName("g/NDATA/n", "second")
	h.expectName("g/DDATA/n/d", "")

	_, err := h.decoder.Decode("spBv1.0/g/NBIRTH/n", append(protoc(t, birthOf("third")), 0x12))
	expectError(t, err, "cut short")
	h.expectName("g/NDATA/n", "")

	h.see("spBv1.0/g/NBIRTH/n", birthOf("one")+birthOf("two")+birthOf("one"))
	h.expectName("g/NDATA/n", "")
}

func TestBirthsExplainTemplatesAndProperties(t *testing.T) {
	h := host{T: t}
	h.see("spBv1.0/g/NBIRTH/n", `metrics{name:"Motor" datatype:19 template_value{is_definition:true
		parameters{name:"offset" type:1} metrics{name:"torque" datatype:2}}}`)
	h.see("spBv1.0/g/DBIRTH/n/d", `metrics{name:"m1" alias:1 datatype:19 properties{keys:"low" values{type:1}}
		template_value{template_ref:"Motor" metrics{name:"rpm" alias:2 datatype:1}}}`)
	h.expect("spBv1.0/g/DDATA/n/d",
		`alias:1 properties{keys:"low" values{int_value:254}}
		template_value{parameters{name:"offset" int_value:255} metrics{alias:2 int_value:251} metrics{name:"torque" int_value:65535}}`,
		`"name":"m1","alias":1,"datatype":"Template","value":{"parameters":[{"name":"offset","type":"Int8","value":-1}],"metrics":[`+
			`{"name":"rpm","alias":2,"datatype":"Int8","value":-5},{"name":"torque","datatype":"Int16","value":-1}]},`+
			`"properties":{"low":{"type":"Int8","value":-2}}`)
	h.expect("spBv1.0/g/DDATA/n/d", `name:"rpm"`, `"name":"rpm"`)
	h.expect("spBv1.0/g/DDATA/n/d", `alias:9 template_value{metrics{alias:1}}`, `"alias":9,"value_field":"template_value","value":{"metrics":[{"alias":1}]}`)
}

func TestMemoryIsBounded(t *testing.T) {
	h := host{T: t}
	h.see("spBv1.0/g/NBIRTH/quiet", birthOf("quiet"))
	h.see("spBv1.0/g/NBIRTH/busy", birthOf("busy"))
	longName := strings.Repeat("n", 60_000)
	for i := range 2500 {
		_, err := h.decoder.Decode(fmt.Sprintf("spBv1.0/g/NBIRTH/%s%d", longName, i), []byte("\x18\x00"))
		if err != nil {
			t.Fatal(err)
		}
		h.expectName("g/NDATA/busy", "busy")
	}
	h.expectName("g/NDATA/quiet", "")

	var w wire.Writer
	for range 530_000 {
		w.Text(2, "\x10\x01")
	}
	_, err := h.decoder.Decode("spBv1.0/g/NBIRTH/huge", w.Result())
	expectError(t, err, "128 MiB, which is mq's limit for births")
	h.expectName("g/NDATA/busy", "busy")
}
