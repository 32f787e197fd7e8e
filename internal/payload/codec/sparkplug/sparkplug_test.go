package sparkplug_test

import (
	"bytes"
	"compress/gzip"
	"compress/zlib"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os/exec"
	"strings"
	"testing"

	"example.com/mq/internal/payload/codec/protobuf/wire"
	"example.com/mq/internal/payload/codec/sparkplug"
	"example.com/mq/internal/payload/jsonvalue"
	"example.com/mq/internal/testpeer"
)

const dataTopic = "spBv1.0/plant/NDATA/edge"

// protoc returns the payload that protoc makes of Protobuf's text format.
func protoc(t testing.TB, text string) []byte {
	t.Helper()
	command := exec.Command(testpeer.Program(t, "protoc", "protobuf-compiler"), "--encode=Payload", "testdata/sparkplug.proto")
	command.Stdin = strings.NewReader(text)
	command.Stderr = t.Output()
	payload, err := command.Output()
	if err != nil {
		t.Fatalf("protoc: %v", err)
	}
	return payload
}

func expectJSON(t *testing.T, d *sparkplug.Decoder, topic string, payload []byte, want string) {
	t.Helper()
	got, err := d.Decode(topic, payload)
	if err != nil || string(got) != want {
		t.Errorf("%s:\n got %s, %v\nwant %s", topic, got, err, want)
	}
}

func expectBothWays(t *testing.T, text, want string) {
	t.Helper()
	payload := protoc(t, text)
	expectJSON(t, new(sparkplug.Decoder), dataTopic, payload, want)
	encoded, err := sparkplug.Encode(dataTopic, []byte(want))
	if err != nil || !bytes.Equal(encoded, payload) {
		t.Errorf("%s:\n got %x, %v\nwant %x", want, encoded, err, payload)
	}
}

func expectError(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("got %v, want an error with %s", err, want)
	}
}

// A metric is the inside of one, in the text format and as JSON.
type metric struct{ text, json string }

