package store_test

import (
	"errors"
	"testing"

	"example.com/mq/internal/store"
	"example.com/mq/internal/store/storetest"
)

func TestLoadRefusesARecordThatRefersToAMissingOne(t *testing.T) {
	const missing = 99
	for name, record := range map[string]store.Record{
		"a subscription's session": &store.Subscription{Session: missing},
		"a subscription's group":   &store.Subscription{Session: 1, Group: missing},
		"a QoS 2 publish's sender": &store.Unreleased{Session: missing},
	} {
		batch := store.NewBatch(0)
		batch.Add(&store.Session{ClientID: "number 1"})
		batch.Add(record)
		backend := &storetest.Memory{}
		if err := backend.Commit(batch); err != nil {
			t.Fatal(err)
		}
		if _, err := store.Load(backend); !errors.Is(err, store.ErrDamaged) {
			t.Errorf("without %s, Load returned %v, want ErrDamaged", name, err)
		}
	}
}
