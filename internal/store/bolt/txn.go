package bolt

import (
	"github.com/fxamacker/cbor/v2"
	"go.etcd.io/bbolt"

	"example.com/mq/internal/store"
)

// A txn is a transaction on a file of version 2. Every key is reached through it, so that no page
// is used before it is checked, no value is used with a wrong checksum, and the header stays true.
type txn struct {
	tx      *bbolt.Tx
	file    *file
	header  header
	buckets [bucketCount]*bbolt.Bucket

	written, deleted int64 // in bytes
	queuesWritten    int64 // each of which has its chunks in other leaves
	// isAdding says that the transaction stores something new, and so can wait for room on the disk.
	isAdding bool
}

func (t *txn) readHeader() (err error) {
	t.header, err = decodeHeader(t.tx.Bucket([]byte(headerBucket)).Get([]byte(headerKey)))
	return err
}

func (t *txn) writeHeader() error {
	body, err := cbor.Marshal(&t.header)
	if err != nil {
		return err
	}
	return t.tx.Bucket([]byte(headerBucket)).Put([]byte(headerKey), valueOf([]byte(headerKey), body))
}

// at returns a bucket in which it is safe to use one key.
func (t *txn) at(b bucket, key []byte, r reach) (*bbolt.Bucket, error) {
	if t.buckets[b] == nil {
		t.buckets[b] = t.tx.Bucket([]byte(bucketNames[b]))
		t.buckets[b].FillPercent = 0.9 // new keys mostly go at the end
	}
	if t.file.check == nil {
		return t.buckets[b], nil
	}
	return t.buckets[b], t.file.check.around(b, key, r)
}

// get returns the body under a key, or nil.
func (t *txn) get(b bucket, key []byte) ([]byte, error) {
	in, err := t.at(b, key, oneLeaf)
	if err != nil {
		return nil, err
	}
	value := in.Get(key)
	if value == nil {
		return nil, nil
	}
	return bodyOf(key, value)
}

// seek returns the first key that is not below from, or nil.
func (t *txn) seek(b bucket, from []byte) (key, body []byte, err error) {
	in, err := t.at(b, from, nextLeaf)
	if err != nil {
		return nil, nil, err
	}
	key, value := in.Cursor().Seek(from)
	if key == nil {
		return nil, nil, nil
	}
	body, err = bodyOf(key, value)
	return key, body, err
}

// each visits all of a bucket that does not grow with the backlog.
func (t *txn) each(b bucket, visit func(key, body []byte) error) error {
	return eachIn(t.tx.Bucket([]byte(bucketNames[b])), visit)
}

func eachIn(in *bbolt.Bucket, visit func(key, body []byte) error) error {
	return in.ForEach(func(key, value []byte) error {
		body, err := bodyOf(key, value)
		if err != nil {
			return err
		}
		return visit(key, body)
	})
}

// insert stores a body under a key that is certainly new. The body must not be used again.
func (t *txn) insert(b bucket, key, body []byte) error {
	in, err := t.at(b, key, oneLeaf)
	if err != nil {
		return err
	}
	value := valueOf(key, body)
	t.count(b, key, value, 1)
	t.header.Largest = max(t.header.Largest, int64(len(value)))
	t.written += storedSize(key, value)
	return in.Put(key, value)
}

// put is insert for a key that may be there.
func (t *txn) put(b bucket, key, body []byte) error {
	in, err := t.at(b, key, oneLeaf)
	if err != nil {
		return err
	}
	if old := in.Get(key); old != nil {
		t.count(b, key, old, -1)
	}
	return t.insert(b, key, body)
}

// delete does nothing to a key that is not there.
func (t *txn) delete(b bucket, key []byte) error {
	in, err := t.at(b, key, neighbours)
	if err != nil {
		return err
	}
	cursor := in.Cursor()
	found, old := cursor.Seek(key)
	if string(found) != string(key) {
		return nil
	}
	t.count(b, key, old, -1)
	t.deleted += storedSize(key, old)
	return cursor.Delete()
}

func (t *txn) count(b bucket, key, value []byte, sign int) {
	t.header.Keys[b] += sign
	t.header.Bytes += int64(sign) * storedSize(key, value)
	t.file.changes.note(b, key)
}

func storedSize(key, value []byte) int64 { return int64(elementSize + len(key) + len(value)) }

// changeRecord writes or deletes one record.
func (t *txn) changeRecord(n store.Number, change store.Change) error {
	b := bucketOf(change.Kind)
	if change.Record == nil {
		return t.delete(b, keyOf(n))
	}
	body, err := cbor.Marshal(change.Record)
	if err != nil {
		return err
	}
	t.isAdding = t.isAdding || n > t.header.Last
	if change.IsNew {
		return t.insert(b, keyOf(n), body)
	}
	return t.put(b, keyOf(n), body)
}
