//go:build !linux

package bolt

import (
	"io/fs"
	"math"
	"os"
)

// allocate has the disk set blocks aside for a part of a file that holds nothing.
func allocate(file *os.File, at, size int64) error { return writeZeros(file, at, size) }

// availableBeside returns a huge number, since only a write tells here whether the disk is full.
func availableBeside(*os.File) int64 { return math.MaxInt64 }

// copyOwner leaves a new file to the user that made it.
func copyOwner(*os.File, fs.FileInfo) {}

// forgetPages leaves the pages of a mapped file to the system.
func forgetPages(uintptr, int64) {}
