package avro

import (
	"encoding/binary"
	"errors"
	"math"

	"example.com/mq/internal/payload/codec/packed"
	"example.com/mq/internal/payload/jsonvalue"
)

// maxEmpty is how many values of no bytes, such as null, a payload may have beyond one for each
// of its bytes. Nothing else would end an array that claims to have 2^62 of them.
const maxEmpty = 1 << 16

var errManyEmpty = errors.New("it has more than 65,536 values that take no bytes, which is mq's limit")

type decoder struct {
	packed.Reader
	w         jsonvalue.Writer
	emptyLeft int
}

func (d *decoder) long() (int64, error) {
	n, size := binary.Varint(d.Rest()) // Go's zig-zag is Avro's
	d.Offset += max(size, -size)
	switch {
	case size == 0:
		return 0, packed.ErrTruncated
	case size < 0:
		return 0, d.Errorf("a number has more than 64 bits")
	}
	return n, nil
}

func (d *decoder) length() (uint64, error) {
	n, err := d.long()
	if n < 0 {
		return 0, d.Errorf("a length is negative")
	}
	return uint64(n), err
}

// counted reads a length, and so many bytes.
func (d *decoder) counted() ([]byte, error) {
	n, err := d.length()
	if err != nil {
		return nil, err
	}
	return d.Take(n)
}

// index reads the position of a symbol or a branch, of which n has count.
func (d *decoder) index(n *node, count int) (int, error) {
	at, err := d.long()
	if err == nil && (at < 0 || at >= int64(count)) {
		err = d.Errorf("%s has %d choices, and none with the index %d", n.label(), count, at)
	}
	return int(at), err
}

// blocks calls read for each item of an array or a map.
func (d *decoder) blocks(read func() error) error {
	for {
		count, err := d.long()
		if count == 0 || err != nil {
			return err
		}
		left := uint64(count)
		if count < 0 { // the block's size follows, for a reader that skips it
			left = -left
			_, err = d.length()
		}
		for ; left > 0 && err == nil; left-- {
			err = read()
		}
		if err != nil {
			return err
		}
	}
}

func (d *decoder) value(n *node) error {
	if err := d.w.Err(); err != nil {
		return err
	}
	start := d.Offset
	err := d.read(n)
	if d.Offset == start {
		d.emptyLeft--
	}
	if err == nil && d.emptyLeft < 0 {
		return errManyEmpty
	}
	return err
}

func (d *decoder) read(n *node) (err error) {
	switch n.kind {
	case kindNull:
		d.w.Null()
	case kindBoolean:
		return d.boolean()
	case kindInt, kindLong:
		return d.integer(n)
	case kindFloat, kindDouble:
		return d.float(n)
	case kindBytes, kindFixed, kindString:
		return d.bytes(n)
	case kindEnum:
		at, err := d.index(n, len(n.symbols))
		if err != nil {
			return err
		}
		d.w.String(n.symbols[at])
	case kindUnion:
		at, err := d.index(n, len(n.branches))
		if err != nil {
			return err
		}
		return d.read(n.branches[at])
	case kindRecord:
		return d.record(n)
	case kindArray:
		d.w.BeginArray()
		err = d.blocks(func() error { return d.value(n.element) })
		d.w.EndArray()
	case kindMap:
		d.w.BeginObject()
		err = d.blocks(func() error { return d.entry(n.element) })
		d.w.EndObject()
	}
	return err
}

func (d *decoder) boolean() error {
	b, err := d.Uint(1)
	if b > 1 {
		return d.Errorf("a boolean is %d, and must be 0 or 1", b)
	}
	d.w.Bool(b == 1)
	return err
}

func (d *decoder) integer(n *node) error {
	value, err := d.long()
	if n.kind == kindInt && value != int64(int32(value)) {
		return d.Errorf("an int has more than 32 bits")
	}
	if unit, isTime := n.logical.(timeType); isTime {
		unit.write(&d.w, value)
	} else {
		d.w.Int(value)
	}
	return err
}

func (d *decoder) float(n *node) error {
	size := uint64(8)
	if n.kind == kindFloat {
		size = 4
	}
	data, err := d.Take(size)
	switch len(data) {
	case 4:
		packed.WriteFloat(&d.w, float64(math.Float32frombits(binary.LittleEndian.Uint32(data))), 32)
	case 8:
		packed.WriteFloat(&d.w, math.Float64frombits(binary.LittleEndian.Uint64(data)), 64)
	}
	return err
}

func (d *decoder) bytes(n *node) (err error) {
	var data []byte
	if n.kind == kindFixed {
		data, err = d.Take(uint64(n.size))
	} else {
		data, err = d.counted()
	}
	logical, isLogical := n.logical.(bytesType)
	switch {
	case err != nil:
		return err
	case isLogical && len(data) > packed.MaxBignum: // only a decimal has no set size
		return packed.ErrLongBignum
	case isLogical:
		logical.write(&d.w, data)
	case n.kind == kindString:
		d.w.String(string(data))
	default:
		d.w.Bytes(data)
	}
	return nil
}

func (d *decoder) record(n *node) error {
	d.w.BeginObject()
	for _, f := range n.fields {
		d.w.Key(f.name)
		if err := d.value(f.node); err != nil {
			return err
		}
	}
	d.w.EndObject()
	return nil
}

func (d *decoder) entry(n *node) error {
	key, err := d.counted()
	if err != nil {
		return err
	}
	d.w.Key(string(key))
	return d.value(n)
}
