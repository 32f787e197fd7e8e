package bolt

import (
	"errors"
	"testing"
)

// If only the last sync of a commit fails, bbolt goes on from that commit. To make room for a
// compaction, the file is cut to its size, so one that is out of date would cut off pages in use.
func TestSizeFollowsACommitThatIsStoredDespiteItsError(t *testing.T) {
	s, err := Open(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	defer s.Close()
	const valueSize = 1 << 20
	errSync := errors.New("the sync failed")
	err = s.file.update(func(t *txn) error {
		return errors.Join(t.insert(messagesBucket, keyOf(1), make([]byte, valueSize)), t.writeHeader(), t.tx.Commit(), errSync)
	})
	if !errors.Is(err, errSync) || s.file.size < valueSize {
		t.Errorf("got error %v and a size of %d, want %v and at least %d", err, s.file.size, errSync, valueSize)
	}
}
