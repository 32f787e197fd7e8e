// Package account is about the user that the process runs as: becoming another, and what it may write.
package account

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
)

// IsRoot reports whether the process may become another user.
func IsRoot() bool { return os.Geteuid() == 0 }

// CheckFolder fails unless files can be made in a folder, once it and its parents have been made. It makes nothing.
func CheckFolder(path string) error {
	existing := filepath.Clean(path)
	info, err := os.Stat(existing)
	for errors.Is(err, fs.ErrNotExist) && existing != filepath.Dir(existing) {
		existing = filepath.Dir(existing)
		info, err = os.Stat(existing)
	}
	switch {
	case err != nil:
		return err
	case !info.IsDir():
		return fmt.Errorf("%s is not a folder", existing)
	}
	return CheckWritable(existing)
}

// CheckFile fails unless a file can be written, or made in a folder that is there. It makes nothing.
func CheckFile(path string) error {
	if _, err := os.Stat(path); err != nil {
		return CheckWritable(filepath.Dir(path))
	}
	return CheckWritable(path)
}

// CheckWritable fails unless a file or a folder is there, and the process may write to it.
func CheckWritable(path string) error {
	if err := mayWrite(path); err != nil {
		return fmt.Errorf("cannot write to %s: %w", path, err)
	}
	return nil
}
