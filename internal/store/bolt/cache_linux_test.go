package bolt_test

import (
	"os"
	"testing"

	"golang.org/x/sys/unix"
)

// evict takes a file out of the page cache.
func evict(b *testing.B, path string) {
	file, err := os.Open(path)
	must(b, err)
	defer file.Close()
	must(b, unix.Fadvise(int(file.Fd()), 0, 0, unix.FADV_DONTNEED))
}
