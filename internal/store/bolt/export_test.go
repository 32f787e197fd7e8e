package bolt

import "testing"

// TreatEveryFileAsLarge makes Open leave to Tidy all of the check that it may, until the test ends.
func TreatEveryFileAsLarge(t testing.TB) {
	before := smallFileSize
	smallFileSize = 0
	t.Cleanup(func() { smallFileSize = before })
}

// RenameOnlyClosedFiles makes stores behave as on Windows, until the test ends.
func RenameOnlyClosedFiles(t testing.TB) {
	before := canRenameOpenFiles
	canRenameOpenFiles = false
	t.Cleanup(func() { canRenameOpenFiles = before })
}