var metrics = []metric{
	{`datatype:1 int_value:4294967168`, `"datatype":"Int8","value":-128`},
	{`datatype:2 int_value:4294934528`, `"datatype":"Int16","value":-32768`},
	{`datatype:3 int_value:4294967291`, `"datatype":"Int32","value":-5`},
	{`datatype:4 long_value:9223372036854775808`, `"datatype":"Int64","value":-9223372036854775808`},
	{`datatype:5 int_value:255`, `"datatype":"UInt8","value":255`},
	{`datatype:6 int_value:65535`, `"datatype":"UInt16","value":65535`},
	{`datatype:7 int_value:4294967295`, `"datatype":"UInt32","value":4294967295`},
	{`datatype:8 long_value:18446744073709551615`, `"datatype":"UInt64","value":18446744073709551615`},
	{`datatype:9 float_value:21.7`, `"datatype":"Float","value":21.7`},
	{`datatype:10 double_value:-inf`, `"datatype":"Double","value":"-Infinity"`},
	{`datatype:10 double_value:nan`, `"datatype":"Double","value":"NaN"`},
	{`datatype:11 boolean_value:false`, `"datatype":"Boolean","value":false`},
	{`datatype:12 string_value:"é\n"`, `"datatype":"String","value":"é\n"`},
	{`datatype:13 long_value:1656107875000`, `"datatype":"DateTime","value":1656107875000`},
	{`datatype:14 string_value:""`, `"datatype":"Text","value":""`},
	{`datatype:15 string_value:"0-1"`, `"datatype":"UUID","value":"0-1"`},
	{`datatype:17 bytes_value:"\xff\0"`, `"datatype":"Bytes","value":"/wA="`},
	{`datatype:18 bytes_value:"a" metadata{is_multi_part:true content_type:"a/b" size:1 seq:2 file_name:"f" file_type:"t" md5:"m" description:"d"}`,
		`"datatype":"File","value":"YQ==","metadata":{"is_multi_part":true,"content_type":"a/b","size":1,"seq":2,"file_name":"f","file_type":"t","md5":"m","description":"d"}`},
	{`datatype:22 bytes_value:"\xe9\x7b"`, `"datatype":"Int8Array","value":[-23,123]`},
	{`datatype:23 bytes_value:"\xd0\x8a\x30\x75"`, `"datatype":"Int16Array","value":[-30000,30000]`},
	{`datatype:24 bytes_value:"\xff\xff\xff\xff\xfa\xaf\xcb\x12"`, `"datatype":"Int32Array","value":[-1,315338746]`},
	{`datatype:25 bytes_value:"\xce\x06\x72\xac\x18\x9c\xba\xc4"`, `"datatype":"Int64Array","value":[-4270929666821191986]`},
	{`datatype:26 bytes_value:"\x17\xfa"`, `"datatype":"UInt8Array","value":[23,250]`},
	{`datatype:27 bytes_value:"\x1e\x00\x88\xcc"`, `"datatype":"UInt16Array","value":[30,52360]`},
	{`datatype:28 bytes_value:"\x49\xfb\x55\xc4"`, `"datatype":"UInt32Array","value":[3293969225]`},
	{`datatype:29 bytes_value:"\xd9\x9e\x02\xd1\xb2\x76\x37\xe4"`, `"datatype":"UInt64Array","value":[16444743074749521625]`},
	{`datatype:30 bytes_value:"\xa4\x70\x9d\x3f"`, `"datatype":"FloatArray","value":[1.23]`},
	{`datatype:31 bytes_value:"\xd7\xa2\x05\x68\x5b\xb5\x28\x40"`, `"datatype":"DoubleArray","value":[12.354213]`},
	{`datatype:32 bytes_value:"\x0c\0\0\0\x34\xd0"`, `"datatype":"BooleanArray","value":[false,false,true,true,false,true,false,false,true,true,false,true]`},
	{`datatype:33 bytes_value:"ABC\0\0hello\0"`, `"datatype":"StringArray","value":["ABC","","hello"]`},
	{`datatype:34 bytes_value:"\xc7\xd0\x90\x75\x24\x01\0\0"`, `"datatype":"DateTimeArray","value":[1256102875335]`},
	{`datatype:24 bytes_value:""`, `"datatype":"Int32Array","value":[]`},
	{`name:"a" alias:0 timestamp:5 datatype:3 is_null:true is_historical:true is_transient:false`,
		`"name":"a","alias":0,"timestamp":5,"datatype":"Int32","value":null,"is_null":true,"is_historical":true,"is_transient":false`},
	{`alias:7 int_value:4294967291`, `"alias":7,"value_field":"int_value","value":4294967291`},
	{`datatype:12 float_value:1.5`, `"datatype":"String","value_field":"float_value","value":1.5`},
	{`datatype:99 extension_value:"\x08\x01"`, `"datatype":99,"value_field":"extension_value","value":"CAE="`},
	{`datatype:16 dataset_value{num_of_columns:2 columns:["n","s"] types:[2,12]
		rows{elements{int_value:4294967295} elements{string_value:"x"}} rows{elements{} elements{}}}`,
		`"datatype":"DataSet","value":{"columns":["n","s"],"types":["Int16","String"],"rows":[[-1,"x"],[null,null]]}`},
	{`datatype:19 template_value{version:"1" template_ref:"Motor" is_definition:false parameters{name:"p" type:3 int_value:4294967295}
		metrics{name:"rpm" datatype:6} metrics{datatype:19 template_value{}}}`,
		`"datatype":"Template","value":{"version":"1","template_ref":"Motor","is_definition":false,"parameters":[{"name":"p","type":"Int32","value":-1}],` +
			`"metrics":[{"name":"rpm","datatype":"UInt16"},{"datatype":"Template","value":{"metrics":[]}}]}`},
	{`properties{keys:["Quality","none","set","sets"] values{type:3 int_value:192} values{type:12 is_null:true}
		values{type:20 propertyset_value{keys:"k" values{type:11 boolean_value:true}}} values{type:21 propertysets_value{propertyset{} propertyset{}}}}`,
		`"properties":{"Quality":{"type":"Int32","value":192},"none":{"type":"String","value":null,"is_null":true},` +
			`"set":{"type":"PropertySet","value":{"k":{"type":"Boolean","value":true}}},"sets":{"type":"PropertySetList","value":[{},{}]}}`},
}

func (m metric) payloadText() string { return "metrics{" + m.text + "}" }
func (m metric) payloadJSON() string { return `{"metrics":[{` + m.json + `}]}` }

func TestEveryTypeAgreesWithProtoc(t *testing.T) {
	for _, m := range metrics {
		expectBothWays(t, m.payloadText(), m.payloadJSON())
	}
	expectBothWays(t, `timestamp:1 seq:0 uuid:"u" body:"b"`, `{"timestamp":1,"seq":0,"uuid":"u","body":"Yg==","metrics":[]}`)
}

