package bolt

import (
	"cmp"
	"errors"
	"fmt"

	"go.etcd.io/bbolt"

	"example.com/mq/internal/store"
)

// Version 1 has a record for each message, which retained messages and deliveries refer to by
// its number. Its other records are as in version 2.
const (
	v1Messages   = "messages"
	v1Deliveries = "deliveries"
)

var v1Buckets = append([]string{v1Messages, v1Deliveries}, bucketNames[:takenBucket]...)

type v1Retained struct {
	Message store.Number `cbor:"1,keyasint"`
}

type v1Delivery struct {
	Message     store.Number `cbor:"1,keyasint"`
	Session     store.Number `cbor:"2,keyasint"`
	Group       store.Number `cbor:"3,keyasint"`
	QoS         byte         `cbor:"4,keyasint"`
	Retain      bool         `cbor:"5,keyasint"`
	Identifiers []byte       `cbor:"6,keyasint"`
	PacketID    uint16       `cbor:"7,keyasint"`
	Received    bool         `cbor:"8,keyasint"`
}

func (d *v1Delivery) state() store.State {
	s := store.State{Identifiers: d.Identifiers, QoS: d.QoS, Retain: d.Retain}
	if d.PacketID != 0 {
		s.Taken, s.Received, s.PacketID, s.Session = true, d.Received, d.PacketID, d.Session
	}
	return s
}

// migrationStep is how many bytes go into one transaction, which bbolt keeps in memory.
const migrationStep = 4 << 20

// A migration copies a file of version 1, which has been checked, to a draft.
type migration struct {
	from    *bbolt.Tx
	draft   *file
	encoder entryEncoder

	// The deliveries are gathered for the end of the transaction.
	waiting  map[store.Number][]byte // entries by queue
	taken    newlyTaken
	gathered int64 // about how many bytes

	// The deliveries of a message follow one another, so the last one is kept.
	messages      *bbolt.Bucket
	messageNumber store.Number
	message       *store.Message
}

// migrate returns a draft of version 2 that holds all that the old file does.
func migrate(old *file, path string) (*file, error) {
	draft, err := newDraft(path)
	if err == nil {
		err = old.transact(false, func(from *bbolt.Tx) error {
			m := &migration{from: from, draft: draft, messages: from.Bucket([]byte(v1Messages))}
			return m.run(old.header.Last)
		})
	}
	if err == nil {
		return draft, nil
	}
	if draft != nil {
		draft.remove()
	}
	if errors.Is(err, store.ErrDamaged) {
		return nil, err
	}
	return nil, fmt.Errorf("it has format version 1 and is unchanged, but its copy in version %d, which needs room beside it, failed: %w", Version, err)
}

func (m *migration) run(last store.Number) error {
	if err := m.copyBucket(bucketNames[retainedBucket], m.copyRetained); err != nil {
		return err
	}
	for b := sessionsBucket; b <= unreleasedBucket; b++ {
		if err := m.copyBucket(bucketNames[b], func(to *txn, key, body []byte) error { return to.insert(b, key, body) }); err != nil {
			return err
		}
	}
	if err := m.copyBucket(v1Deliveries, m.copyDelivery); err != nil {
		return err
	}
	return m.draft.update(func(to *txn) error {
		to.header.Last = last
		return nil
	})
}

// copyBucket passes each record of an old bucket to copyRecord, in as many transactions as it takes.
func (m *migration) copyBucket(name string, copyRecord func(to *txn, key, body []byte) error) error {
	cursor := m.from.Bucket([]byte(name)).Cursor()
	for next, _ := cursor.First(); next != nil; {
		first := next
		err := m.draft.update(func(to *txn) error {
			m.waiting, m.taken, m.gathered = map[store.Number][]byte{}, newlyTaken{}, 0
			key, value := cursor.Seek(first)
			for ; key != nil && to.written+m.gathered < migrationStep; key, value = cursor.Next() {
				body, err := bodyOf(key, value)
				if err != nil {
					return err
				}
				if err := copyRecord(to, key, body); err != nil {
					return err
				}
			}
			next = key
			return m.writeGathered(to)
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func (m *migration) writeGathered(to *txn) error {
	for queue, entries := range store.InOrder(m.waiting) {
		if err := to.appendToQueue(queue, entries); err != nil {
			return err
		}
	}
	return to.insertTaken(m.taken.entries)
}

func (m *migration) readMessage(n store.Number) (*store.Message, error) {
	if m.message != nil && n == m.messageNumber {
		return m.message, nil
	}
	key := keyOf(n)
	value := m.messages.Get(key)
	if value == nil {
		return nil, errMissingMessage()
	}
	body, err := bodyOf(key, value)
	if err != nil {
		return nil, err
	}
	m.messageNumber, m.message = n, &store.Message{}
	return m.message, decodeRecord(body, m.message)
}

func (m *migration) copyRetained(to *txn, key, body []byte) error {
	var old v1Retained
	if err := decodeRecord(body, &old); err != nil {
		return err
	}
	message, err := m.readMessage(old.Message)
	if err != nil {
		return err
	}
	return to.changeRecord(numberOf(key), store.Change{Kind: store.KindRetained, Record: &store.Retained{Message: message}, IsNew: true})
}

func (m *migration) copyDelivery(to *txn, key, body []byte) error {
	var old v1Delivery
	if err := decodeRecord(body, &old); err != nil {
		return err
	}
	message, err := m.readMessage(old.Message)
	if err != nil {
		return err
	}
	var messageKey store.Number
	if message.Size() >= store.MinSharedSize { // whether it is shared is not known yet
		messageKey = old.Message
		if err := to.referTo(messageKey, message); err != nil {
			return err
		}
	}
	queue := cmp.Or(old.Group, old.Session)
	e := m.encoder.entryOf(&store.Delivery{Number: numberOf(key), Message: message, State: old.state()}, messageKey)
	if e.Taken {
		m.taken.add(queue, &e)
	} else {
		m.waiting[queue] = e.appendTo(m.waiting[queue])
	}
	m.gathered += storedSize(e.message, e.Identifiers)
	return nil
}

// referTo counts one more delivery of a message, and stores the message for the first.
func (t *txn) referTo(key store.Number, m *store.Message) error {
	references, err := t.references(key)
	if err != nil {
		return err
	}
	if references == 0 {
		return t.storeMessage(key, m, 1)
	}
	t.header.Shared += int64(m.Size())
	return t.put(referencesBucket, keyOf(key), appendNumber(nil, references+1))
}
