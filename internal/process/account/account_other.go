//go:build !unix

package account

import (
	"errors"
	"os"
	"os/user"
)

// mayWrite can tell only whether the path is there.
func mayWrite(path string) error {
	_, err := os.Stat(path)
	return err
}

// Become fails, since a process here cannot change its user.
func Become(*user.User) error { return errors.ErrUnsupported }
