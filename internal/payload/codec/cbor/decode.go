package cbor

import (
	"cmp"
	"math"
	"math/big"
	"unicode/utf8"

	"github.com/x448/float16"

	"example.com/mq/internal/payload/codec/packed"
	"example.com/mq/internal/payload/jsonvalue"
)

// Decode returns the JSON for a payload that is exactly one item.
func Decode(payload []byte) ([]byte, error) {
	d := decoder{Reader: packed.Reader{Data: payload}}
	var w jsonvalue.Writer
	err := d.item(&w)
	return d.Result(&w, err)
}

type decoder struct {
	packed.Reader
	keys packed.Keys
}

func (d *decoder) head() (h head, err error) {
	first, err := d.Uint(1)
	h = head{major: major(first >> 5), info: byte(first & 31)}
	switch {
	case h.info < follows8:
		h.argument = uint64(h.info)
	case h.info <= follows64:
		h.argument, err = d.Uint(1 << (h.info - follows8))
	case h.info != indefinite || h.major < majorBytes || h.major > majorMap:
		err = d.Errorf("no value starts with %#02x", first)
	}
	return h, err
}

// shownHead passes over the tags whose content says it all.
func (d *decoder) shownHead() (head, error) {
	for {
		h, err := d.head()
		isHidden := h.argument == tagDateTime || h.argument == tagEpoch || h.argument == tagSelfDescribed
		if err != nil || h.major != majorTag || !isHidden {
			return h, err
		}
	}
}

func (d *decoder) item(w *jsonvalue.Writer) error {
	h, err := d.shownHead()
	err = cmp.Or(w.Err(), err)
	if err != nil {
		return err
	}
	var content []byte
	switch h.major {
	case majorUnsigned:
		w.Uint(h.argument)
	case majorNegative:
		writeNegative(w, h.argument)
	case majorBytes:
		content, err = d.content(h)
		w.Bytes(content)
	case majorText:
		content, err = d.content(h)
		w.String(string(content))
	case majorArray:
		w.BeginArray()
		err = d.repeat(h, func() error { return d.item(w) })
		w.EndArray()
	case majorMap:
		w.BeginObject()
		err = d.repeat(h, func() error { return d.member(w) })
		w.EndObject()
	case majorTag:
		err = d.tagged(w, h.argument)
	case majorSimple:
		err = d.simple(w, h)
	}
	return err
}

func writeNegative(w *jsonvalue.Writer, argument uint64) {
	if argument <= math.MaxInt64 {
		w.Int(-1 - int64(argument))
		return
	}
	n := new(big.Int).SetUint64(argument)
	w.Raw(n.Not(n).String())
}

// repeat calls read as many times as the head says, or up to the break code. Each call
// takes at least a byte, so a count that is too large soon meets the end of the payload.
func (d *decoder) repeat(h head, read func() error) error {
	for n := uint64(0); h.info == indefinite || n < h.argument; n++ {
		if rest := d.Rest(); h.info == indefinite && len(rest) > 0 && rest[0] == breakCode {
			d.Offset++
			return nil
		}
		if err := read(); err != nil {
			return err
		}
	}
	return nil
}

// content returns the bytes of a string, with its chunks joined (section 3.2.3).
func (d *decoder) content(h head) (joined []byte, err error) {
	if h.info != indefinite {
		return d.Take(h.argument)
	}
	err = d.repeat(h, func() error {
		part, err := d.head()
		if err != nil {
			return err
		}
		if part.major != h.major || part.info == indefinite {
			return d.Errorf("a string has a chunk of another type")
		}
		chunk, err := d.Take(part.argument)
		if h.major == majorText && !utf8.Valid(chunk) {
			return d.Errorf("a string has a chunk that is not UTF-8")
		}
		joined = append(joined, chunk...)
		return err
	})
	return joined, err
}

func (d *decoder) member(w *jsonvalue.Writer) error {
	if err := d.key(w); err != nil {
		return err
	}
	return d.item(w)
}

func (d *decoder) key(w *jsonvalue.Writer) error {
	start := d.Offset
	h, err := d.head()
	if err != nil {
		return err
	}
	if h.major != majorText {
		d.Offset = start
		return d.keys.Write(w, d.item)
	}
	name, err := d.content(h)
	w.Key(string(name))
	return err
}

func (d *decoder) tagged(w *jsonvalue.Writer, tag uint64) error {
	if tag == tagBignum || tag == tagNegativeBignum {
		return d.bignum(w, tag)
	}
	w.BeginObject()
	w.Key("tag")
	w.Uint(tag)
	w.Key("value")
	err := d.item(w)
	w.EndObject()
	return err
}

func (d *decoder) bignum(w *jsonvalue.Writer, tag uint64) error {
	h, err := d.head()
	if err != nil {
		return err
	}
	if h.major != majorBytes {
		return d.Errorf("tag %d, a big integer, is not followed by a byte string", tag)
	}
	digits, err := d.content(h)
	if err != nil {
		return err
	}
	if len(digits) > packed.MaxBignum {
		return packed.ErrLongBignum
	}
	n := new(big.Int).SetBytes(digits)
	if tag == tagNegativeBignum {
		n.Not(n)
	}
	w.Raw(n.String())
	return nil
}

func (d *decoder) simple(w *jsonvalue.Writer, h head) error {
	switch h.info {
	case simpleFalse, simpleTrue:
		w.Bool(h.info == simpleTrue)
	case simpleNull, simpleUndefined:
		w.Null()
	case follows16:
		packed.WriteFloat(w, float64(float16.Frombits(uint16(h.argument)).Float32()), 64)
	case follows32:
		packed.WriteFloat(w, float64(math.Float32frombits(uint32(h.argument))), 32)
	case follows64:
		packed.WriteFloat(w, math.Float64frombits(h.argument), 64)
	default:
		if h.info == follows8 && h.argument < 32 { // section 3.3
			return d.Errorf("the simple value %d cannot take two bytes", h.argument)
		}
		w.BeginObject()
		w.Key("simple")
		w.Uint(h.argument)
		w.EndObject()
	}
	return nil
}
