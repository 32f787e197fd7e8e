package bolt

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"example.com/mq/internal/store"
)

// syncSize is how much of a copy is written between two syncs. It is small, because each commit
// of a broker on the same disk waits for the sync that is under way.
const syncSize = 512 << 10

// SaveBackup makes dir a data directory from the bytes of a [Store.Backup], and returns how many
// those were. It calls write only if dir is fit. After an error it leaves nothing of its own.
func SaveBackup(ctx context.Context, dir string, write func(io.Writer) error) (size int64, err error) {
	if dir == "" {
		return 0, errors.New("a backup needs the name of a directory")
	}
	if ctx.Err() != nil {
		return 0, context.Cause(ctx)
	}
	path := filepath.Join(dir, fileName)
	if _, err := os.Lstat(path); err == nil {
		return 0, errTaken(path)
	}
	made, err := makeDirectories(filepath.Dir(path))
	defer func() {
		if err != nil {
			removeDirectories(made)
		}
	}()
	if err != nil {
		return 0, fmt.Errorf("cannot make the directory for the backup: %w", err)
	}
	size, err = saveFile(ctx, path, write)
	if err != nil {
		return 0, err
	}
	for _, entry := range append(made, path) {
		if err := syncDirectory(filepath.Dir(entry)); err != nil {
			_ = os.Remove(path)
			return 0, errSaving(err)
		}
	}
	return size, nil
}

func errTaken(path string) error {
	return fmt.Errorf("%s: %w, and a backup never replaces a store; name a new directory", path, fs.ErrExist)
}

func errSaving(err error) error { return fmt.Errorf("cannot save the backup: %w", err) }

// makeDirectories returns those that were missing, innermost first.
func makeDirectories(dir string) (made []string, err error) {
	for missing := dir; !slices.Contains(made, missing); missing = filepath.Dir(missing) {
		if _, err := os.Lstat(missing); !errors.Is(err, fs.ErrNotExist) {
			break
		}
		made = append(made, missing)
	}
	return made, os.MkdirAll(dir, 0o700)
}

// removeDirectories leaves one that someone else has put a file in.
func removeDirectories(dirs []string) {
	for _, dir := range dirs {
		_ = os.Remove(dir)
	}
}

func saveFile(ctx context.Context, path string, write func(io.Writer) error) (int64, error) {
	file, err := createDraftFile(path)
	if err != nil {
		return 0, errSaving(err)
	}
	defer os.Remove(file.Name())
	defer file.Close()
	w := &copyWriter{ctx: ctx, file: file}
	if err := write(w); err != nil {
		return 0, err
	}
	if w.err != nil {
		return 0, w.err
	}
	if err := file.Sync(); err != nil {
		return 0, errSaving(err)
	}
	err = checkCopy(ctx, file, w.size)
	if errors.Is(err, store.ErrDamaged) {
		return 0, fmt.Errorf("the backup arrived cut short or %w, and was not kept; try again", err)
	}
	if err != nil {
		return 0, err
	}
	if err := file.Close(); err != nil {
		return 0, errSaving(err)
	}
	return w.size, nameCopy(file.Name(), path)
}

// A copyWriter fails for good once it has failed, or its context has ended.
type copyWriter struct {
	ctx          context.Context
	file         *os.File
	size, synced int64
	err          error
}

func (w *copyWriter) Write(p []byte) (int, error) {
	if w.err == nil {
		w.err = context.Cause(w.ctx)
	}
	if w.err != nil {
		return 0, w.err
	}
	n, err := w.file.Write(p)
	w.size += int64(n)
	if err == nil && w.size-w.synced >= syncSize {
		w.synced = w.size
		err = w.file.Sync()
	}
	if err != nil {
		w.err = errSaving(err)
	}
	return n, w.err
}

func checkCopy(ctx context.Context, file *os.File, size int64) error {
	if size < metaSize {
		return damaged("it has only %d bytes", size)
	}
	start := make([]byte, metaSize)
	if _, err := file.ReadAt(start, 0); err != nil {
		return err
	}
	c, err := startCopyCheck(file, start, size)
	if err != nil {
		return err
	}
	for at := int64(0); at < size; at += pieceSize {
		if err := c.upTo(min(at+pieceSize, size)); err != nil {
			return err
		}
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
	}
	return nil
}

// nameCopy never replaces a store. On a file system without links, it first takes the name with an
// empty file, which no broker opens.
func nameCopy(draft, path string) error {
	if os.Link(draft, path) == nil {
		return nil
	}
	empty, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if errors.Is(err, fs.ErrExist) {
		return errTaken(path)
	}
	if err != nil {
		return errSaving(err)
	}
	_ = empty.Close()
	if err := os.Rename(draft, path); err != nil {
		_ = os.Remove(path)
		return errSaving(err)
	}
	return nil
}
