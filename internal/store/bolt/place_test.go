package bolt_test

import (
	"os"
	"path/filepath"
	"runtime"
	"testing"

	"example.com/mq/internal/store/bolt"
)

// dropLargeQueue leaves a store that is due for a compaction.
func (r *rig) dropLargeQueue() {
	r.fill(1, 1000, 6000)
	r.batch.DropQueue(1)
	r.commit()
}

func TestStoreStaysInPlaceWhenTheWorkingDirectoryChanges(t *testing.T) {
	first, second := t.TempDir(), t.TempDir()
	t.Chdir(first)
	r := open(t, ".")
	t.Chdir(second)
	r.dropLargeQueue()
	r.tidy()
	r.fill(2, 1, 64)
	must(t, r.Close())
	open(t, first).wantWaiting(2, 1)
}

func TestStoreThatWasMovedAwayDoesNotReplaceItsSuccessor(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("an open file cannot be moved")
	}
	moved := open(t, t.TempDir())
	moved.dropLargeQueue()
	must(t, os.Rename(pathIn(moved.dir), pathIn(t.TempDir())))
	successor := open(t, moved.dir)
	successor.fill(2, 1, 64)
	var err error
	for more := true; more; {
		more, err = moved.Tidy()
	}
	successor.restart()
	successor.wantWaiting(2, 1)
	if err == nil {
		t.Error("Tidy did not report that the file has been moved")
	}
}

func TestLinkToAStoreThatIsMissingIsRefused(t *testing.T) {
	dir := t.TempDir()
	if err := os.Symlink(filepath.Join(t.TempDir(), "not-mounted", "mq.db"), pathIn(dir)); err != nil {
		t.Skip(err)
	}
	s, err := bolt.Open(dir)
	if err == nil {
		_ = s.Close()
		t.Error("an empty store was opened")
	}
	_, err = os.Readlink(pathIn(dir))
	must(t, err)
}
