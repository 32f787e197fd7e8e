package passwords

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"example.com/mq/internal/text/textfile"
)

// Rewrite changes a password file atomically. With create, the
// draft starts empty and the file need not exist. A link stays a link, and the
// file keeps its mode, owner and kind of line end.
func Rewrite(path string, create bool, change func(*Draft) error) error {
	target, err := followLinks(path)
	if err != nil {
		return err
	}
	unlock, err := lockFolder(filepath.Dir(target))
	if err != nil {
		return err
	}
	defer unlock()
	old, err := os.Stat(target)
	switch {
	case err != nil && (!create || !errors.Is(err, fs.ErrNotExist)):
		return err
	case err == nil && !old.Mode().IsRegular():
		return fmt.Errorf("%s is not a regular file", path)
	}
	file := &textfile.File{Path: path}
	lineEnd := "\n"
	if !create {
		file, lineEnd, err = readWithLineEnd(path)
		if err != nil {
			return err
		}
	}
	draft := NewDraft(file)
	if err := change(draft); err != nil {
		return err
	}
	if err := replace(target, strings.ReplaceAll(draft.String(), "\n", lineEnd), old); err != nil {
		return fmt.Errorf("cannot replace %s: %w", path, err)
	}
	return nil
}

func readWithLineEnd(path string) (file *textfile.File, lineEnd string, err error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, "", err
	}
	defer f.Close()
	var raw bytes.Buffer
	file, err = textfile.From(path, io.TeeReader(f, &raw))
	if bytes.Contains(raw.Bytes(), []byte("\r\n")) {
		return file, "\r\n", err
	}
	return file, "\n", err
}

// followLinks is filepath.EvalSymlinks for a file that may not exist yet.
func followLinks(path string) (string, error) {
	const maxLinks = 40 // as on Linux
	for range maxLinks {
		folder, name := filepath.Split(path)
		folder, err := filepath.EvalSymlinks(cmp.Or(folder, "."))
		if err != nil {
			return "", err
		}
		path = filepath.Join(folder, name)
		next, notLink := os.Readlink(path)
		if notLink != nil {
			return path, nil //nolint:nilerr // the chain ends here
		}
		path = next
		if !filepath.IsAbs(next) {
			// filepath.Join would remove a .. before the links ahead of it are followed.
			path = folder + string(filepath.Separator) + next
		}
	}
	return "", fmt.Errorf("%s is in a loop of links", path)
}

// replace writes a temporary file and renames it to path. The file gets the owner and
// the mode of old, or if that is nil the mode 0600.
func replace(path, text string, old fs.FileInfo) error {
	f, err := os.CreateTemp(filepath.Dir(path), ".mq-passwd-*")
	if err != nil {
		return err
	}
	defer os.Remove(f.Name())
	if err := writeAndSync(f, text, old); err != nil {
		_ = f.Close()
		return err
	}
	if err := f.Close(); err != nil {
		return err
	}
	return os.Rename(f.Name(), path)
}

func writeAndSync(f *os.File, text string, old fs.FileInfo) error {
	if _, err := f.WriteString(text); err != nil {
		return err
	}
	if old != nil {
		if err := copyOwner(f, old); err != nil {
			return err
		}
		if err := f.Chmod(old.Mode().Perm()); err != nil {
			return err
		}
	}
	return f.Sync()
}
