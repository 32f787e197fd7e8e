//go:build unix

package account

import (
	"errors"
	"os/user"
	"strconv"
	"syscall"

	"golang.org/x/sys/unix"
)

func mayWrite(path string) error { return unix.Access(path, unix.W_OK) }

// Become gives up root for good, and takes a user's id and groups.
func Become(u *user.User) error {
	groupIDs, err := u.GroupIds()
	if err != nil {
		return err
	}
	var ids []int
	for _, text := range append([]string{u.Uid, u.Gid}, groupIDs...) {
		id, err := strconv.Atoi(text)
		if err != nil {
			return err
		}
		ids = append(ids, id)
	}
	// The user comes last, since only root may change groups.
	if err := errors.Join(syscall.Setgroups(ids[1:]), syscall.Setgid(ids[1])); err != nil {
		return err
	}
	return syscall.Setuid(ids[0])
}
