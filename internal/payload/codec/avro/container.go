package avro

import (
	"bytes"
	"compress/flate"
	"errors"
	"fmt"
	"io"

	"example.com/mq/internal/payload/codec/packed"
	"example.com/mq/internal/payload/jsonvalue"
)

const (
	containerMagic = "Obj\x01"
	syncSize       = 16
	// maxOwnSchema bounds the schema in a container file, which is parsed for each message.
	maxOwnSchema = 1 << 20
)

// IsContainer reports whether a payload is an object container file, which has its own schema.
func IsContainer(payload []byte) bool { return bytes.HasPrefix(payload, []byte(containerMagic)) }

// DecodeContainer returns an array of the values in a container file.
func DecodeContainer(payload []byte) ([]byte, error) {
	if !IsContainer(payload) {
		return nil, errors.New("only a container file has its own schema, and it is not one; give the schema with --schema")
	}
	c := container{file: decoder{Reader: packed.Reader{Data: payload, Offset: len(containerMagic)}}}
	c.values.emptyLeft = maxEmpty
	if err := c.readHeader(); err != nil {
		return nil, err
	}
	c.values.w.BeginArray()
	for number := 1; len(c.file.Rest()) > 0; number++ {
		if err := c.readBlock(); err != nil {
			return nil, fmt.Errorf("block %d: %w", number, err)
		}
	}
	c.values.w.EndArray()
	return c.values.w.Result()
}

type container struct {
	// file reads the payload, and values the contents of one block after another.
	file, values decoder
	root         *node
	sync         []byte
	inflater     io.ReadCloser // nil if the blocks are not compressed
	inflated     int           // in all the blocks so far
}

func (c *container) readHeader() error {
	var schema, codec []byte
	err := c.file.blocks(func() error {
		key, err := c.file.counted()
		if err != nil {
			return err
		}
		value, err := c.file.counted()
		switch string(key) {
		case "avro.schema":
			schema = value
		case "avro.codec":
			codec = value
		}
		return err
	})
	if err == nil {
		c.sync, err = c.file.Take(syncSize)
	}
	switch {
	case err != nil:
		return err
	case len(schema) > maxOwnSchema:
		return fmt.Errorf("its schema has more than %d MiB, which is mq's limit", maxOwnSchema>>20)
	case string(codec) == "deflate":
		c.inflater = flate.NewReader(bytes.NewReader(nil))
	case len(codec) > 0 && string(codec) != "null":
		return fmt.Errorf("it is compressed with %.40q, and mq reads only null and deflate", codec)
	}
	c.root, _, err = parseSchema(schema)
	if err != nil {
		return fmt.Errorf("its schema: %w", err)
	}
	return nil
}

func (c *container) readBlock() error {
	count, err := c.file.length()
	if err != nil {
		return err
	}
	data, err := c.file.counted()
	if err != nil {
		return err
	}
	sync, err := c.file.Take(syncSize)
	if err != nil {
		return err
	}
	if !bytes.Equal(sync, c.sync) {
		return errors.New("it is damaged: it does not end with the file's sync marker")
	}
	if c.inflater != nil {
		data, err = c.inflate(data)
	}
	c.values.Reader = packed.Reader{Data: data}
	c.values.emptyLeft += len(data)
	for ; count > 0 && err == nil; count-- {
		err = c.values.value(c.root)
	}
	if err == nil && len(c.values.Rest()) > 0 {
		return errors.New("it is damaged: it has more than its count of values")
	}
	return err
}

func (c *container) inflate(data []byte) ([]byte, error) {
	_ = c.inflater.(flate.Resetter).Reset(bytes.NewReader(data), nil) // it reads nothing, and cannot fail
	data, err := jsonvalue.ReadAll(c.inflater, c.inflated)
	c.inflated += len(data)
	if err != nil && !jsonvalue.IsPastLimit(err) {
		return nil, fmt.Errorf("it is damaged: %w", err)
	}
	return data, err
}
