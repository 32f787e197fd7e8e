package bolt

import (
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"

	"github.com/fxamacker/cbor/v2"
	"go.etcd.io/bbolt"

	"example.com/mq/internal/store"
)

func damaged(format string, args ...any) error {
	return fmt.Errorf("%w (%s)", store.ErrDamaged, fmt.Sprintf(format, args...))
}

// A value is a record's CBOR, and then a checksum of the key and that CBOR. bbolt
// has no checksum for the values that it stores.
const checksumSize = 4

func checksum(key, body []byte) uint32 {
	return crc32.Update(crc32.ChecksumIEEE(key), crc32.IEEETable, body)
}

func put(bucket *bbolt.Bucket, key []byte, record any) error {
	body, err := cbor.Marshal(record)
	if err != nil {
		return err
	}
	return bucket.Put(key, binary.BigEndian.AppendUint32(body, checksum(key, body)))
}

// decoder reads back any string that put has written: a user's name need not be UTF-8.
var decoder, _ = cbor.DecOptions{UTF8: cbor.UTF8DecodeInvalid}.DecMode()

// decode checks a value, and fills in record unless it is nil.
func decode(key, value []byte, record any) error {
	end := len(value) - checksumSize
	if end < 0 || checksum(key, value[:end]) != binary.BigEndian.Uint32(value[end:]) {
		return damaged("a record does not match its checksum")
	}
	if record == nil {
		return nil
	}
	if err := decoder.Unmarshal(value[:end], record); err != nil {
		return damaged("%v", err)
	}
	return nil
}

// The header keeps this place and form in every version.
const (
	headerBucket store.Kind = "mq"
	headerKey    string     = "header"
)

type header struct {
	Version int          `cbor:"1,keyasint"`
	Last    store.Number `cbor:"2,keyasint"`
	Records int          `cbor:"3,keyasint"` // so that a lost one is noticed
}

func (h header) write(tx *bbolt.Tx) error {
	return put(tx.Bucket([]byte(headerBucket)), []byte(headerKey), h)
}

func readHeader(tx *bbolt.Tx) (header, error) {
	var h header
	bucket := tx.Bucket([]byte(headerBucket))
	if bucket == nil {
		return h, damaged("it has no header, or is not mq's")
	}
	if err := decode([]byte(headerKey), bucket.Get([]byte(headerKey)), &h); err != nil {
		return h, err
	}
	if h.Version > Version {
		return h, fmt.Errorf("it has format version %d, which is newer than this mq's %d; use the mq that wrote it", h.Version, Version)
	}
	return h, nil
}

// readContents fills in c from a file that has passed verify.
func readContents(tx *bbolt.Tx, c *store.Contents) error {
	h, err := readHeader(tx)
	c.Last = h.Last
	return errors.Join(err,
		readAll(tx, &c.Messages),
		readAll(tx, &c.Retained),
		readAll(tx, &c.Sessions),
		readAll(tx, &c.Groups),
		readAll(tx, &c.Subscriptions),
		readAll(tx, &c.Deliveries),
		readAll(tx, &c.Unreleased))
}

// readAll reads the bucket of one kind of record. P is a pointer to R.
func readAll[R any, P interface {
	*R
	store.Record
}](tx *bbolt.Tx, records *map[store.Number]P) error {
	*records = map[store.Number]P{}
	return tx.Bucket([]byte(P(nil).Kind())).ForEach(func(key, value []byte) error {
		record := P(new(R))
		(*records)[store.Number(binary.BigEndian.Uint64(key))] = record
		return decode(key, value, record)
	})
}
