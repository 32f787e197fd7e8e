package bolt

import "testing"

// TreatEveryFileAsLarge makes Open leave to Tidy all of the check that it may, until the test ends.
func TreatEveryFileAsLarge(t testing.TB) {
	before := smallFileSize
	smallFileSize = 0
	t.Cleanup(func() { smallFileSize = before })
}

// LimitSpoolMemory makes backups put aside no more than that in memory, until the test ends.
func LimitSpoolMemory(t testing.TB, bytes int64) {
	before := spoolMemory
	spoolMemory = bytes
	t.Cleanup(func() { spoolMemory = before })
}

// RenameOnlyClosedFiles makes stores behave as on Windows, until the test ends.
func RenameOnlyClosedFiles(t testing.TB) {
	before := canRenameOpenFiles
	canRenameOpenFiles = false
	t.Cleanup(func() { canRenameOpenFiles = before })
}
