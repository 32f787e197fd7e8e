package bolt

import (
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"slices"
	"sync"

	"github.com/fxamacker/cbor/v2"

	"example.com/mq/internal/store"
)

func damaged(format string, args ...any) error {
	return fmt.Errorf("%w (%s)", store.ErrDamaged, fmt.Sprintf(format, args...))
}

// A bucket is one of those of version 2. Their order is part of the format.
type bucket byte

const (
	retainedBucket bucket = iota
	sessionsBucket
	groupsBucket
	subscriptionsBucket
	unreleasedBucket
	takenBucket
	queuesBucket
	droppedBucket
	recentBucket
	// The rest grow with the backlog, so Open does not read them.
	chunksBucket
	messagesBucket
	referencesBucket
	unusedBucket
	bucketCount
)

var bucketNames = [bucketCount]string{
	string(store.KindRetained), string(store.KindSession), string(store.KindGroup), string(store.KindSubscription), string(store.KindUnreleased),
	"taken", "queues", "dropped", "recent", "chunks", "messages", "references", "unused",
}

func bucketOf(kind store.Kind) bucket { return bucket(slices.Index(bucketNames[:], string(kind))) }

func (b bucket) growsWithBacklog() bool { return b >= chunksBucket }

const numberSize = 8

// keyOf returns a key that sorts as its numbers do.
func keyOf(numbers ...store.Number) []byte {
	key := make([]byte, 0, numberSize*len(numbers))
	for _, n := range numbers {
		key = binary.BigEndian.AppendUint64(key, uint64(n))
	}
	return key
}

// numberOf returns the first number in a key.
func numberOf(key []byte) store.Number { return store.Number(binary.BigEndian.Uint64(key)) }

// A value is a body, and then a checksum of the key and that body. bbolt has no
// checksum for the values that it stores.
const checksumSize = 4

func checksum(key, body []byte) uint32 {
	return crc32.Update(crc32.ChecksumIEEE(key), crc32.IEEETable, body)
}

// valueOf appends the checksum to a body.
func valueOf(key, body []byte) []byte {
	return binary.BigEndian.AppendUint32(body, checksum(key, body))
}

// copyOfBody leaves room for the checksum.
func copyOfBody(body []byte) []byte { return append(make([]byte, 0, len(body)+checksumSize), body...) }

// bodyOf checks a value.
func bodyOf(key, value []byte) ([]byte, error) {
	end := len(value) - checksumSize
	if end < 0 || checksum(key, value[:end]) != binary.BigEndian.Uint32(value[end:]) {
		return nil, damaged("a record does not match its checksum")
	}
	return value[:end:end], nil
}

// cborDecoder reads back any string that was written: a user's name need not be UTF-8.
var cborDecoder = sync.OnceValue(func() cbor.DecMode {
	mode, _ := cbor.DecOptions{UTF8: cbor.UTF8DecodeInvalid}.DecMode()
	return mode
})

func decodeRecord(body []byte, record any) error {
	if err := cborDecoder().Unmarshal(body, record); err != nil {
		return damaged("%v", err)
	}
	return nil
}

// The header keeps this place, and its version, in every version.
const (
	headerBucket = "mq"
	headerKey    = "header"
)

type header struct {
	Version int          `cbor:"1,keyasint"`
	Last    store.Number `cbor:"2,keyasint"`
	// Keys are counted so that a lost one is noticed: all together in version 1, and then by bucket.
	Records int              `cbor:"3,keyasint,omitempty"`
	Keys    [bucketCount]int `cbor:"4,keyasint"`

	Bytes   int64 `cbor:"5,keyasint"` // of all keys and values
	Unused  int64 `cbor:"6,keyasint"` // how many of those bytes only wait to be deleted
	Shared  int64 `cbor:"7,keyasint"` // see [store.Backend.SharedBytes]
	Largest int64 `cbor:"8,keyasint"` // the size of the largest value that the file has had
}

func decodeHeader(value []byte) (h header, err error) {
	body, err := bodyOf([]byte(headerKey), value)
	if err != nil {
		return h, err
	}
	err = decodeRecord(body, &h) // it fills in the version even if another field has changed its type
	if h.Version > Version {
		return h, fmt.Errorf("it has format version %d, which is newer than this mq's %d; use the mq that wrote it", h.Version, Version)
	}
	return h, err
}

// inUse returns how many bytes of keys and values are still needed.
func (h *header) inUse() int64 { return h.Bytes - h.Unused }
