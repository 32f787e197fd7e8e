package bolt_test

import (
	"errors"
	"io"
	"os"
	"strings"
	"syscall"
	"testing"

	"example.com/mq/internal/store"
	"example.com/mq/internal/store/bolt"
)

func TestFileThatCannotGrowIsBackedUp(t *testing.T) {
	if !isChild(t) {
		return
	}
	lift := limitFiles(t, 3<<20)
	r := open(t, t.TempDir())
	stored := r.fillDisk(400, syscall.EFBIG)
	backup := r.beginBackup()
	r.drain(1)
	r.fillDisk(400, syscall.EFBIG)
	lift()
	r.restored(backup).wantWaiting(1, stored)
}

func TestBackupGivesUpItsRoomForACommit(t *testing.T) {
	if !isChild(t) {
		return
	}
	bolt.LimitSpoolMemory(t, 0)
	limitFiles(t, 3<<20)
	r := open(t, t.TempDir())
	r.fill(1, 1000, 400)
	backup := r.beginBackup()
	r.fillDisk(400, syscall.EFBIG)
	wantOnlyTheStore(t, r.dir)
	if _, err := io.ReadAll(backup); err == nil || !strings.Contains(err.Error(), "its disk is full") {
		t.Errorf("reading the backup gave %v", err)
	}
}

func TestSpoolWithoutRoomEndsOnlyTheBackup(t *testing.T) {
	if !isChild(t) {
		return
	}
	bolt.LimitSpoolMemory(t, 0)
	r := open(t, t.TempDir())
	r.fill(1, 1000, 400)
	backup := r.beginBackup()
	r.removePage(1, store.Limit{Bytes: 100_000})
	r.commit()
	var before syscall.Rlimit // no spool can be opened
	must(t, syscall.Getrlimit(syscall.RLIMIT_NOFILE, &before))
	must(t, syscall.Setrlimit(syscall.RLIMIT_NOFILE, &syscall.Rlimit{Max: before.Max}))
	r.drain(1)
	must(t, syscall.Setrlimit(syscall.RLIMIT_NOFILE, &before))
	if _, err := io.ReadAll(backup); !errors.Is(err, syscall.EMFILE) {
		t.Errorf("reading the backup gave %v", err)
	}
	r.restart()
	r.wantWaiting(1, 0)
}

func TestBackupToAFullDiskLeavesNothing(t *testing.T) {
	if !isChild(t) {
		return
	}
	r := open(t, t.TempDir())
	r.fill(1, 2000, 1000)
	limitFiles(t, 1<<20)
	dir, err := save(t, r.beginBackup())
	if !errors.Is(err, syscall.EFBIG) {
		t.Errorf("SaveBackup returned %v", err)
	}
	entries, err := os.ReadDir(dir)
	must(t, err)
	wantEqual(t, "the files that are left", len(entries), 0)
}
