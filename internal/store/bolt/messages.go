package bolt

import (
	"bytes"

	"example.com/mq/internal/store"
)

// A message that is shared, or that has more than maxInlineSize, is stored apart from its
// deliveries. Their count has a bucket of its own, so that a change does not rewrite the message.
const maxInlineSize = chunkSize / 2

// storeMessage stores a message apart, for a number of deliveries.
func (t *txn) storeMessage(key store.Number, m *store.Message, references int) error {
	const framing = 48
	if err := t.insert(messagesBucket, keyOf(key), appendMessage(make([]byte, 0, m.Size()+framing), m)); err != nil {
		return err
	}
	t.header.Shared += int64(references-1) * int64(m.Size())
	return t.insert(referencesBucket, keyOf(key), appendNumber(nil, references))
}

// references returns how many deliveries have a message, which is zero if it is not stored.
func (t *txn) references(key store.Number) (int, error) {
	body, err := t.get(referencesBucket, keyOf(key))
	if body == nil {
		return 0, err
	}
	d := decoder{rest: body}
	return int(d.number()), d.err
}

// releaseMessage notes that an entry is gone, and discards its message if it was the last to have it.
func (t *txn) releaseMessage(e *entry) error {
	if e.messageKey == 0 {
		return nil
	}
	references, err := t.references(e.messageKey)
	if err != nil {
		return err
	}
	key := keyOf(e.messageKey)
	if references > 1 {
		t.header.Shared -= int64(e.messageSize)
		return t.put(referencesBucket, key, appendNumber(nil, references-1))
	}
	in, err := t.at(messagesBucket, key, oneLeaf)
	if err != nil {
		return err
	}
	value := in.Get(key) // only its length is needed, so it is not read for its checksum
	if references == 0 || value == nil {
		return errMissingMessage()
	}
	if err := t.delete(referencesBucket, key); err != nil {
		return err
	}
	return t.discard(messagesBucket, key, len(value)-checksumSize)
}

func errMissingMessage() error { return damaged("a message is missing") }

// An entryEncoder turns deliveries into entries.
type entryEncoder struct{ buffer []byte }

// entryOf returns an entry that is good until the next call. messageKey is zero for a message that goes inline.
func (ee *entryEncoder) entryOf(d *store.Delivery, messageKey store.Number) entry {
	e := entry{number: d.Number, State: d.State, messageSize: d.Message.Size(), hasExpiry: d.Message.HasExpiry, messageKey: messageKey}
	if messageKey == 0 {
		ee.buffer = appendMessage(ee.buffer[:0], d.Message)
		e.message = ee.buffer
	}
	return e
}

// deliveryOf returns a delivery that has memory of its own.
func (t *txn) deliveryOf(e *entry, md *messageDecoder) (d store.Delivery, err error) {
	body := e.message
	if e.messageKey != 0 {
		body, err = t.get(messagesBucket, keyOf(e.messageKey))
	}
	if err != nil {
		return d, err
	}
	if body == nil {
		return d, errMissingMessage()
	}
	d = store.Delivery{Number: e.number, State: e.State}
	d.Identifiers = bytes.Clone(e.Identifiers)
	d.Message, err = md.decode(body)
	return d, err
}
