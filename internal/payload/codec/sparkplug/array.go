package sparkplug

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"strings"

	"example.com/mq/internal/payload/codec/protobuf/jsonfield"
)

// An array is packed into bytes_value. Numbers are little-endian, and each string ends with
// a zero byte. Booleans follow their count, with the first in the highest bit of a byte.
const countSize = 4

func (p *printer) array(data []byte, t typeInfo) (err error) {
	p.BeginArray()
	switch element := t.element.info(); element.field {
	case booleanValue:
		err = p.booleans(data)
	case stringValue:
		for len(data) > 0 && p.Err() == nil {
			var text []byte
			text, data, _ = bytes.Cut(data, []byte{0})
			p.String(string(text))
		}
	default:
		size := element.bits / 8
		if len(data)%size != 0 {
			return fmt.Errorf("its %s has %d bytes, which is not a multiple of %d", t.name, len(data), size)
		}
		for ; len(data) > 0 && p.Err() == nil; data = data[size:] {
			var number [8]byte
			copy(number[:], data[:size])
			p.number(binary.LittleEndian.Uint64(number[:]), element)
		}
	}
	p.EndArray()
	return err
}

func (p *printer) booleans(data []byte) error {
	if len(data) == 0 {
		return nil
	}
	if len(data) < countSize {
		return fmt.Errorf("its BooleanArray has %d bytes, which is too few for the count", len(data))
	}
	count, bits := binary.LittleEndian.Uint32(data), data[countSize:]
	if uint64(count) > 8*uint64(len(bits)) {
		return fmt.Errorf("its BooleanArray has a count of %d, and only %d bits", count, 8*len(bits))
	}
	for i := uint32(0); i < count && p.Err() == nil; i++ {
		p.Bool(bits[i/8]&(0x80>>(i%8)) != 0)
	}
	return nil
}

func packArray(value any, element typeInfo) (string, error) {
	if element.field == booleanValue {
		return packBooleans(value)
	}
	var data []byte
	err := jsonfield.Each(value, func(value any) error {
		if element.field != stringValue {
			number, err := parseNumber(value, element)
			data = binary.LittleEndian.AppendUint64(data, number)[:len(data)+element.bits/8]
			return err
		}
		text, err := jsonfield.String(value)
		if strings.Contains(text, "\x00") {
			return jsonfield.Wrong(value, "possible in a StringArray, where a zero byte ends a string")
		}
		data = append(data, text...)
		data = append(data, 0)
		return err
	})
	return string(data), err
}

func packBooleans(value any) (string, error) {
	data := make([]byte, countSize)
	var count uint32
	err := jsonfield.Each(value, func(value any) error {
		if count%8 == 0 {
			data = append(data, 0)
		}
		bit, err := jsonfield.Bool(value)
		data[len(data)-1] |= byte(bit) << (7 - count%8)
		count++
		return err
	})
	binary.LittleEndian.PutUint32(data, count)
	return string(data), err
}
