package msgpack

import (
	"cmp"
	"encoding/binary"
	"math"
	"time"

	"example.com/mq/internal/payload/codec/packed"
	"example.com/mq/internal/payload/jsonvalue"
)

// Decode returns the JSON for a payload that is exactly one value.
func Decode(payload []byte) ([]byte, error) {
	d := decoder{Reader: packed.Reader{Data: payload}}
	var w jsonvalue.Writer
	err := d.value(&w)
	return d.Result(&w, err)
}

type decoder struct {
	packed.Reader
	keys packed.Keys
}

// A head is the first code of a value's family, and the number or length that goes with it.
type head struct {
	family   byte
	argument uint64
}

func (d *decoder) head() (head, error) {
	first, err := d.Uint(1)
	code := byte(first)
	switch {
	case code < codeFixMap:
		return head{codeUint8, first}, err
	case code < codeFixArray:
		return head{codeMap16, first - codeFixMap}, nil
	case code < codeFixString:
		return head{codeArray16, first - codeFixArray}, nil
	case code < codeNil:
		return head{codeString8, first - codeFixString}, nil
	case code < codeBin8:
		return head{family: code}, nil
	case code < codeExt8:
		return d.sized(code, codeBin8, 1)
	case code < codeFloat32:
		return d.sized(code, codeExt8, 1)
	case code == codeFloat32:
		return d.sized(code, codeFloat32, 4)
	case code == codeFloat64:
		return d.sized(code, codeFloat64, 8)
	case code < codeInt8:
		return d.sized(code, codeUint8, 1)
	case code < codeFixExt1:
		h, err := d.sized(code, codeInt8, 1)
		unused := 64 - 8<<(code-codeInt8)
		return head{codeInt8, uint64(int64(h.argument<<unused) >> unused)}, err
	case code < codeString8:
		return head{codeExt8, 1 << (code - codeFixExt1)}, nil
	case code < codeArray16:
		return d.sized(code, codeString8, 1)
	case code < codeMap16:
		return d.sized(code, codeArray16, 2)
	case code < codeFixNegative:
		return d.sized(code, codeMap16, 2)
	}
	return head{codeInt8, uint64(int8(code))}, nil
}

// sized reads the argument of a code, where the first of its family has so many bytes.
func (d *decoder) sized(code, family byte, smallest uint64) (head, error) {
	argument, err := d.Uint(smallest << (code - family))
	return head{family, argument}, err
}

func (d *decoder) value(w *jsonvalue.Writer) error {
	h, err := d.head()
	err = cmp.Or(w.Err(), err)
	if err != nil {
		return err
	}
	var content []byte
	switch h.family {
	case codeNil:
		w.Null()
	case codeFalse, codeTrue:
		w.Bool(h.family == codeTrue)
	case codeUint8:
		w.Uint(h.argument)
	case codeInt8:
		w.Int(int64(h.argument))
	case codeFloat32:
		packed.WriteFloat(w, float64(math.Float32frombits(uint32(h.argument))), 32)
	case codeFloat64:
		packed.WriteFloat(w, math.Float64frombits(h.argument), 64)
	case codeString8:
		content, err = d.Take(h.argument)
		w.String(string(content))
	case codeBin8:
		content, err = d.Take(h.argument)
		w.Bytes(content)
	case codeArray16:
		w.BeginArray()
		for n := uint64(0); n < h.argument && err == nil; n++ {
			err = d.value(w)
		}
		w.EndArray()
	case codeMap16:
		w.BeginObject()
		for n := uint64(0); n < h.argument && err == nil; n++ {
			err = d.member(w)
		}
		w.EndObject()
	case codeExt8:
		err = d.extension(w, h.argument)
	case codeUnused:
		err = d.Errorf("no value starts with %#02x", codeUnused)
	}
	return err
}

func (d *decoder) member(w *jsonvalue.Writer) error {
	start := d.Offset
	h, err := d.head()
	if err == nil && h.family == codeString8 {
		var name []byte
		name, err = d.Take(h.argument)
		w.Key(string(name))
	} else {
		d.Offset = start
		err = d.keys.Write(w, d.value)
	}
	if err != nil {
		return err
	}
	return d.value(w)
}

func (d *decoder) extension(w *jsonvalue.Writer, size uint64) error {
	content, err := d.Take(1 + size)
	if err != nil {
		return err
	}
	kind, data := int8(content[0]), content[1:]
	if at, valid := timestamp(data); valid && kind == extTimestamp {
		w.String(at.Format(time.RFC3339Nano))
		return nil
	}
	w.BeginObject()
	w.Key("ext")
	w.Int(int64(kind))
	w.Key("data")
	w.Bytes(data)
	w.EndObject()
	return nil
}

// timestamp reads any of the three layouts.
func timestamp(data []byte) (at time.Time, valid bool) {
	var seconds, nanoseconds int64
	switch len(data) {
	case 4:
		seconds = int64(binary.BigEndian.Uint32(data))
	case 8:
		both := binary.BigEndian.Uint64(data)
		nanoseconds, seconds = int64(both>>34), int64(both&(1<<34-1))
	case 12:
		nanoseconds, seconds = int64(binary.BigEndian.Uint32(data)), int64(binary.BigEndian.Uint64(data[4:]))
	default:
		return at, false
	}
	return time.Unix(seconds, nanoseconds).UTC(), nanoseconds < 1e9 && packed.HasDate(seconds)
}
