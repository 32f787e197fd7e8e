package bolt

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"time"

	"go.etcd.io/bbolt"
)

// A new file is built as a draft, under another name. So a crash or a full disk cannot leave half
// a store, whether the file is the first, or comes from a migration or a compaction.
const draftSuffix = ".new"

// canRenameOpenFiles is a variable so that the way of Windows can be tested anywhere.
var canRenameOpenFiles = runtime.GOOS != "windows"

// createDraftFile makes an empty file beside path that only its owner can read. See removeDrafts.
func createDraftFile(path string) (*os.File, error) {
	return os.CreateTemp(filepath.Dir(path), filepath.Base(path)+draftSuffix+"*")
}

// newDraft returns an empty store beside path.
func newDraft(path string) (*file, error) {
	empty, err := createDraftFile(path)
	if err != nil {
		return nil, err
	}
	_ = empty.Close()
	draft, err := openBolt(empty.Name(), false)
	if err != nil {
		_ = os.Remove(empty.Name())
		return nil, err
	}
	draft.header = header{Version: Version}
	err = draft.db.Update(func(tx *bbolt.Tx) error {
		for _, name := range append(bucketNames[:], headerBucket) {
			if _, err := tx.CreateBucket([]byte(name)); err != nil {
				return err
			}
		}
		return (&txn{tx: tx, header: draft.header}).writeHeader()
	})
	if err != nil {
		draft.remove()
		return nil, err
	}
	return draft, nil
}

// remove gives up a draft.
func (f *file) remove() {
	_ = f.close()
	_ = os.Remove(f.os.Name())
}

// removeDrafts removes those that were left by a crash. The caller has the store's lock.
func removeDrafts(path string) {
	dir := filepath.Dir(path)
	entries, _ := os.ReadDir(dir)
	for _, e := range entries {
		digits, isDraft := strings.CutPrefix(e.Name(), filepath.Base(path)+draftSuffix)
		if isDraft && digits != "" && strings.Trim(digits, "0123456789") == "" {
			_ = os.Remove(filepath.Join(dir, e.Name()))
		}
	}
}

// createIfMissing leaves a symbolic link alone: its store may be on a disk that is not mounted.
func createIfMissing(path string) error {
	if _, err := os.Lstat(path); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	draft, err := newDraft(path)
	if err == nil {
		defer draft.remove()
		err = draft.close()
	}
	if err == nil && os.Link(draft.os.Name(), path) == nil { // unlike a rename, it never replaces a file
		return nil
	}
	if _, err := os.Stat(path); err == nil { // another broker was quicker
		return nil
	}
	if err != nil {
		return err
	}
	return os.Rename(draft.os.Name(), path) // not every file system has links
}

// finishReplacing puts a migrated file in its place, and makes sure that a rename outlasts a power cut.
func (s *Store) finishReplacing() error {
	if s.old != nil {
		if err := s.replaceOld(); err != nil {
			return err
		}
	}
	if !s.isRenamed {
		return nil
	}
	err := syncDirectory(filepath.Dir(s.target))
	s.isRenamed = err != nil
	return err
}

func (s *Store) replaceOld() error {
	if !canRenameOpenFiles {
		return s.replaceOldWhileClosed()
	}
	// A release of version 1 that waits for the old file's lock would go on with that file
	// although it has no name. So the lock is kept until any such wait is over.
	if err := s.rename(s.file, s.old, 2*lockTimeout); err != nil {
		return err
	}
	s.old = nil
	return nil
}

// rename puts a draft in the place of the old file, and closes that after a delay. The draft has
// its own lock, so the store is locked throughout.
func (s *Store) rename(draft, old *file, delay time.Duration) error {
	if !old.isAt(s.target) { // what is there now may be another broker's store
		return errors.New("it has been moved or replaced since it was opened")
	}
	if info, err := old.os.Stat(); err == nil {
		copyOwner(draft.os, info)
		_ = draft.os.Chmod(info.Mode().Perm()) // not every file system has permissions
	}
	if err := os.Rename(draft.os.Name(), s.target); err != nil {
		return err
	}
	s.isRenamed = true
	if old.snapshot.inherit() {
		return nil
	}
	s.isClosing = true
	s.closing.Go(func() { // the system takes long to free a large file
		select {
		case <-time.After(delay):
		case <-s.closed:
		}
		_ = old.close()
	})
	return nil
}

// awaitClosing waits until replaced files have given back their space, and reports whether there were any.
func (s *Store) awaitClosing() bool {
	wasClosing := s.isClosing
	s.closing.Wait()
	s.isClosing = false
	return wasClosing
}

// replaceOldWhileClosed has to let go of the lock. If another broker takes the store meanwhile,
// the rename or the opening fails, and this one writes nothing more.
func (s *Store) replaceOldWhileClosed() error {
	draft := s.file
	if draft.failure != nil {
		return draft.failure
	}
	draft.failure = errors.Join(draft.close(), s.old.close())
	if draft.failure == nil {
		draft.failure = os.Rename(draft.os.Name(), s.target)
	}
	if draft.failure != nil {
		return draft.failure
	}
	f, err := openFile(s.target)
	if err == nil && f.header != draft.header {
		_ = f.close()
		err = errors.New("another broker has written to it")
	}
	if err != nil {
		draft.failure = err
		return err
	}
	s.file, s.old = f, nil
	return nil
}

// syncDirectory does nothing where a directory cannot be synced.
func syncDirectory(path string) error {
	dir, err := os.Open(path)
	if err == nil {
		defer dir.Close()
		err = dir.Sync()
	}
	if runtime.GOOS == "windows" || errors.Is(err, errors.ErrUnsupported) || errors.Is(err, syscall.EINVAL) || errors.Is(err, fs.ErrPermission) {
		return nil
	}
	return err
}
