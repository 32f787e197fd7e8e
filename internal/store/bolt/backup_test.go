package bolt_test

import (
	"io"
	"testing"

	"example.com/mq/internal/store"
	"example.com/mq/internal/store/bolt"
	"example.com/mq/internal/store/storetest"
)

func save(t testing.TB, backup io.Reader) (dir string, err error) {
	dir = t.TempDir()
	_, err = bolt.SaveBackup(t.Context(), dir, func(w io.Writer) error {
		_, err := io.Copy(w, backup)
		return err
	})
	return dir, err
}

func restore(t *testing.T, backup io.Reader) storetest.Opener {
	t.Helper()
	dir, err := save(t, backup)
	must(t, err)
	return func() (store.Backend, error) { return bolt.Open(dir) }
}