func TestRandomIntegersAgreeWithProtoc(t *testing.T) {
	random := rand.New(rand.NewPCG(17, 1))
	var text strings.Builder
	var want []string
	for range 500 {
		size := random.IntN(4)
		bits := 8 << size
		signed, unsigned := int64(random.Uint64())>>(64-bits), random.Uint64()>>(64-bits)
		field, sent := "int_value", uint64(uint32(signed))
		if bits == 64 {
			field, sent = "long_value", uint64(signed)
		}
		fmt.Fprintf(&text, "metrics{datatype:%d %s:%d} metrics{datatype:%d %[2]s:%[5]d}", 1+size, field, sent, 5+size, unsigned)
		want = append(want, fmt.Sprintf(`{"datatype":"Int%d","value":%d},{"datatype":"UInt%[1]d","value":%[3]d}`, bits, signed, unsigned))
	}
	expectBothWays(t, text.String(), `{"metrics":[`+strings.Join(want, ",")+`]}`)
}

func TestOtherWaysOfPublishers(t *testing.T) {
	for _, m := range []metric{
		{`datatype:1 int_value:251`, `"datatype":"Int8","value":-5`},
		{`datatype:2 int_value:65531`, `"datatype":"Int16","value":-5`},
		{`datatype:2 int_value:251`, `"datatype":"Int16","value":251`},
		{`datatype:1 int_value:300`, `"datatype":"Int8","value":300`},
		{`datatype:3 long_value:18446744073709551611`, `"datatype":"Int32","value":-5`},
		{`datatype:4 long_value:4294967291`, `"datatype":"Int64","value":4294967291`},
		{`datatype:7 long_value:4294967295`, `"datatype":"UInt32","value":4294967295`},
		{`datatype:3 is_null:true int_value:0`, `"datatype":"Int32","value":null,"is_null":true`},
		{`datatype:33 bytes_value:"a\0b"`, `"datatype":"StringArray","value":["a","b"]`},
		{`datatype:32 bytes_value:"\x01\0\0\0\xff"`, `"datatype":"BooleanArray","value":[true]`},
	} {
		expectJSON(t, new(sparkplug.Decoder), dataTopic, protoc(t, m.payloadText()+`of_a_vendor:"x"`), m.payloadJSON())
	}
	packedTypes := "\x12\x09\x20\x10\x8a\x01\x04\x1a\x02\x03\x0c"
	expectJSON(t, new(sparkplug.Decoder), dataTopic, []byte(packedTypes),
		`{"metrics":[{"datatype":"DataSet","value":{"columns":[],"types":["Int32","String"],"rows":[]}}]}`)
}

func TestState(t *testing.T) {
	for _, c := range []struct{ topic, payload, json string }{
		{"spBv1.0/STATE/scada", `{"online":true,"timestamp":1}`, `{"online":true,"timestamp":1}`},
		{"STATE/scada", "OFFLINE", `"OFFLINE"`},
		{"spBv1.0/STATE/NDATA/edge", "\x18\x01", `{"seq":1,"metrics":[]}`},
	} {
		expectJSON(t, new(sparkplug.Decoder), c.topic, []byte(c.payload), c.json)
		payload, err := sparkplug.Encode(c.topic, []byte(c.json))
		if err != nil || string(payload) != c.payload {
			t.Errorf("%s: got %q, %v", c.topic, payload, err)
		}
	}
}

func compressed(algorithm string, content []byte) []byte {
	var body bytes.Buffer
	var compressor io.WriteCloser = zlib.NewWriter(&body)
	if algorithm == "GZIP" {
		compressor, _ = gzip.NewWriterLevel(&body, gzip.BestSpeed)
	}
	_, _ = compressor.Write(content)
	_ = compressor.Close()
	var w wire.Writer
	if algorithm != "" {
		w.Text(2, "\x0a\x09algorithm\x7a"+string(rune(len(algorithm)))+algorithm)
	}
	w.Text(4, "SPBV1.0_COMPRESSED")
	w.Text(5, body.String())
	return w.Result()
}

func TestCompressed(t *testing.T) {
	var d sparkplug.Decoder
	payload := protoc(t, metrics[0].payloadText())
	for _, algorithm := range []string{"", "DEFLATE", "GZIP"} {
		expectJSON(t, &d, dataTopic, compressed(algorithm, payload), metrics[0].payloadJSON())
	}
	_, err := d.Decode(dataTopic, compressed("LZ4", payload))
	expectError(t, err, `compressed with "LZ4"`)
	_, err = d.Decode(dataTopic, compressed("GZIP", make([]byte, jsonvalue.MaxSize+1)))
	expectError(t, err, jsonvalue.ErrTooLarge.Error())
}

