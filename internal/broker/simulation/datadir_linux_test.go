package simulation

import (
	"os"
	"syscall"
	"testing"
)

// newDataDir prefers a file system in memory. Syncs would take most of a run's time and prove
// nothing, since a crash here is a copy of the file.
func newDataDir(t *testing.T) string {
	const inMemory, enough = "/dev/shm", 1 << 30
	var fs syscall.Statfs_t
	if syscall.Statfs(inMemory, &fs) != nil || float64(fs.Bavail)*float64(fs.Bsize) < enough {
		return t.TempDir()
	}
	dir, err := os.MkdirTemp(inMemory, "mq-simulation") //nolint:usetesting // t.TempDir cannot be told where
	if err != nil {
		return t.TempDir()
	}
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	return dir
}
