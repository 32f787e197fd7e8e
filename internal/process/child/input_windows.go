package child

import (
	"crypto/rand"
	"os"
	"path/filepath"

	"golang.org/x/sys/windows"
)

func growPipe(*os.File, int) int { return minPipeCapacity }

// anonymousFile has a name here, until its last handle is closed.
func anonymousFile() (*os.File, error) {
	path := filepath.Join(os.TempDir(), "mq-payload-"+rand.Text())
	return os.OpenFile(path, os.O_RDWR|os.O_CREATE|os.O_EXCL|windows.O_FILE_FLAG_DELETE_ON_CLOSE, 0o600)
}