func TestBadPayloads(t *testing.T) {
	for payload, want := range map[string]string{
		`{"temperature":21}`: "not Protobuf",
		"\x12\x05\x0a":       "the field at byte 1 is cut short",
		"\x0a\x01a":          "field 1 of a payload cannot be bytes",
		"\x38\x01":           "none of a payload's fields",
		string(protoc(t, `metrics{} metrics{datatype:24 bytes_value:"abc"}`)):     ".metrics[1].value: its Int32Array has 3 bytes",
		string(protoc(t, `metrics{datatype:32 bytes_value:"\xff\xff\xff\xff1"}`)): "a count of 4294967295, and only 8 bits",
		string(protoc(t, `metrics{properties{keys:"a"}}`)):                        ".metrics[0].properties: it has a property set with more keys",
		string(protoc(t, `metrics{datatype:33 bytes_value:"\xff\0"}`)):            "not UTF-8",
		string(protoc(t, `uuid:"SPBV1.0_COMPRESSED" body:"abc"`)):                 "compressed body is damaged",
	} {
		_, err := new(sparkplug.Decoder).Decode(dataTopic, []byte(payload))
		expectError(t, err, want)
	}
}

func TestDepthIsLimited(t *testing.T) {
	for name, numbers := range map[string][]int32{"templates": {18, 2}, "properties": {9, 2}} {
		var w wire.Writer
		var nest func(level int) error
		nest = func(level int) error {
			if level == 10_000 {
				return nil
			}
			number := numbers[(level+1)%2]
			if name == "properties" && level > 0 && number == 2 {
				w.Text(1, "key")
			}
			return w.Nested(number, wire.Bytes, func() error { return nest(level + 1) })
		}
		_ = nest(0)
		_, err := new(sparkplug.Decoder).Decode(dataTopic, w.Result())
		if !errors.Is(err, jsonvalue.ErrTooDeep) {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

func TestBadJSON(t *testing.T) {
	for inside, want := range map[string]string{
		`"datatype":"Int8","value":128`:                    ".metrics[0].value: 128 is not a whole number from -128 to 127",
		`"datatype":"UInt32","value":-1`:                   "from 0 to 4294967295",
		`"datatype":"Int32","value":1.5`:                   "1.5 is not a whole number",
		`"datatype":"Float","value":1e39`:                  "range of a 32-bit float",
		`"datatype":"Boolean","value":"true"`:              `"true" is not true or false`,
		`"datatype":"UInt8Array","value":[1,256]`:          ".value[1]: 256 is not",
		`"datatype":"StringArray","value":["\u0000"]`:      "zero byte",
		`"datatype":"Bool","value":true`:                   `no Sparkplug type is called "Bool"`,
		`"datatype":"PropertySet","value":{}`:              "a metric cannot hold the type PropertySet",
		`"value":1`:                                        `.metrics[0]: its value needs one of Sparkplug's types, as in "datatype"`,
		`"nmae":"a"`:                                       ".metrics[0].nmae: a metric has no such field; use name, alias",
		`"name":"a","name":"b"`:                            "given twice",
		`"datatype":3,"value":1,"is_null":true`:            "contradicts",
		`"value_field":"int","value":1`:                    ".value_field",
		`"properties":{"a b":{"type":"Int8","value":999}}`: `.metrics[0].properties["a b"].value: 999`,
		`"datatype":"DataSet","value":{"columns":["a"],"types":["Int8"],"rows":[[1,2]]}`: ".value.rows[0]: its length is 2",
	} {
		_, err := sparkplug.Encode(dataTopic, []byte(metric{json: inside}.payloadJSON()))
		expectError(t, err, want)
	}
}

func FuzzDecode(f *testing.F) {
	for _, m := range metrics {
		payload, _ := sparkplug.Encode(dataTopic, []byte(m.payloadJSON()))
		f.Add(payload, payload)
		f.Add(compressed("", payload), []byte{})
	}
	f.Fuzz(func(t *testing.T, birth, data []byte) {
		var d sparkplug.Decoder
		_, _ = d.Decode("spBv1.0/plant/NBIRTH/edge", birth)
		text, err := d.Decode(dataTopic, data)
		if err == nil && !json.Valid(text) {
			t.Fatalf("not JSON: %s", text)
		}
	})
}

func FuzzEncode(f *testing.F) {
	for _, m := range metrics {
		f.Add(m.payloadJSON())
	}
	f.Fuzz(func(t *testing.T, text string) {
		payload, err := sparkplug.Encode(dataTopic, []byte(text))
		// These can hold bytes that mq does not look into when it encodes.
		if err != nil || strings.Contains(text, "value_field") || strings.Contains(text, "COMPRESSED") {
			return
		}
		decoded, err := new(sparkplug.Decoder).Decode(dataTopic, payload)
		if err != nil {
			t.Fatal(err)
		}
		_, err = sparkplug.Encode(dataTopic, decoded)
		if err != nil {
			t.Fatalf("%s: %v", decoded, err)
		}
	})
}
