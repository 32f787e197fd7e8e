package bolt_test

import (
	"testing"

	"example.com/mq/internal/store"
	"example.com/mq/internal/store/bolt"
	"example.com/mq/internal/store/storetest"
)

// Damaged files and those of earlier releases are tested through the broker, in pkg/embedbroker.
func TestContract(t *testing.T) {
	storetest.Run(t, func(t *testing.T) storetest.Opener {
		dir := t.TempDir()
		return func() (store.Backend, error) { return bolt.Open(dir) }
	})
}
