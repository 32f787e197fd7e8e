//go:build unix

package passwords

import (
	"io/fs"
	"os"
	"syscall"
)

// lockFolder makes changes take turns, so that none undoes another. The file
// itself cannot carry the lock, since it is replaced.
func lockFolder(path string) (unlock func(), err error) {
	folder, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	_ = syscall.Flock(int(folder.Fd()), syscall.LOCK_EX) // NFS has no such lock, which is no reason to refuse
	unlock = func() {
		_ = folder.Sync() // so that the rename survives a crash
		_ = folder.Close()
	}
	return unlock, nil
}

func copyOwner(f *os.File, old fs.FileInfo) error {
	owner := old.Sys().(*syscall.Stat_t)
	return f.Chown(int(owner.Uid), int(owner.Gid))
}
